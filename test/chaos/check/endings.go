package check

import (
	"slices"
)

// endings judges when a maintenance takes a node, and why it gives it back or has it replaced.
func (j *judge) endings() {
	for i := 1; i < len(j.history); i++ {
		before, w := j.history[i-1], j.history[i]
		for _, d := range j.history.grants(i) {
			j.schedule(i, d)
			j.replacementFirst(i, d)
		}
		for key, t := range before.turns {
			if before.drainOf(key.node).takenBy(key.maintenance) && !w.drainOf(key.node).takenBy(key.maintenance) {
				j.giveBack(i, key, t)
			}
		}
		for name, m := range w.machines {
			if old := before.machines[name]; old != nil && old != m {
				j.replacement(i, old, m)
			}
		}
	}
}

// schedule wants one of those who share a grant to be within its times. A replacement that has begun goes on.
func (j *judge) schedule(i int, d *nodeDrain) {
	w := j.history[i]
	inTime := func(r request) bool {
		m := w.maintenances[r.Name]
		if r.Kind != byMaintenance || m == nil {
			return true
		}
		from := m.Spec.Schedule.From
		return (from == nil || !w.at.Before(from.Time)) && (!m.over(w.at.Add(-Reaction)) || m.replaces() && w.deleting(d.Spec.NodeName) != nil)
	}
	if all := d.drainers(); len(all) > 0 && !slices.ContainsFunc(all, inTime) {
		j.report(Endings, w.at, "node %s began to drain outside the schedule of NodeMaintenance %s", d.Spec.NodeName, all[0].Name)
	}
}

// giveBack judges the moment at which a maintenance that goes on loses a node that it has drained, and that a person may
// have switched off.
func (j *judge) giveBack(i int, key turnKey, t turn) {
	now, around := j.history[i], j.history.around(i)
	m := now.maintenances[key.maintenance]
	gone := func(w *world) bool { return w.nodes[key.node] == nil || !w.maintenances[key.maintenance].active() }
	ready := func(w *world) bool { return w.ready(key.node) }
	switch {
	case t.boot == nil || !m.active() || m.Spec.Drain.OnTimeout == "GiveUp":
	case t.handedBack:
		j.Tally.HandedBack++
	case m.Spec.DoneWhen == rebooted && around.ever(func(w *world) bool { return ready(w) && w.nodes[key.node].Status.NodeInfo.BootID != *t.boot }):
		j.Tally.Rebooted++
	case m.over(now.at) && around.ever(ready):
		j.Tally.HandedBack++
	case now.drainOf(key.node).drainsFor(byMachine, nameOf(now.machineOf(key.node))):
		// The node stays out. Whether its Machine may go is for rule 6.
	case around.ever(gone):
	default:
		j.report(Endings, now.at, "NodeMaintenance %s gave node %s back before the work on it was done", key.maintenance, key.node)
	}
}
