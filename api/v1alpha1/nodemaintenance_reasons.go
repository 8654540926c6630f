package v1alpha1

// Reasons of Planned. PlannedReason is that of the true condition.
const (
	// PlanningReason means that the cluster's pods are being read. It passes by itself.
	PlanningReason = "Planning"
)

// Reasons for which a NodeMaintenance cannot have its nodes. They are reasons of a true Blocked and, in
// a dry run, of a false Planned. UnreachableReason is one too. Each passes once its cause is mended.
const (
	// ClusterNotFoundReason means that the Cluster does not exist, or is being deleted.
	ClusterNotFoundReason = "ClusterNotFound"
	// NodeNotFoundReason means that one of nodeNames has never been seen in the cluster.
	NodeNotFoundReason = "NodeNotFound"
	// InvalidSelectorReason means that nodeSelector cannot be read.
	InvalidSelectorReason = "InvalidSelector"
	// NoNodesMatchReason means that nodeSelector matches nothing.
	NoNodesMatchReason = "NoNodesMatch"
	// TooFewNodesReason means that count is above the number of nodes that match.
	TooFewNodesReason = "TooFewNodes"
	// TooManyNodesReason means that there are more nodes than one NodeMaintenance can take.
	TooManyNodesReason = "TooManyNodes"
	// NotReplaceableReason means that doneWhen is Replaced, and that nothing would replace a node's Machine.
	NotReplaceableReason = "NotReplaceable"
	// NoOpeningReason means that windows and freezes leave no time between from and until.
	NoOpeningReason = "NoOpening"
)

// Further reasons of Blocked on a NodeMaintenance. A true one may also have the reason for which a node
// waits for its turn, or NodeGoneReason if a node has left the cluster undrained. A false one has
// NotBlockedReason.
const (
	// DrainBlockedReason means that something keeps a node from emptying: see status.nodes[].blockers.
	DrainBlockedReason = "DrainBlocked"
	// TooManyRequestsReason means that a node's NodeDrain has no room for another request. It passes when one ends.
	TooManyRequestsReason = "TooManyRequests"
	// WaitingForReplacementReason means that a node's Machine is deleted, and that the new one is not Available.
	WaitingForReplacementReason = "WaitingForReplacement"
	// MissedReason means that schedule.until came before the work on some nodes was done.
	MissedReason = "Missed"
	// ScheduledReason means that schedule.from has not come. It is a reason of status.plan.holds.
	ScheduledReason = "Scheduled"
)

// Reasons of Drained on a NodeMaintenance are its MaintenancePhases. The condition is true with Drained,
// and with Done if any node was drained before it was handed back. With GaveUp, nothing more will happen.

// Reasons of Overdue.
const (
	OverdueReason = "Overdue"
	OnTimeReason  = "OnTime"
)

// Reasons of Paused. PausedReason is that of the true condition.
const (
	NotPausedReason = "NotPaused"
)

// Reasons of CallbackDelivered, which only a NodeMaintenance with a callback has.
const (
	// DeliveredReason means that the callback is set up rightly and that nothing is owed to it.
	DeliveredReason = "Delivered"
	// DeliveringReason means that a callback is being checked or sent, or waits until it is true again.
	DeliveringReason = "Delivering"
	// DeliveryFailedReason means that the receiver did not accept a callback. It is tried again.
	DeliveryFailedReason = "DeliveryFailed"
	// HostNotAllowedReason means that drydock's flags do not allow the callback's host or address.
	HostNotAllowedReason = "HostNotAllowed"
	// InvalidSecretReason means that the callback's Secret is missing, not marked or holds no key.
	InvalidSecretReason = "InvalidSecret"
)
