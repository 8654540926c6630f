package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/state"
)

// holds are all that can keep a rollout's Machine from its drain.
type holds struct {
	// cluster is the hold on all of them alike. The others count only if gated: the cluster is enforced, and not overridden.
	cluster hold.Hold
	gated   bool
	place   *place
	steps   *steps
	wayBack wayBack
	// retreat is the part of cluster that holds the way back too.
	retreat hold.Hold
}

// narrow adds to a deleting Machine's facts what holds it in particular.
func (h *holds) narrow(d *deletion) {
	if state.HasReplacement(d.Machine.Machine) {
		return // It is a maintenance's, and waits for the checks in the queue.
	}
	mark, marked := d.Annotations[clusterv1.DeleteMachineAnnotation]
	switch first := h.wayBack.precedes(d.Machine); {
	case h.wayBack.takes(d.Machine):
		d.facts.Rollout = d.facts.Rollout || mark == v1alpha1.OwnerValue
		d.facts.Hold, d.retreats = h.retreat, true
	case !h.gated:
	case first != nil:
		// Where the template has been put back, the Machine that the rollout had deleted is up to date again.
		d.facts.Rollout = d.facts.Rollout || !d.Outdated && !marked && !d.Owner.Deleting
		d.facts.Hold = h.cluster.With(first...)
	case h.place.waitsForWave:
		d.facts.Hold = h.cluster.With(h.place.causes...).With(h.steps.proveFor(d.node).causes...)
	default:
		// The cluster asks for a slot under maxClusters only once the checks pass.
		d.facts.Hold = h.cluster.With(h.steps.proveFor(d.node).causes...).With(h.place.causes...)
	}
}

// retreatHold returns the cluster's hold without the maintenances that only wait. They wait for the failing check, and
// that waits for the way back.
func (h *holds) retreatHold(active []v1alpha1.ActiveMaintenance, nodes nodeSet, s *scope, c *clock) hold.Hold {
	if len(h.wayBack.sets) == 0 || !h.cluster.ForMaintenance {
		return h.cluster
	}
	waits, works := sets.New[string](), sets.New[string]()
	for _, n := range nodes {
		for _, r := range n.requests {
			if r.waits() {
				waits.Insert(r.spec().Name)
			} else {
				works.Insert(r.spec().Name)
			}
		}
	}
	return clusterHold(s, slices.DeleteFunc(slices.Clone(active), func(a v1alpha1.ActiveMaintenance) bool {
		return a.Source == v1alpha1.OwnSource && waits.Has(a.Name) && !works.Has(a.Name)
	}), c)
}

// proven reports whether a request that may go has been let go by the checks, and not in spite of them.
func (h *holds) proven(r *request, c *clock) bool {
	switch by := r.by.(type) {
	case *deletion:
		return h.gated && !by.facts.Hold.Held() && !h.wayBack.takes(by.Machine)
	case *maintenance:
		return !c.overridden(by) || h.steps.proveFor(r.node).stage == proven
	default:
		return false
	}
}

// forUpgrade returns how far the checks are that hold the upgrade hooks: those of no nodes in particular.
func (h *holds) forUpgrade() proof {
	return h.steps.prove(func(c *check) bool { return c.nodes.Empty() })
}

// forStatus returns the hold as the status shows it: with each check that keeps a hook or some node waiting.
func (h *holds) forStatus(r rollout, waiting []*node) hold.Hold {
	if !h.gated || !r.pending && len(waiting) == 0 {
		return h.cluster
	}
	all := h.cluster
	if len(h.wayBack.sets) > 0 {
		return all.With(firstOf(h.wayBack.sets[0]))
	}
	p := h.steps.prove(func(c *check) bool { return c.nodes.Empty() || slices.ContainsFunc(waiting, c.gates) })
	// Checks are not evaluated for a rollout that could not begin anyway.
	if p.stage == checking && !h.waitForChecks(r, waiting) {
		p = proof{}
	}
	if h.place.waitsForWave {
		return all.With(h.place.causes...).With(p.causes...)
	}
	if all = all.With(p.causes...); all.Held() && !h.place.wantsSlot {
		return all
	}
	return all.With(h.place.causes...)
}

// spare keeps the taint off the outdated nodes whose rollout a wave or a check holds: their pods have no better place
// to go. A node that has it keeps it while a check fails only for a moment, as it may after every step.
func (h *holds) spare(nodes nodeSet) {
	if !h.gated || !h.steps.stepwise && len(h.place.causes) == 0 {
		return
	}
	for _, n := range nodes {
		if !n.Outdated || !n.Exists() || n.Machine != nil && (h.wayBack.takes(n.Machine) || h.wayBack.precedes(n.Machine) != nil) {
			continue
		}
		tainted := slices.ContainsFunc(n.Object.Spec.Taints, func(t corev1.Taint) bool {
			return t.Key == v1alpha1.OutdatedTaint
		})
		stage := h.steps.proveFor(n).stage
		n.spared = len(h.place.causes) > 0 || stage == failed || stage >= checking && !tainted
	}
}

// clearance returns the step of an upgrade that the hooks may let pass, or nil.
func (h *holds) clearance(in Input, r rollout, s *scope) *v1alpha1.Clearance {
	rules := s.rules.GateHash()
	if rules == "" || !r.Pending || h.cluster.Held() || len(h.place.causes) > 0 || h.steps.waitsFor != "" || len(h.wayBack.sets) > 0 || h.forUpgrade().stage != proven {
		return nil
	}
	return &v1alpha1.Clearance{Version: r.Target, ControlPlaneVersion: in.ControlPlane.Version, Rules: rules}
}

// waitForChecks reports whether a result would let something go, now or after a soak that is under way.
func (h *holds) waitForChecks(r rollout, waiting []*node) bool {
	return slices.ContainsFunc(waiting, func(n *node) bool { return len(n.requests) > 0 || n.ControlPlane }) ||
		r.pending && (h.steps.last != nil || !h.cluster.Held() && !h.place.waitsForWave)
}

// waiting returns the nodes that a maintenance or a rollout wants to drain next.
func (nodes nodeSet) waiting() (all []*node) {
	for _, n := range nodes {
		asked := slices.ContainsFunc(n.requests, func(r *request) bool { return r.wants == v1alpha1.ActionDrain && r.waits() })
		if asked || n.Outdated && n.Machine != nil && n.Machine.Deleting() && n.granted() != v1alpha1.ActionDrain {
			all = append(all, n)
		}
	}
	return all
}

// anyLeaving reports whether an outdated node is being drained for its deletion.
func (nodes nodeSet) anyLeaving() bool {
	for _, n := range nodes {
		if n.Outdated && lifecycle.GrantedTo(v1alpha1.RequestMachine, n.previous().Requests) == v1alpha1.ActionDrain {
			return true
		}
	}
	return false
}
