package maintenance

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// summarizeEnded sums up a maintenance that has ended by itself. Whatever happens to its nodes now is not its work.
func summarizeEnded(v view, rec *state.Record) summary {
	v = view{m: v.m, now: v.now}
	p := assess(v, rec)
	p.counts.Drained = min(p.emptied, p.counts.Done)
	sum := summary{
		phase: v1alpha1.MaintenanceDone, counts: p.counts, nodes: listNodes(v, p), drained: p.drained, obstacle: obstacle(v, p),
		startedAt: &rec.StartedAt, endedAt: rec.EndedAt, message: describeResult(p.counts),
	}
	if p.counts.GaveUp > 0 {
		sum.phase = v1alpha1.MaintenanceGaveUp
	}
	return sum
}

// summarizeMissed sums up a maintenance whose schedule has ended before it could begin.
func summarizeMissed(v view) summary {
	until := new(v.m.Spec.Schedule.Until.Rfc3339Copy())
	message := fmt.Sprintf("It was missed: it had not begun by schedule.until, %s, and has touched no node. Set a later time to run it", text.Time(until.Time))
	sum := summary{phase: v1alpha1.MaintenanceDone, endedAt: until, message: message, obstacle: &dryrun.Problem{Reason: v1alpha1.MissedReason, Message: message}}
	sum.counts, sum.nodes = untouched(v.m)
	return sum
}

// untouched returns, as skipped, the nodes that a maintenance which never began would have taken: those that it
// names, or else those of its last plan.
func untouched(m *v1alpha1.NodeMaintenance) (v1alpha1.NodeCounts, []v1alpha1.MaintenanceNode) {
	var (
		names []string
		count int32
	)
	switch {
	case m.Spec.NodeSelector == nil && m.Spec.Count == 0:
		names, count = m.Spec.NodeNames, int32(len(m.Spec.NodeNames))
	case m.Status.StartedAt == nil:
		count = m.Status.Counts.Selected
		for _, n := range m.Status.Nodes {
			names = append(names, n.Name)
		}
	}
	var nodes []v1alpha1.MaintenanceNode
	for _, name := range names[:min(len(names), maxListed)] {
		nodes = append(nodes, v1alpha1.MaintenanceNode{Name: name, Phase: v1alpha1.NodeSkipped, Message: "The maintenance ended before it began"})
	}
	return v1alpha1.NodeCounts{Selected: count, Skipped: count}, nodes
}

// summarizeResult sums up a maintenance that someone has ended, and that has yet to give back the nodes that are
// away. Its record is gone, so the result comes from its last status, and stays there.
func summarizeResult(v view, away []string) summary {
	old := &v.m.Status
	sum := summary{phase: v1alpha1.MaintenanceComplete, message: "The maintenance has ended"}
	switch endedAt := cmp.Or(old.EndedAt, new(metav1.NewTime(v.now).Rfc3339Copy())); {
	case old.StartedAt != nil:
		sum.counts, sum.nodes = result(v)
		sum.startedAt, sum.endedAt, sum.message = old.StartedAt, endedAt, describeResult(sum.counts)
	case old.Phase == v1alpha1.MaintenanceScheduled, old.Phase == v1alpha1.MaintenancePending, old.EndedAt != nil:
		sum.counts, sum.nodes = untouched(v.m)
		sum.endedAt, sum.message = endedAt, "The maintenance ended before it began"
	}
	if len(away) == 0 {
		return sum
	}
	sum.phase, sum.message, sum.obstacle = v1alpha1.MaintenanceReturning, "Giving the nodes back", v.trouble
	isAway := sets.New(away...).Has
	for i, n := range sum.nodes {
		if n.Phase == v1alpha1.NodeDone && isAway(n.Name) {
			sum.nodes[i].Phase = v1alpha1.NodeReturning
		}
	}
	return sum
}

// result returns what has become of the nodes of the last status. None stays Drained, which would invite a power-off.
func result(v view) (v1alpha1.NodeCounts, []v1alpha1.MaintenanceNode) {
	old := &v.m.Status
	// The stage has changed, but only Drain shows one of these.
	drains := reportedDrained(v.m) || old.Phase == v1alpha1.MaintenanceDraining || old.Phase == v1alpha1.MaintenanceGaveUp ||
		old.Phase == v1alpha1.MaintenanceScheduled || slices.ContainsFunc(old.Nodes, func(n v1alpha1.MaintenanceNode) bool {
		return n.Phase == v1alpha1.NodeCordoned && n.Message != ""
	})
	c, nodes := old.Counts, slices.Clone(old.Nodes)
	if old.EndedAt == nil {
		c = v1alpha1.NodeCounts{Selected: c.Selected, GaveUp: c.GaveUp, Missing: c.Missing, Done: c.Done + c.Drained, Skipped: c.Skipped + c.Pending + c.Draining}
		if drains {
			c.Drained, c.Skipped = c.Done, c.Skipped+old.Counts.Cordoned
		} else {
			c.Done += old.Counts.Cordoned
		}
	}
	for i, n := range nodes {
		switch {
		case n.Phase == v1alpha1.NodeDrained, n.Phase == v1alpha1.NodeReturning, n.Phase == v1alpha1.NodeCordoned && !drains:
			nodes[i] = v1alpha1.MaintenanceNode{Name: n.Name, Phase: v1alpha1.NodeDone}
		case n.Phase == v1alpha1.NodePending, n.Phase == v1alpha1.NodeDraining, n.Phase == v1alpha1.NodeCordoned:
			nodes[i] = v1alpha1.MaintenanceNode{Name: n.Name, Phase: v1alpha1.NodeSkipped, Message: "The maintenance was ended before the node was drained"}
			if v.isDeleted(n.Name) {
				nodes[i].Message = "The maintenance was ended after the node's Machine had been deleted, so its replacement went on"
			}
		case n.Phase == v1alpha1.NodeSkipped && old.EndedAt == nil:
			nodes[i].Message = ""
		}
	}
	return c, nodes
}

func describeResult(c v1alpha1.NodeCounts) string {
	return "The maintenance has ended: " + describeCounts(c.Drained, c)
}
