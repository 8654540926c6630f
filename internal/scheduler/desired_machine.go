package scheduler

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// staleAfter is how long Machines keep their last NodeOperational while the cluster is not observed, so
// that a short outage does not rewrite them all twice.
const staleAfter = 2 * time.Minute

// returnGrace is how long a Machine does not show that its Ready node is Returning. That is usually over at once.
const returnGrace = 3 * time.Second

// desiredMachines leaves out those that are paused. reporting is whether they get conditions.
func desiredMachines(inv *inventory.Inventory, nodes nodeSet, deletions []*deletion, reporting bool, s *scope, c *clock) map[string]desired.Machine {
	all := make(map[string]desired.Machine, len(inv.Machines))
	for _, m := range inv.Machines {
		if annotations.HasPaused(m) {
			continue
		}
		n := nodes.of(m)
		// A shield stays while its reason cannot be seen. After clusterctl move, a Machine lacks its nodeRef at first.
		unknown := s.enforced && (!s.isObserved() || !m.Status.NodeRef.IsDefined())
		want := desired.Machine{
			UID: m.UID, Hooks: lifecycle.Hooks{PreDrain: s.enforced, PreTerminate: s.enforced},
			Shield: n != nil && n.shield(s) || unknown && hasOurShield(m.Machine),
		}
		want.Replacement, want.Delete = wantedReplacement(m, n)
		if reporting {
			want.Conditions = machineConditions(m, n, s, c)
		}
		all[m.Name] = want
	}
	for _, d := range deletions {
		if want, ok := all[d.Name]; ok {
			all[d.Name] = d.apply(want, s)
		}
	}
	return all
}

// apply adds the gate's decision to what a deleting Machine should look like.
func (d *deletion) apply(want desired.Machine, s *scope) desired.Machine {
	want.Hooks = d.decision.Hooks
	// Cluster API must not count the timeout again. Nor may it drain a detached Machine's node again: its
	// MachineDrainRules would miss the labels that the Machine has lost.
	want.SkipDrain = d.decision.Cause == lifecycle.TimedOut || d.decision.Cause == lifecycle.NodeDrained && d.Detached
	if d.decision.Detach && !d.Detached {
		want.Detach = &state.Group{MachineSet: d.Owner.Name, Outdated: d.Outdated}
		if d.Owner.Parent != nil {
			want.Detach.MachineDeployment = d.Owner.Parent.Name
		}
	}
	if held := d.decision.Held; held != nil {
		want.Conditions = append(want.Conditions, kube.Condition(v1alpha1.CAPIRolloutHeldCondition, true, held.Reason, held.Message))
	}
	switch why := d.decision.Why; {
	case d.decision.Cause == lifecycle.Unmanaged:
	case !d.facts.Hooks.Any():
		want.Conditions = append(want.Conditions, keep(d.Status.Conditions, v1alpha1.CAPIDrainedCondition)...)
	default:
		if why == nil {
			why = d.progress(s)
		}
		want.Conditions = append(want.Conditions, kube.Condition(v1alpha1.CAPIDrainedCondition, d.decision.Cause == lifecycle.NodeDrained, why.Reason, why.Message))
	}
	return want
}

// progress says how far the drain that the Machine asks for has come.
func (d *deletion) progress(s *scope) *v1alpha1.Wait {
	if !s.isObserved() || d.request == nil {
		return kube.Wait(v1alpha1.NotObservedReason,
			fmt.Sprintf("%s; the annotation %s lets the Machine go undrained", s.notObserved().Message, clusterv1.ExcludeNodeDrainingAnnotation))
	}
	if wait := d.request.waitingFor; d.request.waits() {
		if len(wait.SlotHolders) == 0 {
			return wait
		}
		return kube.Wait(wait.Reason, wait.Message+" (taken by "+text.List(wait.SlotHolders, 3)+")")
	}
	name := "NodeDrain " + v1alpha1.NodeDrainName(s.cluster.Name, d.node.Name)
	if drain := d.node.facts.Drain; drain != nil && meta.IsStatusConditionTrue(drain.Status.Conditions, v1alpha1.BlockedCondition) {
		return kube.Wait(v1alpha1.BlockedReason, name+" is blocked: "+meta.FindStatusCondition(drain.Status.Conditions, v1alpha1.BlockedCondition).Message)
	}
	return kube.Wait(string(v1alpha1.NodeDraining), name+" is moving the node's pods")
}

// machineConditions returns those that every Machine has. Its node may be nil.
func machineConditions(m *inventory.Machine, n *node, s *scope, c *clock) []metav1.Condition {
	if s.isObserved() {
		operational := inventory.NodeOperational(m.Status.NodeRef.IsDefined(), m.NodeObject())
		if shown := keep(m.Status.Conditions, v1alpha1.CAPIUnderMaintenanceCondition); n != nil && shown != nil && n.isBetweenPhases(shown[0], c) {
			return append(shown, operational)
		}
		return []metav1.Condition{underMaintenance(n), operational}
	}
	conditions := keep(m.Status.Conditions, v1alpha1.CAPIUnderMaintenanceCondition)
	switch {
	case !m.Status.NodeRef.IsDefined():
		return append(conditions, inventory.NodeOperational(false, nil))
	case !c.passed(s.observed.LastTransitionTime.Add(staleAfter)):
		return append(conditions, keep(m.Status.Conditions, v1alpha1.CAPINodeOperationalCondition)...)
	default:
		return append(conditions, metav1.Condition{
			Type: v1alpha1.CAPINodeOperationalCondition, Status: metav1.ConditionUnknown, Reason: v1alpha1.NotObservedReason,
			Message: fmt.Sprintf("Cluster %s is not observed", s.cluster.Name),
		})
	}
}

// isBetweenPhases reports whether a node's maintenance is in a phase that may pass at once, and is not worth a
// write to its Machine yet. shown is the condition that the Machine has.
func (n *node) isBetweenPhases(shown metav1.Condition, c *clock) bool {
	switch n.life.Maintenance {
	case v1alpha1.NodeDraining:
		return shown.Reason == string(v1alpha1.NodePending) && n.facts.Drain != nil && n.facts.Drain.Status.Phase == v1alpha1.NodePending
	case v1alpha1.NodeReturning:
		return shown.Status == metav1.ConditionTrue && n.isAlmostBack() && !c.passed(n.life.ReturningSince.Add(returnGrace))
	default:
		return false
	}
}

func underMaintenance(n *node) metav1.Condition {
	condition := func(isTrue bool, reason, message string) metav1.Condition {
		return kube.Condition(v1alpha1.CAPIUnderMaintenanceCondition, isTrue, reason, message)
	}
	switch {
	case n == nil || n.life.Maintenance == "" && len(n.plannedBy) == 0:
		return condition(false, v1alpha1.NoneReason, "")
	case n.life.Maintenance == "":
		return condition(false, v1alpha1.PlannedReason, "planned in "+text.List(slices.Sorted(slices.Values(n.plannedBy)), 3))
	case n.life.Maintenance == v1alpha1.NodeReturning:
		return condition(true, string(n.life.Maintenance), "given back, and not in service yet")
	}
	var own []string
	for i := range n.facts.Requests {
		if r := &n.facts.Requests[i]; r.Kind == v1alpha1.RequestNodeMaintenance {
			own = append(own, hold.Name(v1alpha1.OwnSource, r.Name))
		}
	}
	return condition(true, string(n.life.Maintenance), "wanted by "+text.List(append(own, names(n.foreign)...), 3))
}

// keep returns the condition of a type, if there is one, as a wanted condition.
func keep(conditions []metav1.Condition, conditionType string) []metav1.Condition {
	if c := meta.FindStatusCondition(conditions, conditionType); c != nil {
		return []metav1.Condition{{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message}}
	}
	return nil
}

// anyMachineGoes reports whether a Machine is to be deleted, to lose a hook, or to leave its group.
func anyMachineGoes(inv *inventory.Inventory, wanted map[string]desired.Machine) bool {
	return slices.ContainsFunc(inv.Machines, func(m *inventory.Machine) bool {
		want, decided := wanted[m.Name]
		if !decided || !want.Delete && want.Detach == nil && want.PreDrain && want.PreTerminate {
			return false
		}
		has := lifecycle.HooksOf(m.Machine)
		return want.Delete || want.Detach != nil || has.PreDrain && !want.PreDrain || has.PreTerminate && !want.PreTerminate
	})
}
