// Package when reads the times that people type on a command line. What has two meanings is refused: a
// date such as 01/02/2027, a zone such as IST, and an hour that a change of the clocks skips or repeats.
package when

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

const examples = `such as 02:00, "tue 02:00", "2027-03-02 02:00 Europe/Berlin", 2027-03-02T02:00:00+01:00 or 2h`

// Schedule reads a start and an end, of which either may be "". A zone that one names counts for both, and
// otherwise now's does. The start is the next such time after now, and the end the next after the start.
func Schedule(at, until string, now time.Time) (from, to time.Time, err error) {
	var start, end typed
	if at != "" {
		if start, err = parse(at); err != nil {
			return from, to, fmt.Errorf("--at %q: %w", at, err)
		}
	}
	if until != "" {
		if end, err = parse(until); err != nil {
			return from, to, fmt.Errorf("--until %q: %w", until, err)
		}
	}
	now = now.In(cmp.Or(start.zone, end.zone, now.Location()))
	base := now
	if at != "" {
		if from, err = start.resolve(now, now, forward); err != nil {
			return from, to, fmt.Errorf("--at %q: %w", at, err)
		}
		if from.Before(now) {
			return from, to, fmt.Errorf("--at %s has passed; to start now, leave --at out", Format(from))
		}
		base = from
	}
	if until != "" {
		if to, err = end.resolve(now, base, forward); err != nil {
			return from, to, fmt.Errorf("--until %q: %w", until, err)
		}
		if !to.After(base) {
			return from, to, fmt.Errorf("--until %s is not after the start, %s", Format(to), Format(base))
		}
	}
	return from, to, nil
}

// Since reads a time in the past: the last such time before now. A day alone is its beginning.
func Since(text string, now time.Time) (time.Time, error) {
	t, err := parse(text)
	if err != nil {
		return time.Time{}, err
	}
	if t.length == nil && t.clock == nil {
		t.clock = &time.Time{}
	}
	since, err := t.resolve(now, now, backward)
	if err == nil && since.After(now) {
		err = fmt.Errorf("%s is in the future", Format(since))
	}
	return since, err
}

// Format spells a time with all that shows how it was understood: weekday, date and zone.
func Format(t time.Time) string {
	layout := "Mon 2006-01-02 15:04"
	if t.Second() != 0 {
		layout += ":05"
	}
	name, offset := t.Zone()
	switch {
	case offset == 0:
		return t.Format(layout) + " UTC"
	case name == "" || strings.ContainsAny(name, "+-"):
		return t.Format(layout + " -07:00")
	}
	return t.Format(layout + " MST (-07:00)")
}

// typed is the parts of a time. It has either a length or some of the rest.
type typed struct {
	length *time.Duration

	date, clock *time.Time
	weekday     *time.Weekday
	// fromToday is 1 for tomorrow.
	fromToday *int
	zone      *time.Location
}

var (
	lengthPattern = regexp.MustCompile(`^(?:in |\+)?(?:(\d{1,4})d)?(\d[\d.hms]*)?$`)
	// The T of RFC 3339, and an offset that is written onto its clock.
	joinedDate = regexp.MustCompile(`(?i)(\d)T(\d)`)
	joinedZone = regexp.MustCompile(`(?i)(:\d\d(?:\.\d+)?)(Z$|[+-]\d)`)
	// 02:00-06:00 is two times of day to a person, and one with an offset to RFC 3339.
	clockRange = regexp.MustCompile(`(^| )\d?\d:\d\d-\d`)
	meridiem   = regexp.MustCompile(`(?i)(\d) ([ap]m)\b`)
	days       = map[string]int{"yesterday": -1, "today": 0, "tomorrow": 1}
)

func parse(text string) (typed, error) {
	text = strings.Join(strings.Fields(strings.ReplaceAll(text, ", ", " ")), " ")
	if length, ok := parseLength(strings.ToLower(text)); ok {
		return typed{length: &length}, nil
	}
	if clockRange.MatchString(text) {
		return typed{}, errors.New("could be a range or an offset; give the end with --until, or the offset after a space")
	}
	text = joinedDate.ReplaceAllString(text, "$1 $2")
	text = joinedZone.ReplaceAllString(text, "$1 $2")
	var t typed
	for word := range strings.FieldsSeq(meridiem.ReplaceAllString(text, "$1$2")) {
		if err := t.add(word); err != nil {
			return t, err
		}
	}
	switch {
	case t.date == nil && t.clock == nil && t.weekday == nil && t.fromToday == nil:
		return t, errors.New("give a time " + examples)
	case t.fromToday != nil && (t.date != nil || t.weekday != nil):
		return t, errors.New("names two days")
	case t.date != nil && t.weekday != nil && t.date.Weekday() != *t.weekday:
		return t, fmt.Errorf("%s is a %s, not a %s", t.date.Format(time.DateOnly), t.date.Weekday(), *t.weekday)
	}
	return t, nil
}

func parseLength(text string) (time.Duration, bool) {
	if text == "now" {
		return 0, true
	}
	parts := lengthPattern.FindStringSubmatch(text)
	if parts == nil || parts[1]+parts[2] == "" || parts[2] == "0" {
		return 0, false
	}
	wholeDays, _ := strconv.Atoi(cmp.Or(parts[1], "0")) // The pattern allows only digits.
	length, err := time.ParseDuration(cmp.Or(parts[2], "0"))
	return length + time.Duration(wholeDays)*24*time.Hour, err == nil
}

func (t *typed) add(word string) error {
	lower := strings.ToLower(word)
	if date, ok := parseAny(lower, "2006-1-2", "2006/1/2"); ok {
		return setOnce(&t.date, &date, "days")
	}
	if clock, ok := parseAny(lower, "15:04", "15:04:05", "3pm", "3:04pm"); ok {
		return setOnce(&t.clock, &clock, "times of day")
	}
	if n, ok := days[lower]; ok {
		return setOnce(&t.fromToday, &n, "days")
	}
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(lower) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), lower) {
			return setOnce(&t.weekday, &day, "days")
		}
	}
	if zone, ok := parseZone(word); ok {
		return setOnce(&t.zone, zone, "zones")
	}
	return fmt.Errorf("cannot read %q as a day (year-month-day), a time of day, or a zone by its full name; give a time %s", word, examples)
}

func setOnce[T any](part **T, value *T, what string) error {
	if *part != nil {
		return fmt.Errorf("names two %s", what)
	}
	*part = value
	return nil
}

func parseAny(word string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, word); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func parseZone(word string) (*time.Location, bool) {
	upper := strings.ToUpper(word)
	if upper == "Z" || upper == "UTC" || upper == "GMT" {
		return time.UTC, true
	}
	if t, ok := parseAny(strings.TrimPrefix(upper, "UTC"), "-07:00", "-0700", "-07"); ok {
		_, offset := t.Zone()
		return time.FixedZone("", offset), true
	}
	// Of the abbreviations, some have several meanings, and EST has no summer time though people who say it do.
	if !strings.Contains(word, "/") {
		return nil, false
	}
	zone, err := policy.Zone(word)
	return zone, err == nil
}

// The directions in which a time without a date is looked for.
const (
	forward  = 1
	backward = -1
)

// resolve returns the time. A length and a time without a date are counted from base.
func (t typed) resolve(now, base time.Time, direction int) (time.Time, error) {
	zone := cmp.Or(t.zone, base.Location())
	switch {
	case t.length != nil:
		return base.Add(*t.length * time.Duration(direction)), nil
	case t.clock == nil:
		return time.Time{}, errors.New("add a time of day, such as 02:00")
	case t.date != nil:
		return unique(t.on(*t.date, 0), zone)
	case t.fromToday != nil:
		return unique(t.on(now.In(zone), *t.fromToday), zone)
	}
	for n := 0; ; n += direction {
		wall := t.on(base.In(zone), n)
		if (t.weekday == nil || wall.Weekday() == *t.weekday) && wall.Compare(wallClock(base.In(zone))) == direction {
			return unique(wall, zone)
		}
	}
}

// on returns what the clock on the wall shows at the typed time of day, some days after a day.
func (t typed) on(day time.Time, days int) time.Time {
	return time.Date(day.Year(), day.Month(), day.Day()+days, t.clock.Hour(), t.clock.Minute(), t.clock.Second(), 0, time.UTC)
}

// wallClock returns what the clock on the wall shows, as a time in UTC.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// unique returns the one time at which a zone's clocks show wall. time.Date would pick one where there are none or two.
func unique(wall time.Time, zone *time.Location) (time.Time, error) {
	var found []time.Time
	for _, near := range []time.Time{wall.AddDate(0, 0, -2), wall.AddDate(0, 0, 2)} {
		_, offset := near.In(zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if wallClock(t).Equal(wall) && (len(found) == 0 || !found[0].Equal(t)) {
			found = append(found, t)
		}
	}
	switch shown := wall.Format("2006-01-02 15:04"); len(found) {
	case 0:
		return time.Time{}, fmt.Errorf("the clocks skip %s in zone %s", shown, zone)
	case 1:
		return found[0], nil
	default:
		return time.Time{}, fmt.Errorf("the clocks show %s twice in zone %s; write %s or %s", shown, zone, found[0].Format(time.RFC3339), found[1].Format(time.RFC3339))
	}
}
