package v1alpha1

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Schedule is when a NodeMaintenance runs.
//
// +kubebuilder:validation:XValidation:rule=`!has(self.from) || !has(self.until) || !self.from.matches(r'T\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)$') || !self.until.matches(r'T\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)$') || timestamp(self.until) > timestamp(self.from)`,message="until must be later than from"
type Schedule struct {
	// from is when it starts, such as 2027-03-02T02:00:00+01:00. Until then it is only announced, and holds nothing.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=35
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^[1-9]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])T([01]\d|2[0-3])(:[0-5]\d){2}([.]\d{1,9})?(Z|[-+]([01]\d|2[0-3]):[0-5]\d)$') && !self.matches('-(02-3|(0[469]|11)-31)') && (!self.contains('-02-29') || self.matches(r'^(\d\d(0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00)'))`,message="must be a date and time with seconds and a zone, such as '2027-03-02T02:00:00+01:00' or '2027-03-02T01:00:00Z'"
	From *metav1.Time `json:"from,omitempty"`

	// until is when it ends. No node starts after that, and the Ready ones are given back.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=35
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^[1-9]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])T([01]\d|2[0-3])(:[0-5]\d){2}([.]\d{1,9})?(Z|[-+]([01]\d|2[0-3]):[0-5]\d)$') && !self.matches('-(02-3|(0[469]|11)-31)') && (!self.contains('-02-29') || self.matches(r'^(\d\d(0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00)'))`,message="must be a date and time with seconds and a zone, such as '2027-03-02T02:00:00+01:00' or '2027-03-02T01:00:00Z'"
	Until *metav1.Time `json:"until,omitempty"`

	// windows is whether nodes start only in the policies' windows: Respect, or Ignore, the default.
	// +optional
	Windows WindowsMode `json:"windows,omitempty"`
}

// IsOver reports whether until has come.
func (s *Schedule) IsOver(now time.Time) bool { return s.Until != nil && !now.Before(s.Until.Time) }

// WindowsMode is whether a NodeMaintenance keeps to the policies' windows.
// +kubebuilder:validation:Enum=Ignore;Respect
type WindowsMode string

// The WindowsModes.
const (
	WindowsIgnore  WindowsMode = "Ignore"
	WindowsRespect WindowsMode = "Respect"
)

// DoneWhen is what ends a node's maintenance.
// +kubebuilder:validation:Enum=HandedBack;Rebooted;Replaced
type DoneWhen string

// The values of DoneWhen.
const (
	DoneWhenHandedBack DoneWhen = "HandedBack"
	DoneWhenRebooted   DoneWhen = "Rebooted"
	DoneWhenReplaced   DoneWhen = "Replaced"
)

// Replacement is when a replaced node's new Machine comes.
// +kubebuilder:validation:Enum=First;After
type Replacement string

// The values of Replacement.
const (
	ReplaceFirst Replacement = "First"
	ReplaceAfter Replacement = "After"
)

// IsUnattended reports whether the maintenance ends by itself, once it has let go of its last node.
func (s *NodeMaintenanceSpec) IsUnattended() bool {
	return s.Schedule.From != nil || s.Schedule.Until != nil || s.Schedule.Windows == WindowsRespect ||
		s.DoneWhen == DoneWhenRebooted || s.DoneWhen == DoneWhenReplaced
}

// ReplacesFirst reports whether each node's new Machine comes before its drain.
func (s *NodeMaintenanceSpec) ReplacesFirst() bool {
	return s.DoneWhen == DoneWhenReplaced && s.Replacement != ReplaceAfter
}

// MaxReplacing returns how many nodes may be between their turn and the end of their replacement. It is one
// unless the maintenance says otherwise, because a Machine cannot be given back.
func (s *NodeMaintenanceSpec) MaxReplacing() intstr.IntOrString {
	return *cmp.Or(s.MaxUnavailable, s.MaxDraining, new(intstr.FromInt32(1)))
}
