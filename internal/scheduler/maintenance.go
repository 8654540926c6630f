package scheduler

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/budget"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
	"github.com/capi-drydock/drydock/internal/workload/sources"
)

// maxActive is how many of drydock's maintenances the status lists, and how many of other tools'.
const maxActive = 100

// maintenance is an active NodeMaintenance.
type maintenance struct {
	*v1alpha1.NodeMaintenance
	record   state.Record
	recorded bool

	// The rest is filled in before places are granted.
	maxDraining, maxUnavailable *budget.Limit
	// stopped, if set, is why it starts no further node.
	stopped *v1alpha1.Wait
}

func activeMaintenances(all []v1alpha1.NodeMaintenance) []*maintenance {
	var active []*maintenance
	for i := range all {
		if all[i].IsActive() {
			m := &maintenance{NodeMaintenance: &all[i]}
			m.record, m.recorded = state.ReadRecord(m.NodeMaintenance)
			active = append(active, m)
		}
	}
	slices.SortFunc(active, func(a, b *maintenance) int { return strings.Compare(a.Name, b.Name) })
	return active
}

// gatherMaintenance notes on each node who wants it, and lists the active maintenances.
func (p *pass) gatherMaintenance() {
	for _, m := range p.maintenances {
		wanted := p.wantedBy(m)
		for position, name := range wanted {
			p.claimFor(m, name, position)
		}
		if len(p.out.Status.Active) < maxActive {
			p.out.Status.Active = append(p.out.Status.Active, v1alpha1.ActiveMaintenance{
				Source: v1alpha1.OwnSource, Name: m.Name, Nodes: count(wanted), Reason: text.Clip(m.Spec.Reason, 1024),
			})
		}
	}
	for i := range p.Maintenances {
		if m := &p.Maintenances[i]; m.Spec.Stage == v1alpha1.StageIdle && m.DeletionTimestamp.IsZero() {
			for _, n := range p.plannedBy(m) {
				n.planned = true
				n.plannedBy = append(n.plannedBy, hold.Name(v1alpha1.OwnSource, m.Name))
			}
		}
	}
	p.gatherForeign()
}

// wantedBy returns a maintenance's nodes, in order. One whose record is missing keeps what it has.
func (p *pass) wantedBy(m *maintenance) []string {
	if m.recorded {
		return m.record.Wanted()
	}
	var names []string
	for name, d := range p.Drains {
		if d.Spec.Request(v1alpha1.RequestNodeMaintenance, m.Name) != nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (p *pass) claimFor(m *maintenance, name string, position int) {
	n := p.nodes[name]
	if n == nil {
		return
	}
	previous := n.previous.Request(v1alpha1.RequestNodeMaintenance, m.Name)
	// A cloud controller may delete the Node of a machine that is switched off. It is still out.
	wasOut := previous != nil && (previous.Action != v1alpha1.ActionWait || !p.observed)
	if !n.Exists() && !wasOut {
		return
	}
	c := n.claim(v1alpha1.RequestNodeMaintenance, m.Name, v1alpha1.Action(m.Spec.Stage), p.rules.DrainOptions(m.Spec.Drain))
	if c == nil {
		return
	}
	c.maintenance, c.position = m, position
	// A request from before the record is one of an earlier activation.
	if previous == nil || m.recorded && previous.QueuedAt.Before(&m.record.StartedAt) {
		c.StartedAt, c.QueuedAt = nil, m.record.StartedAt
		if m.Spec.NewNodes == v1alpha1.NewNodesInclude && p.Now.After(c.QueuedAt.Time) {
			c.QueuedAt = *p.stamp()
		}
	}
}

// plannedBy returns the nodes that an Idle maintenance would take.
func (p *pass) plannedBy(m *v1alpha1.NodeMaintenance) []*node {
	names := m.Spec.NodeNames
	var nodes []*node
	switch {
	case m.Spec.Count > 0:
		// The choice is the dry run's.
		names = nil
		for _, n := range m.Status.Nodes {
			names = append(names, n.Name)
		}
	case m.Spec.NodeSelector != nil:
		selector, err := m.Spec.NodeSelector.Selector()
		for _, n := range p.nodes {
			if err == nil && n.Exists() && selector.Matches(labels.Set(n.Object.Labels)) {
				nodes = append(nodes, n)
			}
		}
	}
	for _, name := range names {
		if n := p.nodes[name]; n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (p *pass) gatherForeign() {
	var active []v1alpha1.ActiveMaintenance
	status := &p.out.Status
	status.Sources = p.Foreign.APIs[:min(len(p.Foreign.APIs), maxActive)]
	if !p.observed {
		status.Sources = p.Previous.Sources
		active = slices.DeleteFunc(slices.Clone(p.Previous.Active), func(a v1alpha1.ActiveMaintenance) bool { return a.Source == v1alpha1.OwnSource })
	}
	ignoring := p.rules
	if !p.enforced {
		ignoring = p.policies
	}
	for _, problem := range p.Foreign.Problems {
		if !ignoring.Ignores(problem.Source) {
			active = append(active, v1alpha1.ActiveMaintenance{Source: problem.Source, Reason: text.Clip(problem.Message, 1024)})
		}
	}
	for _, r := range p.Foreign.Requests {
		if ignoring.Ignores(r.Source) {
			continue
		}
		if r.State != sources.Planned {
			active = append(active, v1alpha1.ActiveMaintenance{Source: r.Source, Name: r.Name, Nodes: count(r.Nodes), Reason: text.Clip(r.Reason, 1024)})
		}
		for _, name := range r.Nodes {
			switch n := p.nodes[name]; {
			case n == nil:
			case r.State == sources.Planned:
				n.plannedBy = append(n.plannedBy, hold.Name(r.Source, r.Name))
			default:
				n.foreign = append(n.foreign, hold.Name(r.Source, r.Name))
				n.foreignDrained = n.foreignDrained || r.State == sources.Drained
			}
		}
	}
	status.Active = append(status.Active, active[:min(len(active), maxActive)]...)
}

func count[T any](items []T) int32 {
	return int32(len(items)) // No list of objects is that long.
}
