package e2e_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

var _ = Describe("A drain of a node with every kind of difficult pod", Label("drain"), Ordered, ContinueOnFailure, func() {
	var site *drainSite
	var m *v1alpha1.NodeMaintenance

	BeforeAll(func(ctx context.Context) {
		site = newDrainSite(ctx, newScenario(ctx, "blockers"), 1)
		site.deploy(ctx,
			lab.App{Name: "web", Replicas: 3, MaxUnavailable: "1"},
			lab.App{Name: "agent", Kind: lab.DaemonSet},
			lab.App{Name: "static", Kind: lab.BarePods, Edit: func(t *corev1.PodTemplateSpec) {
				t.Annotations[corev1.MirrorPodAnnotationKey] = "hash"
			}},
			lab.App{Name: "frozen", Replicas: 2, MaxUnavailable: "0"},
			lab.App{Name: "single", MinAvailable: "1"},
			lab.App{Name: "cramped", Replicas: 2, MaxUnavailable: "1", Edit: func(t *corev1.PodTemplateSpec) {
				t.Spec.NodeSelector = map[string]string{"capacity": "added"}
			}},
			lab.App{Name: "twice", Replicas: 1, MaxUnavailable: "1"},
			lab.App{Name: "crashing", Replicas: 2, MaxUnavailable: "1", Behavior: kubelet.CrashLoop},
			lab.App{Name: "kept", Edit: func(t *corev1.PodTemplateSpec) { t.Finalizers = []string{"example.com/backup"} }},
			lab.App{Name: "slow", Behavior: kubelet.SlowStop, Edit: drainGrace(600)},
			lab.App{Name: "report", Kind: lab.Job},
			lab.App{Name: "export", Kind: lab.BarePods, Edit: drainLabel(clusterv1.PodDrainLabel, "wait-completed")},
			lab.App{Name: "debug", Kind: lab.BarePods},
			lab.App{Name: "finished", Kind: lab.BarePods, Behavior: kubelet.Succeed},
			lab.App{Name: "cache", Edit: func(t *corev1.PodTemplateSpec) {
				t.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
			}},
			lab.App{Name: "guarded"},
			lab.App{Name: "pinned", Edit: func(t *corev1.PodTemplateSpec) { t.Spec.NodeName = site.node }},
		)
		second := &policyv1.PodDisruptionBudget{ObjectMeta: site.Meta("twice-again"), Spec: must(fetch(site.Client, &policyv1.PodDisruptionBudget{ObjectMeta: site.Meta("twice")})(ctx)).Spec}
		Expect(site.Client.Create(ctx, second)).To(Succeed())

		guard := fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s}, spec: {
  matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction], resourceNames: [guarded-0]}]},
  validations: [{expression: "false", message: ask the database team first}]}}`, site.Namespace)
		binding := fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s},
  spec: {policyName: %[1]s, validationActions: [Deny]}}`, site.Namespace)
		must(site.Apply(ctx, guard))
		must(site.Apply(ctx, binding))
		DeferCleanup(func(ctx context.Context) {
			must(site.Kubectl(ctx, "delete", "validatingadmissionpolicy,validatingadmissionpolicybinding", site.Namespace))
		})
		Eventually(ctx, func() error {
			trial := &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}}
			return site.Client.SubResource("eviction").Create(ctx, &corev1.Pod{ObjectMeta: site.Meta("guarded-0")}, trial)
		}).Should(MatchError(ContainSubstring("database team")))

		m = site.drain(ctx, v1alpha1.DrainOptions{Jobs: v1alpha1.JobsWait})
	})

	It("evicts the pods that can go, whatever keeps the others", func(ctx context.Context) {
		Eventually(ctx, site.recorder.Evictions).WithArguments("web", "finished").Should(HaveLen(4))
		Eventually(ctx, site.left).ShouldNot(ContainElement(Or(HavePrefix("web"), HavePrefix("finished"))))
	})

	It("names pod and budget at the first refusal, and gives an operator time before it is Blocked by them", func(ctx context.Context) {
		waiting := ContainElement(And(HaveField("Pod", HaveSuffix("/frozen-0")), HaveField("Cause", v1alpha1.BlockerBudgetNeverAllows), HaveField("WaitUntil", Not(BeNil()))))
		Eventually(ctx, site.nodeDrain).Should(HaveField("Status.Blockers", waiting))
		Expect(site.nodeDrain(ctx)).To(site.blocker("frozen-0", v1alpha1.BlockerBudgetNeverAllows, site.Namespace+"/frozen"))
		Eventually(ctx, site.podEvents).WithArguments("frozen-0").Should(ConsistOf(MatchRegexp("^DrainBlocked: .*PodDisruptionBudget .*/frozen can never")))
		Expect(time.Since(site.evictionCalls("frozen-0")[0].Time)).To(BeNumerically(">", 39*time.Second))
	})

	It("says so on the maintenance, and in Events", func(ctx context.Context) {
		Eventually(ctx, fetch(site.Scenario.Client, m)).Should(drainBlocked(withMessage(site.Namespace + "/cache-0")))
		for _, kind := range []string{"NodeDrain", "NodeMaintenance"} {
			Eventually(ctx, site.events(kind)).Should(ContainElements(
				MatchRegexp("^BudgetNeverAllows: .*/frozen-0"), MatchRegexp("^BudgetNeverAllows: .*/frozen-1"), MatchRegexp("^BarePod: .*/debug-0"),
			))
		}
	})

	It("tells a budget that never allows a disruption from one that does not now", func(ctx context.Context) {
		Eventually(ctx, site.nodeDrain).Should(And(
			site.blocker("frozen-0", v1alpha1.BlockerBudgetNeverAllows, site.Namespace+"/frozen", "maxUnavailable 0"),
			site.blocker("single-0", v1alpha1.BlockerBudgetNeverAllows, "minAvailable 1", "singleReplicas: Surge"),
			site.blocker("cramped-1", v1alpha1.BlockerBudgetExhausted, site.Namespace+"/cramped", "1 of 2 healthy"),
		))
		Expect(site.pod("single-0")(ctx)).To(HaveField("Labels", HaveKey("pod-template-hash")))
		site.relax(ctx, "frozen")
		site.relax(ctx, "single")
		Expect(site.UpdateNode(ctx, site.spare, func(n *corev1.Node) { n.Labels["capacity"] = "added" })).To(Succeed())
		Eventually(ctx, site.recorder.Evictions).WithArguments("frozen", "single", "cramped").Should(HaveLen(5))
	})

	It("names both budgets of a pod that has two", func(ctx context.Context) {
		Eventually(ctx, site.nodeDrain).Should(site.blocker("twice-0", v1alpha1.BlockerMultipleBudgets, site.Namespace+"/twice, "+site.Namespace+"/twice-again"))
		Expect(site.Client.Delete(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: site.Meta("twice-again")})).To(Succeed())
		Eventually(ctx, site.recorder.Evictions).WithArguments("twice").Should(HaveLen(1))
	})

	It("names unhealthyPodEvictionPolicy when every replica crashes", func(ctx context.Context) {
		Eventually(ctx, site.nodeDrain).Should(site.blocker("crashing-0", v1alpha1.BlockerUnreadyPod, "unready", "unhealthyPodEvictionPolicy"))
		site.editBudget(ctx, "crashing", func(spec *policyv1.PodDisruptionBudgetSpec) {
			spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
		})
		Eventually(ctx, site.recorder.Evictions).WithArguments("crashing").Should(HaveLen(2))
	})

	It("waits for the pods that are to finish, and no longer", func(ctx context.Context) {
		waiting := []OmegaMatcher{site.blocker("report-0", v1alpha1.BlockerJobRunning, "/report"), site.blocker("export-0", v1alpha1.BlockerWaitCompleted, clusterv1.PodDrainLabel)}
		Eventually(ctx, site.nodeDrain).Should(And(waiting...))
		Expect(site.SetPod(ctx, "report-0", kubelet.Succeed)).To(Succeed())
		Expect(site.SetPod(ctx, "export-0", kubelet.Succeed)).To(Succeed())
		Eventually(ctx, site.nodeDrain).ShouldNot(Or(waiting...))
	})

	It("leaves to their owner the pods that would lose something", func(ctx context.Context) {
		Eventually(ctx, site.nodeDrain).Should(And(site.blocker("debug-0", v1alpha1.BlockerBarePod), site.blocker("cache-0", v1alpha1.BlockerEmptyDirData, "scratch")))
		Expect(site.recorder.Removals("debug", "cache")).To(BeEmpty())
		must(site.Kubectl(ctx, "delete", "pod", "debug-0", "cache-0", "--wait=false"))
	})

	It("names a finalizer that is never removed, and leaves it", func(ctx context.Context) {
		Eventually(ctx, site.nodeDrain).Should(site.blocker("kept-0", v1alpha1.BlockerFinalizer, "example.com/backup"))
		Expect(site.pod("kept-0")(ctx)).To(HaveField("Finalizers", ConsistOf("example.com/backup")))
		Expect(lab.Update(ctx, site.Client, &corev1.Pod{ObjectMeta: site.Meta("kept-0")}, func(p *corev1.Pod) { p.Finalizers = nil })).To(Succeed())
	})

	It("stops evicting pods that keep coming back", func(ctx context.Context) {
		Eventually(ctx, site.nodeDrain).Should(HaveField("Status.Blockers", ContainElement(And(
			HaveField("Cause", v1alpha1.BlockerPodRecreated), withMessage("ReplicaSet "+site.Namespace+"/pinned"),
		))))
		Expect(len(site.recorder.Evictions("pinned"))).To(BeNumerically("<=", 5))
		must(site.Kubectl(ctx, "delete", "deployment", "pinned", "--wait=false"))
	})

	It("quotes a denial, asks again only now and then, and forces just that pod when told to", func(ctx context.Context) {
		Eventually(ctx, site.nodeDrain).Should(site.blocker("guarded-0", v1alpha1.BlockerEvictionDenied, "ask the database team first"))
		calls := site.evictionCalls("guarded-0")
		Expect(len(calls)).To(BeNumerically("<=", 1+time.Since(calls[0].Time)/(30*time.Second)))
		Expect(site.Proxy.Requests(proxy.Match{UserAgent: "drydock", Verb: "delete"})).To(BeEmpty())
		site.force(ctx, "guarded-0")
		Eventually(ctx, site.events("NodeDrain")).Should(ContainElement(MatchRegexp("^Forced: .*/guarded-0 .*database team")))
		Expect(site.Proxy.Requests(proxy.Match{UserAgent: "drydock", Verb: "delete"})).To(ConsistOf(HaveField("Name", "guarded-0")))
	})

	It("gives a slow pod all of its grace period, and is not Drained before it is gone", func(ctx context.Context) {
		slow := must(site.pod("slow-0")(ctx))
		Expect(slow.DeletionGracePeriodSeconds).To(HaveValue(BeEquivalentTo(600)))
		Eventually(ctx, site.nodeDrain).Should(And(
			HaveField("Status.Blockers", ConsistOf(And(HaveField("Cause", v1alpha1.BlockerTerminating), HaveField("Deadline.Time", BeTemporally("==", slow.DeletionTimestamp.Time))))),
			HaveField("Status.Pods", Equal(&v1alpha1.PodCounts{Remaining: 1, Terminating: 1, Blocked: 1, Skipped: 4})),
			Not(drainBlocked()), Not(drainDone()),
		))
		Expect(site.Client.Delete(ctx, slow, client.GracePeriodSeconds(0))).To(Succeed())
		Eventually(ctx, fetch(site.Scenario.Client, m)).Should(drainDone())
		Expect(site.left(ctx)).To(ConsistOf(HavePrefix("agent"), "static-0", "report-0", "export-0"))
		Expect(site.recorder.Violations()).To(BeEmpty())
	})
})
