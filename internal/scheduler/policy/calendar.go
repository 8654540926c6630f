package policy

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"github.com/robfig/cron/v3"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Calendar is one policy's windows and freezes.
type Calendar struct {
	policy  string
	windows []window
	freezes []v1alpha1.Freeze
}

type window struct {
	schedule cron.Schedule
	duration time.Duration
}

func readCalendar(policy string, rules v1alpha1.MaintenanceRules) (Calendar, []string) {
	c := Calendar{policy: policy, freezes: rules.Freezes}
	var problems []string
	for i, spec := range rules.Windows {
		w, err := readWindow(spec)
		if err != nil {
			problems = append(problems, fmt.Sprintf("windows[%d].%v", i, err))
			continue
		}
		c.windows = append(c.windows, w)
	}
	for i, f := range rules.Freezes {
		if !f.Until.After(f.From.Time) {
			problems = append(problems, fmt.Sprintf("freezes[%d].until: must be later than from", i))
		}
	}
	return c, problems
}

func readWindow(spec v1alpha1.Window) (window, error) {
	// "Local" would be the zone of whichever machine drydock runs on.
	zone, err := time.LoadLocation(spec.TimeZone)
	if err != nil || zone == time.Local {
		return window{}, fmt.Errorf("timeZone: %q is no known time zone; use an IANA name such as Europe/Berlin", spec.TimeZone)
	}
	duration, _ := spec.Duration.Value()
	if duration <= 0 {
		return window{}, fmt.Errorf("duration: %q is not a duration longer than 0s", spec.Duration)
	}
	line := strings.TrimSpace(spec.Schedule)
	if strings.Contains(line, "=") {
		return window{}, errors.New("schedule: the zone goes in timeZone")
	}
	parsed, err := cron.ParseStandard(line)
	if err != nil {
		return window{}, fmt.Errorf("schedule: %q: %w", spec.Schedule, err)
	}
	schedule, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return window{}, fmt.Errorf("schedule: %q names no time of day", spec.Schedule)
	}
	schedule.Location = zone
	// The search covers five years, and so a leap day.
	if schedule.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return window{}, fmt.Errorf("schedule: %q names a day that never comes", spec.Schedule)
	}
	return window{schedule: schedule, duration: duration}, nil
}

// earliest returns the earliest opening of w that has not closed by t. It is open at t unless that is
// after t.
func (w window) earliest(t time.Time) time.Time {
	return w.schedule.Next(t.Add(-w.duration))
}

// windowFrom returns the first time from t on at which one of the windows is open.
func (c Calendar) windowFrom(t time.Time) time.Time {
	var next time.Time
	for _, w := range c.windows {
		next = Earlier(next, w.earliest(t))
	}
	return later(next, t)
}

// Calendars are those of all of a cluster's policies. Rollouts go on only while each allows it.
type Calendars []Calendar

// Freeze describes the freeze that covers t and lasts longest, and says when it ends. It returns ""
// where there is none.
func (cs Calendars) Freeze(t time.Time) (message string, until time.Time) {
	for _, c := range cs {
		for _, f := range c.freezes {
			if covers(f, t) && f.Until.After(until) {
				message, until = Describe(c.policy)+" has a freeze", f.Until.Time
				if f.Reason != "" {
					message += fmt.Sprintf(" (%s)", f.Reason)
				}
			}
		}
	}
	return message, until
}

// Closed returns the policies that have windows, none of which is open at t.
func (cs Calendars) Closed(t time.Time) []string {
	var closed []string
	for _, c := range cs {
		if c.windowFrom(t).After(t) {
			closed = append(closed, Describe(c.policy))
		}
	}
	return closed
}

// maxSteps bounds the search for a time that suits policies whose windows may never overlap.
const maxSteps = 1000

// NextOpening returns the first time from t on that is within every policy's windows and in no freeze,
// or the zero time if there is none in sight.
func (cs Calendars) NextOpening(t time.Time) time.Time {
	for range maxSteps {
		next := t
		for _, c := range cs {
			next = c.windowFrom(next)
			for _, f := range c.freezes {
				if covers(f, next) {
					next = f.Until.Time
				}
			}
		}
		if next.Equal(t) {
			return t
		}
		t = next
	}
	return time.Time{}
}

// NextChange returns the first time after t at which a window or freeze begins or ends, or the zero time.
func (cs Calendars) NextChange(t time.Time) time.Time {
	var next time.Time
	consider := func(edges ...time.Time) {
		for _, edge := range edges {
			if edge.After(t) {
				next = Earlier(next, edge)
			}
		}
	}
	for _, c := range cs {
		for _, w := range c.windows {
			opens := w.earliest(t)
			consider(opens, opens.Add(w.duration))
		}
		for _, f := range c.freezes {
			consider(f.From.Time, f.Until.Time)
		}
	}
	return next
}

func covers(f v1alpha1.Freeze, t time.Time) bool {
	return !t.Before(f.From.Time) && t.Before(f.Until.Time)
}

// Earlier returns the earlier of two times, where the zero time stands for never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
