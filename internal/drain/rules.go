package drain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// Rules are MachineDrainRules, ready for matching and in the order in which Cluster API tries them.
type Rules []rule

type rule struct {
	name     string
	behavior clusterv1.MachineDrainRuleDrainBehavior
	order    int32
	machines []selectorPair // The Machine's labels, and its Cluster's.
	pods     []selectorPair // The pod's labels, and its namespace's.
}

type selectorPair struct{ object, parent labels.Selector }

// NewRules reads all the MachineDrainRules of a Cluster's namespace. As in Cluster API, one that cannot be
// read is an error whichever Machines it is meant for.
func NewRules(items []clusterv1.MachineDrainRule) (Rules, error) {
	rules := make(Rules, 0, len(items))
	for i := range items {
		r, err := newRule(&items[i])
		if err != nil {
			return nil, fmt.Errorf("MachineDrainRule %s: %w", items[i].Name, err)
		}
		rules = append(rules, r)
	}
	slices.SortFunc(rules, func(a, b rule) int { return cmp.Compare(a.name, b.name) })
	return rules, nil
}

func newRule(item *clusterv1.MachineDrainRule) (rule, error) {
	r := rule{name: item.Name, behavior: item.Spec.Drain.Behavior}
	switch r.behavior {
	case clusterv1.MachineDrainRuleDrainBehaviorDrain:
		r.order = ptr.Deref(item.Spec.Drain.Order, 0)
	case clusterv1.MachineDrainRuleDrainBehaviorSkip, clusterv1.MachineDrainRuleDrainBehaviorWaitCompleted:
	default:
		return r, fmt.Errorf("unknown behavior %q", r.behavior)
	}
	var errs []error
	parse := func(s *metav1.LabelSelector) labels.Selector {
		if s == nil {
			return labels.Everything()
		}
		selector, err := metav1.LabelSelectorAsSelector(s)
		errs = append(errs, err)
		return selector
	}
	for _, s := range item.Spec.Machines {
		r.machines = append(r.machines, selectorPair{parse(s.Selector), parse(s.ClusterSelector)})
	}
	for _, s := range item.Spec.Pods {
		r.pods = append(r.pods, selectorPair{parse(s.Selector), parse(s.NamespaceSelector)})
	}
	return r, errors.Join(errs...)
}

// For returns the rules that apply to a Machine of a Cluster, given their labels. A node that has no
// Machine is taken for one without labels.
func (rules Rules) For(machine, cluster labels.Set) Rules {
	return slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return !matches(r.machines, machine, cluster) })
}

// NeedNamespaces reports whether any rule looks at the labels of namespaces.
func (rules Rules) NeedNamespaces() bool {
	return slices.ContainsFunc(rules, func(r rule) bool {
		return slices.ContainsFunc(r.pods, func(p selectorPair) bool { return !p.parent.Empty() })
	})
}

func (rules Rules) first(pod *corev1.Pod, namespace labels.Set) *rule {
	for i := range rules {
		if matches(rules[i].pods, pod.Labels, namespace) {
			return &rules[i]
		}
	}
	return nil
}

func matches(pairs []selectorPair, object, parent labels.Set) bool {
	return len(pairs) == 0 || slices.ContainsFunc(pairs, func(p selectorPair) bool {
		return p.object.Matches(object) && p.parent.Matches(parent)
	})
}
