package scheduler

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/budget"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

// limits are all the rules that a request can wait for, with their present holders.
type limits struct {
	// policies are the budgets, by node.
	policies map[string][]*budget.Limit
	// byCordon are the budgets as they count for a node with each kind of cordon. See holdsSlotAgainst.
	byCordon     map[lifecycle.Cordon]map[string][]*budget.Limit
	maintenances map[requester]ownLimits
	// A maintenance takes a control-plane node only while all others are in service and healthy. A deleting
	// Machine does not wait for an unhealthy one, because it keeps that one from being repaired.
	controlPlaneWhole, controlPlaneInService *budget.Limit
}

// ownLimits are those that a maintenance sets itself. Either may be nil.
type ownLimits struct{ maxDraining, maxUnavailable *budget.Limit }

func newLimits(nodes nodeSet, maintenances []*maintenance, inv *inventory.Inventory, budgets []policy.Budget) *limits {
	l := &limits{
		maintenances:          map[requester]ownLimits{},
		controlPlaneWhole:     budget.OneAtATime(lifecycle.OneControlPlaneNode + ", and only while the others are healthy"),
		controlPlaneInService: budget.OneAtATime(lifecycle.OneControlPlaneNode),
	}
	l.setBudgets(nodes, budgets, gaps(inv))
	controlPlane := nodes.controlPlane()
	for _, name := range controlPlane.out() {
		l.controlPlaneInService.Take(name, time.Time{})
		l.controlPlaneWhole.Take(name, time.Time{})
	}
	for _, name := range controlPlane.faults(inv.ControlPlane) {
		l.controlPlaneWhole.Take(name, time.Time{})
	}
	for _, m := range maintenances {
		l.maintenances[m] = limitsOf(m, nodes)
	}
	for _, n := range nodes {
		l.countInMaintenances(n)
	}
	return l
}

// setBudgets counts the policies' budgets, and gives each node the count of maxUnavailable that applies to it.
func (l *limits) setBudgets(nodes nodeSet, budgets []policy.Budget, missing []budget.Gap) {
	countFor := func(asking lifecycle.Cordon) map[string][]*budget.Limit {
		counted := make([]budget.Node, 0, len(nodes))
		for _, n := range nodes {
			if n.Exists() {
				counted = append(counted, budget.Node{
					Name: n.Name, Labels: n.Object.Labels, Draining: n.life.Draining, Unavailable: n.holdsSlotAgainst(asking), QueuedAt: n.queuedAt(),
				})
			}
		}
		return budget.Limits(budgets, counted, missing)
	}
	inService := countFor(lifecycle.NoCordon)
	l.policies, l.byCordon = maps.Clone(inService), map[lifecycle.Cordon]map[string][]*budget.Limit{lifecycle.NoCordon: inService}
	for name, n := range nodes {
		cordon := n.life.OnlyCordoned
		if cordon == lifecycle.NoCordon {
			continue
		}
		if l.byCordon[cordon] == nil {
			l.byCordon[cordon] = countFor(cordon)
		}
		l.policies[name] = slices.Clone(inService[name])
		for i, limit := range l.byCordon[cordon][name] {
			if limit.Kind == budget.Unavailable {
				l.policies[name][i] = limit
			}
		}
	}
}

// holdsSlotAgainst reports whether the node counts under maxUnavailable when one with this cordon asks for a slot.
//
// People cordon many nodes first, and then drain them in turn. If those counted against each other, none could
// go; if each counted as having its slot, all would go at once. So they take slots as if they were in service.
// Someone else's cordon still counts against drydock's own, because that node may have been drained by hand.
func (n *node) holdsSlotAgainst(asking lifecycle.Cordon) bool {
	return n.life.Unavailable && (n.life.OnlyCordoned == lifecycle.NoCordon || n.life.OnlyCordoned > asking)
}

func limitsOf(m *maintenance, nodes nodeSet) (own ownLimits) {
	source, size := hold.Name(v1alpha1.OwnSource, m.Name), len(m.record.Nodes)
	if m.Spec.MaxDraining != nil {
		own.maxDraining = budget.MaxDraining(source, *m.Spec.MaxDraining, size)
	}
	if m.Spec.MaxUnavailable == nil {
		return own
	}
	own.maxUnavailable = budget.MaxUnavailable(source, *m.Spec.MaxUnavailable, size)
	own.maxUnavailable.Message += ", after " + v1alpha1.DoneAnnotation + " on its NodeDrain"
	// Work that leaves a node broken must not go on to the next, however long ago that was.
	for _, name := range slices.Concat(m.record.Done, m.record.GaveUp) {
		if n := nodes[name]; n != nil && (n.life.ReturningSince != nil || n.facts.Health == lifecycle.NotReady) {
			own.maxUnavailable.Take(name, time.Time{})
		}
	}
	return own
}

// count counts a node that has just been granted something, also under the limits that it did not have to pass.
func (l *limits) count(n *node) {
	l.countInMaintenances(n)
	if n.ControlPlane {
		l.controlPlaneWhole.Take(n.Name, time.Time{})
		if n.takesControlPlaneOut() {
			l.controlPlaneInService.Take(n.Name, time.Time{})
		}
	}
	// A new cordon counts from the next decision on. Here it would pass for the slot that the node's drain needs.
	if !n.life.Unavailable || n.life.OnlyCordoned != lifecycle.NoCordon {
		return
	}
	for _, counts := range l.byCordon {
		for _, limit := range counts[n.Name] {
			if limit.Kind == budget.Unavailable {
				limit.Take(n.Name, n.queuedAt())
			}
		}
	}
}

func (l *limits) countInMaintenances(n *node) {
	for _, r := range n.requests {
		spec := r.spec()
		if spec.Action == v1alpha1.ActionWait {
			continue
		}
		own := l.maintenances[r.by]
		if own.maxUnavailable != nil {
			own.maxUnavailable.Take(n.Name, spec.QueuedAt.Time)
		}
		if own.maxDraining != nil && spec.Action == v1alpha1.ActionDrain && n.life.Draining {
			own.maxDraining.Take(n.Name, spec.QueuedAt.Time)
		}
	}
}

// gaps returns the nodes that groups lack.
func gaps(inv *inventory.Inventory) []budget.Gap {
	var all []budget.Gap
	for _, g := range inv.Groups {
		if g.Parent != nil || g.Deleting || g.Missing() == 0 {
			continue
		}
		gap := budget.Gap{Group: g.String(), Missing: g.Missing()}
		for _, n := range g.Nodes {
			if n.Exists() {
				gap.Siblings = append(gap.Siblings, labels.Set(n.Object.Labels))
			}
		}
		all = append(all, gap)
	}
	return all
}
