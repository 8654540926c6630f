package check

import (
	"cmp"
	"maps"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// memory is what an onlooker knows from earlier, and the objects no longer show. Earlier worlds share its
// maps, so each is replaced and never written.
type memory struct {
	// turns last from a maintenance's grant to that maintenance's end, whatever becomes of the NodeDrain.
	turns map[turnKey]turn
	// drainedUntil is when each node was last both empty and called Drained.
	drainedUntil map[string]time.Time
	// groups has each Machine's MachineDeployment, also once it has been taken out of that.
	groups map[string]string
}

type turnKey struct{ maintenance, node string }

type turn struct {
	since      time.Time
	handedBack bool
	// boot is the node's boot id when it was first called Drained, or nil before that.
	boot *string
}

func (w *world) rememberTurns() {
	turns := map[turnKey]turn{}
	maps.Copy(turns, w.turns)
	for _, d := range w.drains {
		for _, r := range d.Spec.Requests {
			if r.Kind != byMaintenance {
				continue
			}
			key := turnKey{r.Name, d.Spec.NodeName}
			if r.Action != cordon && r.Action != drain {
				delete(turns, key)
				continue
			}
			t, begun := turns[key]
			if !begun {
				t.since = w.at
			}
			t.handedBack = t.handedBack || d.lists(doneAnnotation, r.Name)
			if node := w.nodes[key.node]; t.boot == nil && node != nil && d.drained() {
				t.boot = &node.Status.NodeInfo.BootID
			}
			turns[key] = t
		}
	}
	maps.DeleteFunc(turns, func(key turnKey, _ turn) bool { return !w.maintenances[key.maintenance].active() })
	w.turns = turns
}

func (w *world) rememberDrained() {
	until := map[string]time.Time{}
	maps.Copy(until, w.drainedUntil)
	for _, d := range w.drains {
		if d.drained() && w.empty(d.Spec.NodeName) {
			until[d.Spec.NodeName] = w.at
		}
	}
	w.drainedUntil = until
}

func (w *world) rememberGroups() {
	groups := map[string]string{}
	for name, m := range w.machines {
		groups[name] = cmp.Or(m.Labels[clusterv1.MachineDeploymentNameLabel], w.groups[name])
	}
	w.groups = groups
}

// outFor reports whether a maintenance has a node. A person may have switched it off.
func (w *world) outFor(key turnKey) bool {
	t, begun := w.turns[key]
	if !begun || t.handedBack {
		return false
	}
	// Whether an unattended one was right to give the node back, or to have its Machine deleted, is for rule 10.
	m, taken := w.maintenances[key.maintenance], w.drainOf(key.node).takenBy(key.maintenance)
	gaveUp := m.Spec.Drain.OnTimeout == "GiveUp" && w.nodes[key.node] != nil && !w.drainOf(key.node).drainsFor(byMaintenance, key.maintenance)
	return !gaveUp && !m.replaces() && (taken || !m.unattended())
}

// outThroughout returns who has a node out in all of a history, or "".
func (h history) outThroughout(node string) string {
	for key := range h[0].turns {
		if key.node == node && h.always(func(w *world) bool { return w.outFor(key) }) {
			return "NodeMaintenance " + key.maintenance
		}
	}
	if h.always(func(w *world) bool { return w.outForOthers(node) }) {
		return "another tool's maintenance"
	}
	return ""
}
