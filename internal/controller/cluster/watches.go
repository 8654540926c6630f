package cluster

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/scheduler/wave"
	"github.com/capi-drydock/drydock/internal/workload/checks"
	"github.com/capi-drydock/drydock/internal/workload/sources"
)

// Init readies the reconciler for its first Reconcile. wake queues a cluster. SetupWithManager calls it.
func (r *Reconciler) Init(observer Observer, wake func(cluster types.NamespacedName)) {
	r.observer, r.memory, r.fleet = observer, map[types.NamespacedName]*memory{}, newFleet(r.Client, r.Live, r.Shard, wake)
}

// SetupWithManager registers the reconciler.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	changed := func(cluster types.NamespacedName) { r.changes.Add(ctrl.Request{NamespacedName: cluster}) }
	w := watcher{
		Workloads: r.Clusters, controlPlanes: newControlPlanes(mgr, r.Shard.Namespace, changed), sources: sources.NewRegistry(changed),
		checks: checks.NewRunner(dryrun.NewLoader(r.Client, r.Live, r.Shard.FleetNamespace), r.Clock, changed),
	}
	r.Init(w, changed)
	if err := mgr.Add(w.controlPlanes); err != nil {
		return err
	}
	r.Clusters.OnChange(func(cluster types.NamespacedName, _ string) { changed(cluster) })

	b := ctrl.NewControllerManagedBy(mgr).
		Named("cluster").
		For(&clusterv1.Cluster{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: 20, RateLimiter: kube.Backoff[ctrl.Request](), ReconciliationTimeout: time.Minute}).
		WatchesRawSource(&r.changes).
		Watches(&v1alpha1.MaintenancePolicy{}, handler.EnqueueRequestsFromMapFunc(r.Regroup), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&clusterv1.Cluster{}, handler.EnqueueRequestsFromMapFunc(r.Regroup), builder.WithPredicates(wave.Regrouped()))
	if r.Shard.FleetNamespace != "" {
		b = b.Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(r.Regroup), builder.WithPredicates(predicate.LabelChangedPredicate{}))
	}
	for _, kind := range []client.Object{
		&v1alpha1.NodeMaintenance{}, &v1alpha1.NodeDrain{}, &v1alpha1.ClusterMaintenance{},
		&clusterv1.MachineDeployment{}, &clusterv1.MachineSet{}, &clusterv1.MachinePool{}, &clusterv1.Machine{},
	} {
		b = b.Watches(kind, handler.EnqueueRequestsFromMapFunc(kube.ItsCluster))
	}
	return b.Complete(r)
}

// Regroup returns the clusters whose policies or waves may have changed with a policy, a Cluster or a Namespace.
func (r *Reconciler) Regroup(ctx context.Context, object client.Object) []ctrl.Request {
	r.fleet.invalidate()
	namespace := object.GetNamespace()
	switch o := object.(type) {
	case *clusterv1.Cluster:
		if rules, _ := policy.VariableRules(o); !policy.Orders(rules) {
			return kube.ItsCluster(ctx, o)
		}
	case *corev1.Namespace:
		namespace = o.Name
	case *v1alpha1.MaintenancePolicy:
		if policy.IsFleetWide(o, r.Shard.FleetNamespace) {
			namespace = metav1.NamespaceAll
		}
	}
	return kube.RequestsForAll(ctx, r.Client, &clusterv1.ClusterList{}, client.InNamespace(namespace))
}
