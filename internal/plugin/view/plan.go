package view

import (
	"fmt"
	"strings"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/text"
)

// Plan writes the dry run in an Idle maintenance's status.
func (t *Terminal) Plan(m *v1alpha1.NodeMaintenance) {
	t.Linef(Normal, "Draining %s of cluster %s would go in this order:", text.Count(m.Status.Counts.Selected, "node"), m.Spec.ClusterName)
	rows := newTable("NODE", "EVICTED", "BLOCKED", "LOSES DATA", "ONLY REPLICA", "NO ROOM")
	for _, n := range m.Status.Nodes {
		if n.Plan == nil {
			rows.add(Warning, n.Name, "", "", "", "", "")
			continue
		}
		tone := Normal
		switch {
		case n.Plan.Blocked.Count > 0:
			tone = Bad
		case n.Plan.LosesData.Count+n.Plan.OnlyReplica.Count+n.Plan.Unschedulable.Count > 0:
			tone = Warning
		}
		rows.add(tone, n.Name, n.Plan.Evicted.Count, n.Plan.Blocked.Count, n.Plan.LosesData.Count, n.Plan.OnlyReplica.Count, n.Plan.Unschedulable.Count)
	}
	t.section(rows)
	if more := int(m.Status.Counts.Selected) - len(m.Status.Nodes); more > 0 {
		t.Linef(Normal, "and %d more", more)
	}
	for _, n := range m.Status.Nodes {
		t.nodePlan(n)
	}
	if message := snapshot.Condition(m, v1alpha1.PlannedCondition).Message; message != "" {
		t.spans()
		t.Linef(Normal, "Note: %s", message)
	}
}

func (t *Terminal) nodePlan(n v1alpha1.MaintenanceNode) {
	var lines []span
	add := func(tone Tone, label, value string) {
		if value != "" {
			lines = append(lines, span{tone, fmt.Sprintf("  %-14s%s", label, value)})
		}
	}
	add(Normal, "note", n.Message)
	if n.Plan != nil {
		add(Normal, "evicted", sample(n.Plan.Evicted))
		add(Warning, "loses data", sample(n.Plan.LosesData))
		add(Warning, "only replica", sample(n.Plan.OnlyReplica))
		add(Warning, "no room", sample(n.Plan.Unschedulable))
		if int(n.Plan.Blocked.Count) > len(n.Blockers) {
			add(Bad, "blocked", sample(n.Plan.Blocked))
		}
	}
	for _, b := range n.Blockers {
		add(Bad, "blocked", drain.Describe(b))
	}
	if len(lines) == 0 {
		return
	}
	t.spans()
	t.spans(span{Strong, n.Name})
	for _, line := range lines {
		t.spans(line)
	}
}

func sample(s v1alpha1.PodSample) string {
	names := strings.Join(s.Pods, ", ")
	if more := int(s.Count) - len(s.Pods); more > 0 {
		return fmt.Sprintf("%s and %d more", names, more)
	}
	return names
}
