package e2e_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/text"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

var _ = Describe("An application team", Label("drain"), Ordered, ContinueOnFailure, func() {
	var site *drainSite
	podWatches := proxy.Match{UserAgent: "drydock", Verb: "watch", Resource: "pods"}
	notNow := func(t *corev1.PodTemplateSpec) {
		t.Annotations[v1alpha1.DoNotDisruptAnnotation] = "a backup is running"
	}

	BeforeAll(func(ctx context.Context) {
		scenario := newBareScenario(ctx, "teams")
		must(scenario.StartDrydock(ctx, lab.DrydockOptions{Flags: []string{"--node-watches=0"}}))
		site = newDrainSite(ctx, scenario, 2)
		must(scenario.Apply(ctx, `{apiVersion: drydock.dev/v1alpha1, kind: MaintenancePolicy, metadata: {name: one},
  spec: {clusterSelector: {}, budgets: [{maxDraining: 1}]}}`))
	})

	It("hears once that a drain is planned, that it blocks it, and that its pod has gone, across a restart", func(ctx context.Context) {
		second := site.nodes[1]
		site.deploy(ctx, lab.App{Name: "debug", Kind: lab.BarePods}, lab.App{Name: "db", MinAvailable: "1"}, lab.App{Name: "early", Replicas: 2},
			lab.App{Name: "web", On: []string{second}})
		site.drain(ctx, v1alpha1.DrainOptions{})
		Eventually(ctx, site.nodeDrain).Should(And(drainBlocked(), HaveField("Status.Evictions", int32(2))))
		site.drain(ctx, v1alpha1.DrainOptions{}, second)
		planned := Equal(fmt.Sprintf("DrainPlanned: Node %s waits for its turn to be drained. This pod will then be evicted, as its PodDisruptionBudget allows", second))
		Eventually(ctx, site.podEvents).WithArguments("web-0").Should(ConsistOf(planned))
		Expect(site.Proxy.Requests(podWatches)).To(HaveLen(1), "only the node that drains is watched")

		site.Scenario.Drydock.Kill()
		Expect(site.Scenario.Drydock.Start(ctx)).To(Succeed())
		site.force(ctx, "db-0")
		Eventually(ctx, site.podEvents).WithArguments("db-0").Should(ContainElement(HavePrefix("DeletedByDrain: ")))
		must(site.Kubectl(ctx, "annotate", "pod", "debug-0", "cluster-autoscaler.kubernetes.io/safe-to-evict=true"))
		Eventually(ctx, site.nodeDrain).Should(drainDone())
		Expect(must(site.nodeDrain(ctx)).Status).To(And(HaveField("Evictions", int32(3)), HaveField("ForcedPods", site.sample("db-0"))))
		Eventually(ctx, site.podEvents).WithArguments("debug-0").Should(ConsistOf(MatchRegexp("^DrainBlocked: .*safe-to-evict=true"), HavePrefix("EvictedByDrain: ")))
		Eventually(ctx, site.podEvents).WithArguments("web-0").Should(ConsistOf(planned, HavePrefix("EvictedByDrain: ")))
	})

	It("holds up no drain when its Events cannot be recorded", func(ctx context.Context) {
		site.deploy(ctx, lab.App{Name: "deaf", Replicas: 3})
		DeferCleanup(site.Proxy.Inject(proxy.Fault{Match: proxy.Match{UserAgent: "drydock", Resource: "events"}, Hang: true}))
		site.drain(ctx, v1alpha1.DrainOptions{})
		Eventually(ctx, site.nodeDrain).Should(And(drainDone(), HaveField("Status.Evictions", int32(3))))
		Expect(site.Proxy.Requests(proxy.Match{UserAgent: "drydock", Resource: "events"})).To(ConsistOf(HaveField("Status", 0)))
	})

	It("hears of a scheduled maintenance, with its time", func(ctx context.Context) {
		site.deploy(ctx, lab.App{Name: "shop"})
		from := text.Time(time.Now().Add(48 * time.Hour))
		must(site.Scenario.Apply(ctx, fmt.Sprintf(`{apiVersion: drydock.dev/v1alpha1, kind: NodeMaintenance, metadata: {name: firmware},
  spec: {clusterName: %s, nodeNames: [%s], stage: Drain, schedule: {from: %q}}}`, site.Name, site.node, from)))
		DeferCleanup(func(ctx context.Context) {
			must(site.Scenario.Kubectl(ctx, "delete", "nodemaintenances.drydock.dev", "firmware"))
		})
		Eventually(ctx, site.podEvents).WithArguments("shop-0").Should(ConsistOf(And(HavePrefix("DrainPlanned: "), ContainSubstring(from), Not(ContainSubstring("firmware")))))
		Expect(site.Proxy.Requests(podWatches)).To(BeEmpty())
	})

	It("has its node passed over for do-not-disrupt until maxDelay ends, and is told when", func(ctx context.Context) {
		const delay = 20 * time.Second
		site.deploy(ctx, lab.App{Name: "backup", Edit: notNow})
		options := v1alpha1.DrainOptions{MaxDelay: v1alpha1.Duration(delay.String())}
		Expect(site.plan(ctx, options).DoNotDisrupt).To(site.sample("backup-0"))
		Expect(site.plan(ctx, v1alpha1.DrainOptions{}).DoNotDisrupt).To(BeZero())
		m := site.drain(ctx, options, site.nodes...)
		Eventually(ctx, site.nodeDrain).Should(And(HaveField("Status.DoNotDisrupt", site.sample("backup-0")), HaveField("Status.WaitingFor.Reason", v1alpha1.DoNotDisruptReason)))
		Expect(site.Node(ctx, site.node)).NotTo(beCordoned())

		Eventually(ctx, fetch(site.Scenario.Client, m)).Should(drainDone())
		last, other := must(site.nodeDrain(ctx)).Spec.Requests[0], must(site.drainOf(site.nodes[1])(ctx)).Spec.Requests[0]
		Expect(other.StartedAt.Time).To(BeTemporally("<", last.StartedAt.Time))
		Expect(last.StartedAt.Time).To(BeTemporally(">=", last.QueuedAt.Add(delay)))
		Expect(site.podEvents(ctx, "backup-0")).To(ContainElement(And(HavePrefix("DrainDelayed: "), ContainSubstring(text.Time(last.QueuedAt.Add(delay))))))
	})

	It("lets its node go by taking the annotation off, and the nodes that wait share one watch", func(ctx context.Context) {
		site.deploy(ctx, lab.App{Name: "batch", Replicas: 2, On: site.nodes, Edit: notNow})
		site.drain(ctx, v1alpha1.DrainOptions{MaxDelay: "1h"}, site.nodes...)
		for i, node := range site.nodes {
			Eventually(ctx, site.drainOf(node)).Should(HaveField("Status.DoNotDisrupt", site.sample(fmt.Sprint("batch-", i))))
		}
		Expect(site.Proxy.Requests(podWatches)).To(HaveLen(1))
		must(site.Kubectl(ctx, "annotate", "pod", "batch-0", v1alpha1.DoNotDisruptAnnotation+"-"))
		Eventually(ctx, site.nodeDrain).Should(And(drainDone(), HaveField("Status.DoNotDisrupt", BeZero())))
		Expect(site.Node(ctx, site.nodes[1])).NotTo(beCordoned())
	})
})
