package e2e_test

import (
	"context"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apitypes "k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

// otherTool is another tool's NodeMaintenance API. It has no controller: the specs write its status too.
type otherTool struct {
	schema.GroupVersion
	scope apiextensionsv1.ResourceScope
}

var (
	medik8sTool  = otherTool{schema.GroupVersion{Group: "nodemaintenance.medik8s.io", Version: "v1beta1"}, apiextensionsv1.ClusterScoped}
	nvidiaTool   = otherTool{schema.GroupVersion{Group: "maintenance.nvidia.com", Version: "v1alpha1"}, apiextensionsv1.NamespaceScoped}
	proposalTool = otherTool{schema.GroupVersion{Group: "proposal.example.com", Version: "v1alpha1"}, apiextensionsv1.ClusterScoped}
)

func (t otherTool) source() string { return "nodemaintenances." + t.Group }

func (t otherTool) crd() *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: t.source()},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: t.Group,
			Scope: t.scope,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "NodeMaintenance", Plural: "nodemaintenances"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: t.Version, Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}
}

// object names a cluster's one request. Cluster-scoped names are shared by the whole lab.
func (t otherTool) object(cluster *lab.Cluster) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(t.WithKind("NodeMaintenance"))
	o.SetName(cluster.Namespace)
	if t.scope == apiextensionsv1.NamespaceScoped {
		o.SetNamespace(cluster.Namespace)
	}
	return o
}

// set merges YAML into the cluster's request, which it creates if there is none.
func (t otherTool) set(ctx context.Context, cluster *lab.Cluster, format string, args ...any) {
	GinkgoHelper()
	fields := must(yaml.YAMLToJSON(fmt.Appendf(nil, format, args...)))
	Eventually(ctx, func() error {
		o := t.object(cluster)
		err := cluster.Client.Patch(ctx, o, client.RawPatch(apitypes.MergePatchType, fields))
		if err == nil || client.IgnoreNotFound(err) != nil {
			return err
		}
		merged := must(jsonpatch.MergePatch(must(o.MarshalJSON()), fields))
		Expect(o.UnmarshalJSON(merged)).To(Succeed())
		return cluster.Client.Create(ctx, o)
	}).Should(Succeed())
}

func (t otherTool) end(ctx context.Context, cluster *lab.Cluster) {
	GinkgoHelper()
	Expect(cluster.Client.Delete(ctx, t.object(cluster))).To(Succeed())
}

// proposalFor is a request in the shape of the Kubernetes proposal, for otherTool.set with a stage and a node.
const proposalFor = `spec: {stage: %s, nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [%s]}]}]}}`

// ownDomain ends the API groups that only this scenario's clusters see. Removing a CRD holds for a moment
// every cluster that watches it.
func ownDomain(scenario *lab.Scenario) string { return "." + scenario.Namespace + ".example.com" }

// clustersSeeingTools creates clusters side by side, in which Discovery shows other tools' APIs.
func clustersSeeingTools(ctx context.Context, scenario *lab.Scenario, specs ...lab.ClusterSpec) []*lab.Cluster {
	GinkgoHelper()
	Expect(theLab.Workload.ApplyCRDs(ctx, medik8sTool.crd(), nvidiaTool.crd(), proposalTool.crd())).To(Succeed())
	var clusters []*lab.Cluster
	for _, spec := range specs {
		cluster := must(scenario.CreateCluster(ctx, spec))
		cluster.Discovery.Show(medik8sTool.Group, nvidiaTool.Group, proposalTool.Group, ownDomain(scenario))
		clusters = append(clusters, cluster)
	}
	for _, cluster := range clusters {
		Expect(cluster.WaitSettled(ctx)).To(Succeed())
	}
	return clusters
}

// manageAndObserve applies a policy to all of a scenario's clusters, and waits until those given are observed.
func manageAndObserve(ctx context.Context, scenario *lab.Scenario, clusters ...*lab.Cluster) *v1alpha1.MaintenancePolicy {
	GinkgoHelper()
	must(scenario.Apply(ctx, `{apiVersion: drydock.dev/v1alpha1, kind: MaintenancePolicy, metadata: {name: all}, spec: {clusterSelector: {}}}`))
	for _, cluster := range clusters {
		Eventually(ctx, overviewOf(cluster)).Should(haveCondition("Observed", metav1.ConditionTrue))
	}
	return &v1alpha1.MaintenancePolicy{ObjectMeta: scenario.Meta("all")}
}

func overviewOf(cluster *lab.Cluster) func(context.Context) (*v1alpha1.ClusterMaintenance, error) {
	return fetch(cluster.Scenario.Client, &v1alpha1.ClusterMaintenance{ObjectMeta: cluster.Scenario.Meta(cluster.Name)})
}

// requestNodes creates one of drydock's own maintenances.
func requestNodes(ctx context.Context, cluster *lab.Cluster, name string, stage v1alpha1.Stage, nodes ...string) *v1alpha1.NodeMaintenance {
	GinkgoHelper()
	m := &v1alpha1.NodeMaintenance{
		ObjectMeta: cluster.Scenario.Meta(name),
		Spec:       v1alpha1.NodeMaintenanceSpec{ClusterName: cluster.Name, Stage: stage, NodeNames: slices.Clone(nodes)},
	}
	Expect(cluster.Scenario.Client.Create(ctx, m)).To(Succeed())
	return m
}

func moveToStage(ctx context.Context, scenario *lab.Scenario, m *v1alpha1.NodeMaintenance, stage v1alpha1.Stage) {
	GinkgoHelper()
	Expect(scenario.Client.Patch(ctx, m, client.RawPatch(apitypes.MergePatchType, fmt.Appendf(nil, `{"spec": {"stage": %q}}`, stage)))).To(Succeed())
}

// beHeldForMaintenance matches a ClusterMaintenance whose hold names all the parts.
func beHeldForMaintenance(parts ...string) types.GomegaMatcher {
	return haveCondition("RolloutHeld", metav1.ConditionTrue, withReason("Maintenance"), withMessage(parts...))
}

func beObservedAndFree() types.GomegaMatcher {
	return And(haveCondition("Observed", metav1.ConditionTrue), haveCondition("RolloutHeld", metav1.ConditionFalse))
}

// showMaintenance matches a Cluster API object by the reason of its UnderMaintenance condition.
func showMaintenance(reason string, message ...string) types.GomegaMatcher {
	status := metav1.ConditionTrue
	if reason == "None" || reason == "Planned" {
		status = metav1.ConditionFalse
	}
	return haveCondition("drydock.dev/UnderMaintenance", status, withReason(reason), withMessage(message...))
}

// expectUpgradeHeld waits until Cluster API has been refused, and the Cluster names the cause.
func expectUpgradeHeld(ctx context.Context, cluster *lab.Cluster, cause string) {
	GinkgoHelper()
	Eventually(ctx, cluster.Get).Should(beBlockedAt("Upgrade", cause))
	Expect(cluster.ControlPlane(ctx)).To(HaveField("Object", HaveKeyWithValue("spec", HaveKeyWithValue("version", lab.Version))))
}

// beKeptFromRemediation matches a Machine.
func beKeptFromRemediation() types.GomegaMatcher {
	return HaveField("Annotations", HaveKey(clusterv1.MachineSkipRemediationAnnotation))
}
