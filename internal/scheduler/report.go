package scheduler

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// The bounds of ClusterMaintenance's lists.
const (
	maxPolicies = 100
	maxGroups   = 2000
)

// report writes the ClusterMaintenance's status and the conditions on Cluster API's objects.
func (p *pass) report() {
	s := &p.out.Status
	s.Policies = p.policies[:min(len(p.policies), maxPolicies)].Names()
	if opening := p.rules.Calendars().NextOpening(p.Now); opening.After(p.Now) {
		s.NextOpening = new(metav1.NewTime(opening).Rfc3339Copy())
	}
	p.out.Conditions = map[Object][]metav1.Condition{}

	underMaintenance := keep(p.Cluster.Status.Conditions, v1alpha1.CAPIUnderMaintenanceCondition)
	waiting := keep(p.Cluster.Status.Conditions, v1alpha1.CAPIRolloutWaitingCondition)
	s.Groups = p.Previous.Groups
	if p.observed {
		underMaintenance = []metav1.Condition{p.clusterTally().condition(v1alpha1.CAPIUnderMaintenanceCondition)}
		waiting = p.reportGroups()
	}
	held := p.rolloutHeld()
	s.Conditions = []metav1.Condition{p.Observed, p.activeCondition(underMaintenance), held, p.waitingCondition(waiting), p.repair()}

	cluster := Object{clusterv1.ClusterKind, p.Cluster.Name}
	held.Type = v1alpha1.CAPIRolloutHeldCondition
	p.out.Conditions[cluster] = slices.Concat(underMaintenance, waiting, []metav1.Condition{held})
	if !p.reporting() {
		p.out.Conditions[cluster] = nil
		for _, g := range p.inv.Groups {
			p.out.Conditions[Object{g.Kind, g.Name}] = nil
		}
	}
	p.out.Finished = !p.managed && p.observed && len(p.out.Drains) == 0 &&
		!slices.ContainsFunc(p.Nodes, state.IsMarked) && !reportedOn(p.Deployments) && !reportedOn(p.Sets) && !reportedOn(p.Pools) &&
		!slices.ContainsFunc(p.inv.Machines, func(m *inventory.Machine) bool { return Touched(m.Machine) })
}

// Touched reports whether anything of drydock's is on a Machine.
func Touched(m *clusterv1.Machine) bool {
	_, preDrain := m.Annotations[v1alpha1.PreDrainHookAnnotation]
	_, preTerminate := m.Annotations[v1alpha1.PreTerminateHookAnnotation]
	return preDrain || preTerminate || m.Annotations[clusterv1.MachineSkipRemediationAnnotation] == v1alpha1.OwnerValue ||
		slices.ContainsFunc(m.Status.Conditions, isOurs)
}

// reportedOn reports whether any of some groups has a condition of drydock's. A paused one keeps them.
func reportedOn[T any, P interface {
	*T
	GetConditions() []metav1.Condition
}](groups []T) bool {
	for i := range groups {
		if slices.ContainsFunc(P(&groups[i]).GetConditions(), isOurs) {
			return true
		}
	}
	return false
}

func isOurs(c metav1.Condition) bool { return kube.IsOurCondition(c.Type) }

// reportGroups counts each group, and returns the condition of the first whose rollout waits.
func (p *pass) reportGroups() (firstWaiting []metav1.Condition) {
	var groups []v1alpha1.Group
	for _, g := range p.inv.Groups {
		t := p.groupTally(g)
		conditions := []metav1.Condition{t.condition(v1alpha1.CAPIUnderMaintenanceCondition)}
		if c := p.rolloutWaiting(g); c != nil {
			conditions = append(conditions, *c)
			if firstWaiting == nil {
				firstWaiting = []metav1.Condition{*c}
			}
		}
		p.out.Conditions[Object{g.Kind, g.Name}] = conditions
		if len(groups) == maxGroups || g.Kind == inventory.KindSet && g.Replicas == 0 && len(g.Machines) == 0 {
			continue
		}
		protection := v1alpha1.ProtectionFull
		if (g.Kind == inventory.KindPool || g == p.inv.ControlPlane) && len(g.Machines) == 0 {
			protection = v1alpha1.ProtectionUpgradeOnly
		}
		groups = append(groups, v1alpha1.Group{
			Kind: g.Kind, Name: g.Name, Replicas: g.Replicas, Protection: protection,
			Planned: t.planned, UnderMaintenance: t.underMaintenance, Drained: t.drained, Waiting: p.waiting(g),
		})
	}
	p.out.Status.Groups = groups
	return firstWaiting
}

// activeCondition is the Cluster's UnderMaintenance, which also counts an active request that has no node.
func (p *pass) activeCondition(ofCluster []metav1.Condition) metav1.Condition {
	c := kube.Condition("", false, v1alpha1.NoneReason, "")
	if p.observed {
		c = ofCluster[0]
	}
	if active := p.out.Status.Active; len(active) > 0 && c.Status != metav1.ConditionTrue {
		c = kube.Condition("", true, v1alpha1.MaintenanceReason, text.Count(len(active), "active request"))
	}
	c.Type = v1alpha1.UnderMaintenanceCondition
	return c
}

func (p *pass) waitingCondition(ofCluster []metav1.Condition) metav1.Condition {
	if len(ofCluster) == 0 {
		return kube.Condition(v1alpha1.RolloutWaitingCondition, false, v1alpha1.NoneReason, "")
	}
	return kube.Condition(v1alpha1.RolloutWaitingCondition, true, ofCluster[0].Reason, ofCluster[0].Message)
}

func (p *pass) rolloutHeld() metav1.Condition {
	condition := func(held bool, reason, message string) metav1.Condition {
		return kube.Condition(v1alpha1.RolloutHeldCondition, held, reason, message)
	}
	if p.hold.Held() {
		return condition(true, p.hold.Reason, p.holdMessage(p.hold))
	}
	if until, overridden := policy.OverriddenUntil(p.Cluster, p.Now); overridden && p.enforced {
		return condition(false, v1alpha1.OverriddenReason, fmt.Sprintf("%s lifts all holds until %s", v1alpha1.SkipHoldUntilAnnotation, text.Time(until)))
	}
	if len(p.policies) > len(p.rules) {
		return condition(false, v1alpha1.ObserveOnlyReason, p.wouldDo())
	}
	return condition(false, v1alpha1.NotHeldReason, "")
}

func (p *pass) holdMessage(h hold.Hold) string {
	switch opening := p.rules.Calendars().NextOpening(p.Now); {
	case opening.IsZero():
		return h.Message + "; no opening is in sight: the policies' windows never overlap"
	case opening.After(p.Now):
		return h.Message + "; the next opening is " + text.Time(opening)
	default:
		return h.Message
	}
}

// wouldDo says what would be different if the policies that only observe were enforced.
func (p *pass) wouldDo() string {
	message := "in mode Enforce, upgrades and rollouts would go on"
	if h := p.holdUnder(p.policies); h.Held() {
		message = "in mode Enforce, upgrades and rollouts would be held: " + h.Message
	}
	outdated := 0
	for _, n := range p.nodes {
		if n.Outdated {
			outdated++
		}
	}
	if effect := p.policies.OutdatedEffect(); outdated > 0 && effect != "" {
		message += fmt.Sprintf("; %s would have the taint %s:%s", text.Count(outdated, "node"), v1alpha1.OutdatedTaint, effect)
	}
	return message
}

// repair sets the hooks that yield, and returns ScaleBlocked.
func (p *pass) repair() metav1.Condition {
	var repair hold.Repair
	if p.hold.Held() {
		repair = hold.RepairOf(p.inv, p.observed)
	}
	p.out.Status.Yields = repair.Yields
	if repair.Stuck != "" {
		return kube.Condition(v1alpha1.ScaleBlockedCondition, true, v1alpha1.UpgradeHeldReason, repair.Stuck)
	}
	return kube.Condition(v1alpha1.ScaleBlockedCondition, false, v1alpha1.NotBlockedReason, "")
}
