package node

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/marks"
	"github.com/capi-drydock/drydock/internal/text"
	"github.com/capi-drydock/drydock/internal/verdict"
)

// wanted returns what a verdict puts on its Node. surge is whether the node may have surged pods.
func wanted(v verdict.Node, terms drain.Terms, surge bool) marks.Wanted {
	return marks.Wanted{
		Action: action(v), StartedAt: terms.StartedAt, KeepCordon: v.KeepCordon, ForGood: terms.ForMachine,
		Surge: surge, Exclude: terms.LoadBalancerDelay() > 0, Shield: v.Shield, Taints: v.Taints,
	}
}

// nodeConditions returns what tools in the workload cluster are told of a node's NodeMaintenances.
func nodeConditions(v verdict.Node, drained bool) (conditions []corev1.NodeCondition) {
	var waiting, active, draining []string
	for _, r := range requests(v) {
		switch {
		case r.Kind != v1alpha1.RequestNodeMaintenance:
		case r.Action == v1alpha1.ActionWait:
			waiting = append(waiting, r.Name)
		case r.Action == v1alpha1.ActionDrain:
			draining = append(draining, r.Name)
			fallthrough
		default:
			active = append(active, r.Name)
		}
	}
	by := func(names []string) string { return "NodeMaintenance " + text.List(names, 3) }
	if len(waiting) > 0 {
		conditions = append(conditions, marks.Condition(marks.MaintenancePlanned, true, "The node waits for its turn in "+by(waiting)))
	} else if v.Planned {
		conditions = append(conditions, marks.Condition(marks.MaintenancePlanned, true, "An Idle NodeMaintenance names the node"))
	}
	if len(active) > 0 {
		conditions = append(conditions, marks.Condition(marks.MaintenanceInProgress, true, "The node is out of service for "+by(active)))
	}
	if len(draining) > 0 {
		conditions = append(conditions,
			marks.Condition(marks.DrainInProgress, !drained, "The drain is for "+by(draining)),
			marks.Condition(marks.Drained, drained, "The drain is for "+by(draining)))
	}
	return conditions
}
