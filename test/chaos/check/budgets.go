package check

import (
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
)

// budgets judges each grant by the nodes and pods as they were, and each eviction by whether it had a grant.
func (j *judge) budgets() {
	// slots are the nodes that need a place under maxDraining: from their grant until they have been empty.
	slots := map[string]bool{}
	for i := 1; i < len(j.history); i++ {
		before, w := j.history[i-1], j.history[i]
		maps.DeleteFunc(slots, func(node string, _ bool) bool { return !w.granted(node, drain) || w.empty(node) })
		for _, d := range w.drains {
			node := d.Spec.NodeName
			if w.isControlPlane(node) && w.granted(node, cordon, drain) && !before.granted(node, cordon, drain) {
				j.oneControlPlaneNode(i, node)
			}
			// A node that is gone has no marks to show that a NodeDrain is only being put back.
			if d.Spec.Action != drain || before.granted(node, drain) || w.nodes[node] == nil {
				continue
			}
			j.Tally.Drains++
			if !j.needsNoSlot(i, node) {
				j.maxDraining(i, d, slots)
				j.maxUnavailable(i, node)
				slots[node] = true
			}
		}
		for uid, pod := range w.pods {
			if evicted(pod) && before.present(uid) {
				j.eviction(i, pod.Name, pod.Spec.NodeName)
			}
		}
	}
}

func (j *judge) eviction(i int, pod, node string) {
	if !j.history.around(i).ever(func(w *world) bool { return w.granted(node, drain) || j.history.unhooked(w.deleting(node)) }) {
		j.report(Budgets, j.history[i].at, "pod %s was evicted from node %s, which had not been granted a drain", pod, node)
	}
}

// needsNoSlot reports whether the drain is that of an unhealthy or empty Machine that is being deleted.
func (j *judge) needsNoSlot(i int, node string) bool {
	m := j.history[i].deleting(node)
	return m != nil && j.history.around(i).ever(func(w *world) bool { return w.unhealthy(m.Name) || w.empty(node) })
}

func (j *judge) maxDraining(i int, d *nodeDrain, slots map[string]bool) {
	w := j.history[i]
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(slots)), func(node string) bool {
		return j.history.span(i, 0, Skew).ever(func(w *world) bool { return w.empty(node) })
	})
	if len(others) >= j.MaxDraining {
		j.report(Budgets, w.at, "node %s began to drain beside %v, past maxDraining %d", d.Spec.NodeName, others, j.MaxDraining)
	}
	// With several requests, the node may have gone on another's account.
	if len(d.Spec.Requests) != 1 || d.Spec.Requests[0].Kind != byMaintenance {
		return
	}
	m := w.maintenances[d.Spec.Requests[0].Name]
	if m == nil || m.Spec.MaxDraining == nil || m.Spec.MaxDraining.Type != intstr.Int {
		return
	}
	others = slices.DeleteFunc(others, func(node string) bool { return !w.drainOf(node).drainsFor(byMaintenance, m.Name) })
	if limit := m.Spec.MaxDraining.IntValue(); len(others) >= limit {
		j.report(Budgets, w.at, "node %s began to drain beside %v, past maxDraining %d of NodeMaintenance %s", d.Spec.NodeName, others, limit, m.Name)
	}
}

// maxUnavailable blames only a drain that adds an unavailable node. Failures can pass the limit by themselves.
func (j *judge) maxUnavailable(i int, node string) {
	now, least := j.history[i], math.MaxInt
	for _, w := range j.history.around(i) {
		if !w.ready(node) {
			return
		}
		// Cluster API replaces no failed or missing worker until such a Machine is gone.
		if m := now.deleting(node); m != nil && (util.IsControlPlaneMachine(m) || w.keepsFromRepair(m) || w.keepsLaterGroupShort(m)) {
			return
		}
		out := w.missing()
		for other := range w.nodes {
			if other != node && (now.granted(other, drain) || !w.ready(other)) {
				out++
			}
		}
		least = min(least, out)
	}
	if least >= j.MaxUnavailable {
		j.report(Budgets, now.at, "node %s began to drain while %d others were unavailable, past maxUnavailable %d", node, least, j.MaxUnavailable)
	}
}

// keepsLaterGroupShort reports whether the Machine's MachineDeployment is being upgraded, while one that lacks a
// Machine waits for its turn.
func (w *world) keepsLaterGroupShort(m *clusterv1.Machine) bool {
	own := w.deployments[w.groups[m.Name]]
	if own == nil || !w.outdated(m) {
		return false
	}
	had := w.sets[m.Labels[clusterv1.MachineSetNameLabel]].Spec.Template.Spec.Version
	for name, d := range w.deployments {
		lacks := ptr.Deref(d.Spec.Replicas, 0)
		for _, other := range w.machines {
			if w.groups[other.Name] == name && !awaitsRepair(other) {
				lacks--
			}
		}
		if lacks > 0 && d.Spec.Template.Spec.Version == had && own.Spec.Template.Spec.Version != had {
			return true
		}
	}
	return false
}

// missing returns how many nodes the MachineDeployments lack.
func (w *world) missing() (missing int) {
	for name, d := range w.deployments {
		lacks := int(ptr.Deref(d.Spec.Replicas, 0))
		for _, m := range w.machines {
			if w.groups[m.Name] == name && w.nodes[m.Status.NodeRef.Name] != nil {
				lacks--
			}
		}
		missing += max(lacks, 0)
	}
	return missing
}

// oneControlPlaneNode leaves out unhealthy Machines that are being deleted, since repair comes first. For
// the same reason only a maintenance must wait for the other nodes to be Ready.
func (j *judge) oneControlPlaneNode(i int, node string) {
	now, around := j.history[i], j.history.around(i)
	repaired := func(node string) bool {
		m := now.deleting(node)
		return m != nil && around.ever(func(w *world) bool { return w.unhealthy(m.Name) })
	}
	for other := range now.nodes {
		if other == node || !now.isControlPlane(other) || repaired(node) {
			continue
		}
		cordoned := j.history.span(i, 0, Skew).always(func(w *world) bool { return w.nodes[other] != nil && w.nodes[other].Spec.Unschedulable })
		switch {
		case (cordoned || now.granted(other, cordon, drain)) && !repaired(other):
			j.report(Budgets, now.at, "control-plane node %s was taken out beside %s", node, other)
		case now.deleting(node) == nil && around.always(func(w *world) bool { return w.nodes[other] != nil && !w.ready(other) }):
			j.report(Budgets, now.at, "control-plane node %s was taken out while %s was not Ready", node, other)
		}
	}
}
