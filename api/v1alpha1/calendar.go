package v1alpha1

import (
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Window is a recurring time in which upgrades and rollouts may go on.
type Window struct {
	// schedule is when the window opens, as a cron line of five fields or a word such as @weekly. Days of the week
	// may be written as SAT-SUN, 6-7, Saturday, SAT#1 for the first of the month or SAT#L for the last. A line names
	// days of the month or days of the week, not both.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule=`self.matches('(?i)^ *(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|[-0-9a-z*?,/#]+( +[-0-9a-z*?,/#]+){4}) *$')`,message="must be a cron line of five fields, such as '0 22 * * 1-5'; the zone goes in timeZone"
	// +kubebuilder:validation:XValidation:rule=`!self.matches(r'^ *(\S+ +){4}\S+ *$') || (self + ' ').matches(r'^[ ,]*(([*?]|\w+(-\w+)?)(/0*[1-9]\d*|#\w+)?[ ,]+)+$')`,message="a field is *, a value, a range, a step of 1 or more, or a list of those, such as '*/30 22,23 * * MON-FRI'"
	// +kubebuilder:validation:XValidation:rule=`!self.matches(r'^ *(\S+ +){4}\S+ *$') || self.matches(r'^ *([-,*?]|/\d+|\b(0*[1-5]?\d)\b)+ +([-,*?]|/\d+|\b(0*(1?\d|2[0-3]))\b)+ ')`,message="must begin with the minute (0-59) and the hour (0-23), such as '30 22 * * *' for 22:30"
	// +kubebuilder:validation:XValidation:rule=`!self.matches(r'^ *(\S+ +){4}\S+ *$') || self.matches(r'(?i)^ *(\S+ +){2}([-,*?]|/\d+|\b(0*([1-9]|[12]\d|3[01])|l)\b)+ +([-,*?]|/\d+|\b(0*([1-9]|1[0-2])|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)\b)+ ')`,message="the third field is the day of the month (1-31, or L for the last) and the fourth the month (1-12 or JAN-DEC), such as '0 22 15 JAN,JUL *'"
	// +kubebuilder:validation:XValidation:rule=`!self.matches(r'^ *(\S+ +){4}\S+ *$') || self.matches(r'(?i) ([-,*?]|/\d+|\b(0*[0-7]|(sun|mon|fri)(day)?|tue(s|sday)?|wed(nesday)?|thu(r|rs|rsday)?|sat(urday)?)(#[1-5l])?\b)+ *$')`,message="the last field is the day of the week (0-7 or a name in English), such as '0 22 * * SAT-SUN', or '0 22 * * SAT#1' for the first Saturday of the month"
	// +kubebuilder:validation:XValidation:rule=`!self.matches(r'^ *(\S+ +){4}\S+ *$') || self.matches(r'(?i)^ *(\S+ +){2}(((\S+ +){2})?(\S*,)?[*?](/0*1)?([ ,]|$)|1-31 +\S+ +(0-[67]|1-7|sun-sat|mon-sun) *$)')`,message="is ambiguous: cron opens on these days of the month and also on these days of the week. For the first Saturday write '0 22 * * SAT#1'; for both sets of days write two windows"
	// +kubebuilder:validation:XValidation:rule=`!self.matches(r'(?i)^ *(\S+ +){2}(3[01] +(0?2|feb[a-z]*)|31 +(0?[469]|11|(apr|jun|sep|nov)[a-z]*)) +[*?] *$')`,message="names a day that never comes; for the last day of a month write L, such as '0 22 L FEB *'"
	Schedule string `json:"schedule,omitempty"`

	// duration is how long it stays open.
	// +required
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="must be longer than 0s"
	Duration Duration `json:"duration,omitempty"`

	// timeZone is the IANA zone of schedule, such as Europe/Berlin, in any letter case. UTC by default.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'(?i)^ *([a-z]+/[-+/\w ]+|utc|uct|gmt([-+]?0)?|[cemw]et|[ehm]st|[cemp]st\d[cemp]dt|cuba|egypt|eire|gb(-eire)?|greenwich|hongkong|iceland|iran|israel|jamaica|japan|kwajalein|libya|navajo|nz(-chat)?|poland|portugal|prc|ro[ck]|singapore|turkey|universal|w-su|zulu) *$')`,message="must be UTC or an IANA time zone, such as Europe/Berlin or America/New_York"
	TimeZone string `json:"timeZone,omitempty"`
}

// Freeze is a time in which nothing planned starts.
//
// +kubebuilder:validation:XValidation:rule=`has(self.timeZone) || !(self.from.matches(r'^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?$') || self.until.matches(r'^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?$'))`,message="a local date needs a timeZone, such as {from: '2027-12-24', until: '2027-12-26', timeZone: Europe/Berlin}; or write both as '2027-12-24T00:00:00+01:00'"
// +kubebuilder:validation:XValidation:rule=`!has(self.timeZone) || !(self.from.matches(r'^\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)$') || self.until.matches(r'^\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)$'))`,message="with a timeZone, from and until are local and in quotes, such as '2027-12-24' or '2027-12-24 18:00'; a time that ends in Z or an offset takes no timeZone"
// +kubebuilder:validation:XValidation:rule=`!(self.from.matches(r'^\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)$') && self.until.matches(r'^\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)$')) || timestamp(self.until) > timestamp(self.from)`,message="until must be later than from"
// +kubebuilder:validation:XValidation:rule=`!(self.from.matches(r'^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?$') && self.until.matches(r'^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?$')) || (self.until + (size(self.until) == 10 ? ' 24:00:00' : ':00')).replace('T', ' ').substring(0, 19) > (self.from + (size(self.from) == 10 ? ' 00:00:00' : ':00')).replace('T', ' ').substring(0, 19)`,message="until must be later than from"
type Freeze struct {
	// from is when the freeze begins: a local date or time such as "2027-12-24" or "2027-12-24 18:00" with timeZone,
	// or an RFC 3339 time without.
	// +required
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=35
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d)?|T([01]\d|2[0-3])(:[0-5]\d){2}([.]\d{1,9})?(Z|[-+]([01]\d|2[0-3]):[0-5]\d))?$') && !self.matches('-(02-3|(0[469]|11)-31)') && (!self.contains('-02-29') || int(self.substring(0, 4)) % 4 == 0)`,message="must be a date such as '2027-12-24' or '2027-12-24 18:00' with a timeZone, or a time such as '2027-12-24T18:00:00+01:00'"
	From metav1.Time `json:"from,omitzero"`

	// until is when it ends, written like from. A date without a time is the last day of the freeze.
	// +required
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=35
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d)?|T([01]\d|2[0-3])(:[0-5]\d){2}([.]\d{1,9})?(Z|[-+]([01]\d|2[0-3]):[0-5]\d))?$') && !self.matches('-(02-3|(0[469]|11)-31)') && (!self.contains('-02-29') || int(self.substring(0, 4)) % 4 == 0)`,message="must be a date such as '2027-12-24' or '2027-12-24 18:00' with a timeZone, or a time such as '2027-12-24T18:00:00+01:00'"
	Until metav1.Time `json:"until,omitzero"`

	// LocalFrom and LocalUntil hold from and until where those are local. From and Until are then zero.
	LocalFrom, LocalUntil string `json:"-"`

	// timeZone is the IANA zone of a local from and until, such as Europe/Berlin, in any letter case.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'(?i)^ *([a-z]+/[-+/\w ]+|utc|uct|gmt([-+]?0)?|[cemw]et|[ehm]st|[cemp]st\d[cemp]dt|cuba|egypt|eire|gb(-eire)?|greenwich|hongkong|iceland|iran|israel|jamaica|japan|kwajalein|libya|navajo|nz(-chat)?|poland|portugal|prc|ro[ck]|singapore|turkey|universal|w-su|zulu) *$')`,message="must be UTC or an IANA time zone, such as Europe/Berlin or America/New_York"
	TimeZone string `json:"timeZone,omitempty"`

	// reason is shown wherever the freeze holds something.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`
}

// writtenFreeze is a Freeze as it is stored.
// +kubebuilder:object:generate=false
type writtenFreeze struct {
	From     string `json:"from,omitempty"`
	Until    string `json:"until,omitempty"`
	TimeZone string `json:"timeZone,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// MarshalJSON writes local dates as they were given.
func (f Freeze) MarshalJSON() ([]byte, error) {
	write := func(t metav1.Time, local string) string {
		if t.IsZero() {
			return local
		}
		return t.UTC().Format(time.RFC3339)
	}
	return json.Marshal(writtenFreeze{From: write(f.From, f.LocalFrom), Until: write(f.Until, f.LocalUntil), TimeZone: f.TimeZone, Reason: f.Reason})
}

// UnmarshalJSON takes whatever is no RFC 3339 time for local. An error here would fail the whole list of policies.
func (f *Freeze) UnmarshalJSON(data []byte) error {
	var written writtenFreeze
	if err := json.Unmarshal(data, &written); err != nil {
		return err
	}
	read := func(s string) (metav1.Time, string) {
		if t, err := time.Parse(time.RFC3339, s); err == nil {
			return metav1.NewTime(t.Local()), ""
		}
		return metav1.Time{}, s
	}
	*f = Freeze{TimeZone: written.TimeZone, Reason: written.Reason}
	f.From, f.LocalFrom = read(written.From)
	f.Until, f.LocalUntil = read(written.Until)
	return nil
}
