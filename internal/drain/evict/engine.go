// Package evict carries out the plans of package drain in workload clusters. It watches a node's pods and
// its cluster's budgets for as long as a drain needs them, and sends each request on a goroutine of its
// own, under one rate limit for each cluster.
package evict

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/capi-drydock/drydock/internal/workload"
)

// callTimeout bounds each step, so that a cluster that hangs shows as one that fails.
const callTimeout = 20 * time.Second

// Engine is what the drains of all clusters share.
type Engine struct {
	// QPS and Burst limit the evictions sent to each cluster.
	QPS   float64
	Burst int
	// NodeWatches is how many nodes of a cluster have their pods watched one by one, before those that wait share a watch.
	NodeWatches int
	// Self is the pod that this process runs in, if it runs in one.
	Self  Self
	Clock clock.PassiveClock

	mu       sync.Mutex
	clusters map[*workload.Connection]*cluster
}

// Self names drydock's own pod.
type Self struct {
	Namespace, Name string
	UID             types.UID
}

// join returns what the runs on one connection share. It lasts as long as the connection, so that a
// series of short drains is under one rate limit.
func (e *Engine) join(conn *workload.Connection) *cluster {
	e.mu.Lock()
	defer e.mu.Unlock()
	if c := e.clusters[conn]; c != nil {
		return c
	}
	if e.clusters == nil {
		e.clusters = map[*workload.Connection]*cluster{}
	}
	c := &cluster{
		conn: conn, self: e.Self, clock: e.Clock, limiter: rate.NewLimiter(rate.Limit(e.QPS), e.Burst), runs: map[*Run]struct{}{},
		nodeWatches: e.NodeWatches, notices: newOutbox(conn), announcements: newOutbox(conn),
	}
	e.clusters[conn] = c
	context.AfterFunc(conn.Context(), func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.clusters, conn)
	})
	return c
}
