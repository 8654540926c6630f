package lifecycle

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// MaintenanceNode is what one NodeMaintenance knows of one of its nodes.
type MaintenanceNode struct {
	Maintenance string
	Stage       v1alpha1.Stage
	// Drain is the node's NodeDrain, or nil.
	Drain *v1alpha1.NodeDrain
	// Missing is whether there is no such Node, and Unreachable whether its kubelet has stopped reporting.
	Missing, Unreachable bool
	// Done, Skipped, GaveUp and WasDrained are what the maintenance's record says of it.
	Done, Skipped, GaveUp, WasDrained bool
}

// Request returns the maintenance's request for the node, or nil.
func (n MaintenanceNode) Request() *v1alpha1.DrainRequest {
	if n.Drain == nil {
		return nil
	}
	return n.Drain.Spec.Request(v1alpha1.RequestNodeMaintenance, n.Maintenance)
}

// Phase returns how far the node has come for this maintenance. Another request may have taken it further.
func (n MaintenanceNode) Phase() v1alpha1.NodePhase {
	switch r := n.Request(); {
	case n.GaveUp:
		return v1alpha1.NodeGaveUp
	case n.Skipped:
		return v1alpha1.NodeSkipped
	case n.Done && n.Drain != nil && (r != nil || len(n.Drain.Spec.Requests) == 0):
		return v1alpha1.NodeReturning
	case n.Done:
		return v1alpha1.NodeDone
	case n.Missing:
		return v1alpha1.NodeMissing
	case r == nil || r.Action == v1alpha1.ActionWait:
		return v1alpha1.NodePending
	case n.WasDrained && n.IsDrained():
		// It is shown only once it is on record, so that nobody acts on what a crash could lose.
		return v1alpha1.NodeDrained
	case r.Action == v1alpha1.ActionDrain && n.Stage == v1alpha1.StageDrain:
		return v1alpha1.NodeDraining
	default:
		return min(reported(n.Drain), Cordoned).Phase()
	}
}

// IsDrained reports whether the node has been found empty under the maintenance's grant. A NodeDrain's status
// lags whenever another request comes or goes. It still counts then if it came after the grant, or WasDrained.
func (n MaintenanceNode) IsDrained() bool {
	r := n.Request()
	// What was said of a node that was gone does not hold for one that has come back.
	if r == nil || r.Action != v1alpha1.ActionDrain || n.Stage != v1alpha1.StageDrain || reported(n.Drain) != Out || ReportedGone(&n.Drain.Status) {
		return false
	}
	drained := meta.FindStatusCondition(n.Drain.Status.Conditions, v1alpha1.DrainedCondition)
	return n.WasDrained || n.Drain.IsDrained() || drained != nil && r.StartedAt.Before(&drained.LastTransitionTime)
}

// ReportedGone reports whether a NodeDrain's status says that its node is Out because there is no such Node.
func ReportedGone(s *v1alpha1.NodeDrainStatus) bool {
	c := meta.FindStatusCondition(s.Conditions, v1alpha1.DrainedCondition)
	return c != nil && c.Reason == v1alpha1.NodeGoneReason
}
