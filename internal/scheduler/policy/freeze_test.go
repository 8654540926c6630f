package policy

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

func TestFreezeDates(t *testing.T) {
	const berlin = `,"timeZone":"europe/berlin"}`
	for name, tc := range map[string]struct{ written, from, until string }{
		"as released":             {`{"from":"2027-12-24T00:00:00Z","until":"2027-12-26T06:00:00Z","reason":"x"}`, "2027-12-24 00:00", "2027-12-26 06:00"},
		"from the zero time":      {`{"until":"2027-12-26T06:00:00Z"}`, "0001-01-01 00:00", "2027-12-26 06:00"},
		"the last day is frozen":  {`{"from":"2027-12-24","until":"2027-12-26"` + berlin, "2027-12-23 23:00", "2027-12-26 23:00"},
		"one day in summer":       {`{"from":"2027-07-01","until":"2027-07-01"` + berlin, "2027-06-30 22:00", "2027-07-01 22:00"},
		"times of day":            {`{"from":"2027-12-24 00:00","until":"2027-12-26T18:30:00"` + berlin, "2027-12-23 23:00", "2027-12-26 17:30"},
		"the day the clocks jump": {`{"from":"2027-03-28","until":"2027-03-28"` + berlin, "2027-03-27 23:00", "2027-03-28 22:00"},
		"a skipped time":          {`{"from":"2027-03-28 02:15","until":"2027-03-28 02:30"` + berlin, "2027-03-28 00:15", "2027-03-28 01:30"},
		"a repeated time":         {`{"from":"2027-10-31 02:15","until":"2027-10-31 02:30"` + berlin, "2027-10-31 00:15", "2027-10-31 01:30"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			var spec v1alpha1.Freeze
			g.Expect(json.Unmarshal([]byte(tc.written), &spec)).To(Succeed())
			g.Expect(json.Marshal(spec)).To(MatchJSON(tc.written), "a Go client must write back what it read")
			f, err := readFreeze(0, spec)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(f.from).To(BeTemporally("==", at(tc.from)))
			g.Expect(f.until).To(BeTemporally("==", at(tc.until)))
		})
	}
}

func TestAFreezeInAnUnknownZoneHoldsInAllOfThem(t *testing.T) {
	calendars := setOf(frozenIn("Europe/Berln", "2027-12-24", "2027-12-24")).Calendars()
	_, until := calendars.Freeze(at("2027-12-23 10:00"))
	NewWithT(t).Expect(until).To(BeTemporally("==", at("2027-12-25 12:00")))
}
