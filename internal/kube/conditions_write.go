package kube

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ConditionedObject is an object with conditions.
type ConditionedObject interface {
	client.Object
	GetConditions() []metav1.Condition
	SetConditions([]metav1.Condition)
}

// WriteConditions makes wanted all of drydock's conditions on an object of Cluster API's, if they are not yet.
// The object itself is not changed. A merge patch replaces the whole list, so it is guarded by the
// resourceVersion: it fails rather than undo a condition that Cluster API has just set.
func WriteConditions(ctx context.Context, c client.Client, object ConditionedObject, wanted []metav1.Condition) error {
	conditions := MergeConditions(object.GetConditions(), object.GetGeneration(), wanted...)
	if equality.Semantic.DeepEqual(conditions, object.GetConditions()) {
		return nil
	}
	patched, ok := object.DeepCopyObject().(ConditionedObject)
	if !ok {
		return fmt.Errorf("the copy of a %T is of another type", object)
	}
	patched.SetConditions(conditions)
	return client.IgnoreNotFound(c.Status().Patch(ctx, patched, client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{})))
}
