// Package policy writes the status of each MaintenancePolicy: the clusters that it selects, whether it is
// valid, and when it next opens.
package policy

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/kube/registration"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

// +kubebuilder:rbac:groups=drydock.dev,resources=maintenancepolicies/status,verbs=update

// Reconciler writes policies' status.
type Reconciler struct {
	Client       client.Client
	Registration *registration.Checker
	Clock        clock.PassiveClock
}

// SetupWithManager registers the reconciler.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).
		Named("policy").
		For(&v1alpha1.MaintenancePolicy{}).
		WithOptions(controller.Options{RateLimiter: kube.Backoff[ctrl.Request]()}).
		Watches(&clusterv1.Cluster{}, handler.EnqueueRequestsFromMapFunc(kube.Neighbours(r.Client, &v1alpha1.MaintenancePolicyList{})),
			builder.WithPredicates(predicate.LabelChangedPredicate{})).
		WatchesRawSource(registration.Source(mgr.GetCache(), &v1alpha1.MaintenancePolicyList{})).
		Complete(r)
}

// Reconcile writes a policy's status, if it has changed.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	p := &v1alpha1.MaintenancePolicy{}
	if err := r.Client.Get(ctx, req.NamespacedName, p); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	clusters := &clusterv1.ClusterList{}
	if err := r.Client.List(ctx, clusters, client.InNamespace(p.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return ctrl.Result{}, err
	}
	registered, err := r.Registration.Condition(ctx, p.Namespace)
	if err != nil {
		return ctrl.Result{}, err
	}

	wanted, next := policy.Status(p, clusters.Items, r.Clock.Now())
	wanted.ObservedGeneration = p.Generation
	wanted.Conditions = kube.ReplaceConditions(p.Status.Conditions, p.Generation, append(wanted.Conditions, registered)...)
	if !equality.Semantic.DeepEqual(wanted, p.Status) {
		p.Status = wanted
		// After a conflict, the newer policy's event brings it here again.
		if err := r.Client.Status().Update(ctx, p); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return ctrl.Result{}, err
		}
	}
	return kube.RequeueAt(next, r.Clock.Now()), nil
}
