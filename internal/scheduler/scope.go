package scheduler

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
)

// scope is the terms under which drydock works in a cluster.
type scope struct {
	cluster  *clusterv1.Cluster
	observed metav1.Condition
	now      time.Time
	// policies all apply to the cluster; rules are those that are enforced.
	policies, rules policy.Set
	// managed clusters are reported on. Enforced ones also get hooks, taints and holds.
	managed, enforced bool
	// followed is whether a later wave waits for the cluster's rollouts, and longestSoak the most that any asks of it.
	followed    bool
	longestSoak time.Duration
	// steps is set once the last step is known.
	steps *steps
}

// Managed reports whether a policy applies to a cluster, an active NodeMaintenance names it, or a later wave waits for it.
func Managed(in Input) bool { return scopeOf(in).managed }

func scopeOf(in Input) *scope {
	s := &scope{cluster: in.Cluster, observed: in.Observed, now: in.Now}
	s.longestSoak, s.followed = in.Fleet.Directory.Soak(client.ObjectKeyFromObject(in.Cluster))
	// Whatever drydock holds in a cluster that is being deleted would only keep it from going.
	if in.Cluster.DeletionTimestamp.IsZero() {
		s.policies = policy.For(in.Cluster, in.Policies)
		s.rules = s.policies.Enforced()
		// A Machine that drydock has deleted is seen through to its end, also when its maintenance is gone.
		working := slices.ContainsFunc(in.Maintenances, func(m v1alpha1.NodeMaintenance) bool { return state.IsActive(&m, in.Now) }) ||
			slices.ContainsFunc(in.Machines, func(m clusterv1.Machine) bool { return state.HasReplacement(&m) })
		s.enforced = hold.Enforced(s.policies, working)
		// A maintenance that is only announced holds nothing, but its cluster is watched, so that it starts on time.
		announced := slices.ContainsFunc(in.Maintenances, func(m v1alpha1.NodeMaintenance) bool { return state.IsOpen(&m, in.Now) })
		s.managed = s.enforced || len(s.policies) > 0 || announced || s.followed
	}
	return s
}

func (s *scope) isObserved() bool { return s.observed.Status == metav1.ConditionTrue }

func (s *scope) notObserved() *v1alpha1.Wait {
	return kube.Wait(v1alpha1.NotObservedReason, fmt.Sprintf("Cluster %s is not observed: %s", s.cluster.Name, s.observed.Message))
}

func (s *scope) holdFacts(policies policy.Set, active []v1alpha1.ActiveMaintenance) hold.Facts {
	facts := hold.Facts{Cluster: s.cluster, Policies: policies, Active: active}
	if !s.isObserved() {
		facts.Unobserved = s.observed.Message
	}
	return facts
}

// clusterHold returns the hold on the cluster's upgrades and rollouts, unless that is overridden.
func clusterHold(s *scope, active []v1alpha1.ActiveMaintenance, c *clock) hold.Hold {
	c.wakeAt(s.policies.Calendars().NextChange(c.now))
	if !s.enforced || c.overridden(s.cluster) {
		return hold.Hold{}
	}
	return hold.Of(s.holdFacts(s.rules, active), c.now).WithOpening(s.rules.Calendars().NextOpening(c.now), c.now)
}
