package node

import (
	"errors"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
)

func grant(action v1alpha1.Action) desired.Node {
	return desired.Node{Drain: &v1alpha1.NodeDrain{ObjectMeta: metav1.ObjectMeta{Generation: 2}, Spec: v1alpha1.NodeDrainSpec{
		NodeName: "a", Action: action, Requests: []v1alpha1.DrainRequest{{Kind: v1alpha1.RequestNodeMaintenance, Name: "m", Action: action}},
	}}}
}

func withPods(weights ...drain.Severity) progress {
	plan := &drain.Plan{}
	for i, severity := range weights {
		plan.Counts.Remaining++
		plan.Blockers = append(plan.Blockers, drain.Blocker{Severity: severity, Blocker: v1alpha1.Blocker{Pod: fmt.Sprint("shop/web-", i), Cause: "Cause", Message: "why"}})
	}
	return progress{plan: plan}
}

func TestNextStatus(t *testing.T) {
	paused := func(v desired.Node) desired.Node {
		v.Suspended = &v1alpha1.Wait{Reason: "Paused", Message: "the Cluster is paused"}
		return v
	}
	suspension := progress{trouble: new(drain.NodeBlocker(v1alpha1.BlockerSuspended, drain.Persistent, "the Cluster is paused", ""))}
	returning := grant("Wait")
	returning.Drain.Spec.Requests = nil
	for name, tc := range map[string]struct {
		verdict desired.Node
		found   progress
		phase   v1alpha1.NodePhase
		blocked string
		message string
	}{
		"waiting":            {grant("Wait"), progress{}, "Pending", "NotBlocked", "Node a waits for its turn"},
		"waiting, and empty": {grant("Wait"), withPods(), "Pending", "NotBlocked", "Node a waits for its turn"},
		"waiting, paused":    {paused(grant("Wait")), suspension, "Pending", "NotBlocked", "Node a waits for its turn: the Cluster is paused"},
		"cordoned":           {grant("Cordon"), progress{}, "Cordoned", "NotBlocked", "Node a is cordoned"},
		"not yet cordoned":   {grant("Cordon"), notObserved(errors.New("down")), "Pending", "NotObserved", "down"},
		"draining":           {grant("Drain"), withPods(drain.Transient), "Draining", "NotBlocked", "Node a is being drained"},
		"slow":               {grant("Drain"), withPods(drain.Slow), "Draining", "NotBlocked", "Node a is being drained: pod shop/web-0: why"},
		"blocked":            {grant("Drain"), withPods(2, 2, 2, 2, 0), "Draining", "Cause", "web-2: why | and 1 more blocker"},
		"draining, paused":   {paused(grant("Drain")), suspension, "Draining", "Suspended", "the Cluster is paused"},
		"empty":              {grant("Drain"), withPods(), "Drained", "NotBlocked", "Node a is empty"},
		"gone":               {grant("Drain"), progress{gone: true}, "Drained", "NotBlocked", "Node a is gone"},
		"returning":          {returning, progress{}, "Returning", "NotBlocked", "Node a is being given back"},
	} {
		t.Run(name, func(t *testing.T) {
			g, s := NewWithT(t), nextStatus(v1alpha1.NodeDrainStatus{}, tc.verdict, tc.found)
			g.Expect(s).To(And(HaveField("Phase", tc.phase), HaveField("ObservedGeneration", int64(2))))
			g.Expect(meta.IsStatusConditionTrue(s.Conditions, v1alpha1.DrainedCondition)).To(Equal(tc.phase == v1alpha1.NodeDrained))
			g.Expect(meta.FindStatusCondition(s.Conditions, v1alpha1.DrainedCondition).Message).To(ContainSubstring(tc.message))
			g.Expect(meta.FindStatusCondition(s.Conditions, v1alpha1.BlockedCondition).Reason).To(Equal(tc.blocked))
		})
	}
}

func TestADrainedNodeThatCannotBeSeenStaysDrainedAsOfItsGeneration(t *testing.T) {
	v := grant("Drain")
	drained := nextStatus(v1alpha1.NodeDrainStatus{}, v, withPods())
	v.Drain.Generation++
	found := notObserved(errors.New("down"))
	NewWithT(t).Expect(nextStatus(drained, v, found)).To(Equal(drained))
	found.uncordoned = true
	NewWithT(t).Expect(nextStatus(drained, v, found).Phase).To(Equal(v1alpha1.NodeDraining), "unless its cordon is gone")
}

func TestOnlyCountsAndPassingBlockersCanWait(t *testing.T) {
	g, v := NewWithT(t), grant("Drain")
	before := nextStatus(v1alpha1.NodeDrainStatus{}, v, withPods(make([]drain.Severity, 30)...))
	g.Expect(before.Blockers).To(HaveLen(maxBlockers))
	g.Expect(canWait(before, nextStatus(before, v, withPods(drain.Transient)))).To(BeTrue())
	g.Expect(canWait(before, nextStatus(before, v, withPods(drain.Persistent)))).To(BeFalse())
	g.Expect(canWait(before, nextStatus(before, v, withPods()))).To(BeFalse())

	v = grant("Wait")
	before = nextStatus(v1alpha1.NodeDrainStatus{}, v, progress{plan: &drain.Plan{Counts: v1alpha1.PodCounts{Remaining: 1}}})
	g.Expect(canWait(before, nextStatus(before, v, withPods()))).To(BeFalse(), "an empty node needs no slot")
}
