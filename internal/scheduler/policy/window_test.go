package policy

import (
	"archive/zip"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	released "github.com/robfig/cron/v3"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

func TestDaysAsPeopleTypeThem(t *testing.T) {
	const weekends = "Sat 2 Jan, Sun 3 Jan, Sat 9 Jan, Sun 10 Jan"
	for schedule, want := range map[string]string{
		"0 22 * * Sat-Sun":         weekends,
		"0 22 * * 6-7":             weekends,
		"0 22 * * 6,0":             weekends,
		"0 22 * * Saturday,SUNDAY": weekends,
		"0 22 * * 7":               "Sun 3 Jan, Sun 10 Jan, Sun 17 Jan, Sun 24 Jan",
		" @Weekly ":                "Sun 3 Jan, Sun 10 Jan, Sun 17 Jan, Sun 24 Jan",
		"0 22 * * FRI-MON":         "Fri 1 Jan, Sat 2 Jan, Sun 3 Jan, Mon 4 Jan, Fri 8 Jan",
		"0 22 * * Tues-Thurs":      "Tue 5 Jan, Wed 6 Jan, Thu 7 Jan, Tue 12 Jan",
		"0 22 * * Saturday":        "Sat 2 Jan, Sat 9 Jan",
		"0 22 * * SAT#1":           "Sat 2 Jan, Sat 6 Feb, Sat 6 Mar",
		"0 22 ? * saturday#1,6#3":  "Sat 2 Jan, Sat 16 Jan, Sat 6 Feb",
		"0 22 * * SAT#L":           "Sat 30 Jan, Sat 27 Feb",
		"0 22 L * *":               "Sun 31 Jan, Sun 28 Feb",
		"0 22 15 June,Sept *":      "Tue 15 Jun, Wed 15 Sep",
		"0 22 1-31 * 0-6":          "Fri 1 Jan, Sat 2 Jan",
	} {
		g := NewWithT(t)
		w, err := readWindow(v1alpha1.Window{Schedule: schedule, Duration: "1h"})
		g.Expect(err).NotTo(HaveOccurred())
		var days []string
		next := at("2027-01-01 12:00")
		for range strings.Split(want, ",") {
			next = w.after(next)
			days = append(days, next.Format("Mon 2 Jan"))
		}
		g.Expect(strings.Join(days, ", ")).To(Equal(want), schedule)
	}
}

// The last release read schedules with robfig/cron.
func TestSchedulesKeepTheirMeaning(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	pick := func(choices string) string {
		all := strings.Fields(choices)
		return all[r.IntN(len(all))]
	}
	compared := 0
	for range 3000 {
		line := strings.Join([]string{
			pick("0 30 * */20 */60 5/25 0,45 10-12 007"), pick("0 1 2 3 22 * */6 */24 1-3 2/7 1,,2"),
			pick("* * * ? */1 *-5 1 31 1-7 */10 28/2"), pick("* * * 3 MAR,nov 10-11 */3 2/12"),
			pick("* * ? 0 6 1-5 sun-Sat */2 1/2 1/3 0/7 */7 5/1 SAT,SUN *,1"),
		}, " ")
		if r.IntN(20) == 0 {
			line = pick("@yearly @annually @monthly @weekly @daily @midnight @hourly")
		}
		zone := pick("UTC Europe/Berlin America/New_York Asia/Kolkata Australia/Sydney")
		old, err := released.ParseStandard("TZ=" + zone + " " + line)
		if err != nil {
			t.Fatal(err)
		}
		// The clocks change within days of these.
		now := at(pick("2027-03-12 2027-03-26 2027-04-02 2027-10-01 2027-10-29 2027-11-05") + " 00:00").Add(time.Duration(r.Int64N(int64(72 * time.Hour))))
		w, err := readWindow(v1alpha1.Window{Schedule: line, Duration: "1h", TimeZone: zone})
		if old.Next(now).IsZero() {
			continue
		}
		if err != nil {
			const star = 1 << 63
			if s := old.(*released.SpecSchedule); (s.Dom|s.Dow)&star != 0 {
				t.Fatalf("%s worked, and is not ambiguous: %v", line, err)
			}
			continue
		}
		compared++
		for range 4 {
			next := old.Next(now)
			if got := w.after(now); !got.Equal(next) {
				t.Fatalf("%s in %s opened at %s after %s, and now opens at %s", line, zone, next, now, got)
			}
			now = next
		}
	}
	NewWithT(t).Expect(compared).To(BeNumerically(">", 1500))
}

func TestEveryZoneIsKnownInAnyCase(t *testing.T) {
	g := NewWithT(t)
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	g.Expect(err).NotTo(HaveOccurred())
	all, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = all.Close() })
	g.Expect(len(all.File)).To(BeNumerically(">", 400))
	for _, f := range all.File {
		for _, typed := range []string{f.Name, strings.ToLower(f.Name), strings.ToUpper(f.Name), strings.ReplaceAll(f.Name, "_", " ")} {
			if zone, err := Zone(typed); err != nil || zone.String() != f.Name {
				t.Errorf("%s is read as %v (%v); is a word missing in irregularWords?", typed, zone, err)
			}
		}
	}
}

// BenchmarkCalendar is what each pass and hook spends on a policy's calendar.
func BenchmarkCalendar(b *testing.B) {
	rules := windows("europe/berlin", "6h", "0 22 * * MON-FRI", "0 8 * * SAT#1")
	rules.Freezes = frozenIn("Europe/Berlin", "2027-12-24", "2028-01-02").Freezes
	now := at("2027-01-10 12:00")
	for b.Loop() {
		calendars := setOf(rules).Calendars()
		calendars.Closed(now)
		calendars.NextOpening(now)
		calendars.NextChange(now)
	}
}
