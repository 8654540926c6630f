package cluster

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

const (
	// linger is how long a cluster must look clean before it is let go of, so that a write which was on
	// its way has arrived.
	linger = 2 * time.Second
	// liveLookTimeout bounds the calls to a workload cluster that this reconciler makes.
	liveLookTimeout = 10 * time.Second
)

// Marked reports whether a Cluster has drydock's mark, which is set before anything else is done to it
// and removed last.
func Marked(cluster *clusterv1.Cluster) bool {
	_, marked := cluster.Annotations[v1alpha1.ManagedAnnotation]
	return marked
}

func (r *Reconciler) mark(ctx context.Context, cluster *clusterv1.Cluster, marked bool) error {
	if Marked(cluster) == marked {
		return nil
	}
	// A computed patch would remove the map with its last key, and so any annotation added meanwhile.
	value := "null"
	if marked {
		value = `"true"`
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, v1alpha1.ManagedAnnotation, value)
	if err := r.Client.Patch(ctx, cluster, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return fmt.Errorf("writing the Cluster's annotation %s: %w", v1alpha1.ManagedAnnotation, err)
	}
	ctrl.LoggerFrom(ctx).Info("Changed whether the Cluster is managed", "managed", marked)
	return nil
}

// letGo removes the mark from a cluster in which nothing of drydock's is left, and returns when to try
// again. Nothing looks at the cluster afterwards, so the last look at its Nodes is a live one.
func (r *Reconciler) letGo(ctx context.Context, mem *memory, cluster *clusterv1.Cluster, conn Connection) (time.Time, error) {
	if mem.finishedSince.IsZero() {
		mem.finishedSince = r.Clock.Now()
	}
	if due := mem.finishedSince.Add(linger); r.Clock.Now().Before(due) {
		return due, nil
	}
	lookCtx, cancel := context.WithTimeout(ctx, liveLookTimeout)
	defer cancel()
	nodes, err := conn.LiveNodes(lookCtx)
	if err != nil {
		return time.Time{}, fmt.Errorf("checking that no Node is left marked: %w", err)
	}
	for i := range nodes {
		if state.IsMarked(&nodes[i]) {
			return r.Clock.Now().Add(linger), nil
		}
	}
	return time.Time{}, r.mark(ctx, cluster, false)
}
