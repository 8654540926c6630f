package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodeDrainStatus is how far a drain has come.
type NodeDrainStatus struct {
	// conditions are Drained and Blocked.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// observedGeneration is the generation that this status describes.
	// +optional
	// +kubebuilder:validation:Minimum=1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase is Pending, Cordoned, Draining, Drained or Returning.
	// +optional
	Phase NodePhase `json:"phase,omitempty"`

	// waitingFor is why the node's turn has not come, or why it is not back yet.
	// +optional
	WaitingFor *Wait `json:"waitingFor,omitempty"`

	// pods counts the node's pods. It is unset while they are not watched.
	// +optional
	Pods *PodCounts `json:"pods,omitempty"`

	// blockers are the first 20 things that keep the node from emptying.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	Blockers []Blocker `json:"blockers,omitempty"`

	// doNotDisrupt are the pods that ask for the node to be passed over. It is set while a request with maxDelay waits.
	// +optional
	DoNotDisrupt PodSample `json:"doNotDisrupt,omitzero"`

	// evictions is how many pods have been evicted since the NodeDrain was made.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Evictions int32 `json:"evictions,omitempty"`

	// forcedPods have been deleted past their PodDisruptionBudgets since then.
	// +optional
	ForcedPods PodSample `json:"forcedPods,omitzero"`
}

// NodePhase is a node's state. Planned, Done, Skipped, GaveUp and Missing appear only in a NodeMaintenance.
// +kubebuilder:validation:Enum=Planned;Pending;Cordoned;Draining;Drained;Returning;Done;Skipped;GaveUp;Missing
type NodePhase string

// The NodePhases.
const (
	NodePlanned   NodePhase = "Planned"
	NodePending   NodePhase = "Pending"
	NodeCordoned  NodePhase = "Cordoned"
	NodeDraining  NodePhase = "Draining"
	NodeDrained   NodePhase = "Drained"
	NodeReturning NodePhase = "Returning"
	NodeDone      NodePhase = "Done"
	NodeSkipped   NodePhase = "Skipped"
	NodeGaveUp    NodePhase = "GaveUp"
	NodeMissing   NodePhase = "Missing"
)

// Wait is why a node waits.
type Wait struct {
	// reason is the rule that it waits for, such as MaxDraining, MaxUnavailable, ControlPlane or Freeze.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Reason string `json:"reason,omitempty"`

	// message names the rule.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`

	// slotHolders are up to ten of the nodes that take the slots under that rule. Only the nodes at
	// the front of the queue list them, so that a long queue is not rewritten at every step.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +kubebuilder:validation:items:MaxLength=317
	SlotHolders []string `json:"slotHolders,omitempty"`
}

// PodCounts are a node's pods by what the drain does with them.
type PodCounts struct {
	// remaining must still leave or finish.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Remaining int32 `json:"remaining"`
	// terminating are those of remaining that are shutting down.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Terminating int32 `json:"terminating"`
	// blocked are those of remaining that have a blocker.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Blocked int32 `json:"blocked"`
	// skipped stay on the node, such as DaemonSet and mirror pods.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Skipped int32 `json:"skipped"`
}

// Blocker is one thing that keeps a node from emptying.
type Blocker struct {
	// pod is the pod, as namespace/name. It is unset where the cause concerns the whole node.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Pod string `json:"pod,omitempty"`

	// cause is the kind of blocker. Later releases may add causes.
	// +required
	Cause BlockerCause `json:"cause,omitempty"`

	// message says what is wrong, and names the objects.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`

	// remedy says what would clear it.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Remedy string `json:"remedy,omitempty"`

	// deadline is when it clears by itself, where that is known.
	// +optional
	Deadline *metav1.Time `json:"deadline,omitempty"`

	// waitUntil is set while an operator has time to move the pod. Until then the pod does not make the drain Blocked.
	// +optional
	WaitUntil *metav1.Time `json:"waitUntil,omitempty"`

	// surgeable is whether the drain option singleReplicas: Surge would clear it.
	// +optional
	Surgeable bool `json:"surgeable,omitempty"`

	// budget is the PodDisruptionBudget that keeps the pod. Of several, it is the first. It is unset where
	// the budget is a known operator's.
	// +optional
	Budget BlockingBudget `json:"budget,omitempty,omitzero"`
}

// BlockingBudget is a PodDisruptionBudget that keeps a pod.
type BlockingBudget struct {
	// name is the budget's, in the pod's namespace.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// pods is how many pods the budget expects.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Pods int32 `json:"pods,omitempty"`

	// minAvailable is the budget's, if that is a number and no percentage.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MinAvailable int32 `json:"minAvailable,omitempty"`

	// workload is the pod's Deployment or StatefulSet, as in deployment/web.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=265
	Workload string `json:"workload,omitempty"`
}

// BlockerCause is a kind of Blocker.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=64
type BlockerCause string
