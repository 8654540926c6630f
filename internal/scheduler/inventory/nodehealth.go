package inventory

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/text"
)

// networkNotReady is how the kubelet begins its report of a runtime whose NetworkReady is false. The
// words after it are the runtime's own. With a second fault the kubelet writes "[one, two]" instead, so
// a message that begins this way has no other.
const networkNotReady = "container runtime network not ready:"

// plegAge is the part of the kubelet's messages that differs at each report.
var plegAge = regexp.MustCompile(`: pleg was last seen active [^,\]]*`)

// NodeReady reports whether a node exists and its Ready condition is true.
func NodeReady(node *corev1.Node) bool {
	return node != nil && condition(node, corev1.NodeReady).Status == corev1.ConditionTrue
}

// DownSinceBefore reports whether a node is not Ready, and stopped being so before t.
func DownSinceBefore(node *corev1.Node, t time.Time) bool {
	return !NodeReady(node) && condition(node, corev1.NodeReady).LastTransitionTime.Time.Before(t)
}

// outOfServiceTaints say that a node takes no pods for now. Any other taint may be there to reserve it for some.
var outOfServiceTaints = sets.New(
	corev1.TaintNodeOutOfService, corev1.TaintNodeNetworkUnavailable, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure,
	"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted",
)

// Unschedulable reports whether a node takes no new pods: it is cordoned, or has a taint that does the same.
func Unschedulable(node *corev1.Node) bool {
	return node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule && outOfServiceTaints.Has(t.Key)
	})
}

// WaitsForNetwork reports whether a node's only fault is that it has no network plugin.
func WaitsForNetwork(node *corev1.Node) bool {
	return lacksPlugin(condition(node, corev1.NodeReady)) && pressure(node) == ""
}

func lacksPlugin(ready corev1.NodeCondition) bool {
	return ready.Status == corev1.ConditionFalse && strings.HasPrefix(ready.Message, networkNotReady)
}

// NodeOperational returns a Machine's NodeOperational condition. node is nil when there is none.
func NodeOperational(machineHasNodeRef bool, node *corev1.Node) metav1.Condition {
	switch {
	case node == nil && machineHasNodeRef:
		return not(v1alpha1.NodeGoneReason, "The Machine's Node no longer exists")
	case node == nil:
		return not(v1alpha1.WaitingForNodeReason, "The Machine has no Node yet")
	}

	ready := condition(node, corev1.NodeReady)
	noPlugin := lacksPlugin(ready)
	switch {
	case ready.Status == "":
		return not(v1alpha1.NotReadyReason, "Node %s has not reported its status yet", node.Name)
	case ready.Status == corev1.ConditionUnknown:
		return not(v1alpha1.UnreachableReason, "Node %s is unreachable: its kubelet does not report", node.Name)
	case noPlugin && pressure(node) != "":
		return not(v1alpha1.NotReadyReason, "Node %s has %s, and no network plugin (CNI)", node.Name, pressure(node))
	case noPlugin:
		return not(v1alpha1.WaitingForNetworkReason, "Node %s waits only for its network plugin (CNI); check the plugin's pod on that node", node.Name)
	case ready.Status != corev1.ConditionTrue:
		return not(v1alpha1.NotReadyReason, "Node %s is not ready: %s", node.Name, cause(ready))
	}
	return metav1.Condition{Type: v1alpha1.CAPINodeOperationalCondition, Status: metav1.ConditionTrue, Reason: v1alpha1.ReadyReason}
}

func not(reason, format string, args ...any) metav1.Condition {
	return metav1.Condition{
		Type:    v1alpha1.CAPINodeOperationalCondition,
		Status:  metav1.ConditionFalse,
		Reason:  reason,
		Message: fmt.Sprintf(format, args...),
	}
}

func cause(ready corev1.NodeCondition) string {
	if ready.Message == "" {
		return "its kubelet gives no cause"
	}
	return text.Clip(plegAge.ReplaceAllString(ready.Message, ""), 512)
}

// pressure returns the first resource shortage of a node, which the kubelet leaves out of Ready.
func pressure(node *corev1.Node) corev1.NodeConditionType {
	for _, t := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		if condition(node, t).Status == corev1.ConditionTrue {
			return t
		}
	}
	return ""
}

func condition(node *corev1.Node, t corev1.NodeConditionType) corev1.NodeCondition {
	for _, c := range node.Status.Conditions {
		if c.Type == t {
			return c
		}
	}
	return corev1.NodeCondition{}
}
