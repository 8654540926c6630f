package node

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/drain/evict"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
	"github.com/capi-drydock/drydock/internal/workload"
)

func (p *pass) terms() drain.Terms { return drain.NewTerms(requests(p.verdict)) }

// machineRequest returns the request of the node's deleting Machine, or nil.
func (p *pass) machineRequest() *v1alpha1.DrainRequest {
	all := requests(p.verdict)
	if i := slices.IndexFunc(all, func(r v1alpha1.DrainRequest) bool { return r.Kind == v1alpha1.RequestMachine }); i >= 0 {
		return &all[i]
	}
	return nil
}

// watch leaves the node with the run that it needs, if any. A Machine that waits has its pods counted,
// because an empty node needs no slot. It reports false while an earlier run's requests are on their way.
func (p *pass) watch(conn *workload.Connection) (settled bool, err error) {
	drains := action(p.verdict) == v1alpha1.ActionDrain
	needed := drains || p.machineRequest() != nil
	if needed && p.run != nil && p.run.Serves(conn, drains) {
		return true, nil
	}
	if settled = p.stop(); settled && needed {
		wakes, key := &p.wakes, p.key
		p.run, err = p.engine.Start(conn, key.Name, drains, func() { wakes.Add(key) })
	}
	return settled, err
}

// advance takes the run one step further.
func (p *pass) advance(ctx context.Context, node *corev1.Node, terms drain.Terms) progress {
	p.lookAgain(time.Now().Add(recheck))
	rules, trouble := p.rules(ctx, node)
	if trouble != nil {
		return progress{trouble: trouble}
	}
	req := evict.Request{Terms: terms, Rules: rules, Unreachable: drain.IsUnreachable(node)}
	if action(p.verdict) != v1alpha1.ActionDrain {
		counts, err := p.run.Count(req)
		if err != nil {
			return notObserved(err)
		}
		return progress{plan: &drain.Plan{Counts: counts}}
	}

	store, key, planned := p.Desired, p.key, p.verdict.Drain
	req.Stands = func() bool {
		v, _ := store.Node(key)
		return v.Suspended == nil && v.Drain != nil && v.Drain.UID == planned.UID && v.Drain.Generation == planned.Generation &&
			!terms.GaveUp(time.Now())
	}
	req.Tell = p.announcer(ctx).note
	if at := state.ReadMarks(node).ExcludedAt; at != nil {
		req.ExcludedAt = at.Time
	}
	if p.cached != nil {
		req.Forced = sets.New(text.Split(p.cached.Annotations[v1alpha1.ForcePodsAnnotation])...)
	}
	plan, err := p.run.Advance(ctx, req)
	if err != nil {
		p.lookAgain(time.Now().Add(settleTime / 2))
		return notObserved(err)
	}
	p.lookAgain(plan.Wake)
	return progress{plan: &plan}
}

// rules returns the MachineDrainRules for the node, or why they are not known.
func (p *pass) rules(ctx context.Context, node *corev1.Node) (drain.Rules, *drain.Blocker) {
	var list clusterv1.MachineDrainRuleList
	if err := p.Client.List(ctx, &list, client.InNamespace(p.key.Cluster.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, notObserved(fmt.Errorf("listing MachineDrainRules: %w", err)).trouble
	}
	if len(list.Items) == 0 {
		return nil, nil
	}
	rules, err := drain.NewRules(list.Items)
	if err != nil {
		return nil, new(drain.InvalidRule(err))
	}
	var cluster clusterv1.Cluster
	if err := p.Client.Get(ctx, p.key.Cluster, &cluster, client.UnsafeDisableDeepCopy); err != nil {
		return nil, notObserved(fmt.Errorf("reading the Cluster: %w", err)).trouble
	}
	machine, err := p.machineLabels(ctx, node)
	if err != nil {
		return nil, notObserved(fmt.Errorf("finding the node's Machine: %w", err)).trouble
	}
	return rules.For(machine, cluster.Labels), nil
}

// machineLabels returns nil for a node without a Machine.
func (p *pass) machineLabels(ctx context.Context, node *corev1.Node) (labels.Set, error) {
	// Cluster API names the Machine on its Node, which saves going through them all.
	var named clusterv1.Machine
	key := client.ObjectKey{Namespace: p.key.Cluster.Namespace, Name: node.Annotations[clusterv1.MachineAnnotation]}
	if p.Client.Get(ctx, key, &named, client.UnsafeDisableDeepCopy) == nil &&
		kube.ClusterOf(&named) == p.key.Cluster && named.Status.NodeRef.Name == node.Name {
		return named.Labels, nil
	}
	var machines clusterv1.MachineList
	if err := p.Client.List(ctx, &machines, kube.InCluster(p.key.Cluster)...); err != nil {
		return nil, err
	}
	for i := range machines.Items {
		if m := &machines.Items[i]; m.Status.NodeRef.Name == node.Name {
			return m.Labels, nil
		}
	}
	return nil, nil
}
