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
}
