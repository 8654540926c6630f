package v1alpha1

// Annotations that people set.
const (
	// HoldAnnotation on a Cluster holds its upgrades and rollouts. The value says why.
	HoldAnnotation = "drydock.dev/hold"

	// SkipHoldUntilAnnotation on a Cluster, Machine or NodeMaintenance lifts the holds on that
	// object until an RFC 3339 time. It lifts no budget.
	SkipHoldUntilAnnotation = "drydock.dev/skip-hold-until"

	// CheckAnnotation on a Cluster has its checks evaluated once for each new value, of up to 64 characters.
	CheckAnnotation = "drydock.dev/check"

	// DoNotDisruptAnnotation on a pod has its node passed over for up to the drain option maxDelay. The value says why.
	DoNotDisruptAnnotation = "drydock.dev/do-not-disrupt"

	// DoneAnnotation on a NodeDrain hands its node back from the NodeMaintenances that the value
	// names, separated by commas.
	DoneAnnotation = "drydock.dev/done"

	// ForcePodsAnnotation on a NodeDrain deletes the pods that the value names past their
	// PodDisruptionBudgets: namespace/name, separated by commas. drydock adds @uid to each, so that it
	// never applies to a later pod of that name, and removes it when the pod is gone.
	ForcePodsAnnotation = "drydock.dev/force-pods"
)

// CallbackSecretLabel marks a Secret that callbacks may be signed with. Its value must be "true".
const CallbackSecretLabel = "drydock.dev/callback-secret"

// What drydock puts on other objects.
const (
	// ManagedAnnotation is on a Cluster from before drydock first changes anything of it until
	// all of that is undone.
	ManagedAnnotation = "drydock.dev/managed"

	// PreDrainHookAnnotation makes Cluster API wait for drydock before it drains a Machine.
	PreDrainHookAnnotation = "pre-drain.delete.hook.machine.cluster.x-k8s.io/drydock"

	// PreTerminateHookAnnotation makes Cluster API wait for drydock before it destroys a Machine.
	PreTerminateHookAnnotation = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/drydock"

	// OwnerValue is the value of the Machine annotations that drydock sets. An annotation of the
	// same name with another value is someone else's, and is never removed.
	OwnerValue = "drydock"

	// OutdatedTaint is on a node that a rollout will replace.
	OutdatedTaint = "drydock.dev/outdated"

	// MaintenanceTaint is on a node that waits for its turn in a NodeMaintenance.
	MaintenanceTaint = "drydock.dev/maintenance"

	// NodeMaintenanceFinalizer keeps an active NodeMaintenance until it has been wound up.
	NodeMaintenanceFinalizer = "drydock.dev/maintenance"
)

// VariableName is the name of the ClusterClass variable that drydock defines.
const VariableName = "drydock"
