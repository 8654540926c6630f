package cluster

import (
	"context"
	"errors"
	"fmt"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
)

// writeConditions writes drydock's conditions on the Cluster and its groups.
func (r *Reconciler) writeConditions(ctx context.Context, in scheduler.Input, out scheduler.Output) error {
	var errs []error
	write := func(kind string, object kube.ConditionedObject) {
		wanted, decided := out.Conditions[scheduler.Object{Kind: kind, Name: object.GetName()}]
		if !decided || annotations.HasPaused(object) {
			return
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
	return errors.Join(errs...)
}
