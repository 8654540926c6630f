package check

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// machinesUnderMaintenance judges the moment at which each deleting Machine first loses a hook.
func (j *judge) machinesUnderMaintenance() {
	judged := map[string]bool{}
	for i := 1; i < len(j.history); i++ {
		before, w := j.history[i-1], j.history[i]
		for name, m := range w.machines {
			old := before.machines[name]
			if old == nil || m.DeletionTimestamp == nil || judged[name] {
				continue
			}
			if old.DeletionTimestamp == nil && j.history[i:i+1].outThroughout(m.Status.NodeRef.Name) != "" {
				j.Tally.Kept++
			}
			if hooks(m) < hooks(old) {
				judged[name] = true
				j.destruction(i, m)
			}
		}
	}
}

func hooks(m *clusterv1.Machine) (n int) {
	for _, hook := range []string{preDrainHook, preTerminateHook} {
		if metav1.HasAnnotation(m.ObjectMeta, hook) {
			n++
		}
	}
	return n
}

// destruction lets a Machine go whose own drain began before its node was out.
func (j *judge) destruction(i int, m *clusterv1.Machine) {
	began := slices.IndexFunc(j.history[:i], func(w *world) bool { return w.leaving(w.machines[m.Name]) })
	if began < 0 {
		began = i
	}
	since := j.history.span(began, Reaction, j.history[i].at.Sub(j.history[began].at))
	mayGo := func(w *world) bool {
		cluster, seen := w.clusters[m.Spec.ClusterName], w.machines[m.Name]
		return cluster != nil && cluster.DeletionTimestamp != nil || seen != nil && w.overridden(seen)
	}
	if owner := since.outThroughout(m.Status.NodeRef.Name); owner != "" && !since.ever(mayGo) {
		j.report(Destruction, j.history[i].at, "Machine %s was let go while its node %s was out for %s", m.Name, m.Status.NodeRef.Name, owner)
	}
}

// drainedNodes judges each moment at which a maintenance's node is called Drained, on which word a person
// switches it off. For a Machine's own drain, Cluster API waits for the volumes.
func (j *judge) drainedNodes() {
	for i := 1; i < len(j.history); i++ {
		before, w := j.history[i-1], j.history[i]
		for name, d := range w.drains {
			forMaintenance := slices.ContainsFunc(d.Spec.Requests, func(r request) bool { return r.Kind == byMaintenance && r.Action == drain })
			if forMaintenance && d.drained() && !before.drains[name].drained() {
				j.powerOff(i, d.Spec.NodeName)
			}
		}
	}
}

func (j *judge) powerOff(i int, node string) {
	now, around := j.history[i], j.history.around(i)
	for uid, pod := range now.pods {
		if pod.Spec.NodeName == node && around.always(func(w *world) bool { return w.mustLeave(w.pods[uid]) }) {
			j.report(Destruction, now.at, "node %s was called Drained while pod %s was on it", node, pod.Name)
		}
	}
	last := around[len(around)-1]
	reachable := around.always(func(w *world) bool {
		return w.nodes[node] != nil && readiness(w.nodes[node]) != corev1.ConditionUnknown
	})
	for name, a := range now.attachments {
		attached := around.always(func(w *world) bool { return w.attachments[name] != nil && w.attachments[name].Status.Attached })
		if a.Spec.NodeName == node && reachable && attached && !last.uses(a) && j.history[:i].ever(func(w *world) bool { return w.uses(a) }) {
			j.report(Destruction, now.at, "node %s was called Drained while volume %s of a pod that had left was attached", node, *a.Spec.Source.PersistentVolumeName)
		}
	}
	if around.always(func(w *world) bool { return remediable(w.machineOf(node)) }) {
		j.report(Destruction, now.at, "node %s was called Drained while nothing kept a MachineHealthCheck from replacing it", node)
	}
}

// uses reports whether a pod of an attachment's node has its volume.
func (w *world) uses(a *storagev1.VolumeAttachment) bool {
	for _, pod := range w.pods {
		for _, v := range pod.Spec.Volumes {
			if pod.Spec.NodeName != a.Spec.NodeName || v.PersistentVolumeClaim == nil {
				continue
			}
			if claim := w.claims[pod.Namespace+"/"+v.PersistentVolumeClaim.ClaimName]; claim != nil && ptr.Equal(&claim.Spec.VolumeName, a.Spec.Source.PersistentVolumeName) {
				return true
			}
		}
	}
	return false
}

func remediable(m *clusterv1.Machine) bool {
	return m != nil && m.DeletionTimestamp == nil && !metav1.HasAnnotation(m.ObjectMeta, clusterv1.MachineSkipRemediationAnnotation)
}
