package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MaintenancePolicyStatus is what a policy amounts to now.
type MaintenancePolicyStatus struct {
	// conditions are Valid, Open and HooksRegistered.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// observedGeneration is the generation that this status describes.
	// +optional
	// +kubebuilder:validation:Minimum=1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// clusterCount is how many Clusters the policy selects.
	// +optional
	// +kubebuilder:validation:Minimum=0
	ClusterCount int32 `json:"clusterCount"`

	// clusters are the first 1000 of them by name. Those of another namespace are namespace/name.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=317
	Clusters []string `json:"clusters,omitempty"`

	// wave is the place of those clusters in the order that rollout.after gives: 2 if they wait for clusters
	// that wait for nobody. It is unset without rollout.after, and in a cycle.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Wave int32 `json:"wave,omitempty"`

	// earlierClusters are the first 1000 clusters that rollout.after selects, named as in clusters.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=317
	EarlierClusters []string `json:"earlierClusters,omitempty"`

	// nextOpening is when the windows and freezes next let rollouts go on. It is unset while they do.
	// +optional
	NextOpening *metav1.Time `json:"nextOpening,omitempty"`

	// windows say when each window that can be read opens next, whatever the freezes.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Windows []WindowStatus `json:"windows,omitempty"`

	// warnings are parts of the policy that are valid and have no effect.
	// +optional
	// +listType=map
	// +listMapKey=reason
	// +kubebuilder:validation:MaxItems=16
	Warnings []PolicyWarning `json:"warnings,omitempty"`
}

// WindowStatus is when a window opens next.
type WindowStatus struct {
	// schedule is the window's schedule.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Schedule string `json:"schedule,omitempty"`

	// timeZone is its zone, as IANA spells it.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`

	// nextOpenings are its next three openings.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=3
	NextOpenings []metav1.Time `json:"nextOpenings,omitempty"`
}

// PolicyWarning is a part of a policy that has no effect.
type PolicyWarning struct {
	// reason is NoClusterSelected or FreezeOver.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Reason string `json:"reason,omitempty"`

	// message names the field.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`
}

// Reasons of a PolicyWarning.
const (
	NoClusterSelectedReason = "NoClusterSelected"
	FreezeOverReason        = "FreezeOver"
)
