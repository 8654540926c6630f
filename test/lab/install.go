package lab

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	utilyaml "sigs.k8s.io/cluster-api/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/capi-drydock/drydock/test/lab/provider"
	"github.com/capi-drydock/drydock/test/lab/tools"
)

// readManifests returns the objects of all files that match the pattern.
func readManifests(pattern string) ([]client.Object, error) {
	files, err := filepath.Glob(pattern)
	if err != nil {
		return nil, err
	}
	var objects []client.Object
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		documents, err := utilyaml.ToUnstructured(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		for _, document := range documents {
			object, err := Scheme.New(document.GroupVersionKind())
			if err == nil {
				err = runtime.DefaultUnstructuredConverter.FromUnstructured(document.Object, object)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			objects = append(objects, object.(client.Object))
		}
	}
	return objects, nil
}

func readCRDs(config string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	objects, err := readManifests(filepath.Join(config, "crd", "bases", "*.yaml"))
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, o := range objects {
		if crd, ok := o.(*apiextensionsv1.CustomResourceDefinition); ok {
			crds = append(crds, crd)
		}
	}
	return crds, err
}

// clusterctlLabel makes clusterctl move a kind's objects.
const clusterctlLabel = "clusterctl.cluster.x-k8s.io"

// installController installs the CRDs and admission webhooks of one of Cluster API's controllers.
func (l *Lab) installController(ctx context.Context, name, webhookAddress string) error {
	config, err := tools.CAPIConfig(ctx, name)
	if err != nil {
		return err
	}
	crds, err := readCRDs(config)
	if err != nil {
		return err
	}
	for _, crd := range crds {
		// With one version there is nothing to convert, and the API server has half the work.
		crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return !v.Storage })
		crd.Labels = map[string]string{clusterv1.GroupVersion.String(): crd.Spec.Versions[0].Name, clusterctlLabel: ""}
	}
	if err := l.Management.ApplyCRDs(ctx, crds...); err != nil {
		return err
	}

	webhooks, err := readManifests(filepath.Join(config, "webhook", "manifests.yaml"))
	if err != nil {
		return err
	}
	redirect := func(c *admissionv1.WebhookClientConfig) {
		*c = admissionv1.WebhookClientConfig{URL: new("https://" + webhookAddress + *c.Service.Path), CABundle: l.ca.Cert}
	}
	for _, o := range webhooks {
		switch o := o.(type) {
		case *admissionv1.MutatingWebhookConfiguration:
			for i := range o.Webhooks {
				redirect(&o.Webhooks[i].ClientConfig)
			}
		case *admissionv1.ValidatingWebhookConfiguration:
			for i := range o.Webhooks {
				redirect(&o.Webhooks[i].ClientConfig)
			}
		}
		o.SetName(name)
	}
	return create(ctx, l.Management.Client, webhooks...)
}

// applyOwnAPIs installs or updates the CRDs of drydock and of the lab's provider, and the admission policy
// that belongs to drydock's operator role.
func (l *Lab) applyOwnAPIs(ctx context.Context) error {
	policy := filepath.Join(l.Root, "config", "rbac", "operator_policy.yaml")
	if _, err := l.Management.Kubectl(ctx, "apply", "--server-side", "--filename", policy); err != nil {
		return err
	}
	own, err := readCRDs(filepath.Join(l.Root, "config"))
	if err != nil {
		return err
	}
	return l.Management.ApplyCRDs(ctx, append(providerCRDs(), own...)...)
}

func providerCRDs() []*apiextensionsv1.CustomResourceDefinition {
	crds := provider.CRDs()
	for _, crd := range crds {
		crd.Labels[clusterctlLabel] = ""
	}
	return crds
}

// ApplyCRDs installs or updates CRDs, and waits until they are served. One that has not changed
// is not written, since that would break every watch of its kind.
func (a API) ApplyCRDs(ctx context.Context, crds ...*apiextensionsv1.CustomResourceDefinition) error {
	const hashAnnotation = "lab.drydock.dev/hash"
	for _, crd := range crds {
		data, err := json.Marshal(crd)
		if err != nil {
			return err
		}
		hash := fmt.Sprintf("%x", sha256.Sum256(data))
		// Another process may be doing the same.
		err = retry.OnError(retry.DefaultBackoff, func(error) bool { return true }, func() error {
			live := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: crd.Name}}
			_, err := controllerutil.CreateOrUpdate(ctx, a.Client, live, func() error {
				if live.Annotations[hashAnnotation] != hash {
					want := crd.DeepCopy()
					live.Spec, live.Labels, live.Annotations = want.Spec, want.Labels, want.Annotations
					metav1.SetMetaDataAnnotation(&live.ObjectMeta, hashAnnotation, hash)
				}
				return nil
			})
			return err
		})
		if err != nil {
			return fmt.Errorf("applying the CRD %s: %w", crd.Name, err)
		}
	}
	for _, crd := range crds {
		err := Until(ctx, "the CRD "+crd.Name, func(ctx context.Context) error {
			live := &apiextensionsv1.CustomResourceDefinition{}
			if err := a.Client.Get(ctx, client.ObjectKeyFromObject(crd), live); err != nil {
				return err
			}
			if !apihelpers.IsCRDConditionTrue(live, apiextensionsv1.Established) {
				return errors.New("it is not established")
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func create(ctx context.Context, c client.Client, objects ...client.Object) error {
	for _, o := range objects {
		if err := c.Create(ctx, o); err != nil {
			return fmt.Errorf("creating %T %s: %w", o, o.GetName(), err)
		}
	}
	return nil
}
