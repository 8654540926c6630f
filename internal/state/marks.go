package state

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// MarksAnnotation holds a Node's Marks as JSON.
const MarksAnnotation = "drydock.dev/marks"

// Marks say what drydock has done to a Node.
type Marks struct {
	Version int `json:"version"`
	// Action is what the node has been granted, if Cordon or Drain, and StartedAt when its drain began.
	// They restore a NodeDrain that was deleted by hand while drydock was down.
	Action    v1alpha1.Action `json:"action,omitempty"`
	StartedAt *metav1.Time    `json:"startedAt,omitempty"`
	// Cordon is whether the node's cordon is drydock's to lift.
	Cordon bool `json:"cordon,omitempty"`
	// Surge is whether pods on the node may have been released from their ReplicaSets.
	Surge bool `json:"surge,omitempty"`
	// Shield is set if the autoscaler's annotation is drydock's to take back, and Exclusion if the load
	// balancers' label is.
	Shield    *Override `json:"shield,omitempty"`
	Exclusion *Override `json:"exclusion,omitempty"`
	// ExcludedAt is when loadBalancerDelay began.
	ExcludedAt *metav1.Time `json:"excludedAt,omitempty"`
}

// Override is a label or annotation that drydock has set.
type Override struct {
	// Prior is the value that it had before, if any.
	Prior *string `json:"prior,omitempty"`
}

// ReadMarks returns a Node's marks. An annotation that cannot be read claims nothing.
func ReadMarks(node *corev1.Node) Marks {
	var m Marks
	if value, ok := node.Annotations[MarksAnnotation]; !ok || json.Unmarshal([]byte(value), &m) != nil {
		return Marks{}
	}
	return m
}

// IsMarked reports whether anything of drydock's is left on a Node.
func IsMarked(node *corev1.Node) bool {
	_, marked := node.Annotations[MarksAnnotation]
	return marked || slices.ContainsFunc(node.Spec.Taints, IsOurTaint) || slices.ContainsFunc(node.Status.Conditions, IsOurCondition)
}

// IsOurTaint reports whether a taint is drydock's.
func IsOurTaint(t corev1.Taint) bool {
	return t.Key == v1alpha1.OutdatedTaint || t.Key == v1alpha1.OutdatedNoScheduleTaint || t.Key == v1alpha1.MaintenanceTaint
}
