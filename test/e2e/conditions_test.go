package e2e_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

var _ = Describe("Cluster API's objects", Ordered, Label("conditions"), func() {
	var (
		scenario    *lab.Scenario
		cluster     *lab.Cluster
		workers     []string
		poolNode    string
		deployment  *clusterv1.MachineDeployment
		set         *clusterv1.MachineSet
		pool        *clusterv1.MachinePool
		maintenance *v1alpha1.NodeMaintenance
	)
	// expectGroups gives the reason on the three objects that have a part of their machines in the
	// maintenance, and that on the pool, which has all.
	expectGroups := func(ctx context.Context, part, whole string) {
		GinkgoHelper()
		counts := func(n, of int) []string {
			switch part {
			case "None":
				return nil
			case "Planned":
				return []string{fmt.Sprint("0 of ", of), fmt.Sprint(n, " planned")}
			default:
				return []string{fmt.Sprint(n, " of ", of), "0 planned"}
			}
		}
		Eventually(ctx, fetch(scenario.Client, set)).Should(showMaintenance(part, counts(1, 2)...))
		Eventually(ctx, fetch(scenario.Client, deployment)).Should(showMaintenance(part, counts(1, 2)...))
		Eventually(ctx, fetch(scenario.Client, pool)).Should(showMaintenance(whole, counts(1, 1)...))
		Eventually(ctx, cluster.Get).Should(showMaintenance(part, counts(2, 3)...))
	}
	haveGroups := func(planned, underMaintenance, drained int32) types.GomegaMatcher {
		group := func(kind, name string, replicas int32, protection v1alpha1.Protection, message types.GomegaMatcher) types.GomegaMatcher {
			return And(HaveField("Kind", kind), HaveField("Name", name), HaveField("Replicas", replicas),
				HaveField("Protection", protection), HaveField("Message", message), HaveField("Waiting", BeZero()),
				HaveField("Planned", planned), HaveField("UnderMaintenance", underMaintenance), HaveField("Drained", drained))
		}
		return HaveField("Status.Groups", ContainElements(
			group("MachineDeployment", deployment.Name, 2, v1alpha1.ProtectionFull, BeEmpty()),
			group("MachineSet", set.Name, 2, v1alpha1.ProtectionFull, BeEmpty()),
			group("MachinePool", pool.Name, 1, v1alpha1.ProtectionUpgradeOnly, ContainSubstring("without asking"))))
	}
	beOperational := func(reason string, message ...string) types.GomegaMatcher {
		status := metav1.ConditionFalse
		if reason == "Ready" {
			status = metav1.ConditionTrue
		}
		return haveCondition("drydock.dev/NodeOperational", status, withReason(reason), withMessage(message...))
	}

	BeforeAll(func(ctx context.Context) {
		scenario = newScenario(ctx, "conditions")
		cluster = must(scenario.NewCluster(ctx, lab.ClusterSpec{NoClusterClass: true, Groups: []lab.Group{
			{Name: "a", Replicas: 2}, {Name: "pool", Replicas: 1, Kind: lab.PoolWithoutMachines},
		}}))
		workers, poolNode = must(cluster.NodeNames(ctx, "a")), must(cluster.NodeNames(ctx, "pool"))[0]
		deployment, pool = must(cluster.MachineDeployment(ctx, "a")), must(cluster.MachinePool(ctx, "pool"))
		sets := &clusterv1.MachineSetList{}
		Expect(scenario.Client.List(ctx, sets, client.InNamespace(scenario.Namespace))).To(Succeed())
		set = &sets.Items[0]
		manageAndObserve(ctx, scenario, cluster)
	})

	It("show planned maintenance, so that capacity can be added beforehand", func(ctx context.Context) {
		expectGroups(ctx, "None", "None")
		maintenance = requestNodes(ctx, cluster, "kernel", v1alpha1.StageIdle, workers[0], poolNode)
		expectGroups(ctx, "Planned", "Planned")
		Eventually(ctx, cluster.MachineOf).WithArguments(workers[0]).Should(showMaintenance("Planned", "kernel"))
		Eventually(ctx, overviewOf(cluster)).Should(And(haveGroups(1, 0, 0), beObservedAndFree()))
	})

	It("follow a maintenance through its stages", func(ctx context.Context) {
		Expect(cluster.Deploy(ctx, lab.App{Name: "db", On: workers[:1], MinAvailable: "1"})).To(Succeed())
		moveToStage(ctx, scenario, maintenance, v1alpha1.StageCordon)
		expectGroups(ctx, "SomeMachines", "AllMachines")
		Eventually(ctx, cluster.MachineOf).WithArguments(workers[0]).Should(showMaintenance("Cordoned", "kernel"))
		Eventually(ctx, overviewOf(cluster)).Should(haveGroups(0, 1, 0))

		moveToStage(ctx, scenario, maintenance, v1alpha1.StageDrain)
		Eventually(ctx, cluster.MachineOf).WithArguments(workers[0]).Should(showMaintenance("Draining"))
		must(cluster.Kubectl(ctx, "delete", "poddisruptionbudget", "db"))
		Eventually(ctx, cluster.MachineOf).WithArguments(workers[0]).Should(showMaintenance("Drained"))
		Eventually(ctx, overviewOf(cluster)).Should(haveGroups(0, 1, 1))
		Expect(cluster.MachineOf(ctx, workers[1])).To(showMaintenance("None"))
	})

	It("keep their own conditions meanwhile", func(ctx context.Context) {
		Expect(cluster.MachineOf(ctx, workers[0])).To(And(haveCondition("Ready", metav1.ConditionTrue), haveCondition("Available", metav1.ConditionTrue)))
		Expect(fetch(scenario.Client, set)(ctx)).To(haveCondition("MachinesReady", metav1.ConditionTrue))
		Expect(fetch(scenario.Client, deployment)(ctx)).To(haveCondition("Available", metav1.ConditionTrue))
		Expect(fetch(scenario.Client, pool)(ctx)).To(haveCondition("Paused", metav1.ConditionFalse))
		Expect(cluster.Get(ctx)).To(haveCondition("WorkerMachinesReady", metav1.ConditionTrue))
	})

	It("show none when it is over", func(ctx context.Context) {
		moveToStage(ctx, scenario, maintenance, v1alpha1.StageComplete)
		expectGroups(ctx, "None", "None")
		Eventually(ctx, cluster.MachineOf).WithArguments(workers[0]).Should(showMaintenance("None"))
		Eventually(ctx, overviewOf(cluster)).Should(haveGroups(0, 0, 0))
	})

	It("tell a node that only lacks its network plugin from one with a fault", func(ctx context.Context) {
		for _, step := range []struct {
			state kubelet.State
			want  types.GomegaMatcher
		}{
			{kubelet.NoCNI, beOperational("WaitingForNetwork", workers[0])},
			{kubelet.NotReady("[container runtime is down, " + kubelet.NoCNI.Message + "]"), beOperational("NotReady", "container runtime is down")},
			{kubelet.Unreachable, beOperational("Unreachable")},
			{kubelet.Healthy, beOperational("Ready")},
		} {
			Expect(cluster.SetNode(ctx, workers[0], step.state)).To(Succeed())
			Eventually(ctx, cluster.MachineOf).WithArguments(workers[0]).Should(step.want)
		}
	})

	It("say when a rollout waits for a new node's network", func(ctx context.Context) {
		cluster.OnNewNode(func(node *corev1.Node) bool {
			kubelet.NoCNI.Init(node)
			return true
		})
		Expect(cluster.ChangeTemplate(ctx, "a")).To(Succeed())
		var stuck []clusterv1.Machine
		Eventually(ctx, cluster.Machines).Should(ContainElement(And(beOperational("WaitingForNetwork"), HaveField("Status.NodeRef.Name", Not(BeEmpty()))), &stuck))
		waiting := haveCondition("drydock.dev/RolloutWaiting", metav1.ConditionTrue, withReason("WaitingForNetwork"), withMessage(stuck[0].Name))
		Eventually(ctx, fetch(scenario.Client, deployment)).Should(waiting)
		Eventually(ctx, cluster.Get).Should(waiting)
		Eventually(ctx, overviewOf(cluster)).Should(HaveField("Status.Groups", ContainElement(And(HaveField("Name", deployment.Name), HaveField("Waiting", int32(1))))))

		By("starting the plugin, while the next machine never joins")
		cluster.OnNewNode(func(*corev1.Node) bool { return false })
		Expect(cluster.SetNode(ctx, stuck[0].Status.NodeRef.Name, kubelet.Healthy)).To(Succeed())
		Eventually(ctx, cluster.Machines).Should(ContainElement(beOperational("WaitingForNode")))
		Eventually(ctx, fetch(scenario.Client, deployment)).Should(haveCondition("drydock.dev/RolloutWaiting", metav1.ConditionTrue, withReason("WaitingForNode")))

		By("deleting a Node")
		Expect(cluster.Client.Delete(ctx, must(cluster.Node(ctx, stuck[0].Status.NodeRef.Name)))).To(Succeed())
		Eventually(ctx, fetch(scenario.Client, &stuck[0])).Should(beOperational("NodeGone"))
	})

	It("lose all of drydock's conditions when the cluster is no longer managed", func(ctx context.Context) {
		must(scenario.Kubectl(ctx, "delete", "maintenancepolicy", "all"))
		Eventually(ctx, scenario.Kubectl).WithArguments("get", "clusters,machinedeployments,machinesets,machinepools,machines",
			"--output=jsonpath={.items[*].status.conditions[*].type}").Should(And(ContainSubstring("Available"), Not(ContainSubstring("drydock.dev/"))))
	})
})
