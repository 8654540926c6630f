package scheduler

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/budget"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
)

const oneControlPlaneNode = "one control-plane node is out at a time"

// limits are all the rules that a claim can wait for, with their present holders.
type limits struct {
	// policies are the budgets, by node.
	policies map[string][]*budget.Limit
	// A maintenance takes a control-plane node only while all others are in service and healthy. A deleting
	// Machine does not wait for an unhealthy one, because it keeps that one from being repaired.
	controlPlaneWhole, controlPlaneInService *budget.Limit
}

func (p *pass) newLimits() limits {
	var nodes []budget.Node
	for _, n := range p.nodes {
		if n.Exists() {
			nodes = append(nodes, budget.Node{
				Name: n.Name, Labels: n.Object.Labels, Draining: p.draining(n), Unavailable: p.unavailable(n), QueuedAt: n.queuedAt(),
			})
		}
	}
	l := limits{
		policies:              budget.Limits(p.rules.Budgets(), nodes, p.gaps()),
		controlPlaneWhole:     budget.NewExclusive(v1alpha1.ControlPlaneReason, oneControlPlaneNode+", and only while the others are healthy"),
		controlPlaneInService: budget.NewExclusive(v1alpha1.ControlPlaneReason, oneControlPlaneNode),
	}
	for _, name := range p.controlPlaneOut() {
		l.controlPlaneInService.Hold(name, time.Time{})
		l.controlPlaneWhole.Hold(name, time.Time{})
	}
	for _, name := range p.controlPlaneFaults() {
		l.controlPlaneWhole.Hold(name, time.Time{})
	}
	for _, m := range p.maintenances {
		p.limitMaintenance(m)
	}
	for _, n := range p.nodes {
		l.noteInMaintenances(p, n)
	}
	return l
}

func (p *pass) limitMaintenance(m *maintenance) {
	source, size := hold.Name(v1alpha1.OwnSource, m.Name), len(m.record.Nodes)
	if m.Spec.MaxDraining != nil {
		m.maxDraining = budget.MaxDraining(source, *m.Spec.MaxDraining, size)
	}
	if m.Spec.MaxUnavailable == nil {
		return
	}
	m.maxUnavailable = budget.MaxUnavailable(source, *m.Spec.MaxUnavailable, size)
	m.maxUnavailable.Message += ", after " + v1alpha1.DoneAnnotation + " on its NodeDrain"
	// Work that leaves a node broken must not go on to the next, however long ago that was.
	for _, name := range slices.Concat(m.record.Done, m.record.GaveUp) {
		if n := p.nodes[name]; n != nil && (n.returningSince != nil || n.Exists() && !n.Ready()) {
			m.maxUnavailable.Hold(name, time.Time{})
		}
	}
}

// of returns the limits that a claim must pass.
func (l limits) of(c *claim, exemption v1alpha1.Exemption) []*budget.Limit {
	var all []*budget.Limit
	add := func(applies bool, limit *budget.Limit) {
		if applies && limit != nil {
			all = append(all, limit)
		}
	}
	drains := c.wants == v1alpha1.ActionDrain
	if m := c.maintenance; m != nil {
		add(c.node.ControlPlane, l.controlPlaneWhole)
		add(true, m.maxUnavailable)
		add(drains, m.maxDraining)
	} else {
		add(c.node.ControlPlane && exemption != v1alpha1.ExemptUnhealthy, l.controlPlaneInService)
	}
	for _, limit := range l.policies[c.node.Name] {
		add(drains && exemption == "" && (!c.blocksRepair || limit.Reason != v1alpha1.MaxUnavailableReason), limit)
	}
	return all
}

// note counts a node that has just been granted something, also under the limits that it did not have
// to pass.
func (l limits) note(p *pass, n *node) {
	l.noteInMaintenances(p, n)
	if n.ControlPlane {
		l.controlPlaneWhole.Hold(n.Name, time.Time{})
		if p.takesControlPlaneOut(n) {
			l.controlPlaneInService.Hold(n.Name, time.Time{})
		}
	}
	for _, limit := range l.policies[n.Name] {
		if limit.Reason == v1alpha1.MaxUnavailableReason && p.unavailable(n) {
			limit.Hold(n.Name, n.queuedAt())
		}
	}
}

func (limits) noteInMaintenances(p *pass, n *node) {
	for _, c := range n.claims {
		m := c.maintenance
		if m == nil || c.Action == v1alpha1.ActionWait {
			continue
		}
		if m.maxUnavailable != nil {
			m.maxUnavailable.Hold(n.Name, c.QueuedAt.Time)
		}
		if m.maxDraining != nil && c.Action == v1alpha1.ActionDrain && p.draining(n) {
			m.maxDraining.Hold(n.Name, c.QueuedAt.Time)
		}
	}
}

// draining reports whether a node takes a place under maxDraining.
func (p *pass) draining(n *node) bool {
	if n.action() != v1alpha1.ActionDrain {
		// A cancelled drain has not stopped yet, or Cluster API is draining a Machine that we never held.
		return n.marks.Action == v1alpha1.ActionDrain ||
			n.Machine != nil && n.Machine.DeletionStep() == clusterv1.MachineDeletingDrainingNodeReason
	}
	remaining, _ := n.remaining()
	exemption := n.exemption()
	return !n.drained() && (exemption == "" || exemption == v1alpha1.ExemptEmpty && remaining > 0)
}

// unavailable reports whether a node takes a place under maxUnavailable.
func (p *pass) unavailable(n *node) bool {
	return n.action() == v1alpha1.ActionDrain || n.marks.Action == v1alpha1.ActionDrain ||
		n.returningSince != nil || len(n.foreign) > 0 || !n.Ready() || p.leaving(n)
}

func (p *pass) leaving(n *node) bool {
	return n.Machine != nil && n.Machine.Deleting() && p.deletions[n.Machine.Name].leaving()
}

func (n *node) queuedAt() time.Time {
	for _, c := range n.claims {
		if c.Action == v1alpha1.ActionDrain {
			return c.QueuedAt.Time
		}
	}
	return time.Time{}
}

// gaps returns the nodes that groups lack. A hosted control plane has replicas but no nodes.
func (p *pass) gaps() []budget.Gap {
	var gaps []budget.Gap
	for _, g := range p.inv.Groups {
		if g.Parent != nil || g.Deleting || g.Missing() == 0 || g == p.inv.ControlPlane && len(g.Machines) == 0 {
			continue
		}
		gap := budget.Gap{Group: g.String(), Missing: g.Missing()}
		for _, n := range g.Nodes {
			if n.Exists() {
				gap.Siblings = append(gap.Siblings, labels.Set(n.Object.Labels))
			}
		}
		gaps = append(gaps, gap)
	}
	return gaps
}

func (p *pass) controlPlaneNodes() []*node {
	var nodes []*node
	for _, n := range p.nodes {
		if n.ControlPlane {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// controlPlaneOut returns the control-plane nodes that planned work has out of service.
func (p *pass) controlPlaneOut() []string {
	var out []string
	for _, n := range p.controlPlaneNodes() {
		if p.takesControlPlaneOut(n) {
			out = append(out, n.Name)
		}
	}
	slices.Sort(out)
	return out
}

// takesControlPlaneOut looks at what was granted before as well, because it is also asked before the
// claims have their share of that.
func (p *pass) takesControlPlaneOut(n *node) bool {
	if n.exemption() == v1alpha1.ExemptUnhealthy && !n.outForMaintenance() {
		// KubeadmControlPlane finishes the oldest deletion first, so an older one cannot wait for this.
		return false
	}
	return n.outForMaintenance() || n.previous.Action != v1alpha1.ActionWait || n.previous.ReturningSince != nil || p.leaving(n)
}

// controlPlaneFaults returns what else keeps the control plane from being whole.
func (p *pass) controlPlaneFaults() []string {
	var faults []string
	nodes := p.controlPlaneNodes()
	// A deleting Machine goes before a maintenance, unless it is waiting for one to end.
	deletionsFirst := !slices.ContainsFunc(nodes, (*node).outForMaintenance)
	for _, n := range nodes {
		faulty := n.Exists() && !n.Ready()
		switch m := n.Machine; {
		case m != nil && m.Deleting():
			faulty = deletionsFirst || p.unhealthy(m)
		case m != nil:
			faulty = !n.Ready() || ailing(m)
		}
		if faulty {
			faults = append(faults, n.Name)
		}
	}
	if g := p.inv.ControlPlane; g != nil && len(g.Machines) > 0 && len(g.Nodes) < max(int(g.Replicas), len(g.Machines)) {
		faults = append(faults, "a node missing from "+g.String())
	}
	return faults
}

// ailing reports whether a control-plane Machine has failed, or Cluster API finds it not Ready. That takes
// in the etcd member and the static pods, of which the Node's readiness says nothing.
func ailing(m *inventory.Machine) bool {
	return m.Failed() != nil || meta.IsStatusConditionFalse(m.Status.Conditions, clusterv1.MachineReadyCondition)
}
