package e2e_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimehooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

func inEnv(env string) v1alpha1.LabelSelector {
	return v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{"env": v1alpha1.LabelValue(env)}}
}

// newWaveClusters makes a cluster of one worker for each name, with its name as its env.
func newWaveClusters(ctx context.Context, scenario *lab.Scenario, spec lab.ClusterSpec, names ...string) (all []rolloutCluster) {
	GinkgoHelper()
	for _, name := range names {
		own := spec
		own.Name, own.Labels = name, labels.Merge(spec.Labels, labels.Set{"env": name})
		all = append(all, rolloutCluster{must(scenario.CreateCluster(ctx, own))})
	}
	for _, c := range all {
		Expect(c.WaitSettled(ctx)).To(Succeed())
	}
	return all
}

// setWavePolicy creates or changes a policy.
func setWavePolicy(ctx context.Context, scenario *lab.Scenario, name string, spec v1alpha1.MaintenancePolicySpec) *v1alpha1.MaintenancePolicy {
	GinkgoHelper()
	p := &v1alpha1.MaintenancePolicy{ObjectMeta: scenario.Meta(name), Spec: spec}
	Expect(client.IgnoreAlreadyExists(scenario.Client.Create(ctx, p))).To(Succeed())
	Expect(lab.Update(ctx, scenario.Client, p, func(p *v1alpha1.MaintenancePolicy) { p.Spec = spec })).To(Succeed())
	return p
}

func afterEnv(env, earlier string, soak v1alpha1.Duration) v1alpha1.MaintenancePolicySpec {
	spec := v1alpha1.MaintenancePolicySpec{ClusterSelector: inEnv(env)}
	spec.Rollout.After = &v1alpha1.Wave{ClusterSelector: inEnv(earlier), Soak: soak}
	return spec
}

var oneWorker = []lab.Group{{Name: "a", Replicas: 1}}

var _ = Describe("Production, in a wave after staging, with a new version", Label("waves"), Ordered, func() {
	var (
		scenario      *lab.Scenario
		staging, prod rolloutCluster
		policy        *v1alpha1.MaintenancePolicy
	)
	BeforeAll(func(ctx context.Context) {
		scenario = newScenario(ctx, "waves")
		all := newWaveClusters(ctx, scenario, lab.ClusterSpec{HealthCheckSeconds: 1, Groups: oneWorker}, "staging", "prod")
		staging, prod = all[0], all[1]
		staging.setLamp(ctx, "on")
		setWavePolicy(ctx, scenario, "staging", v1alpha1.MaintenancePolicySpec{
			ClusterSelector: inEnv("staging"), MaintenanceRules: v1alpha1.MaintenanceRules{Checks: []v1alpha1.Check{staging.lampCheck()}},
		})
		policy = setWavePolicy(ctx, scenario, "prod", afterEnv("prod", "staging", ""))
		Eventually(ctx, fetch(scenario.Client, policy)).Should(And(HaveField("Status.Wave", int32(2)), HaveField("Status.EarlierClusters", ConsistOf("staging"))))
	})

	It("waits if it is bumped first, though staging's old soak is over", func(ctx context.Context) {
		Expect(prod.Upgrade(ctx, lab.NextVersion)).To(Succeed())
		Eventually(ctx, prod.Get).Should(beBlockedAt("BeforeClusterUpgrade", "Cluster staging does not run "+lab.NextVersion))
		Expect(prod.report(ctx)).To(HaveField("Status.Holds", ConsistOf(And(withReason(v1alpha1.WaitingForWaveReason), HaveField("Clusters", ConsistOf("staging"))))))
	})

	It("has a failed node replaced meanwhile", func(ctx context.Context) {
		failed := must(prod.NodeNames(ctx))[0]
		Expect(prod.SetNode(ctx, failed, kubelet.Unreachable)).To(Succeed())
		Eventually(ctx, prod.NodeNames).WithTimeout(rolloutTimeout).Should(And(HaveLen(1), Not(ContainElement(failed))))
		Expect(prod.controlPlaneVersion(ctx)).To(Equal(lab.Version))
	})

	It("holds and says why, under a wave that is wrong", func(ctx context.Context) {
		for earlier, why := range map[string]string{"nowhere": "selects no cluster", "prod": "its own policy"} {
			setWavePolicy(ctx, scenario, "prod", afterEnv("prod", earlier, ""))
			Eventually(ctx, prod.report).Should(beHeldFor(v1alpha1.WaitingForWaveReason, why))
			Eventually(ctx, fetch(scenario.Client, policy)).Should(
				haveCondition(v1alpha1.ValidCondition, metav1.ConditionFalse, withReason(v1alpha1.InvalidWaveReason), withMessage(why)))
		}
		setWavePolicy(ctx, scenario, "prod", afterEnv("prod", "staging", "24h"))
		back := setWavePolicy(ctx, scenario, "back", afterEnv("staging", "prod", ""))
		Eventually(ctx, prod.report).Should(beHeldFor(v1alpha1.WaitingForWaveReason, "cycle"))
		Expect(scenario.Client.Delete(ctx, back)).To(Succeed())
		Expect(prod.controlPlaneVersion(ctx)).To(Equal(lab.Version))
	})

	It("keeps staging's soak over a pause, a restart and the loss of all status", func(ctx context.Context) {
		Expect(staging.Upgrade(ctx, "v1.34.1")).To(Succeed())
		Eventually(ctx, staging.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
		until := prod.heldUntil(ctx, v1alpha1.WaitingForWaveReason)
		Expect(until).To(BeTemporally(">", time.Now().Add(23*time.Hour)))

		Expect(staging.Update(ctx, func(c *clusterv1.Cluster) { c.Spec.Paused = new(true) })).To(Succeed())
		Eventually(ctx, prod.report).Should(beHeldFor(v1alpha1.WaitingForWaveReason, "Cluster staging is paused"))
		scenario.Drydock.Kill()
		for _, c := range []rolloutCluster{staging, prod} {
			report := must(c.report(ctx))
			report.Status = v1alpha1.ClusterMaintenanceStatus{}
			Expect(scenario.Client.Status().Update(ctx, report)).To(Succeed())
		}
		Expect(scenario.Drydock.Start(ctx)).To(Succeed())
		Expect(staging.Update(ctx, func(c *clusterv1.Cluster) { c.Spec.Paused = nil })).To(Succeed())
		Expect(prod.heldUntil(ctx, v1alpha1.WaitingForWaveReason)).To(BeTemporally("==", until))
	})

	It("waits for staging's check, and then goes, since staging is at a later version", func(ctx context.Context) {
		staging.setLamp(ctx, "off")
		Eventually(ctx, prod.report).Should(beHeldFor(v1alpha1.WaitingForWaveReason, "Cluster staging does not pass its checks"))
		setWavePolicy(ctx, scenario, "prod", afterEnv("prod", "staging", "2s"))
		Consistently(ctx, prod.controlPlaneVersion).Should(Equal(lab.Version))
		staging.setLamp(ctx, "on")
		Eventually(ctx, prod.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
		Eventually(ctx, prod.report).Should(HaveField("Status.History", ConsistOf(HaveField("Holds", ContainElement(withReason(v1alpha1.WaitingForWaveReason))))))
	})
})

var _ = Describe("Production, in a wave after staging, with no new version", Label("waves", "long"), func() {
	begin := func(ctx context.Context, name string) (staging, prod rolloutCluster, recorder *lab.Recorder) {
		scenario := newScenario(ctx, name)
		all := newWaveClusters(ctx, scenario, lab.ClusterSpec{Groups: oneWorker}, "staging", "prod")
		setWavePolicy(ctx, scenario, "prod", afterEnv("prod", "staging", "2s"))
		Eventually(ctx, all[1].Machines).Should(HaveEach(haveOurHooks()))
		Eventually(ctx, all[0].report).Should(haveCondition(v1alpha1.ObservedCondition, metav1.ConditionTrue))
		return all[0], all[1], must(all[1].Record(ctx))
	}
	expectUntouched := func(recorder *lab.Recorder) {
		GinkgoHelper()
		Expect(recorder.EverTainted(v1alpha1.OutdatedTaint)).To(BeEmpty())
		Expect(recorder.MaxCordoned()).To(BeZero())
	}

	It("is neither drained nor tainted before staging has rolled, if a new image reaches it first", func(ctx context.Context) {
		staging, prod, recorder := begin(ctx, "waves-image")
		Expect(prod.ChangeTemplate(ctx)).To(Succeed())
		Eventually(ctx, prod.report).Should(beHeldFor(v1alpha1.WaitingForWaveReason, "on its way to the earlier clusters"))
		Expect(staging.ChangeTemplate(ctx)).To(Succeed())
		Eventually(ctx, staging.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
		expectUntouched(recorder)
		Eventually(ctx, prod.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
	})

	It("waits after a rebase until staging runs that class", func(ctx context.Context) {
		staging, prod, recorder := begin(ctx, "waves-rebase")
		class := must(fetch(prod.Scenario.Client, &clusterv1.ClusterClass{ObjectMeta: prod.Scenario.Meta(prod.Name)})(ctx))
		next := &clusterv1.ClusterClass{ObjectMeta: prod.Scenario.Meta("next"), Spec: class.Spec}
		Expect(prod.Scenario.Client.Create(ctx, next)).To(Succeed())
		rebase := func(c rolloutCluster) {
			Eventually(ctx, c.Update).WithArguments(func(c *clusterv1.Cluster) { c.Spec.Topology.ClassRef.Name = next.Name }).Should(Succeed())
			Eventually(ctx, c.ChangeTemplate).Should(Succeed())
		}
		rebase(prod)
		Expect(prod.heldMachine(ctx)).To(haveCondition(v1alpha1.CAPIRolloutHeldCondition, metav1.ConditionTrue, withMessage("does not run ClusterClass next")))
		expectUntouched(recorder)
		rebase(staging)
		Eventually(ctx, prod.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
		Expect(staging.Settled(ctx)).To(Succeed())
	})
})

var _ = Describe("A fleet under maxClusters", Label("waves"), func() {
	It("passes a frozen cluster over, and keeps to the limit with 50 hooks at once, two replicas and a killed leader", func(ctx context.Context) {
		scenario := newBareScenario(ctx, "max-clusters")
		drydock := must(scenario.StartDrydock(ctx, lab.DrydockOptions{Replicas: 2}))
		all := newWaveClusters(ctx, scenario, lab.ClusterSpec{}, "a", "b", "c", "d", "e")
		limit := func(value int32) {
			spec := v1alpha1.MaintenancePolicySpec{}
			spec.Rollout.MaxClusters = new(intstr.FromInt32(value))
			setWavePolicy(ctx, scenario, "limit", spec)
		}
		limit(0)
		freeze := v1alpha1.MaintenancePolicySpec{ClusterSelector: inEnv("a")}
		freeze.Freezes = []v1alpha1.Freeze{{From: metav1.NewTime(time.Now().Add(-time.Hour)), Until: metav1.NewTime(time.Now().Add(time.Hour))}}
		setWavePolicy(ctx, scenario, "freeze", freeze)
		for _, c := range all {
			c.PauseProvider(true)
			Expect(c.Upgrade(ctx, lab.NextVersion)).To(Succeed())
		}
		Eventually(ctx, all[1].report).Should(beHeldFor(v1alpha1.MaxClustersReason, "lets no cluster begin"))

		// passed has each cluster that any hook has let through, or that Cluster API has begun to upgrade.
		var mu sync.Mutex
		passed := sets.New[string]()
		ask := func(ctx context.Context) (sets.Set[string], error) {
			var calls errgroup.Group
			for i := range 50 {
				calls.Go(func() error {
					c, response := all[i%len(all)], &runtimehooksv1.BeforeClusterUpgradeResponse{}
					request := &runtimehooksv1.BeforeClusterUpgradeRequest{Cluster: clusterv1.Cluster{ObjectMeta: scenario.Meta(c.Name)}, FromKubernetesVersion: lab.Version}
					answered := drydock.Replicas[i%2].CallHook(ctx, "BeforeClusterUpgrade", request, response) == nil
					version, err := c.controlPlaneVersion(ctx)
					mu.Lock()
					defer mu.Unlock()
					if answered && response.RetryAfterSeconds == 0 || version == lab.NextVersion {
						passed.Insert(c.Name)
					}
					return err
				})
			}
			return passed, calls.Wait()
		}
		limit(1)
		Eventually(ctx, ask).Should(HaveLen(1))
		first := all[slices.IndexFunc(all, func(c rolloutCluster) bool { return passed.Has(c.Name) })]
		Expect(first.Name).NotTo(Equal("a"))

		term := must(first.report(ctx)).Status.ObservedBy
		drydock.Replicas[slices.IndexFunc(drydock.Replicas, func(r *lab.Replica) bool { return strings.Contains(r.Log(), "has a slot under maxClusters") })].Kill()
		for _, c := range all {
			Eventually(ctx, c.report).ShouldNot(HaveField("Status.ObservedBy", term))
		}
		Consistently(ctx, ask).Should(HaveLen(1))
		waiting := all[slices.IndexFunc(all, func(c rolloutCluster) bool { return c.Name != "a" && c.Name != first.Name })]
		Expect(waiting.report(ctx)).To(HaveField("Status.Holds", ConsistOf(HaveField("Clusters", ConsistOf(first.Name)))))

		first.PauseProvider(false)
		Eventually(ctx, ask).Should(HaveLen(2))
		Consistently(ctx, ask).Should(And(HaveLen(2), Not(HaveKey("a"))))
	})
})

// Its drydock sees every namespace, and so would answer for the other specs' objects that belong to no cluster.
var _ = Describe("A fleet-wide policy", Label("waves"), Serial, func() {
	It("orders clusters across namespaces and names none to another, while a tenant's policy stays at home", func(ctx context.Context) {
		// The tenant comes first, so that it outlasts drydock.
		tenant, fleet := newBareScenario(ctx, "fleet-tenant"), newBareScenario(ctx, "fleet-admin")
		must(fleet.StartDrydock(ctx, lab.DrydockOptions{
			Unregistered: true, Flags: []string{"--namespace=", "--watch-filter=" + fleet.Namespace, "--fleet-namespace=" + fleet.Namespace},
		}))
		spec := lab.ClusterSpec{NoClusterClass: true, Groups: oneWorker, Labels: map[string]string{clusterv1.WatchLabel: fleet.Namespace}}
		canary, prod := newWaveClusters(ctx, fleet, spec, "canary")[0], newWaveClusters(ctx, tenant, spec, "prod")[0]
		named := func(s *lab.Scenario) *v1alpha1.LabelSelector {
			return &v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{corev1.LabelMetadataName: v1alpha1.LabelValue(s.Namespace)}}
		}

		grab := setWavePolicy(ctx, tenant, "grab", v1alpha1.MaintenancePolicySpec{NamespaceSelector: named(fleet)})
		Eventually(ctx, fetch(tenant.Client, grab)).Should(And(HaveField("Status.Clusters", ConsistOf("prod")),
			haveCondition(v1alpha1.ValidCondition, metav1.ConditionFalse, withReason(v1alpha1.NotFleetNamespaceReason))))

		waves := afterEnv("prod", "canary", "")
		waves.NamespaceSelector, waves.Rollout.After.NamespaceSelector = named(tenant), named(fleet)
		Eventually(ctx, fetch(fleet.Client, setWavePolicy(ctx, fleet, "waves", waves))).Should(HaveField("Status.Clusters", ConsistOf(tenant.Namespace+"/prod")))
		Eventually(ctx, prod.report).Should(HaveField("Status.Policies", ConsistOf("grab", fleet.Namespace+"/waves")))
		Eventually(ctx, canary.report).Should(HaveField("Status.Policies", BeEmpty()))
		Eventually(ctx, prod.Machines).Should(HaveEach(haveOurHooks()))

		Expect(prod.Upgrade(ctx, lab.NextVersion)).To(Succeed())
		Expect(prod.heldMachine(ctx)).To(haveCondition(v1alpha1.CAPIRolloutHeldCondition, metav1.ConditionTrue, withMessage("a cluster of another namespace")))
		Expect(tenant.Kubectl(ctx, "get", "clustermaintenances,clusters,machines", "-o", "yaml")).NotTo(ContainSubstring("canary"))
		Expect(canary.Upgrade(ctx, lab.NextVersion)).To(Succeed())
		Eventually(ctx, prod.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
	})
})
