package scheduler

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/text"
)

const (
	// maxListed is how many policies the status lists, and how many sources and holds of each kind.
	maxListed = 100
	// detachTime is how long after its deletion a held worker may still be in its MachineSet without that
	// being called a stall.
	detachTime = 30 * time.Second
)

// heldMachines lists the Machines that are kept because their nodes are out for maintenance.
func heldMachines(deletions []*deletion, c *clock) []v1alpha1.Hold {
	var holds []v1alpha1.Hold
	for _, d := range deletions {
		if d.decision.Cause != lifecycle.UnderMaintenance {
			continue
		}
		var stalls string
		if d.Owner != nil && (d.decision.Blocks.Has(lifecycle.Rollout) || d.decision.Detach && !d.Detached && c.passed(d.DeletionTimestamp.Add(detachTime))) {
			stalls = d.Owner.Root().String()
		}
		for _, m := range d.maintenances {
			holds = append(holds, v1alpha1.Hold{
				Reason: v1alpha1.MaintenanceReason, Source: m.Source, Name: text.Clip(m.Name, 317), Machine: d.Name, Stalls: stalls,
				Message: text.Clip(fmt.Sprintf("Machine %s is deleted, and kept while node %s is out for %s", d.Name, d.facts.NodeName, hold.Name(m.Source, m.Name)), 1024),
			})
		}
	}
	return holds
}

// status returns the ClusterMaintenance's. What cannot be seen now stays as it was.
func status(in Input, inv *inventory.Inventory, groups *groupCounts, active []v1alpha1.ActiveMaintenance, h hold.Hold, machines []v1alpha1.Hold,
	note string, s *scope,
) v1alpha1.ClusterMaintenanceStatus {
	own := slices.DeleteFunc(slices.Clone(active), func(a v1alpha1.ActiveMaintenance) bool { return a.Source != v1alpha1.OwnSource })
	out := v1alpha1.ClusterMaintenanceStatus{
		Policies: first(s.policies).Names(), Active: slices.Concat(first(own), foreignOf(active)), Holds: slices.Concat(first(h.Causes), first(machines)),
		Sources: in.Previous.Sources, Groups: in.Previous.Groups,
	}
	if opening := s.rules.Calendars().NextOpening(in.Now); opening.After(in.Now) {
		out.NextOpening = new(metav1.NewTime(opening).Rfc3339Copy())
	}
	underMaintenance := kube.Condition("", false, v1alpha1.NoneReason, "")
	waiting := meta.FindStatusCondition(in.Cluster.Status.Conditions, v1alpha1.CAPIRolloutWaitingCondition)
	if groups != nil {
		out.Sources, out.Groups, underMaintenance, waiting = first(in.Foreign.APIs), groups.listed, groups.cluster.condition(), groups.rolloutWaiting
	}
	// Unlike the Cluster's condition, this one counts an active request that has no node.
	if len(active) > 0 && underMaintenance.Status != metav1.ConditionTrue {
		underMaintenance = kube.Condition("", true, v1alpha1.MaintenanceReason, text.Count(len(active), "active request"))
	}
	underMaintenance.Type = v1alpha1.UnderMaintenanceCondition
	rolloutWaiting := kube.Condition(v1alpha1.RolloutWaitingCondition, false, v1alpha1.NoneReason, "")
	if waiting != nil {
		rolloutWaiting = kube.Condition(v1alpha1.RolloutWaitingCondition, true, waiting.Reason, waiting.Message)
	}
	var repair hold.Repair
	if h.Held() {
		repair = hold.RepairOf(inv, s.isObserved())
	}
	out.Yields = repair.Yields
	out.Conditions = []metav1.Condition{s.observed, underMaintenance, rolloutHeld(h, inv, active, note, s, in.Now), rolloutWaiting, scaleBlocked(repair, machines)}
	return out
}

func first[S ~[]T, T any](items S) S { return items[:min(len(items), maxListed)] }

// rolloutHeld has the note as its message where nothing holds.
func rolloutHeld(h hold.Hold, inv *inventory.Inventory, active []v1alpha1.ActiveMaintenance, note string, s *scope, now time.Time) metav1.Condition {
	condition := func(held bool, reason, message string) metav1.Condition {
		return kube.Condition(v1alpha1.RolloutHeldCondition, held, reason, message)
	}
	switch until, overridden := policy.OverriddenUntil(s.cluster, now); {
	case h.Held():
		return condition(true, h.Reason, h.Message)
	case overridden && s.enforced:
		return condition(false, v1alpha1.OverriddenReason, fmt.Sprintf("%s lifts the Cluster's holds until %s", v1alpha1.SkipHoldUntilAnnotation, text.Time(until)))
	case len(s.policies) > len(s.rules):
		return condition(false, v1alpha1.ObserveOnlyReason, wouldDo(hold.Of(s.holdFacts(s.policies, active), now), inv, s.policies))
	default:
		return condition(false, v1alpha1.NotHeldReason, note)
	}
}

// wouldDo says what would be different if the policies that only observe were enforced.
func wouldDo(h hold.Hold, inv *inventory.Inventory, policies policy.Set) string {
	message := "in mode Enforce, upgrades and rollouts would go on"
	if h.Held() {
		message = "in mode Enforce, upgrades and rollouts would be held: " + h.Message
	}
	outdated := 0
	for _, n := range inv.Nodes {
		if n.Outdated {
			outdated++
		}
	}
	if effect := policies.OutdatedEffect(); outdated > 0 && effect != "" {
		message += fmt.Sprintf("; %s would have the taint %s:%s", text.Count(outdated, "node"), v1alpha1.OutdatedTaint, effect)
	}
	return message
}

func scaleBlocked(repair hold.Repair, machines []v1alpha1.Hold) metav1.Condition {
	if i := slices.IndexFunc(machines, func(h v1alpha1.Hold) bool { return h.Stalls != "" }); i >= 0 {
		return kube.Condition(v1alpha1.ScaleBlockedCondition, true, v1alpha1.MaintenanceReason, fmt.Sprintf(
			"%s, which stalls the rollout and the repair of %s. Hand the node back, or set %s on the Machine to have it destroyed",
			machines[i].Message, machines[i].Stalls, v1alpha1.SkipHoldUntilAnnotation))
	}
	if repair.Stuck != "" {
		return kube.Condition(v1alpha1.ScaleBlockedCondition, true, v1alpha1.UpgradeHeldReason, repair.Stuck)
	}
	return kube.Condition(v1alpha1.ScaleBlockedCondition, false, v1alpha1.NotBlockedReason, "")
}

// conditions returns drydock's for the Cluster and its groups. reporting is whether they have any.
func conditions(inv *inventory.Inventory, groups *groupCounts, status v1alpha1.ClusterMaintenanceStatus, reporting bool) map[Object][]metav1.Condition {
	cluster := inv.Objects.Cluster
	key := Object{clusterv1.ClusterKind, cluster.Name}
	if !reporting {
		none := map[Object][]metav1.Condition{key: nil}
		for _, g := range inv.Groups {
			none[Object{g.Kind, g.Name}] = nil
		}
		return none
	}
	held := *meta.FindStatusCondition(status.Conditions, v1alpha1.RolloutHeldCondition)
	held.Type = v1alpha1.CAPIRolloutHeldCondition
	if groups == nil {
		last := cluster.Status.Conditions
		return map[Object][]metav1.Condition{
			key: slices.Concat(keep(last, v1alpha1.CAPIUnderMaintenanceCondition), keep(last, v1alpha1.CAPIRolloutWaitingCondition), []metav1.Condition{held}),
		}
	}
	all := groups.conditions
	if all[key] = []metav1.Condition{groups.cluster.condition(), held}; groups.rolloutWaiting != nil {
		all[key] = append(all[key], *groups.rolloutWaiting)
	}
	return all
}
