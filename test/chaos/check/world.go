package check

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// world is a cluster at one moment. Pods and their budgets are keyed by UID, claims by namespace/name, and the rest by name.
type world struct {
	at time.Time

	nodes       map[string]*corev1.Node
	pods        map[string]*corev1.Pod
	podBudgets  map[string]*policyv1.PodDisruptionBudget
	claims      map[string]*corev1.PersistentVolumeClaim
	attachments map[string]*storagev1.VolumeAttachment
	configMaps  map[string]*corev1.ConfigMap

	clusters      map[string]*clusterv1.Cluster
	controlPlanes map[string]*controlPlane
	deployments   map[string]*clusterv1.MachineDeployment
	sets          map[string]*clusterv1.MachineSet
	machines      map[string]*clusterv1.Machine

	policies     map[string]*policy
	reports      map[string]*report
	maintenances map[string]*maintenance
	// lastDrains keeps the NodeDrains that are gone, too.
	drains, lastDrains map[string]*nodeDrain

	memory
}

func (w *world) ready(node string) bool {
	n := w.nodes[node]
	return n != nil && readiness(n) == corev1.ConditionTrue
}

func readiness(node *corev1.Node) corev1.ConditionStatus {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status
		}
	}
	return corev1.ConditionUnknown
}

func (w *world) isControlPlane(node string) bool {
	return w.nodes[node] != nil && metav1.HasLabel(w.nodes[node].ObjectMeta, "node-role.kubernetes.io/control-plane")
}

// empty reports whether a drain would have nothing to wait for.
func (w *world) empty(node string) bool {
	for _, pod := range w.pods {
		if pod.Spec.NodeName == node && w.mustLeave(pod) {
			return false
		}
	}
	return true
}

// mustLeave reports whether a drain would wait for a pod. A dead kubelet never confirms that one has stopped.
func (w *world) mustLeave(pod *corev1.Pod) bool {
	if pod == nil || w.nodes[pod.Spec.NodeName] == nil {
		return false
	}
	owner := metav1.GetControllerOf(pod)
	stays := metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) || owner != nil && owner.Kind == "DaemonSet"
	abandoned := pod.DeletionTimestamp != nil && readiness(w.nodes[pod.Spec.NodeName]) == corev1.ConditionUnknown
	return !stays && !abandoned
}

// drainOf returns a node's NodeDrain, or nil. Deleting one by hand does not end a drain that is under way.
func (w *world) drainOf(node string) *nodeDrain {
	n := w.nodes[node]
	for name, d := range w.lastDrains {
		if d.Spec.NodeName != node {
			continue
		}
		if w.drains[name] != nil {
			return w.drains[name]
		}
		if n != nil && n.Spec.Unschedulable && strings.Contains(n.Annotations[marksAnnotation], `"action"`) {
			return d
		}
	}
	return nil
}

// granted reports whether a node has been granted one of the actions.
func (w *world) granted(node string, actions ...string) bool {
	d := w.drainOf(node)
	return d != nil && slices.Contains(actions, d.Spec.Action)
}

// machineOf returns a node's Machine, or nil.
func (w *world) machineOf(node string) *clusterv1.Machine {
	for _, m := range w.machines {
		if m.Status.NodeRef.Name == node {
			return m
		}
	}
	return nil
}

// deleting returns a node's Machine if that is being deleted, or nil.
func (w *world) deleting(node string) *clusterv1.Machine {
	if m := w.machineOf(node); m != nil && m.DeletionTimestamp != nil {
		return m
	}
	return nil
}

func (w *world) unhealthy(machine string) bool {
	m := w.machines[machine]
	return m == nil || failed(m) || !w.ready(m.Status.NodeRef.Name)
}

// failed reports whether a Machine fails a MachineHealthCheck.
func failed(m *clusterv1.Machine) bool {
	return meta.IsStatusConditionFalse(m.Status.Conditions, clusterv1.MachineHealthCheckSucceededCondition) || awaitsRepair(m)
}

// awaitsRepair reports whether a MachineHealthCheck has asked for a Machine's replacement. It does not while
// too many are unhealthy, nor where it remediates externally.
func awaitsRepair(m *clusterv1.Machine) bool {
	return meta.IsStatusConditionFalse(m.Status.Conditions, clusterv1.MachineOwnerRemediatedCondition)
}

// outdated reports whether a worker's MachineDeployment has moved on to another version or template.
func (w *world) outdated(m *clusterv1.Machine) bool {
	return superseded(w.sets[m.Labels[clusterv1.MachineSetNameLabel]], w.deployments[m.Labels[clusterv1.MachineDeploymentNameLabel]])
}

func superseded(set *clusterv1.MachineSet, deployment *clusterv1.MachineDeployment) bool {
	if set == nil || deployment == nil {
		return false
	}
	has, wants := set.Spec.Template.Spec, deployment.Spec.Template.Spec
	return has.Version != wants.Version || has.InfrastructureRef != wants.InfrastructureRef
}

// held reports whether the cluster has a manual hold, a maintenance or a freeze, and no override.
func (w *world) held() bool {
	manual := false
	for _, c := range w.clusters {
		if w.overridden(c) {
			return false
		}
		manual = manual || metav1.HasAnnotation(c.ObjectMeta, holdAnnotation)
	}
	return manual || w.maintained() || w.frozen()
}

// maintained reports whether a maintenance must be holding rollouts. An unattended one holds nothing before its
// start and after its end, and one that replaces nodes steps aside between two of them.
func (w *world) maintained() bool {
	for name, m := range w.maintenances {
		if m.active() && !m.unattended() {
			return true
		}
		for _, d := range w.drains {
			if m.active() && (d.takenBy(name) || d.wantedBy(name) && !m.replaces() && !m.over(w.at)) {
				return true
			}
		}
	}
	return false
}

// mayBeMaintained reports whether a maintenance has begun, and not ended.
func (w *world) mayBeMaintained() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(w.maintenances)), func(m *maintenance) bool { return m.active() && m.Status.Phase != "Scheduled" })
}

// cluster returns the one Cluster of a recording, or nil.
func (w *world) cluster() *clusterv1.Cluster {
	for _, c := range w.clusters {
		return c
	}
	return nil
}

func (w *world) selectedBy(selector *metav1.LabelSelector) bool {
	s, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && w.cluster() != nil && s.Matches(labels.Set(w.cluster().Labels))
}

// enforced returns the policies that hold the cluster.
func (w *world) enforced() (all []*policy) {
	for _, p := range w.policies {
		if p.Spec.Mode != "Observe" && w.selectedBy(&p.Spec.ClusterSelector) {
			all = append(all, p)
		}
	}
	return all
}

func (w *world) frozen() bool {
	now := func(f freeze) bool { return !w.at.Before(f.From.Time) && w.at.Before(f.Until.Time) }
	return slices.ContainsFunc(w.enforced(), func(p *policy) bool { return slices.ContainsFunc(p.Spec.Freezes, now) })
}

func (w *world) overridden(o metav1.Object) bool {
	until, err := time.Parse(time.RFC3339, o.GetAnnotations()[overrideAnnotation])
	return err == nil && w.at.Before(until)
}

// outForOthers reports whether another tool says on a Node that it is at work there.
func (w *world) outForOthers(node string) bool {
	return w.nodes[node] != nil && slices.ContainsFunc(w.nodes[node].Status.Conditions, func(c corev1.NodeCondition) bool {
		return (c.Type == "MaintenanceInProgress" || c.Type == "DrainInProgress") && c.Status == corev1.ConditionTrue && !isOurs(c.Reason)
	})
}

// upgradePending reports whether the control plane has yet to be given a Cluster's version.
func (w *world) upgradePending(c *clusterv1.Cluster) bool {
	cp := w.controlPlanes[c.Spec.ControlPlaneRef.Name]
	return cp != nil && c.Spec.Topology.IsDefined() && cp.Spec.Version != c.Spec.Topology.Version
}

func (w *world) controlPlaneUpgrading() bool {
	for _, cp := range w.controlPlanes {
		if cp.Status.Version != "" && cp.Status.Version != cp.Spec.Version {
			return true
		}
	}
	return false
}

// unhooked reports whether a Machine was deleted without ever having drydock's hook, which then has no say.
func (h history) unhooked(m *clusterv1.Machine) bool {
	return m != nil && !h.ever(func(w *world) bool {
		return w.machines[m.Name] != nil && metav1.HasAnnotation(w.machines[m.Name].ObjectMeta, preDrainHook)
	})
}
