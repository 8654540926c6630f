package maintenance

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/kube/registration"
	"github.com/capi-drydock/drydock/internal/text"
)

const (
	workers = 8
	// A maintenance is looked at this long after a change for each of its nodes, up to maxDelay. That
	// gathers a large one's changes into few writes, and keeps a small one prompt.
	delayPerNode = 5 * time.Millisecond
	maxDelay     = 2 * time.Second
)

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// SetupWithManager adds the reconciler to a manager that has not started.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.Init(Environment{
		Live: mgr.GetAPIReader(), Events: mgr.GetEventRecorder("drydock"),
		Nodes: func(ctx context.Context, cluster types.NamespacedName) (NodeLister, error) {
			return r.Clusters.Get(ctx, cluster)
		},
		Load:    dryrun.NewLoader(r.Client, mgr.GetAPIReader(), r.Shard.FleetNamespace).Load,
		Planned: func(key types.NamespacedName) { r.waker.after(key, 0) },
	})
	r.Clusters.OnChange(func(cluster types.NamespacedName, _ string) { r.wake(context.Background(), cluster) })

	ofCluster := handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, _ queue) { r.wake(ctx, kube.ClusterOf(e.Object)) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ queue) { r.wake(ctx, kube.ClusterOf(e.ObjectNew)) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, _ queue) { r.wake(ctx, kube.ClusterOf(e.Object)) },
	}
	// A hand-back lets the next node go, and is not worth gathering with other changes.
	ofDrain := ofCluster
	ofDrain.UpdateFunc = func(ctx context.Context, e event.UpdateEvent, q queue) {
		if done := e.ObjectNew.GetAnnotations()[v1alpha1.DoneAnnotation]; done != e.ObjectOld.GetAnnotations()[v1alpha1.DoneAnnotation] {
			for _, name := range text.Split(done) {
				q.Add(ctrl.Request{NamespacedName: types.NamespacedName{Namespace: e.ObjectNew.GetNamespace(), Name: name}})
			}
		}
		ofCluster.UpdateFunc(ctx, e, q)
	}
	ofMachines := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, o client.Object) []ctrl.Request {
		r.wakeIf(ctx, kube.ClusterOf(o), (*v1alpha1.NodeMaintenanceSpec).IsUnattended)
		return nil
	})
	return ctrl.NewControllerManagedBy(mgr).
		Named("maintenance").
		For(&v1alpha1.NodeMaintenance{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		// Answering its own writes at once would undo the delay: a busy drain always has news by then.
		Watches(&v1alpha1.NodeMaintenance{}, handler.Funcs{
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ queue) {
				r.wakeOne(client.ObjectKeyFromObject(e.ObjectNew))
			},
		}).
		Watches(&v1alpha1.NodeDrain{}, ofDrain).
		Watches(&clusterv1.Machine{}, ofMachines).
		Watches(&clusterv1.MachineDeployment{}, ofMachines).
		// A policy of the fleet's namespace shows in the ClusterMaintenance.
		Watches(&v1alpha1.MaintenancePolicy{}, handler.EnqueueRequestsFromMapFunc(kube.Neighbours(r.Client, &v1alpha1.NodeMaintenanceList{})),
			builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1alpha1.ClusterMaintenance{}, ofCluster).
		Watches(&clusterv1.Cluster{}, ofCluster).
		WatchesRawSource(&r.waker).
		WatchesRawSource(registration.Source(mgr.GetCache(), &v1alpha1.NodeMaintenanceList{})).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, RateLimiter: kube.Backoff[ctrl.Request]()}).
		Complete(r)
}

// wake queues a cluster's maintenances.
func (r *Reconciler) wake(ctx context.Context, cluster types.NamespacedName) {
	r.wakeIf(ctx, cluster, func(*v1alpha1.NodeMaintenanceSpec) bool { return true })
}

func (r *Reconciler) wakeIf(ctx context.Context, cluster types.NamespacedName, concerned func(*v1alpha1.NodeMaintenanceSpec) bool) {
	var list v1alpha1.NodeMaintenanceList
	if err := r.Client.List(ctx, &list, kube.InCluster(cluster)...); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Listing NodeMaintenances failed", "Cluster", cluster)
	}
	for i := range list.Items {
		if m := &list.Items[i]; concerned(&m.Spec) {
			r.waker.after(client.ObjectKeyFromObject(m), delay(m))
		}
	}
}

// wakeOne queues a maintenance.
func (r *Reconciler) wakeOne(key types.NamespacedName) {
	var m v1alpha1.NodeMaintenance
	_ = r.Client.Get(context.Background(), key, &m, client.UnsafeDisableDeepCopy) // Then there is no delay.
	r.waker.after(key, delay(&m))
}

func delay(m *v1alpha1.NodeMaintenance) time.Duration {
	return min(time.Duration(m.Status.Counts.Selected)*delayPerNode, maxDelay)
}

// waker is a source that queues a maintenance after a delay. Before the controller starts it does
// nothing, since every maintenance is reconciled then.
type waker struct {
	queue atomic.Pointer[queue]
}

// Start implements source.Source.
func (w *waker) Start(_ context.Context, q queue) error {
	w.queue.Store(&q)
	return nil
}

// String names the source in the controller's log.
func (w *waker) String() string { return "waker" }

func (w *waker) after(key types.NamespacedName, wait time.Duration) {
	if q := w.queue.Load(); q != nil {
		(*q).AddAfter(ctrl.Request{NamespacedName: key}, wait)
	}
}
