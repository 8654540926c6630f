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
			if m.DeletionTimestamp == nil || released[name] {
				continue
			}
			if !metav1.HasAnnotation(m.ObjectMeta, preDrainHook) || w.drainOf(m.Status.NodeRef.Name).drainsFor("Machine", name) {
				released[name] = true
				j.release(i, m)
			}
		}
	}
}

func (j *judge) release(i int, m *clusterv1.Machine) {
	j.Tally.Releases++
	if j.history.unhooked(m) {
		j.Tally.Unhooked++
		return
	}
	if j.history.span(i, Reaction, 0).always((*world).held) && j.history[i].outdated(m) &&
		!metav1.HasAnnotation(m.ObjectMeta, clusterv1.DeleteMachineAnnotation) &&
		!j.history.around(i).ever(func(w *world) bool { return w.machines[m.Name] != nil && w.unhealthy(m.Name) || w.keepsFromRepair(m) }) {
		j.report(Holds, j.history[i].at, "the healthy, outdated Machine %s was let go while the cluster was held", m.Name)
	}
}

// keepsFromRepair reports whether a failed sibling of an old MachineSet waits for the Machine to go.
func (w *world) keepsFromRepair(m *clusterv1.Machine) bool {
	for _, sibling := range w.machines {
		if sibling.Labels[clusterv1.MachineDeploymentNameLabel] == m.Labels[clusterv1.MachineDeploymentNameLabel] &&
			sibling.DeletionTimestamp == nil && failed(sibling) && w.outdated(sibling) {
			return true
		}
	}
	return false
}
