package lifecycle

import (
	"fmt"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/text"
)

// OneControlPlaneNode is the rule that no budget can loosen.
const OneControlPlaneNode = "one control-plane node is out at a time"

// Gate answers whether a deleting Machine may go. No other code takes a hook off one.
func Gate(m Machine, now time.Time) Decision {
	timeoutAt := m.timeoutAt()
	d := m.decide(m.cause(!timeoutAt.IsZero() && !now.Before(timeoutAt)))
	if d.Action != Release && d.Cause != UnderMaintenance && d.Cause != BeingReplaced {
		d.TimeoutAt = timeoutAt
	}
	return d
}

// cause is the table of precedence: the first rule that applies decides.
func (m *Machine) cause(timedOut bool) Cause {
	started, hooked := !m.DrainStartedAt.IsZero(), m.Hooks.Any()
	switch {
	case !m.Managed:
		return Unmanaged
	case m.InfrastructureGone:
		return InfrastructureGone
	case len(m.Maintenances) > 0 && hooked && !m.Overridden:
		return UnderMaintenance
	case m.NodeName == "":
		return NoNode
	case m.Node == Gone:
		return NodeGone
	case m.Hooks.PreDrain && m.AtPreTerminate:
		return SkippedByClusterAPI
	case !hooked:
		return HooksGone
	case m.Paused:
		return Paused
	case m.awaitsReplacement() && !started:
		return BeingReplaced
	case timedOut:
		return TimedOut
	case m.clusterHold() != nil:
		return ClusterHeld
	case len(m.OtherHooks) > 0 && !started:
		return OtherHooks // Their owners count on running before any drain.
	case m.Excluded && m.Role == ControlPlaneMember && m.Hooks.PreDrain && !started && !m.Unhealthy() && !m.ControlPlane.HasTurn:
		return ControlPlaneBusy // It asks for no drain, and so never meets the budgets.
	case m.Excluded:
		return Excluded
	case m.DrainedAt == "" || m.Node == Unobserved:
		return NotDrained
	default:
		return NodeDrained
	}
}

// awaitsReplacement reports whether the Machine's node is to serve, or to be drained by its maintenance, before it
// goes. One that has failed serves nobody, and its host may be the one that the new Machine needs.
func (m *Machine) awaitsReplacement() bool {
	return m.Hooks.PreDrain && !m.Overridden && !m.Unhealthy() && (m.Replacement.Awaited != "" && m.Role == Worker || m.Replacement.DrainedBy != "")
}

// clusterHold returns the part of the cluster's hold that keeps the Machine, or nil.
func (m *Machine) clusterHold() *v1alpha1.Wait {
	switch {
	case !m.Hold.Held() || !m.Rollout || m.Overridden || m.Unhealthy() || !m.Hooks.PreDrain || !m.DrainStartedAt.IsZero():
		return nil
	case m.Role == ControlPlaneMember && m.ControlPlane.canWait():
		// A maintenance waits for a control plane that rolls, so the control plane must not wait for one.
		return m.Hold.ByRule
	case (m.Role == Worker || m.Role == FixedWorker) && !m.BlocksRepair:
		return kube.Wait(m.Hold.Reason, m.Hold.Message)
	default:
		return nil
	}
}

// timeoutAt returns when nodeDrainTimeoutSeconds passes, or zero. It runs from the start of the drain and,
// as in Cluster API, while the cluster cannot be reached; not while the Machine queues or is held otherwise.
func (m *Machine) timeoutAt() time.Time {
	start := m.DrainStartedAt
	if start.IsZero() || !m.OwnDrainStartedAt.IsZero() && m.OwnDrainStartedAt.Before(start) {
		start = m.OwnDrainStartedAt
	}
	heldOtherwise := len(m.OtherHooks) > 0 || m.clusterHold() != nil && (m.Hold.ForMaintenance || m.Hold.ByRule != nil)
	if start.IsZero() && m.Node == Unobserved && !heldOtherwise {
		start = m.UnobservedSince
	}
	if m.DrainTimeout <= 0 || start.IsZero() {
		return time.Time{}
	}
	return start.Add(m.DrainTimeout)
}

// decide says what each cause leads to.
func (m *Machine) decide(cause Cause) Decision {
	// A node that has begun to drain stays out until its Machine is gone.
	started := !m.DrainStartedAt.IsZero()
	release := func(reason, why string) Decision {
		return Decision{Action: Release, Cause: cause, Why: kube.Wait(reason, "released without waiting for a drain: "+why)}
	}
	d := Decision{Action: Hold, Cause: cause, Hooks: m.Hooks, Requests: started, Awaits: Outside, Blocks: m.blocks()}
	switch cause {
	case Unmanaged:
		d = release(v1alpha1.SkippedReason, "drydock does not manage the Machine's drain")
	case InfrastructureGone:
		d = release(v1alpha1.SkippedReason, "the Machine's infrastructure is gone")
	case UnderMaintenance:
		d.Held = kube.Wait(v1alpha1.MaintenanceReason, "its node is out for "+text.List(m.Maintenances, 3))
		d.Why = kube.Wait(v1alpha1.HeldReason, fmt.Sprintf("the Machine is kept, because %s; it goes when the node is handed back, or if %s is set on the Machine",
			d.Held.Message, v1alpha1.SkipHoldUntilAnnotation))
		d.Awaits, d.Detach = Maintenance, m.Role == Worker
		if d.Detach {
			d.Blocks = 0
		} else if m.Role != Standalone {
			d.Blocks = Rollout | Repair
		}
	case NoNode:
		d = release(v1alpha1.SkippedReason, "the Machine never had a Node")
	case NodeGone:
		d = release(v1alpha1.NodeGoneReason, fmt.Sprintf("Node %s is gone", m.NodeName))
	case SkippedByClusterAPI:
		d = release(v1alpha1.SkippedReason, "Cluster API skipped the drain, because the control plane is going or gone")
	case HooksGone:
		d = Decision{Action: Release, Cause: cause, Requests: started}
	case Paused:
	case BeingReplaced:
		d.Why = kube.Wait(v1alpha1.HeldReason, fmt.Sprintf("the Machine goes when %s has drained its node", m.Replacement.DrainedBy))
		if m.Replacement.Awaited != "" && m.Role == Worker {
			d.Why = kube.Wait(v1alpha1.WaitingForReplacementReason,
				fmt.Sprintf("%s; %s on the Machine has it drained now", m.Replacement.Awaited, v1alpha1.SkipHoldUntilAnnotation))
		}
		if d.Detach = m.Replacement.First && m.Role == Worker; d.Detach {
			d.Blocks = 0
		}
	case TimedOut:
		// The request has the only record of the start, until the hooks are gone.
		d = release(v1alpha1.TimedOutReason, "the Machine's nodeDrainTimeoutSeconds has passed")
		d.Requests = started
	case ClusterHeld:
		d.Held = m.clusterHold()
		d.Why = kube.Wait(v1alpha1.HeldReason, fmt.Sprintf("the rollout is held: %s; %s on the Machine lets it go", d.Held.Message, v1alpha1.SkipHoldUntilAnnotation))
		// A control plane that is held is not rolling, so no maintenance waits for it.
		d.Blocks &^= Maintenance
		if m.Role != ControlPlaneMember && m.Hold.ForMaintenance {
			d.Awaits |= Maintenance
		}
	case OtherHooks:
		d.Why = kube.Wait(v1alpha1.WaitingForHookReason, "the drain starts when other owners' pre-drain hooks are gone: "+text.List(m.OtherHooks, 3))
	case ControlPlaneBusy:
		d.Why = kube.Wait(v1alpha1.ControlPlaneReason, OneControlPlaneNode+": "+text.List(m.ControlPlane.Ahead, 3))
		d.Awaits, d.Blocks = Maintenance|Outside, d.Blocks&^Maintenance
	case Excluded:
		d = release(v1alpha1.SkippedReason, "the Machine has the annotation "+clusterv1.ExcludeNodeDrainingAnnotation)
	case NotDrained:
		d.Action, d.Requests = Drain, true
	case NodeDrained:
		d = Decision{Action: Release, Cause: cause, Requests: true, Why: kube.Wait(string(v1alpha1.NodeDrained), fmt.Sprintf("Node %s is empty", m.NodeName))}
		// The last hook stays until Cluster API is there, because pods can arrive while it waits for volumes.
		d.Hooks.PreTerminate = m.Hooks.PreTerminate && m.DrainedAt != v1alpha1.HookPreTerminate
	}
	return d
}

// blocks returns what cannot happen while the Machine is in its group.
func (m *Machine) blocks() Activities {
	switch {
	case m.Role == Standalone:
		return 0
	case m.Role == ControlPlaneMember:
		return Rollout | Repair | Maintenance
	case m.BlocksRepair:
		return Rollout | Repair
	default:
		return Rollout
	}
}
