// Package workload is the one way to a workload cluster, and the only code that reads a kubeconfig Secret.
// Cluster API's cluster cache connects to each managed cluster and probes it; this package adds a view of
// its Nodes, and refuses to serve one that is stale.
package workload

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
)

var (
	// ErrConnecting means that a cluster has neither been reached nor failed yet.
	ErrConnecting = errors.New("drydock is connecting to its API server")
	// ErrUnreachable means that a cluster's API server cannot be reached, or its Nodes cannot be watched.
	ErrUnreachable = errors.New("its API server cannot be reached")
)

// Clusters holds the connections to managed clusters.
type Clusters struct {
	ctx       context.Context // The lifetime of all connections.
	cache     ClusterCache
	fence     transport.WrapperFunc
	listeners []func(cluster types.NamespacedName, node string)

	mu          sync.Mutex
	connections map[types.NamespacedName]*Connection
}

// NewClusters returns Clusters whose connections last no longer than ctx, and send each request
// through fence.
func NewClusters(ctx context.Context, cache ClusterCache, fence transport.WrapperFunc) *Clusters {
	return &Clusters{ctx: ctx, cache: cache, fence: fence, connections: map[types.NamespacedName]*Connection{}}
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

// Get returns the connection to a managed cluster if its view of the Nodes is current, and otherwise
// ErrConnecting or ErrUnreachable, with a *KubeconfigError where that is the cause. It never waits for the cluster.
func (c *Clusters) Get(ctx context.Context, cluster types.NamespacedName) (*Connection, error) {
	conn, failing, err := c.current(ctx, cluster)
	switch {
	case errors.Is(err, clustercache.ErrClusterNotConnected) && !failing:
		return nil, ErrConnecting
	case failing && !errors.As(err, new(*KubeconfigError)):
		return nil, ErrUnreachable
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	switch err := conn.nodes.Err(); {
	case errors.Is(err, ErrNotSynced):
		return nil, ErrConnecting
	case err != nil:
		return nil, fmt.Errorf("%w: watching nodes: %w", ErrUnreachable, err)
	}
	return conn, nil
}

// current returns the Connection to the server that the cluster cache is connected to, and whether its probes fail.
func (c *Clusters) current(ctx context.Context, cluster types.NamespacedName) (conn *Connection, failing bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	config, err := c.cache.GetRESTConfig(ctx, cluster)
	probes := c.cache.GetHealthCheckingState(ctx, cluster)
	failing = probes.ConsecutiveFailures > 0
	switch conn = c.connections[cluster]; {
	case conn == nil:
	case errors.Is(err, clustercache.ErrClusterNotConnected) && probes.ConsecutiveFailures <= 1 && !probes.LastProbeTime.IsZero():
		// The cache lets go after a single probe only if its credentials were refused, and connects again at once. If
		// that fails too, it counts a second failure. Our own transport has the new credentials, or its watch fails.
		return conn, false, nil
	case err != nil:
	case conn.origin == config, sameServer(conn.origin, config) && conn.transport.use(config) == nil:
		conn.origin = config
		return conn, failing, nil
	}
	c.drop(cluster)
	if err != nil {
		return nil, failing, err
	}
	if conn, err = c.connect(cluster, config); err == nil {
		c.connections[cluster] = conn
	}
	return conn, failing, err
}

// Disconnect ends the connection to a cluster that is gone or no longer managed.
func (c *Clusters) Disconnect(cluster types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(cluster)
}

func (c *Clusters) drop(cluster types.NamespacedName) {
	if conn := c.connections[cluster]; conn != nil {
		conn.cancel()
		delete(c.connections, cluster)
	}
}
