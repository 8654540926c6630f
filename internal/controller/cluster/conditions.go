package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
)

// countInterval is the least time between two writes of conditions for their counts alone. Each write has
// Cluster API reconcile the object too.
const countInterval = 2 * time.Second

// writeConditions writes drydock's conditions on the Cluster and its groups. It returns when those that it has
// put off are due, or zero.
func (r *Reconciler) writeConditions(ctx context.Context, mem *memory, in scheduler.Input, out scheduler.Output) (due time.Time, _ error) {
	var errs []error
	now, countsDue := r.Clock.Now(), mem.countedAt.Add(countInterval)
	write := func(kind string, object kube.ConditionedObject) {
		wanted, decided := out.Conditions[scheduler.Object{Kind: kind, Name: object.GetName()}]
		if !decided || annotations.HasPaused(object) {
			return
		}
		if onlyCountsDiffer(object, wanted) {
			if now.Before(countsDue) {
				due = countsDue
				return
			}
			mem.countedAt = now
		}
		if err := kube.WriteConditions(ctx, r.Client, object, wanted); err != nil {
			errs = append(errs, fmt.Errorf("writing the conditions of %s %s: %w", kind, object.GetName(), err))
		}
	}
	write(clusterv1.ClusterKind, in.Cluster)
	for i := range in.Deployments {
		write(inventory.KindDeployment, &in.Deployments[i])
	}
	for i := range in.Sets {
		write(inventory.KindSet, &in.Sets[i])
	}
	for i := range in.Pools {
		write(inventory.KindPool, &in.Pools[i])
	}
	return due, errors.Join(errs...)
}

// onlyCountsDiffer reports whether the message of UnderMaintenance is all that an object lacks of its wanted conditions.
func onlyCountsDiffer(object kube.ConditionedObject, wanted []metav1.Condition) bool {
	current := object.GetConditions()
	merged := kube.MergeConditions(current, object.GetGeneration(), wanted...)
	was, is := meta.FindStatusCondition(current, v1alpha1.CAPIUnderMaintenanceCondition), meta.FindStatusCondition(merged, v1alpha1.CAPIUnderMaintenanceCondition)
	if was == nil || is == nil || was.Message == is.Message {
		return false
	}
	is.Message = was.Message
	return equality.Semantic.DeepEqual(current, merged)
}
