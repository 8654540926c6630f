package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/workload"
)

// currentNode returns the newest known Node, or nil if it is gone.
func (p *pass) currentNode(conn *workload.Connection) *corev1.Node {
	cached := conn.Node(p.key.Name)
	if cached != nil && p.written != nil && cached.UID == p.written.UID && isBehind(cached, p.written.ResourceVersion) {
		return p.written
	}
	p.written = nil
	return cached
}

// confirmGone asks the API server once, because a Machine is destroyed on the strength of the answer.
func (p *pass) confirmGone(ctx context.Context, conn *workload.Connection) progress {
	if p.desired.Drain == nil || lifecycle.ReportedGone(&p.reported.status) && p.reported.status.ObservedGeneration == p.desired.Drain.Generation {
		return progress{finding: lifecycle.Missing}
	}
	_, err := conn.Client.CoreV1().Nodes().Get(ctx, p.key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return progress{finding: lifecycle.Missing}
	}
	if err == nil {
		err = workload.ErrNotSynced
	}
	p.lookAgain(p.Clock.Now().Add(settleTime))
	return notObserved(fmt.Errorf("node %s: %w", p.key.Name, err))
}

func (p *pass) edit(ctx context.Context, conn *workload.Connection, node *corev1.Node, w state.WantedMarks) (*corev1.Node, error) {
	edited, err := p.patch(ctx, conn, node, func(n *corev1.Node) *corev1.Node { return state.ApplyMarks(n, w, p.Clock.Now()) })
	if err != nil {
		return nil, fmt.Errorf("editing node %s: %w", p.key.Name, err)
	}
	logEdits(ctrl.LoggerFrom(ctx), node, edited)
	return edited, nil
}

func logEdits(log logr.Logger, before, after *corev1.Node) {
	if before == after {
		return
	}
	switch was, is := before.Spec.Unschedulable, after.Spec.Unschedulable; {
	case is && !was:
		log.Info("Cordoned node")
	case was && !is:
		log.Info("Uncordoned node")
	}
	ours := func(n *corev1.Node) (taints []string) {
		for _, t := range n.Spec.Taints {
			if state.IsOurTaint(t) {
				taints = append(taints, t.ToString())
			}
		}
		return taints
	}
	if !slices.Equal(ours(before), ours(after)) {
		log.Info("Changed node's taints", "taints", ours(after))
	}
}

// publish brings the Node's conditions in line with what its NodeDrain says.
func (p *pass) publish(ctx context.Context, conn *workload.Connection) error {
	node := p.currentNode(conn)
	if node == nil || p.isStarting() {
		return nil
	}
	wanted := nodeConditions(p.desired, p.reported != nil && p.reported.status.Phase == v1alpha1.NodeDrained)
	_, err := p.patch(ctx, conn, node, func(n *corev1.Node) *corev1.Node {
		out := *n
		out.Status.Conditions = state.PublishConditions(n.Status.Conditions, wanted, p.Clock.Now())
		return &out
	}, "status")
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("publishing the conditions of node %s: %w", p.key.Name, err)
	}
	return nil
}

// isStarting reports whether the node has been granted its drain, and its NodeDrain has yet to say so. That takes
// no longer than settleTime, and an empty node is Drained by then.
func (p *pass) isStarting() bool {
	return action(p.desired) == v1alpha1.ActionDrain && p.reported.status.ObservedGeneration != p.desired.Drain.Generation &&
		cmp.Or(p.reported.status.Phase, v1alpha1.NodePending) == v1alpha1.NodePending
}

// patch writes the result of change, if that is one. A Node's taints are replaced as a whole, so it writes
// only over the version that it read, and starts again if someone else came between.
func (p *pass) patch(ctx context.Context, conn *workload.Connection, node *corev1.Node, change func(*corev1.Node) *corev1.Node, subresource ...string) (*corev1.Node, error) {
	nodes, isFirst := conn.Client.CoreV1().Nodes(), true
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if !isFirst {
			if node, err = nodes.Get(ctx, p.key.Name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		isFirst = false
		changed := change(node)
		if equality.Semantic.DeepEqual(node, changed) {
			return nil
		}
		patch := client.StrategicMergeFrom(node, client.MergeFromWithOptimisticLock{})
		data, err := patch.Data(changed)
		if err != nil {
			return err
		}
		if node, err = nodes.Patch(ctx, p.key.Name, patch.Type(), data, metav1.PatchOptions{}, subresource...); err == nil {
			p.written = node
		}
		return err
	})
	return node, err
}
