package e2e_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/chaos"
	"github.com/capi-drydock/drydock/test/chaos/check"
	"github.com/capi-drydock/drydock/test/lab"
)

var _ = Describe("A short chaos run", Label("chaos"), func() {
	It("breaks no rule", func(ctx context.Context) {
		result := chaos.Run(ctx, theLab, chaos.Options{Storm: 40 * time.Second}, 2)[0]
		GinkgoWriter.Print(result.Journal)
		Expect(result.Passed()).To(BeTrue(), result.String())
	}, SpecTimeout(15*time.Minute))
})

var _ = Describe("The chaos run's checker", Label("chaos"), func() {
	It("notices each rule when it is broken on purpose", func(ctx context.Context) {
		scenario := newScenario(ctx, "checker")
		// Without a ClusterClass, Cluster API asks no hook before it upgrades a control plane.
		cluster := must(scenario.NewCluster(ctx, lab.ClusterSpec{NoClusterClass: true, Groups: []lab.Group{{Name: "a", Replicas: 3}}}))
		nodes := must(cluster.NodeNames(ctx))
		Expect(cluster.Deploy(ctx, lab.App{Name: "db", Kind: lab.StatefulSet, Replicas: 3, On: nodes, MinAvailable: "3"})).To(Succeed())
		Expect(cluster.UpdateNode(ctx, nodes[2], check.Taint.Put)).To(Succeed())
		policy := &v1alpha1.MaintenancePolicy{ObjectMeta: scenario.Meta("loose")}
		policy.Spec.Budgets = []v1alpha1.Budget{{MaxDraining: new(intstr.FromInt(2))}}
		Expect(scenario.Client.Create(ctx, policy)).To(Succeed())

		recorder := must(chaos.Record(ctx, cluster))
		limits := check.Limits{MaxDraining: 1, MaxUnavailable: 3, Patience: time.Hour}
		violations := func() ([]check.Violation, error) {
			verdict, err := check.Judge(recorder.Events(), time.Now(), limits)
			return verdict.Violations, err
		}
		unfinished := func() ([]check.Violation, error) { return check.Unfinished(recorder.Events(), time.Now()) }
		broken := func(rule check.Rule, what string) types.GomegaMatcher {
			return ContainElement(And(HaveField("Rule", rule), HaveField("What", ContainSubstring(what))))
		}
		maintain := func(name string, nodes ...string) {
			Expect(scenario.Client.Create(ctx, &v1alpha1.NodeMaintenance{ObjectMeta: scenario.Meta(name), Spec: v1alpha1.NodeMaintenanceSpec{
				ClusterName: cluster.Name, NodeNames: nodes, Stage: v1alpha1.StageDrain,
			}})).To(Succeed())
		}
		Eventually(ctx, cluster.Machines).Should(HaveEach(HaveField("Annotations", HaveKey(v1alpha1.PreDrainHookAnnotation))))
		Eventually(ctx, unfinished).Should(BeEmpty())
		Expect(violations()).To(BeEmpty())

		By("giving drydock a looser budget than the checker was promised")
		maintain("two", nodes[:2]...)
		Eventually(ctx, violations).Should(broken(check.Budgets, "past maxDraining 1"))

		By("upgrading the control plane by hand, well into the maintenance")
		Consistently(ctx, violations).WithTimeout(check.Reaction).Should(HaveEach(HaveField("Rule", check.Budgets)))
		Expect(cluster.Upgrade(ctx, lab.NextVersion)).To(Succeed())
		Eventually(ctx, violations).Should(broken(check.Holds, "began while the cluster was held"))

		By("deleting a pod that its budget needs")
		Expect(cluster.Client.Delete(ctx, &corev1.Pod{ObjectMeta: cluster.Meta("db-2")})).To(Succeed())
		Eventually(ctx, violations).Should(broken(check.Disruption, "db-2"))

		By("taking someone else's taint off a node")
		Expect(cluster.UpdateNode(ctx, nodes[2], func(n *corev1.Node) { n.Spec.Taints = nil })).To(Succeed())
		Eventually(ctx, violations).Should(broken(check.Leftovers, "lost someone else's taint"))

		By("killing drydock for good, with nodes cordoned and a maintenance that it has not seen")
		scenario.Drydock.Kill()
		maintain("unseen", nodes[2])
		limits.Patience = check.Reaction
		Eventually(ctx, violations).Should(broken(check.Explanations, "NodeMaintenance unseen"))
		Expect(unfinished()).To(broken(check.Leftovers, nodes[0]+" still has a cordon"))
	})
})
