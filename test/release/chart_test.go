package release_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "sigs.k8s.io/cluster-api/util/yaml"

	"github.com/capi-drydock/drydock/test/release"
)

const chart = root + "/config/chart"

// byName is objects by <kind>/<name>.
type byName map[string]map[string]any

func objects(g Gomega, manifest string) byName {
	list, err := utilyaml.ToUnstructured([]byte(manifest))
	g.Expect(err).NotTo(HaveOccurred())
	out := byName{}
	for _, o := range list {
		out[o.GetKind()+"/"+o.GetName()] = o.Object
	}
	return out
}

func template(t *testing.T, chart string, args ...string) byName {
	g := NewWithT(t)
	manifest, err := release.Run(t.Context(), "helm", append([]string{"template", "drydock", chart, "--namespace=drydock-system"}, args...)...)
	g.Expect(err).NotTo(HaveOccurred())
	return objects(g, manifest)
}

// expectSameObjects allows for Helm's ways: it makes the namespace itself, is told to keep the CRDs, and has a hook.
func expectSameObjects(g Gomega, helm, kustomize byName) {
	delete(kustomize, "Namespace/drydock-system")
	g.Expect(helm["ConfigMap/drydock-in-use"]).To(HaveKeyWithValue("metadata", HaveKeyWithValue("annotations", HaveKeyWithValue("helm.sh/hook", "pre-delete"))))
	delete(helm, "ConfigMap/drydock-in-use")
	for _, o := range kustomize {
		if o["kind"] == "CustomResourceDefinition" {
			g.Expect(unstructured.SetNestedField(o, "keep", "metadata", "annotations", "helm.sh/resource-policy")).To(Succeed())
		}
	}
	g.Expect(helm).To(HaveKey("Deployment/drydock"))
	g.Expect(cmp.Diff(kustomize, helm)).To(BeEmpty())
}

func TestChartAndKustomizeAgree(t *testing.T) {
	g := NewWithT(t)
	manifest, err := release.Run(t.Context(), "kustomize", "build", root+"/config/default")
	g.Expect(err).NotTo(HaveOccurred())
	expectSameObjects(g, template(t, chart), objects(g, manifest))
}

func TestChartValues(t *testing.T) {
	g := NewWithT(t)
	rendered := template(t, chart, "--set-json", `{
		"image": {"repository": "registry.example/drydock", "tag": "v9"}, "replicas": 3, "fleetNamespace": "fleet", "extraArgs": ["--watch-filter=a"],
		"resources": {"limits": {"memory": "1Gi"}}, "podSpec": {"priorityClassName": "high", "tolerations": []},
		"extensionConfig": {"namespaceSelector": {}}, "certManager": {"enabled": false}}`)
	var d appsv1.Deployment
	g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(rendered["Deployment/drydock"], &d)).To(Succeed())
	g.Expect(d.Spec.Replicas).To(HaveValue(BeEquivalentTo(3)))
	g.Expect(d.Spec.Template.Spec).To(And(HaveField("PriorityClassName", "high"), HaveField("Tolerations", BeEmpty())))
	g.Expect(d.Spec.Template.Spec.Containers).To(ConsistOf(And(
		HaveField("Image", "registry.example/drydock:v9"),
		HaveField("Args", ContainElements("--leader-elect", "--fleet-namespace=fleet", "--watch-filter=a")),
		HaveField("Resources.Limits", HaveKey(corev1.ResourceMemory)),
	)))
	g.Expect(rendered["ExtensionConfig/drydock"]["spec"]).To(HaveKeyWithValue("namespaceSelector", BeEmpty()))
	g.Expect(slices.Collect(maps.Keys(rendered))).NotTo(ContainElement(MatchRegexp("^(Issuer|Certificate)/")))

	g.Expect(template(t, chart, "--set", "extensionConfig.create=false")).NotTo(HaveKey("ExtensionConfig/drydock"))
	g.Expect(release.Run(t.Context(), "helm", "template", chart, "--set", "replicaCount=3")).Error().To(MatchError(ContainSubstring("replicaCount")))
}
