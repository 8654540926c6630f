package check

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// disruption counts the pods themselves each time that a healthy one is evicted, deleted, or loses its Node.
func (j *judge) disruption() {
	for i := 1; i < len(j.history); i++ {
		before, w := j.history[i-1], j.history[i]
		for uid, pod := range before.pods {
			if !before.healthy(uid) || w.present(uid) {
				continue
			}
			for _, budget := range w.podBudgets {
				if covers(budget, pod) {
					j.removal(i, pod, budget)
				}
			}
		}
	}
}

func (j *judge) removal(i int, pod *corev1.Pod, budget *policyv1.PodDisruptionBudget) {
	j.Tally.Removals++
	w := j.history[i]
	// The Eviction API goes by the budget's status, which learns of a failed pod a little later.
	seen := j.history[i : i+1]
	if evicted(w.pods[string(pod.UID)]) {
		seen = j.history.span(i, Reaction, 0)
	}
	var left int32
	for uid, other := range w.pods {
		if covers(budget, other) && w.present(uid) && seen.ever(func(w *world) bool { return w.healthy(uid) }) {
			left++
		}
	}
	if left >= budget.Status.DesiredHealthy {
		return
	}
	past := fmt.Sprintf("removing pod %s from node %s left PodDisruptionBudget %s with %d healthy pods of the %d it needs",
		pod.Name, pod.Spec.NodeName, budget.Name, left, budget.Status.DesiredHealthy)
	switch byTimeout, byName := j.forceByTimeout(i, pod.Spec.NodeName), j.forceByName(i, pod); {
	case byTimeout == liveForce || byName == liveForce:
		j.Tally.Forced++
	case byTimeout == staleForce:
		j.report(Destruction, w.at, "%s, on the timeout of a drain that had finished", past)
	case byName == staleForce:
		j.report(Destruction, w.at, "%s, on a force that was meant for another pod of that name", past)
	default:
		j.report(Disruption, w.at, "%s", past)
	}
}

// present reports whether a pod has neither been told to go nor lost its Node.
func (w *world) present(uid string) bool {
	pod := w.pods[uid]
	return pod != nil && pod.DeletionTimestamp == nil && w.nodes[pod.Spec.NodeName] != nil
}

func (w *world) healthy(uid string) bool {
	return w.present(uid) && slices.ContainsFunc(w.pods[uid].Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func evicted(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp != nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Reason == "EvictionByEvictionAPI"
	})
}

func covers(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	return err == nil && budget.Namespace == pod.Namespace && selector.Matches(labels.Set(pod.Labels))
}
