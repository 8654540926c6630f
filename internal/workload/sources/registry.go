package sources

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-drydock/drydock/internal/workload"
)

// Registry follows the maintenance APIs of every cluster that it has been asked about.
type Registry struct {
	changed func(cluster types.NamespacedName)

	mu        sync.Mutex
	observers map[*workload.Connection]*observer
}

// NewRegistry returns a Registry that calls changed, which must not block, whenever a cluster's Snapshot
// may have changed for a reason other than its Nodes.
func NewRegistry(changed func(cluster types.NamespacedName)) *Registry {
	return &Registry{changed: changed, observers: map[*workload.Connection]*observer{}}
}

// Snapshot returns what other tools have on nodes, and never waits for the cluster. The first call for a
// connection starts Discovery and watches, which end with it. The error is workload.ErrConnecting until
// they have loaded, and wraps workload.ErrUnreachable while Discovery is not current.
func (r *Registry) Snapshot(conn *workload.Connection, nodes []*corev1.Node) (Snapshot, error) {
	if conn.Context().Err() != nil {
		return Snapshot{}, workload.ErrConnecting
	}
	views, err := r.observer(conn).views()
	if err != nil {
		return Snapshot{}, err
	}
	return snapshot(views, nodes), nil
}

func (r *Registry) observer(conn *workload.Connection) *observer {
	r.mu.Lock()
	defer r.mu.Unlock()
	if o := r.observers[conn]; o != nil {
		return o
	}
	o := newObserver(conn.Config, conn.HTTP, func() { r.changed(conn.Cluster) })
	r.observers[conn] = o
	go func() {
		o.run(conn.Context())
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.observers, conn)
	}()
	return o
}
