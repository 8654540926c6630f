package e2e_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

var _ = Describe("A node under maintenance", Ordered, Label("sources", "shields"), func() {
	const scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	var (
		scenario *lab.Scenario
		cluster  *lab.Cluster
		policy   *v1alpha1.MaintenancePolicy
		nodes    []string
	)
	shields := func(ctx context.Context, name string) (found []string, _ error) {
		node, err := cluster.Node(ctx, name)
		if err != nil {
			return nil, err
		}
		machine, err := cluster.MachineOf(ctx, name)
		if err != nil {
			return nil, err
		}
		if node.Annotations[scaleDownDisabled] == "true" {
			found = append(found, "autoscaler")
		}
		if metav1.HasAnnotation(machine.ObjectMeta, clusterv1.MachineSkipRemediationAnnotation) {
			found = append(found, "health check")
		}
		return found, nil
	}
	both := ConsistOf("autoscaler", "health check")
	drained := haveCondition("Drained", metav1.ConditionTrue)
	expectBack := func(ctx context.Context, node string) {
		GinkgoHelper()
		Eventually(ctx, cluster.MachineOf).WithArguments(node).Should(showMaintenance("None"))
		Eventually(ctx, shields).WithArguments(node).Should(BeEmpty())
		Eventually(ctx, cluster.Node).WithArguments(node).ShouldNot(beCordoned())
		Eventually(ctx, overviewOf(cluster)).Should(beObservedAndFree())
	}

	BeforeAll(func(ctx context.Context) {
		scenario = newScenario(ctx, "shields")
		cluster = clustersSeeingTools(ctx, scenario, lab.ClusterSpec{NoClusterClass: true, HealthCheckSeconds: 3, Groups: []lab.Group{{Name: "a", Replicas: 3}}})[0]
		nodes = must(cluster.NodeNames(ctx))
		policy = manageAndObserve(ctx, scenario, cluster)
	})

	It("stays shielded when drydock's request ends before another tool's", func(ctx context.Context) {
		medik8sTool.set(ctx, cluster, `{spec: {nodeName: %s}, status: {phase: Running}}`, nodes[0])
		Eventually(ctx, shields).WithArguments(nodes[0]).Should(both)
		ours := requestNodes(ctx, cluster, "ours-first", v1alpha1.StageDrain, nodes[0])
		Eventually(ctx, fetch(scenario.Client, ours)).Should(drained)

		By("publishing Node conditions, and not reading them back")
		Eventually(ctx, cluster.Node).WithArguments(nodes[0]).Should(And(haveCondition("MaintenanceInProgress", metav1.ConditionTrue), drained))
		Consistently(ctx, overviewOf(cluster)).Should(HaveField("Status.Active",
			ConsistOf(HaveField("Source", v1alpha1.OwnSource), HaveField("Source", medik8sTool.source()))))

		By("ending drydock's request")
		moveToStage(ctx, scenario, ours, v1alpha1.StageComplete)
		Eventually(ctx, overviewOf(cluster)).Should(And(beHeldForMaintenance(medik8sTool.source()), HaveField("Status.Active", HaveLen(1))))
		Consistently(ctx, shields).WithArguments(nodes[0]).Should(both)
		Expect(cluster.Node(ctx, nodes[0])).To(beCordoned(), "the other tool still wants it out")

		medik8sTool.end(ctx, cluster)
		expectBack(ctx, nodes[0])
	})

	It("stays out when another tool's request ends before drydock's", func(ctx context.Context) {
		ours := requestNodes(ctx, cluster, "ours-last", v1alpha1.StageDrain, nodes[0])
		Eventually(ctx, fetch(scenario.Client, ours)).Should(drained)
		medik8sTool.set(ctx, cluster, `spec: {nodeName: %s}`, nodes[0])
		Eventually(ctx, overviewOf(cluster)).Should(HaveField("Status.Active", HaveLen(2)))

		By("letting the other tool uncordon the node as it leaves")
		Expect(cluster.UpdateNode(ctx, nodes[0], func(n *corev1.Node) { n.Spec.Unschedulable = false })).To(Succeed())
		medik8sTool.end(ctx, cluster)
		Eventually(ctx, overviewOf(cluster)).Should(And(beHeldForMaintenance(ours.Name), HaveField("Status.Active", HaveLen(1))))
		Eventually(ctx, cluster.Node).WithArguments(nodes[0]).Should(beCordoned())
		Expect(shields(ctx, nodes[0])).To(both)

		moveToStage(ctx, scenario, ours, v1alpha1.StageComplete)
		expectBack(ctx, nodes[0])
	})

	It("counts against maxUnavailable when it is another tool's", func(ctx context.Context) {
		setBudgets := func(budgets ...v1alpha1.Budget) {
			Expect(lab.Update(ctx, scenario.Client, policy, func(p *v1alpha1.MaintenancePolicy) { p.Spec.Budgets = budgets })).To(Succeed())
		}
		setBudgets(v1alpha1.Budget{MaxUnavailable: new(intstr.FromInt32(1))})
		Expect(cluster.Deploy(ctx, lab.App{Name: "web", On: nodes[1:2]})).To(Succeed())
		medik8sTool.set(ctx, cluster, `spec: {nodeName: %s}`, nodes[0])
		Eventually(ctx, overviewOf(cluster)).Should(beHeldForMaintenance(medik8sTool.source()))

		ours := requestNodes(ctx, cluster, "queued", v1alpha1.StageDrain, nodes[1])
		Eventually(ctx, fetch(scenario.Client, &v1alpha1.NodeDrain{ObjectMeta: scenario.Meta(v1alpha1.NodeDrainName(cluster.Name, nodes[1]))})).Should(
			HaveField("Status.WaitingFor", And(Not(BeNil()), withReason("MaxUnavailable"), HaveField("SlotHolders", ContainElement(ContainSubstring(nodes[0]))))))
		Expect(cluster.Node(ctx, nodes[1])).NotTo(beCordoned())

		medik8sTool.end(ctx, cluster)
		Eventually(ctx, fetch(scenario.Client, ours)).Should(drained)
		moveToStage(ctx, scenario, ours, v1alpha1.StageComplete)
		setBudgets()
		expectBack(ctx, nodes[1])
	})

	It("is kept while it is down, and a node that fails meanwhile is repaired", func(ctx context.Context) {
		ours := requestNodes(ctx, cluster, "reboot", v1alpha1.StageDrain, nodes[0])
		medik8sTool.set(ctx, cluster, `spec: {nodeName: %s}`, nodes[1])
		Eventually(ctx, fetch(scenario.Client, ours)).Should(drained)
		Expect(shields(ctx, nodes[0])).To(both, "the work on a node may begin as soon as it is reported drained")
		Eventually(ctx, shields).WithArguments(nodes[1]).Should(both)

		for _, node := range nodes {
			Expect(cluster.SetNode(ctx, node, kubelet.Unreachable)).To(Succeed())
		}
		Eventually(ctx, cluster.NodeNames).Should(And(HaveLen(3), Not(ContainElement(nodes[2]))))

		By("ending both requests before their nodes are up again")
		moveToStage(ctx, scenario, ours, v1alpha1.StageComplete)
		medik8sTool.end(ctx, cluster)
		for _, node := range nodes[:2] {
			Eventually(ctx, cluster.MachineOf).WithArguments(node).Should(showMaintenance("Returning"))
			Consistently(ctx, shields).WithArguments(node).Should(both)
			Expect(cluster.MachineOf(ctx, node)).To(HaveField("DeletionTimestamp", BeNil()))
		}
		for _, node := range nodes[:2] {
			Expect(cluster.SetNode(ctx, node, kubelet.Healthy)).To(Succeed())
		}
		expectBack(ctx, nodes[0])
		expectBack(ctx, nodes[1])
	})

	It("keeps the shields that its owner had set", func(ctx context.Context) {
		Expect(cluster.UpdateNode(ctx, nodes[0], func(n *corev1.Node) { metav1.SetMetaDataAnnotation(&n.ObjectMeta, scaleDownDisabled, "true") })).To(Succeed())
		Expect(lab.Update(ctx, scenario.Client, must(cluster.MachineOf(ctx, nodes[0])), func(m *clusterv1.Machine) {
			metav1.SetMetaDataAnnotation(&m.ObjectMeta, clusterv1.MachineSkipRemediationAnnotation, "")
		})).To(Succeed())
		ours := requestNodes(ctx, cluster, "own-shields", v1alpha1.StageCordon, nodes[:2]...)
		Eventually(ctx, shields).WithArguments(nodes[1]).Should(both)
		Eventually(ctx, cluster.MachineOf).WithArguments(nodes[0]).Should(showMaintenance("Cordoned"))

		Expect(scenario.Client.Delete(ctx, ours)).To(Succeed())
		expectBack(ctx, nodes[1])
		Eventually(ctx, cluster.MachineOf).WithArguments(nodes[0]).Should(showMaintenance("None"))
		Consistently(ctx, shields).WithArguments(nodes[0]).Should(both)
	})
})
