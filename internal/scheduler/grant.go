package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/budget"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/text"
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
func grant(nodes nodeSet, maintenances []*maintenance, inv *inventory.Inventory, h *holds, domains domainLimits, s *scope, c *clock) {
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
		planned := r.wants == v1alpha1.ActionDrain && !r.repairs()
		if planned {
			if r.waitingFor = cmp.Or(unproven(r, s, c), domains.obstacle(r), delay(r.node, c)); r.waitingFor != nil {
				continue
			}
		}
		if limit := queue.Admit(budget.Request{Node: r.node.Name, QueuedAt: r.spec().QueuedAt.Time, Limits: r.by.limits(r, limits)}); limit != nil {
			r.waitingFor = refusals.explain(r, limit)
			continue
		}
		if planned {
			// The node has its slots, and keeps them for this pass even if it has to wait once more.
			if domains.take(r); r.takeTurn(c) || !joinStep(r, inv, h, c) {
				continue
			}
		} else if d, deleted := r.by.(*deletion); deleted && d.facts.Rollout {
			h.steps.noteRepair(d.Machine, inv)
		}
		r.admit(c)
		limits.count(r.node)
	}
}

// repairs reports whether a request is for a Machine that has failed, or that keeps a failed one from being replaced.
func (r *request) repairs() bool {
	d, deleted := r.by.(*deletion)
	return deleted && (d.facts.Unhealthy() || d.facts.BlocksRepair)
}

// unproven holds a maintenance for the checks. The gate does that for a Machine.
func unproven(r *request, s *scope, c *clock) *v1alpha1.Wait {
	if m, asked := r.by.(*maintenance); asked && !c.overridden(m) {
		return s.mayBegin(r.node)
	}
	return nil
}

// delay passes a node over while its pods ask for that, or may, under the maxDelay of any request that waits for its drain.
func delay(n *node, c *clock) *v1alpha1.Wait {
	for _, r := range n.requests {
		if wait := r.delay(c); wait != nil {
			return wait
		}
	}
	return nil
}

func (r *request) delay(c *clock) *v1alpha1.Wait {
	maxDelay, _ := r.spec().Drain.MaxDelay.Value()
	until := r.spec().QueuedAt.Add(maxDelay)
	if maxDelay <= 0 || r.wants != v1alpha1.ActionDrain || r.node.life.Action == v1alpha1.ActionDrain || c.passed(until) {
		return nil
	}
	d := r.node.facts.Drain
	if _, known := lifecycle.RemainingPods(d); !known || !equality.Semantic.DeepEqual(d.Spec.Request(r.spec().Kind, r.spec().Name), r.spec()) {
		return kube.Wait(v1alpha1.CheckingReason, "drydock looks for pods with the annotation "+v1alpha1.DoNotDisruptAnnotation)
	}
	if pods := d.Status.DoNotDisrupt; pods.Count > 0 {
		return kube.Wait(v1alpha1.DoNotDisruptReason, fmt.Sprintf("the node is passed over until %s at the latest, for the annotation %s on %s: %s",
			text.Time(until), v1alpha1.DoNotDisruptAnnotation, text.Count(pods.Count, "pod"), text.List(pods.Pods, 3)))
	}
	return nil
}

// joinStep makes a request's node part of a step, or says what that waits for. A scale-down is part of none.
func joinStep(r *request, inv *inventory.Inventory, h *holds, c *clock) bool {
	var replaced *inventory.Machine
	if d, deleted := r.by.(*deletion); deleted && d.facts.Rollout {
		replaced = d.Machine
	} else if deleted {
		// Its maintenance has ended, and nothing asks for the checks before it goes. They judge its drain all the same.
		if deletedToReplace(d.Machine) != nil {
			h.steps.add(r.node, nil, false, inv)
		}
		return true
	} else if m := r.replacing(); m != nil && !m.Spec.ReplacesFirst() && r.node.Machine.Owner != nil {
		// The step lasts until the new Machine is Available.
		replaced = r.node.Machine
	}
	proven := h.proven(r, c)
	if proven {
		if r.waitingFor = h.steps.awaitBaseline(r.node); r.waitingFor != nil {
			return false
		}
	}
	h.steps.add(r.node, replaced, proven, inv)
	return true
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
		if other.spec().Kind == r.spec().Kind && other.waits() && other.replacing() == nil {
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
