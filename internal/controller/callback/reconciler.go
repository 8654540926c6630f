// Package callback tells the receivers of MaintenancePolicies of their clusters' rollouts, failing checks and blocked
// drains. It reads what the other reconcilers report, and writes only one annotation of each ClusterMaintenance.
package callback

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/instant"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/kube/leader"
	"github.com/capi-drydock/drydock/internal/notify"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// +kubebuilder:rbac:groups=drydock.dev,resources=clustermaintenances,verbs=list;watch;patch
// +kubebuilder:rbac:groups=drydock.dev,resources=nodedrains;maintenancepolicies,verbs=list;watch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Reconciler sends policies' callbacks.
type Reconciler struct {
	Client   client.Client
	Election *leader.Election
	Shard    policy.Shard
	// Hosts are where callbacks may go.
	Hosts notify.Hosts
	Clock clock.PassiveClock

	secrets client.Reader
	events  events.EventRecorder
	changes kube.Trigger[ctrl.Request]

	mu sync.Mutex
	// dispatchers are by cluster, so that one cluster's events wait for no other's.
	dispatchers map[types.NamespacedName]*notify.Dispatcher
}

// Reconcile stores and sends the events of one cluster.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	next, err := r.reconcile(ctx, request.NamespacedName)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// The cache was behind, and its next event brings us back.
		return ctrl.Result{}, nil
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return kube.RequeueAt(next, r.Clock.Now()), nil
}

func (r *Reconciler) reconcile(ctx context.Context, key types.NamespacedName) (time.Time, error) {
	report, cluster := &v1alpha1.ClusterMaintenance{}, &clusterv1.Cluster{}
	err := r.Client.Get(ctx, key, report, client.UnsafeDisableDeepCopy)
	if err == nil {
		err = r.Client.Get(ctx, key, cluster, client.UnsafeDisableDeepCopy)
	}
	if err != nil || !r.Shard.Has(cluster) || annotations.IsPaused(cluster, cluster) {
		r.forget(key)
		return time.Time{}, err
	}
	visible, err := policy.Visible(ctx, r.Client, cluster.Namespace, r.Shard.FleetNamespace)
	if err != nil {
		return time.Time{}, err
	}
	policies, err := r.policies(ctx, cluster, visible)
	if err != nil {
		return time.Time{}, err
	}
	if len(policies) == 0 {
		r.forget(key)
		return time.Time{}, r.store(ctx, report, cluster, &state.PolicyCallbacks{})
	}
	v, err := r.observe(ctx, report, visible)
	if err != nil {
		return time.Time{}, err
	}

	before := state.ReadPolicyCallbacks(report)
	s := advance(v, before, policies)
	d := r.dispatcher(key)
	owners := make([]types.NamespacedName, len(policies))
	for i, p := range policies {
		owners[i] = client.ObjectKeyFromObject(p.Object)
		receiver := &s.Receivers[i]
		receiver.Owed = d.Undelivered(owners[i], receiver.Owed)
		if len(receiver.Owed) == 0 {
			receiver.Failure = ""
		}
		// This does not wait for the write, which may fail.
		if known := before.Receiver(p.Name); known != nil {
			d.Withhold(owners[i], known.Owed.Without(s.sendable(receiver.Owed)))
		}
	}
	d.Keep(owners...)
	if err := r.store(ctx, report, cluster, &s.PolicyCallbacks); err != nil {
		return time.Time{}, err
	}
	retryAt := r.deliver(ctx, key, policies, s)
	return instant.Earlier(s.next, retryAt), r.store(ctx, report, cluster, &s.PolicyCallbacks)
}

// policies returns those of a cluster that have a callback.
func (r *Reconciler) policies(ctx context.Context, cluster *clusterv1.Cluster, visible []v1alpha1.MaintenancePolicy) (policy.Set, error) {
	calling := slices.DeleteFunc(slices.Clone(visible), func(p v1alpha1.MaintenancePolicy) bool { return p.Spec.Callback == nil })
	reaching, err := policy.KeepReaching(ctx, r.Client, calling, cluster.Namespace, r.Shard.FleetNamespace)
	if err != nil {
		return nil, err
	}
	// The ClusterClass variable's policy has no object, nor has one past the limit.
	return slices.DeleteFunc(policy.For(cluster, reaching), func(p policy.Policy) bool { return p.Object == nil }), nil
}

func (r *Reconciler) observe(ctx context.Context, report *v1alpha1.ClusterMaintenance, visible []v1alpha1.MaintenancePolicy) (view, error) {
	var drains v1alpha1.NodeDrainList
	err := r.Client.List(ctx, &drains, kube.InCluster(client.ObjectKeyFromObject(report))...)
	return view{
		report: report, drains: drains.Items, policies: visible,
		isCurrent: report.Status.ObservedBy == r.Election.Term(), now: r.Clock.Now(),
	}, err
}

// deliver starts the attempts that are due, notes in each receiver how its last one went, and returns when the next is due.
func (r *Reconciler) deliver(ctx context.Context, cluster types.NamespacedName, policies policy.Set, s step) (retryAt time.Time) {
	now := r.Clock.Now()
	for i, p := range policies {
		receiver := &s.Receivers[i]
		owed := s.sendable(receiver.Owed)
		if len(owed) == 0 {
			continue
		}
		target := notify.Target{Policy: client.ObjectKeyFromObject(p.Object), Cluster: cluster, Callback: *p.Object.Spec.Callback}
		log := ctrl.LoggerFrom(ctx).WithValues("MaintenancePolicy", p.Name)
		switch delivery := r.dispatcher(cluster).Sync(ctrl.LoggerInto(ctx, log), target, owed, false); {
		case delivery.Failure != nil:
			if receiver.Failure != delivery.Failure.Reason {
				r.events.Eventf(p.Object, nil, corev1.EventTypeWarning, delivery.Failure.Reason, "Deliver",
					"%s of Cluster %s is not delivered, and will be tried again: %s", owed[0].Type, cluster, delivery.Failure.Message)
			}
			receiver.Failure = delivery.Failure.Reason
			if delivery.RetryAt.After(now) { // Otherwise an attempt is under way, which brings us back.
				retryAt = instant.Earlier(retryAt, delivery.RetryAt)
			}
		case delivery.Checked:
			receiver.Failure = ""
		}
	}
	return retryAt
}

// store writes the annotation if it has changed, and then makes report the new version.
func (r *Reconciler) store(ctx context.Context, report *v1alpha1.ClusterMaintenance, cluster *clusterv1.Cluster, callbacks *state.PolicyCallbacks) error {
	before := &v1alpha1.ClusterMaintenance{ObjectMeta: report.ObjectMeta}
	after := before.DeepCopy()
	dropped, err := callbacks.Write(after)
	if err != nil {
		return err
	}
	if !maps.Equal(before.Annotations, after.Annotations) {
		if err := r.Client.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return fmt.Errorf("writing %s: %w", state.PolicyCallbacksAnnotation, err)
		}
		*report = *after
	}
	if dropped > 0 {
		ctrl.LoggerFrom(ctx).Info("Callbacks dropped, because the annotation is full", "count", dropped)
		r.events.Eventf(cluster, nil, corev1.EventTypeWarning, "CallbackDropped", "Deliver",
			"Dropped the oldest %s of its policies: there is no room for more undelivered ones", text.Count(dropped, "callback"))
	}
	return nil
}

func (r *Reconciler) dispatcher(cluster types.NamespacedName) *notify.Dispatcher {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dispatchers[cluster] == nil {
		r.dispatchers[cluster] = notify.NewDispatcher(r.secrets, &r.Hosts, r.Clock, func(types.NamespacedName) {
			r.changes.Add(ctrl.Request{NamespacedName: cluster})
		})
	}
	return r.dispatchers[cluster]
}

func (r *Reconciler) forget(cluster types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if d := r.dispatchers[cluster]; d != nil {
		d.Keep()
		delete(r.dispatchers, cluster)
	}
}
