// Package scheduler is the one decision per cluster. From everything that is known of it, a pure function
// works out which nodes are granted what, which Machines are released, and what the status says of that.
package scheduler

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/scheduler/wave"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
	"github.com/capi-drydock/drydock/internal/workload/checks"
	"github.com/capi-drydock/drydock/internal/workload/sources"
)

// Input is everything that is known of a cluster that is not paused. Decide changes none of it.
type Input struct {
	Now time.Time
	inventory.Objects
	// Policies are those that reach the cluster's namespace.
	Policies     []v1alpha1.MaintenancePolicy
	Maintenances []v1alpha1.NodeMaintenance
	// Drains are the NodeDrains by node. Their specs must be the latest; their status may lag.
	Drains map[string]*v1alpha1.NodeDrain

	// Observed says whether Nodes and Foreign are current, and since when. If not, they are empty.
	Observed metav1.Condition
	Foreign  sources.Snapshot
	// Previous is the cluster's last status, which stands in for what cannot be seen now.
	Previous v1alpha1.ClusterMaintenanceStatus
	// Progress is what the last decision had to store.
	Progress state.Progress

	// Checks is what has been found out for the last decision's Order.
	Checks checks.Report
	// CheckAskedAt is when the present value of the Cluster's annotation drydock.dev/check was first seen.
	CheckAskedAt time.Time
	Fleet        wave.Fleet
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

	// Progress must be stored before anything else is acted on.
	Progress state.Progress
	// Order is what to find out for the next decision.
	Order      checks.Order
	ScaleDowns []ScaleDown

	// Standing is what later waves are told, and Awaits the earlier clusters whose standing matters now.
	Standing wave.Standing
	Awaits   []types.NamespacedName
	// InLine is whether the waves or maxClusters hold the cluster, and WantsSlot whether only a slot is missing.
	InLine, WantsSlot bool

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
	in.ReadAt = in.Now
	inv := inventory.New(in.Objects)
	clock.wakeAt(inv.ValidUntil)
	scope := scopeOf(in)

	// Who wants which node, and what they have already.
	nodes := joinNodes(inv, in.Drains, scope)
	maintenances := activeMaintenances(in.Maintenances, scope)
	active := append(requestNodes(nodes, maintenances, scope, clock), noteForeign(nodes, in.Foreign, in.Previous, scope, clock)...)
	notePlanned(nodes, in.Maintenances)
	nodes.advance(clock)

	// What holds them: the calendar and people, the waves before this cluster, and the last step.
	rollout := rolloutOf(inv, in.Progress.Step)
	asked := checkRequestOf(in)
	checks := checksOf(scope.policies, in.Checks, rollout.beforeUpgrade, asked.isOpen())
	results := checkStatuses(scope.policies, checks, in.Previous.Checks)
	waiting := nodes.waiting()
	scope.steps = stepsOf(in, inv, nodes, checks, rollout.pending || len(maintenances) > 0, scope, clock)
	holds := &holds{
		cluster: clusterHold(scope, active, clock), gated: scope.enforced && !clock.overridden(in.Cluster),
		place: placeOf(in, inv, rollout, scope, clock), steps: scope.steps, wayBack: wayBackOf(in.Progress, failingSince(results, checks, in.Progress.Step, scope), inv, scope),
	}
	holds.place.takeSlot(in, holds.cluster.Held() || holds.forUpgrade().stage > stepRunning, nodes.anyLeaving(), scope, clock)
	holds.retreat = holds.retreatHold(active, nodes, scope, clock)
	holds.spare(nodes)

	// Which Machines may go, and whose turn it is.
	deletions := gateMachines(inv, nodes, holds, active, scope, clock)
	stopMaintenances(maintenances, inv, nodes, deletions, scope, clock)
	domains := domainsOf(in.Progress.Domains, inv, nodes, holds.cluster.Held() || len(holds.place.causes) > 0, scope)
	grant(nodes, maintenances, inv, holds, domains, scope, clock)
	moves := moves(inv, deletions)
	holds.place.begin(moves && !holds.cluster.Held())

	// What follows from that.
	out := Output{Drains: nodes.drainSpecs(in.Cluster.Name)}
	// Cluster API's objects have drydock's conditions until the last node is back.
	reporting := scope.managed || len(out.Drains) > 0 && scope.isObserved() && in.Cluster.DeletionTimestamp.IsZero()
	out.Desired = desired.Cluster{
		Nodes:    desiredNodes(nodes, scope),
		Machines: desiredMachines(inv, nodes, deletions, reporting, scope, clock),
	}
	if scope.isObserved() && !holds.retreat.Held() {
		out.ScaleDowns = holds.wayBack.scaleDowns(inv, deletions)
	}

	// What is told, and what is remembered.
	hold, groups := holds.forStatus(rollout, waiting), countGroups(inv, nodes, deletions, scope)
	out.Status = status(in, inv, groups, active, hold, heldMachines(deletions, clock), domains.note(inv), scope)
	out.Status.Version, out.Status.Clearance = text.Clip(rollout.Lowest, 256), holds.clearance(in, rollout, scope)
	out.Status.Checks, out.Status.CheckedFor = results, asked.answer(checks, scope)
	out.Status.Rollout, out.Status.History = record(in, rollout, moves, hold, nodes, maintenances, deletions, scope, clock)
	out.Conditions = conditions(inv, groups, out.Status, reporting)

	standing := standingOf(in, inv, rollout, holds.place, scope.steps, scope, clock)
	out.Standing, out.Awaits, out.InLine, out.WantsSlot = standing.Standing, holds.place.awaits, len(holds.place.causes) > 0, holds.place.wantsSlot
	out.Order = scope.steps.order(holds.waitForChecks(rollout, waiting) || standing.needsChecks, asked.isOpen() || anyDryRun(in.Maintenances), asked.since)
	out.Progress = state.Progress{
		Step: scope.steps.last, FailedSets: holds.wayBack.names(), Domains: domains.stored(), Rollout: holds.place.rollout, Settled: standing.settled,
	}

	out.NeedsLiveRead = nodes.anyActionChanges() || anyMachineGoes(inv, out.Desired.Machines) || len(out.ScaleDowns) > 0
	out.Finished = !scope.managed && scope.isObserved() && len(out.Drains) == 0 && isClean(in.Objects)
	out.Next = clock.next
	return out
}
