package inventory

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The kubelet's words around those of each runtime's Status call.
const (
	noNetwork  = "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady message:Network plugin returns error: "
	containerd = noNetwork + "cni plugin not initialized"
	crio       = noNetwork + "No CNI configuration file in /etc/cni/net.d/. Has your network provider started?"
)

func node(ready corev1.ConditionStatus, message string, alsoTrue ...corev1.NodeConditionType) *corev1.Node {
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	for _, t := range alsoTrue {
		n.Status.Conditions = append(n.Status.Conditions, corev1.NodeCondition{Type: t, Status: corev1.ConditionTrue})
	}
	if ready != "" {
		n.Status.Conditions = append(n.Status.Conditions, corev1.NodeCondition{Type: corev1.NodeReady, Status: ready, Message: message})
	}
	return n
}

func TestOperational(t *testing.T) {
	for _, tc := range []struct {
		name            string
		nodeRef         bool
		node            *corev1.Node
		reason, message string
	}{
		{"no node yet", false, nil, "WaitingForNode", "no Node yet"},
		{"node deleted", true, nil, "NodeGone", "no longer exists"},
		{"ready", true, node("True", "kubelet is posting ready status"), "Ready", ""},
		{"ready under pressure", true, node("True", "", corev1.NodeDiskPressure), "Ready", ""},
		{"never reported", true, node("", ""), "NotReady", "has not reported"},
		{"unreachable", true, node("Unknown", "Kubelet stopped posting node status."), "Unreachable", "Node a"},
		{"unreachable while it lacked a plugin", true, node("Unknown", containerd), "Unreachable", "Node a"},
		{"containerd without a plugin", true, node("False", containerd), "WaitingForNetwork", "CNI"},
		{"CRI-O without a plugin", true, node("False", crio), "WaitingForNetwork", "CNI"},
		{"a comma in the runtime's words", true, node("False", noNetwork+"failed to load [a, b]"), "WaitingForNetwork", "CNI"},
		{"no plugin and no route", true, node("False", crio, corev1.NodeNetworkUnavailable), "WaitingForNetwork", "CNI"},
		{"another fault first", true, node("False", "[container runtime is down, "+containerd+"]"), "NotReady", "runtime is down"},
		{"another fault last", true, node("False", "["+crio+", CSINode is not yet initialized]"), "NotReady", "CSINode"},
		{"no plugin and a full disk", true, node("False", containerd, corev1.NodeDiskPressure), "NotReady", "DiskPressure"},
		{"shutting down", true, node("False", "node is shutting down"), "NotReady", "node is shutting down"},
		{"no message", true, node("False", ""), "NotReady", "no cause"},
		{"control characters", true, node("False", "a\x1b[2J\nb"), "NotReady", `a\x1b[2J\nb`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g := NewWithT(t)
			got := NodeOperational(tc.nodeRef, tc.node)
			g.Expect(got.Type).To(Equal("drydock.dev/NodeOperational"))
			g.Expect(got.Reason).To(Equal(tc.reason))
			g.Expect(got.Message).To(ContainSubstring(tc.message))
			g.Expect(got.Status == metav1.ConditionTrue).To(Equal(tc.reason == "Ready"))
			g.Expect(NodeReady(tc.node)).To(Equal(tc.reason == "Ready"))
		})
	}
}

func TestMessageDoesNotTickWithTheKubelets(t *testing.T) {
	after := func(age string) string {
		return NodeOperational(true, node("False",
			"[PLEG is not healthy: pleg was last seen active "+age+" ago; threshold is 3m0s, node is shutting down]")).Message
	}
	NewWithT(t).Expect([]string{after("3m4.2s"), after("1h7m0.001s")}).To(
		HaveEach("Node a is not ready: [PLEG is not healthy, node is shutting down]"))
}
