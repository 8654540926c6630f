package policy

import (
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

func at(s string) time.Time {
	t, err := time.Parse("2006-01-02 15:04", s)
	if err != nil {
		panic(err)
	}
	return t
}

func windows(zone string, duration v1alpha1.Duration, schedules ...string) (rules v1alpha1.MaintenanceRules) {
	for _, schedule := range schedules {
		rules.Windows = append(rules.Windows, v1alpha1.Window{Schedule: schedule, Duration: duration, TimeZone: zone})
	}
	return rules
}

func frozen(from, until string) v1alpha1.MaintenanceRules {
	return v1alpha1.MaintenanceRules{Freezes: []v1alpha1.Freeze{{From: metav1.NewTime(at(from)), Until: metav1.NewTime(at(until))}}}
}

func frozenIn(zone, from, until string) v1alpha1.MaintenanceRules {
	return v1alpha1.MaintenanceRules{Freezes: []v1alpha1.Freeze{{LocalFrom: from, LocalUntil: until, TimeZone: zone}}}
}

func setOf(rules ...v1alpha1.MaintenanceRules) (set Set) {
	for _, r := range rules {
		set = append(set, ReadRules("p", r))
	}
	return set
}

func TestNextOpening(t *testing.T) {
	const newYork = "America/New_York"
	for name, tc := range map[string]struct {
		policies  Set
		now, want string // UTC
	}{
		"no windows mean always":         {setOf(v1alpha1.MaintenanceRules{}), "2027-01-10 00:00", "2027-01-10 00:00"},
		"08:00 in New York in January":   {setOf(windows(newYork, "1h", "0 8 * * *")), "2027-01-10 00:00", "2027-01-10 13:00"},
		"08:00 in New York in July":      {setOf(windows(newYork, "1h", "0 8 * * *")), "2027-07-10 00:00", "2027-07-10 12:00"},
		"a skipped time opens nothing":   {setOf(windows(newYork, "10m", "30 2 * * *")), "2027-03-14 00:00", "2027-03-15 06:30"},
		"a repeated time opens at first": {setOf(windows(newYork, "10m", "30 1 * * *")), "2027-11-07 00:00", "2027-11-07 05:30"},
		"and again":                      {setOf(windows(newYork, "10m", "30 1 * * *")), "2027-11-07 06:00", "2027-11-07 06:30"},
		"a duration is elapsed time":     {setOf(windows(newYork, "3h", "0 0 * * *")), "2027-03-14 07:59", "2027-03-14 07:59"},
		"open from its first moment":     {setOf(windows("", "6h", "0 22 * * 5")), "2027-01-08 22:00", "2027-01-08 22:00"},
		"open past midnight":             {setOf(windows("", "6h", "0 22 * * 5")), "2027-01-09 03:59", "2027-01-09 03:59"},
		"closed at its last":             {setOf(windows("", "6h", "0 22 * * 5")), "2027-01-09 04:00", "2027-01-15 22:00"},
		"any window of a policy will do": {setOf(windows("", "1h", "0 9 * * *", "0 5 * * *")), "2027-01-10 00:00", "2027-01-10 05:00"},
		"each policy must be open":       {setOf(windows("", "4h", "0 2 * * *"), windows("", "4h", "0 4 * * 3")), "2027-01-10 00:00", "2027-01-13 04:00"},
		"a freeze ends inside a window":  {setOf(windows("", "4h", "0 2 * * *"), frozen("2027-01-01 00:00", "2027-01-20 03:00")), "2027-01-10 00:00", "2027-01-20 03:00"},
		"a freeze ends between windows":  {setOf(windows("", "4h", "0 2 * * *"), frozen("2027-01-01 00:00", "2027-01-20 09:00")), "2027-01-10 00:00", "2027-01-21 02:00"},
		"a day that comes once in years": {setOf(windows("", "1h", "0 2 * 2 THU#5")), "2027-01-10 00:00", "2052-02-29 02:00"},
		"windows that never overlap":     {setOf(windows("", "1h", "0 2 * * *"), windows("", "1h", "0 4 * * *")), "2027-01-10 00:00", "0001-01-01 00:00"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(tc.policies.Problem()).To(BeEmpty())
			g.Expect(tc.policies.Calendars().NextOpening(at(tc.now))).To(BeTemporally("==", at(tc.want)))
		})
	}
}

// The reconcilers sleep until NextChange, so a change before it would go unnoticed.
func TestNothingChangesBeforeNextChange(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	calendars := setOf(windows("Europe/Berlin", "5h", "0 22 * * 1-5", "30 2 * * *"), frozen("2027-03-25 10:00", "2027-03-26 01:00")).Calendars()
	state := func(t time.Time) [2]bool {
		freeze, _ := calendars.Freeze(t)
		return [2]bool{freeze != "", len(calendars.Closed(t)) > 0}
	}
	for range 500 {
		now := at("2027-03-22 00:00").Add(time.Duration(r.Int64N(int64(10 * 24 * time.Hour))))
		next := calendars.NextChange(now)
		if between := now.Add(time.Duration(r.Int64N(int64(next.Sub(now))))); state(between) != state(now) {
			t.Fatalf("from %s the next change is %s, but %s differs", now, next, between)
		}
	}
}

func TestProblems(t *testing.T) {
	for want, rules := range map[string]v1alpha1.MaintenanceRules{
		`windows[0].timeZone: "Mars/Olympus"`:         windows("Mars/Olympus", "1h", "@daily"),
		`windows[0].timeZone: "Local"`:                windows("Local", "1h", "@daily"),
		`windows[1].schedule: "0 25 * * *"`:           windows("", "1h", "@daily", "0 25 * * *"),
		`"0 0 30 2 *" names a day that never comes`:   windows("", "1h", "0 0 30 2 *"),
		`"@every 1h" names no time of day`:            windows("", "1h", "@every 1h"),
		"schedule: the zone goes in timeZone":         windows("", "1h", "TZ=UTC"),
		`windows[0].duration: "0s"`:                   windows("", "0s", "@daily"),
		`"0 22 1-7 * SAT" is ambiguous`:               windows("", "1h", "0 22 1-7 * SAT"),
		`write "0 22 * * SAT#1"`:                      windows("", "1h", "0 22 */2 * 1"),
		`"0 22 * * Samstag" is no cron line such as`:  windows("", "1h", "0 22 * * Samstag"),
		`freezes[0].timeZone: "Mars/Olympus"`:         frozenIn("Mars/Olympus", "2027-12-24", "2027-12-26"),
		`from: "2027-12-24" needs a timeZone`:         frozenIn("", "2027-12-24", "2027-12-26"),
		`until: "2027-02-30" is no date such as`:      frozenIn("UTC", "2027-01-24", "2027-02-30"),
		"freezes[0].until: must be later than from":   frozen("2027-01-02 00:00", "2027-01-01 00:00"),
		"budgets[0].nodeSelector: key: Invalid value": {Budgets: []v1alpha1.Budget{{NodeSelector: &v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{"a b": "c"}}}}},
	} {
		NewWithT(t).Expect(setOf(rules).Problem()).To(ContainSubstring(want))
	}
}

func FuzzWindow(f *testing.F) {
	f.Add("0 22 * * 1-5", "6h", "Europe/Berlin")
	f.Add("@weekly", "90s", "")
	f.Add("CRON_TZ=", "1ms", "../x")
	f.Fuzz(func(t *testing.T, schedule, duration, zone string) {
		set := setOf(windows(zone, v1alpha1.Duration(duration), schedule))
		if set.Problem() != "" {
			return
		}
		now := at("2027-01-10 00:00")
		opening := set.Calendars().NextOpening(now)
		if opening.Before(now) || len(set.Calendars().Closed(opening)) > 0 {
			t.Errorf("the next opening after %s is %s, which is past or closed", now, opening)
		}
	})
}
