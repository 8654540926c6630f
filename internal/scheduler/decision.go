// Package scheduler is the one decision per cluster. From everything that is known of it, a pure function
// works out which nodes are granted what, which Machines are released, and what all of that is called.
package scheduler

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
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
	// Verdicts lack each node's Drain, which is known only once it is written.
	Verdicts desired.Cluster
	// Status is the ClusterMaintenance's, without observedBy and its conditions' times.
	Status v1alpha1.ClusterMaintenanceStatus
	// Conditions are drydock's conditions for the Cluster and its groups. Those that are not listed stay
	// as they are.
	Conditions map[Object][]metav1.Condition

	// Consequential is whether acting on this takes a node out of service, gives one back or lets a
	// Machine go. That must not be done from a stale cache.
	Consequential bool
	// Finished is whether the cluster is no longer managed, and nothing of drydock's is left on its
	// nodes and Machines.
	Finished bool
	// Next is when time alone may change the decision, or zero.
	Next time.Time
}

// Object is the kind and name of a Cluster or of one of its groups.
type Object struct{ Kind, Name string }

// pass is one run of Decide.
type pass struct {
	Input
	out Output
	inv *inventory.Inventory

	// policies all apply to the cluster; rules are those that are enforced.
	policies, rules policy.Set
	// managed clusters are reported on. Enforced ones also get hooks, taints and holds.
	managed, enforced, observed bool

	maintenances []*maintenance
	// hold is the cluster's, unless that is overridden.
	hold      hold.Hold
	nodes     map[string]*node
	deletions map[string]*deletion
}

// Decide returns what should be true of a cluster.
func Decide(in Input) Output {
	p := &pass{Input: in, inv: inventory.New(in.Objects), observed: in.Observed.Status == metav1.ConditionTrue}
	p.scope()
	p.gatherNodes()
	p.gatherMaintenance()
	p.decideHold()

	p.gatherDeletions()
	p.carryOver()
	p.grant()

	p.writeDrains()
	p.judgeNodes()
	p.judgeMachines()
	p.report()
	return p.out
}

// Managed reports whether a policy applies to a cluster or an active NodeMaintenance names it.
func Managed(in Input) bool {
	p := &pass{Input: in}
	p.scope()
	return p.managed
}

func (p *pass) scope() {
	// Whatever drydock holds in a cluster that is being deleted would only keep it from going.
	if !p.Cluster.DeletionTimestamp.IsZero() {
		return
	}
	p.policies = policy.For(p.Cluster, p.Policies)
	p.rules = p.policies.Enforced()
	p.maintenances = activeMaintenances(p.Maintenances)
	p.enforced = hold.Enforced(p.policies, len(p.maintenances))
	p.managed = p.enforced || len(p.policies) > 0
}

func (p *pass) decideHold() {
	p.wake(p.policies.Calendars().NextChange(p.Now))
	if p.enforced && !p.overridden(p.Cluster) {
		p.hold = p.holdUnder(p.rules)
	}
}

func (p *pass) holdUnder(policies policy.Set) hold.Hold {
	facts := hold.Facts{Cluster: p.Cluster, Policies: policies, Active: p.out.Status.Active}
	if !p.observed {
		facts.Unobserved = p.Observed.Message
	}
	return hold.Of(facts, p.Now)
}

// overridden reports whether an object's holds are lifted, and has the decision made again when that ends.
func (p *pass) overridden(object metav1.Object) bool {
	until, overridden := policy.OverriddenUntil(object, p.Now)
	p.wake(until)
	return overridden
}

// passed reports whether t has come. If not, it has the decision made again then.
func (p *pass) passed(t time.Time) bool {
	p.wake(t)
	return !t.After(p.Now)
}

func (p *pass) wake(t time.Time) {
	if t.After(p.Now) {
		p.out.Next = policy.Earlier(p.out.Next, t)
	}
}

// stamp returns the present as the API stores it.
func (p *pass) stamp() *metav1.Time {
	return new(metav1.NewTime(p.Now).Rfc3339Copy())
}
