package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Schedule is when a NodeMaintenance runs.
type Schedule struct {
	// from is when it starts. Until then it is only announced, and holds nothing.
	// +optional
	From *metav1.Time `json:"from,omitempty"`

	// until is when it ends. No node starts after that, and the Ready ones are given back.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`

	// windows is whether nodes start only in the policies' windows: Respect, or Ignore, the default.
	// +optional
	Windows WindowsMode `json:"windows,omitempty"`
}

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
