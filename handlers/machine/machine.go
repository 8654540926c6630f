// Package machine is drydock's side of Cluster API's pre-drain and pre-terminate hooks. It alone writes
// drydock's annotations and conditions on Machines, as the cluster's decision says, takes a held one out
// of its MachineSet, and deletes one that a maintenance replaces.
package machine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	"sigs.k8s.io/cluster-api/util/annotations"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
	"github.com/capi-drydock/drydock/internal/state"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines/status,verbs=patch

// Reconciler brings each Machine to its desired state.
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

// Reconcile writes what differs. A Machine without a desired state is left alone.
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
	if !m.DeletionTimestamp.IsZero() && state.ReadReplacement(m) != nil && v.Replacement == nil {
		// The decision is from before the deletion, which starts the next one.
		return ctrl.Result{}, nil
	}

	err := r.write(ctrl.LoggerInto(ctx, ctrl.LoggerFrom(ctx).WithValues("Cluster", klog.KRef(key.Cluster.Namespace, key.Cluster.Name), "Machine", key.Name, "Node", m.Status.NodeRef.Name)), m, v)
	if apierrors.IsConflict(err) {
		// The newer Machine is on its way to the cache.
		return ctrl.Result{RequeueAfter: time.Second}, nil
	}
	if client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, fmt.Errorf("writing Machine %s/%s: %w", m.Namespace, m.Name, err)
	}
	return ctrl.Result{}, nil
}

// write has a deleting Machine say why it goes before it is let go, because no later decision can tell.
func (r *Reconciler) write(ctx context.Context, m *clusterv1.Machine, v desired.Machine) error {
	if !m.DeletionTimestamp.IsZero() && !equality.Semantic.DeepEqual(kube.MergeConditions(m.Status.Conditions, m.Generation, v.Conditions...), m.Status.Conditions) {
		// The change starts the next pass. A condition that will never be accepted must not keep the hooks on.
		err := kube.WriteConditions(ctx, r.Client, m, v.Conditions)
		if err == nil {
			logDeletion(ctx, m.Status.Conditions, v.Conditions)
		}
		if !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) {
			return err
		}
	}
	if err := r.annotate(ctx, m, v); err != nil {
		return err
	}
	if v.Delete && m.DeletionTimestamp.IsZero() {
		return r.delete(ctx, m, v.Replacement)
	}
	return kube.WriteConditions(ctx, r.Client, m, v.Conditions)
}

// delete deletes the very version of a Machine that is known to have its hooks and its annotation. The decision
// was confirmed by a live read of the Cluster and the maintenance.
func (r *Reconciler) delete(ctx context.Context, m *clusterv1.Machine, why *state.Replacement) error {
	if err := r.Client.Delete(ctx, m, client.Preconditions{UID: &m.UID, ResourceVersion: &m.ResourceVersion}); err != nil {
		return err
	}
	ctrl.LoggerFrom(ctx).Info("Deleted Machine, so that it is replaced", "NodeMaintenance", why.Maintenance)
	return nil
}

func (r *Reconciler) annotate(ctx context.Context, m *clusterv1.Machine, v desired.Machine) error {
	wanted := wantedAnnotations(m, v)
	detach := v.Detach != nil && slices.ContainsFunc(m.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Name == v.Detach.MachineSet })
	if maps.Equal(wanted, m.Annotations) && !detach {
		return nil
	}
	before := m.DeepCopy()
	if m.Annotations = wanted; detach {
		state.Detach(m, *v.Detach)
	}
	// The lock keeps a hook off a Machine whose deletion has just begun, and a user's shield theirs.
	if err := r.Client.Patch(ctx, m, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	logAnnotations(ctx, before.Annotations, m.Annotations)
	return nil
}

// wantedAnnotations returns the annotations that a Machine should have in a desired state.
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
	if v.Replacement == nil {
		delete(out, state.ReplacementAnnotation)
	} else {
		out[state.ReplacementAnnotation] = v.Replacement.Encode()
	}
	if v.Detach != nil {
		// clusterctl move copies a Machine without its deletion, and no group would delete this one again.
		add(clusterctlv1.BlockMoveAnnotation)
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
