package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

var _ = Describe("Another tool's maintenance", Ordered, Label("sources"), func() {
	// Each API has a cluster of its own, so that the four upgrades run side by side.
	type user struct {
		*lab.Cluster
		node string
	}
	var medik8s, nvidia, proposal, conditions user
	all := func() []user { return []user{medik8s, nvidia, proposal, conditions} }
	setCondition := func(ctx context.Context, conditionType string, status corev1.ConditionStatus) {
		GinkgoHelper()
		patch := fmt.Appendf(nil, `{"status": {"conditions": [{"type": %q, "status": %q, "reason": "Firmware"}]}}`, conditionType, status)
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: conditions.node}}
		Expect(conditions.Client.Status().Patch(ctx, node, client.RawPatch(types.StrategicMergePatchType, patch))).To(Succeed())
	}

	BeforeAll(func(ctx context.Context) {
		scenario := newScenario(ctx, "sources")
		worker := []lab.Group{{Name: "a", Replicas: 1}}
		clusters := clustersSeeingTools(ctx, scenario,
			lab.ClusterSpec{Name: "medik8s", Groups: worker}, lab.ClusterSpec{Name: "nvidia", Groups: worker},
			lab.ClusterSpec{Name: "proposal", Groups: worker}, lab.ClusterSpec{Name: "conditions", Groups: worker})
		for i, u := range []*user{&medik8s, &nvidia, &proposal, &conditions} {
			*u = user{clusters[i], must(clusters[i].NodeNames(ctx))[0]}
		}
		manageAndObserve(ctx, scenario, clusters...)
	})

	It("holds nothing while it is only planned, and shows on the Machine", func(ctx context.Context) {
		nvidiaTool.set(ctx, nvidia.Cluster, `{metadata: {finalizers: [example.com/keep]}, spec: {nodeName: %s},
status: {conditions: [{type: Ready, status: "False", reason: Pending}]}}`, nvidia.node)
		proposalTool.set(ctx, proposal.Cluster, proposalFor, "Idle", proposal.node)
		setCondition(ctx, "MaintenancePlanned", corev1.ConditionTrue)
		for _, u := range []user{nvidia, proposal, conditions} {
			Eventually(ctx, u.MachineOf).WithArguments(u.node).Should(showMaintenance("Planned"), u.Name)
			Expect(overviewOf(u.Cluster)(ctx)).To(And(beObservedAndFree(),
				HaveField("Status.Sources", ContainElements(medik8sTool.source(), nvidiaTool.source(), proposalTool.source()))))
		}
	})

	It("holds an upgrade once it is active, whichever API it uses", func(ctx context.Context) {
		medik8sTool.set(ctx, medik8s.Cluster, `{spec: {nodeName: %s, reason: new disk}, status: {phase: Succeeded}}`, medik8s.node)
		nvidiaTool.set(ctx, nvidia.Cluster, `status: {conditions: [{type: Ready, status: "False", reason: Draining}]}`)
		proposalTool.set(ctx, proposal.Cluster, `spec: {stage: Cordon}`)
		setCondition(ctx, "MaintenanceInProgress", corev1.ConditionTrue)

		want := map[user]v1alpha1.ActiveMaintenance{
			medik8s:    {Source: medik8sTool.source(), Name: medik8s.Namespace, Nodes: 1, Reason: "new disk"},
			nvidia:     {Source: nvidiaTool.source(), Name: nvidia.Namespace + "/" + nvidia.Namespace, Nodes: 1},
			proposal:   {Source: proposalTool.source(), Name: proposal.Namespace, Nodes: 1},
			conditions: {Source: "nodes", Name: conditions.node, Nodes: 1, Reason: "MaintenanceInProgress: Firmware"},
		}
		for u, active := range want {
			Eventually(ctx, overviewOf(u.Cluster)).Should(And(beHeldForMaintenance(active.Name), HaveField("Status.Active", ConsistOf(active))))
			Expect(u.Upgrade(ctx, lab.NextVersion)).To(Succeed())
		}
		for u, active := range want {
			expectUpgradeHeld(ctx, u.Cluster, active.Name)
		}
	})

	It("goes on holding while the tool winds up a deleted request", func(ctx context.Context) {
		nvidiaTool.end(ctx, nvidia.Cluster)
		Consistently(ctx, overviewOf(nvidia.Cluster)).Should(beHeldForMaintenance(nvidia.Namespace))
	})

	It("is only read", func(ctx context.Context) {
		for _, u := range all() {
			Expect(u.Proxy.Requests(proxy.Match{UserAgent: "drydock", Resource: "nodemaintenances"})).To(HaveEach(HaveField("Verb", BeElementOf("list", "watch"))))
			Expect(u.Node(ctx, u.node)).NotTo(beCordoned())
		}
	})

	It("lets the upgrade finish when it ends", func(ctx context.Context) {
		medik8sTool.end(ctx, medik8s.Cluster)
		nvidiaTool.set(ctx, nvidia.Cluster, `metadata: {finalizers: null}`)
		proposalTool.set(ctx, proposal.Cluster, `spec: {stage: Complete}`)
		setCondition(ctx, "MaintenanceInProgress", corev1.ConditionFalse)
		for _, u := range all() {
			Eventually(ctx, u.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
			Expect(u.Nodes(ctx)).To(ConsistOf(HaveField("Status.NodeInfo.KubeletVersion", lab.NextVersion)))
		}
	})
})

var _ = Describe("Finding maintenance APIs", Ordered, Label("sources"), func() {
	var (
		scenario      *lab.Scenario
		cluster       *lab.Cluster
		node          string
		policy        *v1alpha1.MaintenancePolicy
		late, strange otherTool
	)
	ignore := func(ctx context.Context, sources ...string) {
		GinkgoHelper()
		Expect(lab.Update(ctx, scenario.Client, policy, func(p *v1alpha1.MaintenancePolicy) { p.Spec.IgnoredSources = sources })).To(Succeed())
	}

	BeforeAll(func(ctx context.Context) {
		scenario = newScenario(ctx, "discovery")
		cluster = clustersSeeingTools(ctx, scenario, lab.ClusterSpec{NoClusterClass: true, Groups: []lab.Group{{Name: "a", Replicas: 1}}})[0]
		node = must(cluster.NodeNames(ctx))[0]
		policy = manageAndObserve(ctx, scenario, cluster)
		own := func(name string) otherTool {
			t := otherTool{schema.GroupVersion{Group: name + ownDomain(scenario), Version: "v1"}, apiextensionsv1.NamespaceScoped}
			DeferCleanup(func(ctx context.Context) error {
				return client.IgnoreNotFound(theLab.Workload.Client.Delete(ctx, t.crd()))
			})
			return t
		}
		late, strange = own("late"), own("strange")
	})

	It("picks up a CRD that is installed later, beside a broken aggregated API", func(ctx context.Context) {
		broken := "broken" + ownDomain(scenario)
		must(theLab.Workload.Apply(ctx, fmt.Sprintf(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.%[1]s},
spec: {group: %[1]s, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: default, name: missing}}}`, broken)))
		DeferCleanup(func(ctx context.Context) { must(theLab.Workload.Kubectl(ctx, "delete", "apiservice", "v1."+broken)) })
		Eventually(func() error {
			_, _, err := discovery.NewDiscoveryClientForConfigOrDie(cluster.Config).ServerGroupsAndResources()
			return err
		}).Should(MatchError(ContainSubstring(broken)))

		Expect(theLab.Workload.ApplyCRDs(ctx, late.crd(), strange.crd())).To(Succeed())
		late.set(ctx, cluster, proposalFor, "Drain", node)
		Eventually(ctx, overviewOf(cluster), time.Minute).Should(And(
			haveCondition("Observed", metav1.ConditionTrue),
			beHeldForMaintenance(late.source()),
			HaveField("Status.Sources", ContainElements(late.source(), strange.source())),
			HaveField("Status.Active", HaveLen(1))))
	})

	It("lets go when the CRD is removed", func(ctx context.Context) {
		Expect(theLab.Workload.Client.Delete(ctx, late.crd())).To(Succeed())
		Eventually(ctx, overviewOf(cluster), time.Minute).Should(And(beObservedAndFree(), HaveField("Status.Sources", Not(ContainElement(late.source())))))
	})

	It("holds for a shape that it cannot read, until the policy ignores it", func(ctx context.Context) {
		strange.set(ctx, cluster, `spec: {hosts: [%s]}`, node)
		Eventually(ctx, overviewOf(cluster)).Should(beHeldForMaintenance(strange.source(), "shape", "ignoredSources"))
		ignore(ctx, strange.source())
		Eventually(ctx, overviewOf(cluster)).Should(beObservedAndFree())
	})

	It("holds for an API that it may not list, and keeps the shield that it had given", func(ctx context.Context) {
		medik8sTool.set(ctx, cluster, `spec: {nodeName: %s}`, node)
		Eventually(ctx, cluster.MachineOf).WithArguments(node).Should(beKeptFromRemediation())

		refused := proxy.Match{UserAgent: "drydock", Group: medik8sTool.Group}
		allow := cluster.Proxy.Inject(proxy.Fault{Match: refused, Status: http.StatusForbidden})
		cluster.Proxy.CutWatches(refused)
		forbidden := beHeldForMaintenance(medik8sTool.source(), "403 Forbidden", "ignoredSources")
		Eventually(ctx, overviewOf(cluster)).Should(forbidden)
		medik8sTool.end(ctx, cluster)
		Consistently(ctx, cluster.MachineOf).WithArguments(node).Should(beKeptFromRemediation())

		By("ignoring it")
		ignore(ctx, strange.source(), medik8sTool.source())
		Eventually(ctx, overviewOf(cluster)).Should(beObservedAndFree())
		ignore(ctx, strange.source())
		Eventually(ctx, overviewOf(cluster)).Should(forbidden)

		By("granting access again")
		allow()
		Eventually(ctx, overviewOf(cluster)).Should(beObservedAndFree())
		Eventually(ctx, cluster.MachineOf).WithArguments(node).ShouldNot(beKeptFromRemediation())
	})

	It("outlasts a Node that is deleted under it, and holds nothing for one that was gone before", func(ctx context.Context) {
		medik8sTool.set(ctx, cluster, `spec: {nodeName: %s}`, node)
		Eventually(ctx, cluster.MachineOf).WithArguments(node).Should(beKeptFromRemediation())
		machine := fetch(cluster.Scenario.Client, must(cluster.MachineOf(ctx, node)))
		Expect(cluster.Client.Delete(ctx, must(cluster.Node(ctx, node)))).To(Succeed())
		Eventually(ctx, machine).Should(haveCondition(v1alpha1.CAPINodeOperationalCondition, metav1.ConditionFalse, withReason(v1alpha1.NodeGoneReason)))
		Expect(machine(ctx)).To(beKeptFromRemediation())
		Expect(overviewOf(cluster)(ctx)).To(beHeldForMaintenance(medik8sTool.source()))

		medik8sTool.set(ctx, cluster, `spec: {nodeName: long-gone}`)
		Eventually(ctx, overviewOf(cluster)).Should(haveCondition(v1alpha1.RolloutHeldCondition, metav1.ConditionFalse))
	})
})
