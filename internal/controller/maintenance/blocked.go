package maintenance

import (
	"fmt"
	"slices"
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/text"
)

// provisioningTime is how long a new Machine may take before that is called blocked. No provider says in a
// common way that it has no host left.
const provisioningTime = 15 * time.Minute

// obstacle returns why an active maintenance cannot go on by itself, or nil.
func obstacle(v view, p progress) *dryrun.Problem {
	if len(p.missed) > 0 {
		return dryrun.Problemf(v1alpha1.MissedReason, "schedule.until came before the work on %s was done: %s. Raise it to go on with them",
			text.Count(len(p.missed), "node"), text.List(p.missed, 3))
	}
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

	moving, out := isMoving(p), nodesOut(p)
	if problem := unreplaceable(v, out); problem != nil && v.knowsMachines() {
		return problem
	}
	for _, n := range p.nodes {
		if n.wait != nil && n.phase != v1alpha1.NodeReturning && !passes(v, n, moving, out) {
			return dryrun.Problemf(n.wait.Reason, "Node %s waits: %s", n.name, describeWait(n.wait))
		}
	}
	if len(p.lost) > 0 {
		return dryrun.Problemf(v1alpha1.NodeGoneReason,
			"%s left the cluster without having been drained: %s. Such a host may still run pods; check it, and then set stage to Complete",
			text.Count(len(p.lost), "node"), text.List(p.lost, 3))
	}
	return nil
}

// passes reports whether a node's wait is part of a maintenance that is going well.
func passes(v view, n nodeProgress, moving bool, out []string) bool {
	switch n.wait.Reason {
	case v1alpha1.NotObservedReason:
		// The cluster's trouble is reported once, for all nodes.
		return true
	case v1alpha1.ScheduledReason, v1alpha1.OutsideWindowReason, v1alpha1.MissedReason, v1alpha1.DoNotDisruptReason:
		return true
	case v1alpha1.MachineDeletingReason:
		return v.replaces()
	case v1alpha1.WaitingForReplacementReason:
		return v.now.Before(patienceEnds(v, n.name))
	case v1alpha1.MaxDrainingReason:
		return moving
	case v1alpha1.MaxUnavailableReason, v1alpha1.ControlPlaneReason, v1alpha1.MaxDomainsReason:
		// Only the front of the queue says who has the slots.
		holders := n.wait.SlotHolders
		return moving || len(out) > 0 && (len(holders) == 0 || slices.ContainsFunc(holders, func(h string) bool { return slices.Contains(out, h) }))
	default:
		return v1alpha1.IsProgress(n.wait.Reason)
	}
}

// patienceEnds returns when a node's wait for its replacement counts as blocked, or the zero time.
func patienceEnds(v view, node string) time.Time {
	if r := v.node(node).Request(); r != nil && r.ReplacingSince != nil {
		return r.ReplacingSince.Add(provisioningTime)
	}
	return time.Time{}
}

// nodesOut returns the nodes that are being worked on, and will free their slots when they are done.
func nodesOut(p progress) (out []string) {
	for _, n := range p.nodes {
		if n.phase == v1alpha1.NodeDrained || n.phase == v1alpha1.NodeCordoned && n.wait == nil {
			out = append(out, n.name)
		}
	}
	return out
}

// nextUp says what a maintenance that is going well waits for, or returns "".
func nextUp(v view, p progress) string {
	if i := slices.IndexFunc(p.nodes, func(n nodeProgress) bool {
		return n.wait != nil && n.wait.Reason == v1alpha1.WaitingForReplacementReason
	}); i >= 0 {
		return fmt.Sprintf("Node %s: %s", p.nodes[i].name, p.nodes[i].wait.Message)
	}
	switch out := nodesOut(p); {
	case len(out) == 0 || v.replaces():
		return ""
	case v.m.Spec.DoneWhen == v1alpha1.DoneWhenRebooted && v.m.Spec.Stage == v1alpha1.StageDrain:
		return "Waiting for the reboot of " + text.List(out, 3)
	case p.counts.Pending > 0 && p.counts.Draining == 0:
		return fmt.Sprintf("Waiting for the work on %s. To hand a node back: kubectl annotate -n %s nodedrain %s %s=%s", text.List(out, 3),
			v.m.Namespace, v1alpha1.NodeDrainName(v.m.Spec.ClusterName, out[0]), v1alpha1.DoneAnnotation, v.m.Name)
	default:
		return ""
	}
}

// isMoving reports whether the maintenance's own progress will free a slot in the budgets, or just has:
// the waiting nodes then still name as its holder a node that is through.
func isMoving(p progress) bool {
	phases := map[string]v1alpha1.NodePhase{}
	for _, n := range p.nodes {
		if n.phase == v1alpha1.NodeDraining || n.phase == v1alpha1.NodeReturning || n.wait != nil && n.wait.Reason == v1alpha1.WaitingForReplacementReason {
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
