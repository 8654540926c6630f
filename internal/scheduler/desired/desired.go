// Package desired carries a cluster's one decision to the reconcilers that act on it. The desired state lives
// in the leader's memory only: each term derives it anew, and an object that has none is not touched.
package desired

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/state"
)

// Node is what a node should look like. The zero value asks for nothing of drydock's on it.
type Node struct {
	// Suspended, if set, is why the node must be neither edited nor drained for now. The other fields,
	// but for Drain, then mean nothing.
	Suspended *v1alpha1.Wait

	// Drain is the node's NodeDrain as last written, or nil. Its UID, generation and spec are newer than
	// any cache; it has no status and no annotations. It is shared and must not be changed.
	Drain *v1alpha1.NodeDrain

	// Machine names the node's Machine while there is a request for the node, if it has one.
	Machine string
	// WaitingFor is why Drain has not been granted all that is asked, or is still returning.
	WaitingFor *v1alpha1.Wait

	// Taints are all of drydock's taints that the node should have.
	Taints []corev1.Taint

	// KeepCordon keeps a cordon of drydock's in place after Drain has let go of it, because another
	// tool's maintenance wants the node or its Machine is going. It never causes a cordon.
	KeepCordon bool

	// Shield keeps the autoscaler from removing the node.
	Shield bool

	// Planned is whether an Idle NodeMaintenance names the node.
	Planned bool

	// ScheduledAt is when the first Scheduled NodeMaintenance that will drain the node starts, or zero.
	// ScheduledBy is its name.
	ScheduledAt time.Time
	ScheduledBy string
}

// Machine is what a Machine should look like.
type Machine struct {
	// UID tells the Machine from a later one of the same name.
	UID types.UID

	// Hooks are those that should be there. A deleting Machine only ever loses hooks.
	lifecycle.Hooks
	// SkipDrain keeps Cluster API from draining the node a second time.
	SkipDrain bool
	// Detach, if set, is the group to take the Machine out of.
	Detach *state.Group

	// Replacement is the annotation that it should have, or nil. Delete is whether to delete it, once it has that.
	Replacement *state.Replacement
	Delete      bool

	// Shield keeps MachineHealthCheck from remediating the Machine.
	Shield bool

	// Conditions are all of drydock's conditions that the Machine should have.
	Conditions []metav1.Condition
}

// Cluster is the desired state of everything in one cluster, by name.
type Cluster struct {
	Nodes    map[string]Node
	Machines map[string]Machine
}

// Key names a node or a Machine of a cluster.
type Key struct {
	Cluster types.NamespacedName
	Name    string
}
