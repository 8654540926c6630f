package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimehooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

var _ = Describe("An upgrade", Label("hold"), func() {
	Context("that a maintenance holds", Ordered, func() {
		var c rolloutCluster
		var maintenance *v1alpha1.NodeMaintenance
		var recorder *lab.Recorder
		var inService string
		replace := func(ctx context.Context, group string) {
			GinkgoHelper()
			failed := must(c.NodeNames(ctx, group))[0]
			Eventually(ctx, c.MachineOf).WithArguments(failed).Should(haveOurHooks())
			Expect(c.SetNode(ctx, failed, kubelet.Unreachable)).To(Succeed())
			Eventually(ctx, c.NodeNames).WithTimeout(rolloutTimeout).WithArguments(group).Should(And(HaveLen(1), Not(ContainElement(failed))))
		}
		BeforeAll(func(ctx context.Context) {
			c = newRolloutCluster(ctx, "held-heals", lab.ClusterSpec{HealthCheckSeconds: 1, Groups: []lab.Group{
				{Name: "a", Replicas: 1}, {Name: "b", Replicas: 1}, {Name: "c", Replicas: 1},
			}}, v1alpha1.MaintenanceRules{})
			inService = must(c.NodeNames(ctx, "b"))[0]
			Expect(c.Deploy(ctx, lab.App{Name: "web", On: []string{inService}})).To(Succeed())
			recorder = must(c.Record(ctx))
			maintenance = c.cordon(ctx, "rewire", must(c.NodeNames(ctx, "c"))[0])
		})

		It("waits at the first hook, says for what, and taints nothing", func(ctx context.Context) {
			Expect(c.Upgrade(ctx, lab.NextVersion)).To(Succeed())
			Eventually(ctx, c.Get).Should(beBlockedAt("BeforeClusterUpgrade", "NodeMaintenance rewire"))
			Eventually(ctx, c.Get).Should(haveCondition(v1alpha1.CAPIRolloutHeldCondition, metav1.ConditionTrue, withReason(v1alpha1.MaintenanceReason)))
		})

		It("says that an edit of the topology's replicas is stuck", func(ctx context.Context) {
			Expect(c.Scale(ctx, "b", 2)).To(Succeed())
			Eventually(ctx, c.report).Should(haveCondition(v1alpha1.ScaleBlockedCondition, metav1.ConditionTrue,
				withMessage("machineDeployments[b]", v1alpha1.SkipHoldUntilAnnotation)))
			Expect(c.Scale(ctx, "b", 1)).To(Succeed())
			Eventually(ctx, c.report).Should(haveCondition(v1alpha1.ScaleBlockedCondition, metav1.ConditionFalse))
		})

		It("moves to the next hook so that a failed worker is replaced", func(ctx context.Context) {
			replace(ctx, "a")
			Eventually(ctx, c.Get).Should(beBlockedAt("BeforeControlPlaneUpgrade", "NodeMaintenance rewire"))
			Expect(c.controlPlaneVersion(ctx)).To(Equal(lab.Version))
			Expect(recorder.EverTainted(v1alpha1.OutdatedTaint)).To(BeEmpty())
			Expect(recorder.Removals()).To(BeEmpty())
		})

		It("is held again before the workers, with all of them tainted", func(ctx context.Context) {
			c.PauseProvider(true)
			c.annotate(ctx, "cluster", c.Name, v1alpha1.SkipHoldUntilAnnotation+"="+time.Now().Add(time.Hour).Format(time.RFC3339))
			Eventually(ctx, c.controlPlaneVersion).Should(Equal(lab.NextVersion))
			c.annotate(ctx, "cluster", c.Name, v1alpha1.SkipHoldUntilAnnotation+"-")
			c.PauseProvider(false)
			Eventually(ctx, c.Get).Should(beBlockedAt("BeforeWorkersUpgrade", "NodeMaintenance rewire"))
			Eventually(ctx, c.Nodes).Should(HaveEach(haveTaint(v1alpha1.OutdatedTaint)))
		})

		It("moves on to pre-drain when a worker fails there, and still loses no healthy node", func(ctx context.Context) {
			replace(ctx, "a")
			Expect(c.heldMachine(ctx).Status.NodeRef.Name).To(Equal(inService))
			Expect(c.Node(ctx, inService)).NotTo(beCordoned())
			Expect(recorder.Removals()).To(BeEmpty())
		})

		It("says what is stuck when a pool fails whose turn has not come", func(ctx context.Context) {
			node := must(c.NodeNames(ctx, "c"))[0]
			c.hold(ctx)
			Expect(c.Scenario.Client.Delete(ctx, maintenance)).To(Succeed())
			Eventually(ctx, c.MachineOf).WithArguments(node).Should(HaveField("Annotations", Not(HaveKey(clusterv1.MachineSkipRemediationAnnotation))))
			Expect(c.SetNode(ctx, node, kubelet.Unreachable)).To(Succeed())
			Eventually(ctx, c.report).Should(haveCondition(v1alpha1.ScaleBlockedCondition, metav1.ConditionTrue,
				withMessage(must(c.MachineOf(ctx, node)).Name, v1alpha1.SkipHoldUntilAnnotation)))
		})

		It("finishes when the hold ends", func(ctx context.Context) {
			c.release(ctx)
			Eventually(ctx, c.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
			Expect(recorder.Evictions("web")).To(HaveLen(1))
		})
	})

	Context("under policies", Ordered, func() {
		var c rolloutCluster
		heldFor := func(reason string, parts ...string) OmegaMatcher {
			return haveCondition(v1alpha1.RolloutHeldCondition, metav1.ConditionTrue, withReason(reason), withMessage(parts...))
		}
		// The window opens at 08:00 in New York, three days from now.
		newYork, _ := time.LoadLocation("America/New_York")
		day := time.Now().In(newYork).AddDate(0, 0, 3)
		opening := time.Date(day.Year(), day.Month(), day.Day(), 8, 0, 0, 0, newYork)
		weekly := v1alpha1.MaintenanceRules{Windows: []v1alpha1.Window{
			{Schedule: fmt.Sprintf("0 8 * * %d", day.Weekday()), Duration: "2h", TimeZone: "America/New_York"},
		}}
		BeforeAll(func(ctx context.Context) {
			c = rolloutCluster{must(newScenario(ctx, "policies").NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 1}}}))}
		})

		It("is neither held nor changed while no policy selects its cluster", func(ctx context.Context) {
			other := &v1alpha1.MaintenancePolicy{ObjectMeta: c.Scenario.Meta("other"), Spec: v1alpha1.MaintenancePolicySpec{
				ClusterSelector: v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{"env": "other"}}, MaintenanceRules: weekly,
			}}
			Expect(c.Scenario.Client.Create(ctx, other)).To(Succeed())
			Eventually(ctx, fetch(c.Scenario.Client, other)).Should(And(
				haveCondition(v1alpha1.ValidCondition, metav1.ConditionTrue), HaveField("Status.ClusterCount", BeZero())))
			Expect(c.ask(ctx)).To(beLetThrough())
			Expect(c.Get(ctx)).To(haveNothingOfOurs())
			Expect(c.Machines(ctx)).To(HaveEach(haveNothingOfOurs()))
			Expect(c.Proxy.Requests(proxy.Match{UserAgent: "drydock"})).To(BeEmpty())
		})

		It("is only reported on in mode Observe", func(ctx context.Context) {
			policy := c.policy()
			policy.Spec.MaintenanceRules = weekly
			policy.Spec.Mode = v1alpha1.ModeObserve
			Expect(c.Scenario.Client.Create(ctx, policy)).To(Succeed())
			Eventually(ctx, c.report).Should(haveCondition(v1alpha1.RolloutHeldCondition, metav1.ConditionFalse,
				withReason(v1alpha1.ObserveOnlyReason), withMessage("would be held", "windows")))
			Expect(c.ask(ctx)).To(beLetThrough())
			Expect(c.Machines(ctx)).To(HaveEach(HaveField("Annotations", Not(HaveKey(ContainSubstring("drydock"))))))
		})

		It("is never let through on a stale view", func(ctx context.Context) {
			c.setRules(ctx, v1alpha1.MaintenanceRules{})
			Eventually(ctx, c.ask).Should(beLetThrough())

			By("starting a maintenance that drydock's cache cannot see")
			watch := proxy.Match{Verb: "watch", Resource: "nodemaintenances"}
			lift := c.Scenario.Drydock.Proxy.Inject(proxy.Fault{Match: watch, Hang: true})
			c.Scenario.Drydock.Proxy.CutWatches(watch)
			m := c.maintain(ctx, "unseen", v1alpha1.StageCordon, must(c.NodeNames(ctx))[0])
			Expect(c.ask(ctx)).To(beHeld())
			Expect(c.Scenario.Client.Delete(ctx, m)).To(Succeed())
			lift()
			Eventually(ctx, c.ask).Should(beLetThrough())

			By("restarting drydock while the workload cluster hangs")
			c.Scenario.Drydock.Kill()
			lift = c.Proxy.Inject(proxy.Fault{Match: proxy.Match{UserAgent: "drydock"}, Hang: true})
			Expect(c.Scenario.Drydock.Start(ctx)).To(Succeed())
			Expect(c.report(ctx)).To(haveCondition(v1alpha1.ObservedCondition, metav1.ConditionTrue), "the last leader's word")
			Expect(c.ask(ctx)).To(beHeld())

			By("overriding that, which needs no view")
			c.annotate(ctx, "cluster", c.Name, v1alpha1.SkipHoldUntilAnnotation+"="+time.Now().Add(time.Hour).Format(time.RFC3339))
			Expect(c.ask(ctx)).To(beLetThrough())
			c.annotate(ctx, "cluster", c.Name, v1alpha1.SkipHoldUntilAnnotation+"=tomorrow")
			Expect(c.ask(ctx)).To(beHeld())
			c.annotate(ctx, "cluster", c.Name, v1alpha1.SkipHoldUntilAnnotation+"-")
			lift()
			Eventually(ctx, c.ask).Should(beLetThrough())
		})

		It("tells an anonymous caller that it is held, and nothing of why", func(ctx context.Context) {
			c.annotate(ctx, "cluster", c.Name, v1alpha1.HoldAnnotation+"=breach in payments")
			m := c.maintain(ctx, "forensics", v1alpha1.StageCordon, must(c.NodeNames(ctx))[0])
			Eventually(ctx, c.Get).Should(haveCondition(v1alpha1.CAPIRolloutHeldCondition, metav1.ConditionTrue, withMessage("forensics", "breach in payments")))
			request := must(json.Marshal(&runtimehooksv1.BeforeClusterUpgradeRequest{Cluster: clusterv1.Cluster{ObjectMeta: c.Scenario.Meta(c.Name)}}))
			expectBareHolds := func() {
				GinkgoHelper()
				for _, hook := range []string{"BeforeClusterUpgrade", "BeforeControlPlaneUpgrade", "BeforeWorkersUpgrade"} {
					var answer runtimehooksv1.BeforeClusterUpgradeResponse
					Expect(c.Scenario.Drydock.CallHook(ctx, hook, json.RawMessage(request), &answer)).To(Succeed())
					Expect(answer).To(beHeld(), hook)
				}
			}
			expectBareHolds()

			By("drydock failing to read the management cluster")
			lift := c.Scenario.Drydock.Proxy.Inject(proxy.Fault{Match: proxy.Match{Verb: "list", Resource: "maintenancepolicies"}, Status: http.StatusInternalServerError})
			expectBareHolds()
			lift()
			c.annotate(ctx, "cluster", c.Name, v1alpha1.HoldAnnotation+"-")
			Expect(c.Scenario.Client.Delete(ctx, m)).To(Succeed())
			Eventually(ctx, c.ask).Should(beLetThrough())
		})

		It("gets an error for a malformed request", func(ctx context.Context) {
			for _, body := range []string{"", "{", "[]", "null", "{}", `{"cluster":{"metadata":{"name":"../x","namespace":"a"}}}`} {
				status, answer, err := c.Scenario.Drydock.PostHook(ctx, "BeforeClusterUpgrade", []byte(body))
				Expect(status, err).To(Equal(http.StatusOK))
				Expect(string(answer)).To(ContainSubstring(`"status":"Failure"`), body)
			}
		})

		It("is held outside a weekly window, and told the next opening", func(ctx context.Context) {
			c.setRules(ctx, weekly)
			Expect(c.Upgrade(ctx, lab.NextVersion)).To(Succeed())
			Eventually(ctx, c.Get).Should(beBlockedAt("BeforeClusterUpgrade", "outside the windows of MaintenancePolicy rules"))
			opensThen := HaveField("Status.NextOpening", HaveValue(HaveField("Time", BeTemporally("==", opening))))
			Eventually(ctx, c.report).Should(And(heldFor(v1alpha1.OutsideWindowReason, opening.UTC().Format(time.RFC3339)), opensThen))
			Eventually(ctx, fetch(c.Scenario.Client, c.policy())).Should(And(HaveField("Status.Clusters", ConsistOf(c.Name)), opensThen))
		})

		It("is held by a policy that cannot be read", func(ctx context.Context) {
			for problem, window := range map[string]v1alpha1.Window{
				"Mars/Olympus": {Schedule: "* * * * *", Duration: "2h", TimeZone: "Mars/Olympus"},
				"0 0 31 2,4 *": {Schedule: "0 0 31 2,4 *", Duration: "2h"},
			} {
				c.setRules(ctx, v1alpha1.MaintenanceRules{Windows: []v1alpha1.Window{window}})
				Expect(c.ask(ctx)).To(beHeld())
				Eventually(ctx, fetch(c.Scenario.Client, c.policy())).Should(
					haveCondition(v1alpha1.ValidCondition, metav1.ConditionFalse, withMessage("spec.windows[0]", problem)))
				Eventually(ctx, c.report).Should(heldFor(v1alpha1.InvalidPolicyReason, problem))
			}
		})

		It("is held by a freeze, as a maintenance is, and goes on by itself afterwards", func(ctx context.Context) {
			freezeFor := func(d time.Duration) {
				c.setRules(ctx, v1alpha1.MaintenanceRules{Freezes: []v1alpha1.Freeze{
					{From: metav1.NewTime(time.Now().Add(-time.Hour)), Until: metav1.NewTime(time.Now().Add(d)), Reason: "year end"},
				}})
			}
			freezeFor(time.Hour)
			Eventually(ctx, c.report).Should(heldFor(v1alpha1.FreezeReason, "year end"))
			node := must(c.NodeNames(ctx))[0]
			m := c.maintain(ctx, "urgent", v1alpha1.StageCordon, node)
			Eventually(ctx, c.drainOf(node)).Should(HaveField("Status.WaitingFor", HaveValue(withReason(v1alpha1.FreezeReason))))
			Expect(c.Node(ctx, node)).NotTo(beCordoned())
			c.annotate(ctx, "nodemaintenances.drydock.dev", m.Name, v1alpha1.SkipHoldUntilAnnotation+"="+time.Now().Add(time.Hour).Format(time.RFC3339))
			Eventually(ctx, c.Node).WithArguments(node).Should(beCordoned())
			Expect(c.Scenario.Client.Delete(ctx, m)).To(Succeed())

			Expect(c.controlPlaneVersion(ctx)).To(Equal(lab.Version))
			freezeFor(3 * time.Second)
			Eventually(ctx, c.controlPlaneVersion).Should(Equal(lab.NextVersion))
			Eventually(ctx, c.report).Should(haveCondition(v1alpha1.RolloutHeldCondition, metav1.ConditionFalse))
		})
	})
})
