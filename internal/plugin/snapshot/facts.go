package snapshot

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// Wanted reports whether drydock should be managing the cluster, whether or not it has said so.
func (c Cluster) Wanted() bool {
	return len(policy.For(c.Cluster, c.Policies)) > 0 || len(c.Hidden) > 0 || len(c.Active()) > 0
}

// Active returns the cluster's NodeMaintenances that want their nodes now.
func (c Cluster) Active() []v1alpha1.NodeMaintenance {
	return slices.DeleteFunc(slices.Clone(c.Maintenances), func(m v1alpha1.NodeMaintenance) bool { return !state.IsActive(&m, c.At) })
}

// Open returns those that do, or will by themselves.
func (c Cluster) Open() []v1alpha1.NodeMaintenance {
	return slices.DeleteFunc(slices.Clone(c.Maintenances), func(m v1alpha1.NodeMaintenance) bool { return !state.IsOpen(&m, c.At) })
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
		v1alpha1.NoNodesMatchReason, v1alpha1.TooFewNodesReason, v1alpha1.TooManyNodesReason,
		v1alpha1.NotReplaceableReason, v1alpha1.NoOpeningReason)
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
		v1alpha1.BlockerWaitingForOperator, v1alpha1.BlockerSurgeFailed, v1alpha1.BlockerEvictionDenied, v1alpha1.BlockerEvictionFailed,
	}, b.Cause)
}

// IsBlocked reports whether drydock says that a drain cannot go on by itself. Before that, an operator may
// still move the pod whose budget it keeps at zero.
func IsBlocked(d *v1alpha1.NodeDrain) bool {
	return Condition(d, v1alpha1.BlockedCondition).Status == metav1.ConditionTrue
}

// IsAnnounced reports whether a maintenance holds nothing now, and will start by itself.
func IsAnnounced(m *v1alpha1.NodeMaintenance) bool {
	return m.Status.Phase == v1alpha1.MaintenanceScheduled
}

// HasEnded reports whether drydock has reported the end of a maintenance's present spec.
func HasEnded(m *v1alpha1.NodeMaintenance) bool {
	return m.Status.EndedAt != nil && m.Status.ObservedGeneration >= m.Generation
}

// Unfinished returns how many of a maintenance's nodes are not yet as far out of service as it asks.
func Unfinished(m *v1alpha1.NodeMaintenance) int32 {
	counts := m.Status.Counts
	if m.Spec.Stage == v1alpha1.StageCordon {
		return counts.Pending
	}
	return counts.Pending + counts.Cordoned + counts.Draining
}

// Drained returns how many of a maintenance's nodes have been drained, whether or not they are back.
func Drained(m *v1alpha1.NodeMaintenance) int32 {
	if m.Status.EndedAt != nil {
		return m.Status.Counts.Drained
	}
	return m.Status.Counts.Drained + m.Status.Counts.Done
}

// Result says what has become of a maintenance's nodes.
func Result(m *v1alpha1.NodeMaintenance) string {
	counts, verb, through := m.Status.Counts, "drained", Drained(m)
	switch {
	case m.Spec.Stage == v1alpha1.StageCordon:
		verb, through = "cordoned", counts.Cordoned+counts.Drained+counts.Done
	case m.Status.EndedAt != nil && counts.Done > counts.Drained:
		verb = fmt.Sprintf("drained, %d only cordoned", counts.Done-counts.Drained)
	}
	result := fmt.Sprintf("%d of %s %s", through, text.Count(counts.Selected, "node"), verb)
	for _, part := range []struct {
		count int32
		what  string
	}{{counts.Skipped, "skipped"}, {counts.GaveUp, "given up"}, {counts.Missing, "missing"}} {
		if part.count > 0 {
			result += fmt.Sprintf(", %d %s", part.count, part.what)
		}
	}
	return result
}

// WouldBlock reports whether a dry run says that a node would not be drained without help.
func WouldBlock(m *v1alpha1.NodeMaintenance, n v1alpha1.MaintenanceNode) bool {
	return n.Plan != nil && (n.Plan.Blocked.Count > 0 || m.Status.Plan != nil && n.Plan.Step == 0)
}

// CanPutBack reports whether a maintenance would take again a node that it has skipped or given up.
func CanPutBack(m *v1alpha1.NodeMaintenance, node string) bool {
	record, ok := state.ReadRecord(m)
	return ok && m.IsActive() && (slices.Contains(record.Skipped, node) || slices.Contains(record.GaveUp, node))
}

// AnnouncedFor returns the maintenances that will take a node later, as far as their statuses list their nodes.
func (c Cluster) AnnouncedFor(node string) []*v1alpha1.NodeMaintenance {
	var announced []*v1alpha1.NodeMaintenance
	for i := range c.Maintenances {
		if m := &c.Maintenances[i]; IsAnnounced(m) && slices.ContainsFunc(m.Status.Nodes, func(n v1alpha1.MaintenanceNode) bool {
			return n.Name == node && (n.Phase == v1alpha1.NodePlanned || n.Phase == v1alpha1.NodePending)
		}) {
			announced = append(announced, m)
		}
	}
	return announced
}
