// Package history keeps the record of a cluster's rollouts and maintenances: when each ran, which nodes it drained,
// what that cost, and what it had to wait for. The record is its own input, so a restart loses none of it.
package history

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/text"
)

// The bounds of the record.
const (
	maxEntries  = 20
	maxNodes    = 50
	maxDraining = 500
	maxSample   = 10
	maxMessage  = 256
	// minHold is the shortest wait that is worth telling.
	minHold = 5 * time.Second
)

// Activity is a rollout or maintenance that is running.
type Activity struct {
	// Entry has what names it and when it began, and any holds from before that.
	Entry v1alpha1.HistoryEntry
	// Nodes have been granted a drain for it.
	Nodes     []string
	Overrides []string
	// Hold is what it is waiting for, or nil.
	Hold *v1alpha1.Wait
}

// Next returns the record with the running activities brought up to date, and all others ended. drains are by node.
func Next(previous []v1alpha1.HistoryEntry, running []Activity, drains map[string]*v1alpha1.NodeDrain, now metav1.Time) []v1alpha1.HistoryEntry {
	entries := slices.Clone(previous)
	running = slices.Clone(running)
	for i := range entries {
		if entries[i].EndedAt != nil {
			continue
		}
		e := entries[i].DeepCopy()
		if j := slices.IndexFunc(running, func(a Activity) bool { return isOf(e, a) }); j >= 0 {
			update(e, running[j], drains, now)
			running = slices.Delete(running, j, j+1)
		} else {
			update(e, Activity{Entry: *e}, drains, now)
			e.EndedAt = &now
		}
		entries[i] = *e
	}
	for _, a := range running {
		open := len(slices.DeleteFunc(slices.Clone(entries), hasEnded))
		// One place is kept for a rollout, however many maintenances there are.
		if open >= maxEntries || open >= maxEntries-1 && a.Entry.Kind != v1alpha1.HistoryRollout {
			continue
		}
		if len(entries) >= maxEntries {
			oldest := slices.IndexFunc(entries, hasEnded)
			entries = slices.Delete(entries, oldest, oldest+1)
		}
		e := a.Entry.DeepCopy()
		update(e, a, drains, now)
		entries = append(entries, *e)
	}
	return entries
}

func hasEnded(e v1alpha1.HistoryEntry) bool { return e.EndedAt != nil }

func isOf(e *v1alpha1.HistoryEntry, a Activity) bool {
	return e.Kind == a.Entry.Kind && e.Name == a.Entry.Name && e.StartedAt.Equal(&a.Entry.StartedAt)
}

func update(e *v1alpha1.HistoryEntry, a Activity, drains map[string]*v1alpha1.NodeDrain, now metav1.Time) {
	e.ToVersion, e.Reason, e.Holds = a.Entry.ToVersion, a.Entry.Reason, Holds(e.Holds, a.Hold, now)
	for _, object := range a.Overrides {
		if len(e.Overrides) < maxSample && !slices.Contains(e.Overrides, object) {
			e.Overrides = append(e.Overrides, object)
		}
	}
	status := func(node string) v1alpha1.NodeDrainStatus {
		if d := drains[node]; d != nil {
			return d.Status
		}
		return v1alpha1.NodeDrainStatus{}
	}
	tallied := map[string]bool{}
	// A drain leaves the list in the same write that adds it to the totals, so none is counted twice.
	e.Draining = slices.DeleteFunc(e.Draining, func(t v1alpha1.DrainTally) bool {
		s := status(t.Node)
		if tallied[t.Node] = true; s.Phase != v1alpha1.NodeDrained && slices.Contains(a.Nodes, t.Node) {
			return false
		}
		e.Evictions += max(s.Evictions-t.Evictions, 0)
		e.ForcedPods.Count += max(s.ForcedPods.Count-t.Forced, 0)
		pods := slices.Concat(e.ForcedPods.Pods, s.ForcedPods.Pods[min(int(t.Forced), len(s.ForcedPods.Pods)):])
		e.ForcedPods.Pods = pods[:min(len(pods), maxSample)]
		return true
	})
	for _, node := range a.Nodes {
		s := status(node)
		begins := !tallied[node] && s.Phase != v1alpha1.NodeDrained && len(e.Draining) < maxDraining
		if begins {
			e.Draining = append(e.Draining, v1alpha1.DrainTally{Node: node, Evictions: s.Evictions, Forced: s.ForcedPods.Count})
		}
		switch {
		case slices.Contains(e.Nodes, node):
		case len(e.Nodes) < maxNodes:
			e.Nodes, e.NodeCount = append(e.Nodes, node), e.NodeCount+1
		case begins && s.Evictions == 0: // Otherwise a pod has landed on a node that is counted already.
			e.NodeCount++
		}
	}
}

// Holds returns a list of holds with the present one, which may be nil, and the others ended. Where there are too
// many, the shortest goes.
func Holds(previous []v1alpha1.HistoryHold, present *v1alpha1.Wait, now metav1.Time) []v1alpha1.HistoryHold {
	holds := slices.Clone(previous)
	if last := len(holds) - 1; last >= 0 && holds[last].Until == nil {
		if present != nil && present.Reason == holds[last].Reason {
			return holds
		}
		if holds[last].Until = &now; length(holds[last], now) < minHold {
			holds = holds[:last]
		}
	}
	if present == nil {
		return holds
	}
	if len(holds) >= maxSample {
		shortest := slices.MinFunc(holds, func(a, b v1alpha1.HistoryHold) int { return cmp.Compare(length(a, now), length(b, now)) })
		i := slices.Index(holds, shortest)
		holds = slices.Delete(holds, i, i+1)
	}
	return append(holds, v1alpha1.HistoryHold{Reason: present.Reason, Message: text.Clip(cmp.Or(present.Message, present.Reason), maxMessage), From: now})
}

func length(h v1alpha1.HistoryHold, now metav1.Time) time.Duration {
	return cmp.Or(h.Until, &now).Sub(h.From.Time)
}

// HeldFor returns for how long the running rollout has been held since it began.
func HeldFor(entries []v1alpha1.HistoryEntry, now metav1.Time) (held time.Duration) {
	for _, e := range entries {
		for _, h := range e.Holds {
			if e.Kind == v1alpha1.HistoryRollout && e.EndedAt == nil && !h.From.Before(&e.StartedAt) {
				held += length(h, now)
			}
		}
	}
	return held
}
