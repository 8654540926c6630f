package node

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
	"github.com/capi-drydock/drydock/internal/state"
)

// These are the reconciler's decisions, for a caller that has no pods to evict: the simulation.

// Marks returns what a desired state puts on a Node that has no surged pods.
func Marks(v desired.Node) state.WantedMarks { return wanted(v, drain.NewTerms(requests(v)), false) }

// Conditions returns drydock's conditions for a Node.
func Conditions(v desired.Node, drained bool) []corev1.NodeCondition {
	return nodeConditions(v, drained)
}

// IsShielded reports whether a node with this Machine, which may be nil, may be drained for a maintenance.
func IsShielded(m *clusterv1.Machine) bool { return isShielded(m) }

// Status returns a NodeDrain's status after a look at its node. plan is nil if its pods were not looked at.
func Status(current v1alpha1.NodeDrainStatus, v desired.Node, finding lifecycle.Finding, plan *drain.Plan, now time.Time) v1alpha1.NodeDrainStatus {
	return nextStatus(current, v, progress{finding: finding, plan: plan}, now)
}
