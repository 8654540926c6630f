package maintenance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/notify"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// The bounds of the status.
const (
	maxListed   = 100
	maxBlockers = 5
	maxMessage  = 1024
)

// delivery is how a maintenance's callbacks stand.
type delivery struct {
	notify.State
	// owed may be sent, and deferred waits until it is true again.
	owed, deferred state.Outbox
}

// summary is the part of a status that depends on the stage.
type summary struct {
	phase   v1alpha1.MaintenancePhase
	counts  v1alpha1.NodeCounts
	nodes   []v1alpha1.MaintenanceNode
	drained bool
	// message is that of Drained, and obstacle what makes Blocked true.
	message  string
	obstacle *dryrun.Problem
	// planned is set in a dry run.
	planned *metav1.Condition
}

// report returns a maintenance's status after a step.
func report(v view, s step, d delivery, hooks metav1.Condition) v1alpha1.NodeMaintenanceStatus {
	m := v.m
	next := v1alpha1.NodeMaintenanceStatus{ObservedGeneration: m.Generation}
	var sum summary
	switch away := returning(v); {
	case s.record != nil:
		sum, next.StartedAt = summarizeActive(v, s), &s.record.StartedAt
	case m.IsActive():
		sum = summary{phase: v1alpha1.MaintenancePending, message: "The nodes have not been chosen yet", obstacle: cmp.Or(s.problem, v.trouble)}
	case len(away) > 0:
		sum = summarizeReturning(v, away)
	case isDryRun(m):
		sum = summarizeDryRun(v)
	default:
		sum = summary{phase: v1alpha1.MaintenanceComplete, message: "The maintenance has ended"}
	}
	next.Phase, next.Counts, next.Nodes = sum.phase, sum.counts, sum.nodes

	blocked := kube.Condition(v1alpha1.BlockedCondition, false, v1alpha1.NotBlockedReason, "")
	if sum.obstacle != nil {
		blocked = kube.Condition(v1alpha1.BlockedCondition, true, sum.obstacle.Reason, sum.obstacle.Message)
	}
	conditions := []metav1.Condition{
		kube.Condition(v1alpha1.DrainedCondition, sum.drained, string(sum.phase), sum.message),
		blocked, overdue(v, s.record), paused(m, v.trouble != nil && v.trouble.Reason == v1alpha1.PausedReason), hooks,
	}
	if sum.planned != nil {
		conditions = append(conditions, *sum.planned)
	}
	if m.Spec.Callback != nil {
		conditions = append(conditions, callbackDelivered(m, d))
	}
	next.Conditions = kube.ReplaceConditions(m.Status.Conditions, m.Generation, conditions...)
	return next
}

func summarizeActive(v view, s step) summary {
	p := assess(v, s.record)
	sum := summary{
		phase: p.phase, counts: p.counts, drained: p.drained && s.problem == nil, message: describeProgress(p),
		obstacle: cmp.Or(v.trouble, s.problem, obstacle(v, p)),
	}
	if p.drained && !sum.drained {
		sum.phase = v1alpha1.MaintenanceDraining
	}
	nodes := slices.Clone(p.nodes)
	slices.SortStableFunc(nodes, func(a, b nodeProgress) int { return cmp.Compare(urgency(a), urgency(b)) })
	for _, n := range nodes[:min(len(nodes), maxListed)] {
		sum.nodes = append(sum.nodes, v1alpha1.MaintenanceNode{
			Name: n.name, Phase: n.phase, Message: text.Clip(describeNode(n), maxMessage),
			Blockers: slices.Clone(n.blockers[:min(len(n.blockers), maxBlockers)]),
		})
	}
	return sum
}

// urgency puts first the nodes that people look for. The rest keep the order in which they go.
func urgency(n nodeProgress) int {
	if n.stuck != "" {
		return -1
	}
	return slices.Index([]v1alpha1.NodePhase{
		v1alpha1.NodeMissing, v1alpha1.NodeGaveUp, v1alpha1.NodeDraining, v1alpha1.NodeReturning,
		v1alpha1.NodeDrained, v1alpha1.NodeCordoned, v1alpha1.NodePending, v1alpha1.NodeDone,
	}, n.phase)
}

func describeNode(n nodeProgress) string {
	switch {
	case n.phase == v1alpha1.NodeMissing:
		return "The cluster has no such node"
	case n.phase == v1alpha1.NodeGaveUp:
		return "Given back, because its drain timed out"
	case n.wait != nil:
		return describeWait(n.wait)
	}
	return n.stuck
}

func describeProgress(p progress) string {
	c := p.counts
	parts := []string{fmt.Sprintf("%d of %s drained", c.Drained, text.Count(c.Selected, "node"))}
	for _, part := range []struct {
		n    int32
		what string
	}{{c.Draining, "draining"}, {c.Cordoned, "cordoned"}, {c.Pending, "waiting"}, {c.Done, "handed back"}, {c.GaveUp, "given up"}, {c.Missing, "missing"}} {
		if part.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", part.n, part.what))
		}
	}
	message := strings.Join(parts, ", ")
	if p.phase == v1alpha1.MaintenanceDone {
		message += "; set stage to Complete to let upgrades and rollouts go on"
	}
	return message
}

func summarizeReturning(v view, nodes []string) summary {
	sum := summary{phase: v1alpha1.MaintenanceReturning, message: "Giving the nodes back", obstacle: v.trouble}
	sum.counts.Selected = count(nodes)
	for _, node := range nodes[:min(len(nodes), maxListed)] {
		sum.nodes = append(sum.nodes, v1alpha1.MaintenanceNode{Name: node, Phase: v1alpha1.NodeReturning})
	}
	return sum
}

func summarizeDryRun(v view) summary {
	sum := summary{phase: v1alpha1.MaintenanceIdle, message: "This is a dry run; set stage to Drain to begin", obstacle: v.trouble}
	planned := kube.Condition(v1alpha1.PlannedCondition, false, v1alpha1.PlanningReason, "Reading the cluster's pods")
	sum.planned = &planned
	switch last := meta.FindStatusCondition(v.m.Status.Conditions, v1alpha1.PlannedCondition); {
	case v.trouble != nil:
	case v.plan != nil:
		sum.counts, sum.nodes = v.plan.Counts, v.plan.Nodes
		sum.obstacle = cmp.Or(v.plan.Problem, tooMany(v.m, v.plan.Order))
		planned = kube.Condition(v1alpha1.PlannedCondition, true, v1alpha1.PlannedReason, v.plan.Summary)
	case last != nil && last.ObservedGeneration == v.m.Generation && last.Reason != v1alpha1.ClusterNotFoundReason:
		// drydock has restarted. The last plan stands until there is a new one.
		sum.counts, sum.nodes, planned = v.m.Status.Counts, v.m.Status.Nodes, *last
		if last.Status == metav1.ConditionFalse && last.Reason != v1alpha1.PlanningReason {
			sum.obstacle = &dryrun.Problem{Reason: last.Reason, Message: last.Message}
		}
	}
	if sum.obstacle != nil {
		planned = kube.Condition(v1alpha1.PlannedCondition, false, sum.obstacle.Reason, sum.obstacle.Message)
	}
	return sum
}

// dueAt returns when a maintenance becomes overdue, or the zero time.
func dueAt(m *v1alpha1.NodeMaintenance, rec *state.Record) time.Time {
	if expected, _ := m.Spec.ExpectedDuration.Value(); expected > 0 && rec != nil {
		return rec.StartedAt.Add(expected)
	}
	return time.Time{}
}

func overdue(v view, rec *state.Record) metav1.Condition {
	due := dueAt(v.m, rec)
	switch at := due.UTC().Format(time.RFC3339); {
	case due.IsZero():
		return kube.Condition(v1alpha1.OverdueCondition, false, v1alpha1.OnTimeReason, "")
	case v.now.Before(due):
		return kube.Condition(v1alpha1.OverdueCondition, false, v1alpha1.OnTimeReason, "Expected to end by "+at)
	default:
		return kube.Condition(v1alpha1.OverdueCondition, true, v1alpha1.OverdueReason,
			fmt.Sprintf("Expected to end by %s and still active; set stage to Complete, or raise expectedDuration", at))
	}
}

func callbackDelivered(m *v1alpha1.NodeMaintenance, d delivery) metav1.Condition {
	not := func(reason, message string) metav1.Condition {
		return kube.Condition(v1alpha1.CallbackDeliveredCondition, false, reason, message)
	}
	last := meta.FindStatusCondition(m.Status.Conditions, v1alpha1.CallbackDeliveredCondition)
	switch {
	case d.Failure != nil && len(d.owed) > 0:
		message := fmt.Sprintf("Callback %s is not delivered yet: %s", d.owed[0].Type, d.Failure.Message)
		if !m.DeletionTimestamp.IsZero() {
			message += fmt.Sprintf(". The deletion waits for it until %s; remove spec.callback to end the wait", text.Time(callbacksDeadline(m)))
		}
		return not(d.Failure.Reason, message)
	case d.Failure != nil:
		return not(d.Failure.Reason, "Callbacks cannot be delivered: "+d.Failure.Message)
	case len(d.deferred) > 0:
		return not(v1alpha1.DeliveringReason, fmt.Sprintf("Callback %s waits until drydock sees that it is still true", d.deferred[0].Type))
	case !d.Checked && last != nil && last.ObservedGeneration == m.Generation && (last.Status == metav1.ConditionFalse || len(d.owed) == 0):
		// drydock has restarted. The last outcome stands until there is a new one.
		return *last
	case !d.Checked || len(d.owed) > 0:
		return not(v1alpha1.DeliveringReason, "")
	}
	return kube.Condition(v1alpha1.CallbackDeliveredCondition, true, v1alpha1.DeliveredReason, "No callback is outstanding")
}

func paused(m *v1alpha1.NodeMaintenance, isPaused bool) metav1.Condition {
	if isPaused {
		return kube.Condition(v1alpha1.PausedCondition, true, v1alpha1.PausedReason,
			fmt.Sprintf("Cluster %s is paused; its nodes stay as they are until it is resumed", m.Spec.ClusterName))
	}
	return kube.Condition(v1alpha1.PausedCondition, false, v1alpha1.NotPausedReason, "")
}

// pausedStatus returns the status as it is, but for the Paused condition.
func pausedStatus(m *v1alpha1.NodeMaintenance) v1alpha1.NodeMaintenanceStatus {
	next := *m.Status.DeepCopy()
	c := paused(m, true)
	c.ObservedGeneration = m.Generation
	meta.SetStatusCondition(&next.Conditions, c)
	return next
}
