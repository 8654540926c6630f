// Package node makes each Node what the scheduler wants: it alone edits Nodes, has their pods evicted, and
// writes the status of their NodeDrains. It touches no node without a desired state.
package node

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/drain/evict"
	"github.com/capi-drydock/drydock/internal/instant"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/workload"
)

// +kubebuilder:rbac:groups=drydock.dev,resources=nodedrains;nodemaintenances,verbs=get;list;watch
// +kubebuilder:rbac:groups=drydock.dev,resources=nodedrains;nodedrains/status,verbs=patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters;machines;machinedrainrules,verbs=get;list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const (
	// callTimeout bounds what one pass asks of the workload cluster, and then of the management cluster.
	callTimeout = 15 * time.Second
	// recheck is how soon a drain notices what is not watched: the labels of its Cluster.
	recheck = 30 * time.Second
)

// Reconciler brings nodes to their desired state.
type Reconciler struct {
	// Client reads from the manager's cache, and Live from the API server.
	Client   client.Client
	Live     client.Reader
	Desired  *desired.Store
	Clusters *workload.Clusters
	Clock    clock.PassiveClock
	Options  Options

	recorder events.EventRecorder
	engine   evict.Engine
	wakes    kube.Trigger[desired.Key]
	lanes    lanes
	memories memories
}

// pass is one look at one node.
type pass struct {
	*Reconciler
	*memory
	key     desired.Key
	desired desired.Node
	// cached is the node's NodeDrain from the cache, or nil if that has not caught up.
	cached *v1alpha1.NodeDrain
	// again is when to look again, if nothing has changed by then.
	again time.Time
}

// Reconcile implements reconcile.TypedReconciler.
func (r *Reconciler) Reconcile(ctx context.Context, key desired.Key) (reconcile.Result, error) {
	v, decided := r.Desired.Node(key)
	lane := lane{cluster: key.Cluster, drains: action(v) == v1alpha1.ActionDrain}
	if !r.lanes.enter(lane, key) {
		return reconcile.Result{}, nil
	}
	defer r.lanes.leave(lane, r.wakes.Add)

	p := &pass{Reconciler: r, memory: r.memories.of(key), key: key, desired: v}
	defer r.memories.tidy(key)
	if !decided {
		p.stop()
		*p.memory = memory{run: p.run}
		return reconcile.Result{}, nil
	}
	if err := p.fetchDrain(ctx); err != nil {
		return reconcile.Result{}, err
	}
	if err := p.do(ctx); err != nil {
		return reconcile.Result{}, err
	}
	return kube.RequeueAt(p.again, r.Clock.Now()), nil
}

func (p *pass) do(ctx context.Context) error {
	if why := p.desired.Suspended; why != nil {
		p.stop()
		return p.report(ctx, troubled(lifecycle.Inconclusive, v1alpha1.BlockerSuspended, why.Message, ""))
	}
	conn, err := p.Clusters.Get(ctx, p.key.Cluster)
	if p.disconnected = err != nil; p.disconnected {
		p.stop()
		p.lookAgain(p.Clock.Now().Add(settleTime))
		return p.report(ctx, notObserved(fmt.Errorf("cluster %s: %w", p.key.Cluster.Name, err)))
	}
	remote, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	node := p.currentNode(conn)
	switch {
	case node == nil:
		p.stop()
		return p.report(ctx, p.confirmGone(remote, conn))
	case reflect.ValueOf(p.desired).IsZero() && !state.IsMarked(node):
		p.stop()
		p.told = drain.Upcoming{}
		return p.report(ctx, progress{finding: lifecycle.Marked})
	}
	found, err := p.act(remote, conn, node)
	p.tellUpcoming(ctx, conn, node)
	// The conditions come last, so that they hold up neither an eviction nor the news of one.
	return errors.Join(err, p.report(ctx, found), p.publish(remote, conn))
}

// act edits the Node, and takes its drain one step further.
func (p *pass) act(ctx context.Context, conn *workload.Connection, node *corev1.Node) (progress, error) {
	terms := p.terms()
	// The watches load while the node is being cordoned.
	settled, err := p.watch(conn)
	if err != nil {
		return notObserved(err), err
	}
	var restoring error
	surge := terms.Surges() || state.ReadMarks(node).Surge
	if surge && settled && action(p.desired) != v1alpha1.ActionDrain {
		restoring = evict.RestoreAll(ctx, conn.Client, node.Name)
		surge = restoring != nil
	}
	edited, err := p.edit(ctx, conn, node, wanted(p.desired, terms, surge))
	if err != nil {
		finding := lifecycle.Inconclusive
		if !node.Spec.Unschedulable {
			finding = lifecycle.Uncordoned
		}
		return troubled(finding, v1alpha1.BlockerNodeUpdateFailed, err.Error(), "check the cluster's API server, and what admission allows on Nodes"), err
	}
	if restoring != nil {
		return troubled(lifecycle.Inconclusive, v1alpha1.BlockerSurgeFailed, restoring.Error(), "allow the pod's labels and owner to be changed, or delete it"), restoring
	}
	machine, err := p.machine(ctx)
	switch {
	case err != nil:
		return notObserved(err), err
	case lifecycle.GrantedTo(v1alpha1.RequestNodeMaintenance, requests(p.desired)) != v1alpha1.ActionWait && !isShielded(machine):
		return troubled(lifecycle.Unshielded, v1alpha1.BlockerNotShielded,
			fmt.Sprintf("Machine %s does not have %s and drydock's hooks yet, so it could be destroyed once its node is switched off",
				machine.Name, clusterv1.MachineSkipRemediationAnnotation),
			"check that drydock may patch the Machine, and that Cluster API's webhooks answer"), nil
	case p.run == nil || !settled:
		return progress{finding: lifecycle.Marked, unchanged: action(p.desired) == v1alpha1.ActionDrain}, nil
	default:
		return p.advance(ctx, edited, machine, terms), nil
	}
}

func (p *pass) lookAgain(t time.Time) {
	p.again = instant.Earlier(p.again, t)
}

func action(v desired.Node) v1alpha1.Action {
	if v.Drain == nil {
		return v1alpha1.ActionWait
	}
	return v.Drain.Spec.Action
}

func requests(v desired.Node) []v1alpha1.DrainRequest {
	if v.Drain == nil {
		return nil
	}
	return v.Drain.Spec.Requests
}
