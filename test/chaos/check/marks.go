package check

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

const (
	// othersPrefix begins the annotation by which a Node tells that a Mark on it is not drydock's.
	othersPrefix = "chaos.example/"
	othersTaint  = othersPrefix + "dedicated"
	shield       = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// Mark is something that others put on a Node, and that drydock could take for its own.
type Mark struct {
	Name string
	has  func(*corev1.Node) bool
	put  func(*corev1.Node)
	// overridden marks may be covered by drydock's for a while, and must be back in the end.
	overridden bool
	// final marks stay on the Node of a Machine that is gone. Cluster API gives up on deleting one after a while.
	final bool
}

// The Marks.
var (
	Cordon = Mark{
		Name: "cordon", final: true,
		has: func(n *corev1.Node) bool { return n.Spec.Unschedulable },
		put: func(n *corev1.Node) { n.Spec.Unschedulable = true },
	}
	Taint = Mark{
		Name: "taint",
		has: func(n *corev1.Node) bool {
			return slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == othersTaint })
		},
		put: func(n *corev1.Node) {
			n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: othersTaint, Effect: corev1.TaintEffectPreferNoSchedule})
		},
	}
	Exclusion = Mark{
		Name: "load-balancer-exclusion", final: true,
		has: func(n *corev1.Node) bool { return metav1.HasLabel(n.ObjectMeta, corev1.LabelNodeExcludeBalancers) },
		put: func(n *corev1.Node) {
			metav1.SetMetaDataLabel(&n.ObjectMeta, corev1.LabelNodeExcludeBalancers, "true")
		},
	}
	Shield         = shieldMark("autoscaler-shield", "true", false)
	DisabledShield = shieldMark("disabled-autoscaler-shield", "false", true)

	allMarks = []Mark{Cordon, Taint, Exclusion, Shield, DisabledShield}
)

func shieldMark(name, value string, overridden bool) Mark {
	return Mark{
		Name: name, overridden: overridden,
		has: func(n *corev1.Node) bool { return n.Annotations[shield] == value },
		put: func(n *corev1.Node) {
			if !metav1.HasAnnotation(n.ObjectMeta, shield) {
				metav1.SetMetaDataAnnotation(&n.ObjectMeta, shield, value)
			}
		},
	}
}

// Put puts the mark on a Node for good. It does nothing if the place is taken: nobody could tell whose it is then.
func (m Mark) Put(node *corev1.Node) {
	if m.has(node) {
		return
	}
	m.put(node)
	m.Claim(node)
}

// Claim says that the mark which a Node has already is someone else's.
func (m Mark) Claim(node *corev1.Node) {
	if m.has(node) {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, othersPrefix+m.Name, "")
	}
}

func (m Mark) isOthers(node *corev1.Node) bool {
	return metav1.HasAnnotation(node.ObjectMeta, othersPrefix+m.Name)
}

// othersMarks does not wait for the end, by when a rollout may have taken the evidence away.
func (j *judge) othersMarks() {
	for i := 1; i < len(j.history); i++ {
		before, w := j.history[i-1], j.history[i]
		for name, node := range w.nodes {
			for _, m := range allMarks {
				if old := before.nodes[name]; old != nil && m.isOthers(old) && (!m.isOthers(node) || !m.overridden && m.has(old) && !m.has(node)) {
					j.report(Leftovers, w.at, "node %s lost someone else's %s", name, m.Name)
				}
			}
		}
		for name, m := range w.machines {
			if old := before.machines[name]; old != nil && hasOthersShield(old) && !hasOthersShield(m) {
				j.report(Leftovers, w.at, "Machine %s lost someone else's %s", name, clusterv1.MachineSkipRemediationAnnotation)
			}
		}
	}
}

func hasOthersShield(m *clusterv1.Machine) bool {
	value, set := m.Annotations[clusterv1.MachineSkipRemediationAnnotation]
	return set && value != ownValue
}

func isOurs(name string) bool {
	return strings.Contains(strings.ToLower(name), ownValue) && !strings.HasPrefix(name, "lab.")
}
