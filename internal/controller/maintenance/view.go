package maintenance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/workload"
)

// connectingGrace is how long a cluster may be connecting before it counts as unreachable. One that has
// no control plane yet never fails, because it is never tried.
const connectingGrace = 15 * time.Second

// view is all that the decisions on one maintenance rest on.
type view struct {
	m   *v1alpha1.NodeMaintenance
	now time.Time
	// drains are the cluster's NodeDrains, by node.
	drains map[string]*v1alpha1.NodeDrain
	// nodes are the cluster's nodes. They are known only while m is open and the cluster connected.
	nodes NodeLister
	// trouble is why nothing can happen in the cluster, and troubleAt when connecting becomes trouble.
	trouble   *dryrun.Problem
	troubleAt time.Time
	// plan is the planner's answer, if one was asked for and is there.
	plan *answer

	// policies are the enforced ones, and checks their latest results. A dry run and an unattended maintenance have them.
	policies policy.Set
	checks   []v1alpha1.CheckStatus
	// inv is the cluster's Machines and groups. An unattended maintenance has it while there is a Cluster.
	inv *inventory.Inventory
}

// NodeLister is the nodes of a workload cluster.
type NodeLister interface {
	Node(name string) *corev1.Node
	Nodes() []*corev1.Node
}

// node returns what is seen of one of the maintenance's nodes, without what its record says.
func (v view) node(name string) lifecycle.MaintenanceNode {
	return lifecycle.MaintenanceNode{Maintenance: v.m.Name, Stage: v.m.Spec.Stage, Drain: v.drains[name]}
}

// observe reads the caches. cluster is nil if there is none.
func (r *Reconciler) observe(ctx context.Context, m *v1alpha1.NodeMaintenance, cluster *clusterv1.Cluster) (view, error) {
	key := kube.ClusterOf(m)
	v := view{m: m, now: r.Clock.Now(), drains: map[string]*v1alpha1.NodeDrain{}}
	var drains v1alpha1.NodeDrainList
	if err := r.Client.List(ctx, &drains, kube.InCluster(key)...); err != nil {
		return v, fmt.Errorf("listing NodeDrains: %w", err)
	}
	for i := range drains.Items {
		v.drains[drains.Items[i].Spec.NodeName] = &drains.Items[i]
	}

	switch {
	case cluster == nil:
		v.trouble = dryrun.Problemf(v1alpha1.ClusterNotFoundReason, "There is no Cluster %s in namespace %s; check clusterName", key.Name, key.Namespace)
		return v, nil
	case !cluster.DeletionTimestamp.IsZero():
		v.trouble = dryrun.Problemf(v1alpha1.ClusterNotFoundReason, "Cluster %s is being deleted", key.Name)
		return v, nil
	case annotations.IsPaused(cluster, cluster):
		v.trouble = dryrun.Problemf(v1alpha1.PausedReason, "Cluster %s is paused", key.Name)
		return v, nil
	case state.IsOpen(m, v.now):
		// Asking for any other would open a connection that nobody closes.
		if conn, err := r.nodes(ctx, key); err == nil {
			v.nodes = conn
		} else if errors.Is(err, workload.ErrUnreachable) {
			v.trouble = unreadable(key.Name, err)
		}
	}

	var summary v1alpha1.ClusterMaintenance
	if err := r.Client.Get(ctx, key, &summary, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return v, fmt.Errorf("reading ClusterMaintenance: %w", err)
	}
	c := meta.FindStatusCondition(summary.Status.Conditions, v1alpha1.ObservedCondition)
	if v.nodes == nil && v.trouble == nil && c != nil && c.Status == metav1.ConditionFalse && c.Reason != v1alpha1.PausedReason {
		v.troubleAt = c.LastTransitionTime.Add(connectingGrace)
		if c.Reason == v1alpha1.UnreachableReason || !v.now.Before(v.troubleAt) {
			v.trouble = dryrun.Problemf(v1alpha1.UnreachableReason, "Cluster %s is unreachable: %s; check its control plane and Secret %[1]s-kubeconfig", key.Name, c.Message)
		}
	}
	if !m.IsDryRun() && !m.Spec.IsUnattended() {
		return v, nil
	}
	policies, err := policy.Reaching(ctx, r.Client, key.Namespace, r.Shard.FleetNamespace)
	if err != nil {
		return v, fmt.Errorf("listing policies: %w", err)
	}
	v.policies, v.checks = policy.For(cluster, policies).Enforced(), summary.Status.Checks
	if m.Spec.IsUnattended() {
		v.inv, err = r.inventory(ctx, cluster, v)
	}
	return v, err
}

func (r *Reconciler) inventory(ctx context.Context, cluster *clusterv1.Cluster, v view) (*inventory.Inventory, error) {
	var (
		deployments clusterv1.MachineDeploymentList
		sets        clusterv1.MachineSetList
		pools       clusterv1.MachinePoolList
		machines    clusterv1.MachineList
	)
	for _, list := range []client.ObjectList{&deployments, &sets, &pools, &machines} {
		if err := r.Client.List(ctx, list, kube.InCluster(client.ObjectKeyFromObject(cluster))...); err != nil {
			return nil, fmt.Errorf("listing Machines and their groups: %w", err)
		}
	}
	objects := inventory.Objects{Cluster: cluster, Deployments: deployments.Items, Sets: sets.Items, Pools: pools.Items, Machines: machines.Items, ReadAt: v.now}
	if v.nodes != nil {
		objects.Nodes = v.nodes.Nodes()
	}
	return inventory.New(objects), nil
}

// machine returns a node's Machine, or nil.
func (v view) machine(node string) *inventory.Machine {
	if v.inv == nil || v.inv.Nodes[node] == nil {
		return nil
	}
	return v.inv.Nodes[node].Machine
}

// isGone reports whether a node is known not to exist, and no Machine would bring it back. A cloud controller
// deletes the Node of a host that is only switched off. After clusterctl move, a Machine lacks its nodeRef at first.
func (v view) isGone(node string) bool {
	return v.nodes != nil && v.inv != nil && v.nodes.Node(node) == nil && v.machine(node) == nil &&
		!slices.ContainsFunc(v.inv.Machines, func(m *inventory.Machine) bool {
			return !m.Status.NodeRef.IsDefined() && annotations.HasSkipRemediation(m)
		})
}

// isReady reports whether a node is known to be Ready.
func (v view) isReady(node string) bool {
	return v.nodes != nil && inventory.NodeReady(v.nodes.Node(node))
}

// isGranted reports whether the maintenance has a node out of service. The Node's marks stand in for a NodeDrain that
// has been deleted by hand or is not in the cache yet, though they do not say whose it was.
func (v view) isGranted(node string) bool {
	if v.drains[node] == nil && v.nodes != nil && v.nodes.Node(node) != nil {
		return state.ReadMarks(v.nodes.Node(node)).Action != ""
	}
	r := v.node(node).Request()
	return r != nil && r.Action != v1alpha1.ActionWait
}

func unreachable(cluster string) *dryrun.Problem {
	return dryrun.Problemf(v1alpha1.UnreachableReason, "Cluster %s is unreachable: its API server does not answer; check its control plane and Secret %[1]s-kubeconfig", cluster)
}
