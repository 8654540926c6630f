package inventory

import (
	"cmp"
	"slices"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/version"
)

// controlPlaneVersion returns the version that the control plane has been told to run. An upgrade that
// is held before its first step has not changed it.
func controlPlaneVersion(o Objects) string {
	return cmp.Or(o.ControlPlane.Version, o.Cluster.Annotations[clusterv1.ClusterTopologyUpgradeStepAnnotation])
}

func (inv *Inventory) markOutdated() {
	for _, m := range inv.Machines {
		g := m.Owner
		switch {
		case g == nil:
		case g.Kind == KindPool:
			m.Outdated = poolReplaces(m)
		default:
			m.Outdated = m.Outdated || g.superseded || notUpToDate(m) || older(m.Spec.Version, inv.target(g))
		}
		if m.Node != nil {
			m.Node.Outdated = m.Outdated
		}
	}
	for _, g := range inv.Groups {
		if g.Kind != KindPool {
			continue
		}
		for _, n := range g.Nodes {
			n.Outdated = n.Outdated || kubeletOlder(n, g.Version) || kubeletOlder(n, inv.target(g))
		}
	}
}

// target returns the control plane's version for the groups that will follow it, or "". Those that
// wait for their turn still report UpToDate.
func (inv *Inventory) target(g *Group) string {
	if inv.ControlPlane != nil && (g.fromTopology || g == inv.ControlPlane) {
		return inv.ControlPlane.Version
	}
	return ""
}

func notUpToDate(m *Machine) bool {
	c := meta.FindStatusCondition(m.Status.Conditions, clusterv1.MachineUpToDateCondition)
	return c != nil && c.Status == metav1.ConditionFalse && c.Reason == clusterv1.MachineNotUpToDateReason
}

// poolReplaces leaves out deleting Machines, which a MachinePool reports as not up to date on a plain
// scale-in too.
func poolReplaces(m *Machine) bool { return !m.Deleting() && notUpToDate(m) }

// ControlPlaneRolling reports whether the control plane is in the middle of an upgrade or rollout.
func (inv *Inventory) ControlPlaneRolling() bool {
	cp := inv.Objects.ControlPlane
	return inv.ControlPlane != nil && (olderRelease(cp.RunningVersion, cp.Version) ||
		slices.ContainsFunc(inv.ControlPlane.Machines, func(m *Machine) bool { return m.Outdated }))
}

// RollingPool returns a MachinePool whose provider is replacing its machines, or nil.
func (inv *Inventory) RollingPool() *Group {
	for _, g := range inv.Groups {
		if g.Kind == KindPool && (slices.ContainsFunc(g.Machines, poolReplaces) ||
			slices.ContainsFunc(g.Nodes, func(n *Node) bool { return kubeletOlder(n, g.Version) })) {
			return g
		}
	}
	return nil
}

func kubeletOlder(n *Node, than string) bool {
	return n.Exists() && olderRelease(n.Object.Status.NodeInfo.KubeletVersion, than)
}

// older compares two versions from specs. A distribution's build tags have no order, so any other one
// counts as newer. A version that is missing or cannot be read is not older.
func older(a, b string) bool {
	x, y, ok := parse(a, b)
	return ok && (x.LT(y) || x.EQ(y) && !slices.Equal(x.Build, y.Build))
}

// olderRelease is older for a version that a provider reports, which may have a suffix of its own.
func olderRelease(a, b string) bool {
	x, y, ok := parse(a, b)
	return ok && version.MajorMinorPatch(x).LT(version.MajorMinorPatch(y))
}

func parse(a, b string) (x, y semver.Version, ok bool) {
	if a == b || a == "" || b == "" {
		return x, y, false
	}
	x, errA := semver.ParseTolerant(a)
	y, errB := semver.ParseTolerant(b)
	return x, y, errA == nil && errB == nil
}
