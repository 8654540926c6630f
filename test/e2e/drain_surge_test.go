package e2e_test

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// drainServe gives an app a Service, and returns a count of the times that it is left without a ready endpoint.
func drainServe(ctx context.Context, site *drainSite, app string) (outages func() int32) {
	GinkgoHelper()
	Expect(site.Client.Create(ctx, &corev1.Service{ObjectMeta: site.Meta(app), Spec: corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone, Selector: map[string]string{lab.AppLabel: app}, Ports: []corev1.ServicePort{{Port: 80}},
	}})).To(Succeed())
	w := must(site.Client.Watch(ctx, &discoveryv1.EndpointSliceList{}, client.InNamespace(site.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: app}))
	DeferCleanup(w.Stop)
	var served atomic.Bool
	var count atomic.Int32
	go func() {
		for event := range w.ResultChan() {
			if slice, ok := event.Object.(*discoveryv1.EndpointSlice); ok {
				ready := slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, false) })
				if served.Swap(ready) && !ready {
					count.Add(1)
				}
			}
		}
	}()
	Eventually(ctx, served.Load).Should(BeTrue())
	return count.Load
}

var _ = Describe("A drain that surges single replicas", Label("drain"), Ordered, ContinueOnFailure, func() {
	var site *drainSite
	surge := v1alpha1.DrainOptions{SingleReplicas: v1alpha1.SingleReplicasSurge}
	nowhereToGo := func(t *corev1.PodTemplateSpec) { t.Spec.NodeSelector = map[string]string{"capacity": "none"} }
	editDeployment := func(ctx context.Context, name string, edit func(*appsv1.DeploymentSpec)) {
		GinkgoHelper()
		Expect(lab.Update(ctx, site.Client, &appsv1.Deployment{ObjectMeta: site.Meta(name)}, func(d *appsv1.Deployment) { edit(&d.Spec) })).To(Succeed())
	}

	BeforeAll(func(ctx context.Context) {
		site = newDrainSite(ctx, newScenario(ctx, "surge"), 1)
	})

	It("has a replacement Ready first, under any budget, and never writes the Deployment", func(ctx context.Context) {
		apps := []lab.App{{Name: "one", MinAvailable: "1"}, {Name: "all", MinAvailable: "100%"}, {Name: "zero", MaxUnavailable: "0"}, {Name: "free"}}
		site.deploy(ctx, apps...)
		var outages []func() int32
		for _, app := range apps {
			outages = append(outages, drainServe(ctx, site, app.Name))
		}
		site.drain(ctx, surge)
		Eventually(ctx, site.nodeDrain).Should(drainDone())
		for i, app := range apps {
			Expect(site.Pods(ctx, app.Name)).To(ConsistOf(HaveField("Spec.NodeName", site.spare)))
			Expect(outages[i]()).To(BeZero(), app.Name)
		}
		Expect(site.recorder.Evictions()).To(HaveLen(len(apps)))
		Expect(site.Proxy.Requests(proxy.Match{UserAgent: "drydock", Group: "apps", Writes: true})).To(BeEmpty())
		Expect(site.events("NodeDrain")(ctx)).NotTo(ContainElement(ContainSubstring("is blocked")))
	})

	It("only evicts a pod that must not run twice, or is not the only one", func(ctx context.Context) {
		Expect(site.Client.Create(ctx, &corev1.PersistentVolumeClaim{ObjectMeta: site.Meta("data"), Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		}})).To(Succeed())
		site.deploy(ctx, lab.App{Name: "recreate"}, lab.App{Name: "strict"}, lab.App{Name: "pair", Replicas: 2, On: []string{site.node, site.spare}}, lab.App{Name: "disk", Edit: func(t *corev1.PodTemplateSpec) {
			t.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
		}})
		editDeployment(ctx, "recreate", func(spec *appsv1.DeploymentSpec) {
			spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
		})
		editDeployment(ctx, "strict", func(spec *appsv1.DeploymentSpec) {
			spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1))}
		})
		site.drain(ctx, surge)
		Eventually(ctx, site.nodeDrain).Should(drainDone())
		Expect(site.Proxy.Requests(proxy.Match{UserAgent: "drydock", Verb: "patch", Resource: "pods"})).To(BeEmpty())
		Eventually(ctx, site.events("NodeDrain")).Should(ContainElements(
			MatchRegexp("^NotSurged: .*/recreate-0.*Recreate"), MatchRegexp("^NotSurged: .*/strict-0.*maxSurge 0"), MatchRegexp("^NotSurged: .*/disk-0.*/data"),
		))
	})

	It("keeps one pod serving when all replicas are on the node, and the dry run warns without Surge", func(ctx context.Context) {
		site.deploy(ctx, lab.App{Name: "twins", Replicas: 2})
		outages := drainServe(ctx, site, "twins")
		Expect(site.plan(ctx, v1alpha1.DrainOptions{}).OnlyReplica).To(site.sample("twins-0", "twins-1"))
		Expect(site.plan(ctx, surge).OnlyReplica).To(BeZero())
		site.drain(ctx, surge)
		Eventually(ctx, site.nodeDrain).Should(drainDone())
		Expect(outages()).To(BeZero())
		Expect(site.Proxy.Requests(proxy.Match{UserAgent: "drydock", Verb: "patch", Resource: "pods"})).To(HaveEach(HaveField("Name", "twins-0")))
	})

	It("does not wait for a replacement that the old pod keeps out", func(ctx context.Context) {
		const room = "example.com/room"
		for _, node := range must(site.Nodes(ctx)) {
			Expect(site.UpdateNode(ctx, node.Name, func(n *corev1.Node) { n.Labels[room] = "one" })).To(Succeed())
		}
		site.deploy(ctx, lab.App{Name: "loner", Edit: func(t *corev1.PodTemplateSpec) {
			t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
				TopologyKey: room, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{lab.AppLabel: "loner"}},
			}}}}
		}})
		Expect(site.plan(ctx, surge).OnlyReplica).To(site.sample("loner-0"))
		site.drain(ctx, surge)
		Eventually(ctx, site.nodeDrain).Should(drainDone())
		Eventually(ctx, site.Pods).WithArguments("loner").Should(ConsistOf(And(HaveField("Spec.NodeName", site.spare), haveCondition("Ready", metav1.ConditionTrue))))
		Expect(site.events("NodeDrain")(ctx)).To(And(
			ContainElement(MatchRegexp("^NotSurged: .*/loner-0.*anti-affinity")), Not(ContainElement(MatchRegexp("is blocked: .*/loner-0"))),
		))
	})

	It("keeps a pod whose replacement never starts, and gives it back after a cancel that drydock slept through", func(ctx context.Context) {
		site.deploy(ctx, lab.App{Name: "lonely", MinAvailable: "1", Edit: nowhereToGo})
		outages, before := drainServe(ctx, site, "lonely"), must(site.pod("lonely-0")(ctx))
		m := site.drain(ctx, surge)
		Eventually(ctx, site.nodeDrain).Should(And(drainBlocked(), site.blocker("lonely-0", v1alpha1.BlockerReplacementNotReady, "fits on no node")))

		site.Scenario.Drydock.Kill()
		Expect(site.Scenario.Client.Delete(ctx, m)).To(Succeed())
		Expect(site.Scenario.Client.Delete(ctx, must(site.nodeDrain(ctx)))).To(Succeed())
		Expect(site.Scenario.Drydock.Start(ctx)).To(Succeed())
		site.cancel(ctx, m)
		Eventually(ctx, site.Pods).WithArguments("lonely").Should(ConsistOf(And(
			HaveField("UID", before.UID), HaveField("Labels", before.Labels), HaveField("Annotations", before.Annotations), HaveField("OwnerReferences", before.OwnerReferences),
		)))
		Expect(outages()).To(BeZero())
	})

	It("follows Deployments that are rolled, deleted or scaled to nothing while drydock is down", func(ctx context.Context) {
		site.deploy(ctx, lab.App{Name: "rolled", MinAvailable: "1", Edit: nowhereToGo},
			lab.App{Name: "deleted", MinAvailable: "1", Edit: nowhereToGo}, lab.App{Name: "stopped", MinAvailable: "1", Edit: nowhereToGo})
		outages := drainServe(ctx, site, "rolled")
		site.drain(ctx, surge)
		for _, pod := range []string{"rolled-0", "deleted-0", "stopped-0"} {
			Eventually(ctx, site.pod(pod)).Should(Satisfy(state.IsSurged))
		}
		site.Scenario.Drydock.Kill()
		editDeployment(ctx, "rolled", func(spec *appsv1.DeploymentSpec) { delete(spec.Template.Spec.NodeSelector, "capacity") })
		editDeployment(ctx, "stopped", func(spec *appsv1.DeploymentSpec) { spec.Replicas = new(int32(0)) })
		Expect(site.Client.Delete(ctx, &appsv1.Deployment{ObjectMeta: site.Meta("deleted")})).To(Succeed())
		Expect(site.Scenario.Drydock.Start(ctx)).To(Succeed())

		Eventually(ctx, site.nodeDrain).Should(drainDone())
		Expect(site.left(ctx)).To(BeEmpty())
		Eventually(ctx, site.Pods).WithArguments("rolled").Should(ConsistOf(haveCondition("Ready", metav1.ConditionTrue)))
		Expect(outages()).To(BeZero())
	})
})

var _ = Describe("A drain of drydock's own node", Label("drain"), func() {
	It("forces out any pod but its last replica", func(ctx context.Context) {
		scenario := newBareScenario(ctx, "self")
		site := newDrainSite(ctx, scenario, 1)
		site.deploy(ctx, lab.App{Name: "drydock", MinAvailable: "1", Edit: drainLabel("app.kubernetes.io/name", "drydock")}, lab.App{Name: "other", MinAvailable: "1"})
		self := must(site.pod("drydock-0")(ctx))
		// drydock asks when it connects, and on finding the pod would take the management cluster's address for this one's.
		site.Proxy.Inject(proxy.Fault{Match: proxy.Match{UserAgent: "drydock", Verb: "get", Name: self.Name}, Status: http.StatusNotFound, Times: 1})
		must(scenario.StartDrydock(ctx, lab.DrydockOptions{Unregistered: true, Env: []string{"POD_NAMESPACE=" + self.Namespace, "POD_NAME=" + self.Name, "POD_UID=" + string(self.UID)}}))

		site.drain(ctx, v1alpha1.DrainOptions{Timeout: "1s", OnTimeout: v1alpha1.TimeoutForce})
		Eventually(ctx, site.nodeDrain).Should(site.blocker("drydock-0", v1alpha1.BlockerOwnReplica))
		Eventually(ctx, site.left).Should(ConsistOf("drydock-0"))

		must(site.Kubectl(ctx, "scale", "deployment", "drydock", "--replicas=2"))
		Eventually(ctx, site.nodeDrain).Should(drainDone())
		Expect(site.recorder.Evictions("drydock")).To(HaveLen(1))
	})
})
