package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Check is something that must be true of a workload cluster before the next nodes go.
//
// +kubebuilder:validation:XValidation:rule="[has(self.workloads), has(self.objects), has(self.prometheus), has(self.drainable)].exists_one(set, set)",message="set exactly one of workloads, objects, prometheus and drainable"
type Check struct {
	// name is shown wherever the check holds something.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Name string `json:"name,omitempty"`

	// nodeSelector makes the check hold only these nodes.
	// +optional
	NodeSelector *LabelSelector `json:"nodeSelector,omitempty"`

	// workloads passes when what the last step moved is as available as it was before.
	// +optional
	Workloads *WorkloadsCheck `json:"workloads,omitempty"`

	// objects passes when an expression is true of some objects in the workload cluster.
	// +optional
	Objects *ObjectsCheck `json:"objects,omitempty"`

	// prometheus passes while a query returns no series, like an alerting rule that does not fire.
	// +optional
	Prometheus *PrometheusCheck `json:"prometheus,omitempty"`

	// drainable passes when no pod would block its node's drain for good. It counts only before an upgrade begins.
	// +optional
	Drainable *DrainableCheck `json:"drainable,omitempty"`
}

// WorkloadsCheck has no settings.
type WorkloadsCheck struct{}

// DrainableCheck has no settings.
type DrainableCheck struct{}

// ObjectsCheck passes when at least one object matches, and its expression is true of each.
//
// +kubebuilder:validation:XValidation:rule="!(self.kind.lowerAscii() in ['secret', 'secrets'])",message="a check cannot read Secrets"
type ObjectsCheck struct {
	// apiVersion is the objects' group and version, such as apps/v1.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z][-a-z0-9]*$`
	APIVersion string `json:"apiVersion,omitempty"`

	// kind is their kind, in any letter case, or its plural. Secrets cannot be checked.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z][-A-Za-z0-9]*$`
	Kind string `json:"kind,omitempty"`

	// namespace narrows them to one namespace.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`

	// name narrows them to one name.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// selector narrows them by their labels.
	// +optional
	Selector *LabelSelector `json:"selector,omitempty"`

	// expression is in CEL, with the object as self.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Expression string `json:"expression,omitempty"`
}

// PrometheusCheck passes while its query returns no series.
type PrometheusCheck struct {
	// service is the Prometheus in the workload cluster. It is reached through the API server's proxy.
	// +required
	Service ServiceReference `json:"service,omitzero"`

	// query is in PromQL.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Query string `json:"query,omitempty"`
}

// ServiceReference names a port of a Service.
type ServiceReference struct {
	// namespace is the Service's namespace.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`

	// name is its name.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name,omitempty"`

	// port is the number of its port.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
}

// CheckStatus is the latest result of a check.
type CheckStatus struct {
	// name is the check's name.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name,omitempty"`

	// policy is the policy that has the check, named as in policies.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Policy string `json:"policy,omitempty"`

	// result is Passed, Failed or Unknown.
	// +required
	Result CheckResult `json:"result,omitempty"`

	// since is since when it has had that result.
	// +required
	Since metav1.Time `json:"since,omitzero"`

	// message names the objects or series that fail, or why there is no result. It quotes no field of an object.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`
}

// CheckResult is the outcome of a check.
// +kubebuilder:validation:Enum=Passed;Failed;Unknown
type CheckResult string

// The CheckResults.
const (
	CheckPassed  CheckResult = "Passed"
	CheckFailed  CheckResult = "Failed"
	CheckUnknown CheckResult = "Unknown"
)
