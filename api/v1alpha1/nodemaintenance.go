package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// MaxNodes is how many nodes one NodeMaintenance may take.
const MaxNodes = 2000

// PutBackAnnotation on a NodeMaintenance has it take again the skipped or given-up nodes that the value names,
// separated by commas. drydock removes each name when that is done.
const PutBackAnnotation = "drydock.dev/put-back"

// NodeMaintenance asks for nodes to be taken out of service.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=drydock,shortName=nmaint
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=`.spec.clusterName`
// +kubebuilder:selectablefield:JSONPath=`.spec.stage`
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move="
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterName`
// +kubebuilder:printcolumn:name="Stage",type=string,JSONPath=`.spec.stage`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Nodes",type=integer,JSONPath=`.status.counts.selected`
// +kubebuilder:printcolumn:name="Drained",type=integer,JSONPath=`.status.counts.drained`
// +kubebuilder:printcolumn:name="Blocked",type=string,JSONPath=`.status.conditions[?(@.type=="Blocked")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.spec.reason`,priority=1
type NodeMaintenance struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the nodes and what to do with them.
	// +required
	Spec NodeMaintenanceSpec `json:"spec,omitzero"`

	// status is how far it has come.
	// +optional
	Status NodeMaintenanceStatus `json:"status,omitzero"`
}

// NodeMaintenanceSpec is a set of nodes and what to do with them.
//
// +kubebuilder:validation:XValidation:rule="has(self.nodeSelector) != has(self.nodeNames)",message="set exactly one of nodeSelector and nodeNames"
// +kubebuilder:validation:XValidation:rule="self.newNodes != 'Include' || (has(self.nodeSelector) && !has(self.count))",message="newNodes: Include needs a nodeSelector and no count",fieldPath=".newNodes"
// +kubebuilder:validation:XValidation:rule="!has(self.count) || !has(self.nodeNames) || self.count <= size(self.nodeNames)",message="count is above the number of nodeNames",fieldPath=".count"
// +kubebuilder:validation:XValidation:rule="!(oldSelf.stage in ['Cordon', 'Drain'] && self.stage in ['Cordon', 'Drain']) || (self.clusterName == oldSelf.clusterName && self.newNodes == oldSelf.newNodes && (has(self.count) ? has(oldSelf.count) && self.count == oldSelf.count : !has(oldSelf.count)) && (has(self.nodeNames) ? has(oldSelf.nodeNames) && self.nodeNames == oldSelf.nodeNames : !has(oldSelf.nodeNames)) && (has(self.nodeSelector) ? has(oldSelf.nodeSelector) && self.nodeSelector == oldSelf.nodeSelector : !has(oldSelf.nodeSelector)))",message="clusterName, nodeSelector, nodeNames, count and newNodes cannot change while the maintenance is active: create another NodeMaintenance for more nodes, hand one back with the drydock.dev/done annotation on its NodeDrain, or set stage to Idle first"
// +kubebuilder:validation:XValidation:rule="!has(self.replacement) || (has(self.doneWhen) && self.doneWhen == 'Replaced')",message="needs doneWhen: Replaced",fieldPath=".replacement"
// +kubebuilder:validation:XValidation:rule="!(oldSelf.stage in ['Cordon', 'Drain'] && self.stage in ['Cordon', 'Drain']) || (has(self.doneWhen) ? self.doneWhen : 'HandedBack') == (has(oldSelf.doneWhen) ? oldSelf.doneWhen : 'HandedBack')",message="cannot change while the stage is Cordon or Drain: set stage to Idle first",fieldPath=".doneWhen"
type NodeMaintenanceSpec struct {
	// clusterName is the Cluster, in the same namespace, that the nodes belong to.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	ClusterName string `json:"clusterName,omitempty"`

	// nodeSelector selects the nodes by their labels.
	// +optional
	// +kubebuilder:validation:XValidation:rule="(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)",message="must not be empty; to select every node, use matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]"
	NodeSelector *LabelSelector `json:"nodeSelector,omitempty"`

	// nodeNames names the nodes.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=2000
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	NodeNames []string `json:"nodeNames,omitempty"`

	// stage is what is wanted now. Idle is a dry run. Cordon and Drain are active: they hold upgrades
	// and rollouts. Complete gives the nodes back. Any stage may follow any other.
	// +optional
	// +default="Idle"
	Stage Stage `json:"stage,omitempty"`

	// reason is shown wherever the maintenance holds something.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Reason string `json:"reason,omitempty"`

	// count takes only this many of the nodes: those whose drain hurts least.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2000
	Count int32 `json:"count,omitempty"`

	// newNodes is whether nodes that match nodeSelector only later are ignored or included.
	// +optional
	// +default="Ignore"
	NewNodes NewNodes `json:"newNodes,omitempty"`

	// maxDraining is how many of the nodes may be in the middle of a drain. The policies' budgets
	// apply as well.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^(100|[1-9]?[0-9])%$`
	// +kubebuilder:validation:XValidation:rule="type(self) == string || (self >= 0 && self <= 100000)",message="must be a number from 0 to 100000, or a percentage from 0% to 100%"
	MaxDraining *intstr.IntOrString `json:"maxDraining,omitempty"`

	// maxUnavailable is how many of the nodes may be out at once. The next one goes when one has been
	// handed back and is Ready.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^(100|[1-9]?[0-9])%$`
	// +kubebuilder:validation:XValidation:rule="type(self) == string || (self >= 0 && self <= 100000)",message="must be a number from 0 to 100000, or a percentage from 0% to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// schedule is when the maintenance runs. Without it, it starts when it is applied.
	// +optional
	Schedule Schedule `json:"schedule,omitzero"`

	// doneWhen is what ends a node's maintenance: HandedBack, the default, Rebooted or Replaced.
	// +optional
	DoneWhen DoneWhen `json:"doneWhen,omitempty"`

	// replacement is whether, under doneWhen: Replaced, the new Machine comes First, the default, or After the drain.
	// +optional
	Replacement Replacement `json:"replacement,omitempty"`

	// expectedDuration is how long the maintenance should be active. After that it is Overdue. To
	// end it at a time, set schedule.until.
	// +optional
	ExpectedDuration Duration `json:"expectedDuration,omitempty"`

	// drain overrides the policies' drain options, field by field.
	// +optional
	Drain DrainOptions `json:"drain,omitzero"`

	// callback is told when a node is drained or given up on, and when the whole request is drained
	// or cancelled.
	// +optional
	Callback *Callback `json:"callback,omitempty"`
}

// Stage is what a NodeMaintenance wants now.
// +kubebuilder:validation:Enum=Idle;Cordon;Drain;Complete
type Stage string

// The Stages.
const (
	StageIdle     Stage = "Idle"
	StageCordon   Stage = "Cordon"
	StageDrain    Stage = "Drain"
	StageComplete Stage = "Complete"
)

// NewNodes is what happens to nodes that match an active NodeMaintenance only later.
// +kubebuilder:validation:Enum=Ignore;Include
type NewNodes string

// The values of NewNodes.
const (
	NewNodesIgnore  NewNodes = "Ignore"
	NewNodesInclude NewNodes = "Include"
)

// Callback is a receiver of signed HTTP requests.
type Callback struct {
	// url is where requests are posted. Its host must be one that drydock's flags allow.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="isURL(self) && self.matches('^https?://[^/?#@]+([/?].*)?$')",message="must be an http or https URL without a user name or password"
	URL string `json:"url,omitempty"`

	// secretRef is the Secret, in the same namespace, that requests are signed with. It must have the
	// label drydock.dev/callback-secret: "true".
	// +required
	SecretRef SecretReference `json:"secretRef,omitzero"`
}

// SecretReference names a Secret in the same namespace.
type SecretReference struct {
	// name is the Secret's name.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name,omitempty"`
}

// IsActive reports whether the maintenance is in an active stage. With a schedule or doneWhen, it may hold
// nothing all the same.
func (m *NodeMaintenance) IsActive() bool {
	return m.DeletionTimestamp.IsZero() && (m.Spec.Stage == StageCordon || m.Spec.Stage == StageDrain)
}

// IsDryRun reports whether the maintenance only asks what would happen.
func (m *NodeMaintenance) IsDryRun() bool {
	return m.DeletionTimestamp.IsZero() && m.Spec.Stage == StageIdle
}

// GetConditions returns the conditions, for Cluster API's condition helpers.
func (m *NodeMaintenance) GetConditions() []metav1.Condition { return m.Status.Conditions }

// SetConditions sets the conditions, for Cluster API's condition helpers.
func (m *NodeMaintenance) SetConditions(conditions []metav1.Condition) {
	m.Status.Conditions = conditions
}

// NodeMaintenanceList is a list of NodeMaintenance objects.
// +kubebuilder:object:root=true
type NodeMaintenanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NodeMaintenance `json:"items"`
}
