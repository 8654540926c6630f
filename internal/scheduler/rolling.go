package scheduler

import (
	"slices"

	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
)

// unheldRollout describes a rollout that is running and that drydock cannot hold, or returns "".
func unheldRollout(inv *inventory.Inventory, nodes nodeSet, deletions []*deletion) string {
	if pool := inv.RollingPool(); pool != nil {
		return pool.String() + " is being rolled by its provider, which cannot be held"
	}
	for _, g := range inv.Groups {
		// A provider that waits for a Machine which a maintenance keeps removes no other meanwhile.
		if g.Surplus && !slices.ContainsFunc(g.Machines, func(m *inventory.Machine) bool {
			return m.Deleting() && m.Node != nil && nodes.of(m).life.OutForMaintenance()
		}) {
			return g.String() + " has more nodes than replicas: its provider is replacing or removing some, which cannot be held"
		}
	}
	if inv.ControlPlaneRolling() && !controlPlaneWaits(nodes, deletions) {
		return inv.ControlPlane.String() + " is being upgraded or rolled, which cannot be held"
	}
	return ""
}
