package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/budget"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/scheduler/replacement"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// A node is replaced in these steps, each of which is stored before the next is taken.
//
//	First: its request gets a turn, its Machine is annotated and deleted, the new one is Available, it is drained.
//	After: it is drained, its Machine is annotated and deleted.
//
// Then the gate lets the Machine go. If the maintenance ends after the deletion, the gate does the rest from the
// Machine's annotation.

// replacer is what a maintenance needs to replace nodes.
type replacer struct {
	inv *inventory.Inventory
	// underWay limits the nodes between their turn and the end of their replacement.
	underWay *budget.Limit
	// turns are the limits with the nodes that wait for their replacement counted as draining, or nil if there are
	// none. Only further turns must pass them: another drain may be what frees a host.
	turns *limits
	// rolling has replacement.Rolling of each group that has been asked about.
	rolling map[*inventory.Group]string
}

func (m *maintenance) replaces() bool {
	return m.Spec.DoneWhen == v1alpha1.DoneWhenReplaced && m.Spec.Stage == v1alpha1.StageDrain
}

// replacing returns the maintenance that asks, if it replaces the node, or nil.
func (r *request) replacing() *maintenance {
	if m, ok := r.by.(*maintenance); ok && m.replaces() {
		return m
	}
	return nil
}

// hasLost reports whether the node that the maintenance chose to replace is gone, though another may have its name.
func (m *maintenance) hasLost(n *node) bool {
	identity, chosen := m.record.Identities[n.Name]
	return chosen && (n.facts.Health == lifecycle.Gone && n.Machine == nil ||
		n.Exists() && replacement.NodeDigest(n.Object) != identity.Node ||
		n.Machine != nil && replacement.MachineDigest(n.Machine) != identity.Machine)
}

// deletedToReplace returns why drydock has deleted a Machine, which may be nil, or nil if it has not.
func deletedToReplace(m *inventory.Machine) *state.Replacement {
	if m == nil || !m.Deleting() {
		return nil
	}
	return state.ReadReplacement(m.Machine)
}

// prepareReplacements brings the turns up to date, and counts the replacements that are under way.
func prepareReplacements(maintenances []*maintenance, inv *inventory.Inventory, nodes nodeSet, s *scope, c *clock) {
	var turns *limits
	for _, m := range maintenances {
		if !m.replaces() {
			continue
		}
		m.inv, m.rolling = inv, map[*inventory.Group]string{}
		m.underWay = budget.MaxUnavailable(hold.Name(v1alpha1.OwnSource, m.Name), m.Spec.MaxReplacing(), len(m.record.Nodes))
		m.underWay.Message = fmt.Sprintf("NodeMaintenance %s replaces %s at a time (maxUnavailable); it goes when another node has been replaced",
			m.Name, new(m.Spec.MaxReplacing()))
		for _, name := range m.record.Wanted() {
			n := nodes[name]
			if n == nil || m.hasLost(n) || deletedToReplace(n.Machine) != nil {
				m.underWay.Take(name, time.Time{})
			}
			r := m.requestOn(n)
			if r == nil {
				continue
			}
			m.reviewTurn(r, s)
			m.reviewCordon(r, s, c)
			if r.spec().Action == v1alpha1.ActionDrain || r.hasTurn() {
				m.underWay.Take(name, time.Time{})
			}
			if r.waits() && r.hasTurn() {
				if turns == nil {
					turns = newLimits(nodes, maintenances, inv, s.rules.Budgets())
				}
				for _, limit := range m.sharedLimits(r, turns) {
					limit.Take(name, time.Time{})
				}
			}
		}
	}
	for _, m := range maintenances {
		m.turns = turns
	}
}

// requestOn returns the maintenance's request on a node, or nil. The node may be nil.
func (m *maintenance) requestOn(n *node) *request {
	if n == nil {
		return nil
	}
	if i := slices.IndexFunc(n.requests, func(r *request) bool { return r.by == m }); i >= 0 {
		return n.requests[i]
	}
	return nil
}

func (r *request) hasTurn() bool { return r.spec().ReplacingSince != nil }

// reviewTurn takes back a turn that has not led to a deletion yet and would not be given now, as after a restart
// into a freeze.
func (m *maintenance) reviewTurn(r *request, s *scope) {
	switch deleted := deletedToReplace(r.node.Machine) != nil; {
	case deleted && r.waits() && !r.hasTurn():
		r.spec().ReplacingSince = r.node.Machine.DeletionTimestamp
	case !deleted && r.hasTurn() && s.isObserved() && (!m.Spec.ReplacesFirst() || m.startObstacle(r) != nil):
		r.spec().ReplacingSince = nil
	}
}

// reviewCordon gives back a node that is still cordoned from the stage Cordon, and now waits for its Machine's rollout
// or deletion. A maintenance holds those for as long as it has a node.
func (m *maintenance) reviewCordon(r *request, s *scope, c *clock) {
	if r.spec().Action != v1alpha1.ActionCordon || r.hasTurn() || !s.isObserved() {
		return
	}
	if machine := r.node.Machine; machine != nil && (machine.Deleting() || m.rollingOf(machine) != "") {
		r.grant(v1alpha1.ActionWait, nil, c)
		r.node.advance(c)
	}
}

func (m *maintenance) needsTurn(r *request) bool {
	return m.replaces() && m.Spec.ReplacesFirst() && !r.hasTurn()
}

// takeTurn gives a request that has passed all limits its turn in place of its drain, if the node's replacement
// is to come first, and reports whether it has.
func (r *request) takeTurn(c *clock) bool {
	m := r.replacing()
	if m == nil || !m.needsTurn(r) {
		return false
	}
	r.spec().ReplacingSince = new(c.stamp())
	r.waitingFor = m.turnObstacle(r)
	return true
}

// unfit returns why the node's replacement must not begin now, or nil.
func (m *maintenance) unfit(n *node) *v1alpha1.Wait {
	if _, chosen := m.record.Identities[n.Name]; !chosen || !n.Exists() {
		return kube.Wait(v1alpha1.NotObservedReason, "drydock has not seen which Machine the node has")
	}
	if why := replacement.Refusal(n.Node, m.Spec.ReplacesFirst(), m.inv); why != "" {
		return kube.Wait(v1alpha1.NotReplaceableReason, "it cannot be replaced: "+why)
	}
	if n.Machine.Deleting() {
		return kube.Wait(v1alpha1.MachineDeletingReason, fmt.Sprintf("Machine %s is being deleted already", n.Machine.Name))
	}
	return nil
}

// replaceObstacle is unfit, and also waits for the group's rollout.
func (m *maintenance) replaceObstacle(n *node) *v1alpha1.Wait {
	if wait := m.unfit(n); wait != nil {
		return wait
	}
	if why := m.rollingOf(n.Machine); why != "" {
		return kube.Wait(v1alpha1.UpgradeRunningReason, why)
	}
	return nil
}

func (m *maintenance) rollingOf(machine *inventory.Machine) string {
	g := replacement.GroupOf(machine, m.inv)
	if _, known := m.rolling[g]; !known {
		m.rolling[g] = replacement.Rolling(g, m.inv)
	}
	return m.rolling[g]
}

// turnObstacle returns what keeps a node that has had its turn from its drain, or nil. The end of the schedule does
// not: a deletion cannot be taken back.
func (m *maintenance) turnObstacle(r *request) *v1alpha1.Wait {
	machine := r.node.Machine
	intent := deletedToReplace(machine)
	if intent == nil {
		return kube.Wait(v1alpha1.WaitingForReplacementReason, "its turn has come, and its Machine is about to be deleted")
	}
	if why := replacement.Awaited(machine, intent, m.inv); why != "" && m.Spec.ReplacesFirst() {
		return kube.Wait(v1alpha1.WaitingForReplacementReason, why+". If there is no spare host, set replacement: After")
	}
	if hooks := otherPreDrainHooks(machine); len(hooks) > 0 {
		return kube.Wait(v1alpha1.WaitingForHookReason, "the drain starts when other owners' pre-drain hooks are gone from its Machine: "+text.List(hooks, 2))
	}
	return m.stopped
}

// hasDrained reports whether the maintenance has found the node empty, and still has it.
func (m *maintenance) hasDrained(r *request) bool {
	return r.spec().Action == v1alpha1.ActionDrain && slices.Contains(m.record.Drained, r.node.Name)
}

// deletes reports whether the maintenance has the node's live Machine deleted now.
func (m *maintenance) deletes(r *request) bool {
	n := r.node
	stored := n.previous().Request(v1alpha1.RequestNodeMaintenance, m.Name)
	return stored != nil && (stored.ReplacingSince != nil && r.hasTurn() || m.over == nil && m.hasDrained(r) && n.facts.Drain.IsDrained()) &&
		m.unfit(n) == nil
}

// intent returns the annotation for a Machine that the maintenance replaces.
func (m *maintenance) intent() *state.Replacement {
	return &state.Replacement{Maintenance: m.Name, Since: m.record.StartedAt, First: m.Spec.ReplacesFirst(), Drain: podChoices(m.Spec.Drain)}
}

// podChoices returns those of some options that say what happens to pods. A timeout ends with the maintenance that
// set it. Values that drydock does not know are dropped, because they may come from an annotation.
func podChoices(o v1alpha1.DrainOptions) v1alpha1.DrainOptions {
	return drain.MoreCautious(v1alpha1.DrainOptions{},
		v1alpha1.DrainOptions{Jobs: o.Jobs, BarePods: o.BarePods, EmptyDirData: o.EmptyDirData, SingleReplicas: o.SingleReplicas})
}

// replacingRequest returns the request of a maintenance that replaces the node, which may be nil, or nil. Of several,
// it is the first that has its drain, or else the first.
func replacingRequest(n *node) (first *request) {
	if n == nil {
		return nil
	}
	for _, r := range n.requests {
		switch {
		case r.replacing() == nil:
		case !r.waits():
			return r
		case first == nil:
			first = r
		}
	}
	return first
}

// wantedReplacement returns the annotation that a Machine should have, and whether to delete it. n may be nil.
func wantedReplacement(machine *inventory.Machine, n *node) (intent *state.Replacement, deletes bool) {
	if machine.Deleting() {
		if intent = deletedToReplace(machine); intent != nil && replacingRequest(n) != nil {
			intent = replacingRequest(n).replacing().intent()
		}
		return intent, false
	}
	if n != nil {
		for _, r := range n.requests {
			if m := r.replacing(); m != nil && m.deletes(r) {
				return m.intent(), true
			}
		}
	}
	return nil, false
}

// replacementFacts returns what a deleting Machine's replacement waits for.
func (d *deletion) replacementFacts(inv *inventory.Inventory) (facts lifecycle.Replacement) {
	intent, _ := wantedReplacement(d.Machine, d.node)
	if intent == nil {
		return facts
	}
	// A new Machine that falters does not call off a drain that has begun.
	facts.First = intent.First
	if intent.First && (d.node == nil || d.node.granted() != v1alpha1.ActionDrain) {
		facts.Awaited = replacement.Awaited(d.Machine, intent, inv)
	}
	if r := replacingRequest(d.node); r != nil && !r.replacing().hasDrained(r) {
		facts.DrainedBy = hold.Name(v1alpha1.OwnSource, r.spec().Name)
	}
	return facts
}

// drainOptions returns those of a Machine's own request. One that drydock has deleted keeps the defaults of a
// planned drain, which lose no data.
func (d *deletion) drainOptions(s *scope) v1alpha1.DrainOptions {
	intent := deletedToReplace(d.Machine)
	if intent == nil {
		return s.rules.DrainOptions(v1alpha1.DrainOptions{})
	}
	options := podChoices(intent.Drain)
	if r := replacingRequest(d.node); r != nil {
		options = r.replacing().Spec.Drain
	}
	return drain.WithDefaults(s.rules.DrainOptions(options), false)
}
