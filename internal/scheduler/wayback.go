package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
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
	// sets were superseded while their step was failing, and still have Machines.
	sets []*inventory.Group
	// controlPlane is whether the same is true of the control plane's newest member.
	controlPlane bool
}

// wayBackOf takes results, and not a proof, because the last ones stand in for those that a restart has lost.
func wayBackOf(progress state.Progress, results []v1alpha1.CheckStatus, inv *inventory.Inventory, s *scope) (w wayBack) {
	if !s.rules.Stepwise() {
		return w
	}
	step, enforced := progress.Step, s.rules.Names()
	failing := step != nil && slices.ContainsFunc(results, func(r v1alpha1.CheckStatus) bool {
		return r.Result != v1alpha1.CheckPassed && slices.Contains(enforced, r.Policy)
	})
	for _, g := range inv.Groups {
		if g.Superseded() && len(g.Machines) > 0 && (slices.Contains(progress.FailedSets, g.Name) || failing && slices.Contains(step.Sets, g.Name)) {
			w.sets = append(w.sets, g)
		}
	}
	if cp := inv.ControlPlane; failing && step.ControlPlane && cp != nil && len(cp.Machines) > 0 {
		w.controlPlane = slices.MaxFunc(cp.Machines, byAge).Outdated
	}
	return w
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
