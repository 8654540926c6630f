package workload

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
)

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

	// origin is the cluster cache's config as last seen.
	origin    *rest.Config
	transport *renewingTransport
	nodes     *Informer
	ctx       context.Context // The connection's lifetime.
	cancel    context.CancelFunc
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

func (c *Clusters) connect(cluster types.NamespacedName, origin *rest.Config) (*Connection, error) {
	transport := &renewingTransport{fence: c.fence, clock: clock.RealClock{}, reread: func(ctx context.Context) (*rest.Config, error) {
		return readConfig(ctx, c.cache.secrets.Reader, cluster)
	}}
	server, _, err := rest.DefaultServerUrlFor(origin)
	if err := errors.Join(err, transport.use(origin)); err != nil {
		return nil, fmt.Errorf("building a client: %w", err)
	}
	clients, err := clientsFor(&rest.Config{Host: server.String(), Transport: transport, UserAgent: origin.UserAgent, QPS: origin.QPS, Burst: origin.Burst})
	if err != nil {
		return nil, err
	}
	conn := &Connection{Cluster: cluster, Config: clients.Config, HTTP: clients.HTTP, Client: clients.Client, origin: origin, transport: transport}
	conn.ctx, conn.cancel = context.WithCancel(c.ctx)
	conn.nodes, err = StartInformer(conn.ctx, InformerOptions{
		Example:  &corev1.Node{},
		Source:   cache.NewListWatchFromClient(conn.Client.CoreV1().RESTClient(), "nodes", metav1.NamespaceAll, fields.Everything()),
		Strip:    stripNode,
		Handler:  onNodeChange(func(node string) { c.notify(cluster, node) }),
		OnHealth: func() { c.notify(cluster, "") },
	})
	if err != nil {
		conn.cancel()
		return nil, fmt.Errorf("watching nodes: %w", err)
	}
	return conn, nil
}
