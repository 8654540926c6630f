// Package maintenance reconciles NodeMaintenances. It chooses a maintenance's nodes and keeps its record,
// reports progress from the NodeDrains, runs dry runs and sends callbacks. It touches no node: the cluster
// reconciler acts on the record.
package maintenance

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	"github.com/capi-drydock/drydock/internal/kube/registration"
	"github.com/capi-drydock/drydock/internal/notify"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/workload"
)

// +kubebuilder:rbac:groups=drydock.dev,resources=nodemaintenances,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=drydock.dev,resources=nodemaintenances/status,verbs=update
// +kubebuilder:rbac:groups=drydock.dev,resources=nodedrains;clustermaintenances;maintenancepolicies,verbs=list;watch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters;machinedeployments;machinesets;machinepools;machines;machinedrainrules,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// deleteForMove is on an object that clusterctl move has copied and is about to delete. clusterctl's own
// constant would bring its whole API package with it.
const deleteForMove = "clusterctl.cluster.x-k8s.io/delete-for-move"

// Reconciler reconciles NodeMaintenances.
type Reconciler struct {
	Client       client.Client
	Clusters     *workload.Clusters
	Shard        policy.Shard
	Registration *registration.Checker
	// CallbackHosts are where callbacks may go.
	CallbackHosts notify.Hosts
	Clock         clock.PassiveClock

	events    events.EventRecorder
	nodes     func(context.Context, types.NamespacedName) (NodeLister, error)
	planner   *planner
	callbacks *notify.Dispatcher
	waker     waker
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	wakeAt, err := r.reconcile(ctx, request.NamespacedName)
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		// The cache was behind, and its next event brings us back.
		return ctrl.Result{}, nil
	case err != nil:
		return ctrl.Result{}, err
	}
	return kube.RequeueAt(wakeAt, r.Clock.Now()), nil
}

func (r *Reconciler) reconcile(ctx context.Context, key types.NamespacedName) (time.Time, error) {
	m := &v1alpha1.NodeMaintenance{}
	err := r.Client.Get(ctx, key, m)
	if err != nil || metav1.HasAnnotation(m.ObjectMeta, deleteForMove) {
		r.forget(key)
		return time.Time{}, err
	}
	cluster := &clusterv1.Cluster{}
	switch err := r.Client.Get(ctx, kube.ClusterOf(m), cluster); {
	case apierrors.IsNotFound(err):
		cluster = nil
	case err != nil:
		return time.Time{}, fmt.Errorf("reading Cluster %s: %w", m.Spec.ClusterName, err)
	case !r.Shard.Has(cluster):
		r.forget(key)
		return time.Time{}, nil
	case annotations.IsPaused(cluster, cluster) && m.DeletionTimestamp.IsZero():
		r.forget(key)
		return time.Time{}, r.writeStatus(ctx, m, pausedStatus(m))
	}

	v, err := r.observe(ctx, m, cluster)
	if err != nil {
		return time.Time{}, err
	}
	step := advance(v)
	if step.needsPlan {
		v.plan = r.planner.get(ctx, m, announcedFor(v, step))
		step = advance(v)
	} else {
		r.planner.forget(key)
	}
	triaged := triage(v, step, r.callbacks.Undelivered(key, state.ReadOutbox(m)))
	// This does not wait for the write, which may fail while the nodes go back into service.
	r.callbacks.Withhold(key, slices.Concat(triaged.deferred, triaged.withdrawn))
	if err := r.store(ctx, m, step, triaged); err != nil {
		return time.Time{}, err
	}

	delivery := r.deliver(ctx, m, triaged.deferred)
	hooks, err := r.Registration.Condition(ctx, m.Namespace)
	if err != nil {
		return time.Time{}, err
	}
	if err := r.writeStatus(ctx, m, report(v, step, delivery, hooks)); err != nil {
		return time.Time{}, err
	}
	// This comes after the status, because an active status without a finalizer stands for a lost record.
	if step.record == nil && woundUp(v, delivery) {
		err = r.removeFinalizer(ctx, m)
	}
	return nextLook(v, step, delivery), err
}

// announcedFor returns the time that a maintenance waits for, or the zero time if it waits for none. Where no start is
// in sight, any past time does.
func announcedFor(v view, s step) time.Time {
	if !s.announced {
		return time.Time{}
	}
	if start := v.policies.NextStart(v.m, v.now); start.After(v.now) {
		return start
	}
	return v.m.CreationTimestamp.Time
}

func (r *Reconciler) forget(key types.NamespacedName) {
	r.planner.forget(key)
	r.callbacks.Forget(key)
}

// deliver hands the stored outbox to the dispatcher, but for the events that are deferred.
func (r *Reconciler) deliver(ctx context.Context, m *v1alpha1.NodeMaintenance, deferred state.Outbox) delivery {
	key, outbox := client.ObjectKeyFromObject(m), state.ReadOutbox(m)
	if m.Spec.Callback == nil || m.Spec.Stage == v1alpha1.StageComplete && len(outbox) == 0 {
		r.callbacks.Forget(key)
		return delivery{State: notify.State{Checked: true}}
	}
	d := delivery{owed: outbox.Without(deferred), deferred: deferred}
	d.State = r.callbacks.Sync(ctx, notify.Target{Maintenance: key, Callback: *m.Spec.Callback}, d.owed, !m.DeletionTimestamp.IsZero())
	return d
}

// writeStatus replaces the status whole. A merge patch would leave out the counts that are zero.
func (r *Reconciler) writeStatus(ctx context.Context, m *v1alpha1.NodeMaintenance, next v1alpha1.NodeMaintenanceStatus) error {
	previous := m.Status
	if equality.Semantic.DeepEqual(previous, next) {
		return nil
	}
	m.Status = next
	if err := r.Client.Status().Update(ctx, m); err != nil {
		return fmt.Errorf("writing status: %w", err)
	}
	logChange(ctx, previous, next)
	r.announceConditions(m, previous.Conditions)
	return nil
}

// nextLook returns when something will change without an event, or the zero time.
func nextLook(v view, step step, d delivery) time.Time {
	deadlines := []time.Time{d.RetryAt, v.troubleAt, nodesDeadline(v.m), callbacksDeadline(v.m)}
	if step.record != nil {
		deadlines = append(deadlines, dueAt(v.m, step.record))
		for _, node := range step.record.Wanted() {
			deadlines = append(deadlines, giveUpAt(v, step.record, node), patienceEnds(v, node))
		}
	}
	if v.plan != nil {
		deadlines = append(deadlines, v.plan.expires)
	}
	if v.m.IsDryRun() || v.m.Spec.IsUnattended() && state.IsOpen(v.m, v.now) {
		overriddenUntil, _ := policy.OverriddenUntil(v.m, v.now)
		deadlines = append(deadlines, overriddenUntil, v.policies.Calendars().NextChange(v.now))
		for _, edge := range []*metav1.Time{v.m.Spec.Schedule.From, v.m.Spec.Schedule.Until} {
			if edge != nil {
				deadlines = append(deadlines, edge.Time)
			}
		}
	}
	var next time.Time
	for _, deadline := range deadlines {
		if deadline.After(v.now) {
			next = instant.Earlier(next, deadline)
		}
	}
	return next
}
