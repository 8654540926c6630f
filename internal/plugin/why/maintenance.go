package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/text"
)

func (e *explainer) maintenance(m *v1alpha1.NodeMaintenance) Step {
	step := Step{Kind: "NodeMaintenance", Name: m.Name}
	if !e.first("maintenance/" + m.Name) {
		step.Message = "as above"
		return step
	}
	if m.IsActive() && !snapshot.HasEnded(m) {
		step.Fixes = []Fix{e.end(m)}
	}
	switch {
	case m.Status.ObservedGeneration < m.Generation:
		step.Message = notSeen
		return step
	case snapshot.HasEnded(m):
		step.Message = fmt.Sprintf("%s; ended at %s with %s", m.Status.Phase, text.Time(m.Status.EndedAt.Time), snapshot.Result(m))
	case snapshot.IsAnnounced(m):
		step.Message = fmt.Sprintf("%s for %s, and holds nothing until then", m.Status.Phase, text.Count(m.Status.Counts.Selected, "node"))
		step.Fixes = e.announced(m)
	case !m.IsActive():
		step.Message = fmt.Sprintf("%s, so it holds nothing", m.Status.Phase)
	case m.Spec.Stage == v1alpha1.StageCordon:
		step.Message = fmt.Sprintf("%s, %d of %s cordoned", m.Status.Phase, m.Status.Counts.Cordoned, text.Count(m.Status.Counts.Selected, "node"))
	default:
		step.Message = fmt.Sprintf("%s, %s", m.Status.Phase, snapshot.Result(m))
		if m.Status.Counts.Done > 0 {
			step.Message += fmt.Sprintf(", %d handed back", m.Status.Counts.Done)
		}
	}
	if m.Spec.Reason != "" {
		step.Message += fmt.Sprintf(" (%s)", m.Spec.Reason)
	}
	lost := slices.DeleteFunc(slices.Clone(m.Status.Nodes), func(n v1alpha1.MaintenanceNode) bool {
		return n.Phase != v1alpha1.NodeGaveUp && n.Phase != v1alpha1.NodeMissing && n.Phase != v1alpha1.NodeSkipped
	})
	step.Causes = slices.Concat(troubles(m), e.foreseen(m), e.nodesOf(m), limit(lost, "nodes that were not drained", func(n v1alpha1.MaintenanceNode) Step {
		step := Step{Kind: "Node", Name: n.Name, Reason: string(n.Phase), Message: text.WithDetail(string(n.Phase), n.Message)}
		if snapshot.CanPutBack(m, n.Name) {
			step.Message = string(n.Phase)
			step.Fixes = []Fix{{Description: "to put it back in the queue", Command: e.commands.Drydock("done", n.Name, "--undo", "--cluster", e.c.Name, "--maintenance", m.Name)}}
		}
		return step
	}))
	return step
}

// announced returns the ways on from a maintenance that waits for its time.
func (e *explainer) announced(m *v1alpha1.NodeMaintenance) []Fix {
	var fixes []Fix
	if plan := m.Status.Plan; plan != nil && plan.StartsAt != nil {
		fixes = append(fixes, e.waitUntil("it starts by itself", plan.StartsAt))
	}
	if m.Status.StartedAt == nil {
		fixes = append(fixes, Fix{Description: "to see what it will do", Command: e.commands.Drydock("plan", "--name", m.Name)})
	}
	return append(fixes, Fix{Description: "to call it off", Command: e.commands.Drydock("cancel", m.Name)})
}

// foreseen explains what would hold or block an announced maintenance, while there is time to clear it.
func (e *explainer) foreseen(m *v1alpha1.NodeMaintenance) []Step {
	if !snapshot.IsAnnounced(m) {
		return nil
	}
	var steps []Step
	if m.Status.Plan != nil {
		holds := slices.DeleteFunc(slices.Clone(m.Status.Plan.Holds), func(h v1alpha1.Hold) bool { return h.Reason == v1alpha1.ScheduledReason })
		steps = limit(holds, "holds", e.hold)
	}
	blocked := slices.DeleteFunc(slices.Clone(m.Status.Nodes), func(n v1alpha1.MaintenanceNode) bool { return len(n.Blockers) == 0 })
	return append(steps, limit(blocked, "nodes that would be blocked", func(n v1alpha1.MaintenanceNode) Step {
		future := &v1alpha1.NodeDrain{Spec: v1alpha1.NodeDrainSpec{NodeName: n.Name, Requests: []v1alpha1.DrainRequest{{Kind: v1alpha1.RequestNodeMaintenance, Name: m.Name}}}}
		return Step{Kind: "Node", Name: n.Name, Message: "would be blocked", Causes: limit(n.Blockers, "blockers", func(b v1alpha1.Blocker) Step { return e.blocker(future, b) })}
	})...)
}

// end is the way to end a maintenance. It is safe once all of its nodes have been handed back.
func (e *explainer) end(m *v1alpha1.NodeMaintenance) Fix {
	command, counts := e.commands.Drydock("cancel", m.Name), m.Status.Counts
	if m.Status.ObservedGeneration >= m.Generation && m.Status.StartedAt != nil && snapshot.Unfinished(m) == 0 {
		command = e.commands.Drydock("complete", m.Name)
		if back := counts.Done + counts.Skipped; back > 0 && back == counts.Selected {
			return Fix{Description: "to end it, now that every node has been handed back", Command: command}
		}
	}
	return Fix{
		Description: "to end it and give its nodes back", Command: command,
		Cost: "a node whose work is not finished takes pods again, and a rollout or a repair may destroy its Machine",
	}
}

// troubles are the conditions that say something which the maintenance's nodes do not.
func troubles(m *v1alpha1.NodeMaintenance) []Step {
	var steps []Step
	for _, c := range []metav1.Condition{snapshot.BadSelection(m), snapshot.BadCallback(m)} {
		if c.Type != "" {
			steps = append(steps, Step{Reason: c.Reason, Message: c.Message})
		}
	}
	if c := snapshot.Condition(m, v1alpha1.BlockedCondition); c.Reason == v1alpha1.MissedReason || c.Reason == v1alpha1.TooManyRequestsReason {
		steps = append(steps, Step{Reason: c.Reason, Message: c.Message})
	}
	if c := snapshot.Condition(m, v1alpha1.OverdueCondition); c.Status == metav1.ConditionTrue {
		steps = append(steps, Step{Reason: c.Reason, Message: text.WithDetail("overdue", c.Message)})
	}
	return steps
}

// nodesOf explains the nodes that a maintenance is not finished with: those that wait to be handed back,
// those being drained, then the front of the queue, which stands for the rest.
func (e *explainer) nodesOf(m *v1alpha1.NodeMaintenance) []Step {
	var out, moving, queued []*v1alpha1.NodeDrain
	for i := range e.c.Drains {
		switch d := &e.c.Drains[i]; {
		case d.Spec.Request(v1alpha1.RequestNodeMaintenance, m.Name) == nil:
		case awaitsHandBack(d):
			out = append(out, d)
		case d.Status.WaitingFor != nil:
			queued = append(queued, d)
		case d.Spec.Action != v1alpha1.ActionCordon:
			moving = append(moving, d)
		}
	}
	slices.SortStableFunc(moving, func(a, b *v1alpha1.NodeDrain) int { return cmp.Compare(len(b.Status.Blockers), len(a.Status.Blockers)) })
	slices.SortStableFunc(queued, func(a, b *v1alpha1.NodeDrain) int {
		return cmp.Or(strings.Compare(a.Status.WaitingFor.Reason, b.Status.WaitingFor.Reason),
			cmp.Compare(len(b.Status.WaitingFor.SlotHolders), len(a.Status.WaitingFor.SlotHolders)))
	})

	steps := slices.Concat(limit(out, "nodes that are out of service", e.node), limit(moving, "nodes that are being drained", e.node))
	for len(queued) > 0 {
		reason := queued[0].Status.WaitingFor.Reason
		alike := slices.IndexFunc(queued, func(d *v1alpha1.NodeDrain) bool { return d.Status.WaitingFor.Reason != reason })
		if alike < 0 {
			alike = len(queued)
		}
		step := e.node(queued[0])
		if alike > 1 {
			step.Message += fmt.Sprintf(" (the same for %d more)", alike-1)
		}
		steps, queued = append(steps, step), queued[alike:]
	}
	return steps
}
