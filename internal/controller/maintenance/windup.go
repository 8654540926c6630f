package maintenance

import (
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

const (
	// nodesGrace is the longest that a deletion waits for its nodes. The NodeDrains outlive the
	// maintenance, and give the nodes back in any case.
	nodesGrace = 30 * time.Second
	// callbacksGrace is the longest that it waits for its receiver. The outbox goes with the object.
	callbacksGrace = 15 * time.Minute
)

// returning returns the nodes that a maintenance which has ended has not given back yet, by name.
func returning(v view) []string {
	if !controllerutil.ContainsFinalizer(v.m, v1alpha1.NodeMaintenanceFinalizer) {
		return nil
	}
	// A NodeDrain without requests does not say whose it was. The status does, unless it is full.
	wasOurs := func(node string) bool {
		return v.m.Status.Phase != v1alpha1.MaintenanceIdle && (len(v.m.Status.Nodes) == maxListed ||
			slices.ContainsFunc(v.m.Status.Nodes, func(n v1alpha1.MaintenanceNode) bool { return n.Name == node }))
	}
	var nodes []string
	for node, drain := range v.drains {
		if v.node(node).Request() != nil || len(drain.Spec.Requests) == 0 && !isGivenBack(drain) && wasOurs(node) {
			nodes = append(nodes, node)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// isGivenBack reports whether the node of a NodeDrain without requests has been uncordoned. It may not
// be Ready yet.
func isGivenBack(drain *v1alpha1.NodeDrain) bool {
	return drain.Status.ObservedGeneration == drain.Generation && drain.Status.Phase == v1alpha1.NodeReturning
}

// woundUp reports whether a maintenance without a record needs its finalizer no longer.
func woundUp(v view, d delivery) bool {
	if v.m.DeletionTimestamp.IsZero() {
		return len(returning(v)) == 0 && len(d.owed) == 0
	}
	nodesSettled := len(returning(v)) == 0 || v.trouble != nil || !v.now.Before(nodesDeadline(v.m))
	callbacksSettled := len(d.owed) == 0 || d.Failure != nil && d.Failure.Reason != v1alpha1.DeliveryFailedReason ||
		!v.now.Before(callbacksDeadline(v.m))
	return nodesSettled && callbacksSettled
}

// nodesDeadline returns when a deleted maintenance stops waiting for its nodes, or the zero time.
func nodesDeadline(m *v1alpha1.NodeMaintenance) time.Time {
	if m.DeletionTimestamp.IsZero() {
		return time.Time{}
	}
	return m.DeletionTimestamp.Add(nodesGrace)
}

// callbacksDeadline returns when a deleted maintenance goes at the latest, or the zero time. The time is
// counted from when drydock last stored something for it to say, in case drydock was down until then.
func callbacksDeadline(m *v1alpha1.NodeMaintenance) time.Time {
	if m.DeletionTimestamp.IsZero() {
		return time.Time{}
	}
	since := m.DeletionTimestamp.Time
	if owed := state.ReadOutbox(m); len(owed) > 0 && owed[len(owed)-1].At.After(since) {
		since = owed[len(owed)-1].At.Time
	}
	return since.Add(callbacksGrace)
}
