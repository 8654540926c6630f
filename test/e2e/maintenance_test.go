package e2e_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

// maintenanceDesk is where an operator files NodeMaintenances for one cluster.
type maintenanceDesk struct {
	scenario *lab.Scenario
	cluster  *lab.Cluster
}

// file creates a maintenance, in stage Drain unless the spec says otherwise. It is deleted when the spec ends.
func (d *maintenanceDesk) file(ctx context.Context, name string, spec v1alpha1.NodeMaintenanceSpec) *v1alpha1.NodeMaintenance {
	GinkgoHelper()
	if spec.ClusterName == "" {
		spec.ClusterName = d.cluster.Name
	}
	if spec.Stage == "" {
		spec.Stage = v1alpha1.StageDrain
	}
	m := &v1alpha1.NodeMaintenance{ObjectMeta: d.scenario.Meta(name), Spec: spec}
	Expect(d.scenario.Client.Create(ctx, m)).To(Succeed())
	DeferCleanup(d.remove, m)
	return m
}

// remove deletes a maintenance and waits until it is gone.
func (d *maintenanceDesk) remove(ctx context.Context, m *v1alpha1.NodeMaintenance) {
	GinkgoHelper()
	Expect(client.IgnoreNotFound(d.scenario.Client.Delete(ctx, m))).To(Succeed())
	Eventually(ctx, func() error { _, err := fetch(d.scenario.Client, m)(ctx); return err }).Should(Satisfy(apierrors.IsNotFound))
}

func (d *maintenanceDesk) edit(ctx context.Context, m *v1alpha1.NodeMaintenance, edit func(*v1alpha1.NodeMaintenanceSpec)) error {
	return lab.Update(ctx, d.scenario.Client, m, func(m *v1alpha1.NodeMaintenance) { edit(&m.Spec) })
}

func (d *maintenanceDesk) setStage(ctx context.Context, m *v1alpha1.NodeMaintenance, stage v1alpha1.Stage) {
	GinkgoHelper()
	Expect(d.edit(ctx, m, func(spec *v1alpha1.NodeMaintenanceSpec) { spec.Stage = stage })).To(Succeed())
}

// await waits until the status of a maintenance's last edit matches, and returns that status.
func (d *maintenanceDesk) await(ctx context.Context, m *v1alpha1.NodeMaintenance, matchers ...types.GomegaMatcher) v1alpha1.NodeMaintenanceStatus {
	GinkgoHelper()
	var seen *v1alpha1.NodeMaintenance
	Eventually(ctx, func() (_ *v1alpha1.NodeMaintenance, err error) {
		seen, err = fetch(d.scenario.Client, m)(ctx)
		return seen, err
	}).Should(And(HaveField("Status.ObservedGeneration", m.Generation), And(matchers...)))
	return seen.Status
}

func (d *maintenanceDesk) handBack(ctx context.Context, m *v1alpha1.NodeMaintenance, node string) {
	GinkgoHelper()
	must(d.scenario.Kubectl(ctx, "annotate", "nodedrain", v1alpha1.NodeDrainName(d.cluster.Name, node), v1alpha1.DoneAnnotation+"="+m.Name))
}

func (d *maintenanceDesk) cordoned(ctx context.Context) ([]string, error) {
	nodes, err := d.cluster.Nodes(ctx)
	var names []string
	for _, node := range nodes {
		if node.Spec.Unschedulable {
			names = append(names, node.Name)
		}
	}
	return names, err
}

func (d *maintenanceDesk) drains(ctx context.Context) ([]v1alpha1.NodeDrain, error) {
	var list v1alpha1.NodeDrainList
	err := d.scenario.Client.List(ctx, &list, client.InNamespace(d.scenario.Namespace))
	return list.Items, err
}

// nodeStates returns all that drydock could have changed on the nodes.
func (d *maintenanceDesk) nodeStates(ctx context.Context) ([]corev1.Node, error) {
	nodes, err := d.cluster.Nodes(ctx)
	for i, node := range nodes {
		nodes[i] = corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels, Annotations: node.Annotations}, Spec: node.Spec}
		for _, c := range node.Status.Conditions {
			nodes[i].Status.Conditions = append(nodes[i].Status.Conditions, corev1.NodeCondition{Type: c.Type, Status: c.Status})
		}
	}
	return nodes, err
}

func maintenanceSelector(key, value string) *v1alpha1.LabelSelector {
	return v1alpha1.NewLabelSelector(metav1.LabelSelector{MatchLabels: map[string]string{key: value}})
}

func maintenanceIn(phase v1alpha1.MaintenancePhase) types.GomegaMatcher {
	return HaveField("Status.Phase", phase)
}

func maintenanceDrained() types.GomegaMatcher {
	return haveCondition(v1alpha1.DrainedCondition, metav1.ConditionTrue)
}

func maintenanceBlocked(reason string, message ...string) types.GomegaMatcher {
	return haveCondition(v1alpha1.BlockedCondition, metav1.ConditionTrue, withReason(reason), withMessage(message...))
}

func maintenanceGoesOn(message ...string) types.GomegaMatcher {
	return haveCondition(v1alpha1.BlockedCondition, metav1.ConditionFalse, withMessage(message...))
}

func maintenanceNode(name string, phase v1alpha1.NodePhase, message ...string) types.GomegaMatcher {
	return HaveField("Status.Nodes", ContainElement(And(HaveField("Name", name), HaveField("Phase", phase), withMessage(message...))))
}

var _ = Describe("A NodeMaintenance", Ordered, ContinueOnFailure, Label("maintenance"), func() {
	var (
		desk maintenanceDesk
		// Group a is worked on. Group b takes the pods, and group locked has one that cannot be evicted.
		a, b, locked []string
		poolA        = maintenanceSelector(lab.GroupLabel, "a")
	)

	BeforeAll(func(ctx context.Context) {
		desk.scenario = newScenario(ctx, "maintenance")
		desk.cluster = must(desk.scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{
			{Name: "a", Zone: "zone-a", Replicas: 2}, {Name: "b", Zone: "zone-b", Replicas: 1}, {Name: "locked", Zone: "zone-b", Replicas: 1},
		}}))
		a, b, locked = must(desk.cluster.NodeNames(ctx, "a")), must(desk.cluster.NodeNames(ctx, "b")), must(desk.cluster.NodeNames(ctx, "locked"))
		Expect(desk.cluster.Deploy(ctx,
			lab.App{Name: "web", Replicas: 4, On: a, MaxUnavailable: "1"},
			lab.App{Name: "db", On: locked, MinAvailable: "1"},
		)).To(Succeed())
		// The policy allows everything at once, so that what limits a maintenance is its own.
		Expect(desk.scenario.Client.Create(ctx, &v1alpha1.MaintenancePolicy{ObjectMeta: desk.scenario.Meta("generous"), Spec: v1alpha1.MaintenancePolicySpec{
			MaintenanceRules: v1alpha1.MaintenanceRules{Budgets: []v1alpha1.Budget{{MaxDraining: new(intstr.FromString("100%"))}}},
		}})).To(Succeed())
	})

	BeforeEach(func(ctx context.Context) {
		Eventually(ctx, desk.drains).Should(BeEmpty())
	})

	It("goes through every stage by selector, one drain at a time, and gives the nodes back as they were", func(ctx context.Context) {
		Expect(desk.cluster.UpdateNode(ctx, a[0], func(n *corev1.Node) {
			n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: "example.com/noisy", Effect: corev1.TaintEffectPreferNoSchedule})
		})).To(Succeed())
		before, recorder := must(desk.nodeStates(ctx)), must(desk.cluster.Record(ctx))

		m := desk.file(ctx, "rewire", v1alpha1.NodeMaintenanceSpec{NodeSelector: poolA, Stage: v1alpha1.StageIdle, MaxDraining: new(intstr.FromInt32(1))})
		desk.await(ctx, m, maintenanceIn(v1alpha1.MaintenanceIdle), haveCondition(v1alpha1.PlannedCondition, metav1.ConditionTrue))
		Expect(desk.drains(ctx)).To(BeEmpty())

		desk.setStage(ctx, m, v1alpha1.StageCordon)
		desk.await(ctx, m, maintenanceIn(v1alpha1.MaintenanceCordoned), HaveField("Status.Counts", v1alpha1.NodeCounts{Selected: 2, Cordoned: 2}))
		Expect(desk.cordoned(ctx)).To(ConsistOf(a))
		Expect(recorder.Removals()).To(BeEmpty())

		desk.setStage(ctx, m, v1alpha1.StageDrain)
		must(desk.scenario.Kubectl(ctx, "wait", "--for=condition=Drained", "--timeout=2m", "nodemaintenance/rewire"))
		Expect(desk.cluster.PodsOn(ctx, a[0])).To(BeEmpty())
		Expect(desk.cluster.PodsOn(ctx, a[1])).To(BeEmpty())
		Expect(recorder.Evictions()).To(HaveExactElements(
			HaveField("Node", a[0]), HaveField("Node", a[0]), HaveField("Node", a[1]), HaveField("Node", a[1])))
		Expect(recorder.Violations()).To(BeEmpty())

		desk.setStage(ctx, m, v1alpha1.StageComplete)
		desk.await(ctx, m, maintenanceIn(v1alpha1.MaintenanceComplete), HaveField("Finalizers", BeEmpty()), HaveField("Annotations", BeEmpty()),
			HaveField("Status.Counts", v1alpha1.NodeCounts{Selected: 2, Drained: 2, Done: 2}), HaveField("Status.EndedAt", Not(BeNil())), maintenanceNode(a[0], v1alpha1.NodeDone))
		Expect(desk.cordoned(ctx)).To(BeEmpty())
		Eventually(ctx, desk.nodeStates).Should(BeComparableTo(before))

		By("going back, as git revert would, and deleting it")
		desk.setStage(ctx, m, v1alpha1.StageDrain)
		desk.await(ctx, m, maintenanceDrained())
		desk.remove(ctx, m)
		Expect(desk.cordoned(ctx)).To(BeEmpty())
		Eventually(ctx, desk.nodeStates).Should(BeComparableTo(before))
	})

	It("takes named nodes in their order, cordons none before its turn, and stops at once when it is cancelled", func(ctx context.Context) {
		Expect(desk.cluster.UpdateNode(ctx, a[1], func(n *corev1.Node) { n.Spec.Unschedulable = true })).To(Succeed())
		DeferCleanup(desk.cluster.UpdateNode, a[1], func(n *corev1.Node) { n.Spec.Unschedulable = false })
		Eventually(ctx, desk.cluster.Node).WithArguments(a[1]).Should(haveTaint(corev1.TaintNodeUnschedulable))
		before := must(desk.nodeStates(ctx))

		m := desk.file(ctx, "firmware", v1alpha1.NodeMaintenanceSpec{
			NodeNames: []string{a[1], locked[0], a[0]}, MaxDraining: new(intstr.FromInt32(1)), ExpectedDuration: "1h",
		})
		status := desk.await(ctx, m, maintenanceBlocked(v1alpha1.DrainBlockedReason, locked[0], "db-0", "PodDisruptionBudget"),
			HaveField("Status.Counts", v1alpha1.NodeCounts{Selected: 3, Drained: 1, Draining: 1, Pending: 1}),
			HaveField("Status.Nodes", ContainElement(And(HaveField("Name", a[0]), withMessage("maxDraining 1", locked[0])))),
			haveCondition(v1alpha1.OverdueCondition, metav1.ConditionFalse))
		Expect(status.Nodes[0].Blockers).To(ConsistOf(HaveField("Cause", v1alpha1.BlockerBudgetNeverAllows)))
		Expect(desk.cluster.Node(ctx, a[0])).To(And(haveTaint(v1alpha1.MaintenanceTaint), Not(beCordoned())))

		By("refusing other nodes while it is active")
		Expect(desk.edit(ctx, m.DeepCopy(), func(spec *v1alpha1.NodeMaintenanceSpec) { spec.NodeNames = b })).
			To(MatchError(And(ContainSubstring("cannot change while the maintenance is active"), ContainSubstring("create another NodeMaintenance"))))

		desk.setStage(ctx, m, v1alpha1.StageIdle)
		desk.await(ctx, m, maintenanceIn(v1alpha1.MaintenanceIdle), HaveField("Status.StartedAt", BeNil()))
		Expect(desk.cordoned(ctx)).To(ConsistOf(a[1]), "that cordon was not drydock's")
		Expect(desk.cluster.Pods(ctx, "db")).To(ConsistOf(HaveField("Name", "db-0")))
		desk.remove(ctx, m)
		Eventually(ctx, desk.nodeStates).Should(BeComparableTo(before))
	})

	It("shares a node with another, and neither loses Drained when the other comes or goes", func(ctx context.Context) {
		first := desk.file(ctx, "first", v1alpha1.NodeMaintenanceSpec{NodeNames: a[:1]})
		desk.await(ctx, first, maintenanceDrained())
		settled := must(fetch(desk.scenario.Client, first)(ctx))

		second := desk.file(ctx, "second", v1alpha1.NodeMaintenanceSpec{NodeNames: a[:1]})
		desk.await(ctx, second, maintenanceDrained())
		desk.remove(ctx, second)
		Consistently(ctx, desk.cordoned, "1s").Should(ConsistOf(a[0]))
		Expect(fetch(desk.scenario.Client, first)(ctx)).To(HaveField("ResourceVersion", settled.ResourceVersion))

		By("ending in the other order")
		third := desk.file(ctx, "third", v1alpha1.NodeMaintenanceSpec{NodeNames: a[:1]})
		desk.await(ctx, third, maintenanceDrained())
		desk.remove(ctx, first)
		Consistently(ctx, desk.cordoned, "1s").Should(ConsistOf(a[0]))
		desk.remove(ctx, third)
		Expect(desk.cordoned(ctx)).To(BeEmpty())
	})

	It("rolls on only when a node is handed back and Ready, also after its object is replaced", func(ctx context.Context) {
		m := desk.file(ctx, "rolling", v1alpha1.NodeMaintenanceSpec{NodeSelector: poolA, MaxUnavailable: new(intstr.FromInt32(1)), ExpectedDuration: "2s"})
		desk.await(ctx, m, maintenanceGoesOn(a[0], v1alpha1.DoneAnnotation), maintenanceNode(a[1], v1alpha1.NodePending, "maxUnavailable 1"),
			HaveField("Status.Counts", v1alpha1.NodeCounts{Selected: 2, Drained: 1, Pending: 1}))
		desk.await(ctx, m, haveCondition(v1alpha1.OverdueCondition, metav1.ConditionTrue))

		Expect(desk.cluster.SetNode(ctx, a[0], kubelet.NotReady("rebooting"))).To(Succeed())
		Eventually(ctx, desk.cluster.Node).WithArguments(a[0]).Should(haveTaint(corev1.TaintNodeNotReady))
		desk.handBack(ctx, m, a[0])
		desk.await(ctx, m, HaveField("Status.Nodes", ContainElement(HaveField("Phase", v1alpha1.NodeReturning))))
		Eventually(ctx, desk.cordoned).Should(BeEmpty())
		Consistently(ctx, desk.cordoned, "2s").Should(BeEmpty())

		Expect(desk.cluster.SetNode(ctx, a[0], kubelet.Healthy)).To(Succeed())
		rolled := desk.await(ctx, m, maintenanceDrained(), HaveField("Status.Counts", v1alpha1.NodeCounts{Selected: 2, Drained: 1, Done: 1}))

		Expect(lab.Update(ctx, desk.scenario.Client, m, func(m *v1alpha1.NodeMaintenance) { m.Annotations, m.Finalizers = nil, nil })).To(Succeed())
		desk.await(ctx, m, HaveField("Finalizers", HaveLen(1)), HaveField("Status.StartedAt", rolled.StartedAt))
		desk.handBack(ctx, m, a[1])
		desk.await(ctx, m, maintenanceDrained(), maintenanceIn(v1alpha1.MaintenanceDone))
		Eventually(ctx, desk.drains).Should(BeEmpty())
		Expect(desk.scenario.Kubectl(ctx, "events", "--for", "nodemaintenance/rolling")).To(And(ContainSubstring("Started"), ContainSubstring("Overdue")))
	})

	It("shows a node that is handed back before its turn as skipped, and takes it again when it is put back", func(ctx context.Context) {
		m := desk.file(ctx, "hasty", v1alpha1.NodeMaintenanceSpec{NodeNames: a, MaxUnavailable: new(intstr.FromInt32(1))})
		desk.await(ctx, m, maintenanceNode(a[1], v1alpha1.NodePending, "maxUnavailable 1"))
		desk.handBack(ctx, m, a[1])
		desk.await(ctx, m, maintenanceNode(a[1], v1alpha1.NodeSkipped, v1alpha1.PutBackAnnotation+"="+a[1]),
			HaveField("Status.Counts", v1alpha1.NodeCounts{Selected: 2, Drained: 1, Skipped: 1}))

		must(desk.scenario.Kubectl(ctx, "annotate", "nodemaintenances.drydock.dev", m.Name, v1alpha1.PutBackAnnotation+"="+a[1]))
		desk.handBack(ctx, m, a[0])
		desk.await(ctx, m, maintenanceNode(a[1], v1alpha1.NodeDrained), HaveField("Annotations", Not(HaveKey(v1alpha1.PutBackAnnotation))))
	})

	It("gives up on a node after its timeout, goes on with the rest, and does not call that Drained", func(ctx context.Context) {
		m := desk.file(ctx, "impatient", v1alpha1.NodeMaintenanceSpec{
			NodeNames: []string{locked[0], a[0]}, MaxDraining: new(intstr.FromInt32(1)),
			Drain: v1alpha1.DrainOptions{Timeout: "10s", OnTimeout: v1alpha1.TimeoutGiveUp},
		})
		desk.await(ctx, m, haveCondition(v1alpha1.DrainedCondition, metav1.ConditionFalse, withReason("GaveUp")),
			HaveField("Status.Counts", v1alpha1.NodeCounts{Selected: 2, Drained: 1, GaveUp: 1}))
		Eventually(ctx, desk.cordoned).Should(ConsistOf(a[0]))
	})

	It("says what is wrong with its nodes or its cluster, and begins once that is mended", func(ctx context.Context) {
		const rack = "example.com/rack"
		lost := desk.file(ctx, "lost", v1alpha1.NodeMaintenanceSpec{ClusterName: "nowhere", NodeNames: a})
		typo := desk.file(ctx, "typo", v1alpha1.NodeMaintenanceSpec{NodeNames: []string{"no-such-node"}})
		garbled := desk.file(ctx, "garbled", v1alpha1.NodeMaintenanceSpec{NodeSelector: maintenanceSelector("not a key", "x")})
		greedy := desk.file(ctx, "greedy", v1alpha1.NodeMaintenanceSpec{NodeSelector: poolA, Count: 3})
		early := desk.file(ctx, "early", v1alpha1.NodeMaintenanceSpec{NodeSelector: maintenanceSelector(rack, "7")})

		notDrained := haveCondition(v1alpha1.DrainedCondition, metav1.ConditionFalse)
		desk.await(ctx, lost, notDrained, maintenanceBlocked(v1alpha1.ClusterNotFoundReason, "nowhere"))
		desk.await(ctx, typo, notDrained, maintenanceBlocked(v1alpha1.NodeNotFoundReason, "no-such-node"))
		desk.await(ctx, garbled, notDrained, maintenanceBlocked(v1alpha1.InvalidSelectorReason, "not a key"))
		desk.await(ctx, greedy, notDrained, maintenanceBlocked(v1alpha1.TooFewNodesReason, "count is 3", "only 2 nodes"))
		desk.await(ctx, early, notDrained, maintenanceBlocked(v1alpha1.NoNodesMatchReason, rack+"=7"))
		Expect(desk.cordoned(ctx)).To(BeEmpty())

		Expect(desk.cluster.UpdateNode(ctx, a[0], func(n *corev1.Node) { n.Labels[rack] = "7" })).To(Succeed())
		desk.await(ctx, early, maintenanceDrained())
	})

	It("waits out a freeze, and says so", func(ctx context.Context) {
		must(desk.scenario.Apply(ctx, `{apiVersion: drydock.dev/v1alpha1, kind: MaintenancePolicy, metadata: {name: frozen}, spec: {clusterSelector: {},
			freezes: [{from: "2020-01-01T00:00:00Z", until: "2100-01-01T00:00:00Z", reason: audit}]}}`))
		Eventually(ctx, fetch(desk.scenario.Client, &v1alpha1.ClusterMaintenance{ObjectMeta: desk.scenario.Meta(desk.cluster.Name)})).
			Should(HaveField("Status.Policies", ContainElement("frozen")))
		dry := desk.file(ctx, "dry", v1alpha1.NodeMaintenanceSpec{NodeNames: a, Stage: v1alpha1.StageIdle, MaxUnavailable: new(intstr.FromInt32(1))})
		plan := desk.await(ctx, dry, haveCondition(v1alpha1.PlannedCondition, metav1.ConditionTrue)).Plan
		Expect(plan).To(And(HaveField("Steps", int32(2)), HaveField("StartsAt.Time.UTC().Year()", 2100),
			HaveField("Holds", ConsistOf(And(withReason(v1alpha1.FreezeReason), withMessage("audit"))))))
		m := desk.file(ctx, "chilly", v1alpha1.NodeMaintenanceSpec{NodeNames: a[:1]})
		desk.await(ctx, m, maintenanceBlocked(v1alpha1.FreezeReason, "audit"))
		must(desk.scenario.Kubectl(ctx, "delete", "maintenancepolicy", "frozen"))
		desk.await(ctx, m, maintenanceDrained(), haveCondition(v1alpha1.BlockedCondition, metav1.ConditionFalse))
	})

	It("stands still while its Cluster is paused, and can be deleted then", func(ctx context.Context) {
		pause := func(ctx context.Context, paused bool) error {
			return desk.cluster.Update(ctx, func(c *clusterv1.Cluster) { c.Spec.Paused = &paused })
		}
		m := desk.file(ctx, "paused", v1alpha1.NodeMaintenanceSpec{NodeNames: a[:1]})
		desk.await(ctx, m, maintenanceDrained())
		Expect(pause(ctx, true)).To(Succeed())
		DeferCleanup(pause, false)
		desk.await(ctx, m, maintenanceDrained(), haveCondition(v1alpha1.PausedCondition, metav1.ConditionTrue))

		desk.remove(ctx, m)
		Consistently(ctx, desk.cordoned, "1s").Should(ConsistOf(a[0]))
		Expect(pause(ctx, false)).To(Succeed())
		Eventually(ctx, desk.cordoned).Should(BeEmpty())
	})

	It("takes a node that joins later only with newNodes: Include, and then behind its budget", func(ctx context.Context) {
		ignoring := desk.file(ctx, "ignoring", v1alpha1.NodeMaintenanceSpec{NodeSelector: poolA, Stage: v1alpha1.StageCordon})
		including := desk.file(ctx, "including", v1alpha1.NodeMaintenanceSpec{
			NodeSelector: poolA, NewNodes: v1alpha1.NewNodesInclude, MaxUnavailable: new(intstr.FromInt32(2)),
		})
		desk.await(ctx, ignoring, maintenanceIn(v1alpha1.MaintenanceCordoned))
		desk.await(ctx, including, maintenanceDrained())

		Expect(desk.cluster.Scale(ctx, "a", 3)).To(Succeed())
		desk.await(ctx, including, maintenanceGoesOn(v1alpha1.DoneAnnotation), haveCondition(v1alpha1.DrainedCondition, metav1.ConditionFalse))
		Expect(desk.cordoned(ctx)).To(ConsistOf(a))

		desk.handBack(ctx, including, a[0])
		desk.await(ctx, including, maintenanceDrained(), HaveField("Status.Counts", v1alpha1.NodeCounts{Selected: 3, Drained: 2, Done: 1}))
		desk.await(ctx, ignoring, HaveField("Status.Counts", v1alpha1.NodeCounts{Selected: 2, Cordoned: 2}))
	})

	It("says that its cluster is unreachable, can be deleted then, and the node comes back later", func(ctx context.Context) {
		m := desk.file(ctx, "cut-off", v1alpha1.NodeMaintenanceSpec{NodeNames: a[:1]})
		desk.await(ctx, m, maintenanceDrained())
		desk.cluster.Proxy.Close()
		dry := desk.file(ctx, "dry", v1alpha1.NodeMaintenanceSpec{NodeNames: a[:1], Stage: v1alpha1.StageIdle})
		desk.await(ctx, m, maintenanceDrained(), maintenanceBlocked(v1alpha1.UnreachableReason, desk.cluster.Name))
		desk.await(ctx, dry, haveCondition(v1alpha1.PlannedCondition, metav1.ConditionFalse, withReason(v1alpha1.UnreachableReason)))

		desk.remove(ctx, m)
		Expect(desk.cluster.Proxy.Open()).To(Succeed())
		Eventually(ctx, desk.cordoned).Should(BeEmpty())
	})
})
