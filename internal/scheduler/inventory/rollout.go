package inventory

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
)

// controlPlaneVersion returns the version that the control plane has been told to run. An upgrade that
// is held before its first step has not changed it.
func controlPlaneVersion(o Objects) string {
	return cmp.Or(o.ControlPlane.Version, o.Cluster.Annotations[clusterv1.ClusterTopologyUpgradeStepAnnotation])
}

// HookPending reports whether Cluster API has noted on a Cluster or Machine that it has yet to call a hook.
func HookPending(object metav1.Object, hook string) bool {
	return slices.Contains(strings.Split(object.GetAnnotations()[runtimev1.PendingHooksAnnotation], ","), hook)
}

func (inv *Inventory) markOutdated() {
	next := inv.nextWorkerVersion()
	for _, m := range inv.Machines {
		switch g := m.Owner; {
		case g == nil:
		case g.Kind == KindPool:
			m.Outdated = poolReplaces(m)
		case g == inv.ControlPlane:
			m.Outdated = notUpToDate(m) || !m.UpdatingInPlace && older(m.Spec.Version, g.Version)
		default:
			// Groups that wait for their turn still report UpToDate.
			m.Outdated = m.Outdated || g.superseded || notUpToDate(m) || inv.awaitsTurn(g) && older(m.Spec.Version, next)
		}
		if m.Node != nil {
			m.Node.Outdated = m.Outdated
		}
	}
	for _, g := range inv.Groups {
		if g.Kind == KindPool {
			inv.markPool(g, next)
		}
	}
}

// nextWorkerVersion returns the version that workers will follow the control plane to, or "". They do not
// follow one that stays behind its own version.
func (inv *Inventory) nextWorkerVersion() string {
	cp := inv.ControlPlane
	if cp == nil || len(cp.Machines) == 0 && olderRelease(inv.Objects.ControlPlane.RunningVersion, cp.Version) && !inv.ControlPlaneUpgrading() {
		return ""
	}
	return cp.Version
}

// awaitsTurn reports whether Cluster API has yet to give a group the Cluster's version, and will.
func (inv *Inventory) awaitsTurn(g *Group) bool {
	version := g.Root().Version
	return g.fromTopology && !g.Deferred && (version == "" || version != inv.Objects.Cluster.Spec.Topology.Version)
}

// Precedes reports whether one MachineDeployment is being upgraded, and another has to wait for that. The other makes
// no Machine meanwhile, because its version is not the control plane's.
func (inv *Inventory) Precedes(g, other *Group) bool {
	if cp := inv.ControlPlane; cp == nil || g.Kind != KindDeployment || other.Kind != KindDeployment || g.Version != cp.Version || !older(other.Version, cp.Version) {
		return false
	}
	return g.fromTopology && other.fromTopology && !other.Deferred &&
		slices.ContainsFunc(g.Machines, func(m *Machine) bool { return !m.Detached && older(m.Spec.Version, g.Version) })
}

// IsPreceded reports whether any group Precedes this one.
func (inv *Inventory) IsPreceded(g *Group) bool {
	return slices.ContainsFunc(inv.Groups, func(other *Group) bool { return inv.Precedes(other, g) })
}

func notUpToDate(m *Machine) bool { return upToDateIsFalse(m, clusterv1.MachineNotUpToDateReason) }

func upToDateIsFalse(m *Machine, reason string) bool {
	c := meta.FindStatusCondition(m.Status.Conditions, clusterv1.MachineUpToDateCondition)
	return c != nil && c.Status == metav1.ConditionFalse && c.Reason == reason
}

// updatingInPlace takes any of the signs: the annotation comes first, and the conditions go last.
func updatingInPlace(m *Machine) bool {
	return !m.Deleting() && (metav1.HasAnnotation(m.ObjectMeta, clusterv1.UpdateInProgressAnnotation) || HookPending(m, "UpdateMachine") ||
		meta.IsStatusConditionTrue(m.Status.Conditions, clusterv1.MachineUpdatingCondition) ||
		upToDateIsFalse(m, clusterv1.MachineUpToDateUpdatingReason))
}

// ControlPlaneRolling reports whether the control plane is in the middle of an upgrade or rollout.
func (inv *Inventory) ControlPlaneRolling() bool {
	cp := inv.ControlPlane
	if cp == nil {
		return false
	}
	progress := inv.Objects.ControlPlane.Progress
	// k0s says only that it is short of up-to-date Machines. If it has all its Machines, it is replacing them.
	replacing := progress == Adding && len(cp.Machines) > 0 && len(cp.Machines) >= int(cp.Replicas)
	return progress == Moving || replacing || inv.ControlPlaneUpgrading() ||
		slices.ContainsFunc(cp.Machines, func(m *Machine) bool { return m.Outdated || m.UpdatingInPlace })
}

// ControlPlaneUpgrading reports whether the control plane is moving to another version now.
func (inv *Inventory) ControlPlaneUpgrading() bool {
	cp, reported := inv.ControlPlane, inv.Objects.ControlPlane
	switch {
	case cp == nil:
		return false
	case len(cp.Machines) > 0:
		// An in-place update changes the Machine's version first.
		return slices.ContainsFunc(cp.Machines, func(m *Machine) bool {
			return older(m.Spec.Version, cp.Version) || m.UpdatingInPlace && olderRelease(kubeletVersion(m.Node), cp.Version)
		})
	case reported.Progress == Moving:
		return olderRelease(reported.RunningVersion, cp.Version)
	default:
		// Without a word from the provider, there is only Cluster API's contract: it is behind until it is done.
		return reported.Progress != Still && olderMinor(reported.RunningVersion, cp.Version)
	}
}

// kubeletVersion returns "" for a node that does not exist.
func kubeletVersion(n *Node) string {
	if !n.Exists() {
		return ""
	}
	return n.Object.Status.NodeInfo.KubeletVersion
}
