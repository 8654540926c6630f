package node

import (
	"context"
	"fmt"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
)

// machine returns the node's Machine from the cache, or nil if it has none or nobody asks for the node.
func (p *pass) machine(ctx context.Context) (*clusterv1.Machine, error) {
	if p.desired.Machine == "" {
		return nil, nil
	}
	m := &clusterv1.Machine{}
	if err := p.Client.Get(ctx, client.ObjectKey{Namespace: p.key.Cluster.Namespace, Name: p.desired.Machine}, m, client.UnsafeDisableDeepCopy); err != nil {
		return nil, client.IgnoreNotFound(fmt.Errorf("reading the node's Machine: %w", err))
	}
	return m, nil
}

// isShielded reports whether a Machine, if there is one, will outlast its node's being switched off. One that is
// being deleted is not remediated, and can be given no hook.
func isShielded(m *clusterv1.Machine) bool {
	return m == nil || !m.DeletionTimestamp.IsZero() ||
		annotations.HasSkipRemediation(m) && lifecycle.HooksOf(m).PreDrain
}

// nodeOfMachine leaves out a node that nobody asks for: its pass does not read its Machine.
func (r *Reconciler) nodeOfMachine(_ context.Context, o client.Object) []desired.Key {
	m, ok := o.(*clusterv1.Machine)
	if !ok {
		return nil
	}
	key := desired.Key{Cluster: kube.ClusterOf(m), Name: m.Status.NodeRef.Name}
	if v, _ := r.Desired.Node(key); v.Machine != m.Name {
		return nil
	}
	return []desired.Key{key}
}
