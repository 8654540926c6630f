package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/text"
)

// stale stands for a status that is older than its spec.
const stale = "Unknown"

func phaseOf(d *v1alpha1.NodeDrain) v1alpha1.NodePhase {
	if d.Status.ObservedGeneration < d.Generation {
		return stale
	}
	return d.Status.Phase
}

// Clusters writes each cluster in full, with an empty line between them.
func (t *Terminal) Clusters(clusters []snapshot.Cluster, now time.Time) {
	for i, c := range clusters {
		if i > 0 {
			t.spans()
		}
		t.Cluster(c, now)
	}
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
	field(tone, "Rollouts", text.WithDetail(state, c.Condition(v1alpha1.RolloutHeldCondition).Message))
	field(Normal, "Version", version(c))
	field(Normal, "Wave", wave(c))
	field(Normal, "Progress", t.progress(c.Report().Rollout))
	field(Normal, "Ends", ends(c, now))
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
	t.section(checks(c.Report().Checks))
	t.section(t.maintenances(c, now))
	t.section(drains(c.Drains))
}

func groups(groups []v1alpha1.Group) *table {
	rows := newTable("GROUP", "REPLICAS", "PLANNED", "IN MAINTENANCE", "DRAINED", "WAITING", "PROTECTION")
	for _, g := range groups {
		rows.add(Normal, g.Kind+"/"+g.Name, g.Replicas, g.Planned, g.UnderMaintenance, g.Drained, g.Waiting, g.Protection)
	}
	return rows
}

func checks(checks []v1alpha1.CheckStatus) *table {
	rows := newTable("CHECK", "POLICY", "LAST RESULT", "SINCE", "MESSAGE")
	for _, c := range checks {
		tone := map[v1alpha1.CheckResult]Tone{v1alpha1.CheckFailed: Bad, v1alpha1.CheckUnknown: Warning}[c.Result]
		rows.add(tone, c.Name, c.Policy, c.Result, text.Time(c.Since.Time), c.Message)
	}
	return rows
}

// resultsFor is how long a maintenance that has ended is shown without -o wide.
const resultsFor = 24 * time.Hour

func (t *Terminal) maintenances(c snapshot.Cluster, now time.Time) *table {
	rows := newTable("MAINTENANCE", "PHASE", "NODES", "DRAINED", "DONE", "SKIPPED", "WHEN", "REASON", "GIVEN UP", "MISSING", "DONE WHEN")
	rows.wide = 3
	for i := range c.Maintenances {
		m := &c.Maintenances[i]
		if m.Status.ObservedGeneration < m.Generation {
			rows.add(Warning, m.Name, stale, "", "", "", "", "", m.Spec.Reason, "", "", "")
			continue
		}
		old := m.Status.Phase == v1alpha1.MaintenanceComplete
		if m.Status.EndedAt != nil {
			old = now.Sub(m.Status.EndedAt.Time) > resultsFor && (old || m.Status.Phase == v1alpha1.MaintenanceDone)
		}
		tone, phase, counts := Normal, string(m.Status.Phase), m.Status.Counts
		for _, conditionType := range []string{v1alpha1.BlockedCondition, v1alpha1.OverdueCondition} {
			if snapshot.Condition(m, conditionType).Status == metav1.ConditionTrue {
				tone, phase, old = Bad, phase+", "+conditionType, false
			}
		}
		if !old || t.Wide {
			rows.add(tone, m.Name, phase, counts.Selected, counts.Drained, counts.Done, counts.Skipped, timing(m, now), m.Spec.Reason,
				counts.GaveUp, counts.Missing, cmp.Or(m.Spec.DoneWhen, v1alpha1.DoneWhenHandedBack))
		}
	}
	if c.Summary != nil {
		for _, a := range c.Summary.Status.Active {
			if a.Source != v1alpha1.OwnSource {
				rows.add(Normal, strings.TrimSuffix(a.Source+"/"+a.Name, "/"), "Active", a.Nodes, "", "", "", "", a.Reason, "", "", "")
			}
		}
	}
	return rows
}

// timing says when a maintenance starts, started or ended.
func timing(m *v1alpha1.NodeMaintenance, now time.Time) string {
	var words string
	switch start := cmp.Or(ptr.Deref(m.Status.Plan, v1alpha1.MaintenancePlan{}).StartsAt, m.Spec.Schedule.From); {
	case m.Status.EndedAt != nil:
		return "ended " + relative(m.Status.EndedAt.Time, now)
	case snapshot.IsAnnounced(m) && start != nil:
		words = fmt.Sprintf("starts %s (%s)", text.Time(start.Time), relative(start.Time, now))
	case m.Status.StartedAt != nil:
		words = "started " + relative(m.Status.StartedAt.Time, now)
	}
	if until := m.Spec.Schedule.Until; until != nil {
		words = strings.TrimPrefix(words+", until "+text.Time(until.Time), ", ")
	}
	return words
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
			waiting = strings.TrimSpace(string(d.Status.Blockers[0].Cause) + " " + d.Status.Blockers[0].Pod)
			if snapshot.IsBlocked(d) {
				tone = Bad
			}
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
