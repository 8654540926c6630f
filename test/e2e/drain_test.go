package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

var _ = Describe("A drain", Label("drain"), Ordered, ContinueOnFailure, func() {
	var site *drainSite
	var defaults v1alpha1.DrainOptions
	evictions := proxy.Match{UserAgent: "drydock", Subresource: "eviction"}

	BeforeAll(func(ctx context.Context) {
		site = newDrainSite(ctx, newScenario(ctx, "drain"), 2)
	})

	It("shares a budget between nodes, and is finished after drydock is killed", func(ctx context.Context) {
		site.deploy(ctx, lab.App{Name: "shared", Replicas: 6, MaxUnavailable: "1", On: site.nodes})
		m := site.drain(ctx, defaults, site.nodes...)
		Eventually(ctx, site.recorder.Evictions).ShouldNot(BeEmpty())
		site.Scenario.Drydock.Kill()
		Expect(len(site.recorder.Evictions())).To(BeNumerically("<", 6))
		Expect(site.Scenario.Drydock.Start(ctx)).To(Succeed())

		Eventually(ctx, fetch(site.Scenario.Client, m)).Should(drainDone())
		Expect(site.Pods(ctx, "shared")).To(HaveEach(HaveField("Spec.NodeName", BeElementOf(site.spare, ""))))
		Expect(site.recorder.Violations()).To(BeEmpty())
		Expect(len(site.evictionCalls(""))).To(BeNumerically("<=", 9))
	})

	It("follows MachineDrainRules", func(ctx context.Context) {
		site.deploy(ctx, lab.App{Name: "app", Behavior: kubelet.SlowStop, Edit: drainGrace(3)}, lab.App{Name: "storage"}, lab.App{Name: "logs"})
		for name, spec := range map[string]string{
			"a-other-pool": `drain: {behavior: Skip}, machines: [{selector: {matchLabels: {pool: db}}}]`,
			"storage":      `drain: {behavior: Drain, order: 100}, machines: [{selector: {matchLabels: {pool: a}}}], pods: [{selector: {matchLabels: {app: storage}}}]`,
			"logs": `drain: {behavior: Skip}, pods: [{selector: {matchLabels: {app: logs}},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ` + site.Namespace + `}}}]`,
		} {
			must(site.Scenario.Apply(ctx, fmt.Sprintf(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDrainRule, metadata: {name: %s}, spec: {%s}}`, name, spec)))
		}
		leftAtStoragesTurn := make(chan []string, 1)
		DeferCleanup(site.Proxy.Inject(proxy.Fault{Match: proxy.Match{Subresource: "eviction", Name: "storage-0"}, Times: 1, Before: func(proxy.Request) {
			defer GinkgoRecover()
			leftAtStoragesTurn <- must(site.left(ctx))
		}}))
		site.drain(ctx, defaults)
		Eventually(ctx, site.nodeDrain).Should(drainDone())
		Expect(leftAtStoragesTurn).To(Receive(ConsistOf("storage-0", "logs-0")))
		Expect(site.left(ctx)).To(ConsistOf("logs-0"))

		By("draining what a deleted rule had spared")
		must(site.Scenario.Kubectl(ctx, "delete", "machinedrainrules", "--all"))
		Eventually(ctx, site.left).Should(BeEmpty())
	})

	It("never touches a pod that comes back elsewhere under the same name", func(ctx context.Context) {
		site.deploy(ctx, lab.App{Name: "db", Kind: lab.StatefulSet})
		old := must(site.pod("db-0")(ctx))
		moved := And(HaveField("UID", Not(Equal(old.UID))), HaveField("Status.Phase", corev1.PodRunning), HaveField("DeletionTimestamp", BeNil()))
		DeferCleanup(site.Proxy.Inject(proxy.Fault{Match: evictions, Times: 1, Before: func(proxy.Request) {
			defer GinkgoRecover()
			Expect(site.Client.Delete(ctx, old, client.GracePeriodSeconds(0))).To(Succeed())
			Eventually(ctx, site.pod("db-0")).Should(moved)
		}}))
		site.drain(ctx, defaults)
		Eventually(ctx, site.nodeDrain).Should(drainDone())
		Eventually(ctx, site.evictionCalls).WithArguments("db-0").Should(ConsistOf(HaveField("Status", http.StatusConflict)))
		Expect(site.pod("db-0")(ctx)).To(moved)
	})

	It("gives a node back as it was, with what others did to it meanwhile", func(ctx context.Context) {
		site.deploy(ctx, lab.App{Name: "front"})
		leaving, arriving := corev1.Taint{Key: "example.com/leaving", Effect: "PreferNoSchedule"}, corev1.Taint{Key: "example.com/arriving", Effect: "PreferNoSchedule"}
		Expect(site.UpdateNode(ctx, site.node, func(n *corev1.Node) {
			n.Labels[corev1.LabelNodeExcludeBalancers], n.Annotations[state.ShieldAnnotation], n.Spec.Taints = "", "false", []corev1.Taint{leaving}
		})).To(Succeed())
		before := must(site.Node(ctx, site.node))
		DeferCleanup(site.Proxy.Inject(proxy.Fault{Match: proxy.Match{UserAgent: "drydock", Resource: "nodes", Writes: true}, Times: 1, Before: func(proxy.Request) {
			defer GinkgoRecover()
			Expect(site.UpdateNode(ctx, site.node, func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{arriving} })).To(Succeed())
		}}))

		asked := time.Now()
		m := site.drain(ctx, v1alpha1.DrainOptions{LoadBalancerDelay: "4s"})
		Eventually(ctx, site.nodeDrain).Should(drainDone())
		Expect(site.evictionCalls("")).To(ConsistOf(HaveField("Time", BeTemporally(">", asked.Add(4*time.Second)))))
		Expect(site.Proxy.Requests(proxy.Match{UserAgent: "drydock", Resource: "nodes"})).To(ContainElement(HaveField("Status", http.StatusConflict)))
		Eventually(ctx, site.Node).WithArguments(site.node).Should(And(
			beCordoned(), HaveField("Annotations", HaveKeyWithValue(state.ShieldAnnotation, "true")),
			haveCondition("MaintenanceInProgress", metav1.ConditionTrue), haveCondition("Drained", metav1.ConditionTrue), haveCondition("DrainInProgress", metav1.ConditionFalse),
		))

		site.cancel(ctx, m)
		Eventually(ctx, site.Node).WithArguments(site.node).Should(And(
			Not(beCordoned()), HaveField("Labels", before.Labels), HaveField("Annotations", before.Annotations),
			HaveField("Spec.Taints", ConsistOf(arriving)), HaveField("Status.Conditions", HaveLen(len(before.Status.Conditions))),
		))
	})

	It("keeps a drained node cordoned, out of load balancers and empty", func(ctx context.Context) {
		node := site.nodes[1]
		m := site.drain(ctx, v1alpha1.DrainOptions{LoadBalancerDelay: "1s", GracePeriod: "2s", BarePods: v1alpha1.LossEvict}, node)
		Eventually(ctx, site.drainOf(node)).Should(drainDone())
		must(site.Kubectl(ctx, "uncordon", node))
		Eventually(ctx, site.Node).WithArguments(node).Should(And(beCordoned(), HaveField("Labels", HaveKey(corev1.LabelNodeExcludeBalancers))))

		By("evicting a pod that lands on it, within gracePeriod")
		Expect(site.Client.Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: site.Namespace, Name: "stray", Annotations: map[string]string{kubelet.BehaviorAnnotation: string(kubelet.SlowStop)}},
			Spec:       corev1.PodSpec{NodeName: node, TerminationGracePeriodSeconds: new(int64(600)), Containers: []corev1.Container{{Name: "main", Image: "app"}}},
		})).To(Succeed())
		Eventually(ctx, site.events("NodeMaintenance")).Should(ContainElement(MatchRegexp("^BarePodEvicted: .*/stray")))
		Eventually(ctx, site.PodsOn).WithArguments(node).Should(BeEmpty())
		Eventually(ctx, site.drainOf(node)).Should(drainDone())

		site.cancel(ctx, m)
		Expect(site.Node(ctx, node)).NotTo(HaveField("Labels", HaveKey(corev1.LabelNodeExcludeBalancers)))
	})

	It("does what onTimeout says", func(ctx context.Context) {
		site.deploy(ctx, lab.App{Name: "stubborn", MaxUnavailable: "0"})

		By("giving the node back, for GiveUp")
		m := site.drain(ctx, v1alpha1.DrainOptions{Timeout: "2s", OnTimeout: v1alpha1.TimeoutGiveUp})
		Eventually(ctx, fetch(site.Scenario.Client, m)).Should(HaveField("Status.Counts.GaveUp", int32(1)))
		Eventually(ctx, site.Node).WithArguments(site.node).ShouldNot(beCordoned())
		site.cancel(ctx, m)

		By("going on, for Wait, and forcing nothing while one request says Wait")
		patient := site.drain(ctx, v1alpha1.DrainOptions{Timeout: "1s"})
		Eventually(ctx, site.nodeDrain).Should(site.blocker("", v1alpha1.BlockerTimedOut, patient.Name))
		site.drain(ctx, v1alpha1.DrainOptions{Timeout: "1s", OnTimeout: v1alpha1.TimeoutForce})
		Eventually(ctx, site.nodeDrain).Should(HaveField("Spec.Requests", And(HaveLen(2), HaveEach(HaveField("Action", v1alpha1.ActionDrain)))))
		Consistently(ctx, site.recorder.Removals).Should(BeEmpty())

		By("deleting the pod past its budget, for Force")
		Expect(site.Scenario.Client.Delete(ctx, patient)).To(Succeed())
		Eventually(ctx, site.nodeDrain).Should(drainDone())
		Expect(site.recorder.Removals()).To(ConsistOf(HaveField("Evicted", false)))
		Eventually(ctx, site.events("NodeMaintenance")).Should(ContainElement(MatchRegexp("^Forced: .*/stubborn-0")))
	})

	It("says what the cluster refuses it, and goes on when that ends", func(ctx context.Context) {
		site.deploy(ctx, lab.App{Name: "patient", Replicas: 2})
		nodeEdits := site.Proxy.Inject(proxy.Fault{Match: proxy.Match{UserAgent: "drydock", Resource: "nodes", Writes: true}, Status: http.StatusForbidden})
		DeferCleanup(nodeEdits)
		DeferCleanup(site.Proxy.Inject(proxy.Fault{Match: evictions, Status: http.StatusTooManyRequests, Times: 2}))
		DeferCleanup(site.Proxy.Inject(proxy.Fault{Match: evictions, Status: http.StatusInternalServerError, Times: 3}))
		site.drain(ctx, defaults)
		Eventually(ctx, site.nodeDrain).Should(drainBlocked(withReason(string(v1alpha1.BlockerNodeUpdateFailed))))
		Expect(site.evictionCalls("")).To(BeEmpty(), "nothing is evicted from a node that is not cordoned")
		nodeEdits()
		Eventually(ctx, site.nodeDrain).Should(drainDone())
		Expect(site.recorder.Evictions()).To(HaveLen(2))
	})

	It("leaves the node of a paused Machine alone", func(ctx context.Context) {
		site.deploy(ctx, lab.App{Name: "resting", MaxUnavailable: "0"})
		site.drain(ctx, defaults)
		Eventually(ctx, site.nodeDrain).Should(site.blocker("resting-0", v1alpha1.BlockerBudgetNeverAllows))
		machine := must(site.MachineOf(ctx, site.node)).Name
		must(site.Scenario.Kubectl(ctx, "annotate", "machine", machine, clusterv1.PausedAnnotation+"="))
		Eventually(ctx, site.nodeDrain).Should(site.blocker("", v1alpha1.BlockerSuspended, "paused"))
		site.relax(ctx, "resting")
		Consistently(ctx, site.recorder.Removals).Should(BeEmpty())
		must(site.Scenario.Kubectl(ctx, "annotate", "machine", machine, clusterv1.PausedAnnotation+"-"))
		Eventually(ctx, site.nodeDrain).Should(drainDone())
	})

	It("counts the pods of a Machine that waits, and leaves none that Cluster API's drain would hang on", func(ctx context.Context) {
		node := site.nodes[1]
		site.deploy(ctx, lab.App{Name: "holder", MaxUnavailable: "0"},
			lab.App{Name: "export", Kind: lab.BarePods, On: []string{node}, Edit: drainLabel(clusterv1.PodDrainLabel, "wait-completed")})
		must(site.Scenario.Apply(ctx, `{apiVersion: drydock.dev/v1alpha1, kind: MaintenancePolicy, metadata: {name: one},
  spec: {clusterSelector: {}, budgets: [{maxDraining: 1}]}}`))
		site.drain(ctx, defaults)
		Eventually(ctx, site.nodeDrain).Should(site.blocker("holder-0", v1alpha1.BlockerBudgetNeverAllows))
		machine := must(site.MachineOf(ctx, node))
		Expect(site.Scenario.Client.Delete(ctx, machine)).To(Succeed())
		Eventually(ctx, site.drainOf(node)).Should(And(HaveField("Status.Phase", v1alpha1.NodePending), HaveField("Status.Pods", Equal(&v1alpha1.PodCounts{Remaining: 1}))))

		Expect(site.SetPod(ctx, "export-0", kubelet.Succeed)).To(Succeed())
		Eventually(ctx, site.Machines).WithArguments("a").ShouldNot(ContainElement(HaveField("Name", machine.Name)))
		Expect(site.evictionCalls("export-0")).To(HaveLen(1))
	})

	It("stops waiting for the pods of a dead kubelet, and deletes none by force", func(ctx context.Context) {
		site.deploy(ctx, lab.App{Name: "ledger", Kind: lab.StatefulSet, Edit: drainGrace(600)})
		Expect(site.SetNode(ctx, site.node, kubelet.Unreachable)).To(Succeed())
		site.drain(ctx, defaults)
		DeferCleanup(site.SetNode, site.node, kubelet.Healthy)
		Eventually(ctx, site.nodeDrain).Should(drainDone(withMessage("unreachable", site.Namespace+"/ledger-0")))
		Expect(site.pod("ledger-0")(ctx)).To(And(HaveField("Spec.NodeName", site.node), HaveField("DeletionGracePeriodSeconds", HaveValue(BeEquivalentTo(600)))))
		Expect(fetch(site.Client, &appsv1.StatefulSet{ObjectMeta: site.Meta("ledger")})(ctx)).To(HaveField("Status.Replicas", int32(1)))
		Expect(site.Proxy.Requests(proxy.Match{UserAgent: "drydock", Verb: "delete"})).To(BeEmpty())
	})
})

var _ = Describe("A Machine whose dead host a maintenance has drained", Label("drain"), func() {
	It("goes without waiting out the grace periods of its pods", func(ctx context.Context) {
		site := newDrainSite(ctx, newScenario(ctx, "dead-host"), 1)
		site.deploy(ctx, lab.App{Name: "ledger", Kind: lab.StatefulSet, Edit: drainGrace(3600)})
		machine := must(site.MachineOf(ctx, site.node))
		Expect(site.SetNode(ctx, site.node, kubelet.Unreachable)).To(Succeed())
		must(site.Scenario.Apply(ctx, fmt.Sprintf(`{apiVersion: drydock.dev/v1alpha1, kind: NodeMaintenance, metadata: {name: repair},
  spec: {clusterName: %s, nodeNames: [%s], stage: Drain}}`, site.Name, site.node)))
		Eventually(ctx, site.nodeDrain).Should(drainDone())
		Expect(site.pod("ledger-0")(ctx)).To(HaveField("DeletionGracePeriodSeconds", HaveValue(BeEquivalentTo(3600))))

		Expect(site.Scenario.Client.Delete(ctx, machine)).To(Succeed())
		must(site.Scenario.Kubectl(ctx, "delete", "nodemaintenances.drydock.dev", "repair", "--wait=false"))
		Eventually(ctx, site.Machines).WithArguments("a").ShouldNot(ContainElement(HaveField("Name", machine.Name)))
		Expect(site.events("Machine")(ctx)).To(ContainElement(MatchRegexp("^GracePeriodShortened: .*/ledger-0")))
		Expect(site.Proxy.Requests(proxy.Match{UserAgent: "drydock", Verb: "delete"})).To(BeEmpty())
	})
})
