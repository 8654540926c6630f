package policy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// freeze is a Freeze whose dates have been read.
type freeze struct {
	// index is its place in spec.freezes.
	index       int
	from, until time.Time
	reason      string
}

// The zones in which a day begins first and ends last.
var (
	easternmost = time.FixedZone("", 14*60*60)
	westernmost = time.FixedZone("", -12*60*60)
)

// readFreeze gives a local time the meaning that makes the freeze longer, where the clocks repeat or skip it or its
// zone is unknown. For an unknown zone it returns both a freeze and an error: an invalid policy holds no maintenance.
func readFreeze(index int, spec v1alpha1.Freeze) (freeze, error) {
	f := freeze{index: index, from: spec.From.Time, until: spec.Until.Time, reason: spec.Reason}
	zone, unknown := Zone(spec.TimeZone)
	if f.from.IsZero() && spec.LocalFrom != "" {
		reading, _, err := readLocal(spec.LocalFrom, spec.TimeZone)
		if err != nil {
			return freeze{}, fmt.Errorf("from: %w", err)
		}
		f.from, _ = instants(reading, cmp.Or(zone, easternmost))
	}
	if f.until.IsZero() && spec.LocalUntil != "" {
		reading, isDay, err := readLocal(spec.LocalUntil, spec.TimeZone)
		if err != nil {
			return freeze{}, fmt.Errorf("until: %w", err)
		}
		if isDay {
			reading = reading.AddDate(0, 0, 1)
		}
		_, f.until = instants(reading, cmp.Or(zone, westernmost))
	}
	if !f.until.After(f.from) {
		return freeze{}, errors.New("until: must be later than from")
	}
	if unknown != nil {
		return f, fmt.Errorf("timeZone: %w", unknown)
	}
	return f, nil
}

// readLocal returns a local date or time as if it were in UTC, and whether it is a whole day.
func readLocal(local, zone string) (reading time.Time, isDay bool, err error) {
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime} {
		if reading, err = time.Parse(layout, strings.Replace(local, "T", " ", 1)); err != nil {
			continue
		}
		if zone == "" {
			return time.Time{}, false, fmt.Errorf("%q needs a timeZone, such as Europe/Berlin", local)
		}
		return reading, layout == time.DateOnly, nil
	}
	return time.Time{}, false, fmt.Errorf(`%q is no date such as "2027-12-24" or "2027-12-24 18:00"`, local)
}

func (f freeze) covers(t time.Time) bool {
	return !t.Before(f.from) && t.Before(f.until)
}
