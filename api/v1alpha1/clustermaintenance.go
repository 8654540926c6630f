package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// OwnSource is the source of drydock's own NodeMaintenances in a ClusterMaintenance.
const OwnSource = "nodemaintenances.drydock.dev"

// ClusterMaintenance is what is going on in one managed cluster. drydock writes it, under the
// Cluster's name.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=drydock,shortName=cmaint
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
// +kubebuilder:printcolumn:name="Observed",type=string,JSONPath=`.status.conditions[?(@.type=="Observed")].status`
// +kubebuilder:printcolumn:name="Maintenance",type=string,JSONPath=`.status.conditions[?(@.type=="UnderMaintenance")].status`
// +kubebuilder:printcolumn:name="Held",type=string,JSONPath=`.status.conditions[?(@.type=="RolloutHeld")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="RolloutHeld")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="RolloutHeld")].message`,priority=1
type ClusterMaintenance struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// status is all that a ClusterMaintenance has.
	// +optional
	Status ClusterMaintenanceStatus `json:"status,omitzero"`
}

// ClusterMaintenanceStatus is what is going on in one cluster.
type ClusterMaintenanceStatus struct {
	// conditions are Observed, UnderMaintenance, RolloutHeld, RolloutWaiting and ScaleBlocked.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// observedGeneration is the generation that this status describes.
	// +optional
	// +kubebuilder:validation:Minimum=1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// observedBy is the leader's term in which this status was last confirmed.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	ObservedBy string `json:"observedBy,omitempty"`

	// policies are the first 100 policies that apply. The ClusterClass variable is listed as
	// "variable:drydock", and a policy of the fleet's namespace as namespace/name.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=317
	Policies []string `json:"policies,omitempty"`

	// sources are the other tools' maintenance APIs that the cluster serves, as resource.group.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=317
	Sources []string `json:"sources,omitempty"`

	// active are the active maintenances: up to 100 of drydock's and 100 of other tools'. A source that
	// cannot be read is listed without a name, with the cause as its reason.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=200
	Active []ActiveMaintenance `json:"active,omitempty"`

	// holds are the causes of RolloutHeld, up to 100, and after them those that keep one deleted Machine.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=200
	Holds []Hold `json:"holds,omitempty"`

	// groups are the control plane, and each MachineDeployment, MachineSet with replicas and MachinePool.
	// +optional
	// +listType=map
	// +listMapKey=kind
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=2000
	Groups []Group `json:"groups,omitempty"`

	// nextOpening is when the policies' windows and freezes next let rollouts go on. It is unset while
	// they do.
	// +optional
	NextOpening *metav1.Time `json:"nextOpening,omitempty"`

	// yields are the upgrade hooks that let a held cluster pass, so that it can get a Machine that it
	// needs. The hold then continues at the next step.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=2
	Yields []UpgradeHook `json:"yields,omitempty"`

	// clearance is set while checks and waves let the pending step of an upgrade begin. A cluster whose policies
	// have any is held at the upgrade hooks without it.
	// +optional
	Clearance *Clearance `json:"clearance,omitempty"`

	// checks are the latest results of the policies' checks. They are renewed only while something waits for them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Checks []CheckStatus `json:"checks,omitempty"`

	// checkedFor is the value of the Cluster's annotation drydock.dev/check for which checks have all been evaluated.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	CheckedFor string `json:"checkedFor,omitempty"`

	// version is the lowest Kubernetes version that the cluster's Machines and groups have.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Version string `json:"version,omitempty"`

	// rollout is the upgrade or rollout that is pending or running.
	// +optional
	Rollout *RolloutStatus `json:"rollout,omitempty"`

	// history is the last 20 rollouts and maintenances, the oldest first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	History []HistoryEntry `json:"history,omitempty"`
}

// Clearance is one step of an upgrade that may begin.
type Clearance struct {
	// version is the version that the Cluster asks for.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Version string `json:"version,omitempty"`

	// controlPlaneVersion is the version that the control plane has before the step.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	ControlPlaneVersion string `json:"controlPlaneVersion,omitempty"`

	// rules is a hash of the checks and waves that have been consulted.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Rules string `json:"rules,omitempty"`
}

// UpgradeHook is one of the Cluster API lifecycle hooks at which an upgrade is held.
// +kubebuilder:validation:Enum=BeforeClusterUpgrade;BeforeControlPlaneUpgrade;BeforeWorkersUpgrade
type UpgradeHook string

// The UpgradeHooks.
const (
	BeforeClusterUpgrade      UpgradeHook = "BeforeClusterUpgrade"
	BeforeControlPlaneUpgrade UpgradeHook = "BeforeControlPlaneUpgrade"
	BeforeWorkersUpgrade      UpgradeHook = "BeforeWorkersUpgrade"
)

// ActiveMaintenance is one active maintenance, whoever started it.
type ActiveMaintenance struct {
	// source is its API, as resource.group.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Source string `json:"source,omitempty"`

	// name is its name; namespace/name for another tool's namespaced object.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Name string `json:"name,omitempty"`

	// nodes is how many nodes it wants.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Nodes int32 `json:"nodes"`

	// reason is the reason that it gives.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Reason string `json:"reason,omitempty"`
}

// Hold is one cause for which upgrades and rollouts are held, or one Machine is.
type Hold struct {
	// reason is one of the reasons of RolloutHeld.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Reason string `json:"reason,omitempty"`

	// message says what holds.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`

	// source is the API of the maintenance that holds, as resource.group.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Source string `json:"source,omitempty"`

	// name is the name of the maintenance or policy that holds.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Name string `json:"name,omitempty"`

	// check is the name of the policy's check that holds.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Check string `json:"check,omitempty"`

	// clusters are up to ten clusters that this one waits for: those of an earlier wave, or those that take
	// the slots under maxClusters. Clusters of other namespaces are never named.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +kubebuilder:validation:items:MaxLength=253
	Clusters []string `json:"clusters,omitempty"`

	// until is when the hold ends by itself, where that is known.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`

	// machine is set where the hold keeps only this Machine, because its node is out for the maintenance.
	// The Cluster's override does not lift such a hold.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Machine string `json:"machine,omitempty"`

	// stalls is the group, as kind and name, that can neither replace machine nor finish its rollout
	// while machine is held.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Stalls string `json:"stalls,omitempty"`
}

// Group counts the machines of a control plane, MachineDeployment, MachineSet or MachinePool.
type Group struct {
	// kind is the group's kind.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind,omitempty"`

	// name is its name.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// replicas is how many machines it should have.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Replicas int32 `json:"replicas"`

	// planned are named by a maintenance that is not active yet, and by no active one.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Planned int32 `json:"planned"`

	// underMaintenance are wanted by an active maintenance, or are returning from one.
	// +optional
	// +kubebuilder:validation:Minimum=0
	UnderMaintenance int32 `json:"underMaintenance"`

	// drained are those of underMaintenance that are empty.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Drained int32 `json:"drained"`

	// waiting are what a rollout waits for: deleting Machines that are held or queued, and new ones that
	// lack their node or its network.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Waiting int32 `json:"waiting"`

	// protection is how much of the group's machine removal drydock controls.
	// +optional
	Protection Protection `json:"protection,omitempty"`

	// message says what drydock cannot see or cannot hold in this group, and why.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`
}

// Protection is Full where every machine passes drydock's hooks before it goes, and UpgradeOnly where
// the provider removes machines without asking.
// +kubebuilder:validation:Enum=Full;UpgradeOnly
type Protection string

// The Protections.
const (
	ProtectionFull        Protection = "Full"
	ProtectionUpgradeOnly Protection = "UpgradeOnly"
)

// GetConditions returns the conditions, for Cluster API's condition helpers.
func (c *ClusterMaintenance) GetConditions() []metav1.Condition { return c.Status.Conditions }

// SetConditions sets the conditions, for Cluster API's condition helpers.
func (c *ClusterMaintenance) SetConditions(conditions []metav1.Condition) {
	c.Status.Conditions = conditions
}

// ClusterMaintenanceList is a list of ClusterMaintenance objects.
// +kubebuilder:object:root=true
type ClusterMaintenanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterMaintenance `json:"items"`
}
