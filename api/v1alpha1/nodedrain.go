package v1alpha1

import (
	"crypto/sha256"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// MaxRequests is how many requests one NodeDrain holds. Further ones wait for room.
const MaxRequests = 64

// MaxMaintenancesPerNode leaves one request of each NodeDrain for the node's Machine.
const MaxMaintenancesPerNode = MaxRequests - 1

// NodeDrain is one node's drain, however many ask for it. drydock writes its spec and status; people
// only annotate it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=drydock,shortName=ndrain
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=`.spec.clusterName`
// +kubebuilder:selectablefield:JSONPath=`.spec.nodeName`
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterName`
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.spec.nodeName`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Pods",type=integer,JSONPath=`.status.pods.remaining`
// +kubebuilder:printcolumn:name="Waiting for",type=string,JSONPath=`.status.waitingFor.reason`
// +kubebuilder:printcolumn:name="Blocker",type=string,JSONPath=`.status.blockers[0].cause`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeDrain struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is who wants the node, and what they have been granted.
	// +required
	Spec NodeDrainSpec `json:"spec,omitzero"`

	// status is how far the drain has come.
	// +optional
	Status NodeDrainStatus `json:"status,omitzero"`
}

// NodeDrainName returns the name of a node's NodeDrain: <cluster>.<node>, with a hash at the end where
// that would be ambiguous or too long.
func NodeDrainName(cluster, node string) string {
	name := cluster + "." + node
	if len(name) <= validation.DNS1123SubdomainMaxLength && !strings.Contains(cluster, ".") {
		return name
	}
	sum := sha256.Sum256([]byte(cluster + "/" + node))
	return fmt.Sprintf("%s-%x", strings.TrimRight(name[:min(len(name), 240)], ".-"), sum[:6])
}

// NodeDrainSpec is who wants a node, and what they have been granted.
type NodeDrainSpec struct {
	// clusterName is the node's Cluster.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change"
	ClusterName string `json:"clusterName,omitempty"`

	// nodeName is the node.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change"
	NodeName string `json:"nodeName,omitempty"`

	// requests are the NodeMaintenances and the deleting Machine that want the node.
	// +optional
	// +listType=map
	// +listMapKey=kind
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Requests []DrainRequest `json:"requests,omitempty"`

	// action is the most that any request has been granted.
	// +required
	Action Action `json:"action,omitempty"`

	// returningSince is when the node, having been out of service, was given back.
	// +optional
	ReturningSince *metav1.Time `json:"returningSince,omitempty"`
}

// Request returns the request of the given object, or nil.
func (s *NodeDrainSpec) Request(kind RequestKind, name string) *DrainRequest {
	for i := range s.Requests {
		if r := &s.Requests[i]; r.Kind == kind && r.Name == name {
			return r
		}
	}
	return nil
}

// DrainRequest is one object's request for a node.
type DrainRequest struct {
	// kind is the kind of the object that asks.
	// +required
	Kind RequestKind `json:"kind,omitempty"`

	// name is its name.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// action is what it has been granted.
	// +required
	Action Action `json:"action,omitempty"`

	// queuedAt is its place in the queue. A Machine at pre-terminate queues anew after a restart or an outage.
	// +required
	QueuedAt metav1.Time `json:"queuedAt,omitzero"`

	// startedAt is when it was granted Drain. The timeout of its first attempt is counted from then.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// replacingSince is when its turn came under replacement: First. The node's Machine is then deleted, and
	// Drain is granted once the new one is Available.
	// +optional
	ReplacingSince *metav1.Time `json:"replacingSince,omitempty"`

	// exemption is why it was granted Drain without a slot in the budgets.
	// +optional
	Exemption Exemption `json:"exemption,omitempty"`

	// hook is the hook at which a Machine waits. When it changes, the node is checked once more.
	// +optional
	Hook MachineHook `json:"hook,omitempty"`

	// drain is its options, with the policies' filled in.
	// +optional
	Drain DrainOptions `json:"drain,omitzero"`
}

// RequestKind is the kind of object that asks for a drain.
// +kubebuilder:validation:Enum=NodeMaintenance;Machine
type RequestKind string

// The RequestKinds.
const (
	RequestNodeMaintenance RequestKind = "NodeMaintenance"
	RequestMachine         RequestKind = "Machine"
)

// Action is what the budgets have granted.
// +kubebuilder:validation:Enum=Wait;Cordon;Drain
type Action string

// The Actions.
const (
	ActionWait   Action = "Wait"
	ActionCordon Action = "Cordon"
	ActionDrain  Action = "Drain"
)

// MachineHook is one of the hooks in a Machine's deletion.
// +kubebuilder:validation:Enum=PreDrain;PreTerminate
type MachineHook string

// The MachineHooks.
const (
	HookPreDrain     MachineHook = "PreDrain"
	HookPreTerminate MachineHook = "PreTerminate"
)

// Exemption is why a deleting Machine's drain needs no slot in the budgets.
// +kubebuilder:validation:Enum=Unhealthy;Empty
type Exemption string

// The Exemptions.
const (
	ExemptUnhealthy Exemption = "Unhealthy"
	ExemptEmpty     Exemption = "Empty"
)

// IsDrained reports whether the node has been found empty under the present spec.
func (d *NodeDrain) IsDrained() bool {
	return d.Spec.Action == ActionDrain && d.Status.Phase == NodeDrained && d.Status.ObservedGeneration == d.Generation
}

// GetConditions returns the conditions, for Cluster API's condition helpers.
func (d *NodeDrain) GetConditions() []metav1.Condition { return d.Status.Conditions }

// SetConditions sets the conditions, for Cluster API's condition helpers.
func (d *NodeDrain) SetConditions(conditions []metav1.Condition) { d.Status.Conditions = conditions }

// NodeDrainList is a list of NodeDrain objects.
// +kubebuilder:object:root=true
type NodeDrainList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NodeDrain `json:"items"`
}
