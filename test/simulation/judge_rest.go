package simulation

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

// unfinished says what keeps the fleet from being at rest, or returns "".
func (w *world) unfinished() string {
	for _, c := range w.clusters {
		for _, h := range c.hosts {
			if h.deleted.now {
				return fmt.Sprintf("Machine %s is not gone%s", h.name, says(h.machine().Status.Conditions, v1alpha1.CAPIDrainedCondition))
			}
		}
	}
	for _, o := range w.tables[drainKind] {
		return fmt.Sprintf("NodeDrain %s is left%s", o.GetName(), says(o.(*v1alpha1.NodeDrain).Status.Conditions, v1alpha1.DrainedCondition))
	}
	for _, j := range w.jobs {
		if j.isOpen() {
			return fmt.Sprintf("NodeMaintenance %s has not ended%s", j.name, says(j.object().Status.Conditions, v1alpha1.BlockedCondition))
		}
	}
	for _, c := range w.clusters {
		wanted := c.Members
		for _, g := range c.groups {
			wanted += g.replicas
		}
		if c.rolling.now || c.upgrade.running || len(c.hosts) != int(wanted) || slices.ContainsFunc(c.hosts, func(h *host) bool { return !h.isUp() }) {
			return fmt.Sprintf("%s is not as its specs say%s", c.name, says(c.object().Status.Conditions, v1alpha1.CAPIRolloutHeldCondition))
		}
	}
	if len(w.timers) > 0 || w.leader == nil {
		return "an event is under way"
	}
	return ""
}

func says(conditions []metav1.Condition, conditionType string) string {
	if c := meta.FindStatusCondition(conditions, conditionType); c != nil {
		return ", and says " + c.Reason + ": " + c.Message
	}
	return ""
}

// leftover names something of drydock's that is still in the fleet, or returns "".
func (w *world) leftover() string {
	isOurs := func(word string) bool { return strings.Contains(word, "drydock") }
	for k, table := range w.tables {
		for _, o := range table {
			var left bool
			switch o := o.(type) {
			case *v1alpha1.NodeMaintenance, *v1alpha1.NodeDrain, *v1alpha1.ClusterMaintenance:
				left = true
			case *corev1.Node:
				left = o.Spec.Unschedulable || len(o.Spec.Taints) > 0 || len(o.Annotations) > 0 || len(o.Status.Conditions) > 1
			case interface{ GetConditions() []metav1.Condition }:
				left = slices.ContainsFunc(o.GetConditions(), func(c metav1.Condition) bool { return isOurs(c.Type) })
			}
			for key, value := range o.GetAnnotations() {
				left = left || isOurs(key) || isOurs(value)
			}
			if left {
				return fmt.Sprintf("%s %s is left, or has a mark of drydock's", kind(k), o.GetName())
			}
		}
	}
	return ""
}

// judgeNode takes one of drydock's writes of the host's Node.
func (h *host) judgeNode(before, after *corev1.Node) {
	uncordons := before.Spec.Unschedulable && !after.Spec.Unschedulable
	if h.othersMarks.now && (uncordons || !has(after, state.ShieldAnnotation)) {
		h.violate(Marks, "node %s loses a cordon or a shield that is not drydock's", h.name)
	}
	if j := h.keeper(); uncordons && j != nil && h.claimOf(j).granted.Before(h.horizon()) {
		h.violate(Endings, "%s is uncordoned while %s has it", h.name, j.name)
	}
}
