package state

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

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

// NodeCondition returns a Node condition of drydock's.
func NodeCondition(conditionType corev1.NodeConditionType, isTrue bool, message string) corev1.NodeCondition {
	c := corev1.NodeCondition{Type: conditionType, Status: corev1.ConditionFalse, Reason: ConditionReason, Message: message}
	if isTrue {
		c.Status = corev1.ConditionTrue
	}
	return c
}

// PublishConditions returns a Node's conditions with exactly the wanted ones of drydock's. Where another tool has
// published one of the same type, that one stays.
func PublishConditions(current, wanted []corev1.NodeCondition, now time.Time) []corev1.NodeCondition {
	out := slices.DeleteFunc(slices.Clone(current), func(c corev1.NodeCondition) bool {
		return IsOurCondition(c) && indexOf(wanted, c.Type) < 0
	})
	for _, c := range wanted {
		c.LastHeartbeatTime, c.LastTransitionTime = metav1.NewTime(now), metav1.NewTime(now)
		switch i := indexOf(out, c.Type); {
		case i < 0:
			out = append(out, c)
		case !IsOurCondition(out[i]):
		case out[i].Status != c.Status:
			out[i] = c
		default:
			out[i].Message = c.Message
		}
	}
	return out
}

func indexOf(conditions []corev1.NodeCondition, conditionType corev1.NodeConditionType) int {
	return slices.IndexFunc(conditions, func(c corev1.NodeCondition) bool { return c.Type == conditionType })
}
