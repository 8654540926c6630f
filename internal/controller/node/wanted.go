package node

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// wanted returns what a desired state puts on its Node. surge is whether the node may have surged pods.
func wanted(v desired.Node, terms drain.Terms, surge bool) state.WantedMarks {
	return state.WantedMarks{
		Action: action(v), StartedAt: terms.StartedAt, KeepCordon: v.KeepCordon, Permanent: terms.ForMachine,
		Surge: surge, Exclude: terms.LoadBalancerDelay() > 0, Shield: v.Shield, Taints: v.Taints,
	}
}

// nodeConditions returns what tools in the workload cluster are told of a node's NodeMaintenances.
func nodeConditions(v desired.Node, drained bool) (conditions []corev1.NodeCondition) {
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
	switch {
	case len(waiting) > 0:
		conditions = append(conditions, state.NodeCondition(state.MaintenancePlanned, true, "The node waits for its turn in "+by(waiting)))
	case !v.ScheduledAt.IsZero():
		conditions = append(conditions, state.NodeCondition(state.MaintenancePlanned, true,
			"The node is scheduled for "+text.Time(v.ScheduledAt)+" in "+by([]string{v.ScheduledBy})))
	case v.Planned:
		conditions = append(conditions, state.NodeCondition(state.MaintenancePlanned, true, "An Idle NodeMaintenance names the node"))
	}
	if len(active) > 0 {
		conditions = append(conditions, state.NodeCondition(state.MaintenanceInProgress, true, "The node is out of service for "+by(active)))
	}
	if len(draining) > 0 {
		conditions = append(conditions,
			state.NodeCondition(state.DrainInProgress, !drained, "The drain is for "+by(draining)),
			state.NodeCondition(state.Drained, drained, "The drain is for "+by(draining)))
	}
	return conditions
}
