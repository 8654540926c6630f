package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/budget"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
)

const (
	// taintTimeout is how long a drain waits for other nodes to be tainted. One Node that refuses its
	// taint must not stop every drain.
	taintTimeout = 30 * time.Second

	// Of each maintenance's waiting nodes, so many say which limit they wait for, and so many who has its
	// slots. Both change with every drain, and saying so on all would make writes quadratic.
	explainLimit   = 10
	explainHolders = 3
)

// The ranks of requests in the queue.
const (
	rankControlPlane = iota
	rankUnstoppable
	rankOrdinary
)

// grant goes through the waiting requests in turn, and grants each what it wants or says what it waits for.
func grant(nodes nodeSet, maintenances []*maintenance, inv *inventory.Inventory, s *scope, c *clock) {
	waiting := queueOf(nodes)
	if len(waiting) == 0 {
		return
	}
	limits, untainted := newLimits(nodes, maintenances, inv, s.rules.Budgets()), untainted(nodes, s)
	var queue budget.Queue
	refusals := refusals{}
	for _, r := range waiting {
		// An earlier request may have taken the node out for this one too.
		if !r.waits() {
			continue
		}
		if r.waitingFor = obstacle(r, untainted, s, c); r.waitingFor != nil {
			continue
		}
		if limit := queue.Admit(budget.Request{Node: r.node.Name, QueuedAt: r.spec().QueuedAt.Time, Limits: r.by.limits(r, limits)}); limit != nil {
			r.waitingFor = refusals.explain(r, limit)
			continue
		}
		r.admit(c)
		limits.count(r.node)
	}
}

func queueOf(nodes nodeSet) []*request {
	var waiting []*request
	for _, n := range nodes {
		for _, r := range n.requests {
			if r.waits() {
				waiting = append(waiting, r)
			}
		}
	}
	slices.SortFunc(waiting, func(a, b *request) int {
		if a.by == b.by && a.spec().QueuedAt.Equal(&b.spec().QueuedAt) {
			return cmp.Compare(a.position, b.position)
		}
		x, y := a.spec(), b.spec()
		return cmp.Or(cmp.Compare(a.by.rank(a.node), b.by.rank(b.node)), x.QueuedAt.Compare(y.QueuedAt.Time),
			a.by.askedAt().Compare(b.by.askedAt()), cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Name, y.Name))
	})
	return waiting
}

// obstacle returns what keeps a request from asking the budgets, or nil.
func obstacle(r *request, untainted []string, s *scope, c *clock) *v1alpha1.Wait {
	if wait := suspension(r.node, s); wait != nil {
		return wait
	}
	if wait := r.by.obstacle(r); wait != nil {
		return wait
	}
	if r.wants == v1alpha1.ActionDrain && slices.ContainsFunc(untainted, func(name string) bool { return name != r.node.Name }) &&
		r.by.exemption(r.node) == "" && !c.passed(r.spec().QueuedAt.Add(taintTimeout)) {
		return kube.Wait(v1alpha1.TaintingReason, "other nodes that will go are tainted first, so that no pod moves twice")
	}
	return nil
}

// suspension returns why a node must be left as it is, or nil.
func suspension(n *node, s *scope) *v1alpha1.Wait {
	switch {
	case !s.isObserved():
		return s.notObserved()
	case n.paused():
		return kube.Wait(v1alpha1.PausedReason, fmt.Sprintf("Machine %s is paused", n.Machine.Name))
	default:
		return nil
	}
}

// admit grants a request what it wants, and shares that with the node's other requests of its kind.
func (r *request) admit(c *clock) {
	n := r.node
	r.grant(r.wants, nil, c)
	r.spec().Exemption = r.by.exemption(n)
	for _, other := range n.requests {
		if other.spec().Kind == r.spec().Kind && other.waits() {
			other.grant(lifecycle.GrantedTo(r.spec().Kind, n.facts.Requests), nil, c)
		}
	}
	if r.spec().Kind == v1alpha1.RequestMachine {
		n.facts.Machine = max(n.facts.Machine, lifecycle.MachineLeaving)
	}
	n.advance(c)
}

// refusals counts the requests that the budgets have refused: by maintenance, and under "" all Machines'.
type refusals map[string]int

func (refused refusals) explain(r *request, limit *budget.Limit) *v1alpha1.Wait {
	var maintenance string
	if r.spec().Kind == v1alpha1.RequestNodeMaintenance {
		maintenance = r.spec().Name
	}
	refused[maintenance]++
	if maintenance != "" && refused[maintenance] > explainLimit {
		return kube.Wait(v1alpha1.QueuedReason, "queued behind other nodes of NodeMaintenance "+maintenance)
	}
	wait := kube.Wait(limit.Kind.Reason(), limit.Message)
	if refused[maintenance] <= explainHolders {
		holders := slices.DeleteFunc(limit.Holders(), func(name string) bool { return name == r.node.Name })
		wait.SlotHolders = holders[:min(len(holders), 10)]
	}
	return wait
}
