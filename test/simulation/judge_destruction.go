package simulation

import (
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// judgeMachine takes one of drydock's writes of the host's Machine.
func (h *host) judgeMachine(before, after *clusterv1.Machine) {
	loses := func(hook string) bool { return has(before, hook) && !has(after, hook) }
	if before.DeletionTimestamp == nil && after.DeletionTimestamp != nil {
		h.judgeDeletion()
	}
	if h.othersMarks.now && after.Annotations[clusterv1.MachineSkipRemediationAnnotation] != othersValue {
		h.violate(Marks, "Machine %s loses a shield that is not drydock's", h.name)
	}
	if j := h.keeper(); j != nil && loses(clusterv1.MachineSkipRemediationAnnotation) && h.claimOf(j).granted.Before(h.horizon()) {
		h.violate(Destruction, "Machine %s loses its shield while %s has its node", h.name, j.name)
	}
	if len(before.OwnerReferences) > len(after.OwnerReferences) {
		h.logf("drydock takes %s out of its MachineSet", h.name)
		if h.keeper() != nil {
			h.counts[keptMachines]++
		}
	}
	preDrain, preTerminate := loses(v1alpha1.PreDrainHookAnnotation), loses(v1alpha1.PreTerminateHookAnnotation)
	if !h.deleted.now || !preDrain && !preTerminate {
		return
	}
	h.logf("drydock takes a hook off %s", h.name)
	switch {
	case !after.Status.NodeRef.IsDefined():
	case h.keeper() != nil:
		h.violate(Destruction, "Machine %s is let go while %s has its node", h.name, h.keeper().name)
	case h.otherTool.always(h.deleted.since):
		h.violate(Destruction, "Machine %s is let go while another tool has its node", h.name)
	case h.pods > 0 && (h.podsSince.Before(h.deleted.since) || preTerminate && h.podsSince.Before(h.atPreTerminate)):
		h.violate(Destruction, "Machine %s is let go with pods on its node", h.name)
	}
}

// judgeDrained takes a write of a NodeMaintenance. Drained means that the power may be switched off.
func (c *cluster) judgeDrained(before, after *v1alpha1.NodeMaintenance) {
	j := c.job(after.Name)
	for _, n := range after.Status.Nodes {
		h := c.host(n.Name)
		if h == nil || n.Phase != v1alpha1.NodeDrained || j.stopped.now ||
			slices.ContainsFunc(before.Status.Nodes, func(old v1alpha1.MaintenanceNode) bool { return old.Name == n.Name && old.Phase == n.Phase }) {
			continue
		}
		c.logf("%s says that %s is Drained", j.name, h.name)
		switch m := h.machine(); {
		case !h.drains.ever(c.horizon()), h.drains.now && !h.emptied:
			c.violate(Destruction, "%s says that %s is Drained, and it has not been emptied", j.name, h.name)
		case h.keeper() != nil && !h.deleted.now && !h.othersMarks.ever(c.horizon()) && !has(m, clusterv1.MachineSkipRemediationAnnotation):
			c.violate(Destruction, "%s says that %s is Drained, and its Machine has no shield", j.name, h.name)
		}
	}
}
