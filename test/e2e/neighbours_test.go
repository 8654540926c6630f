package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

var _ = Describe("A cluster that others work on too", Ordered, Label("providers", "long"), func() {
	var (
		c             rolloutCluster
		first, second string
	)
	BeforeAll(func(ctx context.Context) {
		c = newRolloutCluster(ctx, "neighbours", lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 1}, {Name: "b", Replicas: 1}}}, oneNodeAtATime())
		first, second = must(c.NodeNames(ctx, "a"))[0], must(c.NodeNames(ctx, "b"))[0]
	})

	It("counts a node that an admin has drained, and says so", func(ctx context.Context) {
		must(c.Kubectl(ctx, "drain", first))
		m := c.askFor(ctx, second)
		c.expectWaiting(ctx, second, v1alpha1.MaxUnavailableReason, HaveField("SlotHolders", ConsistOf(first)))
		admin := pluginUser{kubeconfig: c.Scenario.Kubeconfig}
		Expect(admin.run(ctx, 0, "why", second, "--namespace", c.Scenario.Namespace)).To(ContainSubstring(first))
		must(c.Kubectl(ctx, "uncordon", first))
		c.expectServed(ctx, m)
	})

	It("counts a Machine that is updated in place", func(ctx context.Context) {
		// These are what a MachineSet writes when an extension has agreed to the update.
		machine := must(c.MachineOf(ctx, first)).Name
		c.annotate(ctx, "machine", machine, runtimev1.PendingHooksAnnotation+"=UpdateMachine")
		c.annotate(ctx, "machine", machine, clusterv1.UpdateInProgressAnnotation+"=")
		Eventually(ctx, c.report).Should(haveGroupOfKind("MachineDeployment", withMessage(machine, "no hold or budget stops it")))
		m := c.askFor(ctx, second)
		c.expectWaiting(ctx, second, v1alpha1.MaxUnavailableReason, HaveField("SlotHolders", ConsistOf(first)))
		c.annotate(ctx, "machine", machine, clusterv1.UpdateInProgressAnnotation+"-")
		c.annotate(ctx, "machine", machine, runtimev1.PendingHooksAnnotation+"-")
		c.expectServed(ctx, m)
	})

	It("passes over a condition that another tool has forgotten", func(ctx context.Context) {
		Expect(c.Deploy(ctx, lab.App{Name: "web", On: []string{first}})).To(Succeed())
		drainedAt := func(t time.Time) {
			GinkgoHelper()
			patch := fmt.Appendf(nil, `{"status": {"conditions": [{"type": "Drained", "status": "True", "reason": "At%d", "lastTransitionTime": %q}]}}`,
				t.Unix(), t.UTC().Format(time.RFC3339))
			Expect(c.Client.Status().Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: first}}, client.RawPatch(types.StrategicMergePatchType, patch))).To(Succeed())
		}
		drainedAt(time.Now())
		Eventually(ctx, c.report).Should(beHeldForMaintenance(first))
		Eventually(ctx, c.MachineOf).WithArguments(first).Should(beKeptFromRemediation())

		drainedAt(time.Now().AddDate(0, -1, 0))
		Eventually(ctx, c.report).Should(beObservedAndFree())
		Eventually(ctx, c.MachineOf).WithArguments(first).ShouldNot(beKeptFromRemediation())
		c.expectServed(ctx, c.askFor(ctx, second))

		By("giving that node back after a maintenance of drydock's")
		c.expectServed(ctx, c.askFor(ctx, first))
		Eventually(ctx, c.report).Should(beObservedAndFree())
	})

	It("goes on with a drain while the kubeconfig's credentials expire and are renewed", func(ctx context.Context) {
		Expect(c.Deploy(ctx, lab.App{Name: "db", On: []string{first}, MinAvailable: "1"})).To(Succeed())
		m := c.askFor(ctx, first)
		Eventually(ctx, c.drainOf(first)).Should(HaveField("Status.Blockers", Not(BeEmpty())))
		observed := func() *metav1.Condition {
			return meta.FindStatusCondition(must(c.report(ctx)).Status.Conditions, v1alpha1.ObservedCondition)
		}
		drain, before := must(c.drainOf(first)(ctx)), observed()

		c.Proxy.Reset()
		Expect(c.RotateCredentials(ctx)).To(Succeed())
		Eventually(ctx, c.Proxy.Requests).WithArguments(proxy.Match{UserAgent: "drydock"}).Should(ContainElements(
			HaveField("Status", http.StatusUnauthorized), And(HaveField("Path", "/version"), HaveField("Status", http.StatusOK))), "a probe has the new credentials")
		Expect(c.drainOf(first)(ctx)).To(HaveField("Spec", drain.Spec))
		must(c.Kubectl(ctx, "delete", "poddisruptionbudget", "db"))
		c.expectServed(ctx, m)
		Expect(observed()).To(Equal(before))
	})

	It("taints no deferred group, leaves the autoscaler a node to add, and runs maintenance", func(ctx context.Context) {
		rules := oneNodeAtATime()
		rules.Rollout.OutdatedNodes = v1alpha1.OutdatedNoSchedule
		c.setRules(ctx, rules)
		recorder := must(c.Record(ctx))
		Expect(c.Update(ctx, func(cluster *clusterv1.Cluster) {
			cluster.Spec.Topology.Workers.MachineDeployments[1].Metadata.Annotations = map[string]string{clusterv1.ClusterTopologyDeferUpgradeAnnotation: ""}
		})).To(Succeed())
		c.PauseProvider(true)
		Expect(c.Upgrade(ctx, lab.NextVersion)).To(Succeed())
		Eventually(ctx, c.Node).WithArguments(first).Should(beOutdated(corev1.TaintEffectNoSchedule))

		// This is how the autoscaler makes its template for new nodes from a running one, when it has no flags.
		template := slices.DeleteFunc(must(c.Node(ctx, first)).Spec.Taints, func(t corev1.Taint) bool {
			return strings.HasPrefix(t.Key, "status-taint.cluster-autoscaler.kubernetes.io/")
		})
		Expect(template).To(HaveEach(HaveField("Effect", corev1.TaintEffectPreferNoSchedule)))

		c.PauseProvider(false)
		Eventually(ctx, c.Nodes).WithArguments("a").WithTimeout(rolloutTimeout).Should(ConsistOf(HaveField("Status.NodeInfo.KubeletVersion", lab.NextVersion)))
		c.expectServed(ctx, c.askFor(ctx, second))
		Expect(recorder.EverTainted(v1alpha1.OutdatedTaint)).To(ConsistOf(first))
		Expect(c.report(ctx)).To(haveGroupOfKind("MachineDeployment", withMessage("defers its upgrade")))
	})
})
