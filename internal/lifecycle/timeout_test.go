package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// timed returns a request whose timeout began at now, and so much later.
func timed(start time.Duration, timeout v1alpha1.Duration, then v1alpha1.TimeoutAction) v1alpha1.DrainRequest {
	r := byMaintenance("Drain")[0]
	r.StartedAt, r.Drain = ago(time.Second-start), v1alpha1.DrainOptions{Timeout: timeout, OnTimeout: then}
	return r
}

func nodeOf(d *v1alpha1.NodeDrain) MaintenanceNode {
	return MaintenanceNode{Maintenance: "m", Stage: v1alpha1.StageDrain, Drain: d}
}

func TestNothingIsForcedOrStoppedUntilAllAgree(t *testing.T) {
	type requests = []v1alpha1.DrainRequest
	machine := timed(0, "1m", "GiveUp")
	machine.Kind = v1alpha1.RequestMachine
	for name, tc := range map[string]struct {
		requests    requests
		force, stop time.Time
	}{
		"none":                     {},
		"the later of two Forces":  {requests: requests{timed(0, "10m", "Force"), timed(time.Hour, "1m", "Force")}, force: now.Add(61 * time.Minute)},
		"Force and Wait":           {requests: requests{timed(0, "1m", "Force"), timed(0, "1m", "")}},
		"Force without a timeout":  {requests: requests{timed(0, "1m", "Force"), timed(0, "", "Force")}},
		"a timeout of 0s":          {requests: requests{timed(0, "0s", "Force")}},
		"GiveUp":                   {requests: requests{timed(0, "1m", "GiveUp"), {Action: v1alpha1.ActionCordon}}, stop: now.Add(time.Minute)},
		"GiveUp and Force":         {requests: requests{timed(0, "1m", "GiveUp"), timed(0, "1m", "Force")}},
		"a Machine never gives up": {requests: requests{machine}},
	} {
		d := Deadlines(stored(tc.requests, "Draining"), now)
		NewWithT(t).Expect([]time.Time{d.ForceAt, d.StopAt}).To(Equal([]time.Time{tc.force, tc.stop}), name)
	}
}

func TestATimeoutBelongsToOneAttempt(t *testing.T) {
	drained := func(status metav1.ConditionStatus, since time.Duration) []metav1.Condition {
		return []metav1.Condition{{Type: v1alpha1.DrainedCondition, Status: status, LastTransitionTime: *ago(since + time.Second)}}
	}
	for name, tc := range map[string]struct {
		phase      v1alpha1.NodePhase
		conditions []metav1.Condition
		// left is how much is left of a timeout of a minute, for a request that was granted an hour ago.
		left time.Duration
	}{
		"the first, after a long queue": {"Draining", drained(metav1.ConditionFalse, 5*time.Hour), -59 * time.Minute},
		"the node is empty":             {"Drained", drained(metav1.ConditionTrue, 50*time.Minute), time.Minute},
		"a pod has landed since":        {"Draining", drained(metav1.ConditionFalse, 20*time.Second), 40 * time.Second},
		"the status was lost":           {"", nil, time.Minute},
	} {
		g, want := NewWithT(t), now.Add(tc.left)
		d := stored([]v1alpha1.DrainRequest{timed(-time.Hour, "1m", "Force")}, tc.phase)
		d.Status.Conditions = tc.conditions
		g.Expect(Deadlines(d, now).ForceAt).To(Equal(want), name)
		g.Expect(nodeOf(d).GiveUpAt(time.Time{}, now)).To(BeZero(), name)

		d.Spec.Requests[0].Drain.OnTimeout = v1alpha1.TimeoutGiveUp
		g.Expect(Deadlines(d, now).StopAt).To(Equal(want), name)
		if tc.phase == v1alpha1.NodeDrained {
			want = time.Time{}
		}
		g.Expect(nodeOf(d).GiveUpAt(time.Time{}, now)).To(Equal(want), name)
	}
}

func TestAMaintenanceThatBeginsAgainDoesNotInheritATimeout(t *testing.T) {
	d := stored([]v1alpha1.DrainRequest{timed(-time.Hour, "1m", "GiveUp")}, "Draining")
	d.Status.Conditions = []metav1.Condition{{Type: v1alpha1.DrainedCondition, Status: metav1.ConditionFalse, LastTransitionTime: *ago(time.Hour)}}
	NewWithT(t).Expect(nodeOf(d).GiveUpAt(now, now)).To(Equal(now.Add(61 * time.Second)))
}

func TestANodeThatHasBeenSwitchedOffIsNotGivenUp(t *testing.T) {
	n := nodeOf(stored([]v1alpha1.DrainRequest{timed(-time.Hour, "1m", "GiveUp")}, "Draining"))
	for _, tc := range []struct{ wasDrained, unreachable, givesUp bool }{{false, true, true}, {true, false, true}, {true, true, false}} {
		n.WasDrained, n.Unreachable = tc.wasDrained, tc.unreachable
		NewWithT(t).Expect(!n.GiveUpAt(time.Time{}, now).IsZero()).To(Equal(tc.givesUp), "%+v", tc)
	}
}
