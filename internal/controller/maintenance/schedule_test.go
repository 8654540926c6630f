package maintenance

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
)

func (s *scenario) in(d time.Duration) *metav1.Time { return new(metav1.NewTime(s.now.Add(d))) }

func (s *scenario) rules(rules v1alpha1.MaintenanceRules) {
	s.policies = policy.For(&clusterv1.Cluster{}, []v1alpha1.MaintenancePolicy{
		{ObjectMeta: metav1.ObjectMeta{Name: "rules"}, Spec: v1alpha1.MaintenancePolicySpec{MaintenanceRules: rules}},
	})
}

func (s *scenario) boot(node, id string, ready corev1.ConditionStatus) {
	s.cluster[node].Status = corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{BootID: id}, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}}
}

func (s *scenario) holds() bool { return state.IsActive(s.m, s.now) }

func (s *scenario) phases() map[string]v1alpha1.NodePhase {
	phases := map[string]v1alpha1.NodePhase{}
	for _, n := range s.m.Status.Nodes {
		phases[n.Name] = n.Phase
	}
	return phases
}

func TestOnlyARebootAfterTheDrainCounts(t *testing.T) {
	s := newScenario(t, "a", "b")
	s.m.Spec.DoneWhen = v1alpha1.DoneWhenRebooted
	s.boot("a", "1", corev1.ConditionTrue)
	s.grant("a", v1alpha1.ActionDrain)
	s.step()
	s.boot("a", "2", corev1.ConditionTrue)
	s.drain("a")
	s.Expect(s.step()).To(Equal([]string{"node.drained a"}))
	s.boot("a", "3", corev1.ConditionFalse)
	s.step()
	s.Expect(s.wanted()).To(Equal([]string{"a", "b"}))
	s.boot("a", "3", corev1.ConditionTrue)
	s.step()
	s.Expect(s.wanted()).To(Equal([]string{"b"}))

	delete(s.drains, "a")
	s.boot("b", "1", corev1.ConditionUnknown)
	s.drain("b")
	s.Expect(s.step()).To(Equal([]string{"node.drained b", "maintenance.drained"}))
	s.boot("b", "2", corev1.ConditionTrue)
	s.Expect(s.step()).To(Equal([]string{"node.drained b"}), "it went down before it was empty")
	s.boot("b", "3", corev1.ConditionTrue)
	s.Expect(s.step()).To(BeEmpty())
	s.Expect(s.m.Status.Phase).To(Equal(v1alpha1.MaintenanceReturning))

	delete(s.drains, "b")
	s.Expect(s.step()).To(Equal([]string{"maintenance.completed"}))
	s.Expect(s.drained()).To(is(metav1.ConditionTrue, "Done"))
	s.Expect(s.m.Status.Counts).To(Equal(v1alpha1.NodeCounts{Selected: 2, Drained: 2, Done: 2}))

	ended := *s.m.Status.DeepCopy()
	s.m.Annotations, s.now = nil, s.now.Add(time.Hour)
	s.Expect(s.holds()).To(BeFalse(), "even without its record")
	s.Expect(s.step()).To(BeEmpty())
	s.Expect(s.m.Status).To(BeComparableTo(ended))
	s.m.Spec.Stage = v1alpha1.StageComplete
	s.Expect(s.step()).To(BeEmpty())
	s.Expect(s.m.Status).To(And(HaveField("Counts", ended.Counts), HaveField("EndedAt", BeComparableTo(ended.EndedAt))))
}

func TestUntil(t *testing.T) {
	s := newScenario(t)
	s.cluster.add("d")
	s.m.Spec.Schedule = v1alpha1.Schedule{From: s.in(time.Hour), Until: s.in(2 * time.Hour)}
	s.step()
	s.Expect(s.m.Status).To(And(HaveField("Phase", v1alpha1.MaintenanceScheduled), HaveField("Plan.StartsAt", BeComparableTo(s.in(time.Hour)))))
	s.Expect(nextLook(s.view, advance(s.view), delivery{})).To(Equal(s.now.Add(time.Hour)))

	s.now = s.now.Add(time.Hour)
	s.drain("a")
	s.drain("b")
	s.grant("c", v1alpha1.ActionDrain)
	s.boot("a", "", corev1.ConditionTrue)
	s.boot("c", "", corev1.ConditionTrue)
	s.step()
	s.now = s.now.Add(time.Hour)
	s.step()
	s.Expect(s.phases()).To(Equal(map[string]v1alpha1.NodePhase{"a": "Returning", "b": "Drained", "c": "Skipped", "d": "Skipped"}))
	s.Expect(s.condition(v1alpha1.OverdueCondition)).To(And(is(metav1.ConditionTrue, "Overdue"), HaveField("Message", ContainSubstring("has b."))))

	s.boot("b", "", corev1.ConditionTrue)
	s.step()
	clear(s.drains)
	s.Expect(s.step()).To(Equal([]string{"maintenance.cancelled"}))
	s.Expect(s.holds()).To(BeFalse())
	s.Expect(s.drained()).To(is(metav1.ConditionFalse, "Done"))
	s.Expect(s.blocked()).To(is(metav1.ConditionTrue, v1alpha1.MissedReason))

	s.m.Spec.Schedule = v1alpha1.Schedule{From: s.in(time.Hour), Until: s.in(2 * time.Hour)}
	s.step()
	s.Expect(s.m.Status.Phase).To(Equal(v1alpha1.MaintenanceScheduled))
	s.Expect(s.holds()).To(BeFalse())
	s.now = s.now.Add(time.Hour)
	s.step()
	s.Expect(s.holds()).To(BeTrue())
	s.Expect(s.wanted()).To(Equal([]string{"c", "d"}))
}

func TestWindows(t *testing.T) {
	s := newScenario(t, "a", "b")
	s.rules(v1alpha1.MaintenanceRules{Windows: []v1alpha1.Window{{Schedule: "0 9 * * *", Duration: "1h"}}})
	s.m.Spec.Schedule = v1alpha1.Schedule{Windows: v1alpha1.WindowsRespect, Until: s.in(time.Hour)}
	s.plan = &answer{}
	s.step()
	s.Expect(s.blocked()).To(And(is(metav1.ConditionTrue, v1alpha1.NoOpeningReason), HaveField("Message", ContainSubstring("T09:00"))))

	s.m.Spec.Schedule.Until, s.plan, s.now = nil, nil, s.now.Add(time.Hour)
	s.drain("a")
	s.step()
	s.now = s.now.Add(time.Hour)
	s.step()
	s.Expect(s.holds()).To(BeTrue(), "while a node is out")
	s.handBack("a")
	s.Expect(s.holds()).To(BeFalse())
	s.Expect(s.m.Status.Plan.StartsAt).To(BeComparableTo(s.in(23 * time.Hour)))
	s.now = s.now.Add(23 * time.Hour)
	s.step()
	s.Expect(s.holds()).To(BeTrue())
}

func TestADryRunSaysWhatHoldsIt(t *testing.T) {
	s := newScenario(t)
	s.m.Spec.Stage = v1alpha1.StageIdle
	s.rules(v1alpha1.MaintenanceRules{
		Freezes: []v1alpha1.Freeze{{From: *s.in(-time.Hour), Until: *s.in(time.Hour)}, {From: *s.in(time.Hour), Until: *s.in(2 * time.Hour)}},
		Windows: []v1alpha1.Window{{Schedule: "0 22 * * *", Duration: "1h"}},
		Checks: []v1alpha1.Check{
			{Name: "apps", Workloads: &v1alpha1.WorkloadsCheck{}}, {Name: "preflight", Drainable: &v1alpha1.DrainableCheck{}},
			{Name: "web", Workloads: &v1alpha1.WorkloadsCheck{}, NodeSelector: &v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{"pool": "web"}}},
		},
	})
	for _, name := range []string{"apps", "preflight", "web"} {
		s.checks = append(s.checks, v1alpha1.CheckStatus{Name: name, Policy: "rules", Result: v1alpha1.CheckFailed})
	}
	s.plan = &answer{Plan: dryrun.Plan{Labels: []labels.Set{{"pool": "db"}}}}
	s.step()
	s.Expect(s.m.Status.Plan.Holds).To(HaveExactElements(HaveField("Reason", v1alpha1.FreezeReason), HaveField("Check", "apps")))
	s.Expect(s.m.Status.Plan.StartsAt).To(BeComparableTo(s.in(2 * time.Hour)))
}

func TestASkippedNodeCanBePutBack(t *testing.T) {
	s := newScenario(t, "a", "b")
	s.drain("a")
	s.handBack("a")
	s.grant("b", v1alpha1.ActionWait)
	s.handBack("b")
	s.step()
	s.Expect(s.phases()).To(Equal(map[string]v1alpha1.NodePhase{"a": "Done", "b": "Skipped"}))

	s.m.Annotations[v1alpha1.PutBackAnnotation] = "a, b,typo"
	s.grant("b", v1alpha1.ActionWait)
	s.Expect(advance(s.view)).To(And(
		WithTransform(func(s step) []string { return s.putBack }, Equal([]string{"b"})),
		WithTransform(func(s step) []string { return s.refused }, Equal([]string{"a", "typo"}))), "while its last request is there")
	delete(s.drains, "b")
	s.step()
	s.Expect(s.wanted()).To(Equal([]string{"b"}))
}

func TestTheResultLasts(t *testing.T) {
	s := newScenario(t)
	s.drain("a")
	s.handBack("a")
	s.drain("b")
	s.step()
	s.m.Spec.Stage = v1alpha1.StageComplete
	s.step()
	s.Expect(s.phases()).To(HaveKeyWithValue("b", v1alpha1.NodeReturning))
	clear(s.drains)
	endedAt := s.in(0)
	s.now = s.now.Add(time.Hour)
	s.step()
	s.Expect(s.phases()).To(Equal(map[string]v1alpha1.NodePhase{"a": "Done", "b": "Done", "c": "Skipped"}))
	s.Expect(s.m.Status.EndedAt).To(BeComparableTo(endedAt))
	s.Expect(s.drained()).To(And(is(metav1.ConditionFalse, "Complete"), HaveField("Message", HaveSuffix("2 of 3 nodes drained, 2 done, 1 skipped"))))

	s.m.Spec.Stage, s.m.Finalizers = v1alpha1.StageDrain, nil
	s.step()
	s.Expect(s.wanted()).To(HaveLen(3), "a result is no record to go on from")
}
