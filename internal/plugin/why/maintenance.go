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
	if m.IsActive() {
		step.Fixes = []Fix{e.cancel(m)}
	}
	switch {
	case m.Status.ObservedGeneration < m.Generation:
		step.Message = notSeen
		return step
	case !m.IsActive():
		step.Message = fmt.Sprintf("%s, so it holds nothing", m.Status.Phase)
	case m.Spec.Stage == v1alpha1.StageCordon:
		step.Message = fmt.Sprintf("%s, %d of %s cordoned", m.Status.Phase, m.Status.Counts.Cordoned, text.Count(m.Status.Counts.Selected, "node"))
	default:
		step.Message = fmt.Sprintf("%s, %d of %s drained", m.Status.Phase, m.Status.Counts.Drained, text.Count(m.Status.Counts.Selected, "node"))
		if m.Status.Counts.Done > 0 {
			step.Message += fmt.Sprintf(" and %d handed back", m.Status.Counts.Done)
		}
	}
	if m.Spec.Reason != "" {
		step.Message += fmt.Sprintf(" (%s)", m.Spec.Reason)
	}
	lost := slices.DeleteFunc(slices.Clone(m.Status.Nodes), func(n v1alpha1.MaintenanceNode) bool {
		return n.Phase != v1alpha1.NodeGaveUp && n.Phase != v1alpha1.NodeMissing
	})
	step.Causes = slices.Concat(troubles(m), e.nodesOf(m), limit(lost, "nodes that were given up or are missing", func(n v1alpha1.MaintenanceNode) Step {
		return Step{Kind: "Node", Name: n.Name, Reason: string(n.Phase), Message: with(string(n.Phase), n.Message)}
	}))
	return step
}

// cancel is the way to end a maintenance. It is safe once all of its nodes have been handed back.
func (e *explainer) cancel(m *v1alpha1.NodeMaintenance) Fix {
	command := e.commands.Drydock("cancel", m.Name)
	if m.Status.ObservedGeneration >= m.Generation && m.Status.Counts.Done > 0 && m.Status.Counts.Done == m.Status.Counts.Selected {
		return Fix{Description: "to end it, now that every node has been handed back", Command: command}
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
	if c := snapshot.Condition(m, v1alpha1.OverdueCondition); c.Status == metav1.ConditionTrue {
		steps = append(steps, Step{Reason: c.Reason, Message: with("overdue", c.Message)})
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
