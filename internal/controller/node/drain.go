package node

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/drain/evict"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/workload"
)

func (p *pass) terms() drain.Terms { return drain.NewTerms(requests(p.desired)) }

// watch leaves the node with the run that it needs, if any. A Machine that waits has its pods counted,
// because an empty node needs no slot, and so has a node whose pods may ask for a delay. It reports false
// while an earlier run's requests are on their way.
func (p *pass) watch(conn *workload.Connection) (settled bool, err error) {
	drains := action(p.desired) == v1alpha1.ActionDrain
	needed := drains || slices.ContainsFunc(requests(p.desired), func(r v1alpha1.DrainRequest) bool { return r.Kind == v1alpha1.RequestMachine })
	if until := drain.DelayUntil(requests(p.desired)); p.Clock.Now().Before(until) {
		needed = true
		p.lookAgain(until)
	}
	if needed && p.run != nil && p.run.Serves(conn, drains) {
		return true, nil
	}
	if settled = p.stop(); settled && needed {
		wakes, key := &p.wakes, p.key
		p.run, err = p.engine.Start(conn, key.Name, drains, func() { wakes.Add(key) })
	}
	return settled, err
}

// advance takes the run one step further. machine is nil for a node without one.
func (p *pass) advance(ctx context.Context, node *corev1.Node, machine *clusterv1.Machine, terms drain.Terms) progress {
	now := p.Clock.Now()
	p.lookAgain(now.Add(recheck))
	rules, trouble := p.rules(ctx, machine)
	if trouble != nil {
		return progress{finding: lifecycle.Inconclusive, trouble: trouble}
	}
	req := evict.Request{Terms: terms, Rules: rules, Unreachable: drain.IsUnreachable(node), Log: ctrl.LoggerFrom(ctx)}
	if action(p.desired) != v1alpha1.ActionDrain {
		return p.count(ctx, req)
	}

	store, clock, key, planned := p.Desired, p.Clock, p.key, p.desired.Drain
	deadlines := lifecycle.Deadlines(withStatus(planned, p.reported.status), now)
	req.Stands = func() bool {
		v, _ := store.Node(key)
		return v.Suspended == nil && v.Drain != nil && v.Drain.UID == planned.UID && v.Drain.Generation == planned.Generation && !deadlines.Stopped(clock.Now())
	}
	req.Generation, req.Deadlines, req.Reported = planned.Generation, deadlines, p.reported.status
	// For a Machine's deletion Cluster API waits for them itself, under the Machine's own timeout.
	req.AwaitVolumes = lifecycle.GrantedTo(v1alpha1.RequestNodeMaintenance, planned.Spec.Requests) == v1alpha1.ActionDrain
	req.Tell, req.Removed, req.Forced = p.announcer(ctx).note, p.reported.removals.add, p.forced(ctx)
	if at := state.ReadMarks(node).ExcludedAt; at != nil {
		req.ExcludedAt = at.Time
	}
	plan, err := p.run.Advance(ctx, req)
	if errors.Is(err, evict.ErrUnanswered) {
		return progress{unchanged: true} // The status that says Drained counts every eviction.
	}
	if err != nil {
		p.lookAgain(now.Add(settleTime / 2))
		return notObserved(err)
	}
	if !plan.IsDone() {
		p.lookAgain(plan.Wake)
	}
	return planProgress(&plan)
}

// count looks at the pods of a node that waits.
func (p *pass) count(ctx context.Context, req evict.Request) progress {
	req.Terms.Options = waitingOptions(requests(p.desired))
	until := drain.DelayUntil(requests(p.desired))
	counts, asking, err := p.run.Count(req, until)
	if err != nil {
		return notObserved(err)
	}
	found := progress{finding: lifecycle.Marked, plan: &drain.Plan{Counts: counts}}
	// Under a maintenance that only cordons, the status is kept ready for a change of stage, but nothing is delayed.
	delayed := len(asking) > 0 && slices.ContainsFunc(requests(p.desired), func(r v1alpha1.DrainRequest) bool { return p.wantsDrain(ctx, r) })
	for _, pod := range asking {
		if delayed {
			p.run.Notify(req.Log, drain.DelayNotice(pod, until))
		}
		found.doNotDisrupt = withPod(found.doNotDisrupt, drain.Name(pod))
	}
	return found
}

// rules returns the MachineDrainRules for the node of a Machine, which may be nil, or why they are not known.
func (p *pass) rules(ctx context.Context, machine *clusterv1.Machine) (drain.Rules, *drain.Blocker) {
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
	var machineLabels labels.Set
	if machine != nil {
		machineLabels = state.OriginalLabels(machine)
	}
	return rules.For(machineLabels, cluster.Labels), nil
}
