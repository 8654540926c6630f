package policy

import (
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/instant"
	"github.com/capi-drydock/drydock/internal/text"
)

// Unscheduled returns why a maintenance's own schedule lets no node start at t, or nil. It says nothing of until.
func (s Set) Unscheduled(m *v1alpha1.NodeMaintenance, t time.Time) *v1alpha1.Wait {
	schedule := &m.Spec.Schedule
	if schedule.From != nil && t.Before(schedule.From.Time) {
		return &v1alpha1.Wait{Reason: v1alpha1.ScheduledReason, Message: "schedule.from is " + text.Time(schedule.From.Time)}
	}
	if _, overridden := OverriddenUntil(m, t); overridden || schedule.Windows != v1alpha1.WindowsRespect {
		return nil
	}
	// A window that cannot be read might be closed.
	if problem := s.Problem(); problem != "" {
		return &v1alpha1.Wait{Reason: v1alpha1.InvalidPolicyReason, Message: text.Clip(problem, 900)}
	}
	if freeze, until := s.Calendars().Freeze(t); freeze != "" {
		return &v1alpha1.Wait{Reason: v1alpha1.FreezeReason, Message: text.Clip(freeze, 900) + " until " + text.Time(until)}
	}
	if closed := s.Calendars().Closed(t); len(closed) > 0 {
		return &v1alpha1.Wait{Reason: v1alpha1.OutsideWindowReason, Message: "outside the windows of " + text.List(closed, 2)}
	}
	return nil
}

// NextStart returns the first time from t on at which its schedule, the freezes and the windows that it respects
// let a maintenance start a node, or the zero time if there is none before its end.
func (s Set) NextStart(m *v1alpha1.NodeMaintenance, t time.Time) time.Time {
	schedule, calendars := &m.Spec.Schedule, s.Calendars()
	if schedule.From != nil {
		t = instant.Later(t, schedule.From.Time)
	}
	switch _, overridden := OverriddenUntil(m, t); {
	case overridden:
	case schedule.Windows == v1alpha1.WindowsRespect:
		t = calendars.NextOpening(t)
	default:
		for freeze, until := calendars.Freeze(t); freeze != ""; freeze, until = calendars.Freeze(t) {
			t = until
		}
	}
	if schedule.IsOver(t) {
		return time.Time{}
	}
	return t
}
