package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// RolloutRules say how rollouts are treated.
type RolloutRules struct {
	// outdatedNodes is the effect of the taint on nodes that a rollout will replace: PreferNoSchedule,
	// the default, NoSchedule, or Ignore for no taint.
	// +optional
	OutdatedNodes OutdatedNodes `json:"outdatedNodes,omitempty"`

	// duringMaintenance is whether upgrades and rollouts Hold, the default, or Proceed while a
	// maintenance is active.
	// +optional
	DuringMaintenance DuringMaintenance `json:"duringMaintenance,omitempty"`

	// after is the clusters that go first. An upgrade or rollout begins only when they have had theirs.
	// +optional
	After *Wave `json:"after,omitempty"`

	// maxClusters is how many of the policy's clusters may roll at once. A percentage rounds up, and 0 lets none begin.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^(100|[1-9]?[0-9])%$`
	// +kubebuilder:validation:XValidation:rule="type(self) == string || (self >= 0 && self <= 100000)",message="must be a number from 0 to 100000, or a percentage from 0% to 100%"
	MaxClusters *intstr.IntOrString `json:"maxClusters,omitempty"`
}

// Wave is a set of clusters that others wait for.
type Wave struct {
	// clusterSelector selects them. If it matches nothing, the later clusters are held.
	// +required
	ClusterSelector LabelSelector `json:"clusterSelector"`

	// namespaceSelector is where they are, for a policy that has a namespaceSelector itself. By default they
	// are looked for where the policy's own clusters are.
	// +optional
	NamespaceSelector *LabelSelector `json:"namespaceSelector,omitempty"`

	// soak is how long each of them must have passed its checks since its rollout ended.
	// +optional
	Soak Duration `json:"soak,omitempty"`
}

// OutdatedNodes is how nodes that a rollout will replace are tainted.
// +kubebuilder:validation:Enum=PreferNoSchedule;NoSchedule;Ignore
type OutdatedNodes string

// The values of OutdatedNodes.
const (
	OutdatedPreferNoSchedule OutdatedNodes = "PreferNoSchedule"
	OutdatedNoSchedule       OutdatedNodes = "NoSchedule"
	OutdatedIgnore           OutdatedNodes = "Ignore"
)

// DuringMaintenance is what upgrades and rollouts do while a maintenance is active.
// +kubebuilder:validation:Enum=Hold;Proceed
type DuringMaintenance string

// The values of DuringMaintenance.
const (
	DuringMaintenanceHold    DuringMaintenance = "Hold"
	DuringMaintenanceProceed DuringMaintenance = "Proceed"
)
