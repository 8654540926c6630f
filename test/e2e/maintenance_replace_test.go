package e2e_test

import (
	"context"
	"slices"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

// The cluster has no policy, so that nothing but the maintenance and its Machines makes drydock manage it.
var _ = Describe("A NodeMaintenance that replaces nodes", Ordered, Label("maintenance"), func() {
	var (
		desk    maintenanceDesk
		cluster rolloutCluster
		old     []string
		poolA   = maintenanceSelector(lab.GroupLabel, "a")
	)
	BeforeAll(func(ctx context.Context) {
		desk.scenario = newScenario(ctx, "replace")
		desk.cluster = must(desk.scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 2}}}))
		cluster = rolloutCluster{desk.cluster}
		Expect(cluster.Deploy(ctx, lab.App{Name: "web", Replicas: 2, On: must(cluster.NodeNames(ctx, "a")), MaxUnavailable: "1"})).To(Succeed())
	})
	BeforeEach(func(ctx context.Context) {
		Expect(cluster.WaitSettled(ctx)).To(Succeed())
		old = must(cluster.NodeNames(ctx, "a"))
	})
	replace := func(ctx context.Context, name string, spec v1alpha1.NodeMaintenanceSpec) *v1alpha1.NodeMaintenance {
		spec.DoneWhen = v1alpha1.DoneWhenReplaced
		return desk.file(ctx, name, spec)
	}
	// runOutOfHosts gives new Machines no node, until the function that it returns has them made anew.
	runOutOfHosts := func() func(context.Context) {
		cluster.OnNewNode(func(*corev1.Node) bool { return false })
		return func(ctx context.Context) {
			cluster.OnNewNode(nil)
			for _, m := range must(cluster.Machines(ctx, "a")) {
				if !m.Status.NodeRef.IsDefined() {
					Expect(desk.scenario.Client.Delete(ctx, &m)).To(Succeed())
				}
			}
		}
	}
	haveNoHost := ContainElement(And(HaveField("Status.NodeRef.Name", BeEmpty()), HaveField("Status.Initialization.InfrastructureProvisioned", HaveValue(BeTrue()))))
	beGone := func(ctx context.Context, machine *clusterv1.Machine) {
		GinkgoHelper()
		Eventually(ctx, func() error { _, err := fetch(desk.scenario.Client, machine)(ctx); return err }).Should(Satisfy(apierrors.IsNotFound))
	}

	It("touches no node if one of them cannot be replaced", func(ctx context.Context) {
		stray := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "stray"}}
		Expect(cluster.Client.Create(ctx, stray)).To(Succeed())
		DeferCleanup(func(ctx context.Context) error { return cluster.Client.Delete(ctx, stray) })
		names := []string{old[0], stray.Name}
		m, dry := replace(ctx, "stray", v1alpha1.NodeMaintenanceSpec{NodeNames: names}), replace(ctx, "dry", v1alpha1.NodeMaintenanceSpec{NodeNames: names, Stage: v1alpha1.StageIdle})
		desk.await(ctx, m, maintenanceBlocked(v1alpha1.NotReplaceableReason, "stray", "no Machine"))
		desk.await(ctx, dry, haveCondition(v1alpha1.PlannedCondition, metav1.ConditionFalse, withReason(v1alpha1.NotReplaceableReason)))
		Expect(desk.drains(ctx)).To(BeEmpty())
	})

	It("replaces each old node once, the new Machine first, though the selector matches the new nodes too", func(ctx context.Context) {
		var made atomic.Int32
		cluster.OnNewNode(func(*corev1.Node) bool { made.Add(1); return true })
		DeferCleanup(func() { cluster.OnNewNode(nil) })
		m := replace(ctx, "renew", v1alpha1.NodeMaintenanceSpec{NodeSelector: poolA, NewNodes: v1alpha1.NewNodesInclude})
		Eventually(ctx, func(ctx context.Context) (*v1alpha1.NodeMaintenance, error) {
			nodes, err := cluster.Nodes(ctx, "a")
			if serving := slices.DeleteFunc(nodes, func(n corev1.Node) bool { return n.Spec.Unschedulable }); err == nil && len(serving) < len(old) {
				return nil, StopTrying("the group has lost capacity")
			}
			return fetch(desk.scenario.Client, m)(ctx)
		}).Should(And(maintenanceEnded(), maintenanceDrained(), HaveField("Status.Counts", v1alpha1.NodeCounts{Selected: 2, Drained: 2, Done: 2})))
		Expect(cluster.WaitSettled(ctx)).To(Succeed())
		Expect(cluster.NodeNames(ctx, "a")).To(And(HaveLen(2), Not(ContainElement(BeElementOf(old)))))
		Expect(made.Load()).To(BeEquivalentTo(2))
	})

	It("drains nothing while there is no host, offers After, and goes on with that", func(ctx context.Context) {
		addHost, recorder, machine := runOutOfHosts(), must(cluster.Record(ctx)), must(cluster.MachineOf(ctx, old[0]))
		m := replace(ctx, "no-host", v1alpha1.NodeMaintenanceSpec{NodeNames: old[:1]})
		desk.await(ctx, m, maintenanceNode(old[0], v1alpha1.NodePending, "has no Node yet", "replacement: After"), maintenanceGoesOn("replacement: After"))
		cluster.whileDown(ctx, func() {})
		cluster.expectKept(ctx, machine, drainedCondition(v1alpha1.WaitingForReplacementReason))
		Expect(fetch(desk.scenario.Client, machine)(ctx)).To(HaveField("Annotations", HaveKey(clusterctlv1.BlockMoveAnnotation)))
		Expect(recorder.MaxCordoned()).To(BeZero())
		Expect(recorder.Removals()).To(BeEmpty())

		Expect(desk.edit(ctx, m, func(spec *v1alpha1.NodeMaintenanceSpec) { spec.Replacement = v1alpha1.ReplaceAfter })).To(Succeed())
		beGone(ctx, machine)
		desk.await(ctx, m, maintenanceNode(old[0], v1alpha1.NodeReturning, "replacement is not Available"))
		addHost(ctx)
		desk.await(ctx, m, maintenanceEnded(), maintenanceDrained())
	})

	It("sees a deleted Machine through when it is cancelled, with a planned drain's care for data", func(ctx context.Context) {
		Expect(cluster.Deploy(ctx, lab.App{Name: "cache", On: old[:1], Edit: func(pod *corev1.PodTemplateSpec) {
			pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
		}})).To(Succeed())
		addHost, machine := runOutOfHosts(), must(cluster.MachineOf(ctx, old[0]))
		m := replace(ctx, "cancelled", v1alpha1.NodeMaintenanceSpec{NodeNames: old})
		Eventually(ctx, cluster.Machines).WithArguments("a").Should(haveNoHost)
		desk.remove(ctx, m)
		cluster.expectKept(ctx, machine, drainedCondition(v1alpha1.WaitingForReplacementReason))
		Expect(desk.cordoned(ctx)).To(BeEmpty())

		addHost(ctx)
		cluster.expectKept(ctx, machine, drainedCondition(v1alpha1.BlockedReason, "cache", "emptyDir"))
		Expect(cluster.Client.Delete(ctx, &appsv1.Deployment{ObjectMeta: cluster.Meta("cache")})).To(Succeed())
		beGone(ctx, machine)
		Eventually(ctx, cluster.Get).ShouldNot(HaveField("Annotations", HaveKey(v1alpha1.ManagedAnnotation)))
		Expect(cluster.NodeNames(ctx, "a")).To(And(HaveLen(2), ContainElement(old[1])))
	})

	It("deletes the Machine after the drain with After", func(ctx context.Context) {
		recorder := must(cluster.Record(ctx))
		m := replace(ctx, "after", v1alpha1.NodeMaintenanceSpec{NodeNames: old[:1], Replacement: v1alpha1.ReplaceAfter})
		desk.await(ctx, m, maintenanceEnded(), maintenanceDrained())
		Expect(cluster.NodeNames(ctx, "a")).To(And(HaveLen(2), Not(ContainElement(old[0]))))
		Expect(recorder.Violations()).To(BeEmpty())
	})

	It("steps aside for a rollout that it waits for, which then replaces the node", func(ctx context.Context) {
		cluster.manage(ctx, v1alpha1.MaintenanceRules{})
		cluster.hold(ctx)
		Expect(cluster.ChangeTemplate(ctx, "a")).To(Succeed())
		Eventually(ctx, cluster.Machines).WithArguments("a").Should(ContainElement(beHeldAtPreDrain(v1alpha1.ManualReason)))
		m := replace(ctx, "beside", v1alpha1.NodeMaintenanceSpec{NodeNames: old})
		desk.await(ctx, m, maintenanceBlocked(v1alpha1.UpgradeRunningReason, "is being rolled"))
		cluster.release(ctx)
		desk.await(ctx, m, maintenanceEnded(), HaveField("Status.Counts.Done", int32(2)))
	})
})
