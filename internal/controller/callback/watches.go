package callback

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/notify"
)

// SetupWithManager registers the reconciler, and the check of each policy's callback.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.secrets, r.events = mgr.GetAPIReader(), mgr.GetEventRecorder("drydock")
	r.dispatchers = map[types.NamespacedName]*notify.Dispatcher{}
	check := &setupCheck{client: r.Client, events: r.events, clock: r.Clock}
	check.dispatcher = notify.NewDispatcher(r.secrets, &r.Hosts, r.Clock, func(p types.NamespacedName) { check.changes.Add(ctrl.Request{NamespacedName: p}) })

	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return errors.Join(
		ctrl.NewControllerManagedBy(mgr).
			Named("callback").
			For(&v1alpha1.ClusterMaintenance{}).
			WithOptions(controller.Options{MaxConcurrentReconciles: 4, RateLimiter: kube.Backoff[ctrl.Request]()}).
			WatchesRawSource(&r.changes).
			Watches(&v1alpha1.MaintenancePolicy{}, handler.EnqueueRequestsFromMapFunc(r.reachedBy), specChanged).
			Watches(&v1alpha1.NodeDrain{}, handler.EnqueueRequestsFromMapFunc(kube.ItsCluster), builder.WithPredicates(predicate.Funcs{UpdateFunc: drainChanged})).
			Complete(r),
		ctrl.NewControllerManagedBy(mgr).
			Named("callback-setup").
			For(&v1alpha1.MaintenancePolicy{}, specChanged).
			WatchesRawSource(&check.changes).
			Complete(check),
	)
}

// reachedBy returns the clusters that a policy's callback may be for.
func (r *Reconciler) reachedBy(ctx context.Context, object client.Object) []ctrl.Request {
	p, ok := object.(*v1alpha1.MaintenancePolicy)
	switch {
	case !ok || p.Spec.Callback == nil:
		return nil
	case p.Namespace == r.Shard.FleetNamespace:
		return kube.RequestsForAll(ctx, r.Client, &v1alpha1.ClusterMaintenanceList{})
	default:
		return kube.RequestsForAll(ctx, r.Client, &v1alpha1.ClusterMaintenanceList{}, client.InNamespace(p.Namespace))
	}
}

func drainChanged(e event.UpdateEvent) bool {
	before, _ := e.ObjectOld.(*v1alpha1.NodeDrain)
	after, _ := e.ObjectNew.(*v1alpha1.NodeDrain)
	return before.Status.Phase != after.Status.Phase || !equality.Semantic.DeepEqual(blocked(before), blocked(after))
}
