package metrics

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
)

// tally has the value of each series that is not zero.
type tally map[series]float64

func count(o objects, now time.Time) tally {
	t := tally{}
	for i := range o.clusters {
		t.addCluster(&o.clusters[i], now)
		t.addProgress(&o.clusters[i], o.policies, now)
	}
	for i := range o.drains {
		t.addDrain(&o.drains[i].Status)
	}
	for i := range o.maintenances {
		t.addMaintenance(&o.maintenances[i], now)
	}
	for i := range o.policies {
		p := &o.policies[i]
		t.addIfFalse(invalidPolicies, p.Status.Conditions, v1alpha1.ValidCondition)
		if p.Spec.Mode != v1alpha1.ModeObserve && p.Status.ClusterCount > 0 {
			t.addIfFalse(unregisteredObjects, p.Status.Conditions, v1alpha1.HooksRegisteredCondition)
		}
	}
	return t
}

func (t tally) addCluster(c *v1alpha1.ClusterMaintenance, now time.Time) {
	conditions := c.Status.Conditions
	t[managedClusters.total()]++
	t.addIfFalse(unobservedClusters, conditions, v1alpha1.ObservedCondition)
	if meta.IsStatusConditionTrue(conditions, v1alpha1.ScaleBlockedCondition) {
		t[scaleBlockedClusters.total()]++
	}
	if held := meta.FindStatusCondition(conditions, v1alpha1.RolloutHeldCondition); held != nil && held.Status == metav1.ConditionTrue {
		t[heldClusters.with(held.Reason)]++
		t.keepOldest(oldestHoldAge.with(held.Reason), held.LastTransitionTime, now)
	}
	for _, r := range state.ReadPolicyCallbacks(c).Receivers {
		t[undeliveredPolicyCallbacks.with(cmp.Or(r.Failure, v1alpha1.DeliveringReason))] += float64(len(r.Owed))
	}
}

// addProgress counts a cluster's rollout and checks.
func (t tally) addProgress(c *v1alpha1.ClusterMaintenance, policies []v1alpha1.MaintenancePolicy, now time.Time) {
	if r := c.Status.Rollout; r != nil {
		stage := running
		if r.StartedAt == nil {
			stage = pending
		}
		t[rollouts.with(stage)]++
		t[remainingMachines.total()] += float64(r.Total - r.Replaced)
	}
	for _, check := range c.Status.Checks {
		t[checkResults.with(string(check.Result))]++
	}
	if meta.IsStatusConditionTrue(c.Status.Conditions, v1alpha1.ObservedCondition) {
		for _, check := range policy.RenewedChecks(c, policies) {
			t.keepOldest(oldestFailureAge.with(string(check.Result)), check.Since, now)
		}
	}
}

func (t tally) addDrain(status *v1alpha1.NodeDrainStatus) {
	t[nodeDrains.with(string(cmp.Or(status.Phase, v1alpha1.NodePending)))]++
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.BlockedCondition) {
		cause := other
		if len(status.Blockers) > 0 {
			cause = string(status.Blockers[0].Cause)
		}
		t[blockedDrains.with(cause)]++
	}
}

func (t tally) addMaintenance(m *v1alpha1.NodeMaintenance, now time.Time) {
	conditions := m.Status.Conditions
	t.addIfFalse(undeliveredCallbacks, conditions, v1alpha1.CallbackDeliveredCondition)
	if !m.IsActive() {
		return
	}
	// One that has ended by itself can still have a node down, or have missed its time.
	if meta.IsStatusConditionTrue(conditions, v1alpha1.OverdueCondition) {
		t[overdueMaintenances.total()]++
	}
	if blocked := meta.FindStatusCondition(conditions, v1alpha1.BlockedCondition); blocked != nil && blocked.Status == metav1.ConditionTrue {
		t[blockedMaintenances.with(blocked.Reason)]++
	}
	switch {
	case state.IsActive(m, now):
		t[activeMaintenances.total()]++
		t.addIfFalse(unregisteredObjects, conditions, v1alpha1.HooksRegisteredCondition)
	case m.Status.Phase == v1alpha1.MaintenanceScheduled:
		t[scheduledMaintenances.total()]++
	}
}

func (t tally) addIfFalse(g *gauge, conditions []metav1.Condition, conditionType string) {
	if c := meta.FindStatusCondition(conditions, conditionType); c != nil && c.Status != metav1.ConditionTrue {
		t[g.with(c.Reason)]++
	}
}

func (t tally) keepOldest(s series, since metav1.Time, now time.Time) {
	t[s] = max(t[s], now.Sub(since.Time).Seconds())
}
