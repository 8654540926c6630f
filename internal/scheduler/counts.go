package scheduler

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/text"
)

// phase returns how far maintenance, by any tool, has come on the node: NodePlanned or "" where none is
// active. A deleting Machine's drain is no maintenance.
func (n *node) phase() v1alpha1.NodePhase {
	if n == nil {
		return ""
	}
	drains := slices.ContainsFunc(n.claims, func(c *claim) bool { return c.maintenance != nil && c.Action == v1alpha1.ActionDrain })
	switch {
	case drains && n.drain != nil && n.drain.Status.Phase == v1alpha1.NodeDrained:
		return v1alpha1.NodeDrained
	case drains:
		return v1alpha1.NodeDraining
	case n.foreignDrained:
		return v1alpha1.NodeDrained
	case n.inMaintenance(true), len(n.foreign) > 0 && n.Exists() && n.Object.Spec.Unschedulable:
		return v1alpha1.NodeCordoned
	case n.inMaintenance(false), len(n.foreign) > 0:
		return v1alpha1.NodePending
	case n.returningSince != nil:
		return v1alpha1.NodeReturning
	case len(n.plannedBy) > 0:
		return v1alpha1.NodePlanned
	default:
		return ""
	}
}

// underMaintenance returns the condition for the node's Machine. The node may be nil.
func (n *node) underMaintenance() metav1.Condition {
	condition := func(isTrue bool, reason, message string) metav1.Condition {
		return kube.Condition(v1alpha1.CAPIUnderMaintenanceCondition, isTrue, reason, message)
	}
	switch phase := n.phase(); phase {
	case "":
		return condition(false, v1alpha1.NoneReason, "")
	case v1alpha1.NodePlanned:
		return condition(false, v1alpha1.PlannedReason, "planned in "+text.List(slices.Sorted(slices.Values(n.plannedBy)), 3))
	case v1alpha1.NodeReturning:
		return condition(true, string(phase), "given back, and not in service yet")
	default:
		var names []string
		for _, c := range n.claims {
			if c.maintenance != nil {
				names = append(names, hold.Name(v1alpha1.OwnSource, c.Name))
			}
		}
		return condition(true, string(phase), "wanted by "+text.List(append(names, n.foreign...), 3))
	}
}

// tally counts the maintenance of some nodes.
type tally struct{ machines, planned, underMaintenance, drained int32 }

func (t *tally) add(n *node) {
	t.machines++
	switch n.phase() {
	case "":
	case v1alpha1.NodePlanned:
		t.planned++
	case v1alpha1.NodeDrained:
		t.drained++
		t.underMaintenance++
	default:
		t.underMaintenance++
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

func (t *tally) condition(conditionType string) metav1.Condition {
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

func (p *pass) groupTally(g *inventory.Group) *tally {
	t := &tally{}
	for _, n := range g.Nodes {
		t.add(p.nodes[n.Name])
	}
	t.addNodeless(g.Machines)
	return t
}

func (p *pass) clusterTally() *tally {
	t := &tally{}
	for _, n := range p.nodes {
		if n.Exists() || n.Machine != nil {
			t.add(n)
		}
	}
	t.addNodeless(p.inv.Machines)
	return t
}

// notOperational returns a Machine's NodeOperational if a rollout could be waiting for it: the Machine
// is a current one, and its node is not out for maintenance.
func (p *pass) notOperational(m *inventory.Machine) (metav1.Condition, bool) {
	if m.Deleting() || m.Outdated || m.Node.Ready() || m.Node != nil && p.nodes[m.Node.Name].outForMaintenance() {
		return metav1.Condition{}, false
	}
	c := inventory.NodeOperational(m.Status.NodeRef.IsDefined(), m.NodeObject())
	return c, c.Status != metav1.ConditionTrue
}

// waiting counts the Machines of a group that wait at drydock's hook, or for their node or its network.
func (p *pass) waiting(g *inventory.Group) int32 {
	var waiting int32
	for _, m := range g.Machines {
		c, _ := p.notOperational(m)
		if d := p.deletions[m.Name]; d != nil && !d.leaving() || c.Reason == v1alpha1.WaitingForNodeReason || c.Reason == v1alpha1.WaitingForNetworkReason {
			waiting++
		}
	}
	return waiting
}

// rolloutWaiting returns the condition for a group whose rollout waits for a new node, or nil.
func (p *pass) rolloutWaiting(g *inventory.Group) *metav1.Condition {
	if g.Kind == inventory.KindSet || !slices.ContainsFunc(g.Nodes, func(n *inventory.Node) bool { return n.Outdated }) {
		return nil
	}
	for _, m := range g.Machines {
		if c, waits := p.notOperational(m); waits {
			return new(kube.Condition(v1alpha1.CAPIRolloutWaitingCondition, true, c.Reason,
				fmt.Sprintf("the rollout of %s waits for Machine %s: %s", g, m.Name, c.Message)))
		}
	}
	return nil
}
