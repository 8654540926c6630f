package checks

import (
	"context"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/workload"
)

// Runner evaluates the checks of all clusters. Its methods never wait for a cluster.
type Runner struct {
	clock   clock.WithTicker
	changed func(cluster types.NamespacedName)
	// open returns the way to a connection's cluster, and the connection's lifetime.
	open func(*workload.Connection) (context.Context, prober)

	mu   sync.Mutex
	runs map[*workload.Connection]*run
}

// prober asks one cluster. Each function that it returns is for one goroutine, and has a rate limit of its own.
type prober interface {
	evaluator(Check) evaluator
	baselineReader() baselineReader
}

type (
	evaluator      func(ctx context.Context, moved state.Baseline) outcome
	baselineReader func(ctx context.Context, nodes []string) (map[string]state.Baseline, error)
)

// NewRunner returns a Runner. It calls changed, which must not block, when a result or its message has changed,
// an order's Renew has been met, or a baseline has arrived.
func NewRunner(loader dryrun.Loader, clock clock.WithTicker, changed func(cluster types.NamespacedName)) *Runner {
	return &Runner{
		clock: clock, changed: changed, runs: map[*workload.Connection]*run{},
		open: func(conn *workload.Connection) (context.Context, prober) {
			return conn.Context(), &cluster{key: conn.Cluster, config: conn.Config, load: loader.Load, clock: clock}
		},
	}
}

// Order replaces what is wanted of a cluster. An order without Checks, like the end of the connection, stops all
// requests and forgets the results.
func (r *Runner) Order(conn *workload.Connection, order Order) {
	r.mu.Lock()
	defer r.mu.Unlock()
	current := r.runs[conn]
	if len(order.Checks) == 0 {
		if current != nil {
			current.cancel()
			delete(r.runs, conn)
		}
		return
	}
	if current == nil {
		current = r.start(conn)
	}
	current.follow(order)
}

func (r *Runner) start(conn *workload.Connection) *run {
	lifetime, cluster := r.open(conn)
	started := &run{cluster: cluster, clock: r.clock, changed: func() { r.changed(conn.Cluster) }}
	started.ctx, started.cancel = context.WithCancel(lifetime)
	r.runs[conn] = started
	context.AfterFunc(started.ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.runs[conn] == started {
			delete(r.runs, conn)
		}
	})
	return started
}

// Report returns what is known now for a cluster's order.
func (r *Runner) Report(conn *workload.Connection) Report {
	r.mu.Lock()
	current := r.runs[conn]
	r.mu.Unlock()
	if current == nil || current.ctx.Err() != nil {
		return Report{}
	}
	return current.report()
}

// run is the work on one cluster's orders: a goroutine for each check, and one for the baselines.
type run struct {
	ctx     context.Context
	cancel  context.CancelFunc
	cluster prober
	clock   clock.Clock
	changed func()

	// mu guards order, and the fields of the workers and of baselines.
	mu        sync.Mutex
	order     Order
	workers   []*worker
	baselines *baselines
}

func (r *run) follow(order Order) {
	order.Next = slices.Compact(slices.Sorted(slices.Values(order.Next)))
	order.Checks, order.Moved.Workloads = slices.Clone(order.Checks), slices.Clone(order.Moved.Workloads)

	r.mu.Lock()
	defer r.mu.Unlock()
	moved, next := !sameBaseline(r.order.Moved, order.Moved), !slices.Equal(r.order.Next, order.Next)
	r.order = order

	left := r.workers
	r.workers = make([]*worker, 0, len(order.Checks))
	for _, check := range order.Checks {
		i := slices.IndexFunc(left, func(w *worker) bool { return reflect.DeepEqual(w.check, check) })
		if i < 0 {
			r.workers = append(r.workers, r.startWorker(check))
			continue
		}
		// Whether a pod can be drained does not depend on the steps, and is too costly to ask at each.
		left[i].wake((moved || next) && check.Drainable == nil)
		r.workers, left = append(r.workers, left[i]), slices.Delete(left, i, i+1)
	}
	for _, w := range left {
		w.stop()
	}

	if r.baselines == nil {
		r.baselines = r.startBaselines()
	}
	r.baselines.want(order.baselineNodes(), r.clock.Now())
}

func (r *run) report() Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.clock.Now()
	var report Report
	for _, w := range r.workers {
		if result, ok := w.current(r.order.Moved, now); ok {
			report.Results = append(report.Results, result)
		}
	}
	if r.baselines != nil {
		report.Baselines = r.baselines.current(r.order.baselineNodes(), now)
	}
	return report
}

func sameBaseline(a, b state.Baseline) bool {
	return a.All == b.All && slices.Equal(a.Workloads, b.Workloads)
}

// baselineNodes returns the nodes whose baselines are wanted.
func (o Order) baselineNodes() []string {
	if slices.ContainsFunc(o.Checks, func(c Check) bool { return c.Workloads != nil }) {
		return o.Next
	}
	return nil
}
