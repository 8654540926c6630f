// Package scheduler is the one decision per cluster. From everything that is known of it, a pure function
// works out which nodes are granted what, which Machines are released, and what the status says of that.
package scheduler

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/workload/sources"
)

// Input is everything that is known of a cluster that is not paused. Decide changes none of it.
type Input struct {
	Now time.Time
	inventory.Objects
	// Policies are those of the cluster's namespace.
	Policies     []v1alpha1.MaintenancePolicy
	Maintenances []v1alpha1.NodeMaintenance
	// Drains are the NodeDrains by node. Their specs must be the latest; their status may lag.
	Drains map[string]*v1alpha1.NodeDrain

	// Observed says whether Nodes and Foreign are current, and since when. If not, they are empty.
	Observed metav1.Condition
	Foreign  sources.Snapshot
	// Previous is the cluster's last status, which stands in for what cannot be seen now.
	Previous v1alpha1.ClusterMaintenanceStatus
}

// Output is what should be true of the cluster.
type Output struct {
	// Drains are the specs of all NodeDrains that should exist, by node.
	Drains map[string]v1alpha1.NodeDrainSpec
	// Desired lacks each node's Drain, which is known only once it is written.
	Desired desired.Cluster
	// Status is the ClusterMaintenance's, without observedBy and its conditions' times.
	Status v1alpha1.ClusterMaintenanceStatus
	// Conditions are drydock's conditions for the Cluster and its groups. Those that are not listed stay
	// as they are.
	Conditions map[Object][]metav1.Condition

	// NeedsLiveRead is whether acting on this takes a node out of service, gives one back, lets a Machine go
	// or takes one out of its group. That must not be done from a stale cache.
	NeedsLiveRead bool
	// Finished is whether the cluster is no longer managed, and nothing of drydock's is left on its
	// nodes and Machines.
	Finished bool
	// Next is when time alone may change the decision, or zero.
	Next time.Time
}

// Object is the kind and name of a Cluster or of one of its groups.
type Object struct{ Kind, Name string }

// Decide returns what should be true of a cluster.
func Decide(in Input) Output {
	clock := &clock{now: in.Now}
	inv := inventory.New(in.Objects)
	scope := scopeOf(in)

	// Who wants which node, and what they have already.
	nodes := joinNodes(inv, in.Drains, scope)
	maintenances := activeMaintenances(in.Maintenances, scope)
	active := append(requestNodes(nodes, maintenances, scope, clock), noteForeign(nodes, in.Foreign, in.Previous, scope)...)
	notePlanned(nodes, in.Maintenances)
	nodes.advance(clock)

	// Which Machines may go, and whose turn it is.
	hold := clusterHold(scope, active, clock)
	deletions := gateMachines(inv, nodes, &holds{cluster: hold}, active, scope, clock)
	stopMaintenances(maintenances, inv, nodes, deletions, scope, clock)
	grant(nodes, maintenances, inv, scope, clock)

	// What follows from that.
	out := Output{Drains: nodes.drainSpecs(in.Cluster.Name)}
	// Cluster API's objects have drydock's conditions until the last node is back.
	reporting := scope.managed || len(out.Drains) > 0 && scope.isObserved() && in.Cluster.DeletionTimestamp.IsZero()
	out.Desired = desired.Cluster{
		Nodes:    desiredNodes(nodes, scope),
		Machines: desiredMachines(inv, nodes, deletions, reporting, scope, clock),
	}
	groups := countGroups(inv, nodes, deletions, scope)
	out.Status = status(in, inv, groups, active, hold, heldMachines(deletions, clock), scope)
	out.Conditions = conditions(inv, groups, out.Status, reporting)
	out.NeedsLiveRead = nodes.anyActionChanges() || anyMachineGoes(inv, out.Desired.Machines)
	out.Finished = !scope.managed && scope.isObserved() && len(out.Drains) == 0 && isClean(in.Objects)
	out.Next = clock.next
	return out
}
