package dryrun

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
)

// misfit is why a pod cannot go to a node. The zero value means that it can.
type misfit int

const (
	fits misfit = iota
	noRoom
	tainted
	wrongLabels
	wrongZone
	repelled
)

var misfitWords = map[misfit]string{
	noRoom: "too little room", tainted: "a taint that it does not tolerate",
	wrongLabels: "labels that its node affinity rules out", wrongZone: "no access to its volumes",
	repelled: "a pod that its anti-affinity keeps it away from",
}

// host is a node that takes pods.
type host struct {
	free resources
	// out is set while the node is itself being drained.
	out  bool
	node *corev1.Node
	// pods are on the node, and placed would come to it.
	pods, placed []Pod
}

// fitter places pods on the first node that takes them.
type fitter struct {
	*Snapshot
	hosts  []host
	byName map[string]*host
}

func newFitter(p *predictor) *fitter {
	f := &fitter{Snapshot: p.Snapshot, hosts: make([]host, 0, len(p.Nodes)), byName: make(map[string]*host, len(p.Nodes))}
	for _, node := range p.Nodes {
		if !takesPods(node) {
			continue
		}
		h := host{node: node, free: newResources(node.Status.Allocatable), pods: p.byNode[node.Name]}
		for _, pod := range h.pods {
			if !drain.IsFinished(pod.Pod) {
				h.free.add(-1, &pod.requests)
			}
		}
		f.hosts = append(f.hosts, h)
		f.byName[node.Name] = &f.hosts[len(f.hosts)-1]
	}
	return f
}

func takesPods(node *corev1.Node) bool {
	return !node.Spec.Unschedulable && node.DeletionTimestamp == nil && inventory.NodeReady(node)
}

// evacuate finds the pods that fit nowhere while the given nodes are all out, and returns for each of the
// first explained nodes why its first such pod does not. It leaves the cluster as it found it.
func (f *fitter) evacuate(nodes []*impact, explained int) map[string]string {
	f.setOut(nodes, true)
	defer f.setOut(nodes, false)
	why, filled := map[string]string{}, sets.New[*host]()
	// Room only shrinks, so a replica need not try the nodes that have refused its twin.
	resume := map[types.UID]int{}
	for n, im := range nodes {
		// Large pods first, or small ones would use up the only gaps that they fit.
		pods := slices.SortedStableFunc(slices.Values(im.restarted), func(a, b Pod) int {
			return cmp.Or(cmp.Compare(b.requests.milliCPU, a.requests.milliCPU), cmp.Compare(b.requests.memory, a.requests.memory))
		})
		for _, pod := range pods {
			needs, owner := f.needs(pod), metav1.GetControllerOfNoCopy(pod.Pod)
			needs.closed = f.occupied(pod)
			i := resume[owner.UID]
			for i < len(f.hosts) && (f.hosts[i].out || needs.check(&f.hosts[i]) != fits) {
				i++
			}
			if owner.Kind == "ReplicaSet" {
				resume[owner.UID] = i
			}
			if i < len(f.hosts) {
				h := &f.hosts[i]
				h.free.add(-1, &pod.requests)
				h.placed = append(h.placed, pod)
				filled.Insert(h)
				continue
			}
			if im.unschedulable = append(im.unschedulable, pod); len(im.unschedulable) == 1 && n < explained {
				why[im.node.Name] = f.explain(needs)
			}
		}
	}
	for h := range filled {
		for _, pod := range h.placed {
			h.free.add(1, &pod.requests)
		}
		h.placed = nil
	}
	return why
}

func (f *fitter) setOut(nodes []*impact, out bool) {
	for _, im := range nodes {
		if h := f.byName[im.node.Name]; h != nil {
			h.out = out
		}
	}
}

func (f *fitter) explain(n *needs) string {
	tally := map[misfit]int{}
	for i := range f.hosts {
		if !f.hosts[i].out {
			tally[n.check(&f.hosts[i])]++
		}
	}
	var causes []string
	for cause := noRoom; cause <= repelled; cause++ {
		if tally[cause] > 0 {
			causes = append(causes, fmt.Sprintf("%d with %s", tally[cause], misfitWords[cause]))
		}
	}
	if len(causes) == 0 {
		return fmt.Sprintf("Pod %s would have no other node that is Ready and schedulable", drain.Name(n.pod))
	}
	return fmt.Sprintf("Pod %s would fit on none of the other nodes: %s", drain.Name(n.pod), strings.Join(causes, ", "))
}

// needs are what a pod asks of a node.
type needs struct {
	pod      Pod
	affinity nodeaffinity.RequiredNodeAffinity
	volumes  []*nodeaffinity.LazyErrorNodeSelector
	closed   []domain
}

func (s *Snapshot) needs(pod Pod) *needs {
	n := &needs{pod: pod, affinity: nodeaffinity.GetRequiredNodeAffinity(pod.Pod)}
	for _, claim := range s.claims(pod) {
		volume := s.Volumes[claim.Spec.VolumeName]
		if volume == nil {
			continue
		}
		if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			n.volumes = append(n.volumes, nodeaffinity.NewLazyErrorNodeSelector(affinity.Required))
		} else if zones := cmp.Or(volume.Labels[corev1.LabelTopologyZone], volume.Labels[corev1.LabelFailureDomainBetaZone]); zones != "" {
			// Volumes from before CSI name their zones in a label.
			n.volumes = append(n.volumes, nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: strings.Split(zones, "__")}},
			}}}))
		}
	}
	return n
}

// check tries the cheapest test first.
func (n *needs) check(h *host) misfit {
	if h.free.lacks(&n.pod.requests) {
		return noRoom
	}
	for _, d := range n.closed {
		if value, labelled := h.node.Labels[d.key]; labelled && value == d.value {
			return repelled
		}
	}
	return n.suits(h.node)
}

// suits checks what does not depend on a node's pods. Like the scheduler, it takes a selector that cannot be
// read for one that matches nothing.
func (n *needs) suits(node *corev1.Node) misfit {
	if _, found := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, n.pod.Spec.Tolerations, keepsPodsOff, true); found {
		return tainted
	}
	if ok, _ := n.affinity.Match(node); !ok {
		return wrongLabels
	}
	for _, volume := range n.volumes {
		if ok, _ := volume.Match(node); !ok {
			return wrongZone
		}
	}
	return fits
}

func keepsPodsOff(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
