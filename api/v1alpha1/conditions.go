package v1alpha1

// Conditions on drydock's own kinds.
const (
	// DrainedCondition is true when a NodeDrain's node is empty, or all of a NodeMaintenance's are.
	DrainedCondition = "Drained"
	// BlockedCondition is true while a NodeDrain or NodeMaintenance cannot go on by itself.
	BlockedCondition = "Blocked"
	// PlannedCondition is on an Idle NodeMaintenance, and true when its status holds the dry run of the
	// generation that the condition has observed. While it is false with any reason but PlanningReason,
	// the message says why there is no plan, or no complete one.
	PlannedCondition = "Planned"
	// OverdueCondition is true once a NodeMaintenance has been active for its expectedDuration.
	OverdueCondition = "Overdue"
	// CallbackDeliveredCondition is true while none of a NodeMaintenance's callbacks is outstanding.
	CallbackDeliveredCondition = "CallbackDelivered"
	// PausedCondition is true while a NodeMaintenance's Cluster is paused.
	PausedCondition = "Paused"
	// HooksRegisteredCondition is false on a MaintenancePolicy or NodeMaintenance whose clusters'
	// upgrades cannot be held, because Cluster API does not call drydock for them.
	HooksRegisteredCondition = "HooksRegistered"

	// ValidCondition is false while a MaintenancePolicy has a rule that cannot be read.
	ValidCondition = "Valid"
	// OpenCondition is true while a MaintenancePolicy's windows and freezes let rollouts go on.
	OpenCondition = "Open"

	// ObservedCondition is true while a ClusterMaintenance rests on a current view of its cluster.
	ObservedCondition = "Observed"
	// UnderMaintenanceCondition is true while a ClusterMaintenance has an active maintenance.
	UnderMaintenanceCondition = "UnderMaintenance"
	// RolloutHeldCondition is true while a ClusterMaintenance's upgrades and rollouts are held.
	RolloutHeldCondition = "RolloutHeld"
	// RolloutWaitingCondition is true while a rollout waits for a new node to become operational.
	RolloutWaitingCondition = "RolloutWaiting"
	// ScaleBlockedCondition is true while a hold keeps Cluster API from creating or remediating a
	// Machine that the cluster needs.
	ScaleBlockedCondition = "ScaleBlocked"
)

// Conditions that drydock adds to Cluster API's objects.
const (
	// CAPIConditionPrefix begins the type of each of them.
	CAPIConditionPrefix = "drydock.dev/"

	// CAPIUnderMaintenanceCondition is on Machine, MachineSet, MachineDeployment, MachinePool and Cluster.
	CAPIUnderMaintenanceCondition = CAPIConditionPrefix + UnderMaintenanceCondition
	// CAPINodeOperationalCondition is on Machine.
	CAPINodeOperationalCondition = CAPIConditionPrefix + "NodeOperational"
	// CAPIRolloutHeldCondition is on Cluster, and on a Machine that is held.
	CAPIRolloutHeldCondition = CAPIConditionPrefix + RolloutHeldCondition
	// CAPIRolloutWaitingCondition is on a MachineDeployment, MachinePool and Cluster while it is true.
	CAPIRolloutWaitingCondition = CAPIConditionPrefix + RolloutWaitingCondition
	// CAPIDrainedCondition is on a deleting Machine, and says what drydock's hooks wait for.
	CAPIDrainedCondition = CAPIConditionPrefix + DrainedCondition
)
