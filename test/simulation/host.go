package simulation

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

const podsPerNode = 2

// host is one machine with its kubelet and its pods. Its Machine and its Node have its name.
type host struct {
	*cluster
	name, zone, version, image string
	// group is nil for a member of the control plane.
	group *group

	// joinAt is when its Node registers, and joined whether it has.
	joinAt time.Time
	joined bool
	// faults counts what keeps it down: failures, and people who have switched it off.
	faults int
	down   fact
	boots  int

	pods int32
	// podsSince is when its pods came, and leaveAt when those that have been evicted are gone.
	podsSince, leaveAt time.Time
	// blocks counts the PodDisruptionBudgets that allow no eviction.
	blocks int

	// otherTool is whether another tool has it in maintenance, and othersMarks whether someone has cordoned and shielded it.
	otherTool, othersMarks fact

	deletion
	account
}

func (h *host) machine() *clusterv1.Machine { return get[*clusterv1.Machine](&h.tables, h.name) }
func (h *host) node() *corev1.Node          { return get[*corev1.Node](&h.tables, h.name) }
func (h *host) isMember() bool              { return h.group == nil }
func (h *host) isUp() bool                  { return h.joined && !h.down.now }

// step is the kubelet, and the scheduler that fills a node which is in service.
func (h *host) step() {
	if !h.joined {
		if h.deleted.now || !h.passed(h.joinAt) {
			return
		}
		h.join()
	}
	if isDown := h.faults > 0; isDown != h.down.now {
		h.down.set(isDown)
		h.logf("node %s is Ready: %t", h.name, !isDown)
		edit(&h.store, h.node(), h.setNodeStatus)
	}
	switch {
	case !h.leaveAt.IsZero() && h.passed(h.leaveAt):
		h.leaveAt = time.Time{}
		h.setPods(0)
	case h.pods == 0 && h.isUp() && !h.deleted.now && !h.node().Spec.Unschedulable && h.roll(4, "stays empty", h.name) > 0:
		h.setPods(podsPerNode)
	}
}

func (h *host) join() {
	h.joined = true
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.name, Labels: map[string]string{clusterv1.ClusterNameLabel: h.cluster.name, zoneLabel: h.zone}}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady}}
	h.setNodeStatus(node)
	h.put(node)
	if !h.joinAt.IsZero() {
		h.logf("node %s joins", h.name)
	}
}

func (h *host) setNodeStatus(node *corev1.Node) {
	node.Status.NodeInfo = corev1.NodeSystemInfo{KubeletVersion: h.version, BootID: fmt.Sprint("boot", h.boots)}
	ready := &node.Status.Conditions[0]
	if ready.Status, ready.LastTransitionTime = corev1.ConditionTrue, stamp(); h.down.now {
		ready.Status = corev1.ConditionUnknown
	}
}

func (h *host) setPods(pods int32) {
	if h.pods, h.podsSince = pods, time.Now(); pods == 0 {
		h.logf("node %s is empty", h.name)
	}
	h.leader.wakeNode(h.name)
}

// evict has the pods leave, unless their PodDisruptionBudget refuses.
func (h *host) evict() {
	if h.blocks == 0 && h.leaveAt.IsZero() {
		h.leaveAt = time.Now().Add(h.takes(1, 12, "eviction", h.name))
		h.wakeAt(h.leaveAt)
	}
}
