package drain

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Budgets are a cluster's PodDisruptionBudgets, and what all of its drains together have taken from them.
// The zero value has none.
type Budgets struct {
	byName map[string]*Budget
	// byLabel files each budget under one label that its pods must have, so that finding a pod's budgets
	// does not take longer as its namespace grows.
	byLabel map[labelKey][]*Budget
}

// labelKey has no key for the budgets whose selectors require no single label.
type labelKey struct{ namespace, key, value string }

// NewBudgets indexes PodDisruptionBudgets, which must not be changed afterwards.
func NewBudgets(pdbs ...*policyv1.PodDisruptionBudget) *Budgets {
	b := &Budgets{}
	for _, pdb := range pdbs {
		b.Set(pdb, time.Time{})
	}
	return b
}

// Set adds or updates a budget, as seen at the given time. It reports whether the budget or its spec is new.
func (bs *Budgets) Set(pdb *policyv1.PodDisruptionBudget, now time.Time) bool {
	if b := bs.byName[Name(pdb)]; b != nil && b.pdb.UID == pdb.UID && b.pdb.Generation == pdb.Generation {
		b.observe(pdb, now)
		return false
	}
	bs.Delete(Name(pdb))
	selector, err := budgetSelector(pdb.Spec.Selector)
	if err != nil || pdb.Spec.Selector == nil {
		return true // The API server takes either for a budget without pods.
	}
	if bs.byName == nil {
		bs.byName, bs.byLabel = map[string]*Budget{}, map[labelKey][]*Budget{}
	}
	b := &Budget{name: Name(pdb), pdb: pdb, selector: selector, filed: bs.rarestLabel(pdb), seenAt: now}
	bs.byName[b.name] = b
	bs.byLabel[b.filed] = append(bs.byLabel[b.filed], b)
	return true
}

// budgetSelector does not validate plain labels again: an invalid one matches no pod anyway, and a dry run reads thousands.
func budgetSelector(s *metav1.LabelSelector) (labels.Selector, error) {
	if s != nil && len(s.MatchExpressions) == 0 {
		return labels.ValidatedSetSelector(s.MatchLabels), nil
	}
	return metav1.LabelSelectorAsSelector(s)
}

func (bs *Budgets) rarestLabel(pdb *policyv1.PodDisruptionBudget) labelKey {
	rarest := labelKey{namespace: pdb.Namespace}
	for key, value := range pdb.Spec.Selector.MatchLabels {
		k := labelKey{pdb.Namespace, key, value}
		if rarest.key == "" || cmp.Or(cmp.Compare(len(bs.byLabel[k]), len(bs.byLabel[rarest])), cmp.Compare(key, rarest.key)) < 0 {
			rarest = k
		}
	}
	return rarest
}

// Delete removes the budget of the given namespace/name.
func (bs *Budgets) Delete(name string) {
	b := bs.byName[name]
	if b == nil {
		return
	}
	delete(bs.byName, name)
	bs.byLabel[b.filed] = slices.DeleteFunc(bs.byLabel[b.filed], func(other *Budget) bool { return other == b })
	if len(bs.byLabel[b.filed]) == 0 {
		delete(bs.byLabel, b.filed)
	}
}

// governing returns the budgets that the API server would consult before it evicts a pod, by name.
func (bs *Budgets) governing(pod *corev1.Pod) []*Budget {
	if len(bs.byName) == 0 || IsFinished(pod) || isTerminating(pod) || pod.Status.Phase == corev1.PodPending {
		return nil
	}
	var found []*Budget
	search := func(k labelKey) {
		for _, b := range bs.byLabel[k] {
			if b.selector.Matches(labels.Set(pod.Labels)) {
				found = append(found, b)
			}
		}
	}
	search(labelKey{namespace: pod.Namespace})
	for key, value := range pod.Labels {
		search(labelKey{pod.Namespace, key, value})
	}
	slices.SortFunc(found, func(a, b *Budget) int { return cmp.Compare(a.name, b.name) })
	return found
}

// KeepsOneServing reports whether a budget keeps a pod and all of its siblings from being evicted together.
func (bs *Budgets) KeepsOneServing(pod *corev1.Pod) bool {
	return slices.ContainsFunc(bs.governing(pod), func(b *Budget) bool { return b.pdb.Status.DesiredHealthy > 0 })
}
