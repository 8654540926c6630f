package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/text"
)

// Fleet writes one line for each cluster, in the order of their waves.
func (t *Terminal) Fleet(clusters []snapshot.Cluster, withNamespace bool, now time.Time) {
	from := firstColumn(withNamespace)
	rows := newTable([]any{
		"NAMESPACE", "CLUSTER", "ROLLOUTS", "WAVE", "VERSION", "PROGRESS", "ENDS", "MAINTENANCES", "WAITS FOR",
		"QUEUED", "DRAINING", "BLOCKED", "DRAINED", "POLICIES",
	}[from:]...)
	rows.wide = 5
	for _, c := range slices.SortedStableFunc(slices.Values(clusters), func(a, b snapshot.Cluster) int { return cmp.Compare(a.Wave(), b.Wave()) }) {
		phases, blocked := map[v1alpha1.NodePhase]int{}, 0
		for i := range c.Drains {
			phases[phaseOf(&c.Drains[i])]++
			if snapshot.IsBlocked(&c.Drains[i]) {
				blocked++
			}
		}
		tone, state := rollouts(c)
		waits := waitsFor(c, now)
		if blocked > 0 {
			tone, waits = Bad, append([]string{text.Count(blocked, "blocked drain")}, waits...)
		}
		rows.add(tone, []any{
			c.Namespace, c.Name, state, wave(c), version(c), t.progress(c.Report().Rollout), ends(c, now), countMaintenances(c), text.List(waits, 2),
			phases[v1alpha1.NodePending], phases[v1alpha1.NodeDraining], blocked, phases[v1alpha1.NodeDrained], text.List(c.Report().Policies, 3),
		}[from:]...)
	}
	t.table(rows)
}

// firstColumn is where a row that begins with the namespace is shown from.
func firstColumn(withNamespace bool) int {
	if withNamespace {
		return 0
	}
	return 1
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
	case held.Status == metav1.ConditionTrue && v1alpha1.IsProgress(held.Reason):
		return Normal, "Proving (" + held.Reason + ")"
	case held.Status == metav1.ConditionTrue && held.Reason == v1alpha1.CheckFailedReason:
		return Bad, "Held (" + held.Reason + ")"
	case held.Status == metav1.ConditionTrue:
		return Warning, "Held (" + held.Reason + ")"
	case held.Reason == v1alpha1.NotHeldReason:
		return Normal, "Allowed"
	default:
		return Normal, "Allowed (" + held.Reason + ")"
	}
}

func wave(c snapshot.Cluster) string {
	switch n := c.Wave(); {
	case len(c.Hidden) > 0:
		return "?"
	case n == 0:
		return ""
	default:
		return fmt.Sprint(n)
	}
}

func version(c snapshot.Cluster) string {
	if r := c.Report().Rollout; r != nil {
		return versions(cmp.Or(r.FromVersion, c.Report().Version), r.ToVersion)
	}
	return c.Report().Version
}

func (t *Terminal) progress(r *v1alpha1.RolloutStatus) string {
	const width = 10
	switch {
	case r == nil:
		return ""
	case r.StartedAt == nil:
		return "Pending"
	case !t.bars || r.Total == 0:
		return fmt.Sprintf("%d/%d", r.Replaced, r.Total)
	}
	full := int(min(r.Replaced, r.Total) * width / r.Total)
	return fmt.Sprintf("%s%s %d/%d", strings.Repeat("█", full), strings.Repeat("░", width-full), r.Replaced, r.Total)
}

// ends says when a rollout should end. The estimate rests on its pace, and a rollout that is stopped has none.
func ends(c snapshot.Cluster, now time.Time) string {
	r, held := c.Report().Rollout, c.Condition(v1alpha1.RolloutHeldCondition)
	switch {
	case r == nil || r.EstimatedEnd == nil || c.Silent != "" || held.Status == metav1.ConditionTrue && !v1alpha1.IsProgress(held.Reason):
		return ""
	case r.EstimatedEnd.Time.Before(now):
		return "late"
	}
	return relative(r.EstimatedEnd.Time, now)
}

func countMaintenances(c snapshot.Cluster) string {
	announced := 0
	for i := range c.Maintenances {
		if snapshot.IsAnnounced(&c.Maintenances[i]) {
			announced++
		}
	}
	if announced > 0 {
		return fmt.Sprintf("%d (+%d scheduled)", len(c.Report().Active), announced)
	}
	return fmt.Sprint(len(c.Report().Active))
}

// waitsFor names each thing that holds a cluster in a few words.
func waitsFor(c snapshot.Cluster, now time.Time) []string {
	const maxReason = 40
	var waits []string
	for _, h := range c.Report().Holds {
		if h.Machine == "" && c.Condition(v1alpha1.RolloutHeldCondition).Status != metav1.ConditionTrue {
			continue
		}
		var wait string
		switch {
		case h.Reason == v1alpha1.MaintenanceReason:
			wait = "maintenance " + cmp.Or(h.Name, h.Source)
		case h.Reason == v1alpha1.ManualReason:
			wait = text.WithDetail("release", text.Clip(c.Annotations[v1alpha1.HoldAnnotation], maxReason))
		case h.Reason == v1alpha1.FreezeReason:
			wait = "freeze"
		case h.Reason == v1alpha1.OutsideWindowReason && h.Until != nil:
			wait, h.Until = "window (opens "+relative(h.Until.Time, now)+")", nil
		case h.Check != "":
			wait = "check " + h.Check
		case len(h.Clusters) > 0:
			wait = text.List(h.Clusters, 2)
		case h.Name != "" && !v1alpha1.IsProgress(h.Reason):
			wait = "policy " + h.Name
		default:
			wait = h.Reason
		}
		if h.Until != nil && h.Until.After(now) {
			wait += " (ends " + relative(h.Until.Time, now) + ")"
		}
		waits = append(waits, wait)
	}
	return distinct(waits)
}

// Holds writes a line for each hold.
func (t *Terminal) Holds(holds []v1alpha1.Hold) {
	for _, h := range holds {
		line := "  " + text.WithDetail(h.Reason, h.Message)
		if h.Until != nil {
			line += ", until " + text.Time(h.Until.Time)
		}
		t.Linef(toneOf(h.Reason), "%s", line)
	}
}

func toneOf(reason string) Tone {
	if v1alpha1.IsProgress(reason) {
		return Normal
	}
	return Warning
}
