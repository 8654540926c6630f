package v1alpha1

// BlockerCauses that lie with a PodDisruptionBudget.
const (
	// BlockerBudgetNeverAllows is a budget that has no room even when all of its pods are healthy.
	BlockerBudgetNeverAllows BlockerCause = "BudgetNeverAllows"
	// BlockerBudgetExhausted is a budget that has no room until more of its pods are healthy.
	BlockerBudgetExhausted BlockerCause = "BudgetExhausted"
	// BlockerBudgetUnknown is a budget whose status Kubernetes has not worked out, or cannot.
	BlockerBudgetUnknown BlockerCause = "BudgetUnknown"
	// BlockerMultipleBudgets is a pod under more than one budget, which Kubernetes never evicts.
	BlockerMultipleBudgets BlockerCause = "MultipleBudgets"
	// BlockerUnreadyPod is an unready pod whose budget protects unready pods too.
	BlockerUnreadyPod BlockerCause = "UnreadyPod"
	// BlockerWaitingForOperator is a pod that cannot be evicted, and whose operator still has time to move it.
	BlockerWaitingForOperator BlockerCause = "WaitingForOperator"
)

// BlockerCauses that lie with the drain's options and rules.
const (
	// BlockerBarePod is a running pod without a controller, under barePods: Block.
	BlockerBarePod BlockerCause = "BarePod"
	// BlockerEmptyDirData is a running pod with an emptyDir volume on disk, under emptyDirData: Block.
	BlockerEmptyDirData BlockerCause = "EmptyDirData"
	// BlockerJobRunning is a running Job pod, under jobs: Wait.
	BlockerJobRunning BlockerCause = "JobRunning"
	// BlockerWaitCompleted is a running pod that a MachineDrainRule or its drain label says to wait for.
	BlockerWaitCompleted BlockerCause = "WaitCompleted"
	// BlockerReplacementNotReady is a pod whose replacement is not Ready, under singleReplicas: Surge.
	BlockerReplacementNotReady BlockerCause = "ReplacementNotReady"
	// BlockerSurgeFailed is a pod that could not be released from its ReplicaSet, or given back to it.
	BlockerSurgeFailed BlockerCause = "SurgeFailed"
	// BlockerLoadBalancerDelay is a node whose loadBalancerDelay has not passed.
	BlockerLoadBalancerDelay BlockerCause = "LoadBalancerDelay"
	// BlockerTimedOut is a drain that has outlasted its timeout.
	BlockerTimedOut BlockerCause = "TimedOut"
	// BlockerInvalidDrainRule is a MachineDrainRule that cannot be read.
	BlockerInvalidDrainRule BlockerCause = "InvalidDrainRule"
	// BlockerOwnReplica is a replica of drydock itself, which is never forced out.
	BlockerOwnReplica BlockerCause = "OwnReplica"
)

// BlockerCauses that lie with a pod or with the cluster.
const (
	// BlockerTerminating is a pod that is shutting down within its grace period.
	BlockerTerminating BlockerCause = "Terminating"
	// BlockerFinalizer is a pod that a finalizer keeps after its grace period.
	BlockerFinalizer BlockerCause = "Finalizer"
	// BlockerStuckTerminating is a pod that its kubelet has not removed after its grace period.
	BlockerStuckTerminating BlockerCause = "StuckTerminating"
	// BlockerVolumeAttached is a volume of a pod that has left, and that is still attached to the node.
	BlockerVolumeAttached BlockerCause = "VolumeAttached"
	// BlockerPodRecreated is a pod whose controller keeps putting pods on the cordoned node.
	BlockerPodRecreated BlockerCause = "PodRecreated"
	// BlockerNamespaceTerminating is a pod that cannot be evicted because its namespace is being deleted.
	BlockerNamespaceTerminating BlockerCause = "NamespaceTerminating"
	// BlockerEvictionDenied is a pod whose eviction an admission webhook or policy has denied.
	BlockerEvictionDenied BlockerCause = "EvictionDenied"
	// BlockerEvictionFailed is a pod whose eviction keeps failing for another reason.
	BlockerEvictionFailed BlockerCause = "EvictionFailed"
	// BlockerNodeUpdateFailed is a node that could not be cordoned, marked or given back.
	BlockerNodeUpdateFailed BlockerCause = "NodeUpdateFailed"
	// BlockerNotShielded is an empty node whose Machine is not yet seen to be kept from remediation.
	BlockerNotShielded BlockerCause = "NotShielded"
	// BlockerNotObserved is a node whose pods or budgets cannot be seen.
	BlockerNotObserved BlockerCause = "NotObserved"
	// BlockerSuspended is a node that must be left alone for now, as while its Machine is paused.
	BlockerSuspended BlockerCause = "Suspended"
)
