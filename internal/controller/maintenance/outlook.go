package maintenance

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/scheduler/replacement"
	"github.com/capi-drydock/drydock/internal/text"
)

const maxHolds = 20

// outlook returns what keeps a maintenance that holds nothing from starting, and when it would start by itself. The
// problem is set if it never would.
func outlook(v view) (*v1alpha1.MaintenancePlan, *dryrun.Problem) {
	plan, start := &v1alpha1.MaintenancePlan{}, v.policies.NextStart(v.m, v.now)
	if start.After(v.now) {
		plan.StartsAt = new(metav1.NewTime(start).Rfc3339Copy())
	}
	plan.Holds = calendarHolds(v, plan.StartsAt)
	switch last := v.m.Status.Plan; {
	case v.plan != nil:
		plan.Steps, plan.Holds = v.plan.Steps, slices.Concat(plan.Holds, rolloutHolds(v), checkHolds(v))
		// A budget that is full now says nothing of a later start.
		if v.plan.Hold != nil && plan.StartsAt == nil {
			plan.Holds = append(plan.Holds, *v.plan.Hold)
		}
	case last != nil && v.m.Status.ObservedGeneration == v.m.Generation && v.m.Status.StartedAt == nil:
		plan.Steps = last.Steps
	}
	plan.Holds = plan.Holds[:min(len(plan.Holds), maxHolds)]

	switch schedule := &v.m.Spec.Schedule; {
	case !start.IsZero():
		return plan, nil
	case schedule.IsOver(v.now):
		return plan, dryrun.Problemf(v1alpha1.NoOpeningReason, "schedule.until is %s, which has passed", text.Time(schedule.Until.Time))
	case schedule.Until == nil:
		return plan, dryrun.Problemf(v1alpha1.NoOpeningReason, "The policies' windows are never open together; mend them, or set schedule.windows to Ignore")
	}
	problem := dryrun.Problemf(v1alpha1.NoOpeningReason, "The policies' windows and freezes leave no time before schedule.until, %s", text.Time(v.m.Spec.Schedule.Until.Time))
	endless := *v.m
	endless.Spec.Schedule.Until = nil
	if next := v.policies.NextStart(&endless, v.now); !next.IsZero() {
		problem.Message += "; the next opening is " + text.Time(next)
	}
	return plan, problem
}

// calendarHolds returns schedule.from, and what would hold the maintenance at that time.
func calendarHolds(v view, until *metav1.Time) (holds []v1alpha1.Hold) {
	at := v.now
	if from := v.m.Spec.Schedule.From; from != nil && at.Before(from.Time) {
		holds = append(holds, v1alpha1.Hold{Reason: v1alpha1.ScheduledReason, Message: v.policies.Unscheduled(v.m, at).Message, Until: new(from.Rfc3339Copy())})
		at = from.Time
	}
	if wait := v.policies.Unscheduled(v.m, at); wait != nil {
		if wait.Reason == v1alpha1.InvalidPolicyReason {
			until = nil
		}
		return append(holds, v1alpha1.Hold{Reason: wait.Reason, Message: text.Clip(wait.Message, maxMessage), Until: until})
	}
	if freeze, _ := v.policies.Calendars().Freeze(at); freeze != "" && !isOverridden(v, at) {
		holds = append(holds, v1alpha1.Hold{Reason: v1alpha1.FreezeReason, Message: text.Clip(freeze, maxMessage), Until: until})
	}
	return holds
}

func isOverridden(v view, at time.Time) bool {
	_, overridden := policy.OverriddenUntil(v.m, at)
	return overridden
}

// rolloutHolds returns the rollout for which the first node's replacement would wait.
func rolloutHolds(v view) []v1alpha1.Hold {
	if !v.replaces() || len(v.plan.Order) == 0 || v.machine(v.plan.Order[0]) == nil {
		return nil
	}
	if why := replacement.Rolling(replacement.GroupOf(v.machine(v.plan.Order[0]), v.inv), v.inv); why != "" {
		return []v1alpha1.Hold{{Reason: v1alpha1.UpgradeRunningReason, Message: why}}
	}
	return nil
}

// checkHolds returns the checks that do not pass, and gate any of the planned nodes.
func checkHolds(v view) (holds []v1alpha1.Hold) {
	if isOverridden(v, v.now) {
		return nil
	}
	for _, p := range v.policies {
		for _, check := range p.Rules.Checks {
			i := slices.IndexFunc(v.checks, func(c v1alpha1.CheckStatus) bool { return c.Policy == p.Name && c.Name == check.Name })
			if i >= 0 && v.checks[i].Result != v1alpha1.CheckPassed && gates(check, v.plan.Labels) {
				holds = append(holds, hold.ForCheck(p.Name, check.Name, v.checks[i].Result, v.checks[i].Message))
			}
		}
	}
	return holds
}

// gates reports whether a check applies to the drain of any of some nodes. A selector that cannot be read might.
func gates(check v1alpha1.Check, nodes []labels.Set) bool {
	if check.Drainable != nil || check.NodeSelector == nil {
		return check.Drainable == nil
	}
	selector, err := check.NodeSelector.Selector()
	return err != nil || slices.ContainsFunc(nodes, func(node labels.Set) bool { return selector.Matches(node) })
}
