package scheduler

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/text"
)

// staleAfter is how long Machines keep their last NodeOperational while the cluster is not observed, so
// that a short outage does not rewrite them all twice.
const staleAfter = 2 * time.Minute

func (p *pass) judgeNodes() {
	p.out.Verdicts.Nodes = make(map[string]desired.Node, len(p.nodes))
	for name, n := range p.nodes {
		var v desired.Node
		switch {
		case !p.observed:
			v.Suspended = p.notObserved()
		case n.paused():
			v.Suspended = machinePaused(n)
		default:
			v = desired.Node{
				WaitingFor: n.waitingFor(), Taints: p.taints(n), KeepCordon: len(n.foreign) > 0 || p.leaving(n),
				Shield: p.shielded(n), Planned: p.enforced && n.planned,
			}
		}
		p.out.Verdicts.Nodes[name] = v
	}
}

func (n *node) waitingFor() *v1alpha1.Wait {
	for _, c := range n.claims {
		if c.waitingFor != nil && c.Action != c.wants {
			return c.waitingFor
		}
	}
	switch {
	case n.returningSince == nil:
		return nil
	case n.marks.Cordon && len(n.foreign) > 0:
		return kube.Wait(v1alpha1.OtherMaintenanceReason, "the node stays cordoned for "+text.List(n.foreign, 3))
	case !n.Ready():
		return kube.Wait(v1alpha1.NodeNotReadyReason, "the node keeps its shield and its place in the budgets until it is Ready, or until "+
			text.Time(n.returningSince.Add(returnTimeout)))
	default:
		return nil
	}
}

func (p *pass) taints(n *node) []corev1.Taint {
	var taints []corev1.Taint
	if effect := p.rules.OutdatedEffect(); p.enforced && n.Outdated && effect != "" {
		taints = append(taints, corev1.Taint{Key: v1alpha1.OutdatedTaint, Effect: effect})
	}
	if n.action() == v1alpha1.ActionWait && n.inMaintenance(false) {
		taints = append(taints, corev1.Taint{Key: v1alpha1.MaintenanceTaint, Effect: corev1.TaintEffectPreferNoSchedule})
	}
	return taints
}

// untainted returns up to two of the nodes that could get pods and lack a taint that they should have.
func (p *pass) untainted() []string {
	var names []string
	for _, n := range p.nodes {
		if !n.Exists() || n.Object.Spec.Unschedulable || n.paused() {
			continue
		}
		lacks := func(t corev1.Taint) bool {
			return !slices.ContainsFunc(n.Object.Spec.Taints, func(has corev1.Taint) bool { return has.MatchTaint(&t) })
		}
		if slices.ContainsFunc(p.taints(n), lacks) {
			if names = append(names, n.Name); len(names) == 2 {
				break
			}
		}
	}
	return names
}

// shielded leaves out a node that only waits for its turn: it is in service, and is repaired if it fails.
func (p *pass) shielded(n *node) bool {
	returning := n.returningSince != nil && (p.observed || !p.passed(n.returningSince.Add(returnTimeout)))
	return n.inMaintenance(true) || returning || p.enforced && len(n.foreign) > 0
}

func (p *pass) judgeMachines() {
	p.out.Verdicts.Machines = make(map[string]desired.Machine, len(p.inv.Machines))
	for _, m := range p.inv.Machines {
		if annotations.HasPaused(m) {
			continue
		}
		v := desired.Machine{UID: m.UID, PreDrain: p.enforced, PreTerminate: p.enforced}
		// A shield stays while its reason cannot be seen. After clusterctl move, a Machine lacks its nodeRef at first.
		unknown := p.enforced && (!p.observed || !m.Status.NodeRef.IsDefined())
		v.Shield = m.Node != nil && p.shielded(p.nodes[m.Node.Name]) ||
			unknown && m.Annotations[clusterv1.MachineSkipRemediationAnnotation] == v1alpha1.OwnerValue
		if p.reporting() {
			v.Conditions = p.machineConditions(m)
		}
		if d := p.deletions[m.Name]; d != nil && p.enforced {
			p.judgeDeletion(d, &v)
		}
		if !v.PreDrain && has(m, v1alpha1.PreDrainHookAnnotation) {
			p.out.Consequential = true
		}
		p.out.Verdicts.Machines[m.Name] = v
	}
}

// reporting is whether Cluster API's objects get conditions: while managed, and until the last node is back.
func (p *pass) reporting() bool {
	return p.managed || len(p.out.Drains) > 0 && p.observed && p.Cluster.DeletionTimestamp.IsZero()
}

func (p *pass) machineConditions(m *inventory.Machine) []metav1.Condition {
	if p.observed {
		var n *node
		if m.Node != nil {
			n = p.nodes[m.Node.Name]
		}
		return []metav1.Condition{n.underMaintenance(), inventory.NodeOperational(m.Status.NodeRef.IsDefined(), m.NodeObject())}
	}
	conditions := keep(m.Status.Conditions, v1alpha1.CAPIUnderMaintenanceCondition)
	last := keep(m.Status.Conditions, v1alpha1.CAPINodeOperationalCondition)
	switch {
	case !m.Status.NodeRef.IsDefined():
		return append(conditions, inventory.NodeOperational(false, nil))
	case !p.passed(p.Observed.LastTransitionTime.Add(staleAfter)):
		return append(conditions, last...)
	default:
		return append(conditions, metav1.Condition{
			Type: v1alpha1.CAPINodeOperationalCondition, Status: metav1.ConditionUnknown, Reason: v1alpha1.NotObservedReason,
			Message: fmt.Sprintf("Cluster %s is not observed", p.Cluster.Name),
		})
	}
}

// keep returns the condition of a type, if there is one, as a wanted condition.
func keep(conditions []metav1.Condition, conditionType string) []metav1.Condition {
	if c := meta.FindStatusCondition(conditions, conditionType); c != nil {
		return []metav1.Condition{{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message}}
	}
	return nil
}

// judgeDeletion releases a deleting Machine's hooks, or says why not.
func (p *pass) judgeDeletion(d *deletion, v *desired.Machine) {
	say := func(drained bool, reason, message string) {
		v.Conditions = append(v.Conditions, kube.Condition(v1alpha1.CAPIDrainedCondition, drained, reason, message))
	}
	v.PreDrain, v.PreTerminate = d.preDrain, d.preTerminate
	switch c := d.claim; {
	case !d.preDrain && !d.preTerminate:
		v.Conditions = append(v.Conditions, keep(d.Status.Conditions, v1alpha1.CAPIDrainedCondition)...)
	case d.skip != nil:
		v.PreDrain, v.PreTerminate, v.SkipDrain = false, false, d.skip.Reason == v1alpha1.TimedOutReason
		say(false, d.skip.Reason, "released without waiting for a drain: "+d.skip.Message)
	case d.held:
		v.Conditions = append(v.Conditions, kube.Condition(v1alpha1.CAPIRolloutHeldCondition, true, p.hold.Reason, p.holdMessage(p.hold)))
		say(false, v1alpha1.HeldReason, fmt.Sprintf("the rollout is held: %s; %s on the Machine lets it go", p.hold.Message, v1alpha1.SkipHoldUntilAnnotation))
	case d.waitingFor != nil:
		say(false, d.waitingFor.Reason, d.waitingFor.Message)
	case !p.observed:
		say(false, v1alpha1.NotObservedReason, fmt.Sprintf("%s; the annotation %s lets the Machine go undrained",
			p.notObserved().Message, clusterv1.ExcludeNodeDrainingAnnotation))
	case c.Action != v1alpha1.ActionDrain:
		message := c.waitingFor.Message
		if len(c.waitingFor.SlotHolders) > 0 {
			message += " (held by " + text.List(c.waitingFor.SlotHolders, 3) + ")"
		}
		say(false, c.waitingFor.Reason, message)
	case c.node.drained() && equality.Semantic.DeepEqual(c.node.drain.Spec.Request(c.Kind, c.Name), &c.DrainRequest):
		// The last gate is kept until Cluster API is there, because pods can arrive while it waits for volumes.
		v.PreDrain = false
		v.PreTerminate = d.preTerminate && c.Hook != v1alpha1.HookPreTerminate
		say(true, string(v1alpha1.NodeDrained), fmt.Sprintf("Node %s is empty", c.node.Name))
	default:
		name := "NodeDrain " + v1alpha1.NodeDrainName(p.Cluster.Name, c.node.Name)
		if c.node.drain != nil && meta.IsStatusConditionTrue(c.node.drain.Status.Conditions, v1alpha1.BlockedCondition) {
			say(false, v1alpha1.BlockedReason, name+" is blocked: "+meta.FindStatusCondition(c.node.drain.Status.Conditions, v1alpha1.BlockedCondition).Message)
		} else {
			say(false, string(v1alpha1.NodeDraining), name+" is moving the node's pods")
		}
	}
}
