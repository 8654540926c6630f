package maintenance

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/notify"
	"github.com/capi-drydock/drydock/internal/state"
)

type nodeMap map[string]*corev1.Node

func (n nodeMap) Node(name string) *corev1.Node { return n[name] }
func (n nodeMap) Nodes() []*corev1.Node         { return slices.Collect(maps.Values(n)) }
func (n nodeMap) add(name string) {
	n[name] = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"pool": "db"}}}
}

// scenario takes a maintenance through its steps, and plays the other reconcilers.
type scenario struct {
	*WithT
	view
	cluster nodeMap
}

// newScenario returns a maintenance in stage Drain over the named nodes or, with none, over a, b and c by selector.
func newScenario(t *testing.T, names ...string) *scenario {
	s := &scenario{WithT: NewWithT(t), cluster: nodeMap{}}
	for _, name := range []string{"a", "b", "c"} {
		s.cluster.add(name)
	}
	s.view = view{now: time.Date(2027, 3, 1, 8, 0, 0, 0, time.UTC), nodes: s.cluster, drains: map[string]*v1alpha1.NodeDrain{}, m: &v1alpha1.NodeMaintenance{
		ObjectMeta: metav1.ObjectMeta{Name: "rewire", Generation: 1},
		Spec:       v1alpha1.NodeMaintenanceSpec{ClusterName: "prod", Stage: v1alpha1.StageDrain, NodeNames: names},
	}}
	if names == nil {
		s.m.Spec.NodeSelector = &v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{"pool": "db"}}
	}
	return s
}

// step stores the next record and status, and returns what happened.
func (s *scenario) step() []string {
	next := advance(s.view)
	delete(s.m.Annotations, state.RecordAnnotation)
	if next.record != nil {
		s.Expect(next.record.Write(s.m)).To(Succeed())
		s.m.Finalizers = []string{v1alpha1.NodeMaintenanceFinalizer}
	}
	s.m.Status = report(s.view, next, delivery{}, metav1.Condition{Type: v1alpha1.HooksRegisteredCondition})
	var happened []string
	for _, e := range next.happened {
		happened = append(happened, strings.TrimSpace(string(e.Type)+" "+e.Node))
	}
	return happened
}

func (s *scenario) wanted() []string {
	rec, _ := state.ReadRecord(s.m)
	return rec.Wanted()
}

func (s *scenario) grant(node string, action v1alpha1.Action) *v1alpha1.NodeDrain {
	s.drains[node] = &v1alpha1.NodeDrain{ObjectMeta: metav1.ObjectMeta{Generation: 1}, Spec: v1alpha1.NodeDrainSpec{Action: action, Requests: []v1alpha1.DrainRequest{
		{Kind: v1alpha1.RequestNodeMaintenance, Name: s.m.Name, Action: action, StartedAt: new(metav1.NewTime(s.now)), Drain: s.m.Spec.Drain},
	}}}
	return s.drains[node]
}

func (s *scenario) drain(node string) *v1alpha1.NodeDrain {
	d := s.grant(node, v1alpha1.ActionDrain)
	if n := s.cluster[node]; n != nil {
		n.Spec.Unschedulable = true
	}
	d.Status = v1alpha1.NodeDrainStatus{ObservedGeneration: 1, Phase: v1alpha1.NodeDrained, Conditions: []metav1.Condition{
		{Type: v1alpha1.DrainedCondition, Status: metav1.ConditionTrue, LastTransitionTime: metav1.NewTime(s.now)},
	}}
	return d
}

func (s *scenario) handBack(node string) []string {
	s.drains[node].Annotations = map[string]string{v1alpha1.DoneAnnotation: "other, " + s.m.Name}
	defer delete(s.drains, node)
	return s.step()
}

func (s *scenario) condition(conditionType string) *metav1.Condition {
	return meta.FindStatusCondition(s.m.Status.Conditions, conditionType)
}

func (s *scenario) drained() *metav1.Condition { return s.condition(v1alpha1.DrainedCondition) }
func (s *scenario) blocked() *metav1.Condition { return s.condition(v1alpha1.BlockedCondition) }

func is(state metav1.ConditionStatus, reason string) types.GomegaMatcher {
	return And(HaveField("Status", state), HaveField("Reason", reason))
}

func TestNamedNodesStartBeforeTheClusterIsConnected(t *testing.T) {
	s := newScenario(t, "b", "a")
	s.nodes = nil
	s.step()
	s.Expect(s.wanted()).To(Equal([]string{"b", "a"}))
	s.Expect(s.blocked().Status).To(Equal(metav1.ConditionFalse))
}

func TestDrainedNeedsAStatusFromAfterTheGrantAndThenHolds(t *testing.T) {
	s := newScenario(t, "a")
	d := s.drain("a")
	d.Generation = 2
	s.Expect(s.step()).To(BeEmpty())
	s.Expect(s.drained()).To(is(metav1.ConditionFalse, "Draining"))

	d.Status.ObservedGeneration = 2
	s.Expect(s.step()).To(Equal([]string{"node.drained a", "maintenance.drained"}))
	d.Generation = 3
	s.Expect(s.step()).To(BeEmpty())
	s.Expect(s.drained()).To(is(metav1.ConditionTrue, "Drained"))

	s.m.Spec.Stage = v1alpha1.StageCordon
	s.step()
	s.Expect(s.drained()).To(is(metav1.ConditionFalse, "Cordoned"))
}

func TestMisspeltNodeIsNeverDrainedButARemovedOneIs(t *testing.T) {
	s := newScenario(t, "a", "typo")
	s.drain("a")
	s.drain("typo")
	s.Expect(s.step()).To(Equal([]string{"node.drained a"}))
	s.Expect(s.drained().Status).To(Equal(metav1.ConditionFalse))
	s.Expect(s.blocked()).To(is(metav1.ConditionTrue, v1alpha1.NodeNotFoundReason))

	s.cluster.add("typo")
	s.Expect(s.step()).To(Equal([]string{"node.drained typo", "maintenance.drained"}))
	delete(s.cluster, "a")
	delete(s.drains, "a")
	s.step()
	s.nodes = nil
	s.step()
	s.Expect(s.drained().Status).To(Equal(metav1.ConditionTrue), "also while drydock reconnects")
	s.Expect(s.m.Status.Counts).To(Equal(v1alpha1.NodeCounts{Selected: 2, Drained: 1, Missing: 1}))
}

func TestANodeThatLeavesUndrainedIsNoSuccess(t *testing.T) {
	remove := func(s *scenario, node string) {
		delete(s.cluster, node)
		if s.drains[node] != nil {
			s.drain(node).Status.Conditions[0].Reason = v1alpha1.NodeGoneReason
		}
	}
	for name, tc := range map[string]struct {
		then    func(*scenario)
		drained bool
	}{
		"all, before their turn":              {func(s *scenario) { remove(s, "a"); remove(s, "b") }, false},
		"one, before its turn":                {func(s *scenario) { s.drain("a"); remove(s, "b") }, false},
		"one, during its drain":               {func(s *scenario) { s.drain("a"); s.grant("b", v1alpha1.ActionDrain); s.step(); remove(s, "b") }, false},
		"one, after one has been handed back": {func(s *scenario) { s.drain("a"); s.handBack("a"); remove(s, "b") }, false},
		"all, in stage Cordon":                {func(s *scenario) { s.m.Spec.Stage = v1alpha1.StageCordon; remove(s, "a"); remove(s, "b") }, false},
		"all, after their drains":             {func(s *scenario) { s.drain("a"); s.drain("b"); s.step(); remove(s, "a"); remove(s, "b") }, true},
		"one, just after its drain":           {func(s *scenario) { s.drain("a"); s.drain("b"); delete(s.cluster, "b") }, true},
		"one that comes back":                 {func(s *scenario) { s.drain("a"); remove(s, "b"); s.step(); s.cluster.add("b"); s.drain("b") }, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, "a", "b")
			s.step()
			tc.then(s)
			happened, end := s.step(), "maintenance.cancelled"
			if tc.drained {
				s.Expect(s.drained()).To(is(metav1.ConditionTrue, "Drained"))
				end = "maintenance.completed"
			} else {
				s.Expect(happened).NotTo(ContainElement(BeElementOf("maintenance.drained", "node.drained b")))
				s.Expect(s.drained()).To(And(HaveField("Status", metav1.ConditionFalse), HaveField("Reason", BeElementOf("Pending", "Draining"))))
				s.Expect(s.blocked()).To(is(metav1.ConditionTrue, v1alpha1.NodeGoneReason))
			}
			s.m.Spec.Stage = v1alpha1.StageComplete
			s.Expect(s.step()).To(Equal([]string{end}))
		})
	}
}

func TestRollingMaintenanceFinishes(t *testing.T) {
	s := newScenario(t, "a", "b")
	s.drain("a")
	s.Expect(s.handBack("a")).To(Equal([]string{"node.drained a"}))
	s.Expect(s.wanted()).To(Equal([]string{"b"}))
	s.drain("b")
	s.Expect(s.step()).To(Equal([]string{"node.drained b", "maintenance.drained"}))
	s.handBack("b")
	s.Expect(s.drained()).To(is(metav1.ConditionTrue, "Done"))
	s.m.Spec.Stage = v1alpha1.StageComplete
	s.Expect(s.step()).To(Equal([]string{"maintenance.completed"}))
	s.Expect(s.step()).To(BeEmpty())
}

func TestHandingEverythingBackUndrainedIsNotDrained(t *testing.T) {
	s := newScenario(t, "a")
	s.grant("a", v1alpha1.ActionDrain)
	s.Expect(s.handBack("a")).To(BeEmpty())
	s.Expect(s.drained()).To(is(metav1.ConditionFalse, "Done"))
}

func TestGiveUpCountsEachAttemptAnew(t *testing.T) {
	s := newScenario(t)
	s.m.Spec.Drain = v1alpha1.DrainOptions{Timeout: "1m", OnTimeout: v1alpha1.TimeoutGiveUp}
	s.drain("a")
	draining := func() v1alpha1.NodeDrainStatus {
		return v1alpha1.NodeDrainStatus{Phase: v1alpha1.NodeDraining, Conditions: []metav1.Condition{
			{Type: v1alpha1.DrainedCondition, Status: metav1.ConditionFalse, LastTransitionTime: metav1.NewTime(s.now)},
		}}
	}
	s.grant("b", v1alpha1.ActionDrain).Status = draining()
	s.grant("c", v1alpha1.ActionWait)
	s.step()
	s.Expect(nextLook(s.view, advance(s.view), delivery{})).To(BeTemporally("~", s.now.Add(time.Minute), time.Second))

	s.now = s.now.Add(time.Minute)
	s.drains["a"].Status = draining()
	s.Expect(s.step()).To(BeEmpty())
	s.now = s.now.Add(time.Second)
	s.Expect(s.step()).To(Equal([]string{"node.gave_up b"}))

	s.now = s.now.Add(time.Minute)
	s.drain("c")
	s.Expect(s.step()).To(Equal([]string{"node.gave_up a", "node.drained c"}))
	s.Expect(s.drained()).To(is(metav1.ConditionFalse, "GaveUp"))
}

func TestEndingEditMayChangeTheNodes(t *testing.T) {
	s := newScenario(t, "a")
	s.step()
	s.m.Spec = v1alpha1.NodeMaintenanceSpec{ClusterName: "test", Stage: v1alpha1.StageIdle, NodeNames: []string{"b"}}
	s.Expect(advance(s.view).happened).To(ConsistOf(And(HaveField("Type", state.CallbackCancelled), HaveField("Cluster", "prod"))))

	s.m.Name, s.m.Status = "copy", v1alpha1.NodeMaintenanceStatus{}
	s.Expect(s.step()).To(BeEmpty(), "a copy has never begun")
}

func TestRecordOutlivesItsCluster(t *testing.T) {
	s := newScenario(t)
	s.step()
	s.nodes, s.trouble = nil, dryrun.Problemf(v1alpha1.ClusterNotFoundReason, "gone")
	s.step()
	s.Expect(s.wanted()).To(HaveLen(3))
	s.Expect(s.blocked()).To(is(metav1.ConditionTrue, v1alpha1.ClusterNotFoundReason))
}

func TestLostRecord(t *testing.T) {
	s := newScenario(t)
	s.m.Spec.Count = 2
	s.Expect(advance(s.view)).To(Equal(step{needsPlan: true}))
	s.plan = &answer{Plan: dryrun.Plan{Order: []string{"c", "a"}}}
	s.drain("c")
	s.handBack("c")
	s.drain("a")
	s.step()
	startedAt := s.m.Status.StartedAt
	s.now, s.plan.Order = s.now.Add(time.Hour), []string{"b", "c"}

	s.m.Annotations, s.m.Finalizers = nil, nil
	s.Expect(s.step()).To(BeEmpty())
	s.Expect(s.wanted()).To(Equal([]string{"a"}), "the status says what was done")
	s.Expect(s.m.Status.StartedAt.Time).To(BeTemporally("==", startedAt.Time))

	s.m.Annotations, s.m.Status = nil, v1alpha1.NodeMaintenanceStatus{}
	s.step()
	s.Expect(s.wanted()).To(Equal([]string{"a", "b"}), "without a status, a node that is out stays chosen")
}

func TestIncludeStopsAtWhatARecordHolds(t *testing.T) {
	for name, c := range map[string]struct{ nodes, length int }{"too many": {v1alpha1.MaxNodes, 10}, "too long": {1000, 250}} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t)
			s.m.Spec.NewNodes = v1alpha1.NewNodesInclude
			s.step()
			s.cluster.add("0")
			s.step()
			s.Expect(s.wanted()).To(Equal([]string{"a", "b", "c", "0"}))
			for i := range c.nodes {
				s.cluster.add(fmt.Sprintf("%0*d", c.length, i))
			}
			s.step()
			s.Expect(s.wanted()).To(HaveLen(4))
			s.Expect(s.blocked()).To(is(metav1.ConditionTrue, v1alpha1.TooManyNodesReason))
		})
	}
}

func TestBlockedIsForWhatDoesNotPassByItself(t *testing.T) {
	for _, c := range []struct {
		name, reason, holder string
		firstDrained, want   bool
	}{
		{"its own queue", v1alpha1.MaxDrainingReason, "a", false, false},
		{"between two drains", v1alpha1.MaxDrainingReason, "a", true, false},
		{"another's drain", v1alpha1.MaxDrainingReason, "c", true, true},
		{"a node to hand back", v1alpha1.MaxUnavailableReason, "a", true, false},
		{"another's node", v1alpha1.MaxUnavailableReason, "c", true, true},
		{"a soak", v1alpha1.SoakingReason, "", true, false},
		{"a failed check", v1alpha1.CheckFailedReason, "", true, true},
		{"a freeze", v1alpha1.FreezeReason, "", false, true},
		{"an upgrade", v1alpha1.UpgradeRunningReason, "", true, true},
		{"taints", v1alpha1.TaintingReason, "", true, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScenario(t, "a", "b")
			if s.grant("a", v1alpha1.ActionDrain); c.firstDrained {
				s.drain("a")
			}
			s.grant("b", v1alpha1.ActionWait).Status.WaitingFor = &v1alpha1.Wait{Reason: c.reason, Message: "the rule", SlotHolders: strings.Fields(c.holder)}
			s.step()
			s.Expect(s.m.Status.Nodes[1].Message).To(HavePrefix("the rule"))
			if c.want {
				s.Expect(s.blocked()).To(is(metav1.ConditionTrue, c.reason))
			} else {
				s.Expect(s.blocked()).To(is(metav1.ConditionFalse, v1alpha1.NotBlockedReason))
			}
		})
	}
}

func TestStatusListsBlockedNodesFirst(t *testing.T) {
	s := newScenario(t)
	for i := range 150 {
		s.cluster.add(fmt.Sprint(i))
	}
	s.grant("c", v1alpha1.ActionDrain).Status = v1alpha1.NodeDrainStatus{
		Blockers: make([]v1alpha1.Blocker, 20), Conditions: []metav1.Condition{{Type: v1alpha1.BlockedCondition, Status: metav1.ConditionTrue, Message: "pod\x1b[2J"}},
	}
	s.step()
	s.Expect(s.m.Status.Nodes).To(HaveLen(maxListed))
	s.Expect(s.m.Status.Nodes[0]).To(And(HaveField("Name", "c"), HaveField("Blockers", HaveLen(maxBlockers))))
	s.Expect(s.blocked().Message).To(Equal(`Node c: pod\x1b[2J`))
}

func TestDeletionWaitsForTheUncordonAndTheCallbackButNotForEver(t *testing.T) {
	s := newScenario(t, "a")
	d := s.drain("a")
	s.step()
	s.m.DeletionTimestamp = new(metav1.NewTime(s.now))
	s.step()
	s.Expect(woundUp(s.view, delivery{})).To(BeFalse())
	cutOff := s.view
	cutOff.trouble = unreachable("prod")
	s.Expect(woundUp(cutOff, delivery{})).To(BeTrue())

	d.Spec.Requests, d.Generation = nil, 2
	s.Expect(woundUp(s.view, delivery{})).To(BeFalse())
	d.Status.ObservedGeneration, d.Status.Phase = 2, v1alpha1.NodeReturning
	s.Expect(woundUp(s.view, delivery{})).To(BeTrue())

	owing := delivery{owed: state.Outbox{{}}, State: notify.State{Failure: &notify.Failure{Reason: v1alpha1.DeliveryFailedReason}}}
	s.Expect(woundUp(s.view, owing)).To(BeFalse())
	s.now = s.now.Add(10 * time.Minute)
	s.Expect(woundUp(s.view, owing)).To(BeFalse(), "after an outage of minutes")
	s.now = s.m.DeletionTimestamp.Add(callbacksGrace)
	s.Expect(woundUp(s.view, owing)).To(BeTrue())
}
