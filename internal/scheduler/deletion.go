package scheduler

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/budget"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
)

// remediationGrace is how long Cluster API gets to remove a failed Machine of an old MachineSet by
// itself, before a deleting sibling is taken to be in its way.
const remediationGrace = 15 * time.Second

// deletion is a deleting Machine, and the gate's decision on it.
type deletion struct {
	*inventory.Machine
	// node is nil if it has none.
	node *node
	// maintenances have its node out of service.
	maintenances []v1alpha1.ActiveMaintenance

	facts    lifecycle.Machine
	decision lifecycle.Decision
	// blocksUpgrade is whether a later group of an upgrade lacks a Machine until this one is gone. That lifts no hold.
	blocksUpgrade bool
	// retreats is whether it goes on the way back.
	retreats bool
	// request is set if the decision Requests and there is a node.
	request *request
}

// gateMachines takes each deleting Machine through the gate, the oldest first, and puts the requests of those
// that drain on their nodes.
func gateMachines(inv *inventory.Inventory, nodes nodeSet, h *holds, active []v1alpha1.ActiveMaintenance, s *scope, c *clock) []*deletion {
	var all []*deletion
	byMachine := map[*inventory.Machine]*deletion{}
	for _, m := range inv.Machines {
		if m.Deleting() {
			d := &deletion{Machine: m, node: nodes.of(m), maintenances: maintenancesOf(m, nodes.of(m), active, s)}
			d.facts = gateFacts(d, inv, h.cluster, s, c)
			h.narrow(d)
			d.gate(c)
			all, byMachine[m] = append(all, d), d
		}
	}
	slices.SortStableFunc(all, func(a, b *deletion) int { return a.DeletionTimestamp.Compare(b.DeletionTimestamp.Time) })
	// So far each was decided as if it had to wait for the others. Now they take their turns.
	for _, d := range all {
		d.facts.BlocksRepair = s.isObserved() && d.blocksRepair(byMachine, c)
		if d.ControlPlane {
			ahead := slices.DeleteFunc(nodes.controlPlane().out(), func(name string) bool { return name == d.facts.NodeName })
			d.facts.ControlPlane.HasTurn, d.facts.ControlPlane.Ahead = len(ahead) == 0, ahead
		}
		d.gate(c)
		d.blocksUpgrade = s.isObserved() && d.keepsLaterGroupShort(byMachine, inv)
		c.wakeAt(d.decision.TimeoutAt)
		if d.decision.Requests && d.node != nil {
			d.requestNode(s, c)
		}
	}
	return all
}

// gate decides, and tells the node's state machine whether the Machine is leaving.
func (d *deletion) gate(c *clock) {
	d.decision = lifecycle.Gate(d.facts, c.now)
	d.advanceNode(c)
}

func (d *deletion) advanceNode(c *clock) {
	if d.node == nil {
		return
	}
	switch {
	case d.DeletionStep() == clusterv1.MachineDeletingDrainingNodeReason:
		d.node.facts.Machine = lifecycle.MachineDraining
	case d.leaving():
		d.node.facts.Machine = lifecycle.MachineLeaving
	default:
		d.node.facts.Machine = lifecycle.MachineWaiting
	}
	d.node.advance(c)
}

// leaving reports whether nothing of drydock's keeps the Machine's node in service any more.
func (d *deletion) leaving() bool {
	return !d.decision.Hooks.PreDrain || !d.facts.DrainStartedAt.IsZero() || d.request != nil && !d.request.waits()
}

func (d *deletion) requestNode(s *scope, c *clock) {
	d.request = d.node.add(d, d.requestSpec(s, c), v1alpha1.ActionDrain, c)
	if !d.facts.Hooks.PreDrain && s.isObserved() && !annotations.HasPaused(d) {
		// Someone took the hook off, so Cluster API is draining the node already.
		d.request.grant(v1alpha1.ActionDrain, nil, c)
	}
	d.advanceNode(c)
}

// requestSpec returns the Machine's request with what it has been granted so far. Any change of it voids the
// NodeDrain's last word, and has the node's pods read live once more.
func (d *deletion) requestSpec(s *scope, c *clock) v1alpha1.DrainRequest {
	spec := d.node.lastRequest(v1alpha1.RequestMachine, d.Name)
	spec.Drain = d.drainOptions(s)
	spec.Drain.OnTimeout = lifecycle.OnTimeout(&spec)
	if spec.QueuedAt.IsZero() {
		spec.QueuedAt, spec.Hook = c.stamp(), v1alpha1.HookPreDrain
	}
	if d.DeletionStep() == clusterv1.MachineDeletingWaitingForPreTerminateHookReason {
		spec.Hook = v1alpha1.HookPreTerminate
		// What was found before a restart or an outage is no reason to destroy the machine now.
		if since := s.observed.LastTransitionTime.Rfc3339Copy(); s.isObserved() && spec.QueuedAt.Before(&since) {
			spec.QueuedAt = since
		}
	}
	return spec
}

// drainedAt returns the hook at which the node has been found empty under the Machine's present request, or "".
func (d *deletion) drainedAt(s *scope, c *clock) v1alpha1.MachineHook {
	if d.node == nil || d.node.facts.Drain == nil || !d.node.facts.Drain.IsDrained() {
		return ""
	}
	spec := d.requestSpec(s, c)
	if spec.Action != v1alpha1.ActionDrain || !equality.Semantic.DeepEqual(d.node.previous().Request(spec.Kind, spec.Name), &spec) {
		return ""
	}
	return spec.Hook
}

// blocksRepair reports whether a waiting Machine keeps a failed one from being replaced. Old MachineSets are
// not remediated: their failed Machines go with the rollout, which waits for the deleting one. That is said
// of one Machine of a MachineDeployment at a time.
func (d *deletion) blocksRepair(deletions map[*inventory.Machine]*deletion, c *clock) bool {
	if !d.Outdated || d.Owner == nil || d.Owner.Parent == nil {
		return false
	}
	failed := false
	for _, sibling := range d.Owner.Parent.Machines {
		switch other := deletions[sibling]; {
		case other == d || sibling.Detached:
		case other != nil:
			isAhead := d.decision.Cause == lifecycle.ClusterHeld && other.decision.Cause != lifecycle.ClusterHeld
			if other.facts.BlocksRepair || other.leaving() || other.facts.Unhealthy() || isAhead {
				return false
			}
		case sibling.Outdated && !annotations.HasSkipRemediation(sibling):
			if since, awaits := sibling.AwaitsRemediation(); awaits && c.passed(since.Add(remediationGrace)) {
				failed = true
			}
		}
	}
	return failed
}

// keepsLaterGroupShort is said of one Machine of the MachineDeployment that is being upgraded at a time.
func (d *deletion) keepsLaterGroupShort(deletions map[*inventory.Machine]*deletion, inv *inventory.Inventory) bool {
	if !d.Outdated || d.Owner == nil || d.Owner.Parent == nil || !d.decision.Requests {
		return false
	}
	isAhead := func(m *inventory.Machine) bool {
		other := deletions[m]
		return other != nil && other != d && !m.Detached && (other.blocksUpgrade || other.leaving())
	}
	awaitsRepair := func(m *inventory.Machine) bool {
		_, awaits := m.AwaitsRemediation()
		return awaits
	}
	return slices.ContainsFunc(inv.Groups, func(g *inventory.Group) bool {
		return inv.Precedes(d.Owner.Parent, g) && (len(g.Machines) < int(g.Replicas) || slices.ContainsFunc(g.Machines, awaitsRepair))
	}) && !slices.ContainsFunc(d.Owner.Parent.Machines, isAhead)
}

// passesMaxUnavailable reports whether the Machine keeps nodes from coming back that may be what fills that budget.
func (d *deletion) passesMaxUnavailable() bool {
	return d.decision.Blocks.Has(lifecycle.Repair) || d.blocksUpgrade
}

// rank puts control-plane Machines first, because their control plane can neither scale nor heal until they
// are gone. Those go by age, which is the order that KubeadmControlPlane insists on. Next come the Machines
// that maxUnavailable does not stop, so that they are counted before a request that it does.
func (d *deletion) rank(n *node) int {
	switch {
	case n.ControlPlane:
		return rankControlPlane
	case d.passesMaxUnavailable() || d.exemption(n) != "":
		return rankUnstoppable
	default:
		return rankOrdinary
	}
}

func (d *deletion) askedAt() time.Time { return d.DeletionTimestamp.Time }

// obstacle stops a Machine whose node a maintenance has been granted since the gate was asked.
func (d *deletion) obstacle(r *request) *v1alpha1.Wait {
	if (len(r.node.foreign) > 0 || slices.ContainsFunc(r.node.requests, (*request).keepsMachine)) && !d.facts.Overridden {
		return kube.Wait(v1alpha1.HeldReason, "the Machine is kept, because a maintenance has just taken its node")
	}
	return nil
}

func (d *deletion) exemption(n *node) v1alpha1.Exemption {
	switch remaining, known := lifecycle.RemainingPods(n.facts.Drain); {
	case d.facts.Unhealthy():
		return v1alpha1.ExemptUnhealthy
	case known && remaining == 0:
		return v1alpha1.ExemptEmpty
	default:
		return ""
	}
}

func (d *deletion) limits(r *request, all *limits) []*budget.Limit {
	var applying []*budget.Limit
	exemption := d.exemption(r.node)
	if r.node.ControlPlane && exemption != v1alpha1.ExemptUnhealthy {
		applying = append(applying, all.controlPlaneInService)
	}
	for _, limit := range all.policies[r.node.Name] {
		if exemption == "" && (limit.Kind != budget.Unavailable || !d.passesMaxUnavailable()) {
			applying = append(applying, limit)
		}
	}
	return applying
}
