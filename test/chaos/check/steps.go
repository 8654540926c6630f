package check

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// gatherTime is how long after a step's first node others may join it.
const gatherTime = 5 * time.Second

// step is the nodes that went together. It is worked out from the grants, and not read from drydock's record.
type step struct {
	began time.Time
	// after is what it began on.
	after proof
	nodes []string
	// draining are those of its nodes that have not been drained yet, and slots how many took one under maxDraining.
	draining []string
	slots    int
	// groups are the MachineDeployments that owe it new Machines.
	groups              []string
	firstDrained, ended time.Time
}

// steps judges each planned grant under checks or a soak. It must begin a step on a fresh result, or join one that
// is gathering.
func (j *judge) steps() {
	var last *step
	// tookOver has the first world in which each MachineSet was the one to replace a step's nodes.
	tookOver := map[string]int{}
	for i := 1; i < len(j.history); i++ {
		w := j.history[i]
		if last != nil {
			last.follow(w)
		}
		for _, d := range j.history.grants(i) {
			planned, owed := j.planned(i, d)
			m := w.machineOf(d.Spec.NodeName)
			if owed || m != nil && w.drainedToReplace(m) {
				w.noteTakeOver(tookOver, w.groups[m.Name], i)
			}
			if !planned || d.drainsFor(byMachine, nameOf(m)) && j.wayBack(tookOver, m, i) {
				continue
			}
			last = j.stepOf(i, d.Spec.NodeName, last)
			last.nodes, last.draining, last.ended = append(last.nodes, d.Spec.NodeName), append(last.draining, d.Spec.NodeName), time.Time{}
			if !j.needsNoSlot(i, d.Spec.NodeName) {
				last.slots++
			}
			if owed {
				last.groups = append(last.groups, w.groups[m.Name])
			}
		}
	}
}

func nameOf(m *clusterv1.Machine) string {
	if m == nil {
		return ""
	}
	return m.Name
}

// planned reports whether checks must hold a grant, and whether a new Machine is to follow the drain.
func (j *judge) planned(i int, d *nodeDrain) (planned, owed bool) {
	w, around := j.history[i], j.history.around(i)
	if !around.always(func(w *world) bool { return len(w.checks()) > 0 || w.soak() > 0 }) {
		return false, false
	}
	m := w.machineOf(d.Spec.NodeName)
	if d.drainsFor(byMachine, nameOf(m)) {
		// A Machine that is granted its drain just as its group gets a new template may be a scale-down's.
		rolls := j.history.rollsOut(i, m) && j.history.span(i, Skew, 0).always(func(w *world) bool { return w.outdated(m) })
		return rolls && !around.ever((*world).clusterOverridden), rolls
	}
	for _, r := range d.drainers() {
		asker := w.maintenances[r.Name]
		if r.Kind != byMaintenance || asker == nil || around.ever(func(w *world) bool { return w.maintenances[r.Name] != nil && w.overridden(w.maintenances[r.Name]) }) {
			return false, false
		}
	}
	// Of several that share a grant, any may be the one that got it.
	return true, m != nil && !slices.ContainsFunc(d.drainers(), func(r request) bool {
		return !w.maintenances[r.Name].replaces() || w.maintenances[r.Name].replacesFirst()
	})
}

func (w *world) clusterOverridden() bool { return w.cluster() != nil && w.overridden(w.cluster()) }

func (w *world) noteTakeOver(tookOver map[string]int, group string, i int) {
	for name, set := range w.sets {
		if _, known := tookOver[name]; !known && set.Labels[clusterv1.MachineDeploymentNameLabel] == group && !superseded(set, w.deployments[group]) {
			tookOver[name] = i
		}
	}
}

// wayBack reports whether an outdated Machine's set had taken over in a step, after which a check did not pass.
func (j *judge) wayBack(tookOver map[string]int, m *clusterv1.Machine, i int) bool {
	since, did := tookOver[m.Labels[clusterv1.MachineSetNameLabel]]
	return did && j.history[since:i+1].ever(func(w *world) bool { return !w.passes() || w.shows("Unknown") })
}

// stepOf judges a planned grant, and returns the step that its node is part of.
func (j *judge) stepOf(i int, node string, last *step) *step {
	now := j.history[i].at
	next := &step{began: now}
	if last == nil || j.history.forgets(last.began, now) {
		if !j.history.proves(next.after, now) {
			j.report(Steps, now, "node %s began the first step while a check failed", node)
		}
		return next
	}
	next.after = proof{after: last.ended, soak: j.history[i].soak()}
	switch {
	case !last.ended.IsZero() && j.history.proves(next.after, now):
		j.Tally.Steps++
		if !j.history.between(last.ended, now).always((*world).passes) {
			j.Tally.FailedSteps++
		}
	case j.gathers(i, node, last):
		if !j.history.proves(last.after, now) {
			j.report(Steps, now, "node %s joined the step of %v while a check failed", node, last.nodes)
		}
		return last
	case last.ended.IsZero():
		j.report(Steps, now, "node %s began a step before that of %v had ended", node, last.nodes)
	default:
		j.report(Steps, now, "node %s began a step, and the checks had not passed for %s since that of %v ended at %s",
			node, next.after.soak, last.nodes, last.ended.Format("15:04:05.000"))
	}
	return next
}

// gathers reports whether a node may join a step. drydock may not have seen yet that one of its nodes is
// drained, unless the new one has needed that one's slot.
func (j *judge) gathers(i int, node string, s *step) bool {
	now := j.history[i].at
	unseen := now.Sub(s.firstDrained) < Reaction && (s.slots < j.MaxDraining || j.needsNoSlot(i, node))
	return now.Sub(s.began) <= gatherTime+Reaction && (s.firstDrained.IsZero() || unseen)
}

// follow ends a step as soon as its nodes are drained, and its new Machines are Available.
func (s *step) follow(w *world) {
	s.draining = slices.DeleteFunc(s.draining, func(node string) bool {
		return w.nodes[node] == nil || !w.granted(node, drain) || w.drainOf(node).drained()
	})
	if s.firstDrained.IsZero() && len(s.draining) < len(s.nodes) {
		s.firstDrained = w.at
	}
	if s.ended.IsZero() && len(s.draining) == 0 && !slices.ContainsFunc(s.groups, func(group string) bool { return w.owes(group, s.began) }) {
		s.ended = w.at
	}
}

// owes reports whether a MachineDeployment is short of Machines that have been asked for since a time.
func (w *world) owes(group string, since time.Time) bool {
	d := w.deployments[group]
	if d == nil {
		return false
	}
	lacks := ptr.Deref(d.Spec.Replicas, 0)
	for _, m := range w.machines {
		node := m.Status.NodeRef.Name
		leaving := m.DeletionTimestamp != nil && w.granted(node, drain) || w.drainedToReplace(m)
		coming := m.DeletionTimestamp == nil && !w.outdated(m) && !available(m) && (node == "" || m.CreationTimestamp.After(since))
		if w.groups[m.Name] == group && !leaving && !coming {
			lacks--
		}
	}
	return lacks > 0
}

func available(m *clusterv1.Machine) bool {
	return meta.IsStatusConditionTrue(m.Status.Conditions, clusterv1.MachineAvailableCondition)
}
