package maintenance

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// announceStep records Events for a step that has been stored. The node reconciler announces each drained node.
func (r *Reconciler) announceStep(m *v1alpha1.NodeMaintenance, s step) {
	if s.started {
		r.events.Eventf(m, nil, corev1.EventTypeNormal, "Started", "Start", "Chose %s: %s",
			text.Count(len(s.record.Nodes), "node"), text.List(s.record.Nodes, 3))
	}
	if len(s.refused) > 0 {
		r.events.Eventf(m, nil, corev1.EventTypeWarning, "NotPutBack", "PutBack",
			"Only a node that was skipped or given up can be put back, which %s was not", text.Clip(text.List(s.refused, 3), 800))
	}
	// The recorder folds Events that differ only in their message, so each kind gets one.
	nodes := map[state.CallbackType][]string{}
	for _, e := range s.happened {
		nodes[e.Type] = append(nodes[e.Type], e.Node)
	}
	if gaveUp := nodes[state.CallbackNodeGaveUp]; gaveUp != nil {
		r.events.Eventf(m, nil, corev1.EventTypeWarning, "GaveUp", "Drain", "Gave up on %s: the drain timed out", text.List(gaveUp, 3))
	}
	if nodes[state.CallbackDrained] != nil {
		r.events.Eventf(m, nil, corev1.EventTypeNormal, "Drained", "Drain", "No node is left to drain")
	}
	ending := "Giving the nodes back"
	if s.record != nil && s.record.EndedAt != nil {
		ending = "Ended by itself"
	}
	if nodes[state.CallbackCompleted] != nil {
		r.events.Eventf(m, nil, corev1.EventTypeNormal, "Completed", "End", "%s", ending)
	}
	if nodes[state.CallbackCancelled] != nil {
		r.events.Eventf(m, nil, corev1.EventTypeNormal, "Cancelled", "End", "%s", ending)
	}
}

// announceConditions records an Event for each condition that has turned bad, or has another cause.
func (r *Reconciler) announceConditions(m *v1alpha1.NodeMaintenance, previous []metav1.Condition) {
	for _, c := range m.Status.Conditions {
		var bad bool
		switch c.Type {
		case v1alpha1.BlockedCondition, v1alpha1.OverdueCondition:
			bad = c.Status == metav1.ConditionTrue
		case v1alpha1.CallbackDeliveredCondition:
			bad = c.Status == metav1.ConditionFalse && c.Reason != v1alpha1.DeliveringReason
		}
		if old := meta.FindStatusCondition(previous, c.Type); bad && (old == nil || old.Reason != c.Reason) {
			r.events.Eventf(m, nil, corev1.EventTypeWarning, c.Reason, "Report", "%s", c.Message)
		}
	}
}

// logChange logs a new phase, and each change in whether and why the maintenance is blocked, overdue or paused.
func logChange(ctx context.Context, previous, next v1alpha1.NodeMaintenanceStatus) {
	log := ctrl.LoggerFrom(ctx)
	if drained := meta.FindStatusCondition(next.Conditions, v1alpha1.DrainedCondition); drained != nil && previous.Phase != next.Phase {
		log.Info("NodeMaintenance changed its phase", "from", previous.Phase, "to", next.Phase, "reason", drained.Message)
	}
	for _, c := range next.Conditions {
		if c.Type != v1alpha1.BlockedCondition && c.Type != v1alpha1.OverdueCondition && c.Type != v1alpha1.PausedCondition {
			continue
		}
		old := meta.FindStatusCondition(previous.Conditions, c.Type)
		if old == nil && c.Status == metav1.ConditionTrue || old != nil && old.Reason != c.Reason {
			log.Info("NodeMaintenance changed a condition", "condition", c.Type, "status", c.Status, "reason", c.Reason, "message", c.Message)
		}
	}
}
