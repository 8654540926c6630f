package scheduler_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

const later = "2027-03-02T00:00:00Z"

// switchedOff returns a world in which a node has been drained for a maintenance and switched off.
func switchedOff(node string) *world {
	w := newWorld(map[string]int{"a": 3, controlPlane: 3})
	w.maintain("m", nodes(node))
	w.settle()
	w.report(node, 0)
	w.setReady(node, false)
	return w
}

func (w *world) scaleBlocked() *metav1.Condition {
	return meta.FindStatusCondition(w.out.Status.Conditions, v1alpha1.ScaleBlockedCondition)
}

func TestAWorkerUnderMaintenanceIsKeptAndReplaced(t *testing.T) {
	g, w := NewWithT(t), switchedOff("a0")
	w.Cluster.Annotations[v1alpha1.SkipHoldUntilAnnotation] = later
	w.outdate("a0")
	w.delete("a0")
	w.step()
	g.Expect(w.out.NeedsLiveRead).To(BeTrue())
	w.after(time.Hour)
	g.Expect(w.reason("a0", v1alpha1.CAPIDrainedCondition)).To(Equal(v1alpha1.HeldReason))
	g.Expect(w.machine("a0").Annotations).To(And(HaveKey(v1alpha1.PreDrainHookAnnotation), HaveKey(state.GroupAnnotation)))
	g.Expect(w.out.Status.Holds).To(ConsistOf(And(HaveField("Machine", "a0"), HaveField("Name", "m"), HaveField("Stalls", ""))))
	g.Expect(w.out.Status.Groups).To(ContainElement(And(HaveField("Kind", "MachineDeployment"), HaveField("Drained", int32(1)))))
	g.Expect(w.out.NeedsLiveRead).To(BeFalse())

	delete(w.Cluster.Annotations, v1alpha1.SkipHoldUntilAnnotation)
	w.setReady("a0", true)
	w.handBack("m", "a0")
	w.step()
	g.Expect(w.action("a0")).To(Equal(v1alpha1.ActionDrain), "it is not given pods again, though the maintenance still holds the cluster")
	w.report("a0", 0)
	w.settle()
	g.Expect(w.machine("a0").Annotations).To(And(Not(HaveKey(v1alpha1.PreDrainHookAnnotation)), HaveKey(clusterv1.ExcludeNodeDrainingAnnotation)))
	g.Expect(w.machine("a0").Annotations).To(HaveKey(v1alpha1.PreTerminateHookAnnotation))
}

func TestAKeptMachineSaysWhatItStalls(t *testing.T) {
	for name, tc := range map[string]struct {
		node, stalls string
		selector     map[string]string
	}{
		"a control plane":                  {node: "cp0", stalls: "ControlPlane cp"},
		"a set that selects by own labels": {node: "a0", stalls: "MachineDeployment a", selector: map[string]string{zoneLabel: "a"}},
	} {
		g, w := NewWithT(t), switchedOff(tc.node)
		w.Sets[0].Spec.Selector.MatchLabels = tc.selector
		w.delete(tc.node)
		w.settle()
		g.Expect(w.has(tc.node, state.GroupAnnotation)).To(BeFalse(), name)
		g.Expect(w.out.Status.Holds).To(ContainElement(And(HaveField("Machine", tc.node), HaveField("Stalls", tc.stalls))), name)
		g.Expect(w.scaleBlocked()).To(And(HaveField("Reason", v1alpha1.MaintenanceReason), HaveField("Message", ContainSubstring(tc.stalls))), name)
	}
}

func TestAnotherToolsMaintenanceKeepsAMachineThroughAnOutage(t *testing.T) {
	w := newWorld(map[string]int{"a": 3})
	w.Foreign = foreign("a0")
	w.settle()
	w.observe(false)
	for _, name := range nodes("a0", "a1") {
		w.machine(name).Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(60))
		w.delete(name)
	}
	w.after(time.Hour)
	NewWithT(t).Expect([]bool{w.has("a0", v1alpha1.PreDrainHookAnnotation), w.has("a1", v1alpha1.PreDrainHookAnnotation)}).To(Equal([]bool{true, false}))
}

func TestAMaintenanceAndADeletionNeverShareATurn(t *testing.T) {
	g, w := NewWithT(t), newWorld(map[string]int{"a": 3})
	w.rules().Budgets = []v1alpha1.Budget{{MaxDraining: amount("100%")}}
	w.delete("a0")
	w.settle()
	w.maintain("m", nodes("a0", "a1"))
	w.Now = w.Now.Add(time.Second)
	w.delete("a1")
	w.settle()
	g.Expect(w.waitingFor("a0")).To(Equal(v1alpha1.MachineDeletingReason))
	g.Expect(w.reason("a0", v1alpha1.CAPIDrainedCondition)).To(Equal("Draining"))
	g.Expect(w.reason("a1", v1alpha1.CAPIDrainedCondition)).To(Equal(v1alpha1.HeldReason))
	g.Expect(w.Drains["a1"].Spec.Requests).To(ConsistOf(HaveField("Kind", v1alpha1.RequestNodeMaintenance)))
}

func TestNoHealthyMachineGoesForARepairThatWillNotCome(t *testing.T) {
	w := newWorld(map[string]int{"a": 3})
	w.Cluster.Annotations[v1alpha1.HoldAnnotation] = ""
	w.outdate("a0", "a1", "a2")
	w.delete("a0")
	w.fail("a1")
	meta.RemoveStatusCondition(&w.machine("a1").Status.Conditions, clusterv1.MachineOwnerRemediatedCondition)
	w.after(time.Hour)
	NewWithT(t).Expect(w.granted()).To(BeEmpty())
}

func TestTheLastHookOutlastsWhatWasFoundBeforeARestart(t *testing.T) {
	g, w := NewWithT(t), newWorld(map[string]int{"a": 2})
	w.delete("a0")
	w.settle()
	w.report("a0", 0)
	w.settle()
	w.setCondition("a0", clusterv1.MachineDeletingCondition, metav1.ConditionTrue, clusterv1.MachineDeletingWaitingForPreTerminateHookReason)
	w.settle()
	w.report("a0", 0)
	w.Now = w.Now.Add(time.Hour)
	w.observe(true)
	w.settle()
	g.Expect(w.has("a0", v1alpha1.PreTerminateHookAnnotation)).To(BeTrue())
	w.report("a0", 0)
	w.settle()
	g.Expect(w.has("a0", v1alpha1.PreTerminateHookAnnotation)).To(BeFalse())
}

func TestAControlPlaneIsHeldOnlyWhileThatIsHarmless(t *testing.T) {
	const gate = "EtcdMemberHealthy"
	expires := func(days time.Duration) func(*world) {
		return func(w *world) {
			w.machine("cp1").Status.CertificatesExpiryDate = metav1.NewTime(w.Now.Add(days * 24 * time.Hour))
		}
	}
	joins := func(age time.Duration) func(*world) {
		return func(w *world) {
			w.node("cp3").CreationTimestamp = metav1.NewTime(w.Now.Add(-age))
			w.node("cp3").Status.Conditions[0] = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Message: "container runtime network not ready: no plugin"}
		}
	}
	for name, tc := range map[string]struct {
		change func(*world)
		held   bool
	}{
		"all is well": {func(*world) {}, true},
		"the new member's Ready lags": {func(w *world) {
			w.setCondition("cp3", clusterv1.MachineReadyCondition, metav1.ConditionFalse, "NotReady")
		}, true},
		"the new member awaits its network": {joins(time.Minute), true},
		"and has for too long":              {joins(time.Hour), false},
		"a member is unready":               {func(w *world) { w.setReady("cp1", false) }, false},
		"a member fails a gate":             {func(w *world) { w.setCondition("cp1", gate, metav1.ConditionFalse, "NotHealthy") }, false},
		"a member has no Node":              {func(w *world) { w.removeNode("cp1") }, false},
		"it is an upgrade":                  {func(w *world) { w.ControlPlane.Version = "v1.34.0" }, false},
		"it has one replica":                {func(w *world) { w.Cluster.Status.ControlPlane.DesiredReplicas = new(int32(1)) }, false},
		"certificates last":                 {expires(60), true},
		"certificates expire soon":          {expires(20), false},
		"certificates are to be renewed":    {func(w *world) { expires(60)(w); w.ControlPlane.RenewCertificatesBefore = 90 * 24 * time.Hour }, false},
		"only a maintenance holds":          {func(w *world) { clear(w.Cluster.Annotations) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld(map[string]int{"a": 1, controlPlane: 3})
			w.rules().Budgets = []v1alpha1.Budget{{MaxDraining: amount("100%")}}
			w.addMachine(controlPlane)
			w.ControlPlane.Version = "v1.33.0"
			for i := range w.Machines {
				w.Machines[i].Spec.Version, w.Machines[i].Spec.ReadinessGates = "v1.33.0", []clusterv1.MachineReadinessGate{{ConditionType: gate}}
			}
			w.Cluster.Annotations[v1alpha1.HoldAnnotation] = ""
			w.outdate("cp0", "cp1", "cp2")
			w.delete("cp0")
			w.maintain("m", nodes("a0"))
			tc.change(w)
			w.settle()
			if tc.held {
				g.Expect(w.reason("cp0", v1alpha1.CAPIRolloutHeldCondition)).To(Equal(v1alpha1.ManualReason))
				g.Expect(w.granted()).To(Equal(nodes("a0")), "a control plane that is held keeps no maintenance waiting")
			} else {
				g.Expect(w.granted()).To(Equal(nodes("cp0")))
			}
		})
	}
}

func TestTheStatusListsEachCauseOfAHold(t *testing.T) {
	w := newWorld(map[string]int{"a": 2})
	until := metav1.NewTime(w.Now.Add(time.Hour))
	w.rules().Freezes = []v1alpha1.Freeze{{From: metav1.NewTime(w.Now), Until: until}}
	w.rules().Windows = []v1alpha1.Window{{Schedule: "0 3 * * *", Duration: "1h"}}
	w.Cluster.Annotations[v1alpha1.HoldAnnotation], w.Foreign = "audit", foreign("a0")
	w.maintain("m", nodes("a1"))
	w.settle()
	NewWithT(t).Expect(w.out.Status.Holds).To(HaveExactElements(
		And(HaveField("Reason", "Maintenance"), HaveField("Source", v1alpha1.OwnSource), HaveField("Name", "m")),
		And(HaveField("Reason", "Maintenance"), HaveField("Name", "theirs")),
		And(HaveField("Reason", "Freeze"), HaveField("Name", "rules"), HaveField("Until.Time", BeTemporally("==", until.Time))),
		And(HaveField("Reason", "OutsideWindow"), HaveField("Until.Time", BeTemporally("==", w.Now.Add(15*time.Hour)))),
		And(HaveField("Reason", "Manual"), HaveField("Message", ContainSubstring("audit"))),
	))
}
