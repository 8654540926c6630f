package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodeMaintenanceStatus is how far a NodeMaintenance has come.
type NodeMaintenanceStatus struct {
	// conditions are Drained, Blocked, Overdue, Planned, CallbackDelivered, Paused and HooksRegistered.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// observedGeneration is the generation that this status describes.
	// +optional
	// +kubebuilder:validation:Minimum=1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase is for display. Programs read conditions.
	// +optional
	Phase MaintenancePhase `json:"phase,omitempty"`

	// startedAt is when the maintenance became active.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// endedAt is when it ended. counts and nodes then keep its result.
	// +optional
	EndedAt *metav1.Time `json:"endedAt,omitempty"`

	// plan is when and how the drain would go. A dry run has it, and a maintenance that is Scheduled.
	// +optional
	Plan *MaintenancePlan `json:"plan,omitempty"`

	// counts are of all the nodes.
	// +optional
	Counts NodeCounts `json:"counts"`

	// nodes are at most 100 of the nodes: the blocked ones first, or in a dry run the order in which
	// they would go.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Nodes []MaintenanceNode `json:"nodes,omitempty"`
}

// MaintenancePhase sums up a NodeMaintenance in a word. Scheduled holds nothing and starts later. Done means
// that every node has been let go of: with a schedule or doneWhen it has ended, and otherwise it is still active.
// +kubebuilder:validation:Enum=Idle;Scheduled;Pending;Cordoned;Draining;Drained;Done;GaveUp;Returning;Complete
type MaintenancePhase string

// The MaintenancePhases.
const (
	MaintenanceIdle      MaintenancePhase = "Idle"
	MaintenanceScheduled MaintenancePhase = "Scheduled"
	MaintenancePending   MaintenancePhase = "Pending"
	MaintenanceCordoned  MaintenancePhase = "Cordoned"
	MaintenanceDraining  MaintenancePhase = "Draining"
	MaintenanceDrained   MaintenancePhase = "Drained"
	MaintenanceDone      MaintenancePhase = "Done"
	MaintenanceGaveUp    MaintenancePhase = "GaveUp"
	MaintenanceReturning MaintenancePhase = "Returning"
	MaintenanceComplete  MaintenancePhase = "Complete"
)

// NodeCounts are a NodeMaintenance's nodes by their state.
type NodeCounts struct {
	// selected is all of them.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Selected int32 `json:"selected"`
	// pending wait for their turn.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Pending int32 `json:"pending"`
	// cordoned are cordoned and not being drained.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Cordoned int32 `json:"cordoned"`
	// draining are in the middle of their drain.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Draining int32 `json:"draining"`
	// drained are empty and still out of service. After the end, they are those of done that were drained.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Drained int32 `json:"drained"`
	// done have been handed back.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Done int32 `json:"done"`
	// skipped were let go of without having been drained.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Skipped int32 `json:"skipped,omitempty"`
	// gaveUp were given back when their drain timed out.
	// +optional
	// +kubebuilder:validation:Minimum=0
	GaveUp int32 `json:"gaveUp"`
	// missing do not exist in the cluster.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Missing int32 `json:"missing"`
}

// MaintenanceNode is one node of a NodeMaintenance.
type MaintenanceNode struct {
	// name is the node's name.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// phase is the node's state in this maintenance.
	// +optional
	Phase NodePhase `json:"phase,omitempty"`

	// message says what the node waits for.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`

	// blockers are the first of the things that keep the node from emptying, or in a dry run would.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5
	Blockers []Blocker `json:"blockers,omitempty"`

	// plan is what a drain would do. A dry run has it, and a maintenance that has not started.
	// +optional
	Plan *NodePlan `json:"plan,omitempty"`
}

// MaintenancePlan is when and how a drain would go.
type MaintenancePlan struct {
	// holds are what would keep the first node from starting now.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	Holds []Hold `json:"holds,omitempty"`

	// startsAt is when it would start by itself, if that is later than now and known.
	// +optional
	StartsAt *metav1.Time `json:"startsAt,omitempty"`

	// steps is in how many steps the nodes would go.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Steps int32 `json:"steps,omitempty"`
}

// NodePlan is what draining a node would do.
type NodePlan struct {
	// step is the step in which the budgets would let it go, from 1. It is unset if they never would.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Step int32 `json:"step,omitempty"`
	// evicted would be evicted.
	// +optional
	Evicted PodSample `json:"evicted,omitzero"`
	// blocked would keep the node from emptying.
	// +optional
	Blocked PodSample `json:"blocked,omitzero"`
	// losesData have emptyDir data on disk that would go with them.
	// +optional
	LosesData PodSample `json:"losesData,omitzero"`
	// onlyReplica have no other replica, or no controller that would start them again.
	// +optional
	OnlyReplica PodSample `json:"onlyReplica,omitzero"`
	// leftToOperator cannot be evicted as things stand, and have an operator that is expected to move them.
	// +optional
	LeftToOperator PodSample `json:"leftToOperator,omitzero"`
	// doNotDisrupt would have the node passed over for up to maxDelay.
	// +optional
	DoNotDisrupt PodSample `json:"doNotDisrupt,omitzero"`
	// unschedulable would fit on no other node.
	// +optional
	Unschedulable PodSample `json:"unschedulable,omitzero"`
}

// PodSample is a number of pods and the names of some.
type PodSample struct {
	// count is how many there are.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Count int32 `json:"count,omitempty"`

	// pods are the first ten, as namespace/name.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +kubebuilder:validation:items:MaxLength=317
	Pods []string `json:"pods,omitempty"`
}
