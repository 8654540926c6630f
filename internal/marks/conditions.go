package marks

import corev1 "k8s.io/api/core/v1"

// The maintenance conditions that Kubernetes 1.37 defines for Nodes.
const (
	MaintenancePlanned    corev1.NodeConditionType = "MaintenancePlanned"
	MaintenanceInProgress corev1.NodeConditionType = "MaintenanceInProgress"
	DrainInProgress       corev1.NodeConditionType = "DrainInProgress"
	Drained               corev1.NodeConditionType = "Drained"
)

// ConditionReason is the reason of every Node condition that drydock publishes, and tells them from
// other tools'.
const ConditionReason = "DrydockMaintenance"

// IsOurCondition reports whether drydock published a Node's condition.
func IsOurCondition(c corev1.NodeCondition) bool { return c.Reason == ConditionReason }
