package scheduler

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/state"
)

// returnTimeout is how long a node that was given back keeps its shield and its place in the budgets
// without being Ready.
const returnTimeout = 10 * time.Minute

// node is a node and all that is wanted of it.
type node struct {
	*inventory.Node
	marks state.Marks

	// drain is its NodeDrain, or nil, and previous what that has granted so far.
	drain    *v1alpha1.NodeDrain
	previous v1alpha1.NodeDrainSpec

	claims         []*claim
	returningSince *metav1.Time

	// foreign names other tools' active maintenances, and plannedBy the planned ones of any tool.
	foreign, plannedBy []string
	foreignDrained     bool
	// planned is whether one of drydock's is among plannedBy.
	planned bool
}

// claim is a request, with what it wants beside what it has been granted.
type claim struct {
	v1alpha1.DrainRequest
	node  *node
	wants v1alpha1.Action
	// waitingFor is why it has not been granted that.
	waitingFor *v1alpha1.Wait

	// blocksRepair is whether Cluster API replaces no failed Machine until this one is gone. It must then
	// not wait under maxUnavailable, which the failed one fills.
	blocksRepair bool

	// maintenance is nil for a Machine's claim. position is the node's place among its nodes.
	maintenance *maintenance
	position    int
}

func (p *pass) gatherNodes() {
	p.nodes = make(map[string]*node, len(p.inv.Nodes))
	for name, n := range p.inv.Nodes {
		p.nodes[name] = &node{Node: n, previous: v1alpha1.NodeDrainSpec{Action: v1alpha1.ActionWait}}
		if n.Exists() {
			p.nodes[name].marks = state.ReadMarks(n.Object)
		}
	}
	for name, d := range p.Drains {
		if p.nodes[name] == nil {
			p.nodes[name] = &node{Node: &inventory.Node{Name: name}}
		}
		p.nodes[name].drain, p.nodes[name].previous = d, d.Spec
	}
}

// claim adds a request to the node, with what it was granted before. It returns nil if the NodeDrain
// has no room for it; one place is kept for the node's Machine.
func (n *node) claim(kind v1alpha1.RequestKind, name string, wants v1alpha1.Action, options v1alpha1.DrainOptions) *claim {
	if kind != v1alpha1.RequestMachine && len(n.claims) >= v1alpha1.MaxRequests-1 {
		return nil
	}
	c := &claim{node: n, wants: wants, DrainRequest: v1alpha1.DrainRequest{Kind: kind, Name: name, Action: v1alpha1.ActionWait}}
	if previous := n.previous.Request(kind, name); previous != nil {
		c.DrainRequest = *previous
	}
	c.Drain = options
	n.claims = append(n.claims, c)
	return c
}

// carryOver settles all that needs no place in a budget: a request keeps what it has, shares what its
// node has, and a node that nobody has any more returns.
func (p *pass) carryOver() {
	for _, n := range p.nodes {
		has, startedAt := n.previous.Action, (*metav1.Time)(nil)
		if n.drain == nil && n.marks.Action != "" {
			// The NodeDrain was deleted by hand while drydock was down.
			has, startedAt = n.marks.Action, n.marks.StartedAt
		}
		p.share(n, has, startedAt)
		if n.action() == v1alpha1.ActionWait {
			n.returningSince = p.returningSince(n)
		}
	}
}

// share grants each of a node's claims as much as the node has.
func (p *pass) share(n *node, has v1alpha1.Action, startedAt *metav1.Time) {
	for _, c := range n.claims {
		action := lesser(c.wants, has)
		if action != v1alpha1.ActionDrain {
			c.Action, c.StartedAt, c.Exemption = action, nil, ""
			continue
		}
		if c.Action != v1alpha1.ActionDrain {
			c.Exemption = n.exemption()
		}
		c.Action, c.StartedAt = action, cmp.Or(c.StartedAt, startedAt, p.stamp())
	}
}

func (p *pass) returningSince(n *node) *metav1.Time {
	since := n.previous.ReturningSince
	if since == nil {
		// The node of a deleted Machine does not come back.
		wasOut := slices.ContainsFunc(n.previous.Requests, func(r v1alpha1.DrainRequest) bool {
			return r.Kind == v1alpha1.RequestNodeMaintenance && r.Action != v1alpha1.ActionWait
		})
		if wasOut || p.leftDownByAnother(n) {
			return p.stamp()
		}
		return nil
	}
	overdue := p.passed(since.Add(returnTimeout))
	switch {
	case !p.observed, n.marks.Action != "", n.marks.Cordon:
		return since
	case n.Ready(), overdue, n.Machine != nil && n.Machine.Deleting(), n.Machine == nil && !n.Exists():
		return nil
	default:
		return since
	}
}

// leftDownByAnother reports whether another tool's maintenance has just ended on a node that is not Ready.
// That has no NodeDrain, so its only trace is the shield and the condition on the Machine.
func (p *pass) leftDownByAnother(n *node) bool {
	if !p.observed || !p.enforced || n.drain != nil || len(n.foreign) > 0 || n.Ready() ||
		n.Machine == nil || n.Machine.Deleting() || !annotations.HasSkipRemediation(n.Machine) {
		return false
	}
	c := meta.FindStatusCondition(n.Machine.Status.Conditions, v1alpha1.CAPIUnderMaintenanceCondition)
	return c != nil && c.Status == metav1.ConditionTrue && c.Reason != string(v1alpha1.NodeReturning)
}

// action returns the most that any claim on the node has been granted.
func (n *node) action() v1alpha1.Action {
	action := v1alpha1.ActionWait
	for _, c := range n.claims {
		if rank(c.Action) > rank(action) {
			action = c.Action
		}
	}
	return action
}

// exemption returns why the node's running drain needs no place in the budgets, or "".
func (n *node) exemption() v1alpha1.Exemption {
	for _, c := range n.claims {
		if c.Exemption != "" {
			return c.Exemption
		}
	}
	return ""
}

// drained reports whether the node has been found empty, and is still to stay so.
func (n *node) drained() bool {
	return n.action() == v1alpha1.ActionDrain && n.drain != nil && n.drain.IsDrained()
}

// remaining returns how many pods must still leave the node, and whether that is known.
func (n *node) remaining() (int32, bool) {
	if n.drain == nil || n.drain.Status.Pods == nil || n.drain.Status.ObservedGeneration != n.drain.Generation {
		return 0, false
	}
	return n.drain.Status.Pods.Remaining, true
}

// outForMaintenance reports whether a maintenance of any tool has the node out of service, or had until
// just now.
func (n *node) outForMaintenance() bool {
	return len(n.foreign) > 0 || n.returningSince != nil || n.inMaintenance(true)
}

// inMaintenance reports whether a NodeMaintenance has been granted the node, or else waits for it.
func (n *node) inMaintenance(granted bool) bool {
	return slices.ContainsFunc(n.claims, func(c *claim) bool {
		return c.maintenance != nil && (c.Action != v1alpha1.ActionWait) == granted
	})
}

func (n *node) paused() bool { return n.Machine != nil && annotations.HasPaused(n.Machine) }

func rank(a v1alpha1.Action) int {
	return slices.Index([]v1alpha1.Action{v1alpha1.ActionWait, v1alpha1.ActionCordon, v1alpha1.ActionDrain}, a)
}

func lesser(a, b v1alpha1.Action) v1alpha1.Action {
	if rank(a) < rank(b) {
		return a
	}
	return b
}

// writeDrains turns the claims into NodeDrain specs.
func (p *pass) writeDrains() {
	p.out.Drains = map[string]v1alpha1.NodeDrainSpec{}
	for name, n := range p.nodes {
		if n.action() != n.previous.Action {
			p.out.Consequential = true
		}
		if len(n.claims) == 0 && n.returningSince == nil {
			continue
		}
		spec := v1alpha1.NodeDrainSpec{ClusterName: p.Cluster.Name, NodeName: name, Action: n.action(), ReturningSince: n.returningSince}
		for _, c := range n.claims {
			spec.Requests = append(spec.Requests, c.DrainRequest)
		}
		p.out.Drains[name] = spec
	}
}
