package e2e_test

import (
	"context"
	"regexp"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

var _ = Describe("A Machine whose node is out for maintenance", Label("machine", "maintenance"), func() {
	var (
		c       rolloutCluster
		desk    maintenanceDesk
		node    string
		machine *clusterv1.Machine
	)
	heldFor := func(maintenance string) types.GomegaMatcher {
		return beHeldAtPreDrain(v1alpha1.MaintenanceReason, maintenance)
	}
	takeOut := func(ctx context.Context, name string, stage v1alpha1.Stage, phase v1alpha1.MaintenancePhase) *v1alpha1.NodeMaintenance {
		GinkgoHelper()
		m := desk.file(ctx, name, v1alpha1.NodeMaintenanceSpec{NodeNames: []string{node}, Stage: stage})
		desk.await(ctx, m, maintenanceIn(phase))
		return m
	}
	// expectReplacedOnce waits until the cluster is whole without the Machine, and then lets that go.
	expectReplacedOnce := func(ctx context.Context, release func()) {
		GinkgoHelper()
		Eventually(ctx, c.SettledWithout).WithArguments(node).WithTimeout(rolloutTimeout).Should(Succeed())
		Expect(fetch(c.Scenario.Client, machine)(ctx)).To(haveOurHooks())
		others := slices.DeleteFunc(must(c.machineNames(ctx)), func(name string) bool { return name == machine.Name })
		release()
		c.expectGone(ctx, machine)
		Eventually(ctx, c.Settled).Should(Succeed())
		Expect(c.machineNames(ctx)).To(Equal(others))
	}
	// inCluster gives the specs of an Ordered container a cluster, and each of them a worker of it.
	inCluster := func(name string, workers int32) {
		BeforeAll(func(ctx context.Context) {
			scenario := newScenario(ctx, name)
			c = rolloutCluster{clustersSeeingTools(ctx, scenario, lab.ClusterSpec{NoClusterClass: true, HealthCheckSeconds: 1, Groups: []lab.Group{{Name: "a", Replicas: workers}}})[0]}
			c.manage(ctx, v1alpha1.MaintenanceRules{})
			desk = maintenanceDesk{scenario, c.Cluster}
		})
		BeforeEach(func(ctx context.Context) {
			Eventually(ctx, c.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
			Eventually(ctx, c.Machines).Should(HaveEach(haveOurHooks()))
			node = must(c.NodeNames(ctx))[0]
			machine = must(c.MachineOf(ctx, node))
		})
	}

	Context("and that Cluster API deletes", Ordered, ContinueOnFailure, func() {
		inCluster("out-deleted", 2)

		It("is not kept while its node only waits for its turn", func(ctx context.Context) {
			m := desk.file(ctx, "one-by-one", v1alpha1.NodeMaintenanceSpec{NodeNames: []string{must(c.NodeNames(ctx))[1], node}, MaxUnavailable: new(intstr.FromInt32(1))})
			desk.await(ctx, m, HaveField("Status.Counts", v1alpha1.NodeCounts{Selected: 2, Drained: 1, Pending: 1}))
			Expect(c.Scenario.Client.Delete(ctx, machine)).To(Succeed())
			c.expectGone(ctx, machine)
		})

		It("outlasts a scale-down and the loss of its Node, until the maintenance ends", func(ctx context.Context) {
			m := takeOut(ctx, "new-disks", v1alpha1.StageDrain, v1alpha1.MaintenanceDrained)
			c.switchOff(ctx, node)
			// The cluster autoscaler chooses this way. Left alone, a MachineSet takes an unreachable Machine only by chance.
			c.annotate(ctx, "machine", machine.Name, clusterv1.DeleteMachineAnnotation+"=")
			Expect(c.Scale(ctx, "a", 1)).To(Succeed())
			c.expectKept(ctx, machine, heldFor(m.Name))
			Eventually(ctx, c.report).Should(HaveField("Status.Holds", ContainElement(And(
				withReason(v1alpha1.MaintenanceReason), HaveField("Name", m.Name), HaveField("Machine", machine.Name), HaveField("Stalls", "")))))

			By("deleting the Node of the stopped host, as a cloud controller would")
			must(c.Kubectl(ctx, "delete", "node", node))
			c.expectKept(ctx, machine, heldFor(m.Name))
			expectReplacedOnce(ctx, func() { desk.setStage(ctx, m, v1alpha1.StageComplete) })
			Eventually(ctx, c.report).Should(HaveField("Status.Holds", BeEmpty()))
		})

		It("outlasts a rollout, until its node is handed back", func(ctx context.Context) {
			m := takeOut(ctx, "new-fans", v1alpha1.StageDrain, v1alpha1.MaintenanceDrained)
			c.switchOff(ctx, node)
			Expect(c.ChangeTemplate(ctx)).To(Succeed())
			c.expectKept(ctx, machine, heldFor(m.Name))
			expectReplacedOnce(ctx, func() { desk.handBack(ctx, m, node) })
		})

		It("outlasts a remediation that was decided before the maintenance began", func(ctx context.Context) {
			set := &clusterv1.MachineSet{ObjectMeta: c.Scenario.Meta(metav1.GetControllerOf(machine).Name)}
			c.annotate(ctx, "machineset", set.Name, clusterv1.PausedAnnotation+"=true")
			Eventually(ctx, fetch(c.Scenario.Client, set)).Should(haveCondition(clusterv1.PausedCondition, metav1.ConditionTrue))
			c.switchOff(ctx, node)
			Eventually(ctx, fetch(c.Scenario.Client, machine)).Should(haveCondition(clusterv1.MachineOwnerRemediatedCondition, metav1.ConditionFalse))
			m := takeOut(ctx, "post-mortem", v1alpha1.StageCordon, v1alpha1.MaintenanceCordoned)

			c.annotate(ctx, "machineset", set.Name, clusterv1.PausedAnnotation+"-")
			c.expectKept(ctx, machine, heldFor(m.Name))
			expectReplacedOnce(ctx, func() { desk.remove(ctx, m) })
		})

		It("goes with its Cluster", func(ctx context.Context) {
			m := takeOut(ctx, "unfinished", v1alpha1.StageDrain, v1alpha1.MaintenanceDrained)
			Expect(c.Scenario.Client.Delete(ctx, machine)).To(Succeed())
			c.expectKept(ctx, machine, heldFor(m.Name))
			Eventually(ctx, c.SettledWithout).WithArguments(node).WithTimeout(rolloutTimeout).Should(Succeed())

			cluster := must(c.Get(ctx))
			Expect(c.Scenario.Client.Delete(ctx, cluster)).To(Succeed())
			c.expectGone(ctx, machine)
			c.expectGone(ctx, cluster)
		})
	})

	Context("and that is deleted by hand", Ordered, ContinueOnFailure, func() {
		inCluster("out-by-hand", 1)

		It("keeps the pods of a node that is only cordoned, and has them drained once it is overridden itself", func(ctx context.Context) {
			Expect(c.Deploy(ctx, lab.App{Name: "web", On: []string{node}})).To(Succeed())
			recorder := must(c.Record(ctx))
			m := takeOut(ctx, "inspection", v1alpha1.StageCordon, v1alpha1.MaintenanceCordoned)
			Expect(c.Scenario.Client.Delete(ctx, machine)).To(Succeed())
			c.expectKept(ctx, machine, heldFor(m.Name))
			Expect(recorder.Removals()).To(BeEmpty())
			expectReplacedOnce(ctx, func() { c.annotate(ctx, "machine", machine.Name, overrideForAnHour()) })
			Expect(recorder.Evictions("web")).To(HaveLen(1))
		})

		It("waits for another tool's maintenance, also unobserved, without its Node and over a restart", func(ctx context.Context) {
			medik8sTool.set(ctx, c.Cluster, `{spec: {nodeName: %s}, status: {phase: Succeeded}}`, node)
			Eventually(ctx, c.MachineOf).WithArguments(node).Should(beKeptFromRemediation())
			Expect(c.Scenario.Client.Delete(ctx, machine)).To(Succeed())
			c.expectKept(ctx, machine, heldFor(medik8sTool.source()))

			By("excluding it from draining while that maintenance cannot be seen")
			lift := c.Proxy.Inject(proxy.Fault{Match: proxy.Match{UserAgent: "drydock"}, Drop: true})
			defer lift()
			Eventually(ctx, c.report).Should(haveCondition(v1alpha1.ObservedCondition, metav1.ConditionFalse))
			c.annotate(ctx, "machine", machine.Name, clusterv1.ExcludeNodeDrainingAnnotation+"=")
			c.expectKept(ctx, machine, heldFor(medik8sTool.source()))
			lift()

			By("deleting its Node while drydock is down")
			c.whileDown(ctx, func() { must(c.Kubectl(ctx, "delete", "node", node)) })
			c.expectKept(ctx, machine, heldFor(medik8sTool.source()))
			expectReplacedOnce(ctx, func() { medik8sTool.end(ctx, c.Cluster) })
		})

		It("waits though its Node is gone already", func(ctx context.Context) {
			m := takeOut(ctx, "new-board", v1alpha1.StageDrain, v1alpha1.MaintenanceDrained)
			must(c.Kubectl(ctx, "delete", "node", node))
			Eventually(ctx, fetch(c.Scenario.Client, machine)).Should(haveCondition(v1alpha1.CAPINodeOperationalCondition, metav1.ConditionFalse, withReason(v1alpha1.NodeGoneReason)))
			Expect(c.Scenario.Client.Delete(ctx, machine)).To(Succeed())
			c.expectKept(ctx, machine, heldFor(m.Name))
			expectReplacedOnce(ctx, func() { desk.remove(ctx, m) })
		})

		DescribeTable("waits in a blocked drain", func(ctx context.Context, name string, prepare func(context.Context)) {
			Expect(c.Deploy(ctx, lab.App{Name: name, MinAvailable: "1", On: []string{node}})).To(Succeed())
			prepare(ctx)
			m := takeOut(ctx, name, v1alpha1.StageDrain, v1alpha1.MaintenanceDraining)
			Expect(c.Scenario.Client.Delete(ctx, machine)).To(Succeed())
			c.expectKept(ctx, machine, heldFor(m.Name))
			expectReplacedOnce(ctx, func() { desk.remove(ctx, m) })
		},
			Entry("though it is excluded from draining", "excluded", func(ctx context.Context) {
				c.annotate(ctx, "machine", machine.Name, clusterv1.ExcludeNodeDrainingAnnotation+"=")
			}),
			Entry("though its nodeDrainTimeoutSeconds passes", "timed", func(ctx context.Context) {
				Expect(lab.Update(ctx, c.Scenario.Client, must(c.MachineDeployment(ctx, "a")), func(d *clusterv1.MachineDeployment) {
					d.Spec.Template.Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(1))
				})).To(Succeed())
				Eventually(ctx, fetch(c.Scenario.Client, machine)).Should(HaveField("Spec.Deletion.NodeDrainTimeoutSeconds", HaveValue(BeEquivalentTo(1))))
			}),
		)
	})

	Context("in an upgrade that the Cluster's override lets go", Ordered, ContinueOnFailure, func() {
		var m *v1alpha1.NodeMaintenance
		var operator pluginUser
		expectSafeWayFirst := func(ctx context.Context, target, override, cost string) {
			GinkgoHelper()
			Eventually(ctx, operator.run).WithArguments(0, "why", target).Should(pluginSays(override, cost))
			advice := operator.run(ctx, 0, "why", target)
			Expect(regexp.MustCompile(`kubectl drydock \w+ \S+`).FindString(advice)).To(Or(HaveSuffix("done "+node), HaveSuffix(" "+m.Name)), advice)
		}

		BeforeAll(func(ctx context.Context) {
			c = newRolloutCluster(ctx, "out-upgrade", lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 1}, {Name: "b", Replicas: 1}}}, v1alpha1.MaintenanceRules{})
			desk, operator = maintenanceDesk{c.Scenario, c.Cluster}, newPluginUser(ctx, c.Scenario, "operator", false)
			node = must(c.NodeNames(ctx, "a"))[0]
			machine = must(c.MachineOf(ctx, node))
			m = takeOut(ctx, "firmware", v1alpha1.StageDrain, v1alpha1.MaintenanceDrained)
			Expect(c.Upgrade(ctx, lab.NextVersion)).To(Succeed())
			Eventually(ctx, c.Get).Should(beBlockedAt("BeforeClusterUpgrade"))
		})

		It("has why offer the safe way out before the override, and say what that costs", func(ctx context.Context) {
			expectSafeWayFirst(ctx, c.Name, "override cluster/"+c.Name, "cannot be taken back")
		})

		It("stays, and leaves its MachineSet in one write", func(ctx context.Context) {
			group := must(c.MachineDeployment(ctx, "a")).Name
			writes := must(c.Scenario.Client.Watch(context.WithoutCancel(ctx), &clusterv1.MachineList{}, client.InNamespace(machine.Namespace), client.MatchingFields{"metadata.name": machine.Name}))
			defer writes.Stop()
			operator.run(ctx, 0, "override", "cluster/"+c.Name, "--for", "1h")
			c.expectKept(ctx, machine, heldFor(m.Name))

			ownedBySet := HaveField("OwnerReferences", ContainElement(HaveField("Kind", "MachineSet")))
			inSet, outOfSet := []types.GomegaMatcher{ownedBySet}, []types.GomegaMatcher{
				Not(ownedBySet), HaveField("DeletionTimestamp", Not(BeNil())), HaveField("Annotations", HaveKeyWithValue("drydock.dev/group", ContainSubstring(group))),
			}
			for _, label := range []string{
				clusterv1.MachineDeploymentUniqueLabel, clusterv1.MachineSetNameLabel, clusterv1.MachineDeploymentNameLabel,
				clusterv1.ClusterTopologyOwnedLabel, clusterv1.ClusterTopologyMachineDeploymentNameLabel,
			} {
				inSet, outOfSet = append(inSet, HaveField("Labels", HaveKey(label))), append(outOfSet, HaveField("Labels", Not(HaveKey(label))))
			}
			var first watch.Event
			Eventually(ctx, writes.ResultChan()).WithPolling(0).Should(Receive(&first, HaveField("Object", Not(And(inSet...)))))
			Expect(first.Object).To(And(outOfSet...))
		})

		It("has why offer the safe way out before its own override, and say what that costs", func(ctx context.Context) {
			Expect(fetch(c.Scenario.Client, machine)(ctx)).To(heldFor(m.Name))
			expectSafeWayFirst(ctx, "machine/"+machine.Name, "override machine/"+machine.Name, "the Machine is destroyed")
		})

		It("lets every group finish around it over a restart, and is replaced only once", func(ctx context.Context) {
			c.whileDown(ctx, func() {})
			Eventually(ctx, c.SettledWithout).WithArguments(node).WithTimeout(rolloutTimeout).Should(Succeed())
			c.expectKept(ctx, machine, heldFor(m.Name))
			Expect(c.report(ctx)).To(HaveField("Status.Holds", ContainElement(And(HaveField("Machine", machine.Name), HaveField("Stalls", "")))))
			expectReplacedOnce(ctx, func() { operator.run(ctx, 0, "done", node) })
		})
	})
})
