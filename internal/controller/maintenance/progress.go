package maintenance

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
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
	lost    []string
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
}

// assess reads a record's progress from its NodeDrains.
func assess(v view, rec *state.Record) progress {
	done, gaveUp, drained, unseen := sets.New(rec.Done...), sets.New(rec.GaveUp...), sets.New(rec.Drained...), sets.New(rec.Unseen...)
	p := progress{counts: v1alpha1.NodeCounts{Selected: count(rec.Nodes)}}
	for _, name := range rec.Nodes {
		n := nodeProgress{name: name}
		switch drain := v.drains[name]; {
		case gaveUp.Has(name):
			n.phase = v1alpha1.NodeGaveUp
			p.counts.GaveUp++
		case done.Has(name):
			n.phase = v1alpha1.NodeDone
			if drain != nil && (len(drain.Spec.Requests) == 0 || v.request(name) != nil) {
				n.phase, n.wait = v1alpha1.NodeReturning, drain.Status.WaitingFor
			}
			p.counts.Done++
		case isMissing(v, name):
			n.phase = v1alpha1.NodeMissing
			p.counts.Missing++
			if unseen.Has(name) {
				p.unknown = append(p.unknown, name)
			} else if !drained.Has(name) {
				p.lost = append(p.lost, name)
			}
		case isDrained(v, name, true) && drained.Has(name):
			n.phase = v1alpha1.NodeDrained
			p.counts.Drained++
		default:
			n = underWay(v, name, &p.counts)
		}
		p.nodes = append(p.nodes, n)
	}
	// A cordon promises no empty node, so there it matters only that some node is left.
	if v.m.Spec.Stage == v1alpha1.StageCordon && p.counts.Missing < p.counts.Selected {
		p.lost = nil
	}
	p.phase = phase(v.m.Spec.Stage, p)
	p.drained = v.m.Spec.Stage == v1alpha1.StageDrain &&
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

// isDrained reports whether a node is empty under the maintenance's grant. A NodeDrain's status lags
// whenever another request comes or goes. It still counts then if it came after the grant, or if the node
// has been confirmed as drained for this maintenance before.
func isDrained(v view, node string, confirmed bool) bool {
	request := v.request(node)
	if v.m.Spec.Stage != v1alpha1.StageDrain || request == nil || request.Action != v1alpha1.ActionDrain {
		return false
	}
	drain := v.drains[node]
	c := meta.FindStatusCondition(drain.Status.Conditions, v1alpha1.DrainedCondition)
	// What was said of a node that was gone does not hold for one that has come back.
	return c != nil && c.Status == metav1.ConditionTrue && c.Reason != v1alpha1.NodeGoneReason &&
		(confirmed || drain.IsDrained() || request.StartedAt.Before(&c.LastTransitionTime))
}

// underWay describes and counts a node that is wanted and not drained.
func underWay(v view, name string, counts *v1alpha1.NodeCounts) nodeProgress {
	n := nodeProgress{name: name, phase: v1alpha1.NodePending}
	request, drain := v.request(name), v.drains[name]
	if request == nil {
		counts.Pending++
		return n
	}
	isCordoned := slices.Contains([]v1alpha1.NodePhase{v1alpha1.NodeCordoned, v1alpha1.NodeDraining, v1alpha1.NodeDrained}, drain.Status.Phase)
	n.wait = drain.Status.WaitingFor
	switch {
	case request.Action == v1alpha1.ActionDrain && v.m.Spec.Stage == v1alpha1.StageDrain:
		n.phase, n.blockers, n.stuck = v1alpha1.NodeDraining, drain.Status.Blockers, stuck(v, drain)
		counts.Draining++
	case request.Action != v1alpha1.ActionWait && isCordoned:
		n.phase = v1alpha1.NodeCordoned
		if v.m.Spec.Stage == v1alpha1.StageCordon {
			n.wait = nil
		}
		counts.Cordoned++
	case request.Action != v1alpha1.ActionWait:
		n.blockers, n.stuck = drain.Status.Blockers, stuck(v, drain)
		counts.Pending++
	default:
		counts.Pending++
	}
	return n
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
	case c.Draining > 0 || waiting > 0 && stage == v1alpha1.StageDrain && c.Drained+c.Done+c.GaveUp > 0:
		return v1alpha1.MaintenanceDraining
	case waiting > 0:
		return v1alpha1.MaintenancePending
	case c.Done > 0 && c.Done+c.Missing == c.Selected:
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
