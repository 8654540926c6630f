package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RolloutStatus is how far an upgrade or rollout has come.
type RolloutStatus struct {
	// fromVersion is the lowest version in the cluster when the rollout became pending.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	FromVersion string `json:"fromVersion,omitempty"`

	// toVersion is the version that it leads to. It is fromVersion where only templates change.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	ToVersion string `json:"toVersion,omitempty"`

	// startedAt is when it began. It is unset while the rollout is only pending.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// total is how many machines it replaces.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Total int32 `json:"total"`

	// replaced is how many of them are gone.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Replaced int32 `json:"replaced"`

	// estimatedEnd is when it ends at its pace so far. It is unset before the first machine is replaced, and while it is held.
	// +optional
	EstimatedEnd *metav1.Time `json:"estimatedEnd,omitempty"`

	// holds are what it has had to wait for while pending. They move to its entry in the history when it begins.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	Holds []HistoryHold `json:"holds,omitempty"`
}

// HistoryEntry is one rollout or NodeMaintenance.
type HistoryEntry struct {
	// kind is Rollout or Maintenance.
	// +required
	Kind HistoryKind `json:"kind,omitempty"`

	// name is the NodeMaintenance's name.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// reason is the NodeMaintenance's reason.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`

	// fromVersion is the version before a rollout.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	FromVersion string `json:"fromVersion,omitempty"`

	// toVersion is the version after it.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	ToVersion string `json:"toVersion,omitempty"`

	// startedAt is when it began.
	// +required
	StartedAt metav1.Time `json:"startedAt,omitzero"`

	// endedAt is when it ended. It is unset until then.
	// +optional
	EndedAt *metav1.Time `json:"endedAt,omitempty"`

	// nodeCount is how many nodes were drained for it, wholly or in part.
	// +optional
	// +kubebuilder:validation:Minimum=0
	NodeCount int32 `json:"nodeCount"`

	// nodes are the first 50 of them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	// +kubebuilder:validation:items:MaxLength=253
	Nodes []string `json:"nodes,omitempty"`

	// evictions is how many pods were evicted.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Evictions int32 `json:"evictions"`

	// forcedPods were deleted past their PodDisruptionBudgets.
	// +optional
	ForcedPods PodSample `json:"forcedPods,omitzero"`

	// overrides are the first ten objects that had drydock.dev/skip-hold-until in force meanwhile, as kind and name.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +kubebuilder:validation:items:MaxLength=317
	Overrides []string `json:"overrides,omitempty"`

	// holds are the ten longest waits that it had.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	Holds []HistoryHold `json:"holds,omitempty"`

	// draining are the drains that are not in the totals yet.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=500
	Draining []DrainTally `json:"draining,omitempty"`
}

// HistoryKind is what a HistoryEntry tells of.
// +kubebuilder:validation:Enum=Rollout;Maintenance
type HistoryKind string

// The HistoryKinds.
const (
	HistoryRollout     HistoryKind = "Rollout"
	HistoryMaintenance HistoryKind = "Maintenance"
)

// HistoryHold is something that a rollout or maintenance had to wait for.
type HistoryHold struct {
	// reason is one of the reasons of RolloutHeld.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Reason string `json:"reason,omitempty"`

	// message is what the hold said when it began.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Message string `json:"message,omitempty"`

	// from is when it began.
	// +required
	From metav1.Time `json:"from,omitzero"`

	// until is when it ended. It is unset until then.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
}

// DrainTally is a running drain, and what its NodeDrain had counted before it.
type DrainTally struct {
	// node is the node.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node,omitempty"`

	// evictions is its count of evictions.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Evictions int32 `json:"evictions,omitempty"`

	// forced is its count of forced pods.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Forced int32 `json:"forced,omitempty"`
}
