package e2e_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

var _ = Describe("A workloads check", Label("checks"), func() {
	It("waits for an operator to replace the pod of its own kind", func(ctx context.Context) {
		cluster := newRolloutCluster(ctx, "operated", lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 3}}},
			v1alpha1.MaintenanceRules{Checks: []v1alpha1.Check{{Name: "apps", Workloads: &v1alpha1.WorkloadsCheck{}}}})
		nodes, group := must(cluster.NodeNames(ctx)), "db"+ownDomain(cluster.Scenario)
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "databases." + group}, Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Database", Plural: "databases"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
				Subresources: &apiextensionsv1.CustomResourceSubresources{
					Scale: &apiextensionsv1.CustomResourceSubresourceScale{SpecReplicasPath: ".spec.instances", StatusReplicasPath: ".status.instances"},
				},
			}},
		}}
		Expect(theLab.Workload.ApplyCRDs(ctx, crd)).To(Succeed())
		DeferCleanup(func(ctx context.Context) { Expect(theLab.Workload.Client.Delete(ctx, crd)).To(Succeed()) })

		database := func(name string, spec map[string]any) *unstructured.Unstructured {
			o := &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": group + "/v1", "kind": "Database", "metadata": map[string]any{"namespace": cluster.Namespace, "name": name}, "spec": spec,
			}}
			Eventually(ctx, cluster.Client.Create).WithArguments(o).Should(Succeed())
			return o
		}
		instance := func(name, node string, of *unstructured.Unstructured) lab.App {
			return lab.App{Name: name, Kind: lab.BarePods, On: []string{node}, Edit: func(t *corev1.PodTemplateSpec) {
				t.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(of, of.GroupVersionKind())}
			}}
		}
		// The API server answers a request for the scale of the second with an error.
		orders, unsized := database("orders", map[string]any{"instances": int64(1)}), database("unsized", map[string]any{})
		Expect(cluster.Deploy(ctx, instance("orders-1", nodes[0], orders), instance("unsized-1", nodes[0], unsized))).To(Succeed())

		cluster.maintain(ctx, "first", v1alpha1.StageDrain, nodes[0])
		Eventually(ctx, cluster.drainOf(nodes[0])).Should(drainDone())
		cluster.maintain(ctx, "second", v1alpha1.StageDrain, nodes[1])
		Eventually(ctx, cluster.report).Should(HaveField("Status.Checks", ConsistOf(And(
			HaveField("Result", v1alpha1.CheckFailed), HaveField("Message", HaveSuffix(": Database."+group+" "+cluster.Namespace+"/orders"))))))
		Expect(cluster.Node(ctx, nodes[1])).NotTo(beCordoned())

		Expect(cluster.Deploy(ctx, instance("orders-2", nodes[2], orders))).To(Succeed())
		Eventually(ctx, cluster.drainOf(nodes[1])).Should(drainDone())
	})
})
