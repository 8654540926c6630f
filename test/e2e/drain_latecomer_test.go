package e2e_test

import (
	"context"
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

// whileFrozen runs f while drydock stands still. No budget protects a pod that has yet to start, so a pod
// must land this way to be under one when drydock sees it.
func whileFrozen(d *lab.Drydock, f func()) {
	GinkgoHelper()
	Expect(d.Freeze()).To(Succeed())
	defer func() { Expect(d.Thaw()).To(Succeed()) }()
	f()
}

var _ = Describe("A pod that arrives late", Label("drain"), func() {
	Context("on a node that has been Drained for longer than its timeout", Ordered, ContinueOnFailure, func() {
		const timeout = 10 * time.Second
		var (
			site                  *drainSite
			desk                  maintenanceDesk
			impatient             *v1alpha1.NodeMaintenance
			forced, givenUp, next string
			// timesOut is the earliest end of a whole timeout. Stored times are cut to the second.
			timesOut time.Time
		)

		BeforeAll(func(ctx context.Context) {
			site = newDrainSite(ctx, newScenario(ctx, "latecomer"), 2)
			desk = maintenanceDesk{site.Scenario, site.Cluster}
			forced, givenUp, next = site.nodes[0], site.nodes[1], site.spare
			forceful := desk.file(ctx, "forceful", v1alpha1.NodeMaintenanceSpec{
				NodeNames: []string{forced}, Drain: v1alpha1.DrainOptions{Timeout: v1alpha1.Duration(timeout.String()), OnTimeout: v1alpha1.TimeoutForce},
			})
			impatient = desk.file(ctx, "impatient", v1alpha1.NodeMaintenanceSpec{
				NodeNames: []string{givenUp, next}, MaxUnavailable: new(intstr.FromInt32(1)),
				Drain: v1alpha1.DrainOptions{Timeout: v1alpha1.Duration(timeout.String()), OnTimeout: v1alpha1.TimeoutGiveUp},
			})
			oneWaits := HaveField("Status.Counts", v1alpha1.NodeCounts{Selected: 2, Drained: 1, Pending: 1})
			desk.await(ctx, forceful, maintenanceDrained())
			desk.await(ctx, impatient, oneWaits)
			Consistently(ctx, fetch(site.Scenario.Client, impatient)).WithTimeout(timeout).Should(oneWaits, "a drain that has finished does not time out")

			whileFrozen(site.Scenario.Drydock, func() {
				// The replacement of the forced pod would block the next node.
				fitsNowhere := func(t *corev1.PodTemplateSpec) { t.Spec.NodeSelector = map[string]string{"capacity": "none"} }
				site.deploy(ctx, lab.App{Name: "forced", MaxUnavailable: "0", On: []string{forced}, Edit: fitsNowhere},
					lab.App{Name: "spared", MaxUnavailable: "0", On: []string{givenUp}})
				timesOut = time.Now().Add(timeout - time.Second)
			})
		})

		It("gets a whole timeout before GiveUp, which gives the node back and its slot to the next", func(ctx context.Context) {
			Eventually(ctx, site.Node).WithArguments(givenUp).ShouldNot(beCordoned())
			Expect(time.Now()).To(BeTemporally(">=", timesOut))
			desk.await(ctx, impatient, HaveField("Status.Counts", v1alpha1.NodeCounts{Selected: 2, Drained: 1, GaveUp: 1}))
			Expect(site.drainOf(next)(ctx)).To(drainDone())
			Expect(site.recorder.Removals("spared")).To(BeEmpty())
		})

		It("gets a whole timeout before Force", func(ctx context.Context) {
			Eventually(ctx, site.recorder.Removals).WithArguments("forced").ShouldNot(BeEmpty())
			Expect(site.recorder.Removals("forced")).To(ConsistOf(And(HaveField("Evicted", false), HaveField("Time", BeTemporally(">=", timesOut)))))
			Eventually(ctx, site.drainOf(forced)).Should(drainDone())
		})
	})

	Context("under a name that was forced", Ordered, ContinueOnFailure, func() {
		var site *drainSite
		db := lab.App{Name: "db", Kind: lab.StatefulSet, MinAvailable: "1"}
		forcesNothing := HaveField("Annotations", Not(HaveKeyWithValue(v1alpha1.ForcePodsAnnotation, ContainSubstring("db-0"))))
		drainAndForce := func(ctx context.Context, app lab.App) {
			GinkgoHelper()
			site.deploy(ctx, app)
			site.drain(ctx, v1alpha1.DrainOptions{})
			Eventually(ctx, site.nodeDrain).Should(site.blocker("db-0", v1alpha1.BlockerBudgetNeverAllows))
			site.force(ctx, "db-0")
			Eventually(ctx, site.recorder.Removals).Should(ConsistOf(HaveField("Evicted", false)))
		}
		newPod := func(ctx context.Context) {
			GinkgoHelper()
			Eventually(ctx, site.sweep).MustPassRepeatedly(2).Should(BeEmpty())
			site.deploy(ctx, db)
		}
		expectSpared := func(ctx context.Context) {
			GinkgoHelper()
			Eventually(ctx, func(g Gomega) {
				if removals := site.recorder.Removals(); len(removals) > 0 {
					StopTrying("the new pod was removed").Attach("removals", removals).Now()
				}
				g.Expect(site.nodeDrain(ctx)).To(And(site.blocker("db-0", v1alpha1.BlockerBudgetNeverAllows), forcesNothing))
			}).Should(Succeed())
			Consistently(ctx, site.recorder.Removals).Should(BeEmpty())
		}

		BeforeAll(func(ctx context.Context) {
			site = newDrainSite(ctx, newScenario(ctx, "forced-name"), 1)
		})

		It("keeps its budget, until it is forced itself", func(ctx context.Context) {
			drainAndForce(ctx, db)
			Eventually(ctx, site.nodeDrain).Should(drainDone())
			whileFrozen(site.Scenario.Drydock, func() { newPod(ctx) })
			expectSpared(ctx)

			site.force(ctx, "db-0")
			Eventually(ctx, site.nodeDrain).Should(And(drainDone(), forcesNothing))
			Expect(site.recorder.Removals()).To(ConsistOf(HaveField("Evicted", false)))
		})

		It("keeps its budget if it took the forced pod's name while drydock was down", func(ctx context.Context) {
			slow := db
			slow.Behavior, slow.Edit = kubelet.SlowStop, drainGrace(600)
			drainAndForce(ctx, slow)
			site.Scenario.Drydock.Kill()
			newPod(ctx)
			Expect(site.Scenario.Drydock.Start(ctx)).To(Succeed())
			expectSpared(ctx)
		})

		It("keeps its budget if there was no such pod to force", func(ctx context.Context) {
			site.drain(ctx, v1alpha1.DrainOptions{})
			Eventually(ctx, site.nodeDrain).Should(drainDone())
			site.force(ctx, "db-0")
			Eventually(ctx, site.nodeDrain).Should(forcesNothing)
			whileFrozen(site.Scenario.Drydock, func() { newPod(ctx) })
			expectSpared(ctx)
		})
	})

	It("keeps a Machine at pre-terminate, though drydock's watch has yet to show it", Label("machine"), func(ctx context.Context) {
		const theirs, probe = clusterv1.PreDrainDeleteHookAnnotationPrefix + "/storage", clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/probe"
		c := newRolloutCluster(ctx, "stale-pods", lab.ClusterSpec{NoClusterClass: true, Groups: []lab.Group{{Name: "a", Replicas: 1}}},
			v1alpha1.MaintenanceRules{Drain: v1alpha1.DrainOptions{Jobs: v1alpha1.JobsWait}})
		node := must(c.NodeNames(ctx))[0]
		machine := must(c.MachineOf(ctx, node))
		current := fetch(c.Scenario.Client, machine)
		atPreTerminate := func(parts ...string) OmegaMatcher {
			return haveCondition(clusterv1.MachineDeletingCondition, metav1.ConditionTrue,
				withReason(clusterv1.MachineDeletingWaitingForPreTerminateHookReason), withMessage(parts...))
		}

		By("finishing drydock's drain, while another owner keeps Cluster API at pre-drain")
		Expect(c.Deploy(ctx, lab.App{Name: "early", Kind: lab.Job, On: []string{node}})).To(Succeed())
		Expect(c.Scenario.Client.Delete(ctx, machine)).To(Succeed())
		Eventually(ctx, c.drainOf(node)).Should(HaveField("Status.Blockers", ConsistOf(HaveField("Pod", HaveSuffix("/early-0")))))
		c.annotate(ctx, "machine", machine.Name, theirs+"=storage")
		Expect(c.SetPod(ctx, "early-0", kubelet.Succeed)).To(Succeed())
		Eventually(ctx, current).Should(HaveField("Annotations", Not(HaveKey(v1alpha1.PreDrainHookAnnotation))))

		By("landing a pod after Cluster API's own drain")
		var resume func()
		whileFrozen(c.Scenario.Drydock, func() {
			c.annotate(ctx, "machine", machine.Name, theirs+"-")
			Eventually(ctx, current).Should(atPreTerminate())
			// Cluster API drains on every pass until its cache has caught up. Naming a later hook shows that it has.
			c.annotate(ctx, "machine", machine.Name, probe+"=spec")
			Eventually(ctx, current).Should(atPreTerminate(probe))
			resume = c.Proxy.StallWatches(proxy.Match{UserAgent: "drydock", Resource: "pods"})
			Expect(c.Deploy(ctx, lab.App{Name: "late", Kind: lab.Job, On: []string{node}})).To(Succeed())
			c.Proxy.Reset()
		})
		kept := HaveField("Annotations", HaveKey(v1alpha1.PreTerminateHookAnnotation))
		Eventually(ctx, func(g Gomega) {
			if !must(kept.Match(must(current(ctx)))) {
				StopTrying("the hook was released with the pod on the node").Now()
			}
			g.Expect(c.Proxy.Requests(proxy.Match{UserAgent: "drydock", Verb: "list", Resource: "pods"})).NotTo(BeEmpty())
		}).Should(Succeed())
		Consistently(ctx, current).Should(kept)

		resume()
		Eventually(ctx, c.drainOf(node)).Should(HaveField("Status.Blockers", ConsistOf(HaveField("Pod", HaveSuffix("/late-0")))))
		c.annotate(ctx, "machine", machine.Name, probe+"-")
		Expect(c.SetPod(ctx, "late-0", kubelet.Succeed)).To(Succeed())
		c.expectGone(ctx, machine)
	})
})
