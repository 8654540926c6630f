// Package workload is the one way to a workload cluster, and the only code that reads a kubeconfig Secret.
// It connects to each managed cluster, probes it and keeps a view of its Nodes, and refuses to serve one that is stale.
//
// Cluster API's cluster cache is not used. It keeps a REST mapper of all of a cluster's APIs, which cannot be
// turned off and takes as much memory as all the rest of a cluster.
package workload

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	// ErrConnecting means that a cluster has neither been reached nor failed yet.
	ErrConnecting = errors.New("drydock is connecting to its API server")
	// ErrUnreachable means that a cluster's API server cannot be reached, or its Nodes cannot be watched.
	ErrUnreachable = errors.New("its API server cannot be reached")
)

// Options say how managed clusters are reached.
type Options struct {
	// Secrets reads kubeconfig Secrets by name, from the API server.
	Secrets client.Reader
	// Fence wraps every transport.
	Fence transport.WrapperFunc

	UserAgent string
	QPS       float32
	Burst     int

	// Pod is the pod that drydock runs in, if any, and Management is how that pod reaches its own cluster.
	Pod        Pod
	Management *rest.Config
}

// Clusters holds the connections to managed clusters.
type Clusters struct {
	ctx       context.Context // The lifetime of all connections.
	options   Options
	listeners []func(cluster types.NamespacedName, node string)

	mu       sync.Mutex
	monitors map[types.NamespacedName]*monitor
}

// NewClusters returns Clusters whose connections last no longer than ctx.
func NewClusters(ctx context.Context, o Options) *Clusters {
	return &Clusters{ctx: ctx, options: o, monitors: map[types.NamespacedName]*monitor{}}
}

// OnChange calls listener, which must not block, when a Node changes by more than a heartbeat. It is
// called with no node when the view of a cluster's Nodes becomes current or stale. Register listeners
// before the manager starts.
func (c *Clusters) OnChange(listener func(cluster types.NamespacedName, node string)) {
	c.listeners = append(c.listeners, listener)
}

func (c *Clusters) notify(cluster types.NamespacedName, node string) {
	for _, listener := range c.listeners {
		listener(cluster, node)
	}
}

// Connect keeps a managed cluster connected until Disconnect, and does not wait for it. It does nothing for one
// whose infrastructure is not provisioned yet, which has no API server.
func (c *Clusters) Connect(cluster *clusterv1.Cluster) {
	key := client.ObjectKeyFromObject(cluster)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.monitors[key] != nil || !ptr.Deref(cluster.Status.Initialization.InfrastructureProvisioned, false) {
		return
	}
	ctx, stop := context.WithCancel(klog.NewContext(c.ctx, klog.FromContext(c.ctx).WithValues("Cluster", klog.KObj(cluster))))
	m := &monitor{
		connect: func(ctx context.Context) (*Connection, error) { return c.connect(ctx, key) },
		changed: func() { c.notify(key, "") },
		stop:    stop,
		err:     ErrConnecting,
	}
	c.monitors[key] = m
	go m.run(ctx)
}

// Get returns the connection to a managed cluster if its view of the Nodes is current, and otherwise
// ErrConnecting or ErrUnreachable, with a *KubeconfigError where that is the cause. It never waits for the cluster.
func (c *Clusters) Get(_ context.Context, cluster types.NamespacedName) (*Connection, error) {
	c.mu.Lock()
	m := c.monitors[cluster]
	c.mu.Unlock()
	if m == nil {
		return nil, ErrConnecting
	}
	conn, err := m.current()
	if err != nil {
		return nil, err
	}
	switch err := conn.nodes.Err(); {
	case errors.Is(err, ErrNotSynced):
		return nil, ErrConnecting
	case err != nil:
		return nil, fmt.Errorf("%w: watching nodes: %w", ErrUnreachable, err)
	}
	return conn, nil
}

// Disconnect ends the connection to a cluster that is gone or no longer managed.
func (c *Clusters) Disconnect(cluster types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := c.monitors[cluster]; m != nil {
		m.stop()
		delete(c.monitors, cluster)
	}
}
