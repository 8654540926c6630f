package scheduler

import (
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
	policies     map[string][]*budget.Limit
	maintenances map[requester]ownLimits
	// A maintenance takes a control-plane node only while all others are in service and healthy. A deleting
	// Machine does not wait for an unhealthy one, because it keeps that one from being repaired.
	controlPlaneWhole, controlPlaneInService *budget.Limit
}

// ownLimits are those that a maintenance sets itself. Either may be nil.
type ownLimits struct{ maxDraining, maxUnavailable *budget.Limit }

func newLimits(nodes nodeSet, maintenances []*maintenance, inv *inventory.Inventory, budgets []policy.Budget) *limits {
	counted := make([]budget.Node, 0, len(nodes))
	for _, n := range nodes {
		if n.Exists() {
			counted = append(counted, budget.Node{
				Name: n.Name, Labels: n.Object.Labels, Draining: n.life.Draining, Unavailable: n.life.Unavailable, QueuedAt: n.queuedAt(),
			})
		}
	}
	l := &limits{
		policies:              budget.Limits(budgets, counted, gaps(inv)),
		maintenances:          map[requester]ownLimits{},
		controlPlaneWhole:     budget.OneAtATime(lifecycle.OneControlPlaneNode + ", and only while the others are healthy"),
		controlPlaneInService: budget.OneAtATime(lifecycle.OneControlPlaneNode),
	}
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
	for _, limit := range l.policies[n.Name] {
		if limit.Kind == budget.Unavailable && n.life.Unavailable {
			limit.Take(n.Name, n.queuedAt())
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

// gaps returns the nodes that groups lack. A hosted control plane has replicas but no nodes.
func gaps(inv *inventory.Inventory) []budget.Gap {
	var all []budget.Gap
	for _, g := range inv.Groups {
		if g.Parent != nil || g.Deleting || g.Missing() == 0 || g == inv.ControlPlane && len(g.Machines) == 0 {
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
