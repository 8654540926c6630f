package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// MaintenancePolicy is the rules for a set of clusters. Every policy that selects a cluster applies to
// it, and where they differ the most cautious wins.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=drydock,shortName=mpol
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move="
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.clusterCount`
// +kubebuilder:printcolumn:name="Valid",type=string,JSONPath=`.status.conditions[?(@.type=="Valid")].status`
// +kubebuilder:printcolumn:name="Open",type=string,JSONPath=`.status.conditions[?(@.type=="Open")].status`
// +kubebuilder:printcolumn:name="Next opening",type=string,JSONPath=`.status.nextOpening`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type MaintenancePolicy struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the clusters and their rules.
	// +required
	Spec MaintenancePolicySpec `json:"spec"`

	// status is what the policy amounts to now.
	// +optional
	Status MaintenancePolicyStatus `json:"status,omitzero"`
}

// MaintenancePolicySpec is a set of clusters and their rules.
type MaintenancePolicySpec struct {
	// clusterSelector selects Clusters of the policy's namespace. {} selects all of them.
	// +required
	ClusterSelector LabelSelector `json:"clusterSelector"`

	MaintenanceRules `json:",inline"`
}

// MaintenanceRules are a policy without its selector, which is also what the ClusterClass variable holds.
type MaintenanceRules struct {
	// mode is Enforce, or Observe, which reports what the policy would do and sets no hook, taint or hold.
	// +optional
	// +default="Enforce"
	Mode Mode `json:"mode,omitempty"`

	// budgets must all allow a drain before it starts. Nodes for which no budget sets maxDraining
	// share a budget of 10%.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=30
	Budgets []Budget `json:"budgets,omitempty"`

	// windows are when upgrades and rollouts may go on. None means always.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Windows []Window `json:"windows,omitempty"`

	// freezes are when nothing planned starts, maintenance included.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	Freezes []Freeze `json:"freezes,omitempty"`

	// rollout is how rollouts are treated.
	// +optional
	Rollout RolloutRules `json:"rollout,omitzero"`

	// ignoredSources are other tools' maintenance APIs, as resource.group, that hold nothing. The
	// maintenance conditions of Nodes are called "nodes".
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=317
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	IgnoredSources []string `json:"ignoredSources,omitempty"`

	// drain is the default drain options.
	// +optional
	Drain DrainOptions `json:"drain,omitzero"`
}

// Mode is whether a policy acts or only reports.
// +kubebuilder:validation:Enum=Enforce;Observe
type Mode string

// The Modes.
const (
	ModeEnforce Mode = "Enforce"
	ModeObserve Mode = "Observe"
)

// Budget limits how many nodes are out of service at once. Percentages are of the nodes that the
// budget counts together, and round up.
//
// +kubebuilder:validation:XValidation:rule="has(self.maxDraining) || has(self.maxUnavailable)",message="set maxDraining, maxUnavailable or both"
type Budget struct {
	// maxDraining is how many nodes may be in the middle of a drain.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^(100|[1-9]?[0-9])%$`
	// +kubebuilder:validation:XValidation:rule="type(self) == string || (self >= 0 && self <= 100000)",message="must be a number from 0 to 100000, or a percentage from 0% to 100%"
	MaxDraining *intstr.IntOrString `json:"maxDraining,omitempty"`

	// maxUnavailable is how many nodes may be out of service for any reason: draining or drained,
	// unready, under another tool's maintenance, or missing from their group's desired replicas.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^(100|[1-9]?[0-9])%$`
	// +kubebuilder:validation:XValidation:rule="type(self) == string || (self >= 0 && self <= 100000)",message="must be a number from 0 to 100000, or a percentage from 0% to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// nodeSelector narrows the budget to some nodes.
	// +optional
	NodeSelector *LabelSelector `json:"nodeSelector,omitempty"`

	// topologyKey is a node label. The budget is counted apart for each of its values.
	// +optional
	TopologyKey LabelKey `json:"topologyKey,omitempty"`
}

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

// MaintenancePolicyStatus is what a policy amounts to now.
type MaintenancePolicyStatus struct {
	// conditions are Valid, Open and HooksRegistered.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// observedGeneration is the generation that this status describes.
	// +optional
	// +kubebuilder:validation:Minimum=1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// clusterCount is how many Clusters the policy selects.
	// +optional
	// +kubebuilder:validation:Minimum=0
	ClusterCount int32 `json:"clusterCount"`

	// clusters are the first 1000 of them by name.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=253
	Clusters []string `json:"clusters,omitempty"`

	// nextOpening is when the windows and freezes next let rollouts go on. It is unset while they do.
	// +optional
	NextOpening *metav1.Time `json:"nextOpening,omitempty"`
}

// GetConditions returns the conditions, for Cluster API's condition helpers.
func (p *MaintenancePolicy) GetConditions() []metav1.Condition { return p.Status.Conditions }

// SetConditions sets the conditions, for Cluster API's condition helpers.
func (p *MaintenancePolicy) SetConditions(conditions []metav1.Condition) {
	p.Status.Conditions = conditions
}

// MaintenancePolicyList is a list of MaintenancePolicy objects.
// +kubebuilder:object:root=true
type MaintenancePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MaintenancePolicy `json:"items"`
}
