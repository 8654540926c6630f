package check

import (
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// explanations follows each wait. Once that is older than Patience, it may not be silent for longer than Reaction.
func (j *judge) explanations() {
	type wait struct {
		since, explainedUntil time.Time
		counted, reported     bool
	}
	waits := map[string]*wait{}
	for i, w := range j.history[:len(j.history)-1] {
		until, current := j.history[i+1].at, w.waits()
		maps.DeleteFunc(waits, func(what string, _ *wait) bool {
			_, goesOn := current[what]
			return !goesOn
		})
		for what, explained := range current {
			if waits[what] == nil {
				waits[what] = &wait{since: w.at, explainedUntil: w.at}
			}
			s := waits[what]
			if explained {
				s.explainedUntil = until
			}
			if until.Sub(s.since) <= j.Patience {
				continue
			}
			if !s.counted {
				s.counted = true
				j.Tally.LongWaits++
			}
			if !s.reported && until.Sub(s.explainedUntil) > Reaction {
				s.reported = true
				j.report(Explanations, until, "%s has waited since %s, and no condition says why", what, s.since.Format(time.TimeOnly))
			}
		}
	}
}

// waits returns all that waits, and whether it says why.
func (w *world) waits() map[string]bool {
	waits := map[string]bool{}
	for name, m := range w.machines {
		if m.DeletionTimestamp != nil && (metav1.HasAnnotation(m.ObjectMeta, preDrainHook) || metav1.HasAnnotation(m.ObjectMeta, preTerminateHook)) {
			// Past the first hook, the wait may be Cluster API's.
			drained := !metav1.HasAnnotation(m.ObjectMeta, preDrainHook) && says(m.Status.Conditions, clusterv1.MachineDeletingCondition, metav1.ConditionTrue)
			waits["the deletion of Machine "+name] = drained || says(m.Status.Conditions, domain+"Drained", metav1.ConditionFalse)
		}
	}
	for name, m := range w.maintenances {
		if m.active() && m.Spec.Stage == drain && !meta.IsStatusConditionTrue(m.Status.Conditions, "Drained") {
			waits["NodeMaintenance "+name] = saysWhy(m.Status.Conditions)
		}
	}
	for name, d := range w.drains {
		if !d.drained() {
			waits["NodeDrain "+name] = saysWhy(d.Status.Conditions)
		}
	}
	for name, c := range w.clusters {
		if w.upgradePending(c) {
			waits[fmt.Sprintf("the upgrade of Cluster %s to %s", name, c.Spec.Topology.Version)] = says(c.Status.Conditions, domain+"RolloutHeld", metav1.ConditionTrue) ||
				says(c.Status.Conditions, clusterv1.ClusterTopologyReconciledCondition, metav1.ConditionFalse)
		}
	}
	return waits
}

func saysWhy(conditions []metav1.Condition) bool {
	return says(conditions, "Drained", metav1.ConditionFalse) || says(conditions, "Blocked", metav1.ConditionTrue)
}

func says(conditions []metav1.Condition, conditionType string, status metav1.ConditionStatus) bool {
	c := meta.FindStatusCondition(conditions, conditionType)
	return c != nil && c.Status == status && c.Reason != "" && c.Message != ""
}
