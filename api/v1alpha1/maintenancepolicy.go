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
// +kubebuilder:printcolumn:name="Wave",type=integer,JSONPath=`.status.wave`
// +kubebuilder:printcolumn:name="Warning",type=string,JSONPath=`.status.warnings[0].reason`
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

	// namespaceSelector makes the policy select Clusters in the namespaces with these labels instead. {} is
	// every namespace. Only a policy in the namespace that drydock's --fleet-namespace names may have it.
	// +optional
	NamespaceSelector *LabelSelector `json:"namespaceSelector,omitempty"`

	// callback is told when a rollout in one of the clusters starts, is held and ends, when a check fails,
	// and when a drain is blocked.
	// +optional
	Callback *Callback `json:"callback,omitempty"`

	MaintenanceRules `json:",inline"`
}

// MaintenanceRules are a policy without its selectors and callback, which is also what the ClusterClass variable holds.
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

	// checks must pass before each step of an upgrade, a rollout or a maintenance.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name))",message="each check needs a name of its own"
	Checks []Check `json:"checks,omitempty"`

	// soak is how long after a step the checks must pass, without a break, before the next begins.
	// +optional
	Soak Duration `json:"soak,omitempty"`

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
// +kubebuilder:validation:XValidation:rule="has(self.maxDraining) || has(self.maxUnavailable) || has(self.maxDomains)",message="set maxDraining, maxUnavailable or both, or maxDomains"
// +kubebuilder:validation:XValidation:rule="!has(self.maxDomains) || has(self.topologyKey)",message="maxDomains needs a topologyKey, such as topology.kubernetes.io/zone"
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

	// maxDomains is how many values of topologyKey may be worked on at once. Work stays in a value until it
	// is finished there.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	MaxDomains int32 `json:"maxDomains,omitempty"`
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
