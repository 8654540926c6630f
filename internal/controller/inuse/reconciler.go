// Package inuse says in one ConfigMap whether drydock manages any Cluster. An admission policy cannot look at
// the Clusters of all namespaces, so it refuses helm uninstall on the word of that ConfigMap.
package inuse

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
)

// Reconciler keeps one shard's key in the ConfigMap. The right to do so is in the leader election role.
type Reconciler struct {
	Client client.Client
	// Lease is the shard's leader Lease. The ConfigMap is beside it, and its name is the key.
	Lease types.NamespacedName

	// written is what this process has last stored, if anything.
	written *bool
}

// SetupWithManager adds the reconciler to a manager that has not started.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	request := ctrl.Request{NamespacedName: types.NamespacedName{Namespace: r.Lease.Namespace, Name: v1alpha1.InUseConfigMap}}
	// The last Cluster may have gone while drydock was down, and then no event comes.
	var atStart kube.Trigger[ctrl.Request]
	atStart.Add(request)
	return ctrl.NewControllerManagedBy(mgr).
		Named("inuse").
		WatchesRawSource(&atStart).
		Watches(&clusterv1.Cluster{},
			handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{request} }),
			builder.WithPredicates(predicate.AnnotationChangedPredicate{})).
		WithOptions(controller.Options{RateLimiter: kube.Backoff[ctrl.Request]()}).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var clusters clusterv1.ClusterList
	if err := r.Client.List(ctx, &clusters, client.UnsafeDisableDeepCopy); err != nil {
		return ctrl.Result{}, fmt.Errorf("listing Clusters: %w", err)
	}
	inUse := slices.ContainsFunc(clusters.Items, func(c clusterv1.Cluster) bool {
		return metav1.HasAnnotation(c.ObjectMeta, v1alpha1.ManagedAnnotation)
	})
	if r.written != nil && *r.written == inUse {
		return ctrl.Result{}, nil
	}
	marker := corev1ac.ConfigMap(request.Name, request.Namespace)
	if inUse {
		marker.WithData(map[string]string{r.Lease.Name: "Some Clusters have the annotation " + v1alpha1.ManagedAnnotation})
	}
	r.written = nil // A write that fails may have arrived.
	if err := r.Client.Apply(ctx, marker, client.FieldOwner(r.Lease.Name), client.ForceOwnership); err != nil {
		return ctrl.Result{}, fmt.Errorf("writing ConfigMap %s: %w", request.NamespacedName, err)
	}
	r.written = &inUse
	ctrl.LoggerFrom(ctx).Info("Recorded whether any Cluster is managed", "ConfigMap", request.NamespacedName, "inUse", inUse)
	return ctrl.Result{}, nil
}
