package workload

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
)

// secretTimeout allows for a whole fleet's reads of its Secrets, which share one rate limit.
const secretTimeout = 2 * time.Minute

// Connection is one connection to a workload cluster. When it is lost or its kubeconfig names another
// server, it ends and another takes its place, so state that belongs to it can be keyed by its pointer. It outlasts
// new credentials.
type Connection struct {
	Cluster types.NamespacedName

	// Config and HTTP are for building further clients. They have no timeout, which would cut watches:
	// give each call a deadline.
	Config *rest.Config
	HTTP   *http.Client
	Client kubernetes.Interface

	transport *renewingTransport
	nodes     *Informer
	ctx       context.Context // The connection's lifetime.
}

// Context ends when the connection does.
func (c *Connection) Context() context.Context { return c.ctx }

// Node returns a node from the cache, or nil. It is shared and must not be changed, and it lacks
// managedFields and the bulky parts of its status, so it can be patched but not updated.
func (c *Connection) Node(name string) *corev1.Node {
	item, _, _ := c.nodes.Store.GetByKey(name) // This store returns no errors.
	node, _ := item.(*corev1.Node)
	return node
}

// Nodes returns all nodes from the cache, as Node does, in no order.
func (c *Connection) Nodes() []*corev1.Node {
	items := c.nodes.Store.List()
	nodes := make([]*corev1.Node, 0, len(items))
	for _, item := range items {
		if node, ok := item.(*corev1.Node); ok {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// probe asks the API server for its shortest answer. A queue of other requests must not make that fail.
func (c *Connection) probe(ctx context.Context) error {
	return c.Client.Discovery().RESTClient().Get().AbsPath("/version").Throttle(nil).Timeout(probeTimeout).Do(ctx).Error()
}

// silentFor returns how long ago the server last served a request. It has, or there would be no Connection.
func (c *Connection) silentFor() time.Duration { return time.Since(*c.transport.servedAt.Load()) }

// connect returns a Connection that has answered a probe and has begun to load its Nodes. It ends with ctx.
func (c *Clusters) connect(ctx context.Context, cluster types.NamespacedName) (*Connection, error) {
	kubeconfig := func(ctx context.Context) (*rest.Config, error) { return readConfig(ctx, c.options.Secrets, cluster) }
	conn, err := c.dial(ctx, cluster, kubeconfig)
	if err != nil {
		return nil, err
	}
	selfHosted, err := c.options.Pod.runsIn(ctx, conn.Client)
	if selfHosted {
		conn, err = c.dial(ctx, cluster, func(ctx context.Context) (*rest.Config, error) {
			config, err := kubeconfig(ctx)
			if err != nil {
				return nil, err
			}
			return fromInside(config, c.options.Management), nil
		})
	}
	if err != nil {
		return nil, err
	}
	conn.nodes, err = StartInformer(ctx, InformerOptions{
		Example:  &corev1.Node{},
		Source:   cache.NewListWatchFromClient(conn.Client.CoreV1().RESTClient(), "nodes", metav1.NamespaceAll, fields.Everything()),
		Strip:    stripNode,
		Handler:  onNodeChange(func(node string) { c.notify(cluster, node) }),
		OnHealth: func() { c.notify(cluster, "") },
	})
	if err != nil {
		return nil, fmt.Errorf("watching nodes: %w", err)
	}
	return conn, nil
}

// dial returns a Connection without Nodes, to the server that read names, once that has answered a probe.
func (c *Clusters) dial(ctx context.Context, cluster types.NamespacedName, read func(context.Context) (*rest.Config, error)) (*Connection, error) {
	readCtx, cancel := context.WithTimeout(ctx, secretTimeout)
	defer cancel()
	config, err := read(readCtx)
	if err != nil {
		return nil, err
	}
	transport := &renewingTransport{fence: c.options.Fence, clock: clock.RealClock{}, reread: read}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err := errors.Join(err, transport.use(config)); err != nil {
		return nil, fmt.Errorf("building a client: %w", err)
	}
	clients, err := clientsFor(&rest.Config{Host: server.String(), Transport: transport, UserAgent: c.options.UserAgent, QPS: c.options.QPS, Burst: c.options.Burst})
	if err != nil {
		return nil, err
	}
	conn := &Connection{Cluster: cluster, Config: clients.Config, HTTP: clients.HTTP, Client: clients.Client, transport: transport, ctx: ctx}
	return conn, conn.probe(ctx)
}
