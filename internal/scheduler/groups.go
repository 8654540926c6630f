package scheduler

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/text"
)

// maxGroups is how many the status lists.
const maxGroups = 2000

// groupCounts is how maintenance and rollouts stand in an observed cluster and in each of its groups.
type groupCounts struct {
	cluster tally
	// listed are the groups for the status, and conditions drydock's on each group.
	listed     []v1alpha1.Group
	conditions map[Object][]metav1.Condition
	// rolloutWaiting is the condition of the first group whose rollout waits for a new node, or nil.
	rolloutWaiting *metav1.Condition
}

// countGroups returns nil for a cluster that is not observed.
func countGroups(inv *inventory.Inventory, nodes nodeSet, deletions []*deletion, s *scope) *groupCounts {
	if !s.isObserved() {
		return nil
	}
	counts := &groupCounts{conditions: map[Object][]metav1.Condition{}}
	for _, n := range nodes {
		if n.Exists() || n.Machine != nil {
			counts.cluster.add(n)
		}
	}
	counts.cluster.addNodeless(inv.Machines)

	atHook := map[*inventory.Machine]bool{}
	for _, d := range deletions {
		atHook[d.Machine] = !d.leaving()
	}
	for _, g := range inv.Groups {
		var t tally
		for _, n := range g.Nodes {
			t.add(nodes[n.Name])
		}
		t.addNodeless(g.Machines)
		conditions := []metav1.Condition{t.condition()}
		if c := rolloutWaiting(g, nodes); c != nil {
			if conditions = append(conditions, *c); counts.rolloutWaiting == nil {
				counts.rolloutWaiting = c
			}
		}
		counts.conditions[Object{g.Kind, g.Name}] = conditions
		if len(counts.listed) < maxGroups && (g.Kind != inventory.KindSet || g.Replicas > 0 || len(g.Machines) > 0) {
			counts.listed = append(counts.listed, v1alpha1.Group{
				Kind: g.Kind, Name: g.Name, Replicas: g.Replicas, Protection: protection(g, inv), Message: caveats(g, inv),
				Planned: t.planned, UnderMaintenance: t.underMaintenance, Drained: t.drained, Waiting: waiting(g, nodes, atHook),
			})
		}
	}
	return counts
}

// tally counts the maintenance of some nodes.
type tally struct{ machines, planned, underMaintenance, drained int32 }

func (t *tally) add(n *node) {
	t.machines++
	if n.life.Maintenance != "" {
		t.underMaintenance++
	} else if len(n.plannedBy) > 0 {
		t.planned++
	}
	if n.life.Maintenance == v1alpha1.NodeDrained {
		t.drained++
	}
}

// addNodeless counts the Machines that have no node, and so are under no maintenance.
func (t *tally) addNodeless(machines []*inventory.Machine) {
	for _, m := range machines {
		if m.Node == nil {
			t.machines++
		}
	}
}

func (t *tally) condition() metav1.Condition {
	const conditionType = v1alpha1.CAPIUnderMaintenanceCondition
	message := fmt.Sprintf("%d of %s under maintenance, %d drained, %d planned", t.underMaintenance, text.Count(t.machines, "machine"), t.drained, t.planned)
	switch {
	case t.underMaintenance > 0 && t.underMaintenance == t.machines:
		return kube.Condition(conditionType, true, v1alpha1.AllMachinesReason, message)
	case t.underMaintenance > 0:
		return kube.Condition(conditionType, true, v1alpha1.SomeMachinesReason, message)
	case t.planned > 0:
		return kube.Condition(conditionType, false, v1alpha1.PlannedReason, message)
	default:
		return kube.Condition(conditionType, false, v1alpha1.NoneReason, "")
	}
}

// awaited reports whether a rollout could be waiting for a Machine: it is a current one, and its node is
// neither Ready nor out for maintenance.
func awaited(m *inventory.Machine, nodes nodeSet) bool {
	return !m.Deleting() && !m.Outdated && !m.Owner.Nodeless && !m.Node.Ready() && (m.Node == nil || !nodes.of(m).life.OutForMaintenance())
}

// waiting counts the Machines of a group that wait at drydock's hook, or for their node or its network.
func waiting(g *inventory.Group, nodes nodeSet, atHook map[*inventory.Machine]bool) (count int32) {
	for _, m := range g.Machines {
		if atHook[m] || awaited(m, nodes) && (!m.Status.NodeRef.IsDefined() || m.Node.Exists() && inventory.WaitsForNetwork(m.Node.Object)) {
			count++
		}
	}
	return count
}

// rolloutWaiting returns the condition for a group whose rollout waits for a new node, or nil.
func rolloutWaiting(g *inventory.Group, nodes nodeSet) *metav1.Condition {
	if g.Kind == inventory.KindSet || !slices.ContainsFunc(g.Nodes, func(n *inventory.Node) bool { return n.Outdated }) {
		return nil
	}
	for _, m := range g.Machines {
		if awaited(m, nodes) {
			c := inventory.NodeOperational(m.Status.NodeRef.IsDefined(), m.NodeObject())
			return new(kube.Condition(v1alpha1.CAPIRolloutWaitingCondition, true, c.Reason,
				fmt.Sprintf("the rollout of %s waits for Machine %s: %s", g, m.Name, c.Message)))
		}
	}
	return nil
}
