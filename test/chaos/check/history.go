package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// history is the world after each event. It begins with an empty one, and the last marks the end.
type history []*world

func replay(events []Event, end time.Time) (history, error) {
	h := history{{}}
	for _, e := range ordered(events) {
		w := *h[len(h)-1]
		if err := w.apply(e); err != nil {
			return nil, fmt.Errorf("reading %s %s: %w", e.Object.GetKind(), e.Object.GetName(), err)
		}
		h = append(h, &w)
	}
	last := *h[len(h)-1]
	last.at = end
	return append(h, &last), nil
}

// ordered puts each API server's events in the order of their revisions, which run through all kinds. An
// event is no younger than any that follows it. The two servers' events are then merged by time.
func ordered(events []Event) []Event {
	var all []Event
	for _, workload := range []bool{false, true} {
		own := slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return e.Workload != workload })
		slices.SortStableFunc(own, func(a, b Event) int { return cmp.Compare(a.Revision, b.Revision) })
		for i := len(own) - 2; i >= 0; i-- {
			if own[i].At.After(own[i+1].At) {
				own[i].At = own[i+1].At
			}
		}
		all = append(all, own...)
	}
	slices.SortStableFunc(all, func(a, b Event) int { return a.At.Compare(b.At) })
	return all
}

func (w *world) apply(e Event) error {
	w.at = e.At
	w.rememberDrained()
	if err := w.store(e); err != nil {
		return err
	}
	w.rememberTurns()
	w.rememberGroups()
	return nil
}

func (w *world) store(e Event) error {
	name := e.Object.GetName()
	switch e.Object.GetKind() {
	case "Node":
		return put(&w.nodes, name, e)
	case "Pod":
		return put(&w.pods, string(e.Object.GetUID()), e)
	case "PodDisruptionBudget":
		return put(&w.podBudgets, string(e.Object.GetUID()), e)
	case "PersistentVolumeClaim":
		return put(&w.claims, e.Object.GetNamespace()+"/"+name, e)
	case "VolumeAttachment":
		return put(&w.attachments, name, e)
	case "ConfigMap":
		return put(&w.configMaps, name, e)
	case "Cluster":
		return put(&w.clusters, name, e)
	case "MachineDeployment":
		return put(&w.deployments, name, e)
	case "MachineSet":
		return put(&w.sets, name, e)
	case "Machine":
		return put(&w.machines, name, e)
	case "MaintenancePolicy":
		return put(&w.policies, name, e)
	case "NodeMaintenance":
		return put(&w.maintenances, name, e)
	case "ClusterMaintenance":
		return put(&w.reports, name, e)
	case "NodeDrain":
		if err := put(&w.drains, name, e); err != nil {
			return err
		}
		e.Gone = false
		return put(&w.lastDrains, name, e)
	default:
		return put(&w.controlPlanes, name, e)
	}
}

// put replaces the map, which earlier worlds share.
func put[T any, P interface {
	*T
	metav1.Object
}](objects *map[string]P, key string, e Event) error {
	next := map[string]P{}
	maps.Copy(next, *objects)
	*objects = next
	if !e.Gone {
		next[key] = new(T)
		return runtime.DefaultUnstructuredConverter.FromUnstructured(e.Object.Object, next[key])
	}
	if old, found := next[key]; found && old.GetUID() == e.Object.GetUID() {
		delete(next, key)
	}
	return nil
}

// span returns the worlds from back before the i-th until ahead after it.
func (h history) span(i int, back, ahead time.Duration) history {
	from, to := i, i
	for from > 0 && h[from].at.After(h[i].at.Add(-back)) {
		from--
	}
	for to+1 < len(h) && ahead > 0 && !h[to+1].at.After(h[i].at.Add(ahead)) {
		to++
	}
	return h[from : to+1]
}

// around returns all worlds that the one who caused the i-th may have seen.
func (h history) around(i int) history { return h.span(i, Reaction, Skew) }

func (h history) ever(is func(*world) bool) bool { return slices.ContainsFunc(h, is) }

func (h history) always(is func(*world) bool) bool {
	return !h.ever(func(w *world) bool { return !is(w) })
}

// between returns the worlds of a time, for a comparison with another cluster's history.
func (h history) between(from, to time.Time) history {
	after := func(t time.Time) int { return sort.Search(len(h), func(i int) bool { return h[i].at.After(t) }) }
	return h[max(after(from)-1, 0):max(after(to), 1)]
}

// grants returns the NodeDrains whose drain begins in the i-th world. One that is only being put back after
// its deletion by hand is not among them.
func (h history) grants(i int) (granted []*nodeDrain) {
	before, w := h[i-1], h[i]
	for name, d := range w.drains {
		if d.Spec.Action != drain || before.granted(d.Spec.NodeName, drain) || w.nodes[d.Spec.NodeName] == nil {
			continue
		}
		had := func(r request) bool { return before.lastDrains[name].drainsFor(r.Kind, r.Name) }
		if !slices.ContainsFunc(d.drainers(), had) {
			granted = append(granted, d)
		}
	}
	return granted
}
