// Package machine is drydock's side of Cluster API's pre-drain and pre-terminate hooks. It alone writes
// drydock's annotations and conditions on Machines, as the cluster's decision says.
package machine

import (
	"context"
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines/status,verbs=patch

// Reconciler makes each Machine look like the verdict on it.
type Reconciler struct {
	Client  client.Client
	Desired *desired.Store
}

// SetupWithManager registers the reconciler.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	return builder.TypedControllerManagedBy[desired.Key](mgr).
		Named("machine").
		WithOptions(controller.TypedOptions[desired.Key]{MaxConcurrentReconciles: 10, RateLimiter: kube.Backoff[desired.Key]()}).
		WatchesRawSource(&r.Desired.MachineChanges).
		Watches(&clusterv1.Machine{}, handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, m client.Object) []desired.Key {
			return []desired.Key{{Cluster: kube.ClusterOf(m), Name: m.GetName()}}
		})).
		Complete(r)
}

// Reconcile writes what differs. A Machine without a verdict is left alone.
func (r *Reconciler) Reconcile(ctx context.Context, key desired.Key) (ctrl.Result, error) {
	v, found := r.Desired.Machine(key)
	if !found {
		return ctrl.Result{}, nil
	}
	m := &clusterv1.Machine{}
	if err := r.Client.Get(ctx, client.ObjectKey{Namespace: key.Cluster.Namespace, Name: key.Name}, m); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if m.UID != v.UID || annotations.HasPaused(m) {
		return ctrl.Result{}, nil
	}

	err := r.write(ctx, m, v)
	if apierrors.IsConflict(err) {
		// The newer Machine is on its way to the cache.
		return ctrl.Result{RequeueAfter: time.Second}, nil
	}
	if client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, fmt.Errorf("writing Machine %s/%s: %w", m.Namespace, m.Name, err)
	}
	return ctrl.Result{}, nil
}

// write has a deleting Machine say why it goes before it is let go, because no later verdict can tell.
func (r *Reconciler) write(ctx context.Context, m *clusterv1.Machine, v desired.Machine) error {
	if !m.DeletionTimestamp.IsZero() && !equality.Semantic.DeepEqual(kube.MergeConditions(m.Status.Conditions, m.Generation, v.Conditions...), m.Status.Conditions) {
		// The change starts the next pass. A condition that will never be accepted must not keep the hooks on.
		if err := kube.WriteConditions(ctx, r.Client, m, v.Conditions); !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) {
			return err
		}
	}
	if err := r.annotate(ctx, m, v); err != nil {
		return err
	}
	return kube.WriteConditions(ctx, r.Client, m, v.Conditions)
}

func (r *Reconciler) annotate(ctx context.Context, m *clusterv1.Machine, v desired.Machine) error {
	wanted := wantedAnnotations(m, v)
	if maps.Equal(wanted, m.Annotations) {
		return nil
	}
	before := m.DeepCopy()
	m.Annotations = wanted
	// The lock keeps a hook off a Machine whose deletion has just begun, and a user's shield theirs.
	return r.Client.Patch(ctx, m, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// wantedAnnotations returns the annotations that a Machine should have under a verdict.
func wantedAnnotations(m *clusterv1.Machine, v desired.Machine) map[string]string {
	out := map[string]string{}
	maps.Copy(out, m.Annotations)
	add := func(key string) {
		if _, set := out[key]; !set {
			out[key] = v1alpha1.OwnerValue
		}
	}
	for hook, wanted := range map[string]bool{v1alpha1.PreDrainHookAnnotation: v.PreDrain, v1alpha1.PreTerminateHookAnnotation: v.PreTerminate} {
		switch {
		case !wanted:
			delete(out, hook)
		case m.DeletionTimestamp.IsZero():
			// A hook on a Machine that is past it would send its deletion back a step.
			add(hook)
		}
	}
	if v.SkipDrain {
		add(clusterv1.ExcludeNodeDrainingAnnotation)
	}
	if v.Shield {
		add(clusterv1.MachineSkipRemediationAnnotation)
	} else if out[clusterv1.MachineSkipRemediationAnnotation] == v1alpha1.OwnerValue {
		delete(out, clusterv1.MachineSkipRemediationAnnotation)
	}
	return out
}
