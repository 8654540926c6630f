// Package cluster carries out the one decision per cluster. It alone writes NodeDrains' specs,
// ClusterMaintenance and the conditions on a Cluster and its groups, and tells the other reconcilers
// the rest through the desired state.
package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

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
	"github.com/capi-drydock/drydock/internal/scheduler"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/scheduler/wave"
	"github.com/capi-drydock/drydock/internal/workload"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machinedeployments;machinesets;machinepools;machines,verbs=list;watch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters/status;machinedeployments/status;machinesets/status;machinepools/status,verbs=patch
// +kubebuilder:rbac:groups=controlplane.cluster.x-k8s.io,resources=*,verbs=list;watch
// +kubebuilder:rbac:groups=drydock.dev,resources=maintenancepolicies;nodemaintenances,verbs=list;watch
// +kubebuilder:rbac:groups=drydock.dev,resources=nodedrains,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups=drydock.dev,resources=clustermaintenances,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=drydock.dev,resources=clustermaintenances/status,verbs=update
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// reprobe is how often a cluster that is not observed is looked at, and so how late one that neither answers nor
// fails is reported.
const reprobe = 2 * time.Second

// Workloads is the way to the workload clusters.
type Workloads interface {
	Connect(cluster *clusterv1.Cluster)
	Get(ctx context.Context, cluster types.NamespacedName) (*workload.Connection, error)
	Disconnect(cluster types.NamespacedName)
	OnChange(func(cluster types.NamespacedName, node string))
}

// Reconciler decides for each cluster of a shard.
type Reconciler struct {
	Client   client.Client
	Live     client.Reader
	Events   events.EventRecorder
	Clusters Workloads
	Desired  *desired.Store
	Election *leader.Election
	Shard    policy.Shard
	Clock    clock.WithTicker

	changes  kube.Trigger[ctrl.Request]
	observer Observer
	fleet    *fleet

	mu     sync.Mutex
	memory map[types.NamespacedName]*memory
}

// Reconcile makes one pass: read, decide, write.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	key := req.NamespacedName
	cluster := &clusterv1.Cluster{}
	if err := r.Client.Get(ctx, key, cluster); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	} else if err != nil || !r.Shard.Has(cluster) {
		r.forget(key)
		r.fleet.publish(key, position{}, wave.Fleet{})
		return ctrl.Result{}, nil
	}
	if annotations.IsPaused(cluster, cluster) {
		r.forget(key)
		return r.retry(time.Time{}, r.reportPaused(ctx, cluster))
	}
	if wait := r.pace(key); wait > 0 {
		return ctrl.Result{RequeueAfter: wait}, nil
	}

	in, err := r.read(ctx, cluster)
	if err != nil {
		return ctrl.Result{}, err
	}
	if !Marked(cluster) && !scheduler.Managed(in) && !scheduler.HasLeftovers(in) {
		r.forget(key)
		r.fleet.publish(key, position{}, wave.Fleet{})
		return ctrl.Result{}, r.deleteReport(ctx, key)
	}
	return r.retry(r.pass(ctx, r.remember(key), in))
}

// pass decides for a cluster that drydock is concerned with, and returns when to do so again.
func (r *Reconciler) pass(ctx context.Context, mem *memory, in scheduler.Input) (time.Time, error) {
	key := client.ObjectKeyFromObject(in.Cluster)
	if err := r.recall(ctx, mem, &in); err != nil {
		return time.Time{}, err
	}
	if err := r.mark(ctx, in.Cluster, true); err != nil {
		return time.Time{}, errors.Join(err, r.reportUnobserved(ctx, mem, in.Cluster, v1alpha1.WriteFailedReason, err.Error()))
	}
	conn := r.observe(ctx, mem, &in)
	if stillConnecting(mem, in, r.Election.Term()) {
		return r.Clock.Now().Add(reprobe), nil
	}

	out, decided, err := r.decide(ctx, mem, &in, conn)
	if !decided {
		return r.Clock.Now().Add(reprobe), err
	}
	r.fleet.publish(key, position{standing: out.Standing, awaits: out.Awaits, slot: out.Progress.HasSlot(), inLine: out.InLine}, in.Fleet)
	if conn != nil {
		conn.Order(out.Order)
	}
	if err := r.writeProgress(ctx, mem, in.Cluster, out.Progress); err != nil {
		return time.Time{}, err
	}

	failures := mem.drains.write(ctx, r.Client, in.Cluster, out.Drains)
	mem.drains.complete(out.Desired, failures)
	r.Desired.Publish(key, out.Desired)
	reportErr := r.writeReport(ctx, mem, in.Cluster, out.Status)
	countsDue, err := r.writeConditions(ctx, mem, in, out)
	err = errors.Join(failures.err(), reportErr, err, r.clearDone(ctx, in, out), r.scaleDown(ctx, in, out))

	next := instant.Earlier(instant.Earlier(out.Next, countsDue), mem.drains.recheck())
	if conn == nil {
		next = instant.Earlier(next, r.Clock.Now().Add(reprobe))
	}
	if !out.Finished || err != nil {
		mem.finishedSince = time.Time{}
		return next, err
	}
	return r.letGo(ctx, mem, in.Cluster, conn)
}

// decide decides again with a slot if only that is missing, and from live reads if a stale cache could do harm. It
// reports false if there is no decision to act on.
func (r *Reconciler) decide(ctx context.Context, mem *memory, in *scheduler.Input, conn Connection) (out scheduler.Output, decided bool, err error) {
	out = scheduler.Decide(*in)
	mem.rest(r.Clock.Now(), max(len(in.Nodes), len(in.Machines)))
	if out.WantsSlot {
		if in.Fleet, err = r.fleet.take(ctx, client.ObjectKeyFromObject(in.Cluster)); err != nil {
			return out, false, err
		}
		out = scheduler.Decide(*in)
	}
	if !out.NeedsLiveRead {
		return out, true, nil
	}
	if err := r.confirm(ctx, in, conn); err != nil {
		// Nothing is granted, so the record stays as it is, and no hook may pass on a slot that is not stored.
		out.Status.Rollout, out.Status.History, out.Status.Clearance = in.Previous.Rollout, in.Previous.History, nil
		return out, false, errors.Join(err, r.writeReport(ctx, mem, in.Cluster, out.Status))
	}
	if annotations.IsPaused(in.Cluster, in.Cluster) || !r.Shard.Has(in.Cluster) {
		return out, false, nil
	}
	return scheduler.Decide(*in), true, nil
}

// retry turns a pass's outcome into a Result. A conflict is no error: the cache was behind, and its
// catching up starts another pass.
func (r *Reconciler) retry(next time.Time, err error) (ctrl.Result, error) {
	if err != nil && !onlyConflicts(err) {
		return ctrl.Result{}, err
	}
	if err != nil {
		next = instant.Earlier(next, r.Clock.Now().Add(time.Second))
	}
	return kube.RequeueAt(next, r.Clock.Now()), nil
}

func onlyConflicts(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return !slices.ContainsFunc(joined.Unwrap(), func(err error) bool { return !onlyConflicts(err) })
	}
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}
