package check

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
)

// futile describes each wait that nobody will end, with the time from which that is so.
type futile map[string]time.Time

func (f futile) add(from time.Time, format string, args ...any) {
	f[fmt.Sprintf(format, args...)] = from
}

// futileWaits reports a wait that has had nobody to end it for longer than Patience.
func (j *judge) futileWaits() {
	open, reported := futile{}, map[string]bool{}
	for i, w := range j.history[:len(j.history)-1] {
		current := futile{}
		for _, d := range w.drains {
			w.futileGrants(current, d)
			w.futileBlockers(current, d)
			if reason := d.Status.WaitingFor.Reason; w.provenInSpiteOf(reason) {
				current.add(w.at, "node %s waits for the end of a hold (%s) that is over", d.Spec.NodeName, reason)
			}
			if j.waitsForNobody(w, d) {
				current.add(w.at, "node %s waits for its turn (%s), and no node will make room", d.Spec.NodeName, d.Status.WaitingFor.Reason)
			}
		}
		for _, m := range w.machines {
			w.futileHooks(current, m)
		}
		for _, what := range slices.Sorted(maps.Keys(current)) {
			if from, goesOn := open[what]; goesOn && !current[what].After(w.at) {
				current[what] = from
			}
			if due := current[what].Add(j.Patience); !reported[what] && j.history[i+1].at.After(due) {
				reported[what] = true
				j.report(Waits, due, "%s", what)
			}
		}
		open = current
	}
}

// futileGrants finds a node that stays out for a request which nobody will finish or hand back.
func (w *world) futileGrants(f futile, d *nodeDrain) {
	node := d.Spec.NodeName
	for _, r := range d.Spec.Requests {
		m := w.maintenances[r.Name]
		switch {
		case r.Action != cordon && r.Action != drain:
		case r.Kind == byMachine:
			if w.machines[r.Name] == nil {
				f.add(w.at, "node %s stays out for Machine %s, which is gone", node, r.Name)
			}
		case !m.active():
			f.add(w.at, "node %s stays out for NodeMaintenance %s, which has ended", node, r.Name)
		// Beside another request, the most cautious option wins.
		case r.Action == drain && len(d.Spec.Requests) == 1 && m.Spec.Drain.OnTimeout == "GiveUp" && m.Spec.Drain.Timeout.Duration > 0 && !w.empty(node):
			start := slices.MaxFunc([]time.Time{w.turns[turnKey{r.Name, node}].since, w.drainedUntil[node]}, time.Time.Compare)
			f.add(start.Add(m.Spec.Drain.Timeout.Duration), "node %s stays out for NodeMaintenance %s, which has given up", node, r.Name)
		}
	}
}

// futileBlockers finds a drain that waits for a pod which has left. Only a volume outlasts its pod.
func (w *world) futileBlockers(f futile, d *nodeDrain) {
	for _, b := range d.Status.Blockers {
		there := slices.ContainsFunc(slices.Collect(maps.Values(w.pods)), func(pod *corev1.Pod) bool {
			return pod.Spec.NodeName == d.Spec.NodeName && pod.Namespace+"/"+pod.Name == b.Pod
		})
		if b.Pod != "" && b.Cause != "VolumeAttached" && !there {
			f.add(w.at, "node %s waits for pod %s, which has left", d.Spec.NodeName, b.Pod)
		}
	}
}

// futileHooks finds a deleting Machine that waits for a hold that is over, or for the drain of a Node that is gone.
func (w *world) futileHooks(f futile, m *clusterv1.Machine) {
	if m.DeletionTimestamp == nil || hooks(m) == 0 {
		return
	}
	othersAtWork := slices.ContainsFunc(slices.Collect(maps.Keys(w.nodes)), w.outForOthers)
	switch cause := heldFor(m); {
	case cause == "Maintenance" && !w.mayBeMaintained() && !othersAtWork, cause == "Freeze" && !w.frozen(), cause == "Manual" && !w.held(),
		w.provenInSpiteOf(cause):
		f.add(w.at, "Machine %s waits for the end of a hold (%s) that is over", m.Name, cause)
	case cause == "" && w.nodes[m.Status.NodeRef.Name] == nil:
		f.add(w.at, "Machine %s waits for a drain, and has no Node", m.Name)
	case replacementOf(m) != nil && !w.leaving(m):
		w.futileReplacement(f, m)
	}
}

// provenInSpiteOf reports whether a reason names a check, a soak or a step that is not there.
func (w *world) provenInSpiteOf(reason string) bool {
	switch reason {
	case "CheckFailed", "CheckUnknown", "Checking":
		return w.knowsChecks() && w.passes()
	case "Soaking":
		return w.soak() == 0
	case "StepRunning":
		return w.nothingMoves()
	default:
		return false
	}
}

// nothingMoves reports whether no node is being drained, and no Machine is on its way.
func (w *world) nothingMoves() bool {
	for _, d := range w.drains {
		if d.Spec.Action == drain && !d.drained() {
			return false
		}
	}
	for _, m := range w.machines {
		if w.leaving(m) || m.DeletionTimestamp == nil && !available(m) {
			return false
		}
	}
	return w.missing() == 0 && !w.lacksControlPlaneNode() && !w.controlPlaneUpgrading()
}

// futileReplacement finds a Machine that drydock has deleted, and that nothing will release.
func (w *world) futileReplacement(f futile, m *clusterv1.Machine) {
	c := meta.FindStatusCondition(m.Status.Conditions, domain+"Drained")
	coming := slices.ContainsFunc(w.siblings(m), func(other *clusterv1.Machine) bool { return other.DeletionTimestamp == nil && !available(other) })
	switch name := replacementOf(m).Maintenance; {
	case c == nil:
	case c.Reason == "WaitingForReplacement" && !coming:
		f.add(w.at, "Machine %s waits for its replacement, and none is on its way", m.Name)
	case c.Reason == "Held" && heldFor(m) == "" && !w.maintenances[name].active():
		f.add(w.at, "Machine %s waits for NodeMaintenance %s, which has ended", m.Name, name)
	}
}

// heldFor returns the reason for which a Machine says that it is held, or "".
func heldFor(m *clusterv1.Machine) string {
	if c := meta.FindStatusCondition(m.Status.Conditions, domain+"RolloutHeld"); c != nil && c.Status == metav1.ConditionTrue {
		return c.Reason
	}
	return ""
}

// waitsForNobody reports whether a node is queued behind nothing, or only behind what waits for it in turn.
func (j *judge) waitsForNobody(w *world, d *nodeDrain) bool {
	others := slices.DeleteFunc(slices.Collect(maps.Keys(w.nodes)), func(node string) bool { return node == d.Spec.NodeName })
	switch reason := d.Status.WaitingFor.Reason; reason {
	case "MaxDraining":
		return j.MaxDraining > 0 && !slices.ContainsFunc(others, func(node string) bool {
			other := w.drainOf(node)
			return w.granted(node, drain) && !other.drained() || other.keepsSlotsFrom(reason)
		})
	case "MaxUnavailable":
		return j.MaxUnavailable > 0 && w.missing() == 0 && !w.lacksControlPlaneNode() && !slices.ContainsFunc(others, func(node string) bool {
			return w.unavailable(node) || w.drainOf(node).keepsSlotsFrom(reason)
		})
	case "ControlPlane":
		return !w.lacksControlPlaneNode() && !slices.ContainsFunc(others, func(node string) bool { return w.isControlPlane(node) && w.unavailable(node) })
	case "UpgradeRunning":
		return slices.ContainsFunc(slices.Collect(maps.Values(w.machines)), func(m *clusterv1.Machine) bool {
			return util.IsControlPlaneMachine(m) && m.DeletionTimestamp != nil && heldFor(m) == "Maintenance"
		})
	default:
		return false
	}
}

// keepsSlotsFrom reports whether a node may be keeping the free slots of one budget while it waits for another.
// One that a check or a step holds has not asked the budgets.
func (d *nodeDrain) keepsSlotsFrom(reason string) bool {
	return d != nil && !slices.Contains([]string{"", reason, "CheckFailed", "CheckUnknown", "Soaking", "StepRunning"}, d.Status.WaitingFor.Reason)
}

// unavailable reports whether someone or something has a node out, and can bring it back or replace it. A
// Machine that is in service and held for the maintenance goes only after the nodes that would wait for it.
func (w *world) unavailable(node string) bool {
	m := w.machineOf(node)
	return !w.ready(node) || w.nodes[node].Spec.Unschedulable || w.granted(node, cordon, drain) || w.outForOthers(node) ||
		m != nil && (failed(m) || m.DeletionTimestamp != nil && heldFor(m) != "Maintenance")
}

func (w *world) lacksControlPlaneNode() bool {
	lacks := 0
	for _, cp := range w.controlPlanes {
		lacks += cp.Spec.Replicas
	}
	for node := range w.nodes {
		if w.isControlPlane(node) {
			lacks--
		}
	}
	return lacks > 0
}
