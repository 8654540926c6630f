package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Window is a recurring time in which upgrades and rollouts may go on.
type Window struct {
	// schedule is when the window opens, as a cron line of five fields or a word such as @weekly.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="self.matches('^ *(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|[-0-9A-Za-z*?,/]+( +[-0-9A-Za-z*?,/]+){4}) *$')",message="must be a cron line of five fields, such as '0 22 * * 1-5'; the zone goes in timeZone"
	Schedule string `json:"schedule,omitempty"`

	// duration is how long it stays open.
	// +required
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="must be longer than 0s"
	Duration Duration `json:"duration,omitempty"`

	// timeZone is the IANA zone of schedule, such as Europe/Berlin. UTC by default.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
}

// Freeze is a time in which nothing planned starts.
//
// +kubebuilder:validation:XValidation:rule="self.until > self.from",message="until must be later than from"
type Freeze struct {
	// from is when the freeze begins.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$`
	From metav1.Time `json:"from,omitzero"`

	// until is when it ends.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$`
	Until metav1.Time `json:"until,omitzero"`

	// reason is shown wherever the freeze holds something.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`
}
