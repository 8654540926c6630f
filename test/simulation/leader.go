package simulation

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/handlers/machine"
	clusterreconciler "github.com/capi-drydock/drydock/internal/controller/cluster"
	"github.com/capi-drydock/drydock/internal/controller/maintenance"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	election "github.com/capi-drydock/drydock/internal/kube/leader"
	"github.com/capi-drydock/drydock/internal/kube/registration"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
)

// leader is one term of drydock: its reconcilers, its cache, and all that a crash loses.
type leader struct {
	*world
	ctx     context.Context
	term    string
	cache   tables
	client  apiClient
	desired desired.Store
	regroup func(context.Context, client.Object) []ctrl.Request
	// checks are the evaluations that are running, by cluster.
	checks map[string]*evaluation

	clusterQueue, maintenanceQueue, machineQueue, nodeQueue *controller

	// mu guards the store and the following fields against a pass's concurrent writes.
	mu sync.Mutex
	// written are the writes of the running reconcile.
	written []change
	// dead is whether it has crashed, which it did on a write of the kind diedAt.
	dead   bool
	diedAt kind
}

func key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: namespace, Name: name}
}

// desiredKey takes the name of a node or Machine, which begins with its cluster's.
func desiredKey(name string) desired.Key {
	cluster, _, _ := strings.Cut(name, "-")
	return desired.Key{Cluster: key(cluster), Name: name}
}

// newLeader wires the reconcilers as package extension does.
func newLeader(w *world) *leader {
	sole := election.Sole()
	l := &leader{world: w, ctx: ctrl.LoggerInto(context.Background(), logr.Discard()), term: sole.Term(), checks: map[string]*evaluation{}}
	l.client = apiClient{leader: l, tables: &l.cache}
	live, recorder := apiClient{leader: l, tables: &w.tables}, &events.FakeRecorder{}

	clusters := &clusterreconciler.Reconciler{Client: l.client, Live: live, Events: recorder, Desired: &l.desired, Election: sole, Clock: clock.RealClock{}}
	l.regroup, l.clusterQueue = clusters.Regroup, newController(func(name string) (ctrl.Result, error) {
		return clusters.Reconcile(l.ctx, ctrl.Request{NamespacedName: key(name)})
	})
	clusters.Init(observer{l}, func(cluster types.NamespacedName) { l.clusterQueue.add(cluster.Name) })

	maintenances := &maintenance.Reconciler{Client: l.client, Registration: &registration.Checker{Client: l.client}, Clock: clock.RealClock{}}
	// The planner works in the background. Here it does so between two reconciles.
	var reconciled chan struct{}
	planned := make(chan string, 100)
	load := func(ctx context.Context, cluster types.NamespacedName, _ []v1alpha1.DrainOptions, use func(*dryrun.Snapshot)) error {
		<-reconciled
		return observer{l}.load(ctx, cluster, use)
	}
	l.maintenanceQueue = newController(func(name string) (ctrl.Result, error) {
		reconciled = make(chan struct{})
		result, err := maintenances.Reconcile(l.ctx, ctrl.Request{NamespacedName: key(name)})
		close(reconciled)
		for synctest.Wait(); len(planned) > 0; {
			l.maintenanceQueue.add(<-planned)
		}
		return result, err
	})
	maintenances.Init(maintenance.Environment{
		Live: live, Events: recorder, Nodes: observer{l}.nodes, Load: load, Planned: func(m types.NamespacedName) { planned <- m.Name },
	})

	machines := &machine.Reconciler{Client: l.client, Desired: &l.desired}
	l.machineQueue = newController(func(name string) (ctrl.Result, error) { return machines.Reconcile(l.ctx, desiredKey(name)) })
	l.nodeQueue = newController(l.reconcileNode)
	_ = l.desired.MachineChanges.Start(l.ctx, desiredQueue{controller: l.machineQueue}) // It cannot fail.
	_ = l.desired.NodeChanges.Start(l.ctx, desiredQueue{controller: l.nodeQueue})

	l.cache, w.unseen = w.tables, [kinds][]change{}
	for _, table := range l.cache {
		for _, o := range table {
			l.notice(change{after: o})
		}
	}
	return l
}

func (l *leader) controllers() []*controller {
	return []*controller{l.maintenanceQueue, l.clusterQueue, l.machineQueue, l.nodeQueue}
}

// step brings the cache up to date, and reconciles each object that is due once. The leader sees its own writes only
// in the next step.
func (l *leader) step() {
	var news []change
	for k := range kinds {
		if len(l.unseen[k]) > 0 && l.passed(l.lagUntil[k]) {
			l.cache[k], news, l.unseen[k] = l.tables[k], append(news, l.unseen[k]...), nil
		}
	}
	for _, c := range news {
		l.notice(c)
	}
	for _, c := range l.clusters {
		l.evaluate(c)
	}

	controllers, backwards := l.controllers(), l.rollNow(4, "order") == 0
	if backwards {
		slices.Reverse(controllers)
	}
	for _, c := range controllers {
		names := c.ready()
		if backwards {
			slices.Reverse(names)
		}
		for _, name := range names {
			c.run(name)
			slices.SortStableFunc(l.written, func(a, b change) int { return cmp.Compare(a.object().GetName(), b.object().GetName()) })
			l.judgeWrites(l.written)
			if l.written = nil; l.dead {
				return
			}
		}
	}
	for _, c := range controllers {
		for _, at := range c.due {
			l.wakeAt(at)
		}
	}
}

// notice queues what the reconcilers' watches would for a change.
func (l *leader) notice(c change) {
	o := c.object()
	k, cluster := kindOf(o), clusterOf(o)
	switch k {
	case policyKind:
		for _, request := range l.regroup(l.ctx, o) {
			l.clusterQueue.add(request.Name)
		}
		for _, m := range l.cache[maintenanceKind] {
			l.maintenanceQueue.add(m.GetName())
		}
		return
	case maintenanceKind:
		l.maintenanceQueue.add(o.GetName())
	case drainKind:
		l.nodeQueue.add(o.(*v1alpha1.NodeDrain).Spec.NodeName)
	case machineKind:
		l.machineQueue.add(o.GetName())
		l.nodeQueue.add(o.GetName())
	case nodeKind:
		l.nodeQueue.add(o.GetName())
	default:
	}
	l.clusterQueue.add(cluster)
	for _, m := range list[*v1alpha1.NodeMaintenance](&l.cache, cluster) {
		if k != maintenanceKind && k != setKind && (k != machineKind && k != deploymentKind || m.Spec.IsUnattended()) {
			l.maintenanceQueue.add(m.Name)
		}
	}
}

// wakeCluster is for what the leader watches outside the store. The leader may be nil.
func (l *leader) wakeCluster(c *cluster) {
	if l != nil {
		l.clusterQueue.add(c.name)
	}
}

// wakeNode is for a change of a node's pods. The leader may be nil.
func (l *leader) wakeNode(name string) {
	if l != nil {
		l.nodeQueue.add(name)
	}
}

// reconnect is for a workload cluster that has begun or ceased to answer. The leader may be nil.
func (l *leader) reconnect(c *cluster) {
	if l == nil {
		return
	}
	delete(l.checks, c.name)
	l.notice(change{after: c.object()})
	for _, h := range c.hosts {
		l.nodeQueue.add(h.name)
	}
}

// crash is one that is about to happen: on one of the next writes, or at a time if none comes.
type crash struct {
	by   time.Time
	down time.Duration
}

// stepLeader runs, ends or starts the leader.
func (w *world) stepLeader() {
	if w.leader == nil && w.passed(w.restartAt) {
		w.leader = newLeader(w)
	}
	if w.leader == nil {
		return
	}
	if w.leader.step(); w.crash != nil && (w.leader.dead || w.passed(w.crash.by)) {
		w.stopLeader(w.crash.down)
	}
}

func (w *world) stopLeader(down time.Duration) {
	w.leader, w.crash, w.restartAt = nil, nil, w.trouble(down)
	w.counts[crashes]++
	w.logf("the leader is down for %s", down)
}
