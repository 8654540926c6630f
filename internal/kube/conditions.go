package kube

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/text"
)

// maxMessage keeps messages readable in kubectl's output, and within what an Event takes.
const maxMessage = 1024

// Condition returns a condition whose message is bounded and plain text.
func Condition(conditionType string, isTrue bool, reason, message string) metav1.Condition {
	state := metav1.ConditionFalse
	if isTrue {
		state = metav1.ConditionTrue
	}
	return metav1.Condition{Type: conditionType, Status: state, Reason: reason, Message: text.Clip(message, maxMessage)}
}

// Wait returns a Wait whose message is bounded and plain text.
func Wait(reason, message string) *v1alpha1.Wait {
	return &v1alpha1.Wait{Reason: reason, Message: text.Clip(message, maxMessage)}
}

// ReplaceConditions returns the conditions for one of drydock's own objects: exactly those wanted, with the
// transition times of the current ones that have not changed their status.
func ReplaceConditions(current []metav1.Condition, generation int64, wanted ...metav1.Condition) []metav1.Condition {
	return merge(current, generation, wanted, func(string) bool { return true })
}

// MergeConditions is ReplaceConditions for an object of Cluster API's: conditions that are not drydock's stay as they are.
func MergeConditions(current []metav1.Condition, generation int64, wanted ...metav1.Condition) []metav1.Condition {
	return merge(current, generation, wanted, IsOurCondition)
}

// IsOurCondition reports whether a condition on an object of Cluster API's is drydock's.
func IsOurCondition(conditionType string) bool {
	return strings.HasPrefix(conditionType, v1alpha1.CAPIConditionPrefix)
}

func merge(current []metav1.Condition, generation int64, wanted []metav1.Condition, ours func(string) bool) []metav1.Condition {
	out := slices.DeleteFunc(slices.Clone(current), func(c metav1.Condition) bool {
		return ours(c.Type) && meta.FindStatusCondition(wanted, c.Type) == nil
	})
	for _, c := range wanted {
		c.ObservedGeneration = generation
		meta.SetStatusCondition(&out, c)
	}
	return out
}
