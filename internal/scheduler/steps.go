package scheduler

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/instant"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
	"github.com/capi-drydock/drydock/internal/workload/checks"
)

const (
	// gatherTime is how long nodes may join a step that has begun. Cluster API deletes the Machines of
	// several groups one after another.
	gatherTime = 5 * time.Second
	// stepMemory is how long after its end, at least, a step still counts for work that is asked for later.
	stepMemory = 10 * time.Minute
)

// steps keeps the next nodes from going until the last ones are proven to have gone well.
type steps struct {
	clock    *clock
	stepwise bool
	soak     time.Duration
	// checks are also those of policies that only observe.
	checks    []*check
	baselines map[string]state.Baseline

	// last is the last step, or nil. It is a copy. waitsFor is set until it has ended, and gathering while nodes may join it.
	last      *state.Step
	waitsFor  string
	gathering bool
	// next are the nodes that would go if their baselines were known.
	next  []string
	renew time.Time
}

// stepsOf brings the last step up to date. busy is whether any work is pending.
func stepsOf(in Input, inv *inventory.Inventory, nodes nodeSet, all []*check, busy bool, s *scope, c *clock) *steps {
	st := &steps{clock: c, stepwise: s.rules.Stepwise(), soak: s.rules.Soak(), checks: all, baselines: in.Checks.Baselines}
	if !st.stepwise {
		return st
	}
	if in.Progress.Step != nil {
		st.last = new(*in.Progress.Step)
	}
	// Nothing holds the upgrade of a control plane, but the workers' first step comes after it.
	if inv.ControlPlaneUpgrading() {
		st.open(false).ControlPlane = true
	}
	if st.last == nil {
		return st
	}
	if st.last.EndedAt == nil {
		if st.waitsFor = unfinished(st.last, inv, nodes, s); st.waitsFor == "" {
			st.last.EndedAt = new(c.micro())
		}
	}
	// A later wave must not go because the step that a check fails on has been forgotten.
	busy = busy || s.followed && (in.Progress.Settled == nil || in.Progress.Settled.SoakStart == nil)
	isOut := func(name string) bool { return !nodes[name].isBeingDrained() }
	switch {
	case st.waitsFor != "":
		st.gathering = !st.last.Unproven && !slices.ContainsFunc(st.last.Nodes, isOut) && !c.passed(st.last.BeganAt.Add(gatherTime))
	case !busy && c.passed(st.last.EndedAt.Add(max(st.soak, stepMemory))):
		st.last = nil
	}
	return st
}

// isBeingDrained takes a nil node for one that is gone.
func (n *node) isBeingDrained() bool {
	return n != nil && n.granted() == v1alpha1.ActionDrain && (n.facts.Drain == nil || n.facts.Drain.Status.Phase != lifecycle.Out.Phase())
}

// unfinished says what a step still waits for, or returns "".
func unfinished(step *state.Step, inv *inventory.Inventory, nodes nodeSet, s *scope) string {
	if !s.isObserved() {
		return "the cluster is not observed"
	}
	if draining := slices.DeleteFunc(slices.Clone(step.Nodes), func(name string) bool { return !nodes[name].isBeingDrained() }); len(draining) > 0 {
		return "the drain of " + text.List(draining, 3)
	}
	if step.ControlPlane && inv.ControlPlaneUpgrading() {
		return "the upgrade of " + inv.ControlPlane.String()
	}
	for _, g := range inv.Groups {
		owes := g.Kind == inventory.KindDeployment && slices.Contains(step.Groups, g.Name) || g == inv.ControlPlane && step.ControlPlane && !g.Nodeless
		if owes && !inv.IsPreceded(g) && lacksMachines(g, nodes, step.BeganAt.Time) {
			return "a new Machine of " + g.String() + " to be Available"
		}
	}
	return ""
}

// lacksMachines reports whether a group is short of Machines that Cluster API is going to bring. One that is
// deleted and held keeps its place, so none comes for it. Nor does one for a Machine that has failed since before a given time.
func lacksMachines(g *inventory.Group, nodes nodeSet, since time.Time) bool {
	have := 0
	for _, m := range g.Machines {
		n := nodes.of(m)
		leaving := m.Deleting() && (m.Detached || n == nil || n.granted() == v1alpha1.ActionDrain) ||
			replacingRequest(n) != nil && n.granted() == v1alpha1.ActionDrain
		coming := !m.Deleting() && !m.Outdated && !m.Available() && (n == nil || !m.CreationTimestamp.Time.Before(since.Truncate(time.Second)))
		if !leaving && !coming {
			have++
		}
	}
	return !g.Deleting && have < int(g.Replicas)
}

// prove says whether the next step may begin, as far as the checks go that gates picks.
func (st *steps) prove(gates func(*check) bool) proof {
	if !st.stepwise {
		return proof{}
	}
	var ended *metav1.MicroTime
	switch {
	case st.gathering:
		ended = st.last.After
	case st.waitsFor != "":
		return proof{stage: stepRunning, causes: []v1alpha1.Hold{{Reason: v1alpha1.StepRunningReason, Message: "the last step waits for " + st.waitsFor}}}
	case st.last != nil:
		ended = st.last.EndedAt
	}
	// Workloads are meant to be short of pods while a step gathers.
	gating := slices.DeleteFunc(slices.Clone(st.checks), func(c *check) bool { return !c.enforced || !gates(c) || st.gathering && c.Workloads != nil })
	var since time.Time
	if ended != nil {
		since = ended.Time
	}
	p := prove(gating, since, st.soak, st.clock)
	st.renew = instant.Earlier(st.renew, p.renew)
	return p
}

func (st *steps) proveFor(n *node) proof { return st.prove(func(c *check) bool { return c.gates(n) }) }

// mayBegin returns what keeps a maintenance from making a node part of the next step, or nil.
func (s *scope) mayBegin(n *node) *v1alpha1.Wait {
	// What would block an upgrade's drains is no reason to hold a maintenance.
	if causes := s.steps.prove(func(c *check) bool { return c.gates(n) && c.Drainable == nil }).causes; len(causes) > 0 {
		return kube.Wait(causes[0].Reason, causes[0].Message)
	}
	return nil
}

// awaitBaseline returns a wait until it is known how available a node's workloads are, if a check will ask that.
func (st *steps) awaitBaseline(n *node) *v1alpha1.Wait {
	if _, known := st.baselines[n.Name]; known || !slices.ContainsFunc(st.checks, func(c *check) bool { return c.enforced && c.Workloads != nil }) {
		return nil
	}
	st.next = append(st.next, n.Name)
	return kube.Wait(v1alpha1.CheckingReason, "drydock notes how available the node's workloads are, to compare after the drain")
}

// open returns the running step, or begins one.
func (st *steps) open(proven bool) *state.Step {
	if st.last == nil || st.last.EndedAt != nil {
		next := &state.Step{BeganAt: st.clock.micro()}
		if last := st.last; last != nil {
			if next.After = last.EndedAt; !proven || slices.ContainsFunc(st.checks, (*check).holds) {
				next.Sets, next.Moved = last.Sets, last.Moved
			}
		}
		st.last, st.waitsFor, st.gathering = next, "its nodes to be drained", proven
	}
	st.last.Unproven = st.last.Unproven || !proven
	return st.last
}

// holds reports whether the check keeps some node waiting.
func (c *check) holds() bool {
	return c.enforced && c.result != nil && c.result.Result != v1alpha1.CheckPassed
}

// add makes a node that has been granted its drain part of a step. replaced is its Machine if a rollout has deleted that.
func (st *steps) add(n *node, replaced *inventory.Machine, proven bool, inv *inventory.Inventory) {
	if !st.stepwise {
		return
	}
	step := st.open(proven)
	step.Nodes, step.Moved = with(step.Nodes, n.Name), step.Moved.Merge(st.baselines[n.Name])
	if replaced == nil {
		return
	}
	step.ControlPlane = step.ControlPlane || replaced.ControlPlane
	if root := replaced.Owner.Root(); root.Kind == inventory.KindDeployment {
		step.Groups = with(step.Groups, root.Name)
	}
	if set := successor(replaced, inv); set != nil {
		step.Sets = with(step.Sets, set.Name)
	}
}

// noteRepair has the checks judge a MachineSet that takes over from a failed Machine. Repairs can carry a whole rollout.
func (st *steps) noteRepair(replaced *inventory.Machine, inv *inventory.Inventory) {
	if set := successor(replaced, inv); st.stepwise && set != nil && (st.last == nil || !slices.Contains(st.last.Sets, set.Name)) {
		step := st.open(false)
		step.Sets = with(step.Sets, set.Name)
	}
}

// successor returns the MachineSet that takes over from a rollout's Machine, or nil. One that is as old as the Machine
// takes nothing over: its template is the same, or has been put back.
func successor(replaced *inventory.Machine, inv *inventory.Inventory) *inventory.Group {
	for _, g := range inv.Groups {
		if g.Parent == replaced.Owner.Root() && !g.Superseded() && !slices.ContainsFunc(g.Machines, func(m *inventory.Machine) bool { return byAge(m, replaced) <= 0 }) {
			return g
		}
	}
	return nil
}

// with returns a list that has an item, and leaves the given one as it is.
func with(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(slices.Clip(list), item)
}

// order returns what to find out. waits is whether work is waiting for the checks, and asked whether someone wants
// their results whatever goes on, and since when.
func (st *steps) order(waits, asked bool, since time.Time) checks.Order {
	running := st.waitsFor != ""
	if !asked && (!waits || running && !st.gathering) {
		return checks.Order{}
	}
	slices.Sort(st.next)
	order := checks.Order{Next: st.next, Renew: instant.Earlier(st.renew, since)}
	for _, c := range st.checks {
		order.Checks = append(order.Checks, c.Check)
	}
	if st.last != nil && !running {
		order.Moved = st.last.Moved
	}
	return order
}
