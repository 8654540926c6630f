package maintenance

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/state"
)

// progress is how far an active maintenance has come.
type progress struct {
	// nodes are in the record's order.
	nodes  []nodeProgress
	counts v1alpha1.NodeCounts
	// unknown are the named nodes that the cluster has never had.
	unknown []string
	// lost are the nodes that have left the cluster too soon. Their hosts may still run pods.
	lost []string
	// missed were not finished by schedule.until.
	missed []string
	// emptied counts those that have been drained at some time.
	emptied int32
	phase   v1alpha1.MaintenancePhase
	drained bool
}

type nodeProgress struct {
	name  string
	phase v1alpha1.NodePhase
	// wait is why its turn has not come or it is not back, and blockers why it does not empty.
	wait     *v1alpha1.Wait
	blockers []v1alpha1.Blocker
	// stuck is the message of its NodeDrain's Blocked condition, while that is true.
	stuck string
	// missed is whether it is Skipped because schedule.until came first.
	missed bool
}

// assess reads a record's progress from its NodeDrains.
func assess(v view, rec *state.Record) progress {
	done, gaveUp, drained, unseen := sets.New(rec.Done...), sets.New(rec.GaveUp...), sets.New(rec.Drained...), sets.New(rec.Unseen...)
	skipped, missed, destroyed := sets.New(rec.Skipped...), sets.New(rec.Missed...), destroyedNodes(v, rec)
	p := progress{counts: v1alpha1.NodeCounts{Selected: count(rec.Nodes)}, missed: rec.Missed}
	for _, name := range rec.Nodes {
		node := v.node(name)
		node.Missing, node.Done, node.GaveUp, node.WasDrained = isMissing(v, name), done.Has(name), gaveUp.Has(name), drained.Has(name)
		node.Skipped = skipped.Has(name) || missed.Has(name)
		n := describe(v, name, node)
		n.missed = missed.Has(name)
		if awaited, isDestroyed := destroyed[name]; isDestroyed {
			n = nodeProgress{name: name, phase: v1alpha1.NodeReturning, wait: kube.Wait(v1alpha1.WaitingForReplacementReason, awaited)}
		} else if n.phase == v1alpha1.NodeMissing && v.replaces() && v.machine(name) != nil && v.machine(name).Deleting() {
			n.phase = v1alpha1.NodeDraining
		}
		if node.WasDrained {
			p.emptied++
		}
		p.nodes = append(p.nodes, n)
		*countOf(&p.counts, n.phase)++
		if n.phase == v1alpha1.NodeMissing && unseen.Has(name) {
			p.unknown = append(p.unknown, name)
		} else if n.phase == v1alpha1.NodeMissing && !node.WasDrained {
			p.lost = append(p.lost, name)
		}
	}
	// A cordon promises no empty node, so there it matters only that some node is left.
	if v.m.Spec.Stage == v1alpha1.StageCordon && p.counts.Missing < p.counts.Selected {
		p.lost = nil
	}
	p.phase = phase(v.m.Spec.Stage, p)
	p.drained = v.m.Spec.Stage == v1alpha1.StageDrain && len(rec.Missed) == 0 &&
		(p.phase == v1alpha1.MaintenanceDrained || p.phase == v1alpha1.MaintenanceDone && len(rec.Drained) > 0)
	return p
}

// isMissing reports whether a node does not exist. While the nodes are not known, the last word stands.
func isMissing(v view, node string) bool {
	if v.nodes != nil {
		return v.nodes.Node(node) == nil
	}
	return v.m.Status.StartedAt != nil && v.m.Status.Counts.Missing > 0 && slices.ContainsFunc(v.m.Status.Nodes,
		func(n v1alpha1.MaintenanceNode) bool { return n.Name == node && n.Phase == v1alpha1.NodeMissing })
}

// describe adds to a node's phase what it waits for.
func describe(v view, name string, node lifecycle.MaintenanceNode) nodeProgress {
	n := nodeProgress{name: name, phase: node.Phase()}
	switch request := node.Request(); {
	case n.phase == v1alpha1.NodeDraining, n.phase == v1alpha1.NodePending && request != nil && request.Action != v1alpha1.ActionWait:
		n.wait, n.blockers, n.stuck = node.Drain.Status.WaitingFor, node.Drain.Status.Blockers, stuck(v, node.Drain)
	case n.phase == v1alpha1.NodeReturning, n.phase == v1alpha1.NodePending && request != nil, n.phase == v1alpha1.NodeCordoned && node.Stage == v1alpha1.StageDrain:
		n.wait = node.Drain.Status.WaitingFor
	case n.phase == v1alpha1.NodePending:
		n.wait = crowded(node.Drain)
	}
	return n
}

func countOf(c *v1alpha1.NodeCounts, phase v1alpha1.NodePhase) *int32 {
	switch phase {
	case v1alpha1.NodeCordoned:
		return &c.Cordoned
	case v1alpha1.NodeDraining:
		return &c.Draining
	case v1alpha1.NodeDrained:
		return &c.Drained
	case v1alpha1.NodeReturning, v1alpha1.NodeDone:
		return &c.Done
	case v1alpha1.NodeSkipped:
		return &c.Skipped
	case v1alpha1.NodeGaveUp:
		return &c.GaveUp
	case v1alpha1.NodeMissing:
		return &c.Missing
	default:
		return &c.Pending
	}
}

// crowded returns the wait of a node whose NodeDrain has no room for another maintenance, or nil.
func crowded(d *v1alpha1.NodeDrain) *v1alpha1.Wait {
	if d == nil {
		return nil
	}
	others := 0
	for i := range d.Spec.Requests {
		if d.Spec.Requests[i].Kind == v1alpha1.RequestNodeMaintenance {
			others++
		}
	}
	if others < v1alpha1.MaxMaintenancesPerNode {
		return nil
	}
	return kube.Wait(v1alpha1.TooManyRequestsReason,
		fmt.Sprintf("%d other NodeMaintenances have this node, which is the limit; it goes on when one of them lets go", others))
}

// stuck returns why a NodeDrain is blocked, or "". What only echoes the cluster's state is left out.
func stuck(v view, drain *v1alpha1.NodeDrain) string {
	c := meta.FindStatusCondition(drain.Status.Conditions, v1alpha1.BlockedCondition)
	if c == nil || c.Status != metav1.ConditionTrue || c.Reason == string(v1alpha1.BlockerSuspended) ||
		c.Reason == string(v1alpha1.BlockerNotObserved) && v.nodes == nil {
		return ""
	}
	return cmp.Or(c.Message, c.Reason)
}

func phase(stage v1alpha1.Stage, p progress) v1alpha1.MaintenancePhase {
	c := p.counts
	waiting := c.Pending + count(p.unknown) + count(p.lost)
	if stage == v1alpha1.StageDrain {
		waiting += c.Cordoned
	}
	switch {
	case c.Draining > 0 || waiting > 0 && stage == v1alpha1.StageDrain && c.Drained+c.Done+c.Skipped+c.GaveUp > 0:
		return v1alpha1.MaintenanceDraining
	case waiting > 0:
		return v1alpha1.MaintenancePending
	case c.Done+c.Skipped > 0 && c.Done+c.Skipped+c.Missing == c.Selected:
		return v1alpha1.MaintenanceDone
	case stage == v1alpha1.StageCordon:
		return v1alpha1.MaintenanceCordoned
	case c.GaveUp > 0:
		return v1alpha1.MaintenanceGaveUp
	default:
		return v1alpha1.MaintenanceDrained
	}
}

func count[T any](items []T) int32 { return int32(len(items)) } // Bounded by MaxNodes.
