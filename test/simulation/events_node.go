package simulation

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/internal/state"
)

// othersValue is that of the shield which someone else puts on a Machine.
const othersValue = "theirs"

// onHost picks the node of an action.
func onHost(do func(*host, Event)) func(*world, *cluster, Event) {
	return func(_ *world, c *cluster, e Event) {
		if nodes := c.nodes(); len(nodes) > 0 {
			do(nodes[e.Pick%len(nodes)], e)
		}
	}
}

// until ends an event, unless its host is gone by then.
func (h *host) until(e Event, end func()) {
	h.after(e.For.duration(), func() {
		if h.exists() {
			end()
		}
	})
}

// endangersQuorum reports whether the host is a member of a control plane that has lost another.
func (h *host) endangersQuorum() bool {
	return h.isMember() && slices.ContainsFunc(h.hosts, func(other *host) bool { return other.isMember() && (other.faults > 0 || other.deleted.now) })
}

func deleteMachine(h *host, _ Event) {
	if !h.deleted.now && !h.endangersQuorum() {
		h.deleteMachine("by a person")
	}
}

func failNode(h *host, e Event) {
	if !h.endangersQuorum() {
		h.faults++
		h.until(e, func() { h.faults-- })
	}
}

func blockDrain(h *host, e Event) {
	h.logf("the pods of %s cannot be evicted for %ds", h.name, e.For)
	h.blocks++
	h.until(e, func() {
		h.blocks--
		h.leader.wakeNode(h.name)
	})
}

// latePod puts a pod that tolerates the cordon on an empty node.
func latePod(w *world, c *cluster, e Event) {
	if empty := slices.DeleteFunc(c.nodes(), func(h *host) bool { return h.pods > 0 || !h.isUp() }); len(empty) > 0 {
		h := empty[e.Pick%len(empty)]
		w.logf("a pod lands on %s", h.name)
		h.setPods(1)
	}
}

func otherTool(h *host, e Event) {
	if h.otherTool.now {
		return
	}
	set := func(active bool) {
		h.otherTool.set(active)
		h.leader.wakeCluster(h.cluster)
	}
	h.logf("another tool has %s for %ds", h.name, e.For)
	set(true)
	h.until(e, func() { set(false) })
}

// otherMarks has someone cordon and shield a node on which there are no such marks yet.
func otherMarks(h *host, e Event) {
	if node := h.node(); node.Spec.Unschedulable || has(node, state.ShieldAnnotation) || has(h.machine(), clusterv1.MachineSkipRemediationAnnotation) {
		return
	}
	set := func(marked bool) {
		h.othersMarks.set(marked)
		edit(&h.store, h.node(), func(n *corev1.Node) {
			metav1.SetMetaDataAnnotation(&n.ObjectMeta, state.ShieldAnnotation, "true")
			if n.Spec.Unschedulable = marked; !marked {
				delete(n.Annotations, state.ShieldAnnotation)
			}
		})
		edit(&h.store, h.machine(), func(m *clusterv1.Machine) {
			if metav1.SetMetaDataAnnotation(&m.ObjectMeta, clusterv1.MachineSkipRemediationAnnotation, othersValue); !marked {
				delete(m.Annotations, clusterv1.MachineSkipRemediationAnnotation)
			}
		})
	}
	h.logf("someone cordons and shields %s for %ds", h.name, e.For)
	set(true)
	h.until(e, func() { set(false) })
}
