package state

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// ShieldAnnotation keeps the cluster autoscaler from removing a node.
const ShieldAnnotation = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

const (
	marksVersion = 1
	on           = "true"
)

// WantedMarks is all that drydock wants on a Node, but for conditions. The zero value is nothing.
type WantedMarks struct {
	// Action and StartedAt are the node's grant. Cordon and Drain cordon it.
	Action    v1alpha1.Action
	StartedAt *metav1.Time
	// KeepCordon keeps a cordon of drydock's, and causes none.
	KeepCordon bool
	// Permanent means that the node will not come back, so that its cordon and its exclusion from load
	// balancers are never lifted.
	Permanent bool
	// Surge means that pods may be released from their ReplicaSets, or have not all been given back.
	// The grant stays on record meanwhile, which keeps the NodeDrain from going.
	Surge bool
	// Exclude takes the node out of external load balancers.
	Exclude bool
	Shield  bool
	Taints  []corev1.Taint
}

// ApplyMarks returns a copy of a Node with what is wanted, and with all else that drydock did to it undone.
func ApplyMarks(node *corev1.Node, w WantedMarks, now time.Time) *corev1.Node {
	out, old := node.DeepCopy(), ReadMarks(node)
	m := Marks{Surge: w.Surge}

	granted := w.Action == v1alpha1.ActionCordon || w.Action == v1alpha1.ActionDrain
	switch {
	case granted:
		m.Action, m.StartedAt = w.Action, w.StartedAt
		m.Cordon = old.Cordon || !node.Spec.Unschedulable
		out.Spec.Unschedulable = true
	case old.Cordon && w.KeepCordon:
		m.Cordon = node.Spec.Unschedulable
	case old.Cordon:
		out.Spec.Unschedulable = false
	}
	if w.Surge && !granted {
		m.Action, m.StartedAt = old.Action, old.StartedAt
	}

	wasExcluded := isExcluded(node)
	m.Shield = override(&out.Annotations, ShieldAnnotation, old.Shield, w.Shield, node.Annotations[ShieldAnnotation] == on)
	m.Exclusion = override(&out.Labels, corev1.LabelNodeExcludeBalancers, old.Exclusion, w.Exclude, wasExcluded)
	if w.Exclude {
		if m.ExcludedAt = old.ExcludedAt; m.ExcludedAt == nil || !wasExcluded {
			// Times are stored in whole seconds, and the label has yet to be written: err on the late side.
			m.ExcludedAt = new(metav1.NewTime(now.Add(time.Second).Round(time.Second)))
		}
	}
	if w.Permanent {
		m.Cordon, m.Exclusion = false, nil
	}
	out.Spec.Taints = withTaints(out.Spec.Taints, w.Taints)

	if m == (Marks{}) {
		delete(out.Annotations, MarksAnnotation)
		return out
	}
	m.Version = marksVersion
	metav1.SetMetaDataAnnotation(&out.ObjectMeta, MarksAnnotation, encode(m))
	return out
}

// Unmark returns a copy of a Node with everything of drydock's undone, its conditions included, which take a
// write to the status of their own. If ReadMarks(node).Surge, give each of its pods to RestorePod first.
func Unmark(node *corev1.Node) *corev1.Node {
	out := ApplyMarks(node, WantedMarks{}, time.Time{})
	out.Status.Conditions = slices.DeleteFunc(out.Status.Conditions, IsOurCondition)
	return out
}

// isExcluded reads the label as load balancer controllers do: any value counts but one that means false.
func isExcluded(node *corev1.Node) bool {
	value, ok := node.Labels[corev1.LabelNodeExcludeBalancers]
	excluded, err := strconv.ParseBool(value)
	return ok && (excluded || err != nil)
}

// override turns a label or annotation on while it is wanted, takes that back afterwards, and returns
// what is then drydock's. A value that someone else has set since is theirs.
func override(values *map[string]string, key string, ours *Override, wanted, inEffect bool) *Override {
	value, present := (*values)[key]
	if value != on {
		ours = nil
	}
	switch {
	case wanted && inEffect:
		return ours
	case wanted:
		ours = &Override{}
		if present {
			ours.Prior = &value
		}
		if *values == nil {
			*values = map[string]string{}
		}
		(*values)[key] = on
		return ours
	case ours == nil:
	case ours.Prior != nil:
		(*values)[key] = *ours.Prior
	default:
		delete(*values, key)
	}
	return nil
}

func withTaints(current, wanted []corev1.Taint) []corev1.Taint {
	among := func(taints []corev1.Taint, t corev1.Taint) bool {
		return slices.ContainsFunc(taints, func(o corev1.Taint) bool { return o.MatchTaint(&t) && o.Value == t.Value })
	}
	out := slices.DeleteFunc(current, func(t corev1.Taint) bool { return IsOurTaint(t) && !among(wanted, t) })
	for _, t := range wanted {
		if !among(out, t) {
			out = append(out, t)
		}
	}
	return out
}
