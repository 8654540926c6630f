package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/workload"
	"github.com/capi-drydock/drydock/internal/workload/checks"
	"github.com/capi-drydock/drydock/internal/workload/sources"
)

// connectGrace is how long a new leader waits for a cluster to answer or fail, before it reports that the
// cluster is not observed. The hooks hold meanwhile, because the last report is of another term.
const connectGrace = 20 * time.Second

// read returns a cluster's objects from the cache. Drains are the cache's, which may be behind.
func (r *Reconciler) read(ctx context.Context, cluster *clusterv1.Cluster) (scheduler.Input, error) {
	var (
		maintenances v1alpha1.NodeMaintenanceList
		drains       v1alpha1.NodeDrainList
		deployments  clusterv1.MachineDeploymentList
		sets         clusterv1.MachineSetList
		pools        clusterv1.MachinePoolList
		machines     clusterv1.MachineList
	)
	in := scheduler.Input{Drains: map[string]*v1alpha1.NodeDrain{}}
	policies, policiesErr := policy.Reaching(ctx, r.Client, cluster.Namespace, r.Shard.FleetNamespace)
	fleet, fleetErr := r.fleet.view(ctx, client.ObjectKeyFromObject(cluster))
	errs := []error{policiesErr, fleetErr}
	for _, list := range []client.ObjectList{&maintenances, &drains, &deployments, &sets, &pools, &machines} {
		errs = append(errs, r.Client.List(ctx, list, kube.InCluster(client.ObjectKeyFromObject(cluster))...))
	}
	in.Now, in.Cluster, in.Policies, in.Maintenances, in.Fleet = r.Clock.Now(), cluster, policies, maintenances.Items, fleet
	in.Deployments, in.Sets, in.Pools, in.Machines = deployments.Items, sets.Items, pools.Items, machines.Items
	for i := range drains.Items {
		// Any other is someone's copy, and means nothing.
		if d := &drains.Items[i]; isDrainOf(cluster, d) {
			in.Drains[d.Spec.NodeName] = d
		}
	}
	return in, errors.Join(errs...)
}

// recall adds what this reconciler wrote itself, which the cache may not have yet, and the control plane.
func (r *Reconciler) recall(ctx context.Context, mem *memory, in *scheduler.Input) error {
	if err := r.recallReport(ctx, mem, client.ObjectKeyFromObject(in.Cluster)); err != nil {
		return err
	}
	if mem.report != nil {
		in.Previous, mem.progress = mem.report.Status, state.ReadProgress(mem.report)
	}
	in.Progress = mem.progress
	if id := in.Cluster.Annotations[v1alpha1.CheckAnnotation]; id != mem.checkID {
		mem.checkID, mem.checkAskedAt = id, r.Clock.Now()
	}
	in.CheckAskedAt = mem.checkAskedAt
	if err := mem.drains.load(ctx, r.Live, in.Cluster); err != nil {
		return err
	}
	in.Drains = mem.drains.view(in.Drains)
	in.ControlPlane = r.observer.ControlPlane(ctx, in.Cluster)
	return nil
}

// observe adds what is seen of the workload cluster, and returns the connection if that is current.
func (r *Reconciler) observe(ctx context.Context, mem *memory, in *scheduler.Input) Connection {
	conn, err := r.observer.Observe(ctx, in)
	in.Now = r.Clock.Now()
	in.Observed = kube.Condition(v1alpha1.ObservedCondition, true, v1alpha1.ObservedReason, "")
	if err != nil {
		conn, in.Nodes, in.Foreign, in.Checks = nil, nil, sources.Snapshot{}, checks.Report{}
		reason := v1alpha1.UnreachableReason
		if errors.Is(err, workload.ErrConnecting) {
			reason = v1alpha1.ConnectingReason
		}
		in.Observed = kube.Condition(v1alpha1.ObservedCondition, false, reason, err.Error())
	}

	// Timeouts run while a cluster cannot be reached, but not while it was paused or drydock was down.
	in.Observed.LastTransitionTime = metav1.NewTime(in.Now)
	if last := meta.FindStatusCondition(in.Previous.Conditions, v1alpha1.ObservedCondition); last != nil && last.Status == in.Observed.Status {
		in.Observed.LastTransitionTime = last.LastTransitionTime
	}
	if in.Observed.LastTransitionTime.Time.Before(mem.since) {
		in.Observed.LastTransitionTime = metav1.NewTime(mem.since)
	}
	return conn
}

// stillConnecting spares a fleet two rounds of writes, and its Machines a timeout, at every restart and
// every unpausing.
func stillConnecting(mem *memory, in scheduler.Input, term string) bool {
	last := meta.FindStatusCondition(in.Previous.Conditions, v1alpha1.ObservedCondition)
	return in.Observed.Reason == v1alpha1.ConnectingReason && in.Now.Sub(mem.since) < connectGrace && in.Cluster.DeletionTimestamp.IsZero() &&
		last != nil && (in.Previous.ObservedBy != term || last.Reason == v1alpha1.PausedReason)
}

// confirm replaces all that people write, and that can call off a step, with the API server's copy.
func (r *Reconciler) confirm(ctx context.Context, in *scheduler.Input, conn Connection) error {
	var (
		cluster      clusterv1.Cluster
		policies     []v1alpha1.MaintenancePolicy
		maintenances v1alpha1.NodeMaintenanceList
		deployments  clusterv1.MachineDeploymentList
	)
	key := client.ObjectKeyFromObject(in.Cluster)
	namespace := client.InNamespace(key.Namespace)
	var reads errgroup.Group
	reads.Go(func() error { return r.Live.Get(ctx, key, &cluster) })
	reads.Go(func() (err error) {
		policies, err = policy.Reaching(ctx, r.Live, key.Namespace, r.Shard.FleetNamespace)
		return err
	})
	reads.Go(func() error {
		return r.Live.List(ctx, &maintenances, namespace, client.MatchingFields{"spec.clusterName": key.Name})
	})
	if slices.ContainsFunc(in.Machines, func(m clusterv1.Machine) bool { return !m.DeletionTimestamp.IsZero() }) {
		// Whether a deleting Machine is part of a rollout depends on its MachineDeployment's template.
		reads.Go(func() error {
			err := r.Live.List(ctx, &deployments, namespace, client.MatchingLabels{clusterv1.ClusterNameLabel: key.Name})
			in.Deployments = deployments.Items
			return err
		})
	}
	if conn != nil {
		reads.Go(func() error { return confirmGone(ctx, conn, in.Machines, in.Nodes) })
	}
	if err := reads.Wait(); err != nil {
		return fmt.Errorf("confirming the decision: %w", err)
	}
	in.Cluster, in.Policies, in.Maintenances, in.Now = &cluster, policies, maintenances.Items, r.Clock.Now()
	return nil
}

// confirmGone fails if a deleting Machine has a Node that is not in the cache yet. It would be released undrained.
func confirmGone(ctx context.Context, conn Connection, machines []clusterv1.Machine, cached []*corev1.Node) error {
	for i := range machines {
		m, name := &machines[i], machines[i].Status.NodeRef.Name
		if m.DeletionTimestamp.IsZero() || name == "" || !lifecycle.HooksOf(m).Any() ||
			slices.ContainsFunc(cached, func(n *corev1.Node) bool { return n.Name == name }) {
			continue
		}
		if exists, err := conn.HasNode(ctx, name); err != nil {
			return fmt.Errorf("looking for Node %s: %w", name, err)
		} else if exists {
			return fmt.Errorf("the cache has yet to see Node %s", name)
		}
	}
	return nil
}
