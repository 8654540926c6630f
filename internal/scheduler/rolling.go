package scheduler

import "github.com/capi-drydock/drydock/internal/scheduler/inventory"

// unheldRollout describes a rollout that is running and that drydock cannot hold, or returns "".
func unheldRollout(inv *inventory.Inventory, nodes nodeSet, deletions []*deletion) string {
	if pool := inv.RollingPool(); pool != nil {
		return pool.String() + " is being rolled by its provider, which cannot be held"
	}
	if inv.ControlPlaneRolling() && !controlPlaneWaits(nodes, deletions) {
		return inv.ControlPlane.String() + " is being upgraded or rolled, which cannot be held"
	}
	return ""
}
