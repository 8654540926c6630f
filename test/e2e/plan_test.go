package e2e_test

import (
	"context"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

var _ = Describe("A dry run", Ordered, ContinueOnFailure, Label("plan"), func() {
	var (
		desk maintenanceDesk
		a, b []string
		all  = &v1alpha1.LabelSelector{MatchExpressions: []v1alpha1.LabelRequirement{{Key: lab.GroupLabel, Operator: metav1.LabelSelectorOpExists}}}
	)
	planned := haveCondition(v1alpha1.PlannedCondition, metav1.ConditionTrue, withMessage("Not considered"))
	qualified := func(pods ...string) []string {
		var names []string
		for _, pod := range pods {
			names = append(names, desk.cluster.Namespace+"/"+pod)
		}
		return names
	}
	nodeNames := func(status v1alpha1.NodeMaintenanceStatus) (names []string) {
		for _, node := range status.Nodes {
			names = append(names, node.Name)
		}
		return names
	}

	// zonalClaim creates a bound volume that only zone-a can reach.
	zonalClaim := func(ctx context.Context, name string) {
		size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
		modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: desk.cluster.Namespace + "-" + name}, Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: modes, PersistentVolumeSource: corev1.PersistentVolumeSource{NFS: &corev1.NFSVolumeSource{Server: "nfs.example", Path: "/"}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{"zone-a"}}},
			}}}},
		}}
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: desk.cluster.Meta(name), Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size}, VolumeName: volume.Name,
		}}
		Expect(desk.cluster.Client.Create(ctx, volume)).To(Succeed())
		DeferCleanup(func(ctx context.Context) error { return desk.cluster.Client.Delete(ctx, volume) })
		Expect(desk.cluster.Client.Create(ctx, claim)).To(Succeed())
		Eventually(ctx, fetch(desk.cluster.Client, claim)).Should(HaveField("Status.Phase", corev1.ClaimBound))
	}

	BeforeAll(func(ctx context.Context) {
		desk.scenario = newScenario(ctx, "plan")
		desk.cluster = must(desk.scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{
			{Name: "a", Zone: "zone-a", Replicas: 1}, {Name: "b", Zone: "zone-b", Replicas: 2}, {Name: "gpu", Zone: "zone-c", Replicas: 1},
		}}))
		a, b = must(desk.cluster.NodeNames(ctx, "a")), must(desk.cluster.NodeNames(ctx, "b"))
		gpu := must(desk.cluster.NodeNames(ctx, "gpu"))
		Expect(desk.cluster.UpdateNode(ctx, gpu[0], func(n *corev1.Node) {
			n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: "gpu", Effect: corev1.TaintEffectNoSchedule})
		})).To(Succeed())
		zonalClaim(ctx, "data")

		cpus := func(amount string) func(*corev1.PodTemplateSpec) {
			return func(t *corev1.PodTemplateSpec) {
				t.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse(amount)
			}
		}
		volume := func(source corev1.VolumeSource) func(*corev1.PodTemplateSpec) {
			return func(t *corev1.PodTemplateSpec) { t.Spec.Volumes = []corev1.Volume{{Name: "v", VolumeSource: source}} }
		}
		Expect(desk.cluster.Deploy(ctx,
			lab.App{Name: "web", Replicas: 2, On: a, MaxUnavailable: "1"},
			lab.App{Name: "agent", Kind: lab.DaemonSet},
			lab.App{Name: "db", On: a, MinAvailable: "1"},
			lab.App{Name: "debug", Kind: lab.BarePods, On: a},
			lab.App{Name: "cache", On: a, Edit: volume(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})},
			lab.App{Name: "zonal", On: a, Edit: volume(corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}})},
			lab.App{Name: "pinned", On: a, Edit: func(t *corev1.PodTemplateSpec) {
				t.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: "zone-a"}
			}},
			// Nodes have 32 CPUs. Only the tainted one has room for either of these, and only one tolerates it.
			lab.App{Name: "big", On: a, Edit: cpus("14")},
			lab.App{Name: "tolerant", On: a, Edit: func(t *corev1.PodTemplateSpec) {
				cpus("14")(t)
				t.Spec.Tolerations = []corev1.Toleration{{Key: "gpu", Operator: corev1.TolerationOpExists}}
			}},
			lab.App{Name: "ballast", Replicas: 2, On: b, Edit: cpus("20")},
			lab.App{Name: "extra", Replicas: 2, On: b[:1]},
		)).To(Succeed())
	})

	It("ranks the nodes without changing anything", func(ctx context.Context) {
		m := desk.file(ctx, "ranking", v1alpha1.NodeMaintenanceSpec{NodeSelector: all, Count: 4, Stage: v1alpha1.StageIdle})
		Expect(nodeNames(desk.await(ctx, m, planned))).To(HaveExactElements(must(desk.cluster.NodeNames(ctx, "gpu"))[0], b[1], b[0], a[0]))

		Expect(desk.edit(ctx, m, func(spec *v1alpha1.NodeMaintenanceSpec) { spec.Count = 5 })).To(Succeed())
		desk.await(ctx, m, haveCondition(v1alpha1.PlannedCondition, metav1.ConditionFalse, withReason(v1alpha1.TooFewNodesReason)))

		Expect(desk.cluster.Proxy.Requests(proxy.Match{UserAgent: "drydock"})).NotTo(BeEmpty())
		Expect(desk.cluster.Proxy.Requests(proxy.Match{UserAgent: "drydock", Writes: true})).To(BeEmpty())
		Expect(desk.scenario.Drydock.Proxy.Requests(proxy.Match{Writes: true})).To(HaveEach(HaveField("Resource", BeElementOf("nodemaintenances", "events"))))
		Expect(desk.scenario.Kubectl(ctx, "get", "drydock", "--output=name")).To(Equal("nodemaintenance.drydock.dev/ranking\n"))
	})

	It("predicts what the drain and the scheduler then do", func(ctx context.Context) {
		m := desk.file(ctx, "foresight", v1alpha1.NodeMaintenanceSpec{NodeNames: a, Stage: v1alpha1.StageIdle})
		predicted := desk.await(ctx, m, planned).Nodes[0]
		Expect(predicted.Plan.LosesData.Pods).To(Equal(qualified("cache-0")))
		Expect(predicted.Plan.OnlyReplica.Pods).To(And(ContainElements(qualified("db-0", "debug-0")), Not(ContainElement(ContainSubstring("web")))))
		Expect(predicted.Plan.Unschedulable.Pods).To(Equal(qualified("big-0", "pinned-0", "zonal-0")))

		recorder := must(desk.cluster.Record(ctx))
		desk.setStage(ctx, m, v1alpha1.StageDrain)
		Eventually(func() (evicted []string) {
			for _, removal := range recorder.Evictions() {
				evicted = append(evicted, qualified(removal.Pod)...)
			}
			return evicted
		}).Should(ConsistOf(predicted.Plan.Evicted.Pods))
		desk.await(ctx, m, maintenanceBlocked(v1alpha1.DrainBlockedReason), HaveField("Status.Nodes", ConsistOf(HaveField("Blockers", predicted.Blockers))))

		Eventually(ctx, func(g Gomega) {
			var pods corev1.PodList
			g.Expect(desk.cluster.Client.List(ctx, &pods, client.InNamespace(desk.cluster.Namespace))).To(Succeed())
			var refused []string
			for _, pod := range pods.Items {
				if pod.Spec.NodeName == "" {
					g.Expect(&pod).To(haveCondition(string(corev1.PodScheduled), metav1.ConditionFalse, withReason(corev1.PodReasonUnschedulable)))
					refused = append(refused, qualified(pod.Labels[lab.AppLabel]+"-0")...)
				}
			}
			g.Expect(refused).To(ConsistOf(predicted.Plan.Unschedulable.Pods))
		}).Should(Succeed())
	})

	It("takes the best nodes in the order that it showed, and keeps them over a restart", func(ctx context.Context) {
		m := desk.file(ctx, "best", v1alpha1.NodeMaintenanceSpec{
			NodeSelector: maintenanceSelector(lab.GroupLabel, "b"), Count: 1, Stage: v1alpha1.StageIdle, MaxDraining: new(intstr.FromInt32(0)),
		})
		chosen := nodeNames(desk.await(ctx, m, planned))
		desk.setStage(ctx, m, v1alpha1.StageDrain)
		Expect(nodeNames(desk.await(ctx, m, maintenanceBlocked(v1alpha1.MaxDrainingReason)))).To(Equal(chosen))

		By("making the other node the better one while drydock is down")
		desk.scenario.Drydock.Kill()
		Expect(desk.cluster.Deploy(ctx, lab.App{Name: "fragile", Kind: lab.BarePods, Replicas: 5, On: chosen})).To(Succeed())
		Expect(desk.scenario.Drydock.Start(ctx)).To(Succeed())
		now := desk.file(ctx, "second-opinion", v1alpha1.NodeMaintenanceSpec{NodeSelector: m.Spec.NodeSelector, Count: 1, Stage: v1alpha1.StageIdle})
		Expect(nodeNames(desk.await(ctx, now, planned))).To(Equal(slices.DeleteFunc(slices.Clone(b), func(name string) bool { return name == chosen[0] })))

		Expect(desk.edit(ctx, m, func(spec *v1alpha1.NodeMaintenanceSpec) {
			spec.MaxDraining, spec.Drain.BarePods = nil, v1alpha1.LossEvict
		})).To(Succeed())
		desk.await(ctx, m, maintenanceDrained())
		Expect(desk.cordoned(ctx)).To(Equal(chosen))
	})
})
