package scheduler

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/budget"
)

// requester is who asks for a node: a maintenance, or a deleting Machine.
type requester interface {
	// rank orders the queue before arrival does, and askedAt after it.
	rank(n *node) int
	askedAt() time.Time
	// obstacle returns what keeps a request from its turn whatever the budgets say, or nil.
	obstacle(r *request) *v1alpha1.Wait
	// exemption returns why its drain of a node needs no slot in the budgets, or "".
	exemption(n *node) v1alpha1.Exemption
	// limits returns those that a request must pass.
	limits(r *request, all *limits) []*budget.Limit
}

// request is one requester's claim on one node.
type request struct {
	by   requester
	node *node
	// index is its place among the node's requests, and position the node's place among the requester's nodes.
	index, position int
	wants           v1alpha1.Action
	// waitingFor is why it has not been granted that.
	waitingFor *v1alpha1.Wait
}

// spec returns the request as its NodeDrain will have it, with what it has been granted.
func (r *request) spec() *v1alpha1.DrainRequest { return &r.node.facts.Requests[r.index] }

func (r *request) waits() bool { return r.spec().Action != r.wants }

// keepsMachine reports whether the request has the node out for a maintenance that wants it back.
func (r *request) keepsMachine() bool {
	return r.spec().Kind == v1alpha1.RequestNodeMaintenance && r.spec().Action != v1alpha1.ActionWait && r.replacing() == nil
}

// lastRequest returns a request as the node's NodeDrain has it, or a new one.
func (n *node) lastRequest(kind v1alpha1.RequestKind, name string) v1alpha1.DrainRequest {
	if previous := n.previous().Request(kind, name); previous != nil {
		return *previous
	}
	return v1alpha1.DrainRequest{Kind: kind, Name: name, Action: v1alpha1.ActionWait}
}

// add puts a request on the node. It keeps what the node has been granted, for which it needs no slot.
func (n *node) add(by requester, spec v1alpha1.DrainRequest, wants v1alpha1.Action, c *clock) *request {
	r := &request{by: by, node: n, index: len(n.requests), wants: wants}
	n.requests, n.facts.Requests = append(n.requests, r), append(n.facts.Requests, spec)
	switch marks, previous := n.facts.Marks, n.previous(); {
	case n.facts.Drain == nil && marks.Action != "":
		// The NodeDrain was deleted by hand while drydock was down.
		r.grant(marks.Action, marks.StartedAt, c)
	case spec.Kind == v1alpha1.RequestMachine:
		r.grant(previous.Action, nil, c)
	case r.replacing() != nil, n.Machine != nil && n.Machine.Deleting():
		// It takes a turn of its own: its drain leads to a deletion, or the node may be about to be destroyed.
		r.grant(spec.Action, nil, c)
	default:
		r.grant(lifecycle.GrantedTo(v1alpha1.RequestNodeMaintenance, previous.Requests), nil, c)
	}
	return r
}

// grant gives the request as much of an action as it wants. startedAt, if set, is when that drain began.
func (r *request) grant(action v1alpha1.Action, startedAt *metav1.Time, c *clock) {
	spec := r.spec()
	if action = lifecycle.Lesser(r.wants, action); action != v1alpha1.ActionDrain {
		spec.Action, spec.StartedAt, spec.Exemption = action, nil, ""
		return
	}
	if spec.Action != v1alpha1.ActionDrain {
		spec.Exemption = lifecycle.Exemption(r.node.facts.Requests)
	}
	if spec.Action, spec.StartedAt = action, cmp.Or(spec.StartedAt, startedAt); spec.StartedAt == nil {
		spec.StartedAt = new(c.stamp())
	}
}

// queuedAt returns when the node's running drain queued, or zero.
func (n *node) queuedAt() time.Time {
	for i := range n.facts.Requests {
		if r := &n.facts.Requests[i]; r.Action == v1alpha1.ActionDrain {
			return r.QueuedAt.Time
		}
	}
	return time.Time{}
}
