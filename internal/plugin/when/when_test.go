package when

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// now is Monday 2027-03-01 21:30 in New York, where it is not yet Tuesday.
func now(g Gomega) time.Time {
	zone, err := time.LoadLocation("America/New_York")
	g.Expect(err).NotTo(HaveOccurred())
	return time.Date(2027, 3, 1, 21, 30, 0, 0, zone)
}

func utc(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("01-02 15:04")
}

func TestSchedule(t *testing.T) {
	for flags, want := range map[string]string{
		"2027-03-09T02:00:00+01:00|":           "03-09 01:00|",
		"2027-03-09t02:00:00.000z|":            "03-09 02:00|",
		"2027-03-09T02:00-0300|":               "03-09 05:00|",
		"2027-03-09 02:00|":                    "03-09 07:00|",
		" Tuesday,  2027/3/9 2:00 utc|":        "03-09 02:00|",
		"2027-03-09 02:00 UTC+01|":             "03-09 01:00|",
		"2027-07-09 02:00 europe/berlin|":      "07-09 00:00|",
		"22:00|06:00":                          "03-02 03:00|03-02 11:00",
		"21:00|":                               "03-03 02:00|",
		"2 AM|6:30am":                          "03-02 07:00|03-02 11:30",
		"12am|12pm":                            "03-02 05:00|03-02 17:00",
		"tomorrow 02:00|4h":                    "03-02 07:00|03-02 11:00",
		"tomorrow 02:00|tomorrow 06:00":        "03-02 07:00|03-02 11:00",
		"Mon 22:00|":                           "03-02 03:00|",
		"mon 21:00|":                           "03-09 02:00|",
		"SAT 22:00|sun 04:00":                  "03-07 03:00|03-07 09:00",
		"tues 02:00 Europe/Berlin|06:00":       "03-09 01:00|03-09 05:00",
		"05:00|06:00 Europe/Berlin":            "03-02 04:00|03-02 05:00",
		"in 2h|+1d12h":                         "03-02 04:30|03-03 16:30",
		"now|90m":                              "03-02 02:30|03-02 04:00",
		"|23:00":                               "|03-02 04:00",
		"2027-03-13 22:00|04:00":               "03-14 03:00|03-14 08:00",
		"2027-11-07T01:30:00-05:00|":           "11-07 06:30|",
		"|":                                    "|",
		"01/02/2028 02:00|":                    `!cannot read "01/02/2028"`,
		"2027-02-30 02:00|":                    `!cannot read "2027-02-30"`,
		"02:00 EST|":                           `!cannot read "EST"`,
		"02:00 Europe/Brelin|":                 `!cannot read "Europe/Brelin"`,
		"2|":                                   `!cannot read "2"`,
		"0|":                                   `!cannot read "0"`,
		"2.30|":                                `!cannot read "2.30"`,
		"-2h|":                                 `!cannot read "-2h"`,
		"25:00|":                               `!cannot read "25:00"`,
		"02:00-06:00|":                         "!--until",
		"next tue 02:00|":                      `!cannot read "next"`,
		" |":                                   "!give a time",
		"2027-03-09|":                          "!add a time of day",
		"|friday":                              "!add a time of day",
		"wed 2027-03-09 02:00|":                "!is a Tuesday, not a Wednesday",
		"02:00 06:00|":                         "!two times of day",
		"tomorrow fri 02:00|":                  "!two days",
		"2026-03-09 02:00|":                    "!has passed",
		"today 02:00|":                         "!has passed",
		"2027-03-09 06:00|2027-03-09 02:00":    "!is not after the start",
		"|2027-03-01 06:00":                    "!is not after the start",
		"2027-03-14 02:30|":                    "!the clocks skip",
		"2027-11-07 01:30|":                    "!write 2027-11-07T01:30:00-04:00 or 2027-11-07T01:30:00-05:00",
		"2027-03-28 01:00 Europe/Berlin|02:30": "!the clocks skip",
		"2027-10-31 02:30 Europe/Berlin|":      "!twice",
		"2027-03-09 02:00 Europe/Berlin UTC|06:00": "!two zones",
	} {
		t.Run(flags, func(t *testing.T) {
			g := NewWithT(t)
			at, until, _ := strings.Cut(flags, "|")
			from, to, err := Schedule(at, until, now(g))
			if cause, refused := strings.CutPrefix(want, "!"); refused {
				g.Expect(err).To(MatchError(ContainSubstring(cause)))
			} else {
				g.Expect(utc(from)+"|"+utc(to), err).To(Equal(want))
			}
		})
	}
}

func TestSince(t *testing.T) {
	g := NewWithT(t)
	for text, want := range map[string]string{
		"24h": "03-01 02:30", "7d": "02-23 02:30", "18:00": "03-01 23:00", "22:00": "03-01 03:00", "yesterday 18:00": "02-28 23:00",
		"today": "03-01 05:00", "friday": "02-26 05:00", "2027-02-01": "02-01 05:00", "2027-02-01T10:00:00Z": "02-01 10:00",
	} {
		since, err := Since(text, now(g))
		g.Expect(utc(since), err).To(Equal(want), text)
	}
	_, err := Since("tomorrow", now(g))
	g.Expect(err).To(MatchError(ContainSubstring("in the future")))
}

func TestFormatShowsTheZone(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Format(now(g))).To(Equal("Mon 2027-03-01 21:30 EST (-05:00)"))
	g.Expect(Format(now(g).UTC())).To(Equal("Tue 2027-03-02 02:30 UTC"))
	g.Expect(Format(now(g).In(time.FixedZone("", 3600)))).To(Equal("Tue 2027-03-02 03:30 +01:00"))
}
