package dryrun

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
)

// score is how much a node's drain hurts. Less is better in every field.
type score struct {
	*impact
	blocked, inService, atRisk, pods int
	// round is how many better nodes its zone has.
	round int
}

// rank sorts nodes, the best first. A node that nothing blocks comes before any that something does.
// Within each of those two groups the zones take turns, and the least hurt decides the rest.
func rank(nodes []*impact) {
	scores := make([]score, len(nodes))
	for i, im := range nodes {
		scores[i] = score{impact: im, blocked: min(len(im.blockers), 1), atRisk: im.atRisk(), pods: len(im.evicted) + len(im.blocked) + len(im.leftToOperator)}
		if inventory.NodeReady(im.node) && !slices.ContainsFunc(im.node.Spec.Taints, isOutdated) {
			scores[i].inService = 1
		}
	}
	slices.SortFunc(scores, func(a, b score) int {
		return cmp.Or(a.blocked-b.blocked, a.inService-b.inService, a.atRisk-b.atRisk, a.pods-b.pods, cmp.Compare(a.node.Name, b.node.Name))
	})
	taken := map[string]int{}
	for i := range scores {
		zone := scores[i].node.Labels[corev1.LabelTopologyZone]
		scores[i].round = taken[zone]
		taken[zone]++
	}
	slices.SortStableFunc(scores, func(a, b score) int { return cmp.Or(a.blocked-b.blocked, a.round-b.round) })
	for i, s := range scores {
		nodes[i] = s.impact
	}
}

func isOutdated(t corev1.Taint) bool {
	return t.Key == v1alpha1.OutdatedTaint || t.Key == clusterv1.NodeOutdatedRevisionTaint.Key
}
