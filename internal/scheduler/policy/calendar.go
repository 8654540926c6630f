package policy

import (
	"fmt"
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/instant"
)

// Calendar is one policy's windows and freezes.
type Calendar struct {
	policy  string
	windows []window
	freezes []freeze
}

func readCalendar(policy string, rules v1alpha1.MaintenanceRules) (Calendar, []string) {
	c := Calendar{policy: policy}
	var problems []string
	for i, spec := range rules.Windows {
		w, err := readWindow(spec)
		if err != nil {
			problems = append(problems, fmt.Sprintf("windows[%d].%v", i, err))
			continue
		}
		c.windows = append(c.windows, w)
	}
	for i, spec := range rules.Freezes {
		f, err := readFreeze(i, spec)
		if err != nil {
			problems = append(problems, fmt.Sprintf("freezes[%d].%v", i, err))
		}
		if f.until.After(f.from) {
			c.freezes = append(c.freezes, f)
		}
	}
	return c, problems
}

// windowFrom returns the first time from t on at which one of the windows is open.
func (c Calendar) windowFrom(t time.Time) time.Time {
	var next time.Time
	for _, w := range c.windows {
		next = instant.Earlier(next, w.earliest(t))
	}
	return instant.Later(next, t)
}

// Calendars are those of all of a cluster's policies. Rollouts go on only while each allows it.
type Calendars []Calendar

// Freeze describes the freeze that covers t and lasts longest, and says when it ends. It returns ""
// where there is none.
func (cs Calendars) Freeze(t time.Time) (message string, until time.Time) {
	for _, c := range cs {
		for _, f := range c.freezes {
			if f.covers(t) && f.until.After(until) {
				message, until = Describe(c.policy)+" has a freeze", f.until
				if f.reason != "" {
					message += fmt.Sprintf(" (%s)", f.reason)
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
				if f.covers(next) {
					next = f.until
				}
			}
		}
		if !next.Before(never) {
			break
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
				next = instant.Earlier(next, edge)
			}
		}
	}
	for _, c := range cs {
		for _, w := range c.windows {
			opens := w.earliest(t)
			consider(opens, opens.Add(w.duration))
		}
		for _, f := range c.freezes {
			consider(f.from, f.until)
		}
	}
	return next
}
