package policy

import (
	"slices"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// RenewedChecks returns the checks of a cluster that do not pass and are still being evaluated, because they hold it
// or because a later wave of one of the policies waits for them. The status also keeps results that nothing renews.
func RenewedChecks(c *v1alpha1.ClusterMaintenance, policies []v1alpha1.MaintenancePolicy) []v1alpha1.CheckStatus {
	unpassed := slices.DeleteFunc(slices.Clone(c.Status.Checks), func(s v1alpha1.CheckStatus) bool { return s.Result == v1alpha1.CheckPassed })
	if len(unpassed) == 0 || c.Status.Rollout == nil && isEarlier(c, policies) {
		return unpassed
	}
	return slices.DeleteFunc(unpassed, func(s v1alpha1.CheckStatus) bool {
		return !slices.ContainsFunc(c.Status.Holds, func(h v1alpha1.Hold) bool {
			return h.Name == s.Policy && h.Check == s.Name && h.Reason != v1alpha1.CheckingReason
		})
	})
}

func isEarlier(c *v1alpha1.ClusterMaintenance, policies []v1alpha1.MaintenancePolicy) bool {
	for i := range policies {
		if p := &policies[i]; slices.Contains(p.Status.EarlierClusters, NameFor(c, p.Namespace)) {
			return true
		}
	}
	return false
}
