package scheduler

import (
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/history"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/text"
)

// record returns how far the rollout has come, and the history.
func record(in Input, r rollout, moves bool, h hold.Hold, nodes nodeSet, maintenances []*maintenance, deletions []*deletion, s *scope, c *clock,
) (*v1alpha1.RolloutStatus, []v1alpha1.HistoryEntry) {
	var stall *v1alpha1.Wait
	if i := slices.IndexFunc(h.Causes, func(cause v1alpha1.Hold) bool { return !v1alpha1.IsProgress(cause.Reason) }); i >= 0 {
		stall = kube.Wait(h.Causes[i].Reason, h.Causes[i].Message)
	}
	progress := r.status(in.Previous.Rollout, moves, stall != nil, history.HeldFor(in.Previous.History, c.stamp()), s, c)
	var running []history.Activity
	switch {
	case progress == nil:
	case progress.StartedAt == nil:
		progress.Holds = history.Holds(progress.Holds, stall, c.stamp())
	default:
		running = append(running, rolloutActivity(progress, stall, deletions, s, c))
		progress.Holds = nil
	}
	return progress, history.Next(in.Previous.History, append(running, maintenanceActivities(maintenances, nodes, c)...), in.Drains, c.stamp())
}

func rolloutActivity(progress *v1alpha1.RolloutStatus, stall *v1alpha1.Wait, deletions []*deletion, s *scope, c *clock) history.Activity {
	a := history.Activity{Hold: stall, Entry: v1alpha1.HistoryEntry{
		Kind: v1alpha1.HistoryRollout, FromVersion: progress.FromVersion, ToVersion: progress.ToVersion, StartedAt: *progress.StartedAt, Holds: progress.Holds,
	}}
	if c.overridden(s.cluster) {
		a.Overrides = append(a.Overrides, clusterv1.ClusterKind+" "+s.cluster.Name)
	}
	for _, d := range deletions {
		if (d.Outdated || d.facts.Rollout) && d.request != nil && !d.request.waits() {
			a.Nodes = append(a.Nodes, d.node.Name)
		}
		if d.facts.Rollout && d.facts.Overridden {
			a.Overrides = append(a.Overrides, "Machine "+d.Name)
		}
	}
	return a
}

func maintenanceActivities(maintenances []*maintenance, nodes nodeSet, c *clock) (all []history.Activity) {
	for _, m := range maintenances {
		if !m.recorded {
			continue
		}
		a := history.Activity{Entry: v1alpha1.HistoryEntry{
			Kind: v1alpha1.HistoryMaintenance, Name: m.Name, Reason: text.Clip(m.Spec.Reason, 256), StartedAt: m.record.StartedAt,
		}}
		if c.overridden(m) {
			a.Overrides = []string{hold.Name(v1alpha1.OwnSource, m.Name)}
		}
		for _, name := range m.record.Nodes {
			n := nodes[name]
			if n == nil {
				continue
			}
			switch i := slices.IndexFunc(n.requests, func(r *request) bool { return r.by == requester(m) }); {
			case i < 0:
			case n.requests[i].spec().Action == v1alpha1.ActionDrain:
				a.Nodes = append(a.Nodes, name)
			case a.Hold == nil && n.requests[i].waitingFor != nil && !v1alpha1.IsProgress(n.requests[i].waitingFor.Reason):
				a.Hold = n.requests[i].waitingFor
			}
		}
		all = append(all, a)
	}
	return all
}
