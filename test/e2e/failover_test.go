package e2e_test

import (
	"context"
	"net/http"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimehooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/chaos"
	"github.com/capi-drydock/drydock/test/chaos/check"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

var _ = Describe("Two replicas", Ordered, Label("failover"), func() {
	var (
		scenario    *lab.Scenario
		cluster     *lab.Cluster
		checker     *check.Recorder
		nodes       []string
		maintenance *v1alpha1.NodeMaintenance
	)
	roles := func(ctx context.Context) (leader, follower *lab.Replica) {
		GinkgoHelper()
		replicas := scenario.Drydock.Replicas
		Eventually(ctx, func() (err error) {
			leader, err = chaos.Leader(ctx, replicas...)
			return err
		}).Should(Succeed())
		return leader, replicas[1-slices.Index(replicas, leader)]
	}
	ask := func(ctx context.Context, r *lab.Replica) (*runtimehooksv1.BeforeClusterUpgradeResponse, error) {
		response := &runtimehooksv1.BeforeClusterUpgradeResponse{}
		request := &runtimehooksv1.BeforeClusterUpgradeRequest{Cluster: clusterv1.Cluster{ObjectMeta: scenario.Meta(cluster.Name)}}
		return response, r.CallHook(ctx, "BeforeClusterUpgrade", request, response)
	}
	controlPlaneAt := func(version string) types.GomegaMatcher {
		return HaveField("Object", HaveKeyWithValue("spec", HaveKeyWithValue("version", version)))
	}
	drainOf := func(node string) func(context.Context) (*v1alpha1.NodeDrain, error) {
		return fetch(scenario.Client, &v1alpha1.NodeDrain{ObjectMeta: scenario.Meta(v1alpha1.NodeDrainName(cluster.Name, node))})
	}
	setStage := func(ctx context.Context, stage v1alpha1.Stage) {
		GinkgoHelper()
		Expect(lab.Update(ctx, scenario.Client, maintenance, func(m *v1alpha1.NodeMaintenance) { m.Spec.Stage = stage })).To(Succeed())
	}

	BeforeAll(func(ctx context.Context) {
		scenario = newBareScenario(ctx, "failover")
		must(scenario.StartDrydock(ctx, lab.DrydockOptions{Replicas: 2}))
		cluster = must(scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 2}, {Name: "b", Replicas: 2}}}))
		nodes = must(cluster.NodeNames(ctx, "a"))
		Expect(cluster.Deploy(ctx, lab.App{Name: "web", Replicas: 2, On: nodes, MinAvailable: "2"})).To(Succeed())
		recording, stop := context.WithCancel(context.WithoutCancel(ctx))
		DeferCleanup(stop)
		checker = must(chaos.Record(recording, cluster))
		Expect(scenario.Client.Create(ctx, &v1alpha1.MaintenancePolicy{ObjectMeta: scenario.Meta("defaults")})).To(Succeed())
		Eventually(ctx, cluster.Machines).Should(HaveEach(HaveField("Annotations", HaveKey(v1alpha1.PreDrainHookAnnotation))))
	})
	AfterEach(func() {
		limits := check.Limits{MaxDraining: 1, MaxUnavailable: 4, Patience: time.Minute}
		Expect(check.Judge(checker.Events(), time.Now(), limits)).To(HaveField("Violations", BeEmpty()))
	})

	It("both answer hooks, and both hold as soon as a maintenance exists", func(ctx context.Context) {
		for _, r := range scenario.Drydock.Replicas {
			Eventually(ctx, ask).WithArguments(r).Should(And(
				HaveField("Status", runtimehooksv1.ResponseStatusSuccess), HaveField("RetryAfterSeconds", BeZero())))
		}
		maintenance = &v1alpha1.NodeMaintenance{ObjectMeta: scenario.Meta("rewire"), Spec: v1alpha1.NodeMaintenanceSpec{
			ClusterName: cluster.Name, NodeNames: nodes, Stage: v1alpha1.StageDrain,
		}}
		Expect(scenario.Client.Create(ctx, maintenance)).To(Succeed())
		for _, r := range scenario.Drydock.Replicas {
			Expect(ask(ctx, r)).To(beHeld())
		}
	})

	It("lose nothing and let nothing through when the leader is killed during a drain and a hold", func(ctx context.Context) {
		By("having a drain blocked, a node queued, a Machine held and an upgrade held")
		Eventually(ctx, fetch(scenario.Client, maintenance)).Should(haveCondition(v1alpha1.BlockedCondition, metav1.ConditionTrue, withReason(v1alpha1.DrainBlockedReason)))
		if must(drainOf(nodes[0])(ctx)).Spec.Action != v1alpha1.ActionDrain {
			slices.Reverse(nodes)
		}
		started := must(drainOf(nodes[0])(ctx)).Spec
		Expect(cluster.ChangeTemplate(ctx, "b")).To(Succeed())
		heldMachine := ContainElement(And(HaveField("Annotations", HaveKey(v1alpha1.PreDrainHookAnnotation)),
			haveCondition(v1alpha1.CAPIDrainedCondition, metav1.ConditionFalse, withReason(v1alpha1.HeldReason))))
		Eventually(ctx, cluster.Machines).Should(heldMachine)
		Expect(cluster.Upgrade(ctx, lab.NextVersion)).To(Succeed())

		leader, follower := roles(ctx)
		leader.Kill()
		Expect(lab.Update(ctx, cluster.Client, &policyv1.PodDisruptionBudget{ObjectMeta: cluster.Meta("web")}, func(b *policyv1.PodDisruptionBudget) {
			b.Spec.MinAvailable = new(intstr.FromInt(1))
		})).To(Succeed())
		Eventually(ctx, func(ctx context.Context) (*v1alpha1.NodeMaintenance, error) {
			Expect(ask(ctx, follower)).To(beHeld())
			Expect(cluster.Node(ctx, nodes[0])).To(beCordoned())
			return fetch(scenario.Client, maintenance)(ctx)
		}).Should(haveCondition(v1alpha1.DrainedCondition, metav1.ConditionTrue))

		Expect(drainOf(nodes[0])(ctx)).To(HaveField("Spec", Equal(started)), "the drain goes on, and does not start again")
		Expect(cluster.Machines(ctx)).To(heldMachine)
		Expect(cluster.ControlPlane(ctx)).To(controlPlaneAt(lab.Version))
		Expect(leader.Start(ctx)).To(Succeed())
	})

	It("do not let a frozen leader write when it wakes after its lease", func(ctx context.Context) {
		leader, follower := roles(ctx)
		// Frozen during a renewal it would give up on waking, before it could try to write. They are 2 s apart.
		lastRenewal := func() proxy.Request {
			renewals := scenario.Drydock.Proxy.Requests(proxy.Match{Verb: "update", Resource: "leases"})
			return renewals[len(renewals)-1]
		}
		Eventually(ctx, lastRenewal).WithPolling(50 * time.Millisecond).Should(And(
			HaveField("Status", http.StatusOK), HaveField("Time", WithTransform(time.Since, BeNumerically("~", time.Second, time.Second/4)))))
		Expect(leader.Freeze()).To(Succeed())
		Eventually(ctx, chaos.Leader).WithArguments(follower).Should(BeIdenticalTo(follower))

		By("leaving it work to do, and nobody else who could write")
		follower.Kill()
		setStage(ctx, v1alpha1.StageComplete)
		Expect(cluster.UpdateNode(ctx, nodes[0], check.Taint.Put)).To(Succeed())
		logged, woke := len(leader.Log()), time.Now()
		Expect(leader.Thaw()).To(Succeed())
		Eventually(ctx, leader.PID).Should(BeZero(), "it must give up")

		Expect(leader.Log()[logged:]).To(ContainSubstring("does not hold a current leader lease"), "it must have tried")
		writes := proxy.Match{UserAgent: "drydock", Writes: true}
		Expect(slices.DeleteFunc(slices.Concat(scenario.Drydock.Proxy.Requests(writes), cluster.Proxy.Requests(writes)), func(r proxy.Request) bool {
			return r.Time.Before(woke) || r.Resource == "leases"
		})).To(BeEmpty())
		Expect(cluster.ControlPlane(ctx)).To(controlPlaneAt(lab.Version))

		By("going on once there is a leader again")
		Expect(follower.Start(ctx)).To(Succeed())
		Eventually(ctx, cluster.ControlPlane).Should(controlPlaneAt(lab.NextVersion))
	})
})
