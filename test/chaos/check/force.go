package check

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// force is the reason that a pod's removal past its budget has.
type force int

const (
	noForce force = iota
	// staleForce was asked for, but for an earlier drain or another pod.
	staleForce
	liveForce
)

// forceByTimeout looks for a NodeMaintenance that names the node, says Force, and has had its timeout. That
// begins anew for a pod that lands on a Drained node.
func (j *judge) forceByTimeout(i int, node string) force {
	now, best := j.history[i], noForce
	for _, w := range j.history.around(i) {
		for name, m := range w.maintenances {
			if !m.active() || m.Spec.Drain.OnTimeout != "Force" || !slices.Contains(m.Spec.NodeNames, node) {
				continue
			}
			// The start of a drain is stored in whole seconds, and before the write that it is part of.
			timedOut := func(start time.Time) bool { return now.at.Sub(start) >= m.Spec.Drain.Timeout.Duration-time.Second-Skew }
			asked := slices.IndexFunc(j.history, func(w *world) bool { return w.maintenances[name].active() })
			if !timedOut(j.history[asked].at) {
				continue
			}
			if timedOut(now.drainedUntil[node]) {
				return liveForce
			}
			best = staleForce
		}
	}
	return best
}

// forceByName looks for the pod in its NodeDrain's annotation. A name means the pod that had it when it was
// written, whichever UID is added to it later.
func (j *judge) forceByName(i int, pod *corev1.Pod) force {
	name := pod.Namespace + "/" + pod.Name
	pinned := name + "@" + string(pod.UID)
	names := func(d *nodeDrain) bool { return d.lists(forceAnnotation, name) || d.lists(forceAnnotation, pinned) }
	if !j.history.around(i).ever(func(w *world) bool { return names(w.drainOf(pod.Spec.NodeName)) }) {
		return noForce
	}
	var before *nodeDrain
	for k, w := range j.history {
		if w.at.After(j.history[i].at.Add(Skew)) {
			break
		}
		d := w.drainOf(pod.Spec.NodeName)
		if d == nil {
			continue
		}
		written := d.lists(forceAnnotation, name) && !before.lists(forceAnnotation, name) || names(d) && !names(before)
		if written && j.history.span(k, 0, Skew).ever(func(w *world) bool { return w.pods[string(pod.UID)] != nil }) {
			return liveForce
		}
		before = d
	}
	return staleForce
}
