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
	// nextUp is the message of a false Blocked.
	nextUp             string
	startedAt, endedAt *metav1.Time
	plan               *v1alpha1.MaintenancePlan
	// planned is set in a dry run, and before a scheduled start.
	planned *metav1.Condition
}

// report returns a maintenance's status after a step.
func report(v view, s step, d delivery, hooks metav1.Condition) v1alpha1.NodeMaintenanceStatus {
	m := v.m
	next := v1alpha1.NodeMaintenanceStatus{ObservedGeneration: m.Generation}
	var sum summary
	switch away := returning(v); {
	case s.record != nil && s.record.EndedAt != nil:
		sum = summarizeEnded(v, s.record)
	case s.record != nil:
		sum = summarizeActive(v, s)
	case s.announced:
		sum = summarizeAnnounced(v)
	case m.IsActive() && m.Spec.Schedule.IsOver(v.now):
		sum = summarizeMissed(v)
	case m.IsActive():
		sum = summary{phase: v1alpha1.MaintenancePending, message: "The nodes have not been chosen yet", obstacle: cmp.Or(s.problem, v.trouble)}
	case m.IsDryRun() && len(away) == 0:
		sum = summarizeDryRun(v)
	default:
		sum = summarizeResult(v, away)
	}
	next.Phase, next.Counts, next.Nodes, next.StartedAt, next.EndedAt, next.Plan = sum.phase, sum.counts, sum.nodes, sum.startedAt, sum.endedAt, sum.plan

	blocked := kube.Condition(v1alpha1.BlockedCondition, false, v1alpha1.NotBlockedReason, sum.nextUp)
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
		phase: p.phase, counts: p.counts, nodes: listNodes(v, p), drained: p.drained && s.problem == nil, message: describeCounts(p.emptied, p.counts),
		obstacle: cmp.Or(v.trouble, s.problem, obstacle(v, p)), nextUp: nextUp(v, p), startedAt: &s.record.StartedAt,
	}
	switch wait := s.suspension; {
	case wait != nil && wait.Reason == v1alpha1.UpgradeRunningReason:
		sum.phase = v1alpha1.MaintenancePending
		sum.obstacle = cmp.Or(v.trouble, dryrun.Problemf(wait.Reason, "%s. The maintenance holds nothing meanwhile, and goes on afterwards", wait.Message))
	case wait != nil:
		var never *dryrun.Problem
		sum.plan, never = outlook(v)
		sum.phase, sum.nextUp, sum.obstacle = v1alpha1.MaintenanceScheduled, describeStart(sum.plan), cmp.Or(v.trouble, never, invalidPolicy(sum.plan))
	case p.drained && !sum.drained:
		sum.phase = v1alpha1.MaintenanceDraining
	case p.phase == v1alpha1.MaintenanceDone && v.m.Spec.IsUnattended():
		// Done says of these that they hold nothing.
		sum.phase = v1alpha1.MaintenanceReturning
	case p.phase == v1alpha1.MaintenanceDone:
		sum.message += "; set stage to Complete to let upgrades and rollouts go on"
	}
	return sum
}

func listNodes(v view, p progress) (listed []v1alpha1.MaintenanceNode) {
	nodes := slices.Clone(p.nodes)
	slices.SortStableFunc(nodes, func(a, b nodeProgress) int { return cmp.Compare(urgency(a), urgency(b)) })
	for _, n := range nodes[:min(len(nodes), maxListed)] {
		listed = append(listed, v1alpha1.MaintenanceNode{
			Name: n.name, Phase: n.phase, Message: text.Clip(describeNode(v, n), maxMessage),
			Blockers: slices.Clone(n.blockers[:min(len(n.blockers), maxBlockers)]),
		})
	}
	return listed
}

// urgency puts first the nodes that people look for. The rest keep the order in which they go.
func urgency(n nodeProgress) int {
	if n.stuck != "" {
		return -1
	}
	return slices.Index([]v1alpha1.NodePhase{
		v1alpha1.NodeMissing, v1alpha1.NodeGaveUp, v1alpha1.NodeDraining, v1alpha1.NodeReturning,
		v1alpha1.NodeDrained, v1alpha1.NodeCordoned, v1alpha1.NodePending, v1alpha1.NodeSkipped, v1alpha1.NodeDone,
	}, n.phase)
}

func describeNode(v view, n nodeProgress) string {
	switch {
	case n.phase == v1alpha1.NodeMissing:
		return "The cluster has no such node"
	case n.phase == v1alpha1.NodeGaveUp:
		return "Given back, because its drain timed out"
	case n.missed:
		return "schedule.until came before its work was done"
	case n.phase == v1alpha1.NodeSkipped:
		return fmt.Sprintf("Let go of before its drain. To take it again: kubectl annotate -n %s nodemaintenance %s %s=%s",
			v.m.Namespace, v.m.Name, v1alpha1.PutBackAnnotation, n.name)
	case n.phase == v1alpha1.NodeDrained && v.m.Spec.DoneWhen == v1alpha1.DoneWhenRebooted:
		return "It is given back when it has rebooted and is Ready"
	case n.wait != nil:
		return describeWait(n.wait)
	}
	return n.stuck
}

// describeCounts says how many nodes have been drained at some time, and what has become of the nodes.
func describeCounts(drained int32, c v1alpha1.NodeCounts) string {
	parts := []string{fmt.Sprintf("%d of %s drained", drained, text.Count(c.Selected, "node"))}
	for _, part := range []struct {
		n    int32
		what string
	}{
		{c.Draining, "draining"}, {c.Cordoned, "cordoned"}, {c.Pending, "waiting"}, {c.Done, "done"},
		{c.Skipped, "skipped"}, {c.GaveUp, "given up"}, {c.Missing, "missing"},
	} {
		if part.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", part.n, part.what))
		}
	}
	return strings.Join(parts, ", ")
}

func summarizeDryRun(v view) summary {
	sum := summary{phase: v1alpha1.MaintenanceIdle, message: "This is a dry run; set stage to Drain to begin", obstacle: v.trouble}
	planned := kube.Condition(v1alpha1.PlannedCondition, false, v1alpha1.PlanningReason, "Reading the cluster's pods")
	sum.planned = &planned
	var never *dryrun.Problem
	sum.plan, never = outlook(v)
	switch last := meta.FindStatusCondition(v.m.Status.Conditions, v1alpha1.PlannedCondition); {
	case v.trouble != nil:
	case v.plan != nil:
		sum.counts, sum.nodes = v.plan.Counts, v.plan.Nodes
		sum.obstacle = cmp.Or(v.plan.Problem, tooMany(v.m, v.plan.Order), unreplaceable(v, v.plan.Order), never)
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

// summarizeAnnounced is a dry run that warns of what would block the drain, while there is time to mend it.
func summarizeAnnounced(v view) summary {
	sum := summarizeDryRun(v)
	sum.phase, sum.message = v1alpha1.MaintenanceScheduled, describeStart(sum.plan)
	sum.obstacle = cmp.Or(sum.obstacle, invalidPolicy(sum.plan))
	switch last := meta.FindStatusCondition(v.m.Status.Conditions, v1alpha1.BlockedCondition); {
	case sum.obstacle != nil || v.m.Spec.Stage != v1alpha1.StageDrain:
	case v.plan != nil:
		sum.obstacle = v.plan.Stall
	case sum.planned.Status == metav1.ConditionTrue && last != nil && last.Status == metav1.ConditionTrue:
		sum.obstacle = &dryrun.Problem{Reason: last.Reason, Message: last.Message}
	}
	return sum
}

func invalidPolicy(plan *v1alpha1.MaintenancePlan) *dryrun.Problem {
	if i := slices.IndexFunc(plan.Holds, func(h v1alpha1.Hold) bool { return h.Reason == v1alpha1.InvalidPolicyReason }); i >= 0 {
		return &dryrun.Problem{Reason: v1alpha1.InvalidPolicyReason, Message: plan.Holds[i].Message}
	}
	return nil
}

func describeStart(plan *v1alpha1.MaintenancePlan) string {
	if plan.StartsAt == nil {
		return "It holds nothing, and no start is in sight"
	}
	return "It holds nothing until " + text.Time(plan.StartsAt.Time)
}

// dueAt returns when a maintenance becomes overdue, or the zero time.
func dueAt(m *v1alpha1.NodeMaintenance, rec *state.Record) time.Time {
	if expected, _ := m.Spec.ExpectedDuration.Value(); expected > 0 && rec != nil && rec.EndedAt == nil {
		return rec.StartedAt.Add(expected)
	}
	return time.Time{}
}

func overdue(v view, rec *state.Record) metav1.Condition {
	if schedule := &v.m.Spec.Schedule; rec != nil && schedule.IsOver(v.now) && len(rec.Wanted()) > 0 {
		return kube.Condition(v1alpha1.OverdueCondition, true, v1alpha1.OverdueReason, fmt.Sprintf(
			"schedule.until was %s, and the maintenance still has %s. A node that is down stays cordoned and shielded until it is Ready, and a replacement goes on",
			text.Time(schedule.Until.Time), text.List(rec.Wanted(), 3)))
	}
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
