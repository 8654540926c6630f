package maintenance

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/workload"
)

// connectingGrace is how long a cluster may be connecting before it counts as unreachable. One that has
// no control plane yet never fails, because it is never tried.
const connectingGrace = 15 * time.Second

// view is all that the decisions on one maintenance rest on.
type view struct {
	m   *v1alpha1.NodeMaintenance
	now time.Time
	// drains are the cluster's NodeDrains, by node.
	drains map[string]*v1alpha1.NodeDrain
	// nodes are the cluster's nodes. They are known only while m is active and the cluster connected.
	nodes nodeLister
	// trouble is why nothing can happen in the cluster, and troubleAt when connecting becomes trouble.
	trouble   *dryrun.Problem
	troubleAt time.Time
	// plan is the planner's answer, if one was asked for and is there.
	plan *answer
}

type nodeLister interface {
	Node(name string) *corev1.Node
	Nodes() []*corev1.Node
}

// node returns what is seen of one of the maintenance's nodes, without what its record says.
func (v view) node(name string) lifecycle.MaintenanceNode {
	return lifecycle.MaintenanceNode{Maintenance: v.m.Name, Stage: v.m.Spec.Stage, Drain: v.drains[name]}
}

// observe reads the caches. cluster is nil if there is none.
func (r *Reconciler) observe(ctx context.Context, m *v1alpha1.NodeMaintenance, cluster *clusterv1.Cluster) (view, error) {
	key := kube.ClusterOf(m)
	v := view{m: m, now: r.Clock.Now(), drains: map[string]*v1alpha1.NodeDrain{}}
	var drains v1alpha1.NodeDrainList
	if err := r.Client.List(ctx, &drains, kube.InCluster(key)...); err != nil {
		return v, fmt.Errorf("listing NodeDrains: %w", err)
	}
	for i := range drains.Items {
		v.drains[drains.Items[i].Spec.NodeName] = &drains.Items[i]
	}

	switch {
	case cluster == nil:
		v.trouble = dryrun.Problemf(v1alpha1.ClusterNotFoundReason, "There is no Cluster %s in namespace %s; check clusterName", key.Name, key.Namespace)
	case !cluster.DeletionTimestamp.IsZero():
		v.trouble = dryrun.Problemf(v1alpha1.ClusterNotFoundReason, "Cluster %s is being deleted", key.Name)
	case annotations.IsPaused(cluster, cluster):
		v.trouble = dryrun.Problemf(v1alpha1.PausedReason, "Cluster %s is paused", key.Name)
	case m.IsActive():
		// Asking for any other would open a connection that nobody closes.
		conn, err := r.Clusters.Get(ctx, key)
		if err == nil {
			v.nodes = conn
			return v, nil
		}
		if errors.Is(err, workload.ErrUnreachable) {
			v.trouble = unreadable(key.Name, err)
		}
	}
	if v.trouble != nil {
		return v, nil
	}

	var summary v1alpha1.ClusterMaintenance
	if err := r.Client.Get(ctx, key, &summary); client.IgnoreNotFound(err) != nil {
		return v, fmt.Errorf("reading ClusterMaintenance: %w", err)
	}
	if c := meta.FindStatusCondition(summary.Status.Conditions, v1alpha1.ObservedCondition); c != nil && c.Status == metav1.ConditionFalse && c.Reason != v1alpha1.PausedReason {
		v.troubleAt = c.LastTransitionTime.Add(connectingGrace)
		if c.Reason == v1alpha1.UnreachableReason || !v.now.Before(v.troubleAt) {
			v.trouble = dryrun.Problemf(v1alpha1.UnreachableReason, "Cluster %s is unreachable: %s; check its control plane and Secret %[1]s-kubeconfig", key.Name, c.Message)
		}
	}
	return v, nil
}

func unreachable(cluster string) *dryrun.Problem {
	return dryrun.Problemf(v1alpha1.UnreachableReason, "Cluster %s is unreachable: its API server does not answer; check its control plane and Secret %[1]s-kubeconfig", cluster)
}
