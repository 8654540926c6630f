package callback

import (
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
)

// world is one cluster and its receivers. All that it remembers is in the annotation, as after a restart.
type world struct {
	Gomega
	view
	status    *v1alpha1.ClusterMaintenanceStatus
	receivers policy.Set
	isDown    bool
	next      time.Time
	ids       map[string]bool
}

func newWorld(t *testing.T) *world {
	w := &world{Gomega: NewWithT(t), ids: map[string]bool{}}
	w.view = view{report: &v1alpha1.ClusterMaintenance{ObjectMeta: metav1.ObjectMeta{Name: "prod"}}, isCurrent: true, now: time.Date(2027, 3, 1, 8, 0, 0, 0, time.UTC)}
	w.status = &w.report.Status
	w.observe(true, v1alpha1.ObservedReason)
	w.addPolicy("a")
	w.hears(0)
	return w
}

func (w *world) stamp() metav1.Time { return metav1.NewTime(w.now) }

func (w *world) addPolicy(name string) {
	w.receivers = append(w.receivers, policy.Policy{Name: name, Object: &v1alpha1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Generation: 1, CreationTimestamp: w.stamp()}}})
}

func (w *world) observe(is bool, reason string) {
	c := kube.Condition(v1alpha1.ObservedCondition, is, reason, "")
	c.LastTransitionTime = w.stamp()
	w.status.Conditions = []metav1.Condition{c}
}

func (w *world) start() {
	w.status.Rollout = &v1alpha1.RolloutStatus{StartedAt: new(w.stamp())}
	w.status.History = append(w.status.History, v1alpha1.HistoryEntry{Kind: v1alpha1.HistoryRollout, StartedAt: w.stamp()})
}

func (w *world) end() {
	w.status.Rollout, w.status.History[len(w.status.History)-1].EndedAt = nil, new(w.stamp())
}

func (w *world) hold(reasons ...string) {
	w.status.Holds = nil
	for _, reason := range reasons {
		w.status.Holds = append(w.status.Holds, v1alpha1.Hold{Reason: reason, Name: "a", Check: "db"})
	}
}

func (w *world) check(result v1alpha1.CheckResult) {
	w.status.Checks = []v1alpha1.CheckStatus{{Name: "db", Policy: "a", Result: result, Since: w.stamp()}}
}

func (w *world) drain(phase v1alpha1.NodePhase, isBlocked bool) {
	c := kube.Condition(v1alpha1.BlockedCondition, isBlocked, "BarePod", "")
	c.LastTransitionTime = w.stamp()
	w.drains = []v1alpha1.NodeDrain{{Spec: v1alpha1.NodeDrainSpec{NodeName: "n"}, Status: v1alpha1.NodeDrainStatus{Phase: phase, Conditions: []metav1.Condition{c}}}}
}

// hears lets time pass, and expects what is then delivered, as policy, type and reason.
func (w *world) hears(seconds int, want ...string) {
	w.now = w.now.Add(time.Duration(seconds) * time.Second)
	w.report.ResourceVersion = strconv.Itoa(len(w.ids))
	s := advance(w.view, state.ReadPolicyCallbacks(w.report), w.receivers)
	var heard []string
	for i, r := range s.Receivers {
		if w.isDown {
			continue
		}
		for _, e := range s.sendable(r.Owed) {
			w.Expect(w.ids).NotTo(HaveKey(e.ID))
			w.ids[e.ID], heard = true, append(heard, strings.TrimSpace(r.Policy+" "+string(e.Type)+" "+e.Reason))
		}
		s.Receivers[i].Owed = r.Owed.Without(s.sendable(r.Owed))
	}
	w.Expect(s.Write(w.report)).To(BeZero())
	w.next = s.next
	w.Expect(heard).WithOffset(1).To(Equal(want))
}

func TestWhatReceiversHear(t *testing.T) {
	for name, story := range map[string]func(*world){
		"a rollout, once each": func(w *world) {
			w.hold(v1alpha1.FreezeReason, v1alpha1.FreezeReason)
			w.hears(1)
			w.status.Rollout = &v1alpha1.RolloutStatus{}
			w.hears(1, "a rollout.held Freeze")
			w.hears(1)
			w.hold()
			w.start()
			w.hears(1, "a rollout.started")
			w.hold(v1alpha1.FreezeReason)
			w.hears(1, "a rollout.held Freeze")
			w.end()
			w.hears(1, "a rollout.completed")
			w.hears(1)
		},
		"normal progress is no hold": func(w *world) {
			w.start()
			w.hold(v1alpha1.CheckingReason, v1alpha1.StepRunningReason, v1alpha1.SoakingReason)
			w.status.Holds = append(w.status.Holds, v1alpha1.Hold{Reason: v1alpha1.MaintenanceReason, Machine: "m"})
			w.hears(86400, "a rollout.started")
			w.status.Holds[3].Stalls = "MachineDeployment a"
			w.hears(1, "a rollout.held Maintenance")
		},
		"a check must fail for 30 s, and a restart does not repeat it": func(w *world) {
			w.status.Rollout = &v1alpha1.RolloutStatus{}
			w.hold(v1alpha1.CheckFailedReason)
			w.check(v1alpha1.CheckFailed)
			w.hears(29)
			w.Expect(w.next).To(BeTemporally("==", w.now.Add(time.Second)))
			w.isCurrent = false
			w.hears(60)
			w.isCurrent = true
			w.hears(0, "a check.failed", "a rollout.held CheckFailed")

			w.hold(v1alpha1.CheckingReason)
			w.status.Checks = nil
			w.hears(1)
			w.hold(v1alpha1.CheckFailedReason)
			w.check(v1alpha1.CheckFailed)
			w.hears(1)
			w.hears(60)

			w.hold()
			w.check(v1alpha1.CheckPassed)
			w.hears(1)
			w.check(v1alpha1.CheckFailed)
			w.hold(v1alpha1.CheckFailedReason)
			w.hears(30, "a check.failed", "a rollout.held CheckFailed")
		},
		"a result that nothing renews is no news": func(w *world) {
			w.check(v1alpha1.CheckFailed)
			w.hears(60)
			w.policies = []v1alpha1.MaintenancePolicy{{Status: v1alpha1.MaintenancePolicyStatus{EarlierClusters: []string{w.report.Name}}}}
			w.hears(0, "a check.failed")
		},
		"a slot that is granted at once is no hold": func(w *world) {
			w.status.Rollout = &v1alpha1.RolloutStatus{}
			w.hold(v1alpha1.WaitingForWaveReason, v1alpha1.MaxClustersReason)
			w.hears(60, "a rollout.held WaitingForWave")
			w.hold(v1alpha1.MaxClustersReason)
			w.status.Rollout.Holds = []v1alpha1.HistoryHold{{Reason: v1alpha1.MaxClustersReason, From: w.stamp()}}
			w.hears(4)
			w.hears(1, "a rollout.held MaxClusters")
		},
		"a cluster that does not answer": func(w *world) {
			w.status.Rollout = &v1alpha1.RolloutStatus{}
			w.check(v1alpha1.CheckFailed)
			w.hold(v1alpha1.NotObservedReason)
			w.observe(false, v1alpha1.ConnectingReason)
			w.hears(60)
			w.observe(false, v1alpha1.UnreachableReason)
			w.hears(29)
			w.hears(1, "a rollout.held NotObserved")
		},
		"a drain is told of once": func(w *world) {
			w.drain(v1alpha1.NodeDraining, true)
			w.hears(1, "a drain.blocked BarePod")
			w.drain(v1alpha1.NodeDraining, false)
			w.hears(1)
			w.drain(v1alpha1.NodeDraining, true)
			w.hears(1)
			w.drain(v1alpha1.NodeDrained, false)
			w.hears(1)
			w.drain(v1alpha1.NodeDraining, true)
			w.hears(1, "a drain.blocked BarePod")
		},
		"a receiver that was down hears only what is still true": func(w *world) {
			w.isDown = true
			w.start()
			w.hold(v1alpha1.ManualReason, v1alpha1.CheckFailedReason)
			w.drain(v1alpha1.NodeDraining, true)
			w.check(v1alpha1.CheckFailed)
			w.hears(30)
			w.drains = nil
			w.end()
			w.hears(1)
			w.isDown, w.isCurrent = false, false
			w.hears(1, "a rollout.started", "a rollout.completed")
			w.isCurrent = true
			w.hears(1, "a check.failed")
			w.Expect(state.ReadPolicyCallbacks(w.report).Receivers[0].Owed).To(BeEmpty())
		},
		"a policy that is added later does not get the past": func(w *world) {
			w.start()
			w.end()
			w.now = w.now.Add(time.Second)
			w.start()
			w.drain(v1alpha1.NodeDraining, true)
			w.now = w.now.Add(time.Second)
			w.addPolicy("b")
			w.hears(1, "a rollout.started", "a rollout.completed", "a rollout.started", "a drain.blocked BarePod")
			w.end()
			w.hears(1, "a rollout.completed", "b rollout.completed")
			w.receivers = nil
			w.hears(1)
			w.Expect(w.report.Annotations).To(BeEmpty())
			w.addPolicy("a")
			w.hears(1)
		},
		"a move drops the history": func(w *world) {
			w.start()
			w.hears(1, "a rollout.started")
			w.status.History = nil
			w.hears(1)
			w.start()
			w.hears(1)
			w.end()
			w.hears(1, "a rollout.completed")
		},
	} {
		t.Run(name, func(t *testing.T) { story(newWorld(t)) })
	}
}
