package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"github.com/capi-drydock/drydock/internal/instant"
)

// zones are those that have been loaded, by name. Policies are read at every pass, and loading searches the disk.
var zones sync.Map

var word = regexp.MustCompile(`[A-Za-z]+`)

// irregularWords are the words in the names of zones that are not spelled like "Berlin".
var irregularWords = strings.Fields(`au es of BajaNorte BajaSur ComodRivadavia DeNoronha DumontDUrville EasterIsland McMurdo
	ACT CDT CET CHAT CST EDT EET EST GB GMT HST IN LHI MDT MET MST NSW NZ PDT PRC PST ROC ROK SU UCT US UTC WET`)

// Zone returns the zone of a name in any letter case. The empty name is UTC.
func Zone(name string) (*time.Location, error) {
	spelled := word.ReplaceAllStringFunc(strings.Join(strings.Fields(name), "_"), func(w string) string {
		if i := slices.IndexFunc(irregularWords, func(known string) bool { return strings.EqualFold(known, w) }); i >= 0 {
			return irregularWords[i]
		}
		return strings.ToUpper(w[:1]) + strings.ToLower(w[1:])
	})
	cached, _ := zones.Load(spelled)
	if zone, ok := cached.(*time.Location); ok {
		return zone, nil
	}
	// "Local" would be the zone of whichever machine drydock runs on.
	zone, err := time.LoadLocation(spelled)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("%q is no known time zone; use an IANA name such as Europe/Berlin", name)
	}
	zones.Store(spelled, zone)
	return zone, nil
}

// instants returns the earliest and the latest time that a zone's clocks can mean by a reading, which is given as UTC.
// They differ where the clocks repeat or skip it.
func instants(reading time.Time, zone *time.Location) (earliest, latest time.Time) {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(reading.AddDate(0, 0, -1)), offsetAt(reading.AddDate(0, 0, 1))
	a, b := reading.Add(-before), reading.Add(-after)
	switch aExists, bExists := offsetAt(a) == before, offsetAt(b) == after; {
	case aExists && !bExists:
		return a, a
	case bExists && !aExists:
		return b, b
	default:
		return instant.Earlier(a, b), instant.Later(a, b)
	}
}
