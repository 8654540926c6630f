package hold

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/text"
)

// Repair is what it takes for a held cluster to get the Machines it needs. While an upgrade waits at a
// hook, Cluster API's preflight checks keep MachineSets and the control plane from making any.
type Repair struct {
	// Yields are the hooks to let pass. The hold continues at the next step, where no healthy node is lost.
	Yields []v1alpha1.UpgradeHook
	// Stuck, if set, says what cannot be helped that way, and the way out.
	Stuck string
}

// need is a group that lacks a Machine.
type need struct {
	group *inventory.Group
	what  string
}

// RepairOf returns the Repair for a cluster that is held. Only an observed cluster yields.
func RepairOf(inv *inventory.Inventory, observed bool) Repair {
	cluster, cp := inv.Objects.Cluster, inv.ControlPlane
	if !cluster.Spec.Topology.IsDefined() || cp == nil || !upgradePending(inv) {
		return Repair{}
	}
	var repair Repair
	var stuck []string
	begun := inventory.HookPending(cluster, "AfterClusterUpgrade")
	for _, n := range needs(inv) {
		switch {
		case !begun && observed:
			repair.Yields = []v1alpha1.UpgradeHook{v1alpha1.BeforeClusterUpgrade}
		case !begun:
			stuck = append(stuck, n.what)
		case n.group.Deferred:
			// The annotation keeps it from its Machine, and no end of the hold would change that.
		case !lags(n.group, cp) || inv.ControlPlaneRolling():
			// It gets its Machine, now or when the running step ends.
		case observed && inventory.HookPending(cluster, string(v1alpha1.BeforeWorkersUpgrade)) && len(cluster.Spec.Topology.Workers.MachinePools) == 0:
			// Past this hook only pre-drain holds, which a MachinePool's provider does not wait for.
			repair.Yields = []v1alpha1.UpgradeHook{v1alpha1.BeforeWorkersUpgrade}
		default:
			stuck = append(stuck, n.what+", but makes no Machine until its turn in the upgrade")
		}
	}
	edits := waitingEdits(inv)
	if stuck = append(stuck, edits...); len(stuck) > 0 {
		repair.Stuck = fmt.Sprintf("the held upgrade blocks scaling: %s. End the hold, or set %s on the Cluster to let the upgrade go on",
			text.List(stuck, 3), v1alpha1.SkipHoldUntilAnnotation)
	}
	if len(edits) > 0 {
		repair.Stuck += "; where the topology leaves replicas unset, kubectl scale works during a hold"
	}
	return repair
}

func upgradePending(inv *inventory.Inventory) bool {
	cluster := inv.Objects.Cluster
	if inventory.HookPending(cluster, "AfterClusterUpgrade") {
		return true
	}
	// Where the control plane object cannot be read, its version is known only once an upgrade has begun.
	wanted := cluster.Spec.Topology.Version
	return slices.ContainsFunc(inv.Groups, func(g *inventory.Group) bool {
		return g.Kind != inventory.KindSet && g.Version != "" && g.Version != wanted && (g == inv.ControlPlane || inv.ControlPlane.Version == "")
	})
}

// lags reports whether a MachineSet's MachineDeployment has yet to get the control plane's version.
func lags(g, controlPlane *inventory.Group) bool {
	g = g.Root()
	return g.Version != "" && g.Version != controlPlane.Version
}

func needs(inv *inventory.Inventory) []need {
	var all []need
	for _, g := range inv.Groups {
		if g.Deleting || g.Kind != inventory.KindSet && g != inv.ControlPlane {
			continue
		}
		have, want := len(g.Machines), int(g.Replicas)
		failed := slices.IndexFunc(g.Machines, func(m *inventory.Machine) bool {
			_, awaits := m.AwaitsRemediation()
			return awaits
		})
		switch {
		case g == inv.ControlPlane && slices.ContainsFunc(g.Machines, (*inventory.Machine).Deleting):
			// It neither scales nor heals until that member is gone, whatever the upgrade does.
		case failed >= 0:
			all = append(all, need{g, fmt.Sprintf("%s must replace Machine %s", g, g.Machines[failed].Name)})
		case g.Kind == inventory.KindSet && have < want, g.Kind != inventory.KindSet && have > 0 && want > 0 && have != want:
			all = append(all, need{g, fmt.Sprintf("%s has %d of %s", g, have, text.Count(want, "Machine"))})
		case g == inv.ControlPlane && slices.ContainsFunc(g.Machines, func(m *inventory.Machine) bool { return m.Outdated }):
			// A maintenance waits for that rollout, and its certificates may be running out.
			all = append(all, need{g, g.String() + " must replace outdated Machines"})
		}
	}
	return all
}

// waitingEdits returns the replicas in the topology that have not reached their group. The topology
// controller does not touch a group whose upgrade is pending.
func waitingEdits(inv *inventory.Inventory) []string {
	topology := inv.Objects.Cluster.Spec.Topology
	var edits []string
	check := func(path string, wanted *int32, replicas int32, version string) {
		if wanted != nil && *wanted != replicas && version != topology.Version {
			edits = append(edits, fmt.Sprintf("replicas %d of spec.topology.%s is not applied", *wanted, path))
		}
	}
	// The edits of a deferred group wait for its annotation, not for the hold.
	deferred := func(kind, name string) bool {
		return slices.ContainsFunc(inv.Groups, func(g *inventory.Group) bool { return g.Deferred && g.Kind == kind && g.Name == name })
	}
	if cp := inv.ControlPlane; cp.Replicas > 0 {
		check("controlPlane", topology.ControlPlane.Replicas, cp.Replicas, cp.Version)
	}
	for _, t := range topology.Workers.MachineDeployments {
		for i := range inv.Objects.Deployments {
			if d := &inv.Objects.Deployments[i]; d.Labels[clusterv1.ClusterTopologyMachineDeploymentNameLabel] == t.Name && !deferred(inventory.KindDeployment, d.Name) {
				check("workers.machineDeployments["+t.Name+"]", t.Replicas, ptr.Deref(d.Spec.Replicas, 0), d.Spec.Template.Spec.Version)
			}
		}
	}
	for _, t := range topology.Workers.MachinePools {
		for i := range inv.Objects.Pools {
			if p := &inv.Objects.Pools[i]; p.Labels[clusterv1.ClusterTopologyMachinePoolNameLabel] == t.Name && !deferred(inventory.KindPool, p.Name) {
				check("workers.machinePools["+t.Name+"]", t.Replicas, ptr.Deref(p.Spec.Replicas, 0), p.Spec.Template.Spec.Version)
			}
		}
	}
	return edits
}
