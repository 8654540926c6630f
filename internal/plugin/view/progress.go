package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/text"
)

// Progress writes a line whenever something about a running maintenance changes. Lines are only ever
// added, so a terminal and a script's log show the same.
type Progress struct {
	terminal *Terminal
	// shown is the present lines of each node, and under "" those of the maintenance.
	shown map[string][]span
}

// Progress returns a Progress that has shown nothing yet.
func (t *Terminal) Progress() *Progress {
	return &Progress{terminal: t, shown: map[string][]span{}}
}

// Update shows what is new. drains, by node, add pod counts to the maintenance's status.
func (p *Progress) Update(m *v1alpha1.NodeMaintenance, drains map[string]*v1alpha1.NodeDrain, now time.Time) {
	if m.Status.ObservedGeneration < m.Generation {
		return
	}
	if snapshot.IsAnnounced(m) {
		p.show("", append([]span{{Normal, scheduled(m)}}, maintenanceLines(m)...), now)
		return
	}
	for _, n := range m.Status.Nodes {
		// The maintenance learns a moment after the NodeDrain that its node is empty.
		if d := drains[n.Name]; d == nil || !d.IsDrained() {
			p.show(n.Name, nodeLines(n, d), now)
		}
	}
	p.show("", maintenanceLines(m), now)
}

func scheduled(m *v1alpha1.NodeMaintenance) string {
	if plan := m.Status.Plan; plan != nil && plan.StartsAt != nil {
		return "Scheduled: the next node starts at " + text.Time(plan.StartsAt.Time)
	}
	return "Scheduled"
}

func (p *Progress) show(subject string, lines []span, now time.Time) {
	for _, line := range lines {
		if !slices.Contains(p.shown[subject], line) {
			p.terminal.spans(span{Normal, now.Format(time.TimeOnly) + "  "}, line)
		}
	}
	p.shown[subject] = lines
}

func nodeLines(n v1alpha1.MaintenanceNode, d *v1alpha1.NodeDrain) []span {
	state := span{Normal, fmt.Sprintf("%s  %s", n.Name, n.Phase)}
	switch n.Phase {
	case v1alpha1.NodeDrained:
		state.tone = Good
	case v1alpha1.NodeGaveUp, v1alpha1.NodeMissing:
		state.tone = Bad
	case v1alpha1.NodeSkipped:
		state.tone = Warning
	default:
	}
	if d != nil && n.Phase == v1alpha1.NodeDraining && phaseOf(d) == v1alpha1.NodeDraining && d.Status.Pods != nil {
		state.text += fmt.Sprintf(", %s left", text.Count(d.Status.Pods.Remaining, "pod"))
	} else {
		state.text = text.WithDetail(state.text, n.Message)
	}
	lines := []span{state}
	tone := Warning
	if d != nil && !snapshot.IsBlocked(d) {
		tone = Normal
	}
	for _, b := range n.Blockers {
		lines = append(lines, span{tone, n.Name + "  " + drain.Describe(b)})
	}
	return lines
}

// repeatsNode reports whether a condition says only what a node's own lines do.
func repeatsNode(m *v1alpha1.NodeMaintenance, c metav1.Condition) bool {
	return c.Reason == v1alpha1.DrainBlockedReason ||
		slices.ContainsFunc(m.Status.Nodes, func(n v1alpha1.MaintenanceNode) bool {
			return n.Message != "" && strings.Contains(c.Message, n.Message)
		})
}

func maintenanceLines(m *v1alpha1.NodeMaintenance) []span {
	var lines []span
	for _, trouble := range []struct {
		conditionType string
		status        metav1.ConditionStatus
	}{
		{v1alpha1.PausedCondition, metav1.ConditionTrue},
		{v1alpha1.OverdueCondition, metav1.ConditionTrue},
		{v1alpha1.HooksRegisteredCondition, metav1.ConditionFalse},
	} {
		if c := snapshot.Condition(m, trouble.conditionType); c.Status == trouble.status {
			lines = append(lines, span{Warning, text.WithDetail(c.Reason, c.Message)})
		}
	}
	if c := snapshot.Condition(m, v1alpha1.BlockedCondition); c.Status == metav1.ConditionTrue && !repeatsNode(m, c) {
		lines = append(lines, span{toneOf(c.Reason), text.WithDetail("waiting", c.Message)})
	}
	if c := snapshot.BadCallback(m); c.Type != "" {
		lines = append(lines, span{Warning, text.WithDetail("callback", c.Message)})
	}
	if counts := m.Status.Counts; counts.Selected > 1 {
		lines = append(lines, span{Strong, fmt.Sprintf("%d of %d drained or handed back", snapshot.Drained(m), counts.Selected)})
	}
	return lines
}
