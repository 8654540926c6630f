package e2e_test

import (
	"context"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

var _ = Describe("An empty node that may not be switched off yet", Label("drain"), Ordered, ContinueOnFailure, func() {
	var site *drainSite
	blockedBy := func(cause v1alpha1.BlockerCause, parts ...string) types.GomegaMatcher {
		return HaveField("Status.Blockers", ContainElement(And(HaveField("Cause", cause), withMessage(parts...))))
	}
	expectNotDrained := func(ctx context.Context, m *v1alpha1.NodeMaintenance, blocked types.GomegaMatcher) {
		GinkgoHelper()
		Eventually(ctx, site.nodeDrain).Should(Or(blocked, drainDone()))
		Consistently(ctx, func(g Gomega) {
			g.Expect(site.nodeDrain(ctx)).NotTo(drainDone())
			g.Expect(fetch(site.Scenario.Client, m)(ctx)).NotTo(drainDone())
			g.Expect(site.Node(ctx, site.node)).NotTo(haveCondition("Drained", metav1.ConditionTrue))
		}).Should(Succeed())
	}

	BeforeAll(func(ctx context.Context) {
		site = newDrainSite(ctx, newScenario(ctx, "power-off"), 1)
		Eventually(ctx, site.Machines).Should(HaveEach(haveOurHooks()))
	})

	It("is not Drained until its Machine is kept from remediation", func(ctx context.Context) {
		lift := site.Scenario.Drydock.Proxy.Inject(proxy.Fault{Match: proxy.Match{Resource: "machines", Writes: true}, Status: http.StatusInternalServerError})
		defer lift()
		m := site.drain(ctx, v1alpha1.DrainOptions{})
		expectNotDrained(ctx, m, blockedBy(v1alpha1.BlockerNotShielded))
		Expect(site.MachineOf(ctx, site.node)).NotTo(beKeptFromRemediation())

		lift()
		Eventually(ctx, site.nodeDrain).Should(drainDone())
		Expect(site.MachineOf(ctx, site.node)).To(beKeptFromRemediation())
	})

	It("is not Drained until the volumes of the pods that left are detached", func(ctx context.Context) {
		data, journal := must(site.AttachVolume(ctx, "data", site.node)), must(site.AttachVolume(ctx, "journal", site.node))
		logs := must(site.AttachVolume(ctx, "logs", site.node))
		DeferCleanup(site.DetachVolume, logs)
		elsewhere := must(site.AttachVolume(ctx, "elsewhere", site.spare))
		site.deploy(ctx, lab.App{Name: "db", Kind: lab.StatefulSet, Edit: lab.Mount("data", "journal")}, lab.App{Name: "agent", Kind: lab.DaemonSet, Edit: lab.Mount("logs")})
		m := site.drain(ctx, v1alpha1.DrainOptions{})
		Eventually(ctx, site.left).Should(ConsistOf(HavePrefix("agent")))
		expectNotDrained(ctx, m, blockedBy(v1alpha1.BlockerVolumeAttached, data.Name))
		Expect(site.nodeDrain(ctx)).To(And(HaveField("Status.Phase", v1alpha1.NodeDraining),
			Not(blockedBy(v1alpha1.BlockerVolumeAttached, logs.Name)), Not(blockedBy(v1alpha1.BlockerVolumeAttached, elsewhere.Name))))

		By("detaching one while drydock is down, which then has never seen the pod")
		site.Scenario.Drydock.Kill()
		Expect(site.DetachVolume(ctx, data)).To(Succeed())
		Expect(site.Scenario.Drydock.Start(ctx)).To(Succeed())
		expectNotDrained(ctx, m, And(blockedBy(v1alpha1.BlockerVolumeAttached, journal.Name), Not(blockedBy(v1alpha1.BlockerVolumeAttached, data.Name))))

		By("removing the other attachment, and leaving that of the pod that stays")
		Expect(site.Client.Delete(ctx, journal)).To(Succeed())
		Eventually(ctx, fetch(site.Scenario.Client, m)).Should(drainDone())
	})

	It("stops waiting for a volume when its kubelet dies", func(ctx context.Context) {
		queue := must(site.AttachVolume(ctx, "queue", site.node))
		site.deploy(ctx, lab.App{Name: "queue", Kind: lab.StatefulSet, Edit: lab.Mount("queue")})
		m := site.drain(ctx, v1alpha1.DrainOptions{})
		expectNotDrained(ctx, m, blockedBy(v1alpha1.BlockerVolumeAttached, queue.Name))

		Expect(site.SetNode(ctx, site.node, kubelet.Unreachable)).To(Succeed())
		DeferCleanup(site.SetNode, site.node, kubelet.Healthy)
		Eventually(ctx, fetch(site.Scenario.Client, m)).Should(drainDone())
		Expect(fetch(site.Client, queue)(ctx)).To(HaveField("Status.Attached", true))
	})
})
