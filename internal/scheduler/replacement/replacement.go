// Package replacement answers what doneWhen: Replaced must know of Cluster API: whether a deleted Machine would be
// replaced, whether now is a good time, and whether the new Machine has come.
package replacement

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// Refusal returns why a node, which may be nil, cannot be replaced, or "". first is whether the new Machine is
// to come before the drain.
func Refusal(n *inventory.Node, first bool, inv *inventory.Inventory) string {
	switch {
	case n == nil || n.Machine == nil:
		return "it has no Machine"
	case n.ControlPlane:
		return "it is a control-plane node, whose members only their control plane may replace; roll that instead"
	}
	m := n.Machine
	g := GroupOf(m, inv)
	switch {
	case m.Detached:
		return ""
	case g == nil:
		return fmt.Sprintf("Machine %s is in no MachineSet, so nothing would make a new one", m.Name)
	case g.Kind == inventory.KindPool:
		return fmt.Sprintf("Machine %s is in %s, whose provider decides whether a new one comes", m.Name, g)
	case g.Deleting:
		return g.String() + " is being deleted, and makes no new Machine"
	case g.Replicas == 0 && !m.Deleting():
		return g.String() + " is scaled to zero, and makes no new Machine"
	case m.Outdated && rollsOnDelete(deploymentOf(g, inv)):
		return fmt.Sprintf("Machine %s is outdated, and %s rolls by deletions (OnDelete); delete the Machine instead", m.Name, g)
	case first && inv.AnySetSelects(state.DetachedLabels(m.Machine)):
		return fmt.Sprintf("Machine %s cannot leave its MachineSet, so the new one cannot come first; set replacement: After", m.Name)
	default:
		return ""
	}
}

// GroupOf returns the MachineDeployment, or else the group, that a Machine is or was in. It may be nil.
func GroupOf(m *inventory.Machine, inv *inventory.Inventory) *inventory.Group {
	if m.Owner != nil {
		return m.Owner.Root()
	}
	left, _ := state.ReadGroup(m.Machine)
	if i := slices.IndexFunc(inv.Groups, func(g *inventory.Group) bool { return g.Kind == inventory.KindSet && g.Name == left.MachineSet }); i >= 0 {
		return inv.Groups[i].Root()
	}
	return nil
}

func deploymentOf(g *inventory.Group, inv *inventory.Inventory) *clusterv1.MachineDeployment {
	for i := range inv.Objects.Deployments {
		if d := &inv.Objects.Deployments[i]; g.Kind == inventory.KindDeployment && d.Name == g.Name {
			return d
		}
	}
	return nil
}

func rollsOnDelete(d *clusterv1.MachineDeployment) bool {
	return d != nil && d.Spec.Rollout.Strategy.Type == clusterv1.OnDeleteMachineDeploymentStrategyType
}

// Rolling describes the rollout or upgrade that a replacement in a group, which may be nil, must wait for, or
// returns "". A MachineSet that is behind its cluster's version makes no Machine, and a rollout would take the new
// Machine for its own surge.
func Rolling(g *inventory.Group, inv *inventory.Inventory) string {
	if g == nil {
		return ""
	}
	d, version := deploymentOf(g, inv), inv.Objects.Cluster.Spec.Topology.Version
	switch {
	case d == nil:
		return ""
	case version != "" && metav1.HasLabel(d.ObjectMeta, clusterv1.ClusterTopologyOwnedLabel) && g.Version != version:
		return fmt.Sprintf("%s has yet to be upgraded to %s", g, version)
	case !rollsOnDelete(d) && slices.ContainsFunc(g.Machines, awaitsRollout):
		return g.String() + " is being rolled"
	default:
		return ""
	}
}

// awaitsRollout is also true of a Machine that its rollout has deleted, and that has left its MachineSet because it was kept.
func awaitsRollout(m *inventory.Machine) bool {
	return m.Outdated && (!m.Detached || !state.HasReplacement(m.Machine))
}

// Identify returns the Identity of a node that exists, and that Refusal has accepted.
func Identify(n *inventory.Node, inv *inventory.Inventory) state.Identity {
	identity := state.Identity{Machine: MachineDigest(n.Machine), Node: NodeDigest(n.Object), Group: state.DigestOf()}
	if g := GroupOf(n.Machine, inv); g != nil {
		identity.Group = GroupDigest(g)
	}
	return identity
}

// MachineDigest leaves out the UID, which clusterctl move changes.
func MachineDigest(m *inventory.Machine) state.Digest {
	return state.DigestOf(m.Name, m.Spec.ProviderID)
}

// NodeDigest tells a Node from a later one of its name.
func NodeDigest(node *corev1.Node) state.Digest { return state.DigestOf(string(node.UID)) }

// GroupDigest stands for a group.
func GroupDigest(g *inventory.Group) state.Digest { return state.DigestOf(g.Kind, g.Name) }

// Lacking returns how many new Machines a group, which may be nil, still needs to be Available, and what it waits
// for. A Machine from before since that has failed is not waited for: it may be the next to be replaced.
func Lacking(g *inventory.Group, since time.Time) (count int, why string) {
	if g == nil || g.Deleting {
		return 0, ""
	}
	count, why = int(g.Replicas), g.String()+" has not made it yet"
	for _, m := range g.Machines {
		isNew := !m.Status.NodeRef.IsDefined() || !m.CreationTimestamp.Time.Before(since)
		switch {
		case m.Deleting():
		case !isNew, meta.IsStatusConditionTrue(m.Status.Conditions, clusterv1.MachineAvailableCondition) && m.Node.Ready():
			count--
		default:
			why = describe(m)
		}
	}
	return max(count, 0), why
}

func describe(m *inventory.Machine) string {
	if c := meta.FindStatusCondition(m.Status.Conditions, clusterv1.MachineInfrastructureReadyCondition); c != nil && c.Status != metav1.ConditionTrue {
		return fmt.Sprintf("Machine %s has no host yet (%s)", m.Name, text.Clip(cmp.Or(c.Message, c.Reason), 160))
	}
	if !m.Status.NodeRef.IsDefined() {
		return fmt.Sprintf("Machine %s has no Node yet", m.Name)
	}
	return fmt.Sprintf("Machine %s is not Available yet", m.Name)
}

// Awaited says what a Machine that drydock has deleted waits for, or returns "" if its replacement is Available.
// Where several of a group wait, each new Machine lets the oldest deletion go on.
func Awaited(m *inventory.Machine, r *state.Replacement, inv *inventory.Inventory) string {
	g := GroupOf(m, inv)
	// Only the second is by the API server's clock, as a Machine's creation is.
	lacking, why := Lacking(g, slices.MinFunc([]time.Time{r.Since.Time, m.DeletionTimestamp.Time}, time.Time.Compare))
	for _, other := range inv.Machines {
		if other.Deleting() && state.HasReplacement(other.Machine) && GroupOf(other, inv) == g &&
			cmp.Or(other.DeletionTimestamp.Compare(m.DeletionTimestamp.Time), cmp.Compare(other.Name, m.Name)) > 0 {
			lacking--
		}
	}
	// Any other deleted Machine keeps its place until it goes, and may be waiting for the maintenance. It serves meanwhile.
	for _, other := range inv.Machines {
		if other.Deleting() && !other.Detached && !state.HasReplacement(other.Machine) && GroupOf(other, inv) == g &&
			other.Node.Ready() && !other.Node.Object.Spec.Unschedulable {
			lacking--
		}
	}
	if lacking <= 0 {
		return ""
	}
	return "the node serves until its replacement is Available: " + why
}
