package scheduler

import (
	"strings"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/text"
)

func protection(g *inventory.Group, inv *inventory.Inventory) v1alpha1.Protection {
	if (g.Kind == inventory.KindPool || g == inv.ControlPlane) && len(g.Machines) == 0 || inventory.IgnoresMachineHooks(g.Kind) {
		return v1alpha1.ProtectionUpgradeOnly
	}
	return v1alpha1.ProtectionFull
}

// caveats says what drydock cannot see or hold in a group, or returns "".
func caveats(g *inventory.Group, inv *inventory.Inventory) string {
	var all []string
	if cause := inv.Objects.ControlPlane.Unreadable; g == inv.ControlPlane && cause != "" {
		all = append(all, cause+". Until then, drydock sees its rollouts only as far as its Machines show them")
	}
	if caveat := providerCaveat(g, inv); caveat != "" {
		all = append(all, caveat)
	}
	if g.Deferred && g.Parent == nil {
		all = append(all, "An annotation in the Cluster's topology defers its upgrade, so drydock does not wait for that")
	}
	var updating []string
	for _, m := range g.Machines {
		if m.UpdatingInPlace {
			updating = append(updating, m.Name)
		}
	}
	if len(updating) > 0 {
		all = append(all, "Updating in place: "+text.List(updating, 3)+". That counts as unavailable, but no hold or budget stops it, and the node is not drained")
	}
	return text.Clip(strings.Join(all, ". "), 1024)
}

func providerCaveat(g *inventory.Group, inv *inventory.Inventory) string {
	const sameVersion = "A rollout at the same version is seen only while the pool has more nodes than replicas"
	switch {
	case g.Kind == inventory.KindPool && len(g.Machines) == 0:
		return "Its provider removes nodes without asking, so no hold, budget or drain applies. " + sameVersion
	case g.Kind == inventory.KindPool:
		return "Its rollouts cannot be held, and a node is drained only if the provider deletes the Machine first. " + sameVersion
	case g != inv.ControlPlane:
		return ""
	case inventory.IgnoresMachineHooks(g.Kind):
		return "Its provider takes a member out of etcd without waiting for Machine hooks, so its rollouts are seen but cannot be held"
	case len(g.Machines) == 0:
		return "It has no Machines, so an upgrade can be held only before it begins, through ClusterClass"
	case inventory.HidesOutdatedMachines(g.Kind):
		return "Its provider does not say which Machines it will replace, so a rollout at the same version is seen but not held"
	default:
		return ""
	}
}
