package policy

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/instant"
)

// searchYears covers the rarest day that a schedule can name, a fifth Monday in February.
const searchYears = 40

// parser reads a line as a CronJob's is read, a skipped hour included, and knows SAT#1, SAT#L and L too.
var parser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor |
	cron.RobfigCompat | cron.DowNth | cron.DowLast | cron.DomL).WithMaxSearchYears(searchYears)

// longName matches the names of days and months that the parser knows only by their first three letters.
var longName = regexp.MustCompile(`\b((sun|mon|tues|wednes|thurs|fri|satur)day|tues|thurs?|` +
	`january|february|march|april|june|july|august|sept|(septem|octo|novem|decem)ber)\b`)

// never stands for the opening of a window that opens no more.
var never = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

type window struct {
	line     string
	schedule *cron.SpecSchedule
	duration time.Duration
}

func readWindow(spec v1alpha1.Window) (window, error) {
	zone, err := Zone(spec.TimeZone)
	if err != nil {
		return window{}, fmt.Errorf("timeZone: %w", err)
	}
	duration, _ := spec.Duration.Value()
	if duration <= 0 {
		return window{}, fmt.Errorf("duration: %q is not a duration longer than 0s", spec.Duration)
	}
	line := strings.ToLower(strings.TrimSpace(spec.Schedule))
	if strings.Contains(line, "=") {
		return window{}, errors.New("schedule: the zone goes in timeZone")
	}
	parsed, err := parser.Parse(longName.ReplaceAllStringFunc(line, func(name string) string { return name[:3] }))
	if err != nil {
		return window{}, fmt.Errorf("schedule: %q is no cron line such as \"0 22 * * MON-FRI\": %w", spec.Schedule, err)
	}
	schedule, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return window{}, fmt.Errorf("schedule: %q names no time of day", spec.Schedule)
	}
	if isAmbiguous(schedule) {
		return window{}, fmt.Errorf("schedule: %q is ambiguous: cron opens on these days of the month and also on these days of the week. "+
			`For the first Saturday write "0 22 * * SAT#1"; for both sets of days write two windows`, spec.Schedule)
	}
	schedule.Location = zone
	if schedule.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return window{}, fmt.Errorf("schedule: %q names a day that never comes", spec.Schedule)
	}
	return window{line: spec.Schedule, schedule: schedule, duration: duration}, nil
}

// isAmbiguous reports whether it matters that cron joins days of the month and of the week by "or", where people read "and".
func isAmbiguous(s *cron.SpecSchedule) bool {
	const (
		star       = 1 << 63 // The parser's mark on a field that is written as *.
		wholeMonth = 1<<32 - 2
		wholeWeek  = 1<<7 - 1
	)
	return (s.Dom|s.Dow)&star == 0 && (s.Dom != wholeMonth || s.Dow != wholeWeek)
}

// after returns the first opening of w after t.
func (w window) after(t time.Time) time.Time {
	return instant.Earlier(w.schedule.Next(t), never)
}

// earliest returns the earliest opening of w that has not closed by t. It is open at t unless that is
// after t.
func (w window) earliest(t time.Time) time.Time {
	return w.after(t.Add(-w.duration))
}
