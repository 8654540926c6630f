package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/text"
)

// Plan writes the dry run in an Idle maintenance's status.
func (t *Terminal) Plan(m *v1alpha1.NodeMaintenance, now time.Time) {
	if !t.NoHeaders {
		t.Start(m, now)
		steps := ""
		if plan := m.Status.Plan; plan != nil && plan.Steps > 0 {
			steps = ", in " + text.Count(plan.Steps, "step")
		}
		work := "Draining"
		if m.Spec.DoneWhen == v1alpha1.DoneWhenReplaced {
			work = "Draining, destroying and replacing"
		}
		t.Linef(Normal, "%s %s of cluster %s would go in this order%s:", work, text.Count(m.Status.Counts.Selected, "node"), m.Spec.ClusterName, steps)
		t.spans()
	}
	rows := newTable("STEP", "NODE", "EVICTED", "BLOCKED", "LOSES DATA", "ONLY REPLICA", "NO ROOM")
	for _, n := range m.Status.Nodes {
		if n.Plan == nil {
			rows.add(Warning, "", n.Name, "", "", "", "", "")
			continue
		}
		tone, step := Normal, ""
		if n.Plan.Step > 0 {
			step = fmt.Sprint(n.Plan.Step)
		} else if m.Status.Plan != nil {
			step = "never"
		}
		switch {
		case snapshot.WouldBlock(m, n):
			tone = Bad
		case n.Plan.LosesData.Count+n.Plan.OnlyReplica.Count+n.Plan.Unschedulable.Count > 0:
			tone = Warning
		}
		rows.add(tone, step, n.Name, n.Plan.Evicted.Count, n.Plan.Blocked.Count, n.Plan.LosesData.Count, n.Plan.OnlyReplica.Count, n.Plan.Unschedulable.Count)
	}
	t.table(rows)
	if t.NoHeaders {
		return
	}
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

// Start writes what keeps a planned drain from starting now, if anything does, and when it starts by itself.
func (t *Terminal) Start(m *v1alpha1.NodeMaintenance, now time.Time) {
	plan := m.Status.Plan
	if plan == nil {
		return
	}
	holds := slices.DeleteFunc(slices.Clone(plan.Holds), func(h v1alpha1.Hold) bool { return h.Reason == v1alpha1.ScheduledReason })
	if len(holds) > 0 {
		t.Linef(Warning, "The drain has to wait:")
		t.Holds(holds)
	}
	if plan.StartsAt != nil {
		t.Linef(Strong, "It starts by itself at %s (%s).", text.Time(plan.StartsAt.Time), relative(plan.StartsAt.Time, now))
	} else if len(plan.Holds) > 0 {
		t.Linef(Strong, "It starts by itself when that has cleared; drydock cannot tell when.")
	}
}

// Trouble names the nodes on which a plan foresees trouble, for someone who will not be there to see it.
func (t *Terminal) Trouble(m *v1alpha1.NodeMaintenance) {
	var blocked, crowded []string
	for _, n := range m.Status.Nodes {
		if snapshot.WouldBlock(m, n) {
			blocked = append(blocked, n.Name)
		}
		if n.Plan != nil && n.Plan.Unschedulable.Count > 0 {
			crowded = append(crowded, sample(n.Plan.Unschedulable))
		}
	}
	if len(blocked) > 0 {
		t.Linef(Warning, "As things stand, the drain will be blocked on %s.", text.List(blocked, 5))
	}
	if len(crowded) > 0 {
		t.Linef(Warning, "No other node has room for %s.", text.List(crowded, 3))
	}
}

// Announced writes the maintenances of a cluster that will start by themselves, and which nodes they share with m.
func (t *Terminal) Announced(c snapshot.Cluster, m *v1alpha1.NodeMaintenance, now time.Time) {
	for i := range c.Maintenances {
		other := &c.Maintenances[i]
		if other.Name == m.Name || !snapshot.IsAnnounced(other) {
			continue
		}
		line := text.WithDetail(fmt.Sprintf("Also scheduled: maintenance/%s, %s, %s", other.Name, text.Count(other.Status.Counts.Selected, "node"), timing(other, now)), other.Spec.Reason)
		if shared := nodeNames(m).Intersection(nodeNames(other)); len(shared) > 0 {
			line += "; it takes " + text.List(sets.List(shared), 5) + " too"
		}
		t.Linef(Warning, "%s", line)
	}
}

func nodeNames(m *v1alpha1.NodeMaintenance) sets.Set[string] {
	names := sets.New[string]()
	for _, n := range m.Status.Nodes {
		names.Insert(n.Name)
	}
	return names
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
		add(Normal, "by operator", sample(n.Plan.LeftToOperator))
		add(Warning, "asks to wait", sample(n.Plan.DoNotDisrupt))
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
