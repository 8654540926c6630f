package cluster

import (
	"context"
	"errors"
	"fmt"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/capi-drydock/drydock/internal/decision"
	"github.com/capi-drydock/drydock/internal/inventory"
	"github.com/capi-drydock/drydock/internal/status"
)

// writeConditions writes drydock's conditions on the Cluster and its groups.
func (r *Reconciler) writeConditions(ctx context.Context, in decision.Input, out decision.Output) error {
	var errs []error
	write := func(kind string, object status.Object) {
		wanted, decided := out.Conditions[decision.Object{Kind: kind, Name: object.GetName()}]
		if !decided || annotations.HasPaused(object) {
			return
		}
		if err := status.Write(ctx, r.Client, object, wanted); err != nil {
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
