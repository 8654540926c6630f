package check

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// holds judges each change of the control plane's version, and the moment at which each deleting Machine
// is granted its drain or loses its hook, whichever is first.
func (j *judge) holds() {
	released := map[string]bool{}
	for i := 1; i < len(j.history); i++ {
		before, w := j.history[i-1], j.history[i]
		for name, cp := range w.controlPlanes {
			if old := before.controlPlanes[name]; old != nil && old.Spec.Version != cp.Spec.Version {
				j.Tally.Upgrades++
				if j.history.span(i, Reaction, 0).always((*world).held) {
					j.report(Holds, w.at, "the upgrade of %s to %s began while the cluster was held", name, cp.Spec.Version)
				}
			}
		}
		for name, m := range w.machines {
			if !released[name] && w.leaving(m) {
				released[name] = true
				j.release(i, m)
			}
		}
	}
}

// leaving reports whether a deleting Machine has been granted its drain, or has lost its first hook.
func (w *world) leaving(m *clusterv1.Machine) bool {
	return m != nil && m.DeletionTimestamp != nil &&
		(!metav1.HasAnnotation(m.ObjectMeta, preDrainHook) || w.drainOf(m.Status.NodeRef.Name).drainsFor(byMachine, m.Name))
}

func (j *judge) release(i int, m *clusterv1.Machine) {
	j.Tally.Releases++
	if j.history.unhooked(m) {
		j.Tally.Unhooked++
		return
	}
	switch now := j.history[i]; {
	case !j.history.span(i, Reaction, 0).always((*world).held), !j.history.rollsOut(i, m):
	case now.hasOldSibling(m, failed):
		j.report(Destruction, now.at, "the healthy Machine %s was let go while the cluster was held, for a failed one that nobody will repair", m.Name)
	default:
		j.report(Holds, now.at, "the healthy, outdated Machine %s was let go while the cluster was held", m.Name)
	}
}

// rollsOut reports whether a Machine that leaves in the i-th world does so for a rollout, which can be held, and
// not for a repair, a scale-down, a maintenance or on an override.
func (h history) rollsOut(i int, m *clusterv1.Machine) bool {
	mayGo := func(w *world) bool {
		seen := w.machines[m.Name]
		return seen != nil && (w.unhealthy(m.Name) || w.overridden(seen)) || w.keepsFromRepair(m) || w.drainedToReplace(m)
	}
	return h[i].outdated(m) && !metav1.HasAnnotation(m.ObjectMeta, clusterv1.DeleteMachineAnnotation) &&
		replacementOf(m) == nil && !h.around(i).ever(mayGo) && !h.unhooked(m)
}

// keepsFromRepair reports whether the repair of a sibling of an old MachineSet waits for the Machine to go.
func (w *world) keepsFromRepair(m *clusterv1.Machine) bool { return w.hasOldSibling(m, awaitsRepair) }

func (w *world) hasOldSibling(m *clusterv1.Machine, is func(*clusterv1.Machine) bool) bool {
	for _, sibling := range w.machines {
		if w.groups[sibling.Name] == w.groups[m.Name] && sibling.DeletionTimestamp == nil && is(sibling) && w.outdated(sibling) {
			return true
		}
	}
	return false
}
