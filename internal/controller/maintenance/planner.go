package maintenance

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/workload"
)

const (
	// A plan is made anew after minRefresh and refreshPerPod for each pod, so that a dry run which is left
	// standing costs a large cluster no more for each second than a small one.
	minRefresh    = 20 * time.Second
	refreshPerPod = 10 * time.Millisecond
	// minAnnouncedRefresh is the least time between two plans of a maintenance that waits for its time, and the most
	// while there is a warning.
	minAnnouncedRefresh = 15 * time.Minute
	// loadRetry is when a cluster that could not be read is tried again.
	loadRetry = 10 * time.Second
)

// answer is a plan, and when it should be made anew.
type answer struct {
	dryrun.Plan
	expires time.Time
}

// loadFunc reads a cluster and gives use a snapshot that suits the given options, and is dropped afterwards.
type loadFunc func(ctx context.Context, cluster types.NamespacedName, options []v1alpha1.DrainOptions, use func(*dryrun.Snapshot)) error

// planner makes plans in the background. The maintenances of a cluster that wait at the same time share
// one snapshot.
type planner struct {
	load    loadFunc
	clock   clock.PassiveClock
	changed func(types.NamespacedName)

	mu      sync.Mutex
	orders  map[types.NamespacedName]*order
	loading map[types.NamespacedName]bool
}

// order is one generation of a maintenance, and its latest plan.
type order struct {
	m *v1alpha1.NodeMaintenance
	// startsAt is set while the maintenance waits for its time. The plan that it starts with must be a new one.
	startsAt time.Time
	waiting  bool
	answer   *answer
	// warnedAt is when the plans began to foresee trouble, or zero.
	warnedAt time.Time
}

// lifetime notes a new plan, and returns how long it stands, which is no less than least.
func (o *order) lifetime(plan *dryrun.Plan, least time.Duration, now time.Time) time.Duration {
	switch {
	case o.startsAt.IsZero():
		return least
	case plan.Stall == nil && plan.Problem == nil:
		// Whenever trouble comes, half of the time from then is left to mend it.
		o.warnedAt = time.Time{}
		return max(least, minAnnouncedRefresh, o.startsAt.Sub(now)/2)
	case o.warnedAt.IsZero():
		o.warnedAt = now
	}
	// Someone who acts on a warning at once sees it go at once. One that stands for days must stay cheap.
	return max(least, min(now.Sub(o.warnedAt), minAnnouncedRefresh))
}

func newPlanner(load loadFunc, clock clock.PassiveClock, changed func(types.NamespacedName)) *planner {
	return &planner{load: load, clock: clock, changed: changed, orders: map[types.NamespacedName]*order{}, loading: map[types.NamespacedName]bool{}}
}

// get returns the latest plan for a maintenance's present spec, or nil, and has a new one made if it is due.
func (p *planner) get(ctx context.Context, m *v1alpha1.NodeMaintenance, startsAt time.Time) *answer {
	p.mu.Lock()
	defer p.mu.Unlock()
	key, cluster := client.ObjectKeyFromObject(m), kube.ClusterOf(m)
	o := p.orders[key]
	if o == nil || o.m.UID != m.UID || o.m.Generation != m.Generation || !o.startsAt.Equal(startsAt) {
		o = &order{m: m.DeepCopy(), startsAt: startsAt}
		p.orders[key] = o
	}
	if o.answer == nil || !p.clock.Now().Before(o.answer.expires) {
		o.waiting = true
		if !p.loading[cluster] {
			p.loading[cluster] = true
			go p.run(context.WithoutCancel(ctx), cluster)
		}
	}
	return o.answer
}

func (p *planner) forget(key types.NamespacedName) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.orders, key)
}

// run answers a cluster's orders until none waits. An order that arrives while a snapshot is being read
// gets the next one, so that no plan is older than its request.
func (p *planner) run(ctx context.Context, cluster types.NamespacedName) {
	for orders := p.take(cluster); len(orders) > 0; orders = p.take(cluster) {
		var options []v1alpha1.DrainOptions
		for _, o := range orders {
			options = append(options, o.m.Spec.Drain)
		}
		err := p.load(ctx, cluster, options, func(snapshot *dryrun.Snapshot) {
			for _, o := range orders {
				now, refresh := p.clock.Now(), minRefresh+time.Duration(len(snapshot.Pods))*refreshPerPod
				plan := dryrun.Make(snapshot, &o.m.Spec)
				p.deliver(o, &answer{Plan: plan, expires: now.Add(o.lifetime(&plan, refresh, now))})
			}
		})
		if err == nil {
			continue
		}
		ctrl.LoggerFrom(ctx).V(1).Info("Cannot read the cluster for a plan", "cause", err.Error())
		failure := &answer{Plan: dryrun.Plan{Problem: unreadable(cluster.Name, err)}, expires: p.clock.Now().Add(loadRetry)}
		for _, o := range orders {
			p.deliver(o, failure)
		}
	}
}

// take returns a cluster's waiting orders. If there are none, the run is over.
func (p *planner) take(cluster types.NamespacedName) []*order {
	p.mu.Lock()
	defer p.mu.Unlock()
	var orders []*order
	for _, o := range p.orders {
		if o.waiting && kube.ClusterOf(o.m) == cluster {
			orders = append(orders, o)
		}
	}
	if len(orders) == 0 {
		delete(p.loading, cluster)
	}
	return orders
}

func (p *planner) deliver(o *order, a *answer) {
	p.mu.Lock()
	o.waiting, o.answer = false, a
	p.mu.Unlock()
	p.changed(client.ObjectKeyFromObject(o.m))
}

// unreadable words why a cluster cannot be read. A network error is left out: it differs at each attempt.
func unreadable(cluster string, err error) *dryrun.Problem {
	if refusal, ok := errors.AsType[*workload.KubeconfigError](err); ok {
		return dryrun.Problemf(v1alpha1.UnreachableReason, "Cluster %s cannot be read: %v", cluster, refusal)
	}
	if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err) {
		return dryrun.Problemf(v1alpha1.UnreachableReason, "Cluster %s cannot be read: %v", cluster, err)
	}
	return unreachable(cluster)
}
