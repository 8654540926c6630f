package inventory

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// Available reports whether Cluster API counts the Machine as available.
func (m *Machine) Available() bool {
	return meta.IsStatusConditionTrue(m.Status.Conditions, clusterv1.MachineAvailableCondition)
}

// Superseded reports whether the group is a MachineSet that its MachineDeployment has moved on from.
func (g *Group) Superseded() bool { return g.superseded }

// Group returns the group of a kind and name, or nil.
func (inv *Inventory) Group(kind, name string) *Group {
	if i := slices.IndexFunc(inv.Groups, func(g *Group) bool { return g.Kind == kind && g.Name == name }); i >= 0 {
		return inv.Groups[i]
	}
	return nil
}

// AtLeast reports whether a version is known to be the same release as another, or a later one. Where both are
// of one release, a distribution's suffixes have no order, and must be the same.
func AtLeast(have, want string) bool { return have == want || olderRelease(want, have) }

// Versions are those of a cluster's groups and Machines. Groups whose upgrade is deferred do not count.
type Versions struct {
	// Lowest is the lowest that any has, and Target the one that they are all to have.
	Lowest, Target string
	// Pending is whether the topology has a version that it has yet to give to a group.
	Pending bool
	// Remaining is how many machines are still to be replaced, for that version or for another change.
	Remaining int32
}

// Versions compares what specs ask for. What providers report may differ from that for good.
func (inv *Inventory) Versions() Versions {
	topology := inv.Objects.Cluster.Spec.Topology.Version
	v := Versions{Target: topology}
	for _, g := range inv.Groups {
		if g.Parent != nil || g.Deferred || g.Deleting {
			continue
		}
		behind := topology != "" && (g.fromTopology || g == inv.ControlPlane) && g.Version != "" && g.Version != topology
		v.Pending = v.Pending || behind
		if v.note(g.Version); topology == "" && (v.Target == "" || olderRelease(v.Target, g.Version)) {
			v.Target = g.Version
		}
		for _, m := range g.Machines {
			if m.Outdated {
				v.note(m.Spec.Version)
			}
			if m.Outdated || behind {
				v.Remaining++
			}
		}
		for _, n := range g.Nodes {
			if n.Machine == nil && (n.Outdated || behind) {
				v.Remaining++
			}
		}
	}
	return v
}

func (v *Versions) note(version string) {
	if version != "" && (v.Lowest == "" || olderRelease(version, v.Lowest) || v.Lowest == v.Target && !AtLeast(version, v.Lowest)) {
		v.Lowest = version
	}
}
