package node

import (
	"errors"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
)

func grant(action v1alpha1.Action) desired.Node {
	return desired.Node{Drain: &v1alpha1.NodeDrain{ObjectMeta: metav1.ObjectMeta{Generation: 2}, Spec: v1alpha1.NodeDrainSpec{
		NodeName: "a", Action: action, Requests: []v1alpha1.DrainRequest{{Kind: v1alpha1.RequestNodeMaintenance, Name: "m", Action: action}},
	}}}
}

func withPods(severities ...drain.Severity) progress {
	plan := &drain.Plan{}
	for i, severity := range severities {
		plan.Counts.Remaining++
		plan.Blockers = append(plan.Blockers, drain.Blocker{Severity: severity, Blocker: v1alpha1.Blocker{Pod: fmt.Sprint("shop/web-", i), Cause: "Cause", Message: "why"}})
	}
	return planProgress(plan)
}

func statusNow(current v1alpha1.NodeDrainStatus, v desired.Node, found progress) v1alpha1.NodeDrainStatus {
	return nextStatus(current, v, found, time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC))
}

func TestNextStatus(t *testing.T) {
	paused := func(v desired.Node) desired.Node {
		v.Suspended = &v1alpha1.Wait{Reason: "Paused", Message: "the Cluster is paused"}
		return v
	}
	suspension := troubled(lifecycle.Inconclusive, v1alpha1.BlockerSuspended, "the Cluster is paused", "")
	marked := progress{finding: lifecycle.Marked}
	returning := grant("Wait")
	returning.Drain.Spec.Requests = nil
	for name, tc := range map[string]struct {
		desired desired.Node
		found   progress
		phase   v1alpha1.NodePhase
		blocked string
		message string
	}{
		"waiting":            {grant("Wait"), marked, "Pending", "NotBlocked", "Node a waits for its turn"},
		"waiting, and empty": {grant("Wait"), withPods(), "Pending", "NotBlocked", "Node a waits for its turn"},
		"waiting, paused":    {paused(grant("Wait")), suspension, "Pending", "NotBlocked", "Node a waits for its turn: the Cluster is paused"},
		"cordoned":           {grant("Cordon"), marked, "Cordoned", "NotBlocked", "Node a is cordoned"},
		"not yet cordoned":   {grant("Cordon"), notObserved(errors.New("down")), "Pending", "NotObserved", "down"},
		"draining":           {grant("Drain"), withPods(drain.Transient), "Draining", "NotBlocked", "Node a is being drained"},
		"slow":               {grant("Drain"), withPods(drain.Slow), "Draining", "NotBlocked", "Node a is being drained: pod shop/web-0: why"},
		"blocked":            {grant("Drain"), withPods(2, 2, 2, 2, 0), "Draining", "Cause", "web-2: why | and 1 more blocker"},
		"draining, paused":   {paused(grant("Drain")), suspension, "Draining", "Suspended", "the Cluster is paused"},
		"not shielded":       {grant("Drain"), troubled(lifecycle.Unshielded, v1alpha1.BlockerNotShielded, "no shield", ""), "Cordoned", "NotShielded", "no shield"},
		"empty":              {grant("Drain"), withPods(), "Drained", "NotBlocked", "Node a is empty"},
		"gone":               {grant("Drain"), progress{finding: lifecycle.Missing}, "Drained", "NotBlocked", "Node a is gone"},
		"returning":          {returning, marked, "Returning", "NotBlocked", "Node a is being given back"},
	} {
		t.Run(name, func(t *testing.T) {
			g, s := NewWithT(t), statusNow(v1alpha1.NodeDrainStatus{}, tc.desired, tc.found)
			g.Expect(s).To(And(HaveField("Phase", tc.phase), HaveField("ObservedGeneration", int64(2))))
			g.Expect(meta.IsStatusConditionTrue(s.Conditions, v1alpha1.DrainedCondition)).To(Equal(tc.phase == v1alpha1.NodeDrained))
			g.Expect(meta.FindStatusCondition(s.Conditions, v1alpha1.DrainedCondition).Message).To(ContainSubstring(tc.message))
			g.Expect(meta.FindStatusCondition(s.Conditions, v1alpha1.BlockedCondition).Reason).To(Equal(tc.blocked))
		})
	}
}

func TestADrainedNodeThatCannotBeSeenStaysDrainedAsOfItsGeneration(t *testing.T) {
	v := grant("Drain")
	drained := statusNow(v1alpha1.NodeDrainStatus{}, v, withPods())
	v.Drain.Generation++
	found := notObserved(errors.New("down"))
	NewWithT(t).Expect(statusNow(drained, v, found)).To(Equal(drained))
	found.finding = lifecycle.Uncordoned
	NewWithT(t).Expect(statusNow(drained, v, found).Phase).To(Equal(v1alpha1.NodeDraining), "unless its cordon is gone")
}

func TestOnlyCountsAndPassingBlockersCanWait(t *testing.T) {
	g, v := NewWithT(t), grant("Drain")
	before := statusNow(v1alpha1.NodeDrainStatus{}, v, withPods(make([]drain.Severity, 30)...))
	g.Expect(before.Blockers).To(HaveLen(maxBlockers))
	g.Expect(canWait(before, statusNow(before, v, withPods(drain.Transient)))).To(BeTrue())
	g.Expect(canWait(before, statusNow(before, v, withPods(drain.Persistent)))).To(BeFalse())
	g.Expect(canWait(before, statusNow(before, v, withPods()))).To(BeFalse())

	v = grant("Wait")
	before = statusNow(v1alpha1.NodeDrainStatus{}, v, progress{plan: &drain.Plan{Counts: v1alpha1.PodCounts{Remaining: 1}}})
	g.Expect(canWait(before, statusNow(before, v, withPods()))).To(BeFalse(), "an empty node needs no slot")
}
