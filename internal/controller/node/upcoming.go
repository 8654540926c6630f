package node

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/drain/evict"
	"github.com/capi-drydock/drydock/internal/workload"
)

// shortWait is how long a request waits before the node's pods are told. Every request waits for a moment.
const shortWait = 5 * time.Second

// tellUpcoming tells the node's pods, once, of a drain that has not begun.
func (p *pass) tellUpcoming(ctx context.Context, conn *workload.Connection, node *corev1.Node) {
	upcoming := p.upcoming(ctx)
	if upcoming == p.told || upcoming == (drain.Upcoming{}) {
		p.told = upcoming
		return
	}
	machine, err := p.machine(ctx)
	rules, trouble := p.rules(ctx, machine)
	if err != nil || trouble != nil {
		return // Which pods would go is not known. A change of the rules starts another pass.
	}
	p.told = upcoming
	store, key := p.Desired, p.key
	p.engine.Announce(conn, evict.Announcement{
		Upcoming: upcoming, Node: key.Name, Log: ctrl.LoggerFrom(ctx),
		Classifier: drain.Classifier{Options: waitingOptions(requests(p.desired)), Rules: rules, Unreachable: drain.IsUnreachable(node)},
		Stands: func() bool {
			v, _ := store.Node(key)
			return action(v) != v1alpha1.ActionDrain && (len(requests(v)) > 0 || !v.ScheduledAt.IsZero())
		},
	})
}

// upcoming returns the drain that the node has waited for the longest, or else the one that is scheduled.
func (p *pass) upcoming(ctx context.Context) (u drain.Upcoming) {
	if action(p.desired) == v1alpha1.ActionDrain {
		return u
	}
	for _, r := range requests(p.desired) {
		if (u.At.IsZero() || r.QueuedAt.Time.Before(u.At)) && p.wantsDrain(ctx, r) {
			u.At = r.QueuedAt.UTC()
		}
	}
	switch now := p.Clock.Now(); {
	case u.At.IsZero() && !p.desired.ScheduledAt.IsZero():
		scheduled, remindAt := drain.ScheduledDrain(p.desired.ScheduledAt, now)
		p.lookAgain(remindAt)
		return scheduled
	case now.Before(u.At.Add(shortWait)):
		p.lookAgain(u.At.Add(shortWait))
		return drain.Upcoming{}
	default:
		return u
	}
}

// wantsDrain is false for a maintenance that only cordons. A request says only what it has been granted.
func (p *pass) wantsDrain(ctx context.Context, r v1alpha1.DrainRequest) bool {
	if r.Kind == v1alpha1.RequestMachine {
		return true
	}
	var m v1alpha1.NodeMaintenance
	err := p.Client.Get(ctx, client.ObjectKey{Namespace: p.key.Cluster.Namespace, Name: r.Name}, &m, client.UnsafeDisableDeepCopy)
	return err == nil && m.Spec.Stage == v1alpha1.StageDrain
}

// waitingOptions merges the options of requests that have not been granted Drain yet.
func waitingOptions(requests []v1alpha1.DrainRequest) (o v1alpha1.DrainOptions) {
	for i := range requests {
		o = drain.MoreCautious(o, requests[i].Drain)
	}
	return o
}
