package lifecycle

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
)

// Machine is what the gate knows of a deleting Machine.
type Machine struct {
	// Managed is whether drydock holds and drains the Machines of its cluster. It does not in a Cluster that
	// is being deleted.
	Managed bool
	// Hooks are those of drydock's that it still has, and OtherHooks other owners' pre-drain hooks.
	Hooks      Hooks
	OtherHooks []string
	// AtPreTerminate is whether Cluster API waits at the pre-terminate hooks.
	AtPreTerminate     bool
	InfrastructureGone bool
	Paused             bool
	// Excluded is whether someone has asked that its node not be drained.
	Excluded bool
	// Overridden is whether the Machine's own override is in force.
	Overridden bool

	// NodeName is "" if it never had a node.
	NodeName string
	Node     Health
	// Failed is whether a MachineHealthCheck or a person has found it unhealthy.
	Failed bool
	// Maintenances name those, of any tool, that have its node out of service.
	Maintenances []string

	// Replacement is set if a maintenance has deleted it to have it replaced.
	Replacement Replacement

	Role Role
	// Rollout is whether a rollout has deleted it, as opposed to a person, a scale-down or its owner's deletion.
	Rollout bool
	// Hold is its cluster's, unless the Cluster is overridden.
	Hold hold.Hold
	// BlocksRepair is whether a worker keeps a failed sibling from being replaced for as long as it is there.
	BlocksRepair bool
	// ControlPlane is set for the Role ControlPlaneMember.
	ControlPlane ControlPlane

	// DrainStartedAt is when drydock began to drain its node for it, and OwnDrainStartedAt when Cluster API did.
	DrainStartedAt, OwnDrainStartedAt time.Time
	// DrainedAt is the hook at which its node has been found empty for it, or "".
	DrainedAt v1alpha1.MachineHook
	// DrainTimeout is its nodeDrainTimeoutSeconds, or 0.
	DrainTimeout time.Duration
	// UnobservedSince is since when it has been deleted and its node Unobserved.
	UnobservedSince time.Time
}

// Replacement is what must happen before a Machine that a maintenance has deleted may go.
type Replacement struct {
	// First is whether its new Machine is to come while it is held.
	First bool
	// Awaited, if set, says why the new Machine is not there yet.
	Awaited string
	// DrainedBy, if set, names the maintenance that has yet to drain its node.
	DrainedBy string
}

// Hooks are drydock's two hooks on a Machine.
type Hooks struct{ PreDrain, PreTerminate bool }

// HooksOf returns those that a Machine has.
func HooksOf(m *clusterv1.Machine) Hooks {
	return Hooks{
		PreDrain:     metav1.HasAnnotation(m.ObjectMeta, v1alpha1.PreDrainHookAnnotation),
		PreTerminate: metav1.HasAnnotation(m.ObjectMeta, v1alpha1.PreTerminateHookAnnotation),
	}
}

// Any reports whether Cluster API will wait for drydock at all.
func (h Hooks) Any() bool { return h.PreDrain || h.PreTerminate }

// Role is what a Machine is to its group.
type Role int

// The Roles.
const (
	// Standalone belongs to no group.
	Standalone Role = iota
	// Worker is in a MachineSet that it can be taken out of, or has been.
	Worker
	// FixedWorker is in a MachineSet that selects it by labels which are not drydock's to remove.
	FixedWorker
	// PoolMember is in a MachinePool, whose provider waits for no hold of a rollout.
	PoolMember
	// ControlPlaneMember keeps its control plane from scaling and healing for as long as it is being deleted.
	ControlPlaneMember
)

// ControlPlane is the state of a deleting member's control plane.
type ControlPlane struct {
	// Members is how many there are and are meant to be, whichever is less.
	Members        int
	SameVersion    bool
	OthersHealthy  bool
	CertificateDue bool
	// HasTurn is whether no other member is out of service for planned work. If not, Ahead names those.
	HasTurn bool
	Ahead   []string
}

// canWait reports whether it is harmless to keep the control plane in the middle of its rollout.
func (c ControlPlane) canWait() bool {
	return c.Members >= 3 && c.SameVersion && c.OthersHealthy && !c.CertificateDue
}

// Unhealthy looks at the node too, because a Machine that is already deleting is never marked for remediation.
func (m *Machine) Unhealthy() bool { return m.Failed || m.Node == NotReady || m.Node == Gone }

// Action is the gate's answer.
type Action int

// The Actions.
const (
	// Hold keeps the Machine's hooks, and begins no drain for it.
	Hold Action = iota
	// Drain keeps its hooks, and asks for its node's drain.
	Drain
	// Release removes the hook at which it waits.
	Release
)

// Cause is the rule of the gate that has decided.
type Cause int

// The Causes, in their order of precedence.
const (
	Unmanaged Cause = iota
	InfrastructureGone
	UnderMaintenance
	NoNode
	NodeGone
	SkippedByClusterAPI
	HooksGone
	Paused
	BeingReplaced
	TimedOut
	ClusterHeld
	OtherHooks
	ControlPlaneBusy
	Excluded
	NotDrained
	NodeDrained
)

// Activities is a set of things that go on in a cluster.
type Activities uint8

// The Activities.
const (
	// Rollout is that of the Machine's own group.
	Rollout Activities = 1 << iota
	// Repair is the replacement of failed Machines in the Machine's own group.
	Repair
	// Maintenance is the progress of the cluster's maintenances to their end.
	Maintenance
	// Outside is what no Machine can hold up: time, people, other controllers, the cluster's API server.
	Outside
)

// Has reports whether any of some activities is in the set.
func (a Activities) Has(some Activities) bool { return a&some != 0 }

// Decision is what becomes of a deleting Machine.
type Decision struct {
	Action Action
	Cause  Cause
	// Why is the reason and message of the Machine's condition drydock.dev/Drained. It is nil where that is
	// for the queue or the drain to say, or has been said.
	Why *v1alpha1.Wait
	// Held is the reason and message of drydock.dev/RolloutHeld, or nil.
	Held *v1alpha1.Wait
	// Awaits is what the Machine waits for, and Blocks what it keeps from happening meanwhile.
	Awaits, Blocks Activities

	// Hooks are those that stay.
	Hooks Hooks
	// Requests is whether the Machine has a request on its node.
	Requests bool
	// Detach is whether to take it out of its MachineSet, so that a replacement comes.
	Detach bool
	// TimeoutAt is when its drain times out, if that is running.
	TimeoutAt time.Time
}
