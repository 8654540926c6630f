package lifecycle

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// returnTimeout is how long a node that was given back keeps its shields and its slot without being Ready.
const returnTimeout = 10 * time.Minute

// Step is one step of a node's time out of service.
type Step int

// The Steps, in order. A pod that lands on a node that is Out takes it back to Evicting.
const (
	// InService is wanted by nobody.
	InService Step = iota
	// Queued waits for budgets and holds to give it a turn, and then for its cordon.
	Queued
	// Cordoned takes no new pods. If it is to be drained, it waits until its shields are seen.
	Cordoned
	// Evicting lasts until a live read finds no pod that must leave.
	Evicting
	// Detaching waits for the volumes of the pods that left.
	Detaching
	// Out may be switched off. It lasts until the last request leaves.
	Out
	// Returning has been given back, and lasts until the node is Ready.
	Returning
)

// Phase returns the step as a status shows it, or "" for InService.
func (s Step) Phase() v1alpha1.NodePhase {
	return [...]v1alpha1.NodePhase{
		Queued: v1alpha1.NodePending, Cordoned: v1alpha1.NodeCordoned, Evicting: v1alpha1.NodeDraining,
		Detaching: v1alpha1.NodeDraining, Out: v1alpha1.NodeDrained, Returning: v1alpha1.NodeReturning,
	}[s]
}

// reported returns the step that a NodeDrain's status shows.
func reported(d *v1alpha1.NodeDrain) Step {
	if d == nil {
		return InService
	}
	switch d.Status.Phase {
	case v1alpha1.NodeCordoned:
		return Cordoned
	case v1alpha1.NodeDraining:
		if slices.ContainsFunc(d.Status.Blockers, func(b v1alpha1.Blocker) bool { return b.Cause == v1alpha1.BlockerVolumeAttached }) {
			return Detaching
		}
		return Evicting
	case v1alpha1.NodeDrained:
		if d.Spec.Action != v1alpha1.ActionDrain {
			return Cordoned // The status is from before the drain was called off.
		}
		return Out
	default:
		return Queued
	}
}

func (n *Node) step(action v1alpha1.Action, returning bool) Step {
	// A look that has failed takes no step, forward or back.
	last, isNews := reported(n.Drain), n.Found > Inconclusive
	switch {
	case len(n.Requests) == 0 && returning:
		return Returning
	case len(n.Requests) == 0:
		return InService
	case n.Found == Missing:
		return Out
	case action == v1alpha1.ActionWait:
		return Queued
	case action == v1alpha1.ActionCordon && (n.Found == Uncordoned || !isNews && last < Cordoned):
		return Queued
	case action == v1alpha1.ActionCordon, n.Found == Unshielded:
		return Cordoned
	case n.Found == Empty:
		return Out
	case n.Found == VolumesLeft:
		return Detaching
	case isNews:
		return Evicting
	default:
		return max(last, Evicting)
	}
}

// returningSince returns since when a node that has been granted nothing is on its way back, or nil.
func (n *Node) returningSince(now time.Time) *metav1.Time {
	var last v1alpha1.NodeDrainSpec
	if n.Drain != nil {
		last = n.Drain.Spec
	}
	if last.ReturningSince == nil {
		// The node of a deleted Machine does not come back, and another tool's is followed only while it is down.
		leftDown := n.Foreign == ForeignEnded && n.Drain == nil && n.Machine == MachineLive && (n.Health == NotReady || n.Health == Gone)
		if leftDown || GrantedTo(v1alpha1.RequestNodeMaintenance, last.Requests) != v1alpha1.ActionWait {
			return new(metav1.NewTime(now).Rfc3339Copy())
		}
		return nil
	}
	switch overdue := !now.Before(last.ReturningSince.Add(returnTimeout)); {
	case n.Health == Unobserved, n.Marks.Action != "", n.Marks.Cordon:
		return last.ReturningSince
	case n.Health == Ready, overdue, n.Machine >= MachineWaiting, n.Machine == NoMachine && n.Health == Gone:
		return nil
	default:
		return last.ReturningSince
	}
}
