package view

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/text"
)

// History is the output of history -o json.
type History struct {
	Items []HistoryItem `json:"items"`
}

// HistoryItem is an entry of one cluster's history, or without startedAt its pending rollout.
type HistoryItem struct {
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster"`
	v1alpha1.HistoryEntry
}

// Names returns the NodeMaintenances, and the Clusters that rolled.
func (h History) Names() Names {
	var names Names
	for _, item := range h.Items {
		if item.Kind == v1alpha1.HistoryMaintenance {
			names = append(names, "nodemaintenance.drydock.dev/"+item.Name)
		} else {
			names = append(names, "cluster.cluster.x-k8s.io/"+item.Cluster)
		}
	}
	return distinct(names)
}

// History writes a line for each entry, and below those what did not go smoothly.
func (t *Terminal) History(history History, withNamespace bool, now time.Time) {
	from := firstColumn(withNamespace)
	rows := newTable([]any{"NAMESPACE", "CLUSTER", "WHAT", "STARTED", "TOOK", "NODES", "EVICTED", "FORCED", "HELD BY", "REASON", "ENDED", "NODE NAMES"}[from:]...)
	rows.wide = 2
	notes := newTable([]any{"NAMESPACE", "CLUSTER", "WHAT", "NOTE"}[from:]...)
	for _, item := range history.Items {
		what, tone := "maintenance/"+item.Name, Normal
		if item.Kind == v1alpha1.HistoryRollout {
			what = strings.TrimSpace("rollout " + versions(item.FromVersion, item.ToVersion))
		}
		note := func(tone Tone, note string) {
			notes.add(tone, []any{item.Namespace, item.Cluster, what, note}[from:]...)
		}
		var reasons []string
		for _, h := range item.Holds {
			reasons = append(reasons, h.Reason)
			note(Normal, h.Reason+" from "+text.Time(h.From.Time)+" for "+took(h.From, h.Until, now)+": "+h.Message)
		}
		if len(item.Overrides) > 0 {
			tone = Warning
			note(tone, "holds overridden on "+strings.Join(item.Overrides, ", "))
		}
		if item.ForcedPods.Count > 0 {
			tone = Bad
			note(tone, "forced past their budgets: "+sample(item.ForcedPods))
		}
		started, length := "Pending", ""
		if !item.StartedAt.IsZero() {
			started, length = text.Time(item.StartedAt.Time), took(item.StartedAt, item.EndedAt, now)
		}
		rows.add(tone, []any{
			item.Namespace, item.Cluster, what, started, length, item.NodeCount, item.Evictions,
			item.ForcedPods.Count, strings.Join(distinct(reasons), ","), item.Reason, timestamp(item.EndedAt), sample(v1alpha1.PodSample{Count: item.NodeCount, Pods: item.Nodes}),
		}[from:]...)
	}
	t.table(rows)
	if !t.NoHeaders {
		t.section(notes)
	}
}

func took(from metav1.Time, until *metav1.Time, now time.Time) string {
	if until == nil {
		return duration.HumanDuration(max(now.Sub(from.Time), 0)) + " so far"
	}
	return duration.HumanDuration(until.Sub(from.Time))
}

func versions(from, to string) string {
	if from == "" || to == "" || from == to {
		return cmp.Or(to, from)
	}
	return from + "→" + to
}

func timestamp(t *metav1.Time) string {
	if t == nil {
		return ""
	}
	return text.Time(t.Time)
}

// relative says how far a time is from now.
func relative(t, now time.Time) string {
	if t.Before(now) {
		return duration.HumanDuration(now.Sub(t)) + " ago"
	}
	return "in " + duration.HumanDuration(t.Sub(now))
}
