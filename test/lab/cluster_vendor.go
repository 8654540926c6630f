package lab

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/test/lab/provider"
	"github.com/capi-drydock/drydock/test/lab/tools"
)

// Vendor is the control plane kind of a real provider. No controller runs for it: a spec writes what that would.
type Vendor struct {
	schema.GroupVersionKind
	// module has the real CRD, in the folder config. Without a module, the CRD has no schema.
	module, config string
}

const (
	controlPlaneGroup   = "controlplane.cluster.x-k8s.io"
	infrastructureGroup = "infrastructure.cluster.x-k8s.io"
)

// The Vendors.
var (
	K0s   = Vendor{GroupVersionKind: schema.GroupVersionKind{Group: controlPlaneGroup, Version: "v1beta1", Kind: "K0sControlPlane"}}
	Talos = Vendor{GroupVersionKind: schema.GroupVersionKind{Group: controlPlaneGroup, Version: "v1alpha3", Kind: "TalosControlPlane"}}
	K3s   = Vendor{
		GroupVersionKind: schema.GroupVersionKind{Group: controlPlaneGroup, Version: "v1beta2", Kind: "KThreesControlPlane"},
		module:           "github.com/k3s-io/cluster-api-k3s@v0.3.1", config: "controlplane/config",
	}
	EKS = Vendor{
		GroupVersionKind: schema.GroupVersionKind{Group: controlPlaneGroup, Version: "v1beta2", Kind: "AWSManagedControlPlane"},
		module:           "sigs.k8s.io/cluster-api-provider-aws/v2@v2.11.1", config: "config",
	}
	AKS = Vendor{
		GroupVersionKind: schema.GroupVersionKind{Group: infrastructureGroup, Version: "v1beta1", Kind: "AzureASOManagedControlPlane"},
		module:           "sigs.k8s.io/cluster-api-provider-azure@v1.26.0", config: "config",
	}
)

// CRD returns the definition of the kind, with its one stored version, since no webhook converts the others.
func (v Vendor) CRD(ctx context.Context) (*apiextensionsv1.CustomResourceDefinition, error) {
	crd := provider.Kind{GroupVersionKind: v.GroupVersionKind}.CRD()
	if v.module != "" {
		dir, err := tools.ModuleDir(ctx, v.module)
		if err != nil {
			return nil, err
		}
		objects, err := readManifests(filepath.Join(dir, v.config, "crd", "bases", v.Group+"_"+strings.ToLower(v.Kind)+"s.yaml"))
		if err != nil {
			return nil, err
		}
		if len(objects) != 1 {
			return nil, fmt.Errorf("%s has %d CRDs for %s", v.module, len(objects), v.Kind)
		}
		crd = objects[0].(*apiextensionsv1.CustomResourceDefinition)
		crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return !v.Storage })
	}
	crd.Labels = map[string]string{clusterv1.GroupVersion.Group + "/v1beta1": v.Version}
	return crd, nil
}

// CreateVendorCluster creates a cluster without ClusterClass whose control plane is a vendor's, ready, and at
// the spec's version. It does not wait.
func (s *Scenario) CreateVendorCluster(ctx context.Context, v Vendor, spec ClusterSpec) (*Cluster, error) {
	crd, err := v.CRD(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.ApplyCRDs(ctx, crd); err != nil {
		return nil, err
	}
	version := cmp.Or(spec.Version, Version)
	if v == EKS {
		version = version[:strings.LastIndex(version, ".")] // Its schema takes no patch level.
	}
	object := provider.Kind{GroupVersionKind: v.GroupVersionKind}.New(s.Namespace, spec.Name, provider.Spec{Version: version})
	if err := Until(ctx, "the kind "+v.Kind, func(ctx context.Context) error { return s.Client.Create(ctx, object) }); err != nil {
		return nil, err
	}
	if err := s.mergeInto(ctx, object, fmt.Sprintf(`status: {ready: true, initialized: true, version: %q}`, version)); err != nil {
		return nil, err
	}
	spec.NoClusterClass = true
	spec.Edit = func(o client.Object) {
		if cluster, ok := o.(*clusterv1.Cluster); ok {
			cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{APIGroup: v.Group, Kind: v.Kind, Name: object.GetName()}
		}
	}
	return s.CreateCluster(ctx, spec)
}

// PatchControlPlane merges YAML into the spec and the status of the control plane object.
func (c *Cluster) PatchControlPlane(ctx context.Context, format string, args ...any) error {
	object, err := c.ControlPlane(ctx)
	if err != nil {
		return err
	}
	return c.Scenario.mergeInto(ctx, object, fmt.Sprintf(format, args...))
}

func (s *Scenario) mergeInto(ctx context.Context, object *unstructured.Unstructured, document string) error {
	data, err := yaml.YAMLToJSON([]byte(document))
	if err != nil {
		return err
	}
	patch := client.RawPatch(types.MergePatchType, data)
	if err := s.Client.Patch(ctx, object, patch); err != nil {
		return err
	}
	return s.Client.Status().Patch(ctx, object, patch)
}

// AddMember gives a vendor's control plane a Machine. Like those of k0s, k3s and Talos, it has no UpToDate condition.
func (c *Cluster) AddMember(ctx context.Context, name, version string) error {
	controlPlane, err := c.ControlPlane(ctx)
	if err != nil {
		return err
	}
	machine := &clusterv1.Machine{ObjectMeta: c.Scenario.Meta(c.Name + "-" + name), Spec: clusterv1.MachineSpec{ClusterName: c.Name, Version: version}}
	machine.Labels = map[string]string{clusterv1.ClusterNameLabel: c.Name, clusterv1.MachineControlPlaneLabel: "", GroupLabel: ControlPlane}
	infrastructure := provider.Machine.New(machine.Namespace, machine.Name, provider.Spec{})
	infrastructure.SetLabels(machine.Labels)
	machine.Spec.Bootstrap.DataSecretName = new("none")
	machine.Spec.InfrastructureRef = added{provider.Machine.GroupVersionKind, machine.Name}.ref()
	if err := controllerutil.SetControllerReference(controlPlane, machine, Scheme); err != nil {
		return err
	}
	return create(ctx, c.Scenario.Client, infrastructure, machine)
}
