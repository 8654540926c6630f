package scheduler

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/state"
)

// gateFacts returns what the gate must know of a deleting Machine, but for what depends on the other deletions.
func gateFacts(d *deletion, inv *inventory.Inventory, h hold.Hold, s *scope, c *clock) lifecycle.Machine {
	m := d.Machine
	infrastructure := meta.FindStatusCondition(m.Status.Conditions, clusterv1.MachineInfrastructureReadyCondition)
	exclusion, excluded := m.Annotations[clusterv1.ExcludeNodeDrainingAnnotation]
	facts := lifecycle.Machine{
		Managed:            s.enforced,
		Hooks:              lifecycle.HooksOf(m.Machine),
		OtherHooks:         otherPreDrainHooks(m),
		AtPreTerminate:     m.DeletionStep() == clusterv1.MachineDeletingWaitingForPreTerminateHookReason,
		InfrastructureGone: infrastructure != nil && infrastructure.Reason == clusterv1.MachineInfrastructureDeletedReason,
		Paused:             annotations.HasPaused(m),
		Excluded:           excluded && exclusion != v1alpha1.OwnerValue,
		Overridden:         c.overridden(m),

		NodeName:     m.Status.NodeRef.Name,
		Node:         health(m.Node, s),
		Failed:       m.Failed() || annotations.HasRemediateMachine(m),
		Maintenances: names(d.maintenances),

		Role: roleOf(m, inv),
		// One that has been replaced and drained already has nothing left that a hold could protect.
		Rollout: m.Outdated && m.Owner != nil && !m.Owner.Deleting && !metav1.HasAnnotation(m.ObjectMeta, clusterv1.DeleteMachineAnnotation) &&
			(!m.Detached || d.node == nil || d.node.granted() != v1alpha1.ActionDrain),
		Hold: h,

		DrainStartedAt:  drainStartedAt(d),
		DrainedAt:       d.drainedAt(s, c),
		DrainTimeout:    time.Duration(ptr.Deref(m.Spec.Deletion.NodeDrainTimeoutSeconds, 0)) * time.Second,
		UnobservedSince: slices.MaxFunc([]time.Time{m.DeletionTimestamp.Time, s.observed.LastTransitionTime.Time}, time.Time.Compare),
	}
	if facts.Replacement = d.replacementFacts(inv); deletedToReplace(m) != nil {
		// Its drain is a planned one, which no timeout of Cluster API's cuts short.
		facts.Rollout, facts.DrainTimeout = false, 0
	} else if r := replacingRequest(d.node); r != nil && r.spec().Action == v1alpha1.ActionDrain {
		// The maintenance waits for it to go, and so must not hold it.
		facts.Rollout = false
	}
	if m.Status.Deletion != nil {
		facts.OwnDrainStartedAt = m.Status.Deletion.NodeDrainStartTime.Time
	}
	if m.ControlPlane && inv.ControlPlane != nil {
		facts.ControlPlane = controlPlaneFacts(m, inv, c)
	}
	return facts
}

func otherPreDrainHooks(m *inventory.Machine) []string {
	var hooks []string
	for key := range m.Annotations {
		if strings.HasPrefix(key, clusterv1.PreDrainDeleteHookAnnotationPrefix) && key != v1alpha1.PreDrainHookAnnotation {
			hooks = append(hooks, key)
		}
	}
	slices.Sort(hooks)
	return hooks
}

// maintenancesOf returns those that have a Machine's node out of service. The node may be nil.
func maintenancesOf(m *inventory.Machine, n *node, active []v1alpha1.ActiveMaintenance, s *scope) []v1alpha1.ActiveMaintenance {
	var own []v1alpha1.ActiveMaintenance
	if n == nil {
		return nil
	}
	for _, r := range n.requests {
		if r.keepsMachine() {
			own = append(own, v1alpha1.ActiveMaintenance{Source: v1alpha1.OwnSource, Name: r.spec().Name})
		}
	}
	if own == nil && !s.isObserved() && replacingRequest(n) == nil && (hasOurShield(m.Machine) || wasUnderMaintenance(m)) {
		// Which of them has this node cannot be seen now.
		return slices.DeleteFunc(foreignOf(active), func(a v1alpha1.ActiveMaintenance) bool { return a.Name == "" })
	}
	return append(own, n.foreign...)
}

func roleOf(m *inventory.Machine, inv *inventory.Inventory) lifecycle.Role {
	switch {
	case m.ControlPlane:
		return lifecycle.ControlPlaneMember
	case m.Detached:
		return lifecycle.Worker
	case m.Owner == nil:
		return lifecycle.Standalone
	case m.Owner.Kind == inventory.KindPool:
		return lifecycle.PoolMember
	case inv.AnySetSelects(state.DetachedLabels(m.Machine)):
		return lifecycle.FixedWorker
	default:
		return lifecycle.Worker
	}
}

// drainStartedAt returns when drydock began to drain a Machine's node for it, or zero.
func drainStartedAt(d *deletion) time.Time {
	n := d.node
	if n == nil {
		return time.Time{}
	}
	if r := n.previous().Request(v1alpha1.RequestMachine, d.Name); r != nil && r.StartedAt != nil {
		return r.StartedAt.Time
	}
	// The NodeDrain was deleted by hand while drydock was down, and no maintenance explains the marks.
	if at := n.facts.Marks.StartedAt; n.facts.Drain == nil && len(n.requests) == 0 && at != nil && !at.Before(d.DeletionTimestamp) {
		return at.Time
	}
	return time.Time{}
}
