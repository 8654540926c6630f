package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/text"
)

// stale stands for a status that is older than its spec.
const stale = "Unknown"

// Fleet writes one line for each cluster.
func (t *Terminal) Fleet(clusters []snapshot.Cluster, withNamespace bool) {
	from := 1
	if withNamespace {
		from = 0
	}
	rows := newTable([]any{"NAMESPACE", "CLUSTER", "ROLLOUTS", "MAINTENANCES", "QUEUED", "DRAINING", "BLOCKED", "DRAINED", "POLICIES"}[from:]...)
	for _, c := range clusters {
		phases, blocked := map[v1alpha1.NodePhase]int{}, 0
		for i := range c.Drains {
			phases[phaseOf(&c.Drains[i])]++
			if snapshot.Condition(&c.Drains[i], v1alpha1.BlockedCondition).Status == metav1.ConditionTrue {
				blocked++
			}
		}
		var summary v1alpha1.ClusterMaintenanceStatus
		if c.Summary != nil {
			summary = c.Summary.Status
		}
		tone, state := rollouts(c)
		if blocked > 0 {
			tone = Bad
		}
		rows.add(tone, []any{c.Namespace, c.Name, state, len(summary.Active), phases[v1alpha1.NodePending],
			phases[v1alpha1.NodeDraining], blocked, phases[v1alpha1.NodeDrained], text.List(summary.Policies, 3)}[from:]...)
	}
	t.table(rows)
}

// rollouts sums up in a word or two whether a cluster's upgrades and rollouts may go on.
func rollouts(c snapshot.Cluster) (Tone, string) {
	held := c.Condition(v1alpha1.RolloutHeldCondition)
	switch {
	case c.Summary == nil && !c.Wanted():
		return Normal, "NotManaged"
	case held.Type == "" || c.Silent != "":
		return Bad, stale
	case c.Condition(v1alpha1.ScaleBlockedCondition).Status == metav1.ConditionTrue:
		return Bad, "Held (" + held.Reason + "), ScaleBlocked"
	case held.Status == metav1.ConditionTrue:
		return Warning, "Held (" + held.Reason + ")"
	case held.Reason == v1alpha1.NotHeldReason:
		return Normal, "Allowed"
	default:
		return Normal, "Allowed (" + held.Reason + ")"
	}
}

func phaseOf(d *v1alpha1.NodeDrain) v1alpha1.NodePhase {
	if d.Status.ObservedGeneration < d.Generation {
		return stale
	}
	return d.Status.Phase
}

// Cluster writes one cluster's holds, groups, maintenances and drains.
func (t *Terminal) Cluster(c snapshot.Cluster, now time.Time) {
	field := func(tone Tone, name, value string) {
		if value != "" {
			t.spans(span{Strong, fmt.Sprintf("%-15s", name+":")}, span{tone, value})
		}
	}
	tone, state := rollouts(c)
	field(Normal, "Cluster", c.Namespace+"/"+c.Name)
	field(tone, "Rollouts", with(state, c.Condition(v1alpha1.RolloutHeldCondition).Message))
	field(Bad, "Warning", c.Silent)
	field(Bad, "Warning", c.Unregistered().Message)
	if observed := c.Condition(v1alpha1.ObservedCondition); observed.Status == metav1.ConditionFalse {
		field(Bad, "Not observed", cmp.Or(observed.Message, observed.Reason))
	}
	if blocked := c.Condition(v1alpha1.ScaleBlockedCondition); blocked.Status == metav1.ConditionTrue {
		field(Bad, "Scale blocked", blocked.Message)
	}
	if waiting := c.Condition(v1alpha1.RolloutWaitingCondition); waiting.Status == metav1.ConditionTrue {
		field(Warning, "Waiting", waiting.Message)
	}
	if reason, ok := c.Annotations[v1alpha1.HoldAnnotation]; ok {
		field(Warning, "Held by hand", cmp.Or(reason, "no reason given"))
	}
	if until, ok := policy.OverriddenUntil(c, now); ok {
		field(Warning, "Override", "until "+until.UTC().Format(time.RFC3339))
	}
	if c.Summary != nil {
		if opening := c.Summary.Status.NextOpening; opening != nil {
			field(Normal, "Next opening", opening.UTC().Format(time.RFC3339))
		}
		field(Normal, "Policies", strings.Join(c.Summary.Status.Policies, ", "))
		field(Normal, "Other tools", strings.Join(c.Summary.Status.Sources, ", "))
		t.section(groups(c.Summary.Status.Groups))
	}
	t.section(maintenances(c, now))
	t.section(drains(c.Drains))
}

func groups(groups []v1alpha1.Group) *table {
	rows := newTable("GROUP", "REPLICAS", "PLANNED", "IN MAINTENANCE", "DRAINED", "WAITING", "PROTECTION")
	for _, g := range groups {
		rows.add(Normal, g.Kind+"/"+g.Name, g.Replicas, g.Planned, g.UnderMaintenance, g.Drained, g.Waiting, g.Protection)
	}
	return rows
}

func maintenances(c snapshot.Cluster, now time.Time) *table {
	rows := newTable("MAINTENANCE", "PHASE", "NODES", "DRAINED", "DONE", "ACTIVE FOR", "REASON")
	for i := range c.Maintenances {
		m := &c.Maintenances[i]
		if m.Status.ObservedGeneration < m.Generation {
			rows.add(Warning, m.Name, stale, "", "", "", "", m.Spec.Reason)
			continue
		}
		if m.Status.Phase == v1alpha1.MaintenanceComplete {
			continue
		}
		tone, phase, age := Normal, string(m.Status.Phase), ""
		for _, conditionType := range []string{v1alpha1.BlockedCondition, v1alpha1.OverdueCondition} {
			if snapshot.Condition(m, conditionType).Status == metav1.ConditionTrue {
				tone, phase = Bad, phase+", "+conditionType
			}
		}
		if m.Status.StartedAt != nil {
			age = duration.HumanDuration(max(now.Sub(m.Status.StartedAt.Time), 0))
		}
		rows.add(tone, m.Name, phase, m.Status.Counts.Selected, m.Status.Counts.Drained, m.Status.Counts.Done, age, m.Spec.Reason)
	}
	if c.Summary != nil {
		for _, a := range c.Summary.Status.Active {
			if a.Source != v1alpha1.OwnSource {
				rows.add(Normal, strings.TrimSuffix(a.Source+"/"+a.Name, "/"), "Active", a.Nodes, "", "", "", a.Reason)
			}
		}
	}
	return rows
}

func drains(drains []v1alpha1.NodeDrain) *table {
	rows := newTable("NODE", "PHASE", "PODS LEFT", "WANTED BY", "WAITING FOR")
	for i := range drains {
		d := &drains[i]
		var requests []string
		for _, r := range d.Spec.Requests {
			requests = append(requests, string(r.Kind)+"/"+r.Name)
		}
		tone, pods, waiting := Normal, "", ""
		switch {
		case phaseOf(d) == stale:
		case len(d.Status.Blockers) > 0:
			tone, waiting = Bad, strings.TrimSpace(string(d.Status.Blockers[0].Cause)+" "+d.Status.Blockers[0].Pod)
		case d.Status.WaitingFor != nil:
			waiting = d.Status.WaitingFor.Reason
		}
		if d.Status.Pods != nil && phaseOf(d) != stale {
			pods = fmt.Sprint(d.Status.Pods.Remaining)
		}
		rows.add(tone, d.Spec.NodeName, phaseOf(d), pods, text.List(requests, 2), waiting)
	}
	return rows
}
