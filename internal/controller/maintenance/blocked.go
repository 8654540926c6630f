package maintenance

import (
	"fmt"
	"slices"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/text"
)

// obstacle returns why an active maintenance cannot go on by itself, or nil.
func obstacle(v view, p progress) *dryrun.Problem {
	if len(p.unknown) > 0 {
		return dryrun.NotFound(v.m.Spec.ClusterName, p.unknown)
	}
	if held := slices.DeleteFunc(slices.Clone(p.nodes), func(n nodeProgress) bool { return n.stuck == "" }); len(held) > 0 {
		problem := dryrun.Problemf(v1alpha1.DrainBlockedReason, "Node %s: %s", held[0].name, held[0].stuck)
		if len(held) > 1 {
			problem.Message = fmt.Sprintf("%d nodes are blocked. %s", len(held), problem.Message)
		}
		return problem
	}

	moving := isMoving(p)
	for _, n := range p.nodes {
		if n.wait == nil || n.phase == v1alpha1.NodeReturning {
			continue
		}
		switch n.wait.Reason {
		case v1alpha1.TaintingReason, v1alpha1.QueuedReason, v1alpha1.NotObservedReason:
			// The first passes at once, the second has its cause on an earlier node, the third in the cluster.
			continue
		case v1alpha1.MaxDrainingReason, v1alpha1.MaxUnavailableReason, v1alpha1.ControlPlaneReason:
			if moving {
				continue
			}
		}
		problem := dryrun.Problemf(n.wait.Reason, "Node %s waits: %s", n.name, describeWait(n.wait))
		if i := slices.IndexFunc(p.nodes, func(n nodeProgress) bool { return n.phase == v1alpha1.NodeDrained }); i >= 0 &&
			(n.wait.Reason == v1alpha1.MaxUnavailableReason || n.wait.Reason == v1alpha1.ControlPlaneReason) {
			problem.Message += fmt.Sprintf(". To hand a node back: kubectl annotate -n %s nodedrain %s %s=%s", v.m.Namespace,
				v1alpha1.NodeDrainName(v.m.Spec.ClusterName, p.nodes[i].name), v1alpha1.DoneAnnotation, v.m.Name)
		}
		return problem
	}
	if len(p.lost) > 0 {
		return dryrun.Problemf(v1alpha1.NodeGoneReason,
			"%s left the cluster without having been drained: %s. Such a host may still run pods; check it, and then set stage to Complete",
			text.Count(len(p.lost), "node"), text.List(p.lost, 3))
	}
	return nil
}

// isMoving reports whether the maintenance's own progress will free a slot in the budgets, or just has:
// the waiting nodes then still name as its holder a node that is through.
func isMoving(p progress) bool {
	phases := map[string]v1alpha1.NodePhase{}
	for _, n := range p.nodes {
		if n.phase == v1alpha1.NodeDraining || n.phase == v1alpha1.NodeReturning {
			return true
		}
		phases[n.name] = n.phase
	}
	return slices.ContainsFunc(p.nodes, func(n nodeProgress) bool {
		return n.wait != nil && slices.ContainsFunc(n.wait.SlotHolders, func(holder string) bool {
			return phases[holder] == v1alpha1.NodeDrained && n.wait.Reason == v1alpha1.MaxDrainingReason
		})
	})
}

func describeWait(w *v1alpha1.Wait) string {
	if len(w.SlotHolders) == 0 {
		return w.Message
	}
	return fmt.Sprintf("%s (taken by %s)", w.Message, text.List(w.SlotHolders, 3))
}
