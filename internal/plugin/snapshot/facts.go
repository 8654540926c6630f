package snapshot

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

// Wanted reports whether drydock should be managing the cluster, whether or not it has said so.
func (c Cluster) Wanted() bool {
	return len(policy.For(c.Cluster, c.Policies)) > 0 || len(c.Active()) > 0
}

// Active returns the cluster's active NodeMaintenances.
func (c Cluster) Active() []v1alpha1.NodeMaintenance {
	return slices.DeleteFunc(slices.Clone(c.Maintenances), func(m v1alpha1.NodeMaintenance) bool { return !m.IsActive() })
}

// Unregistered returns a false HooksRegistered of one of the cluster's policies or active maintenances,
// or the zero value.
func (c Cluster) Unregistered() metav1.Condition {
	var reporters []Conditioned
	for i := range c.Policies {
		if policy.Selects(&c.Policies[i], c.Cluster) {
			reporters = append(reporters, &c.Policies[i])
		}
	}
	for _, m := range c.Active() {
		reporters = append(reporters, &m)
	}
	for _, r := range reporters {
		if registered := Condition(r, v1alpha1.HooksRegisteredCondition); registered.Status == metav1.ConditionFalse {
			return registered
		}
	}
	return metav1.Condition{}
}

// BadSelection returns the condition that says why a maintenance cannot have the nodes that it asks for,
// or the zero value.
func BadSelection(m *v1alpha1.NodeMaintenance) metav1.Condition {
	return withReason(Condition(m, v1alpha1.BlockedCondition),
		v1alpha1.ClusterNotFoundReason, v1alpha1.NodeNotFoundReason, v1alpha1.InvalidSelectorReason,
		v1alpha1.NoNodesMatchReason, v1alpha1.TooFewNodesReason, v1alpha1.TooManyNodesReason)
}

// BadCallback returns the condition that says why a maintenance's callbacks fail, or the zero value.
func BadCallback(m *v1alpha1.NodeMaintenance) metav1.Condition {
	return withReason(Condition(m, v1alpha1.CallbackDeliveredCondition),
		v1alpha1.HostNotAllowedReason, v1alpha1.InvalidSecretReason, v1alpha1.DeliveryFailedReason)
}

func withReason(c metav1.Condition, reasons ...string) metav1.Condition {
	if slices.Contains(reasons, c.Reason) {
		return c
	}
	return metav1.Condition{}
}

// Claims returns the names of the NodeMaintenances that want a node.
func Claims(d *v1alpha1.NodeDrain) []string {
	var names []string
	for _, r := range d.Spec.Requests {
		if r.Kind == v1alpha1.RequestNodeMaintenance {
			names = append(names, r.Name)
		}
	}
	return names
}

// Forceable reports whether deleting a blocker's pod, past its eviction, would clear it.
func Forceable(b v1alpha1.Blocker) bool {
	return b.Pod != "" && slices.Contains([]v1alpha1.BlockerCause{
		v1alpha1.BlockerBudgetNeverAllows, v1alpha1.BlockerBudgetExhausted, v1alpha1.BlockerBudgetUnknown,
		v1alpha1.BlockerMultipleBudgets, v1alpha1.BlockerUnreadyPod, v1alpha1.BlockerReplacementNotReady,
		v1alpha1.BlockerSurgeFailed, v1alpha1.BlockerEvictionDenied, v1alpha1.BlockerEvictionFailed,
	}, b.Cause)
}
