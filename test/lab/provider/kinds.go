package provider

import (
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// Kind is one of the provider's kinds. Their CRDs have no schema, so a change of the provider
// needs no change to a running lab.
type Kind struct {
	schema.GroupVersionKind
}

// The provider's kinds. Each has a Template too.
var (
	Cluster      = kind("infrastructure", "LabCluster")
	Machine      = kind("infrastructure", "LabMachine")
	MachinePool  = kind("infrastructure", "LabMachinePool")
	Config       = kind("bootstrap", "LabConfig")
	ControlPlane = kind("controlplane", "LabControlPlane")
)

func kind(role, name string) Kind {
	return Kind{schema.GroupVersionKind{Group: role + ".cluster.x-k8s.io", Version: "v1alpha1", Kind: name}}
}

// Spec has the fields of all the kinds.
type Spec struct {
	// Image means nothing, but changing it replaces machines.
	Image string `json:"image,omitempty"`
	// Version is that of a control plane, or of a pool's machine.
	Version string `json:"version,omitempty"`
	// Zone is that of a machine without a failure domain.
	Zone string `json:"zone,omitempty"`
	// Machines makes a pool show its machines to Cluster API.
	Machines bool `json:"machines,omitempty"`

	ProviderID     string   `json:"providerID,omitempty"`
	ProviderIDList []string `json:"providerIDList,omitzero"`
	// Template is the one field of a template kind.
	Template *Template `json:"template,omitempty"`
}

// Template is what a template kind stamps out.
type Template struct {
	Spec Spec `json:"spec"`
}

// status has the fields that Cluster API's contracts ask for.
type status struct {
	Initialization              initialization `json:"initialization,omitzero"`
	Ready                       bool           `json:"ready,omitempty"`
	Replicas                    *int           `json:"replicas,omitempty"`
	InfrastructureMachineKind   string         `json:"infrastructureMachineKind,omitempty"`
	Version                     string         `json:"version,omitempty"`
	ExternalManagedControlPlane bool           `json:"externalManagedControlPlane,omitempty"`
}

type initialization struct {
	Provisioned             bool `json:"provisioned,omitempty"`
	ControlPlaneInitialized bool `json:"controlPlaneInitialized,omitempty"`
}

// Template returns the kind's template kind.
func (k Kind) Template() Kind {
	k.Kind += "Template"
	return k
}

// New returns an object of the kind.
func (k Kind) New(namespace, name string, spec Spec) *unstructured.Unstructured {
	object := k.empty()
	object.SetNamespace(namespace)
	object.SetName(name)
	object.Object["spec"] = toMap(&spec)
	return object
}

func (k Kind) empty() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(k.GroupVersionKind)
	return object
}

// CRDs returns the definitions of all kinds.
func CRDs() []*apiextensionsv1.CustomResourceDefinition {
	// These two are ready from the start, so a default does a controller's work.
	defaults := map[Kind]string{
		Cluster: `{"initialization": {"provisioned": true}, "failureDomains": [
			{"name": "zone-a", "controlPlane": true}, {"name": "zone-b", "controlPlane": true}, {"name": "zone-c", "controlPlane": true}]}`,
		Config: `{"initialization": {"dataSecretCreated": true}, "dataSecretName": "none"}`,
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, k := range []Kind{Cluster, Machine, MachinePool, Config, ControlPlane} {
		crds = append(crds, k.crd(defaults[k]), k.Template().CRD())
	}
	return crds
}

// CRD returns a definition of the kind that takes any spec and status.
func (k Kind) CRD() *apiextensionsv1.CustomResourceDefinition { return k.crd("") }

func (k Kind) crd(defaultStatus string) *apiextensionsv1.CustomResourceDefinition {
	open := apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
	status := open
	if defaultStatus != "" {
		status.Default = &apiextensionsv1.JSON{Raw: []byte(defaultStatus)}
	}
	plural := strings.ToLower(k.Kind) + "s"
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{
			Name:   plural + "." + k.Group,
			Labels: map[string]string{clusterv1.GroupVersion.String(): k.Version},
		},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: k.Group,
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: k.Kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: k.Version, Served: true, Storage: true,
				Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{
					Type:       "object",
					Properties: map[string]apiextensionsv1.JSONSchemaProps{"spec": open, "status": status},
				}},
			}},
		},
	}
}
