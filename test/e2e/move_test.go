package e2e_test

import (
	"context"
	"slices"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/release"
)

// The cluster moves to an API server without controllers, and from there back. So the lab's Cluster API is
// first the source and then the target, each time with a drydock process of its own.
var _ = Describe("clusterctl move in the middle of a maintenance", Ordered, Label("move"), func() {
	var (
		scenario    *lab.Scenario
		cluster     *lab.Cluster
		elsewhere   lab.API
		maintenance *v1alpha1.NodeMaintenance
		// One of the nodes is drained, one is blocked, and one waits for its turn.
		drained, blocked, waiting string
		startedAt                 *metav1.Time
		history                   *moveHistory
	)
	move := func(ctx context.Context, from, to lab.API) {
		GinkgoHelper()
		must(release.Run(ctx, "clusterctl", "move", "--namespace", scenario.Namespace, "--kubeconfig", from.Kubeconfig, "--to-kubeconfig", to.Kubeconfig))
	}
	havePhase := func(node string, phase v1alpha1.NodePhase) OmegaMatcher {
		return HaveField("Status.Nodes", ContainElement(And(HaveField("Name", node), HaveField("Phase", phase))))
	}
	beMidway := func() OmegaMatcher {
		return And(havePhase(drained, v1alpha1.NodeDrained), havePhase(blocked, v1alpha1.NodeDraining), havePhase(waiting, v1alpha1.NodePending),
			haveCondition(v1alpha1.BlockedCondition, metav1.ConditionTrue, withReason(v1alpha1.DrainBlockedReason)))
	}

	BeforeAll(func(ctx context.Context) {
		scenario = newScenario(ctx, "move")
		cluster = must(scenario.NewCluster(ctx, lab.ClusterSpec{NoClusterClass: true, Groups: []lab.Group{{Name: "a", Replicas: 3}}}))
		elsewhere = spareManagementAPI(ctx)
		nodes := must(cluster.NodeNames(ctx, "a"))
		drained, blocked, waiting = nodes[0], nodes[1], nodes[2]
		Expect(cluster.Deploy(ctx,
			lab.App{Name: "db", Replicas: 1, On: []string{blocked}, MinAvailable: "1"},
			lab.App{Name: "cache", Replicas: 2, On: []string{waiting}, MinAvailable: "2"},
		)).To(Succeed())

		must(scenario.Apply(ctx, `{apiVersion: drydock.dev/v1alpha1, kind: MaintenancePolicy, metadata: {name: all}, spec: {clusterSelector: {}, budgets: [{maxDraining: 1}]}}`))
		maintenance = &v1alpha1.NodeMaintenance{
			ObjectMeta: scenario.Meta("rewire"),
			Spec:       v1alpha1.NodeMaintenanceSpec{ClusterName: cluster.Name, NodeNames: nodes, Stage: v1alpha1.StageDrain},
		}
		Expect(scenario.Client.Create(ctx, maintenance)).To(Succeed())
		Eventually(ctx, fetch(scenario.Client, maintenance)).Should(beMidway())
		Eventually(ctx, cluster.MachineOf).WithArguments(drained).Should(HaveField("Annotations", HaveKey(clusterv1.MachineSkipRemediationAnnotation)))
		startedAt = must(fetch(scenario.Client, maintenance)(ctx)).Status.StartedAt
		history = watchMoveHistory(ctx, cluster)
	})

	It("takes drydock's objects along, and the source gives no node back", func(ctx context.Context) {
		move(ctx, scenario.API, elsewhere)

		const kinds = "maintenancepolicies,nodemaintenances.drydock.dev,nodedrains"
		Expect(strings.Fields(must(elsewhere.Kubectl(ctx, "get", kinds, "--namespace", scenario.Namespace, "--output=name")))).To(HaveLen(1 + 1 + 3))
		Eventually(ctx, scenario.Kubectl).WithArguments("get", "drydock", "--output=name").Should(BeEmpty())
		Consistently(ctx, cluster.Node).WithArguments(drained).Should(beCordoned())
		Expect(history.Changes()).To(BeEmpty())
	})

	It("leaves them in a namespace that the shipped ExtensionConfig selects", func(ctx context.Context) {
		created := must(fetch(elsewhere.Client, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: scenario.Namespace}})(ctx))
		shipped := must(metav1.LabelSelectorAsSelector(must(theLab.ShippedSelector())))
		Expect(labels.Set(created.Labels)).To(Satisfy(shipped.Matches))
	})

	It("is carried on by the target, from where it was", func(ctx context.Context) {
		scenario.Drydock.Stop()
		Expect(scenario.Drydock.Start(ctx)).To(Succeed())
		moveMarkProvisioned(ctx, elsewhere, scenario.Namespace)
		move(ctx, elsewhere, scenario.API)

		Eventually(ctx, fetch(scenario.Client, maintenance)).Should(And(beMidway(), HaveField("Status.StartedAt", Equal(startedAt))))
		Eventually(ctx, cluster.Get).Should(haveCondition(v1alpha1.CAPIRolloutHeldCondition, metav1.ConditionTrue, withReason(v1alpha1.MaintenanceReason)))
		Eventually(ctx, cluster.MachineOf).WithArguments(drained).Should(HaveField("Annotations", HaveKey(clusterv1.MachineSkipRemediationAnnotation)))
		Expect(history.Changes()).To(BeEmpty())

		for _, app := range []string{"db", "cache"} {
			Expect(cluster.Client.Delete(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: cluster.Meta(app)})).To(Succeed())
		}
		must(scenario.Kubectl(ctx, "wait", "--for=condition=Drained", "--timeout=2m", "nodemaintenances.drydock.dev/rewire"))
		Eventually(history.Changes).Should(ConsistOf(waiting + " cordoned"))
	})

	It("ends in the target as it would have in the source", func(ctx context.Context) {
		Expect(scenario.Client.Delete(ctx, maintenance)).To(Succeed())
		for _, node := range []string{drained, blocked, waiting} {
			Eventually(ctx, cluster.Node).WithArguments(node).Should(And(Not(beCordoned()), Not(haveTaint(v1alpha1.MaintenanceTaint))))
			Eventually(ctx, cluster.MachineOf).WithArguments(node).ShouldNot(HaveField("Annotations", HaveKey(clusterv1.MachineSkipRemediationAnnotation)))
		}
	})
})

// spareManagementAPI returns an API server with the lab's CRDs and no controller, until the spec or container ends.
func spareManagementAPI(ctx context.Context, without ...string) lab.API {
	GinkgoHelper()
	api, stop, err := lab.StartSpareAPIServer(ctx)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(stop)
	var list apiextensionsv1.CustomResourceDefinitionList
	Expect(theLab.Management.Client.List(ctx, &list, client.HasLabels{"clusterctl.cluster.x-k8s.io"})).To(Succeed())
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, crd := range list.Items {
		if !slices.Contains(without, crd.Spec.Group) {
			crds = append(crds, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: crd.Name, Labels: crd.Labels}, Spec: crd.Spec})
		}
	}
	Expect(api.ApplyCRDs(ctx, crds...)).To(Succeed())
	return api
}

// moveMarkProvisioned writes what clusterctl wants to see of a source, where no Cluster API does. clusterctl
// moves no status, so none of it reaches the target.
func moveMarkProvisioned(ctx context.Context, api lab.API, namespace string) {
	for kind, status := range map[string]string{
		"Machine": `{"nodeRef": {"name": "any"}}`,
		"Cluster": `{"initialization": {"infrastructureProvisioned": true, "controlPlaneInitialized": true}, "conditions": [
			{"type": "ControlPlaneInitialized", "status": "True", "reason": "Initialized", "message": "", "lastTransitionTime": "2000-01-01T00:00:00Z"}]}`,
	} {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(clusterv1.GroupVersion.WithKind(kind))
		Expect(api.Client.List(ctx, &list, client.InNamespace(namespace))).To(Succeed())
		for _, o := range list.Items {
			Expect(api.Client.Status().Patch(ctx, &o, client.RawPatch(types.MergePatchType, []byte(`{"status": `+status+`}`)))).To(Succeed())
		}
	}
}

// moveHistory is every cordon and uncordon of a cluster's nodes, however brief.
type moveHistory struct {
	mu      sync.Mutex
	changes []string
}

func watchMoveHistory(ctx context.Context, cluster *lab.Cluster) *moveHistory {
	var nodes corev1.NodeList
	Expect(cluster.Client.List(ctx, &nodes)).To(Succeed())
	cordoned := map[string]bool{}
	for _, node := range nodes.Items {
		cordoned[node.Name] = node.Spec.Unschedulable
	}
	watch := must(cluster.Client.Watch(context.WithoutCancel(ctx), &corev1.NodeList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: nodes.ResourceVersion}}))
	DeferCleanup(watch.Stop)
	h := &moveHistory{}
	go func() {
		for event := range watch.ResultChan() {
			if node, ok := event.Object.(*corev1.Node); ok && node.Spec.Unschedulable != cordoned[node.Name] {
				cordoned[node.Name] = node.Spec.Unschedulable
				h.mu.Lock()
				h.changes = append(h.changes, node.Name+map[bool]string{true: " cordoned", false: " uncordoned"}[node.Spec.Unschedulable])
				h.mu.Unlock()
			}
		}
	}()
	return h
}

func (h *moveHistory) Changes() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.changes)
}
