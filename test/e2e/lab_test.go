package e2e_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

// The other specs trust what the lab simulates and what its recorder says, so these check that, without drydock.
var _ = Describe("The lab", Ordered, ContinueOnFailure, Label("lab"), func() {
	var (
		cluster  *lab.Cluster
		nodes    []string
		recorder *lab.Recorder
	)
	pod := func(name string) *corev1.Pod { return &corev1.Pod{ObjectMeta: cluster.Meta(name)} }
	evict := func(ctx context.Context, name string) error {
		return cluster.Client.SubResource("eviction").Create(ctx, pod(name), &policyv1.Eviction{})
	}

	BeforeAll(func(ctx context.Context) {
		cluster = must(newBareScenario(ctx, "lab").NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Zone: "zone-a", Replicas: 2}}}))
		nodes = must(cluster.NodeNames(ctx))
		recorder = must(cluster.Record(ctx))
		Expect(cluster.Deploy(ctx,
			lab.App{Name: "web", Replicas: 3, On: nodes[:1], MaxUnavailable: "1"},
			lab.App{Name: "db", Kind: lab.StatefulSet, On: nodes[1:]},
			lab.App{Name: "agent", Kind: lab.DaemonSet},
			lab.App{Name: "batch", Kind: lab.Job, On: nodes[:1]},
			lab.App{Name: "broken", Replicas: 2, On: nodes[:1], Behavior: kubelet.CrashLoop, MaxUnavailable: "1"},
			lab.App{Name: "slow", Kind: lab.BarePods, On: nodes[:1], Behavior: kubelet.SlowStop, Edit: func(t *corev1.PodTemplateSpec) {
				t.Spec.TerminationGracePeriodSeconds = new(int64(600))
			}},
			lab.App{Name: "kept", Kind: lab.BarePods, On: nodes[:1], Edit: func(t *corev1.PodTemplateSpec) { t.Finalizers = []string{"example.com/keep"} }},
		)).To(Succeed())
	})

	It("places pods where they were asked for, and shows kubectl only this cluster", func(ctx context.Context) {
		Expect(cluster.Pods(ctx, "web")).To(HaveEach(HaveField("Spec.NodeName", nodes[0])))
		Expect(cluster.Pods(ctx, "agent")).To(HaveLen(2))
		Expect(cluster.Kubectl(ctx, "get", "nodes", "--output=name")).To(Equal("node/" + nodes[0] + "\nnode/" + nodes[1] + "\n"))
		Expect(recorder.Removals()).To(BeEmpty())
	})

	It("records an eviction, and a deletion past a budget as a violation", func(ctx context.Context) {
		Expect(cluster.SetPod(ctx, "web-2", kubelet.CrashLoop)).To(Succeed())
		Eventually(ctx, fetch(cluster.Client, pod("web-2"))).Should(haveCondition("Ready", metav1.ConditionFalse))
		Expect(evict(ctx, "slow-0")).To(Succeed())
		Expect(cluster.Client.Delete(ctx, pod("web-0"))).To(Succeed())
		Eventually(recorder.Violations).Should(ConsistOf(ContainSubstring("web-0")))
		Expect(recorder.Evictions()).To(ConsistOf(HaveField("Pod", "slow-0")))
	})

	It("lets pods crash, finish, take their time, and keep their finalizers", func(ctx context.Context) {
		Expect(evict(ctx, "broken-0")).To(MatchError(ContainSubstring("disruption budget")))
		Expect(cluster.SetPod(ctx, "batch-0", kubelet.Succeed)).To(Succeed())
		Eventually(ctx, fetch(cluster.Client, pod("batch-0"))).Should(HaveField("Status.Phase", corev1.PodSucceeded))
		Expect(evict(ctx, "kept-0")).To(Succeed())
		Eventually(ctx, fetch(cluster.Client, pod("kept-0"))).Should(HaveField("Status.Phase", corev1.PodFailed))
		Expect(cluster.Pods(ctx, "slow")).To(ConsistOf(HaveField("DeletionTimestamp", Not(BeNil()))), "it was evicted before the others")
	})

	It("leaves a dead kubelet's pods Terminating until it is back", func(ctx context.Context) {
		Expect(cluster.SetNode(ctx, nodes[1], kubelet.Unreachable)).To(Succeed())
		Eventually(ctx, cluster.Node).WithArguments(nodes[1]).Should(haveTaint(corev1.TaintNodeUnreachable))
		Expect(evict(ctx, "db-0")).To(Succeed())
		Consistently(ctx, fetch(cluster.Client, pod("db-0"))).Should(HaveField("DeletionTimestamp", Not(BeNil())))

		Expect(cluster.SetNode(ctx, nodes[1], kubelet.Healthy)).To(Succeed())
		Eventually(ctx, fetch(cluster.Client, pod("db-0"))).Should(And(HaveField("DeletionTimestamp", BeNil()), haveCondition("Ready", metav1.ConditionTrue)))
		Expect(cluster.Node(ctx, nodes[1])).To(haveCondition("MemoryPressure", metav1.ConditionFalse))
	})
})
