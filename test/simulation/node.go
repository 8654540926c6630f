package simulation

import (
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/controller/node"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
	"github.com/capi-drydock/drydock/internal/state"
)

// reconcileNode stands in for the node reconciler, whose eviction engine needs pods. What to put on a Node and what
// to say of its drain are the real reconciler's decisions.
func (l *leader) reconcileNode(name string) (ctrl.Result, error) {
	want, decided := l.desired.Node(desiredKey(name))
	if !decided {
		return ctrl.Result{}, nil
	}
	var stored *v1alpha1.NodeDrain
	if want.Drain != nil {
		if stored = get[*v1alpha1.NodeDrain](&l.tables, want.Drain.Name); stored == nil || stored.UID != want.Drain.UID {
			return ctrl.Result{}, nil
		}
	}
	finding, plan, err := l.act(name, want, stored)
	if err != nil || stored == nil {
		return ctrl.Result{}, err
	}
	next := *stored
	if next.Status = node.Status(stored.Status, want, finding, plan, time.Now()); equality.Semantic.DeepEqual(stored.Status, next.Status) {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, l.client.Status().Update(l.ctx, &next)
}

// act edits the Node, and has its pods evicted.
func (l *leader) act(name string, want desired.Node, stored *v1alpha1.NodeDrain) (lifecycle.Finding, *drain.Plan, error) {
	c := l.cluster(desiredKey(name).Cluster.Name)
	current := get[*corev1.Node](&l.tables, name)
	switch {
	case want.Suspended != nil, !c.reachable():
		return lifecycle.Inconclusive, nil, nil
	case current == nil:
		return lifecycle.Missing, nil, nil
	case reflect.ValueOf(want).IsZero() && !state.IsMarked(current):
		return lifecycle.Marked, nil, nil
	}
	marked := state.ApplyMarks(current, node.Marks(want), time.Now())
	drained := stored != nil && stored.Status.Phase == v1alpha1.NodeDrained
	marked.Status.Conditions = state.PublishConditions(marked.Status.Conditions, node.Conditions(want, drained), time.Now())
	if !sameMarks(current, marked) {
		if err := l.send(marked, func(client.Object) (client.Object, error) { return clone(marked), nil }); err != nil {
			return lifecycle.Inconclusive, nil, err
		}
	}
	if stored == nil {
		return lifecycle.Marked, nil, nil
	}

	h, spec := c.host(name), &want.Drain.Spec
	plan := &drain.Plan{Counts: v1alpha1.PodCounts{Remaining: h.pods}}
	switch {
	case lifecycle.GrantedTo(v1alpha1.RequestNodeMaintenance, spec.Requests) != v1alpha1.ActionWait && !node.IsShielded(get[*clusterv1.Machine](&l.cache, want.Machine)):
		return lifecycle.Unshielded, nil, nil
	case spec.Action != v1alpha1.ActionDrain && spec.Request(v1alpha1.RequestMachine, name) == nil:
		return lifecycle.Marked, nil, nil
	case spec.Action != v1alpha1.ActionDrain:
		return lifecycle.Marked, plan, nil
	case h.pods == 0:
		return lifecycle.Empty, plan, nil
	}
	if deadlines := lifecycle.Deadlines(&v1alpha1.NodeDrain{Spec: *spec, Status: stored.Status}, time.Now()); !deadlines.Stopped(time.Now()) && !l.dead {
		l.judgeEviction(h)
		h.evict()
	}
	return lifecycle.PodsLeft, plan, nil
}

func sameMarks(a, b *corev1.Node) bool {
	return a.Spec.Unschedulable == b.Spec.Unschedulable && equality.Semantic.DeepEqual(a.Annotations, b.Annotations) &&
		equality.Semantic.DeepEqual(a.Spec.Taints, b.Spec.Taints) && equality.Semantic.DeepEqual(a.Status.Conditions, b.Status.Conditions)
}
