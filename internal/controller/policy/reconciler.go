// Package policy writes the status of each MaintenancePolicy: the clusters that it selects, whether it is
// valid, and when it next opens.
package policy

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	"github.com/capi-drydock/drydock/internal/scheduler/wave"
	"github.com/capi-drydock/drydock/internal/workload/checks"
)

// +kubebuilder:rbac:groups=drydock.dev,resources=maintenancepolicies/status,verbs=update

// Reconciler writes policies' status.
type Reconciler struct {
	Client       client.Client
	Registration *registration.Checker
	Shard        policy.Shard
	Clock        clock.PassiveClock

	waves directories
}

// SetupWithManager registers the reconciler.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	neighbours := handler.EnqueueRequestsFromMapFunc(r.neighbours)
	b := ctrl.NewControllerManagedBy(mgr).
		Named("policy").
		For(&v1alpha1.MaintenancePolicy{}).
		WithOptions(controller.Options{RateLimiter: kube.Backoff[ctrl.Request]()}).
		Watches(&clusterv1.Cluster{}, neighbours, builder.WithPredicates(wave.Regrouped())).
		// One policy's wave depends on the others'.
		Watches(&v1alpha1.MaintenancePolicy{}, neighbours, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(registration.Source(mgr.GetCache(), &v1alpha1.MaintenancePolicyList{}))
	if r.Shard.FleetNamespace != "" {
		b = b.Watches(&corev1.Namespace{}, neighbours, builder.WithPredicates(predicate.LabelChangedPredicate{}))
	}
	return b.Complete(r)
}

// neighbours returns the policies of an object's namespace and of the fleet's. A fleet's policy, and a Namespace, concern all.
func (r *Reconciler) neighbours(ctx context.Context, object client.Object) []ctrl.Request {
	in := func(namespace string) []ctrl.Request {
		return kube.RequestsForAll(ctx, r.Client, &v1alpha1.MaintenancePolicyList{}, client.InNamespace(namespace))
	}
	switch fleet := r.Shard.FleetNamespace; fleet {
	case "":
		return in(object.GetNamespace())
	case object.GetNamespace():
		return in(metav1.NamespaceAll)
	default:
		return append(in(object.GetNamespace()), in(fleet)...)
	}
}

// Reconcile writes a policy's status, if it has changed.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	p := &v1alpha1.MaintenancePolicy{}
	if err := r.Client.Get(ctx, req.NamespacedName, p); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	// A shard of one namespace sees too few of a fleet's clusters to say what its policy amounts to.
	if !r.Shard.HasNamespace(p.Namespace) {
		return ctrl.Result{}, nil
	}
	// The status is the same in every shard, so it is worked out as if there were one.
	fleet, err := wave.Read(ctx, r.Client, policy.Shard{Namespace: r.Shard.Namespace, FleetNamespace: r.Shard.FleetNamespace})
	if err != nil {
		return ctrl.Result{}, err
	}
	registered, err := r.Registration.Condition(ctx, p.Namespace)
	if err != nil {
		return ctrl.Result{}, err
	}

	wanted, next := policy.Status(p, fleet.Selected(p), r.Clock.Now())
	fleet.Describe(r.waves.of(fleet), p, &wanted)
	noteInvalidCheck(p, &wanted)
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

// noteInvalidCheck says of a policy that is valid otherwise which of its checks can never be evaluated. Such a check
// holds what it gates, and no more.
func noteInvalidCheck(p *v1alpha1.MaintenancePolicy, status *v1alpha1.MaintenancePolicyStatus) {
	valid := meta.FindStatusCondition(status.Conditions, v1alpha1.ValidCondition)
	for i, check := range p.Spec.Checks {
		if err := checks.Validate(check); err != nil && valid.Status == metav1.ConditionTrue {
			*valid = kube.Condition(v1alpha1.ValidCondition, false, v1alpha1.InvalidCheckReason, fmt.Sprintf("spec.checks[%d] (%s): %v", i, check.Name, err))
		}
	}
}
