package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/scheduler"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/workload"
	"github.com/capi-drydock/drydock/internal/workload/checks"
	"github.com/capi-drydock/drydock/internal/workload/sources"
)

// Observer sees what the manager's cache does not have: control plane objects and workload clusters.
type Observer interface {
	ControlPlane(ctx context.Context, cluster *clusterv1.Cluster) inventory.ControlPlane
	// Observe sets the Nodes, Foreign and Checks of an input. They mean nothing if it fails.
	Observe(ctx context.Context, in *scheduler.Input) (Connection, error)
	Disconnect(cluster types.NamespacedName)
}

// Connection is a workload cluster that is observed.
type Connection interface {
	// Order has checks evaluated in the background.
	Order(order checks.Order)
	// LiveNodes and HasNode ask the API server.
	LiveNodes(ctx context.Context) ([]corev1.Node, error)
	HasNode(ctx context.Context, name string) (bool, error)
}

// watcher is the Observer that watches API servers.
type watcher struct {
	Workloads
	controlPlanes *controlPlanes
	sources       *sources.Registry
	checks        *checks.Runner
}

func (w watcher) ControlPlane(ctx context.Context, cluster *clusterv1.Cluster) inventory.ControlPlane {
	return w.controlPlanes.read(ctx, cluster)
}

func (w watcher) Observe(ctx context.Context, in *scheduler.Input) (Connection, error) {
	w.Connect(in.Cluster)
	conn, err := w.Get(ctx, client.ObjectKeyFromObject(in.Cluster))
	if err != nil {
		return nil, err
	}
	in.Nodes, in.Checks = conn.Nodes(), w.checks.Report(conn)
	in.Foreign, err = w.sources.Snapshot(conn, slices.Concat(in.Nodes, vanished(in.Machines, conn)))
	return connection{conn, w.checks}, err
}

// vanished returns stand-ins for the Nodes of shielded Machines that no longer exist. A cloud controller deletes
// the Node of a host that is switched off, and another tool's maintenance that names it has not ended by that.
func vanished(machines []clusterv1.Machine, conn *workload.Connection) (nodes []*corev1.Node) {
	for i := range machines {
		if m, name := &machines[i], machines[i].Status.NodeRef.Name; name != "" && annotations.HasSkipRemediation(m) && conn.Node(name) == nil {
			nodes = append(nodes, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}}})
		}
	}
	return nodes
}

type connection struct {
	conn   *workload.Connection
	checks *checks.Runner
}

func (c connection) Order(order checks.Order) { c.checks.Order(c.conn, order) }

func (c connection) LiveNodes(ctx context.Context) ([]corev1.Node, error) {
	nodes, err := c.conn.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return nodes.Items, nil
}

func (c connection) HasNode(ctx context.Context, name string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, liveLookTimeout)
	defer cancel()
	_, err := c.conn.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	return err == nil, client.IgnoreNotFound(err)
}
