package dryrun

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/capi-drydock/drydock/internal/drain"
)

// antiAffinity is one term of a pod's required pod anti-affinity.
type antiAffinity struct {
	topologyKey string
	// selects reports whether the pod must keep away from another.
	selects func(Pod) bool
}

// antiAffinity leaves out terms that cannot be read, which the API server does not admit.
func (s *Snapshot) antiAffinity(pod Pod) (terms []antiAffinity) {
	for _, term := range drain.AntiAffinity(pod.Pod) {
		pods, podsErr := metav1.LabelSelectorAsSelector(term.LabelSelector)
		namespaces, namespacesErr := metav1.LabelSelectorAsSelector(term.NamespaceSelector)
		if podsErr != nil || namespacesErr != nil {
			continue
		}
		named := term.Namespaces
		if len(named) == 0 && term.NamespaceSelector == nil {
			named = []string{pod.Namespace}
		}
		terms = append(terms, antiAffinity{topologyKey: term.TopologyKey, selects: func(other Pod) bool {
			inScope := slices.Contains(named, other.Namespace) || term.NamespaceSelector != nil && namespaces.Matches(s.Namespaces[other.Namespace])
			return inScope && pods.Matches(labels.Set(other.Labels))
		}})
	}
	return terms
}

// joins reports whether two nodes are in one domain of the term.
func (t antiAffinity) joins(a, b *corev1.Node) bool {
	x, inA := a.Labels[t.topologyKey]
	y, inB := b.Labels[t.topologyKey]
	return inA && inB && x == y
}

// domain is the nodes that have one value of a label.
type domain struct{ key, value string }

// occupied returns the domains that a pod's anti-affinity closes to it, as the fitter has placed pods so far.
func (f *fitter) occupied(pod Pod) (closed []domain) {
	for _, term := range f.antiAffinity(pod) {
		for i := range f.hosts {
			h := &f.hosts[i]
			value, labelled := h.node.Labels[term.topologyKey]
			if labelled && !h.out && (slices.ContainsFunc(h.placed, term.selects) ||
				slices.ContainsFunc(h.pods, func(other Pod) bool { return term.selects(other) && isRunning(other) })) {
				closed = append(closed, domain{term.topologyKey, value})
			}
		}
	}
	return closed
}
