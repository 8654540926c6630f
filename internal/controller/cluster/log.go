package cluster

import (
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

// logRequests logs each request for a node that has come, gone or been granted something else.
func logRequests(log logr.Logger, node string, before, after []v1alpha1.DrainRequest) {
	was, is := v1alpha1.NodeDrainSpec{Requests: before}, v1alpha1.NodeDrainSpec{Requests: after}
	for _, r := range after {
		switch last := was.Request(r.Kind, r.Name); {
		case last != nil && last.Action == r.Action:
		case r.Action == v1alpha1.ActionWait:
			log.Info("Queued request for node", "Node", node, string(r.Kind), r.Name)
		default:
			log.Info("Granted request for node", "Node", node, string(r.Kind), r.Name, "action", r.Action, "exemption", r.Exemption)
		}
	}
	for _, r := range before {
		if is.Request(r.Kind, r.Name) == nil {
			log.Info("Ended request for node", "Node", node, string(r.Kind), r.Name)
		}
	}
}

// logConditions logs each condition of the ClusterMaintenance whose status or reason has changed.
func logConditions(log logr.Logger, before, after []metav1.Condition) {
	for _, c := range after {
		last := meta.FindStatusCondition(before, c.Type)
		if last == nil && c.Status == metav1.ConditionTrue || last != nil && (last.Status != c.Status || last.Reason != c.Reason) {
			log.Info("Cluster changed state", "condition", c.Type, "status", c.Status, "reason", c.Reason, "message", c.Message)
		}
	}
}

// logProgress logs each step that has begun or ended, and each slot under maxClusters that was taken or given up.
func logProgress(log logr.Logger, before, after state.Progress) {
	if step := after.Step; step != nil {
		isNew := before.Step == nil || !before.Step.BeganAt.Equal(&step.BeganAt)
		if isNew {
			log.Info("Step began", "nodes", step.Nodes, "proven", !step.Unproven)
		}
		if step.EndedAt != nil && (isNew || before.Step.EndedAt == nil) {
			log.Info("Step ended", "nodes", step.Nodes)
		}
	}
	if before.HasSlot() != after.HasSlot() {
		log.Info("Changed whether the Cluster has a slot under maxClusters", "slot", after.HasSlot())
	}
}

// logChecks logs each check whose result has changed.
func logChecks(log logr.Logger, before, after []v1alpha1.CheckStatus) {
	for _, c := range after {
		if !slices.ContainsFunc(before, func(last v1alpha1.CheckStatus) bool {
			return last.Policy == c.Policy && last.Name == c.Name && last.Result == c.Result
		}) {
			log.Info("Check changed its result", "MaintenancePolicy", c.Policy, "check", c.Name, "result", c.Result, "message", c.Message)
		}
	}
}
