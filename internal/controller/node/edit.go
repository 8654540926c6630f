package node

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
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
	if p.verdict.Drain == nil || saysGone(&p.reported.status) {
		return progress{gone: true}
	}
	_, err := conn.Client.CoreV1().Nodes().Get(ctx, p.key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return progress{gone: true}
	}
	if err == nil {
		err = workload.ErrNotSynced
	}
	p.lookAgain(time.Now().Add(settleTime))
	return notObserved(fmt.Errorf("node %s: %w", p.key.Name, err))
}

func (p *pass) edit(ctx context.Context, conn *workload.Connection, node *corev1.Node, w state.WantedMarks) (*corev1.Node, error) {
	node, err := p.patch(ctx, conn, node, func(n *corev1.Node) *corev1.Node { return state.ApplyMarks(n, w, time.Now()) })
	if err != nil {
		return nil, fmt.Errorf("editing node %s: %w", p.key.Name, err)
	}
	return node, nil
}

// publish brings the Node's conditions in line with what its NodeDrain says.
func (p *pass) publish(ctx context.Context, conn *workload.Connection) error {
	node := p.currentNode(conn)
	if node == nil {
		return nil
	}
	wanted := nodeConditions(p.verdict, p.reported != nil && p.reported.status.Phase == v1alpha1.NodeDrained)
	_, err := p.patch(ctx, conn, node, func(n *corev1.Node) *corev1.Node {
		out := *n
		out.Status.Conditions = state.PublishConditions(n.Status.Conditions, wanted, time.Now())
		return &out
	}, "status")
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("publishing the conditions of node %s: %w", p.key.Name, err)
	}
	return nil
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
