package check

import (
	"cmp"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// replacement is what drydock says on a Machine that it deletes.
type replacement struct {
	Maintenance string `json:"maintenance"`
	First       bool   `json:"first"`
}

// replacementOf returns why drydock has deleted a Machine, which may be nil, or nil if it has not.
func replacementOf(m *clusterv1.Machine) *replacement {
	r := &replacement{}
	if m == nil || m.DeletionTimestamp == nil || json.Unmarshal([]byte(m.Annotations[replacedAnnotation]), r) != nil {
		return nil
	}
	return r
}

// drainedToReplace reports whether a maintenance that replaces a Machine's node has been granted its drain.
func (w *world) drainedToReplace(m *clusterv1.Machine) bool {
	for name, asker := range w.maintenances {
		if asker.active() && asker.replaces() && w.drainOf(m.Status.NodeRef.Name).drainsFor(byMaintenance, name) {
			return true
		}
	}
	return false
}

// siblings returns the other Machines of the MachineDeployment that a Machine is or was in.
func (w *world) siblings(m *clusterv1.Machine) (all []*clusterv1.Machine) {
	for name, other := range w.machines {
		if name != m.Name && w.groups[name] == w.groups[m.Name] {
			all = append(all, other)
		}
	}
	return all
}

// replacement judges one change of a Machine.
func (j *judge) replacement(i int, old, m *clusterv1.Machine) {
	w, r := j.history[i], replacementOf(m)
	switch inSet := func(m *clusterv1.Machine) bool { return metav1.HasLabel(m.ObjectMeta, clusterv1.MachineSetNameLabel) }; {
	case inSet(old) && !inSet(m) && m.DeletionTimestamp == nil && metav1.HasAnnotation(m.ObjectMeta, domain+"group"):
		j.report(Endings, w.at, "Machine %s was taken out of its MachineSet and not deleted, which leaves one too many", m.Name)
	case r == nil:
	case old.DeletionTimestamp == nil:
		j.Tally.Replaced++
		j.deletion(i, m, r.Maintenance)
	case hooks(m) < hooks(old) && j.history.around(i).always(func(w *world) bool { return !w.empty(m.Status.NodeRef.Name) && !w.overridden(m) }) &&
		metav1.HasAnnotation(old.ObjectMeta, preDrainHook):
		j.report(Endings, w.at, "Machine %s was let go for its replacement, and its node had not been drained", m.Name)
	}
}

// deletion judges drydock's deletion of a Machine.
func (j *judge) deletion(i int, m *clusterv1.Machine, name string) {
	now, around, node := j.history[i], j.history.around(i), m.Status.NodeRef.Name
	k := slices.IndexFunc(around, func(w *world) bool {
		return w.maintenances[name].active() && w.maintenances[name].replaces() && w.drainOf(node).wantedBy(name)
	})
	if k < 0 {
		j.report(Endings, now.at, "Machine %s was deleted for NodeMaintenance %s, which did not ask for that", m.Name, name)
		return
	}
	asker := around[k].maintenances[name]
	if j.history.beginningOf(asker).machines[m.Name] == nil {
		j.report(Endings, now.at, "NodeMaintenance %s replaced Machine %s, which came after its start and may be a replacement itself", name, m.Name)
	}
	if !asker.replacesFirst() && !around.ever(func(w *world) bool { return w.granted(node, drain) && w.empty(node) }) {
		j.report(Endings, now.at, "NodeMaintenance %s deleted Machine %s before its drain, under replacement: After", name, m.Name)
	}
	others := 0
	for _, other := range now.machines {
		if r := replacementOf(other); other != m && r != nil && r.Maintenance == name {
			others++
		}
	}
	if limit := cmp.Or(asker.Spec.MaxUnavailable, asker.Spec.MaxDraining, new(intstr.FromInt32(1))); limit.Type == intstr.Int && others >= limit.IntValue() {
		j.report(Endings, now.at, "NodeMaintenance %s deleted Machine %s while %d others were being replaced, past its limit of %s", name, m.Name, others, limit)
	}
}

// beginningOf returns the first world in which a maintenance wants a node. There must be one.
func (h history) beginningOf(m *maintenance) *world {
	return h[slices.IndexFunc(h, func(w *world) bool {
		for _, d := range w.lastDrains {
			if seen := w.maintenances[m.Name]; seen != nil && seen.UID == m.UID && d.wantedBy(m.Name) {
				return true
			}
		}
		return false
	})]
}

// replacementFirst judges a grant under replacement: First. Rule 2 allows no eviction before a grant.
func (j *judge) replacementFirst(i int, d *nodeDrain) {
	now, around := j.history[i], j.history.around(i)
	m := now.machineOf(d.Spec.NodeName)
	// The maintenance's word counts while it lasts, and then the Machine's. Another's drain waits for nothing.
	first := func(r request) bool {
		if r.Kind == byMaintenance {
			return now.maintenances[r.Name].replacesFirst()
		}
		return replacementOf(m) != nil && replacementOf(m).First
	}
	if all := d.drainers(); m == nil || len(all) == 0 || slices.ContainsFunc(all, func(r request) bool { return !first(r) }) {
		return
	}
	mayGo := func(w *world) bool {
		seen := w.machines[m.Name]
		return seen != nil && (w.unhealthy(m.Name) || w.overridden(seen) || seen.DeletionTimestamp != nil && w.madeUpFor(seen))
	}
	if !around.ever(mayGo) {
		j.report(Endings, now.at, "node %s began to drain before its new Machine was Available, under replacement: First", d.Spec.NodeName)
	}
}

// madeUpFor reports whether a deleting Machine's group is whole without it. An older Machine that has failed is
// not waited for, nor is the replacement of one that was deleted later.
func (w *world) madeUpFor(m *clusterv1.Machine) bool {
	d := w.deployments[w.groups[m.Name]]
	if d == nil {
		return true
	}
	lacks := ptr.Deref(d.Spec.Replicas, 0)
	for _, other := range w.siblings(m) {
		serves := other.DeletionTimestamp == nil && (available(other) || other.Status.NodeRef.IsDefined() && other.CreationTimestamp.Before(m.DeletionTimestamp))
		if serves || replacementOf(other) != nil && !other.DeletionTimestamp.Before(m.DeletionTimestamp) {
			lacks--
		}
	}
	return lacks <= 0
}
