package lifecycle

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

// Node is what is known of a node. Each caller fills in what it sees: the zero value of a field says nothing.
type Node struct {
	// Drain is the node's NodeDrain as last written, or nil.
	Drain *v1alpha1.NodeDrain
	// Requests are those that want the node now, with what each has been granted.
	Requests []v1alpha1.DrainRequest
	// Found is the result of a new look at the node. Without one, the status of Drain stands.
	Found Finding

	Health  Health
	Marks   state.Marks
	Machine MachineState
	Foreign ForeignState
	// Unschedulable is whether the Node takes no new pods, whatever the cause.
	Unschedulable bool
	// UpdatingInPlace is whether its Machine is being updated in place, which may restart it at any moment.
	UpdatingInPlace bool
}

// Finding is what a look at a Node and its pods has found.
type Finding int

// The Findings.
const (
	// NoFinding means that there has been no new look.
	NoFinding Finding = iota
	// Inconclusive means that the look failed, and that no cordon is known to be missing.
	Inconclusive
	// Uncordoned means that the Node could not be written, and takes new pods.
	Uncordoned
	// Unshielded means that the Node is as wanted, and that its Machine is not yet kept from remediation.
	Unshielded
	// Marked means that Node and Machine are as wanted. It says nothing of the pods.
	Marked
	// PodsLeft means that pods must still leave, or that their evictions may not begin yet.
	PodsLeft
	// VolumesLeft means that the pods have left, and that some of their volumes are still attached.
	VolumesLeft
	// Empty means that the API server has confirmed that nothing is left.
	Empty
	// Missing means that the API server has confirmed that there is no such Node.
	Missing
)

// Health is the state of a Node object.
type Health int

// The Healths.
const (
	Unobserved Health = iota
	Gone
	NotReady
	Ready
)

// MachineState is the state of a node's Machine.
type MachineState int

// The MachineStates, in the order in which a Machine goes through them.
const (
	NoMachine MachineState = iota
	MachineLive
	// MachineWaiting is deleted, and its node is kept in service.
	MachineWaiting
	// MachineLeaving is deleted, and nothing of drydock's keeps its node in service any more.
	MachineLeaving
	// MachineDraining is leaving, and Cluster API itself is draining its node.
	MachineDraining
)

// ForeignState is how far other tools' maintenance of a node has come.
type ForeignState int

// The ForeignStates.
const (
	NoForeign ForeignState = iota
	// ForeignEnded has ended since the node was last looked at.
	ForeignEnded
	ForeignActive
	ForeignCordoned
	ForeignDrained
)

// State is where a node stands, and what follows from that.
type State struct {
	Step Step
	// Action is the most that any request has been granted: what to do to the node.
	Action v1alpha1.Action
	// Drained is whether the node is Out under the NodeDrain's present spec, so that this may be acted on.
	Drained bool
	// ReturningSince is set from when the node is given back until it is in service. It may be Queued again meanwhile.
	ReturningSince *metav1.Time
	// ReturnBy is when a returning node is no longer waited for.
	ReturnBy time.Time

	// Maintenance is how far the maintenance of any tool has come, or "". A deleting Machine's drain is none.
	Maintenance v1alpha1.NodePhase
	// InMaintenance is whether a maintenance of any tool has the node out of service now.
	InMaintenance bool
	// Shield is whether the node must be kept from remediation and from the autoscaler. One that only waits
	// for its turn is in service, and is repaired if it fails.
	Shield bool
	// KeepCordon is whether a cordon of drydock's stays although no request needs it.
	KeepCordon bool

	// Draining and Unavailable are whether the node takes a slot under maxDraining and maxUnavailable.
	Draining, Unavailable bool
	// OnlyCordoned is set if the node is Unavailable for no other reason than that it takes no new pods.
	OnlyCordoned Cordon
}

// Cordon is who keeps new pods off a node that is otherwise in service.
type Cordon int

// The Cordons.
const (
	NoCordon Cordon = iota
	// OwnCordon is that of a maintenance in the stage Cordon.
	OwnCordon
	// OtherCordon is anyone else's. The node may have been drained by hand.
	OtherCordon
)

// OutForMaintenance reports whether a maintenance of any tool has the node, or it has yet to return from one.
func (s *State) OutForMaintenance() bool { return s.InMaintenance || s.ReturningSince != nil }

// Advance returns a node's state.
func Advance(n Node, now time.Time) State {
	s := State{Action: Granted(n.Requests)}
	if s.Action == v1alpha1.ActionWait {
		if s.ReturningSince = n.returningSince(now); s.ReturningSince != nil {
			s.ReturnBy = s.ReturningSince.Add(returnTimeout)
		}
	}
	s.Step = n.step(s.Action, s.ReturningSince != nil)
	s.Drained = s.Step == Out && (n.Found == Empty || n.Found == Missing || n.Found == NoFinding && n.Drain.IsDrained())

	foreign, leaving := n.Foreign >= ForeignActive, n.Machine >= MachineLeaving
	s.Maintenance = n.maintenancePhase(&s)
	s.InMaintenance = foreign || GrantedTo(v1alpha1.RequestNodeMaintenance, n.Requests) != v1alpha1.ActionWait
	s.Shield = s.InMaintenance || now.Before(s.ReturnBy) || s.ReturningSince != nil && n.Health != Unobserved
	s.KeepCordon = foreign || leaving

	// The marks outlast a grant until its evictions have stopped.
	drains := s.Action == v1alpha1.ActionDrain || n.Marks.Action == v1alpha1.ActionDrain
	s.Draining = (drains || n.Machine == MachineDraining) && !s.Drained && !n.exempt()
	s.Unavailable = drains || s.ReturningSince != nil || foreign || leaving || n.Health != Ready || n.UpdatingInPlace
	switch {
	case s.Unavailable:
	case s.Action == v1alpha1.ActionCordon:
		s.Unavailable, s.OnlyCordoned = true, OwnCordon
	case n.Unschedulable:
		s.Unavailable, s.OnlyCordoned = true, OtherCordon
	}
	return s
}

// exempt reports whether the node's drain was granted without a slot, and still needs none.
func (n *Node) exempt() bool {
	remaining, _ := RemainingPods(n.Drain)
	exemption := Exemption(n.Requests)
	return exemption == v1alpha1.ExemptUnhealthy || exemption == v1alpha1.ExemptEmpty && remaining == 0
}

func (n *Node) maintenancePhase(s *State) v1alpha1.NodePhase {
	asked := slices.ContainsFunc(n.Requests, func(r v1alpha1.DrainRequest) bool { return r.Kind == v1alpha1.RequestNodeMaintenance })
	switch granted := GrantedTo(v1alpha1.RequestNodeMaintenance, n.Requests); {
	case granted == v1alpha1.ActionDrain:
		return s.Step.Phase()
	case n.Foreign == ForeignDrained:
		return v1alpha1.NodeDrained
	case granted == v1alpha1.ActionCordon, n.Foreign == ForeignCordoned:
		return v1alpha1.NodeCordoned
	case asked, n.Foreign == ForeignActive:
		return v1alpha1.NodePending
	case s.ReturningSince != nil:
		return v1alpha1.NodeReturning
	default:
		return ""
	}
}

// RemainingPods returns how many pods must still leave a NodeDrain's node, and whether that is known.
func RemainingPods(d *v1alpha1.NodeDrain) (int32, bool) {
	if d == nil || d.Status.Pods == nil || d.Status.ObservedGeneration != d.Generation {
		return 0, false
	}
	return d.Status.Pods.Remaining, true
}
