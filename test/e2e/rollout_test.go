package e2e_test

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// rolloutTimeout is for the replacement of several Machines, one after another.
const rolloutTimeout = 6 * time.Minute

var _ = Describe("A rollout", Label("rollout"), func() {
	It("taints every pool before the first eviction, and moves each pod once", func(ctx context.Context) {
		c := newRolloutCluster(ctx, "three-pools", lab.ClusterSpec{Groups: []lab.Group{
			{Name: "a", Replicas: 1}, {Name: "b", Replicas: 1}, {Name: "c", Replicas: 1},
		}}, v1alpha1.MaintenanceRules{})
		old := must(c.NodeNames(ctx))
		Expect(c.Deploy(ctx, lab.App{Name: "web", Replicas: 6, MaxUnavailable: "2", On: must(c.NodeNames(ctx, "a", "b"))})).To(Succeed())
		recorder := must(c.Record(ctx))

		taintedAtFirstEviction := make(chan []string, 1)
		c.Proxy.Inject(proxy.Fault{Match: proxy.Match{Subresource: "eviction"}, Times: 1, Before: func(proxy.Request) {
			taintedAtFirstEviction <- recorder.EverTainted(v1alpha1.OutdatedTaint)
		}})
		Expect(c.Upgrade(ctx, lab.NextVersion)).To(Succeed())
		Eventually(ctx, c.Settled).WithTimeout(rolloutTimeout).Should(Succeed())

		Expect(taintedAtFirstEviction).To(Receive(ConsistOf(old)))
		Expect(recorder.EverTainted(v1alpha1.OutdatedTaint)).To(ConsistOf(old))
		Expect(recorder.Evictions("web")).To(HaveLen(6))
		Expect(recorder.Violations()).To(BeEmpty())
		Expect(c.Proxy.Requests(proxy.Match{Subresource: "eviction"})).To(HaveEach(HaveField("UserAgent", HavePrefix("drydock"))))
	})

	It("keeps one budget across MachineDeployments and across a restart", func(ctx context.Context) {
		c := newRolloutCluster(ctx, "one-budget", lab.ClusterSpec{NoClusterClass: true, Groups: []lab.Group{
			{Name: "a", Replicas: 1}, {Name: "b", Replicas: 1}, {Name: "c", Replicas: 1},
		}}, v1alpha1.MaintenanceRules{Budgets: []v1alpha1.Budget{{MaxDraining: new(intstr.FromInt32(1))}}})
		old := must(c.NodeNames(ctx))
		// Each node's drain lasts until its Job is told to finish.
		for i, node := range old {
			Expect(c.Deploy(ctx, lab.App{Name: fmt.Sprint("job", i), Kind: lab.Job, On: []string{node}, Edit: func(p *corev1.PodTemplateSpec) {
				p.Labels[clusterv1.PodDrainLabel] = "wait-completed"
			}})).To(Succeed())
		}
		cordoned := func(ctx context.Context) ([]corev1.Node, error) {
			nodes, err := c.Nodes(ctx)
			return slices.DeleteFunc(nodes, func(n corev1.Node) bool { return !n.Spec.Unschedulable || !slices.Contains(old, n.Name) }), err
		}

		Expect(c.ChangeTemplate(ctx)).To(Succeed())
		Eventually(ctx, c.deleting).Should(ConsistOf(
			haveCondition(v1alpha1.CAPIDrainedCondition, metav1.ConditionFalse, withMessage("NodeDrain")),
			haveCondition(v1alpha1.CAPIDrainedCondition, metav1.ConditionFalse, withReason(v1alpha1.MaxDrainingReason)),
			haveCondition(v1alpha1.CAPIDrainedCondition, metav1.ConditionFalse, withReason(v1alpha1.MaxDrainingReason)),
		))
		c.Scenario.Drydock.Kill()
		Expect(c.Scenario.Drydock.Start(ctx)).To(Succeed())
		Eventually(ctx, c.ask).Should(beLetThrough())

		var finished []string
		unfinished := func(ctx context.Context) ([]corev1.Node, error) {
			nodes, err := cordoned(ctx)
			return slices.DeleteFunc(nodes, func(n corev1.Node) bool { return slices.Contains(finished, n.Name) }), err
		}
		for range old {
			Eventually(ctx, unfinished).Should(HaveLen(1))
			Consistently(ctx, unfinished).Should(HaveLen(1))
			node := must(unfinished(ctx))[0].Name
			finished = append(finished, node)
			Expect(c.SetPod(ctx, fmt.Sprintf("job%d-0", slices.Index(old, node)), kubelet.Succeed)).To(Succeed())
		}
		Eventually(ctx, c.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
	})

	It("lets a held pool scale and heal, loses no healthy node, and resumes by itself", func(ctx context.Context) {
		c := newRolloutCluster(ctx, "held-midway", lab.ClusterSpec{HealthCheckSeconds: 1, Groups: []lab.Group{{Name: "a", Replicas: 2}}}, v1alpha1.MaintenanceRules{})
		old := must(c.NodeNames(ctx))
		c.hold(ctx)
		Expect(c.ChangeTemplate(ctx)).To(Succeed())
		held := c.heldMachine(ctx)
		Expect(held).To(haveCondition(v1alpha1.CAPIRolloutHeldCondition, metav1.ConditionTrue, withReason(v1alpha1.ManualReason)))
		Eventually(ctx, c.report).Should(HaveField("Status.Groups", ContainElement(And(HaveField("Kind", "MachineDeployment"), HaveField("Waiting", BeNumerically(">=", 1))))))
		newNodes := func(ctx context.Context) ([]string, error) {
			names, err := c.NodeNames(ctx)
			return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(old, name) }), err
		}

		By("scaling up")
		Expect(c.Scale(ctx, "a", 3)).To(Succeed())
		Eventually(ctx, newNodes).Should(HaveLen(2))

		By("losing a new node")
		failed := must(newNodes(ctx))[0]
		Eventually(ctx, c.MachineOf).WithArguments(failed).Should(haveOurHooks())
		Expect(c.SetNode(ctx, failed, kubelet.Unreachable)).To(Succeed())
		Eventually(ctx, newNodes).Should(And(HaveLen(2), Not(ContainElement(failed))))
		for _, node := range old {
			Expect(c.Node(ctx, node)).To(And(beOutdated(corev1.TaintEffectPreferNoSchedule), Not(beCordoned())))
		}

		c.release(ctx)
		Eventually(ctx, c.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
	})

	It("lets a held Machine go when a failed one of the old MachineSet waits behind it", func(ctx context.Context) {
		c := newRolloutCluster(ctx, "held-sibling", lab.ClusterSpec{HealthCheckSeconds: 1, Groups: []lab.Group{{Name: "a", Replicas: 3}}}, v1alpha1.MaintenanceRules{})
		old := must(c.NodeNames(ctx))
		c.hold(ctx)
		Expect(c.ChangeTemplate(ctx)).To(Succeed())
		first := c.heldMachine(ctx).Status.NodeRef.Name
		others := slices.DeleteFunc(old, func(name string) bool { return name == first })
		failed, last := others[0], others[1]

		Expect(c.SetNode(ctx, failed, kubelet.Unreachable)).To(Succeed())
		Eventually(ctx, c.NodeNames).WithTimeout(rolloutTimeout).ShouldNot(ContainElement(failed))
		Expect(c.heldMachine(ctx).Status.NodeRef.Name).To(Equal(last))
		Expect(c.Node(ctx, last)).NotTo(beCordoned())
	})

	Context("that is held", Ordered, func() {
		var c rolloutCluster
		var old []string
		var template clusterv1.ContractVersionedObjectReference
		setTemplate := func(ctx context.Context, ref clusterv1.ContractVersionedObjectReference) {
			Expect(lab.Update(ctx, c.Scenario.Client, must(c.MachineDeployment(ctx, "a")), func(d *clusterv1.MachineDeployment) {
				d.Spec.Template.Spec.InfrastructureRef = ref
			})).To(Succeed())
		}
		outdated := func(ctx context.Context) ([]corev1.Node, error) {
			nodes, err := c.Nodes(ctx)
			return slices.DeleteFunc(nodes, func(n corev1.Node) bool { return !slices.Contains(old, n.Name) }), err
		}
		BeforeAll(func(ctx context.Context) {
			c = newRolloutCluster(ctx, "held-taints", lab.ClusterSpec{NoClusterClass: true, Groups: []lab.Group{{Name: "a", Replicas: 3}}}, v1alpha1.MaintenanceRules{})
			old, template = must(c.NodeNames(ctx)), must(c.MachineDeployment(ctx, "a")).Spec.Template.Spec.InfrastructureRef
			c.hold(ctx)
		})

		It("gets its taints though it began while drydock was down", func(ctx context.Context) {
			c.Scenario.Drydock.Kill()
			Expect(c.ChangeTemplate(ctx)).To(Succeed())
			Eventually(ctx, c.deleting).Should(HaveLen(1))
			Expect(c.Scenario.Drydock.Start(ctx)).To(Succeed())
			c.heldMachine(ctx)
			Eventually(ctx, outdated).Should(And(HaveLen(3), HaveEach(And(beOutdated(corev1.TaintEffectPreferNoSchedule), Not(beCordoned())))))
		})

		It("follows the policy's effect", func(ctx context.Context) {
			c.setRules(ctx, v1alpha1.MaintenanceRules{Rollout: v1alpha1.RolloutRules{OutdatedNodes: v1alpha1.OutdatedIgnore}})
			Eventually(ctx, outdated).Should(HaveEach(Not(haveTaint(v1alpha1.OutdatedTaint))))
			c.setRules(ctx, v1alpha1.MaintenanceRules{Rollout: v1alpha1.RolloutRules{OutdatedNodes: v1alpha1.OutdatedNoSchedule}})
			Eventually(ctx, outdated).Should(HaveEach(beOutdated(corev1.TaintEffectNoSchedule)))
		})

		It("lets one Machine go on an override, unless it is paused, and holds the next", func(ctx context.Context) {
			held := c.heldMachine(ctx)
			c.annotate(ctx, "machine", held.Name, clusterv1.PausedAnnotation+"=true")
			c.annotate(ctx, "machine", held.Name, v1alpha1.SkipHoldUntilAnnotation+"="+time.Now().Add(time.Hour).Format(time.RFC3339))
			Consistently(ctx, c.Node).WithArguments(held.Status.NodeRef.Name).ShouldNot(beCordoned())
			Expect(fetch(c.Scenario.Client, held)(ctx)).To(haveOurHooks())

			c.annotate(ctx, "machine", held.Name, clusterv1.PausedAnnotation+"-")
			c.expectGone(ctx, held)
			c.heldMachine(ctx)
		})

		It("takes the taints off again on a rollback", func(ctx context.Context) {
			setTemplate(ctx, template)
			Eventually(ctx, outdated).Should(And(HaveLen(1), HaveEach(Not(haveTaint(v1alpha1.OutdatedTaint)))))
			Eventually(ctx, c.Nodes).Should(ContainElement(haveTaint(v1alpha1.OutdatedTaint)), "the nodes of the template that was given up")
		})

		It("leaves nothing behind when the cluster is no longer managed", func(ctx context.Context) {
			Expect(c.Scenario.Client.Delete(ctx, c.policy())).To(Succeed())
			Eventually(ctx, c.Get).Should(HaveField("Annotations", Not(HaveKey(v1alpha1.ManagedAnnotation))))
			c.expectGone(ctx, &v1alpha1.ClusterMaintenance{ObjectMeta: c.Scenario.Meta(c.Name)})
			Expect(c.ask(ctx)).To(beLetThrough())
			c.release(ctx)
			Expect(c.Get(ctx)).To(haveNothingOfOurs())
			Expect(c.MachineDeployment(ctx, "a")).To(haveNothingOfOurs())
			Expect(c.Machines(ctx)).To(HaveEach(haveNothingOfOurs()))
			Expect(c.Nodes(ctx)).To(HaveEach(And(Not(haveTaint(v1alpha1.OutdatedTaint)), HaveField("Annotations", Not(HaveKey(HavePrefix("drydock.dev")))))))
		})
	})

	Context("of MachinePools", Ordered, func() {
		var c rolloutCluster
		BeforeAll(func(ctx context.Context) {
			c = newRolloutCluster(ctx, "pools", lab.ClusterSpec{Groups: []lab.Group{
				{Name: "asks", Replicas: 2, Kind: lab.PoolWithMachines}, {Name: "acts", Replicas: 1, Kind: lab.PoolWithoutMachines},
			}}, v1alpha1.MaintenanceRules{})
		})

		It("says which pool is protected", func(ctx context.Context) {
			Eventually(ctx, c.report).Should(HaveField("Status.Groups", ContainElements(
				And(HaveField("Name", must(c.MachinePool(ctx, "asks")).Name), HaveField("Protection", v1alpha1.ProtectionFull)),
				And(HaveField("Name", must(c.MachinePool(ctx, "acts")).Name), HaveField("Protection", v1alpha1.ProtectionUpgradeOnly)),
			)))
		})

		It("drains just the node of a deleted Machine, also during a hold", func(ctx context.Context) {
			nodes := must(c.NodeNames(ctx, "asks"))
			Expect(c.Deploy(ctx, lab.App{Name: "web", Replicas: 2, On: nodes})).To(Succeed())
			recorder := must(c.Record(ctx))
			c.hold(ctx)
			machine := must(c.MachineOf(ctx, nodes[0]))
			Expect(c.Scenario.Client.Delete(ctx, machine)).To(Succeed())
			c.expectGone(ctx, machine)
			Expect(recorder.Evictions()).To(ConsistOf(HaveField("Node", nodes[0])))
			Expect(c.Proxy.Requests(proxy.Match{Subresource: "eviction"})).To(HaveEach(HaveField("UserAgent", HavePrefix("drydock"))))
			Expect(recorder.MaxCordoned()).To(Equal(1))
			Expect(recorder.EverTainted(v1alpha1.OutdatedTaint)).To(BeEmpty())
			c.release(ctx)
			Eventually(ctx, c.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
		})

		It("taints both kinds in an upgrade, and starts no maintenance while the provider rolls", func(ctx context.Context) {
			old := must(c.NodeNames(ctx))
			c.setRules(ctx, v1alpha1.MaintenanceRules{Rollout: v1alpha1.RolloutRules{DuringMaintenance: v1alpha1.DuringMaintenanceProceed}})
			c.PauseProvider(true)
			Expect(c.Upgrade(ctx, lab.NextVersion)).To(Succeed())
			Eventually(ctx, c.Nodes).Should(And(HaveLen(3), HaveEach(haveTaint(v1alpha1.OutdatedTaint))))

			m := c.maintain(ctx, "firmware", v1alpha1.StageDrain, old[0])
			Eventually(ctx, c.drainOf(old[0])).Should(HaveField("Status.WaitingFor", HaveValue(withReason(v1alpha1.UpgradeRunningReason))))
			Expect(c.Node(ctx, old[0])).NotTo(beCordoned())
			Expect(c.Scenario.Client.Delete(ctx, m)).To(Succeed())

			c.PauseProvider(false)
			Eventually(ctx, c.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
			Eventually(ctx, c.Nodes).Should(HaveEach(Not(haveTaint(v1alpha1.OutdatedTaint))))
		})
	})
})
