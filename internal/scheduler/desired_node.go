package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
	"github.com/capi-drydock/drydock/internal/text"
)

func desiredNodes(nodes nodeSet, s *scope) map[string]desired.Node {
	all := make(map[string]desired.Node, len(nodes))
	for name, n := range nodes {
		want := desired.Node{Suspended: suspension(n, s)}
		if want.Suspended == nil {
			want = desired.Node{
				WaitingFor: n.waitingFor(), Taints: n.taints(s), KeepCordon: n.life.KeepCordon, Shield: n.shield(s) && !n.isAlmostBack(), Planned: s.enforced && n.planned,
				ScheduledAt: n.scheduledAt, ScheduledBy: n.scheduledBy,
			}
			if n.Machine != nil && len(n.requests) > 0 {
				want.Machine = n.Machine.Name
			}
		}
		all[name] = want
	}
	return all
}

// shield is the state machine's answer, unless drydock only observes. A node still returns from its last maintenance.
func (n *node) shield(s *scope) bool {
	return n.life.Shield && (s.enforced || n.life.ReturningSince != nil)
}

// isAlmostBack reports whether a returning node lacks nothing but drydock's own edit of its Node.
func (n *node) isAlmostBack() bool {
	return n.life.ReturningSince != nil && n.facts.Health == lifecycle.Ready && !n.life.KeepCordon
}

func (n *node) waitingFor() *v1alpha1.Wait {
	for _, r := range n.requests {
		if r.waitingFor != nil && r.waits() {
			return r.waitingFor
		}
	}
	switch {
	case n.life.ReturningSince == nil:
		return nil
	case n.facts.Marks.Cordon && len(n.foreign) > 0:
		return kube.Wait(v1alpha1.OtherMaintenanceReason, "the node stays cordoned for "+text.List(names(n.foreign), 3))
	case n.facts.Health != lifecycle.Ready:
		return kube.Wait(v1alpha1.NodeNotReadyReason, "the node keeps its shield and its slot in the budgets until it is Ready, or until "+text.Time(n.life.ReturnBy))
	default:
		return nil
	}
}

func (n *node) taints(s *scope) []corev1.Taint {
	var taints []corev1.Taint
	if s.enforced && n.Outdated && !n.spared {
		effect := s.rules.OutdatedEffect()
		if effect != "" {
			taints = append(taints, corev1.Taint{Key: v1alpha1.OutdatedTaint, Effect: corev1.TaintEffectPreferNoSchedule})
		}
		if effect == corev1.TaintEffectNoSchedule {
			taints = append(taints, corev1.Taint{Key: v1alpha1.OutdatedNoScheduleTaint, Effect: effect})
		}
	}
	// A Machine's request comes last, so the first is a maintenance's if any is.
	if n.life.Action == v1alpha1.ActionWait && len(n.requests) > 0 && n.facts.Requests[0].Kind == v1alpha1.RequestNodeMaintenance {
		taints = append(taints, corev1.Taint{Key: v1alpha1.MaintenanceTaint, Effect: corev1.TaintEffectPreferNoSchedule})
	}
	return taints
}

// untainted returns up to two of the nodes that could get pods and lack a taint that they should have.
func untainted(nodes nodeSet, s *scope) []string {
	var found []string
	for _, n := range nodes {
		if !n.Exists() || n.Object.Spec.Unschedulable || n.paused() {
			continue
		}
		lacks := func(t corev1.Taint) bool {
			return !slices.ContainsFunc(n.Object.Spec.Taints, func(has corev1.Taint) bool { return has.MatchTaint(&t) })
		}
		if slices.ContainsFunc(n.taints(s), lacks) {
			if found = append(found, n.Name); len(found) == 2 {
				break
			}
		}
	}
	return found
}
