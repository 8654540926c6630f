package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/instant"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/state"
)

// ScaleDown takes one Machine from a MachineSet whose step has failed.
//
// Cluster API scales a MachineDeployment's oldest MachineSet down first, which is the healthy one, and does nothing
// more while that Machine is held. It never scales an old MachineSet up again.
type ScaleDown struct {
	MachineSet string
	// Machine is the one to go. It must have Cluster API's annotation delete-machine first.
	Machine string
}

// wayBack is a cluster's retreat from a step that has failed. No check and no wave holds it.
type wayBack struct {
	// sets were superseded while a check that they have not passed was failing, and still have Machines.
	sets []*inventory.Group
	// controlPlane is whether the same is true of the control plane's newest member.
	controlPlane bool
}

func wayBackOf(progress state.Progress, failingSince time.Time, inv *inventory.Inventory, s *scope) (w wayBack) {
	if !s.rules.Stepwise() {
		return w
	}
	step, failing := progress.Step, !failingSince.IsZero()
	for _, g := range inv.Groups {
		if !g.Superseded() || len(g.Machines) == 0 {
			continue
		}
		if slices.Contains(progress.FailedSets, g.Name) || failing && isUnproven(g, step) && !hasSuccessor(g, failingSince) {
			w.sets = append(w.sets, g)
		}
	}
	if cp := inv.ControlPlane; failing && cp != nil && len(cp.Machines) > 0 {
		w.controlPlane = step != nil && step.ControlPlane && slices.MaxFunc(cp.Machines, byAge).Outdated || isPutBack(cp)
	}
	return w
}

// failingSince returns since when a check has not passed, or zero. The last results stand in for those that a restart
// has lost, unless they are from before the last step ended.
func failingSince(results []v1alpha1.CheckStatus, all []*check, last *state.Step, s *scope) (since time.Time) {
	for _, r := range results {
		if r.Result == v1alpha1.CheckPassed || !slices.Contains(s.rules.Names(), r.Policy) {
			continue
		}
		isCurrent := slices.ContainsFunc(all, func(c *check) bool { return c.Policy == r.Policy && c.Name == r.Name && c.result != nil })
		if isCurrent || last == nil || last.EndedAt != nil && !r.Since.Time.Before(last.EndedAt.Truncate(time.Second)) {
			since = instant.Earlier(since, r.Since.Time)
		}
	}
	return since
}

// isUnproven reports whether a MachineSet may be what fails a check: it took over in the last step or since, or it had
// yet to take over from older Machines. A new node can fail a check before any step has begun.
func isUnproven(set *inventory.Group, last *state.Step) bool {
	if last != nil && (slices.Contains(last.Sets, set.Name) || !joinedBefore(slices.MinFunc(set.Machines, byAge), last.BeganAt.Time)) {
		return true
	}
	var proven time.Time
	if last != nil && !last.Unproven && last.After != nil {
		proven = last.After.Truncate(time.Second)
	}
	return byAge(slices.MinFunc(set.Parent.Machines, byAge), slices.MinFunc(set.Machines, byAge)) < 0 &&
		slices.ContainsFunc(set.Machines, func(m *inventory.Machine) bool { return !joinedBefore(m, proven) })
}

// hasSuccessor reports whether a later MachineSet had a node at some time. A failure that began then may be that one's.
func hasSuccessor(set *inventory.Group, t time.Time) bool {
	newest := slices.MaxFunc(set.Machines, byAge)
	return slices.ContainsFunc(set.Parent.Machines, func(m *inventory.Machine) bool {
		// Both times are cut to the second.
		return m.Owner != nil && byAge(slices.MinFunc(m.Owner.Machines, byAge), newest) > 0 && joinedBefore(m, t.Add(time.Second))
	})
}

// joinedBefore takes a Node that cannot be seen for as old as its Machine.
func joinedBefore(m *inventory.Machine, t time.Time) bool {
	if m.Node.Exists() {
		return m.Node.Object.CreationTimestamp.Time.Before(t)
	}
	return m.Status.NodeRef.IsDefined() && m.CreationTimestamp.Time.Before(t)
}

// isPutBack reports whether a control plane has the template of one member again, and a later one that has not.
func isPutBack(cp *inventory.Group) bool {
	return slices.ContainsFunc(cp.Machines, func(good *inventory.Machine) bool {
		return !good.Outdated && slices.ContainsFunc(cp.Machines, func(m *inventory.Machine) bool { return m.Outdated && byAge(m, good) > 0 })
	})
}

func byAge(a, b *inventory.Machine) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }

func (w wayBack) names() (names []string) {
	for _, g := range w.sets {
		names = append(names, g.Name)
	}
	return names
}

// takes reports whether a Machine's going is part of the way back.
func (w wayBack) takes(m *inventory.Machine) bool {
	return m.ControlPlane && w.controlPlane || slices.Contains(w.sets, m.Owner)
}

// precedes returns the hold on a Machine whose MachineDeployment has nodes that must go before it, if it has.
func (w wayBack) precedes(m *inventory.Machine) []v1alpha1.Hold {
	for _, g := range w.sets {
		if m.Owner != nil && m.Owner.Root() == g.Parent {
			return []v1alpha1.Hold{firstOf(g)}
		}
	}
	return nil
}

func firstOf(failed *inventory.Group) v1alpha1.Hold {
	return v1alpha1.Hold{Reason: v1alpha1.StepRunningReason, Message: fmt.Sprintf("the nodes of %s go first, because the checks failed after its step", failed)}
}

// scaleDowns gives Cluster API a failed Machine to delete in place of each healthy one that is held.
func (w wayBack) scaleDowns(inv *inventory.Inventory, deletions []*deletion) (all []ScaleDown) {
	for _, g := range w.sets {
		root := g.Parent
		busy := slices.ContainsFunc(w.sets, func(other *inventory.Group) bool {
			return other.Parent == root && (int(other.Replicas) != len(other.Machines) || slices.ContainsFunc(other.Machines, (*inventory.Machine).Deleting))
		})
		if busy || slices.ContainsFunc(all, func(d ScaleDown) bool { return inv.Group(inventory.KindSet, d.MachineSet).Parent == root }) {
			continue
		}
		serving, held := 0, 0
		for _, m := range root.Machines {
			if !m.Deleting() && m.Available() {
				serving++
			}
		}
		for _, d := range deletions {
			if d.Owner != nil && d.Owner.Parent == root && d.decision.Cause == lifecycle.ClusterHeld {
				held++
			}
		}
		// The newest has had the fewest pods. The others' then move to its replacement, and so put that to the test.
		next := slices.MaxFunc(g.Machines, func(a, b *inventory.Machine) int {
			return cmp.Or(rank(!a.Available())-rank(!b.Available()), byAge(a, b))
		})
		if held > 0 && (!next.Available() || serving+held > minAvailable(root, inv)) {
			all = append(all, ScaleDown{MachineSet: g.Name, Machine: next.Name})
		}
	}
	return all
}

func rank(first bool) int {
	if first {
		return 1
	}
	return 0
}

// minAvailable returns how many Machines a MachineDeployment's own strategy keeps in service.
func minAvailable(g *inventory.Group, inv *inventory.Inventory) int {
	i := slices.IndexFunc(inv.Objects.Deployments, func(d clusterv1.MachineDeployment) bool { return d.Name == g.Name })
	strategy, replicas := inv.Objects.Deployments[i].Spec.Rollout.Strategy.RollingUpdate, int(g.Replicas)
	// A value that is unset or cannot be read counts as 0.
	surge, _ := intstr.GetScaledValueFromIntOrPercent(strategy.MaxSurge, replicas, true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(strategy.MaxUnavailable, replicas, false)
	if strategy.MaxSurge != nil && surge == 0 {
		unavailable = max(unavailable, 1)
	}
	return replicas - unavailable
}
