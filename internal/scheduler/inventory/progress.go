package inventory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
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

// AtLeast reports whether a version is known to be another or a later one. Within one release a distribution's
// build tags decide, if both have one.
func AtLeast(have, want string) bool {
	x, errHave := semver.ParseTolerant(have)
	y, errWant := semver.ParseTolerant(want)
	if errHave != nil || errWant != nil {
		return have == want
	}
	if len(x.Build) == 0 || len(y.Build) == 0 || x.NE(y) {
		return x.GE(y)
	}
	// They end in a counter, as in rke2r10 and k0s.1. Cluster API's own comparison takes any other tag for a later one.
	a, b := strings.Join(x.Build, "."), strings.Join(y.Build, ".")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) >= 0
}

// Versions are those that a cluster's groups and Machines have in their specs. What providers report may differ
// from those for good.
type Versions struct {
	// Lowest is the lowest of all, and From the lowest outside the groups whose upgrade is deferred.
	Lowest, From string
	// Target is the topology's, or else the highest.
	Target string
	// Pending is whether the topology has yet to give Target to a group, and Changes whether any machine has yet to get
	// another version.
	Pending, Changes bool
	// Remaining is how many machines are still to be replaced, for whatever change.
	Remaining int32
}

// Versions returns how far the cluster is from what its specs ask for.
func (inv *Inventory) Versions() Versions {
	topology := inv.Objects.Cluster.Spec.Topology.Version
	v := Versions{Target: topology}
	for _, g := range inv.Groups {
		if g.Parent != nil || g.Deleting {
			continue
		}
		if topology == "" && (v.Target == "" || !AtLeast(v.Target, g.Version) && g.Version != "") {
			v.Target = g.Version
		}
		behind := topology != "" && (g.fromTopology || g == inv.ControlPlane) && !g.Deferred && g.Version != "" && g.Version != topology
		v.Pending, v.Changes = v.Pending || behind, v.Changes || behind
		v.note(g.Version, g)
		for _, m := range g.Machines {
			if m.Outdated {
				v.note(m.Spec.Version, g)
				v.Changes = v.Changes || older(m.Spec.Version, g.Version)
			}
			if m.Outdated || m.UpdatingInPlace || behind {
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

func (v *Versions) note(version string, g *Group) {
	lower := func(lowest string) string {
		if version != "" && (lowest == "" || !AtLeast(version, lowest)) {
			return version
		}
		return lowest
	}
	if v.Lowest = lower(v.Lowest); !g.Deferred {
		v.From = lower(v.From)
	}
}
