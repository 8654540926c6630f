package v1alpha1

import "time"

// Duration is a length of time such as 90s, 30m or 1h30m. The empty string means that it is unset.
//
// +kubebuilder:validation:MinLength=2
// +kubebuilder:validation:MaxLength=40
// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){1,4}$')",message="must be a duration such as 90s, 30m or 1h30m"
type Duration string

// NewDuration returns d as a Duration, rounded to the millisecond.
func NewDuration(d time.Duration) Duration {
	return Duration(d.Round(time.Millisecond).String())
}

// Value returns the length of d, and whether it is set. The API server stores no other kind of
// Duration that fails to parse.
func (d Duration) Value() (time.Duration, bool) {
	value, err := time.ParseDuration(string(d))
	return value, err == nil
}
