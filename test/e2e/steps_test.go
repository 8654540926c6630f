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

var _ = Describe("A rollout under checks, to an image on which an application crashes", Label("steps"), func() {
	type run struct {
		rolloutCluster
		// healthy are the first nodes that the first step has left.
		healthy []string
	}
	inService := func(ctx context.Context, c rolloutCluster, bad bool) (names []string, err error) {
		nodes, err := c.Nodes(ctx)
		for _, n := range nodes {
			if lab.HasChangedImage(&n) == bad && !n.Spec.Unschedulable {
				names = append(names, n.Name)
			}
		}
		return names, err
	}
	stop := func(ctx context.Context, name string, noClass bool) run {
		GinkgoHelper()
		c := newRolloutCluster(ctx, name, lab.ClusterSpec{NoClusterClass: noClass, Groups: []lab.Group{{Name: "a", Replicas: 3}}},
			v1alpha1.MaintenanceRules{Checks: []v1alpha1.Check{{Name: "apps", Workloads: &v1alpha1.WorkloadsCheck{}}}})
		Expect(c.DeployFragile(ctx, lab.App{Name: "web", Replicas: 3, On: must(c.NodeNames(ctx))})).To(Succeed())
		Eventually(ctx, c.availableReplicas("web")).Should(BeEquivalentTo(3))

		Expect(c.ChangeTemplate(ctx)).To(Succeed())
		Eventually(ctx, c.deleting).WithTimeout(rolloutTimeout).Should(ConsistOf(
			haveCondition(v1alpha1.CAPIRolloutHeldCondition, metav1.ConditionTrue, withReason(v1alpha1.CheckFailedReason), withMessage("apps", "web"))))
		Eventually(ctx, c.report).Should(And(beHeldFor(v1alpha1.CheckFailedReason, "apps", "web"),
			HaveField("Status.Checks", ConsistOf(And(HaveField("Name", "apps"), HaveField("Result", v1alpha1.CheckFailed), withMessage("web"))))))
		Consistently(ctx, inService).WithArguments(c, false).Should(HaveLen(2))
		Expect(c.availableReplicas("web")(ctx)).To(BeEquivalentTo(2))
		return run{c, must(inService(ctx, c, false))}
	}
	// expectBadToGoFirst waits until the given nodes are gone, and sees that no healthy one goes before.
	expectBadToGoFirst := func(ctx context.Context, r run, bad []string) {
		GinkgoHelper()
		Eventually(ctx, func(ctx context.Context) ([]string, error) {
			nodes, err := r.Nodes(ctx)
			var left, serving []string
			for _, n := range nodes {
				if slices.Contains(bad, n.Name) && !n.Spec.Unschedulable {
					left = append(left, n.Name)
				} else if slices.Contains(r.healthy, n.Name) && !n.Spec.Unschedulable {
					serving = append(serving, n.Name)
				}
			}
			if len(left) > 0 && len(serving) < len(r.healthy) {
				return nil, StopTrying(fmt.Sprintf("only %v of %v serve, while %v are still there", serving, r.healthy, left))
			}
			return left, err
		}).WithTimeout(rolloutTimeout).Should(BeEmpty())
	}
	heal := func(ctx context.Context, r run) {
		GinkgoHelper()
		bad := must(inService(ctx, r.rolloutCluster, true))
		Expect(r.RevertTemplate(ctx, "a")).To(Succeed())
		expectBadToGoFirst(ctx, r, bad)
		Eventually(ctx, r.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
		Eventually(ctx, r.availableReplicas("web")).Should(BeEquivalentTo(3))
		Expect(r.Machines(ctx)).To(HaveEach(HaveField("Annotations", Not(HaveKey(clusterv1.DeleteMachineAnnotation)))))
	}

	It("stops after the first step, and takes the bad nodes first when the template is put back", func(ctx context.Context) {
		heal(ctx, stop(ctx, "bad-image", true))
	})

	It("loses no further node to a second bad image under a ClusterClass, and heals", func(ctx context.Context) {
		r := stop(ctx, "bad-image-class", false)
		bad := must(inService(ctx, r.rolloutCluster, true))
		Expect(r.ChangeTemplate(ctx)).To(Succeed())
		expectBadToGoFirst(ctx, r, bad)
		Eventually(ctx, r.NodeNames).ShouldNot(ContainElement(BeElementOf(bad)))
		Eventually(ctx, r.deleting).Should(ConsistOf(haveCondition(v1alpha1.CAPIRolloutHeldCondition, metav1.ConditionTrue, withReason(v1alpha1.CheckFailedReason))))
		Consistently(ctx, inService).WithArguments(r.rolloutCluster, false).Should(ConsistOf(r.healthy))
		heal(ctx, r)
	})
})

var _ = Describe("A cluster under checks and a soak", Label("steps"), Ordered, func() {
	var (
		c     rolloutCluster
		nodes []string
		m     *v1alpha1.NodeMaintenance
	)
	rules := func(soak v1alpha1.Duration) v1alpha1.MaintenanceRules {
		return v1alpha1.MaintenanceRules{Soak: soak, Checks: []v1alpha1.Check{c.lampCheck(), {Name: "apps", Workloads: &v1alpha1.WorkloadsCheck{}}}}
	}
	checkRequests := func() []proxy.Request { return c.Proxy.Requests(proxy.Match{UserAgent: "drydock-checks"}) }
	BeforeAll(func(ctx context.Context) {
		c = rolloutCluster{must(newScenario(ctx, "steps").NewCluster(ctx, lab.ClusterSpec{HealthCheckSeconds: 1, Groups: []lab.Group{{Name: "a", Replicas: 3}}}))}
		nodes = must(c.NodeNames(ctx))
		Expect(c.Deploy(ctx, lab.App{Name: "web", Replicas: 2, On: nodes[:2]}, lab.App{Name: "broken", On: nodes[:1], Behavior: kubelet.CrashLoop})).To(Succeed())
		c.setLamp(ctx, "off")
		c.manage(ctx, rules("1h"))
	})

	It("is asked nothing while nothing waits, until someone wants to know", func(ctx context.Context) {
		Consistently(checkRequests).Should(BeEmpty())
		c.annotate(ctx, "cluster", c.Name, v1alpha1.CheckAnnotation+"=now")
		Eventually(ctx, c.report).Should(And(HaveField("Status.CheckedFor", "now"), HaveField("Status.Checks", HaveExactElements(
			HaveField("Result", v1alpha1.CheckFailed), HaveField("Result", v1alpha1.CheckPassed)))))
		c.Proxy.Reset()
		Consistently(checkRequests).Should(BeEmpty())
	})

	It("holds a maintenance while a check fails, and then takes the first step with no soak", func(ctx context.Context) {
		m = c.maintain(ctx, "rack", v1alpha1.StageDrain, nodes[:2]...)
		Eventually(ctx, c.drainOf(nodes[0])).Should(beWaitingFor(v1alpha1.CheckFailedReason))
		Expect(c.Nodes(ctx)).NotTo(ContainElement(beCordoned()))
		c.setLamp(ctx, "on")
		Eventually(ctx, c.drainOf(nodes[0])).Should(HaveField("Status.Phase", v1alpha1.NodeDrained))
	})

	It("soaks, although a workload that was down before is down still", func(ctx context.Context) {
		Eventually(ctx, c.drainOf(nodes[1])).Should(beWaitingFor(v1alpha1.SoakingReason))
		Expect(c.heldUntil(ctx, v1alpha1.SoakingReason)).To(BeTemporally(">", time.Now().Add(55*time.Minute)))
	})

	It("starts the soak again after a flap, and never shortens it by a restart", func(ctx context.Context) {
		c.setLamp(ctx, "off")
		Eventually(ctx, c.report).Should(beHeldFor(v1alpha1.CheckFailedReason, "lamp"))
		mended := time.Now().Truncate(time.Second)
		c.setLamp(ctx, "on")
		until := c.heldUntil(ctx, v1alpha1.SoakingReason)
		Expect(until).To(BeTemporally(">=", mended.Add(time.Hour-time.Second)))

		term := must(c.report(ctx)).Status.ObservedBy
		c.Scenario.Drydock.Kill()
		Expect(c.Scenario.Drydock.Start(ctx)).To(Succeed())
		Eventually(ctx, c.report).ShouldNot(HaveField("Status.ObservedBy", term))
		Expect(c.heldUntil(ctx, v1alpha1.SoakingReason)).To(BeTemporally(">=", until))
		Expect(c.Node(ctx, nodes[1])).NotTo(beCordoned())
	})

	It("takes a node back and replaces a failed one while a check fails", func(ctx context.Context) {
		c.setLamp(ctx, "off")
		Eventually(ctx, c.drainOf(nodes[1])).Should(beWaitingFor(v1alpha1.CheckFailedReason))
		c.annotate(ctx, "nodedrain", v1alpha1.NodeDrainName(c.Name, nodes[0]), v1alpha1.DoneAnnotation+"=rack")
		Eventually(ctx, c.Node).WithArguments(nodes[0]).ShouldNot(beCordoned())
		Expect(c.SetNode(ctx, nodes[2], kubelet.Unreachable)).To(Succeed())
		Eventually(ctx, c.NodeNames).WithTimeout(rolloutTimeout).Should(And(HaveLen(3), Not(ContainElement(nodes[2]))))
	})

	It("takes the next step when the soak is over, and keeps the record", func(ctx context.Context) {
		c.setRules(ctx, rules("2s"))
		c.setLamp(ctx, "on")
		Eventually(ctx, c.drainOf(nodes[1])).Should(HaveField("Status.Phase", v1alpha1.NodeDrained))
		Expect(c.Scenario.Client.Delete(ctx, m)).To(Succeed())
		Eventually(ctx, c.report).Should(HaveField("Status.History", ConsistOf(And(
			HaveField("Kind", v1alpha1.HistoryMaintenance), HaveField("Name", "rack"), HaveField("EndedAt", Not(BeNil())),
			HaveField("Nodes", Equal(nodes[:2])), HaveField("Evictions", BeNumerically(">=", 3))))))
	})

	It("holds an upgrade at its hook, with no taint, until the check passes", func(ctx context.Context) {
		c.setLamp(ctx, "off")
		recorder := must(c.Record(ctx))
		Expect(c.Upgrade(ctx, lab.NextVersion)).To(Succeed())
		Eventually(ctx, c.Get).Should(beBlockedAt("BeforeClusterUpgrade", "check lamp"))
		Expect(recorder.EverTainted(v1alpha1.OutdatedTaint)).To(BeEmpty())
		Expect(c.report(ctx)).To(HaveField("Status.Rollout", And(HaveField("ToVersion", lab.NextVersion), HaveField("Total", int32(3)), HaveField("StartedAt", BeNil()))))

		c.setLamp(ctx, "on")
		Eventually(ctx, c.report).WithTimeout(rolloutTimeout).Should(HaveField("Status.Rollout", And(Not(BeNil()), HaveField("EstimatedEnd", Not(BeNil())))))
		Eventually(ctx, c.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
		Eventually(ctx, c.report).Should(And(HaveField("Status.Rollout", BeNil()), HaveField("Status.Version", lab.NextVersion),
			HaveField("Status.History", ContainElement(And(HaveField("FromVersion", lab.Version), HaveField("ToVersion", lab.NextVersion),
				HaveField("EndedAt", Not(BeNil())), HaveField("NodeCount", int32(3)))))))
	})
})

var _ = Describe("A rollout under maxDomains 1", Label("steps", "long"), func() {
	oneZone := v1alpha1.MaintenanceRules{Budgets: []v1alpha1.Budget{
		{TopologyKey: corev1.LabelTopologyZone, MaxDomains: 1, MaxDraining: new(intstr.FromString("100%"))},
	}}

	It("finishes one zone's MachineDeployment before it begins the next", func(ctx context.Context) {
		c := newRolloutCluster(ctx, "zones", lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Zone: "a", Replicas: 2}, {Name: "b", Zone: "b", Replicas: 2}}}, oneZone)
		zones := map[string]string{}
		for _, n := range must(c.Nodes(ctx)) {
			zones[n.Name] = n.Labels[corev1.LabelTopologyZone]
		}
		Expect(c.Deploy(ctx, lab.App{Name: "web", Replicas: 4, On: must(c.NodeNames(ctx))})).To(Succeed())
		recorder := must(c.Record(ctx))
		Expect(c.ChangeTemplate(ctx)).To(Succeed())
		Eventually(ctx, c.Settled).WithTimeout(rolloutTimeout).Should(Succeed())

		var order []string
		for _, e := range recorder.Evictions() {
			order = append(order, zones[e.Node])
		}
		Expect(slices.Compact(order)).To(ConsistOf("a", "b"))
	})

	It("lets a MachineDeployment that spans three zones pass, and says so", func(ctx context.Context) {
		c := newRolloutCluster(ctx, "zones-spanned", lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 4}}}, oneZone)
		for i, name := range must(c.NodeNames(ctx)) {
			Expect(c.UpdateNode(ctx, name, func(n *corev1.Node) { n.Labels[corev1.LabelTopologyZone] = fmt.Sprint("zone-", i%3) })).To(Succeed())
		}
		Expect(c.ChangeTemplate(ctx)).To(Succeed())
		Eventually(ctx, c.report).Should(haveCondition(v1alpha1.RolloutHeldCondition, metav1.ConditionFalse, withMessage("spans several values")))
		Eventually(ctx, c.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
	})
})
