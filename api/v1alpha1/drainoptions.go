package v1alpha1

// DrainOptions say how a node is drained. A field that a NodeMaintenance leaves unset comes from the
// cluster's policies, and after that from the default that is named here.
type DrainOptions struct {
	// timeout is counted from when the node's drain starts, not while it queues. By default, and at
	// 0s, there is none.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`

	// onTimeout is what happens after timeout. Wait, the default, reports it and goes on trying. GiveUp
	// gives the node back; for a deleting Machine it means Wait. Force deletes pods past their
	// PodDisruptionBudgets.
	// +optional
	OnTimeout TimeoutAction `json:"onTimeout,omitempty"`

	// gracePeriod is an upper limit on each pod's own termination grace period.
	// +optional
	GracePeriod Duration `json:"gracePeriod,omitempty"`

	// jobs is what happens to running Job pods: Evict, the default, or Wait for them to finish.
	// +optional
	Jobs JobAction `json:"jobs,omitempty"`

	// barePods is what happens to running pods without a controller: Block or Evict. The default is
	// Block for a NodeMaintenance, and Evict for a deleting Machine. A pod with the annotation
	// cluster-autoscaler.kubernetes.io/safe-to-evict: "true" never blocks.
	// +optional
	BarePods LossAction `json:"barePods,omitempty"`

	// emptyDirData is what happens to running pods with an emptyDir volume on disk: Block or Evict,
	// with the same defaults and the same exception as barePods.
	// +optional
	EmptyDirData LossAction `json:"emptyDirData,omitempty"`

	// singleReplicas is what happens to a Deployment's only pod: Evict, the default, or Surge, which
	// has a replacement Ready first.
	// +optional
	SingleReplicas SingleReplicaAction `json:"singleReplicas,omitempty"`

	// loadBalancerDelay is how long before the first eviction the node leaves external load balancers.
	// By default it is not taken out of them.
	// +optional
	LoadBalancerDelay Duration `json:"loadBalancerDelay,omitempty"`

	// maxDelay is how long after its drain was asked for a node is passed over, while one of its pods has the
	// annotation drydock.dev/do-not-disrupt. Without it the annotation does nothing.
	// +optional
	MaxDelay Duration `json:"maxDelay,omitempty"`
}

// TimeoutAction is what happens when a drain outlasts its timeout.
// +kubebuilder:validation:Enum=Wait;GiveUp;Force
type TimeoutAction string

// The TimeoutActions.
const (
	TimeoutWait   TimeoutAction = "Wait"
	TimeoutGiveUp TimeoutAction = "GiveUp"
	TimeoutForce  TimeoutAction = "Force"
)

// JobAction is what happens to a running Job pod.
// +kubebuilder:validation:Enum=Evict;Wait
type JobAction string

// The JobActions.
const (
	JobsEvict JobAction = "Evict"
	JobsWait  JobAction = "Wait"
)

// LossAction is what happens to a pod whose eviction loses something for good.
// +kubebuilder:validation:Enum=Evict;Block
type LossAction string

// The LossActions.
const (
	LossEvict LossAction = "Evict"
	LossBlock LossAction = "Block"
)

// SingleReplicaAction is what happens to a Deployment's only pod.
// +kubebuilder:validation:Enum=Evict;Surge
type SingleReplicaAction string

// The SingleReplicaActions.
const (
	SingleReplicasEvict SingleReplicaAction = "Evict"
	SingleReplicasSurge SingleReplicaAction = "Surge"
)
