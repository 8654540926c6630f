package simulation

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// unhealthyAfter is the MachineHealthCheck's timeout.
const unhealthyAfter = 40 * time.Second

// deletion is how far Cluster API is in deleting a Machine.
type deletion struct {
	deleted fact
	// forRollout is whether it was deleted because it is outdated, and unhooked whether it lacked drydock's hook then.
	forRollout, unhooked bool
	// failed is whether the MachineHealthCheck has asked for its repair.
	failed fact
	// atPreTerminate is when its deletion reached that hook, and goneAt when its infrastructure is gone.
	atPreTerminate, goneAt time.Time
}

// addMachine makes a Machine and its host.
func (c *cluster) addMachine(h *host, labels map[string]string, owner metav1.OwnerReference) {
	prefix := "cp"
	if !h.isMember() {
		prefix = h.zone
	}
	h.cluster, h.name = c, fmt.Sprintf("%s-%s%d", c.name, prefix, c.made)
	h.joinAt = time.Now().Add(c.takes(3, 25, "boot", h.name))
	c.hosts, c.made = append(c.hosts, h), c.made+1

	m := &clusterv1.Machine{ObjectMeta: named(h.name), Spec: clusterv1.MachineSpec{ClusterName: c.name, Version: h.version}}
	m.Labels, m.OwnerReferences, m.Finalizers = labels, []metav1.OwnerReference{owner}, []string{clusterv1.MachineFinalizer}
	c.put(m)
	if time.Now().After(c.start) {
		c.logf("Machine %s is made, with %s and %s", h.name, h.version, h.image)
	}
}

func (h *host) deleteMachine(why string) {
	h.logf("Machine %s is deleted %s", h.name, why)
	h.noteDeletion()
	h.delete(h.machine())
}

func (h *host) noteDeletion() {
	h.deleted.set(true)
	h.unhooked, h.lastDeletion = !has(h.machine(), v1alpha1.PreDrainHookAnnotation), time.Now()
}

func has(o metav1.Object, annotation string) bool {
	_, found := o.GetAnnotations()[annotation]
	return found
}

// isOutdated reports whether the host differs from its template.
func (h *host) isOutdated() bool {
	if h.isMember() {
		return h.version != h.controlPlane.Version || h.image != h.memberImage
	}
	return h.version != h.group.version || h.image != h.group.image
}

func (h *host) isAvailable() bool {
	return meta.IsStatusConditionTrue(h.machine().Status.Conditions, clusterv1.MachineAvailableCondition) && !h.deleted.now
}

// reconcileMachine is the Machine and MachineHealthCheck controllers.
func (h *host) reconcileMachine() {
	m := h.machine()
	if h.joined && !m.Status.NodeRef.IsDefined() && h.reachable() {
		edit(&h.store, m, func(m *clusterv1.Machine) { m.Status.NodeRef.Name = h.name })
	}
	if h.reachable() {
		h.checkHealth()
		healthy := h.isUp() && !h.deleted.now && !h.failed.now
		h.setCondition(clusterv1.MachineAvailableCondition, healthy, "")
		if h.isMember() {
			h.setCondition(clusterv1.MachineReadyCondition, healthy, "")
		}
	}
	if h.isMember() {
		h.setCondition(clusterv1.MachineUpToDateCondition, !h.isOutdated(), clusterv1.MachineNotUpToDateReason)
	}
	if h.deleted.now {
		h.reconcileDeletion()
	}
}

func (h *host) checkHealth() {
	if h.deleted.now || annotations.HasSkipRemediation(h.machine()) {
		return
	}
	failed := h.down.now && h.passed(h.down.since.Add(unhealthyAfter))
	if failed == h.failed.now {
		return
	}
	h.failed.set(failed)
	h.setCondition(clusterv1.MachineHealthCheckSucceededCondition, !failed, clusterv1.MachineHealthCheckUnhealthyNodeReason)
	if failed {
		h.setCondition(clusterv1.MachineOwnerRemediatedCondition, false, clusterv1.MachineOwnerRemediatedWaitingForRemediationReason)
		return
	}
	// The owner takes this off a Machine that has recovered.
	edit(&h.store, h.machine(), func(m *clusterv1.Machine) {
		meta.RemoveStatusCondition(&m.Status.Conditions, clusterv1.MachineOwnerRemediatedCondition)
	})
}

// reconcileDeletion goes through pre-drain hooks, drain, pre-terminate hooks and infrastructure.
func (h *host) reconcileDeletion() {
	m := h.machine()
	at := func(step string) { h.setCondition(clusterv1.MachineDeletingCondition, true, step) }
	switch drains := m.Status.NodeRef.IsDefined() && h.goneAt.IsZero(); {
	case drains && has(m, v1alpha1.PreDrainHookAnnotation):
		at(clusterv1.MachineDeletingWaitingForPreDrainHookReason)
	case drains && h.pods > 0 && h.atPreTerminate.IsZero() && !has(m, clusterv1.ExcludeNodeDrainingAnnotation):
		if at(clusterv1.MachineDeletingDrainingNodeReason); h.reachable() {
			if !h.node().Spec.Unschedulable {
				edit(&h.store, h.node(), func(n *corev1.Node) { n.Spec.Unschedulable = true })
			}
			h.evict()
		}
	case has(m, v1alpha1.PreTerminateHookAnnotation):
		if at(clusterv1.MachineDeletingWaitingForPreTerminateHookReason); h.atPreTerminate.IsZero() {
			h.atPreTerminate = time.Now()
		}
	case h.goneAt.IsZero():
		h.goneAt = time.Now().Add(h.takes(1, 6, "destruction", h.name))
		at(clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason)
		h.wakeAt(h.goneAt)
	case h.passed(h.goneAt):
		h.logf("Machine %s is gone", h.name)
		if h.remove(m); h.joined {
			h.remove(h.node())
		}
		h.hosts = slices.DeleteFunc(h.hosts, func(other *host) bool { return other == h })
	}
}

// setCondition writes one of the Machine's conditions if it has changed.
func (h *host) setCondition(conditionType string, isTrue bool, reason string) {
	wanted := metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: reason}
	if isTrue {
		wanted.Status = metav1.ConditionTrue
	}
	m := h.machine()
	if c := meta.FindStatusCondition(m.Status.Conditions, conditionType); c == nil || c.Status != wanted.Status || c.Reason != reason {
		next := *m
		next.Status.Conditions = slices.Clone(m.Status.Conditions)
		meta.SetStatusCondition(&next.Status.Conditions, wanted)
		h.put(&next)
	}
}
