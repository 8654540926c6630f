package metrics

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// count returns the value of each series that is not zero.
func count(o objects, now time.Time) map[series]float64 {
	values := map[series]float64{}
	countFalse := func(g *gauge, conditions []metav1.Condition, conditionType string) {
		if c := meta.FindStatusCondition(conditions, conditionType); c != nil && c.Status != metav1.ConditionTrue {
			values[g.with(c.Reason)]++
		}
	}

	for i := range o.clusters {
		conditions := o.clusters[i].Status.Conditions
		values[managedClusters.total()]++
		countFalse(unobservedClusters, conditions, v1alpha1.ObservedCondition)
		if meta.IsStatusConditionTrue(conditions, v1alpha1.ScaleBlockedCondition) {
			values[scaleBlockedClusters.total()]++
		}
		if held := meta.FindStatusCondition(conditions, v1alpha1.RolloutHeldCondition); held != nil && held.Status == metav1.ConditionTrue {
			values[heldClusters.with(held.Reason)]++
			oldest := oldestHoldAge.with(held.Reason)
			values[oldest] = max(values[oldest], now.Sub(held.LastTransitionTime.Time).Seconds())
		}
	}

	for i := range o.drains {
		status := &o.drains[i].Status
		values[nodeDrains.with(string(cmp.Or(status.Phase, v1alpha1.NodePending)))]++
		if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.BlockedCondition) {
			cause := other
			if len(status.Blockers) > 0 {
				cause = string(status.Blockers[0].Cause)
			}
			values[blockedDrains.with(cause)]++
		}
	}

	for i := range o.maintenances {
		m := &o.maintenances[i]
		countFalse(undeliveredCallbacks, m.Status.Conditions, v1alpha1.CallbackDeliveredCondition)
		if !m.IsActive() {
			continue
		}
		values[activeMaintenances.total()]++
		countFalse(unregisteredObjects, m.Status.Conditions, v1alpha1.HooksRegisteredCondition)
		if meta.IsStatusConditionTrue(m.Status.Conditions, v1alpha1.OverdueCondition) {
			values[overdueMaintenances.total()]++
		}
	}

	for i := range o.policies {
		if p := &o.policies[i]; p.Spec.Mode != v1alpha1.ModeObserve && p.Status.ClusterCount > 0 {
			countFalse(unregisteredObjects, p.Status.Conditions, v1alpha1.HooksRegisteredCondition)
		}
	}
	return values
}
