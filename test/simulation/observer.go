package simulation

import (
	"context"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	clusterreconciler "github.com/capi-drydock/drydock/internal/controller/cluster"
	"github.com/capi-drydock/drydock/internal/controller/maintenance"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/scheduler"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/workload"
	"github.com/capi-drydock/drydock/internal/workload/checks"
	"github.com/capi-drydock/drydock/internal/workload/sources"
)

// observer stands in for package workload: it shows the leader the workload clusters.
type observer struct{ *leader }

func (o observer) ControlPlane(_ context.Context, c *clusterv1.Cluster) inventory.ControlPlane {
	return o.cluster(c.Name).controlPlane
}

func (o observer) Observe(_ context.Context, in *scheduler.Input) (clusterreconciler.Connection, error) {
	c := o.cluster(in.Cluster.Name)
	if !c.reachable() {
		return nil, workload.ErrUnreachable
	}
	conn := connection{o.leader, c}
	in.Nodes = conn.Nodes()
	if e := o.checks[c.name]; e != nil {
		in.Checks = e.report
	}
	for _, h := range c.hosts {
		if h.otherTool.now {
			in.Foreign.Requests = append(in.Foreign.Requests, sources.Request{Source: "repairs.example.com", Name: h.name, Nodes: []string{h.name}, State: sources.Active})
		}
	}
	o.defect.misobserve(in)
	return conn, nil
}

func (o observer) Disconnect(cluster types.NamespacedName) { delete(o.checks, cluster.Name) }

func (o observer) nodes(_ context.Context, cluster types.NamespacedName) (maintenance.NodeLister, error) {
	if c := o.cluster(cluster.Name); c.reachable() {
		return connection{o.leader, c}, nil
	}
	return nil, workload.ErrUnreachable
}

func (o observer) load(ctx context.Context, cluster types.NamespacedName, use func(*dryrun.Snapshot)) error {
	nodes, err := o.nodes(ctx, cluster)
	if err == nil {
		use(&dryrun.Snapshot{Time: time.Now(), Nodes: nodes.Nodes()})
	}
	return err
}

type connection struct {
	leader  *leader
	cluster *cluster
}

func (c connection) Node(name string) *corev1.Node {
	if node := get[*corev1.Node](&c.leader.cache, name); node != nil {
		return c.leader.defect.misread(node).(*corev1.Node)
	}
	return nil
}

func (c connection) Nodes() []*corev1.Node {
	nodes := list[*corev1.Node](&c.leader.cache, c.cluster.name)
	for i, node := range nodes {
		nodes[i] = c.leader.defect.misread(node).(*corev1.Node)
	}
	return nodes
}

func (c connection) LiveNodes(context.Context) ([]corev1.Node, error) {
	return items[corev1.Node](apiClient{leader: c.leader, tables: &c.leader.tables}, c.cluster.name), nil
}

func (c connection) HasNode(_ context.Context, name string) (bool, error) {
	var seen scheduler.Input
	if node := get[*corev1.Node](&c.leader.tables, name); node != nil {
		seen.Nodes = []*corev1.Node{node}
	}
	c.leader.defect.misobserve(&seen)
	return len(seen.Nodes) > 0, nil
}

func (c connection) Order(order checks.Order) {
	running := c.leader.checks
	if len(order.Checks) == 0 {
		delete(running, c.cluster.name)
		return
	}
	if running[c.cluster.name] == nil {
		running[c.cluster.name] = &evaluation{}
	}
	e := running[c.cluster.name]
	if !reflect.DeepEqual(e.order.Next, order.Next) {
		e.due = time.Time{}
	}
	e.order = order
	c.leader.wakeAt(e.next())
}

// evaluation is a cluster's one check, for as long as it is ordered. It samples the truth as checks.Runner does.
type evaluation struct {
	order  checks.Order
	report checks.Report
	due    time.Time
}

func (e *evaluation) next() time.Time {
	if len(e.report.Results) > 0 && e.report.Results[0].At.Before(e.order.Renew) && e.order.Renew.Before(e.due) {
		return e.order.Renew
	}
	return e.due
}

func (l *leader) evaluate(c *cluster) {
	e, now := l.checks[c.name], time.Now()
	if e == nil || !l.passed(e.next()) {
		return
	}
	result, isNews := checks.Result{Check: e.order.Checks[0], Result: v1alpha1.CheckPassed, At: now, Since: now}, true
	if c.failing.now {
		result.Result, result.Message = v1alpha1.CheckFailed, "an app is down"
	}
	if last := e.report.Results; len(last) > 0 && last[0].Result == result.Result {
		result.Since, isNews = last[0].Since, e.due.IsZero() || last[0].At.Before(e.order.Renew) && !now.Before(e.order.Renew)
	}
	e.report, e.due = checks.Report{Results: []checks.Result{result}, Baselines: map[string]state.Baseline{}}, now.Add(l.rules.CheckEvery.duration())
	for _, node := range e.order.Next {
		e.report.Baselines[node] = state.Baseline{}
	}
	if l.wakeAt(e.next()); isNews {
		l.wakeCluster(c)
	}
}
