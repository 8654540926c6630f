package e2e_test

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/chaos"
	"github.com/capi-drydock/drydock/test/chaos/check"
	"github.com/capi-drydock/drydock/test/lab"
)

// takeoverSite is a cluster in which the released manager is stopped in the middle of its work.
type takeoverSite struct {
	rolloutCluster
	receiver *callbackReceiver
	// nodes are by the role that each has as a label. The node of group b is "outdated".
	nodes map[string]string
}

func newTakeoverSite(ctx context.Context, scenario *lab.Scenario) *takeoverSite {
	GinkgoHelper()
	// A selector takes nodes by name, so draining comes before queued.
	roles := []string{"drained", "draining", "queued", "surging", "spare", "outdated"}
	s := &takeoverSite{receiver: newCallbackReceiver(http.StatusServiceUnavailable), nodes: map[string]string{}}
	s.Cluster = must(scenario.NewCluster(ctx, lab.ClusterSpec{NoClusterClass: true, Groups: []lab.Group{{Name: "a", Replicas: 5}, {Name: "b", Replicas: 1}}}))
	for i, node := range must(s.NodeNames(ctx)) {
		s.nodes[roles[i]] = node
		Expect(s.UpdateNode(ctx, node, func(n *corev1.Node) { n.Labels["role"] = roles[i] })).To(Succeed())
	}
	on := func(role string) []string { return []string{s.nodes[role]} }
	withData := func(t *corev1.PodTemplateSpec) {
		t.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	}
	Expect(s.Deploy(ctx,
		lab.App{Name: "cache", On: on("draining"), MinAvailable: "1"},
		lab.App{Name: "db", Kind: lab.StatefulSet, On: on("draining"), MinAvailable: "1"},
		// The released manager evicts these four at the first chance.
		lab.App{Name: "notes", Kind: lab.BarePods, On: on("draining"), MinAvailable: "1"},
		lab.App{Name: "scratch", On: on("draining"), MinAvailable: "1", Edit: withData},
		lab.App{Name: "draft", Kind: lab.BarePods, On: on("queued")},
		lab.App{Name: "build", On: on("queued"), Edit: withData},
		lab.App{Name: "solo", On: on("surging"), MinAvailable: "1", Edit: func(t *corev1.PodTemplateSpec) { t.Spec.NodeSelector = map[string]string{"gpu": "true"} }},
	)).To(Succeed())
	key := &corev1.Secret{ObjectMeta: scenario.Meta("key"), StringData: map[string]string{"secret": callbackSecret}}
	key.Labels = map[string]string{v1alpha1.CallbackSecretLabel: "true"}
	Expect(scenario.Client.Create(ctx, key)).To(Succeed())
	return s
}

func (s *takeoverSite) nodeDrain(role string) func(context.Context) (*v1alpha1.NodeDrain, error) {
	return s.drainOf(s.nodes[role])
}

func (s *takeoverSite) maintenance(name string) func(context.Context) (*v1alpha1.NodeMaintenance, error) {
	return fetch(s.Scenario.Client, &v1alpha1.NodeMaintenance{ObjectMeta: s.Scenario.Meta(name)})
}

func (s *takeoverSite) blocker(pod string, cause v1alpha1.BlockerCause) types.GomegaMatcher {
	return HaveField("Status.Blockers", ContainElement(And(HaveField("Pod", s.Namespace+"/"+pod), HaveField("Cause", cause))))
}

func (s *takeoverSite) force(ctx context.Context, pods string) {
	GinkgoHelper()
	s.annotate(ctx, "nodedrain", v1alpha1.NodeDrainName(s.Name, s.nodes["draining"]), v1alpha1.ForcePodsAnnotation+"="+pods)
}

func (s *takeoverSite) placeholders(ctx context.Context) placeholders {
	GinkgoHelper()
	names := placeholders{
		"namespace": s.Scenario.Namespace, "apps": s.Namespace, "receiver": s.receiver.url, "cluster-uid": string(must(s.Get(ctx)).UID),
		"manager":        "released-manager",
		"deployment-uid": string(must(fetch(s.Client, &appsv1.Deployment{ObjectMeta: s.Meta("solo")})(ctx)).UID),
		"replicaset-uid": string(must(fetch(s.Client, &appsv1.ReplicaSet{ObjectMeta: s.Meta("solo-first")})(ctx)).UID),
	}
	for _, node := range must(s.Nodes(ctx)) {
		role, machine := cmp.Or(node.Labels["role"], "new"), must(s.MachineOf(ctx, node.Name))
		names[role+"-node"], names[role+"-machine"] = node.Name, machine.Name
		if role == "spare" || role == "outdated" || role == "new" {
			names[role+"-set"] = machine.Labels[clusterv1.MachineSetNameLabel]
		}
	}
	return names
}

// roll returns when group b has its new Machine, and Cluster API has deleted the old one.
func (s *takeoverSite) roll(ctx context.Context) {
	GinkgoHelper()
	Expect(s.ChangeTemplate(ctx, "b")).To(Succeed())
	Eventually(ctx, s.deleting).Should(ConsistOf(haveCondition(clusterv1.MachineDeletingCondition, metav1.ConditionTrue,
		withReason(clusterv1.MachineDeletingWaitingForPreDrainHookReason))))
}

// runReleased has the real manager do the work, stops it midway, and stores what it leaves as the fixture.
func (s *takeoverSite) runReleased(ctx context.Context) {
	GinkgoHelper()
	Expect(s.Scenario.Drydock.Replace(ctx, releasedBinary)).To(Succeed())
	s.manage(ctx, v1alpha1.MaintenanceRules{Budgets: []v1alpha1.Budget{{MaxDraining: new(intstr.FromString("100%"))}}})
	s.hold(ctx)
	s.roll(ctx)
	file := func(name string, spec v1alpha1.NodeMaintenanceSpec, roles ...string) {
		spec.ClusterName, spec.Stage = s.Name, v1alpha1.StageDrain
		spec.NodeSelector = v1alpha1.NewLabelSelector(metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: "role", Operator: metav1.LabelSelectorOpIn, Values: roles},
		}})
		Expect(s.Scenario.Client.Create(ctx, &v1alpha1.NodeMaintenance{ObjectMeta: s.Scenario.Meta(name), Spec: spec})).To(Succeed())
	}
	file("firmware", v1alpha1.NodeMaintenanceSpec{Callback: &v1alpha1.Callback{URL: s.receiver.url, SecretRef: v1alpha1.SecretReference{Name: "key"}}}, "drained")
	file("rewire", v1alpha1.NodeMaintenanceSpec{MaxDraining: new(intstr.FromInt32(1)), Drain: v1alpha1.DrainOptions{LoadBalancerDelay: "1s"}}, "draining", "queued")
	file("kernel", v1alpha1.NodeMaintenanceSpec{Drain: v1alpha1.DrainOptions{SingleReplicas: v1alpha1.SingleReplicasSurge}}, "surging")

	Eventually(ctx, s.nodeDrain("surging")).Should(And(drainBlocked(), s.blocker("solo-0", v1alpha1.BlockerReplacementNotReady)))
	Eventually(ctx, s.nodeDrain("draining")).Should(s.blocker("cache-0", v1alpha1.BlockerBudgetNeverAllows))
	s.force(ctx, s.Namespace+"/cache-0")
	Eventually(ctx, s.nodeDrain("draining")).Should(HaveField("Status.Pods", HaveValue(HaveField("Remaining", BeEquivalentTo(3)))))
	Eventually(ctx, s.maintenance("firmware")).Should(And(drainDone(),
		haveCondition(v1alpha1.CallbackDeliveredCondition, metav1.ConditionFalse, withReason(v1alpha1.DeliveryFailedReason))))
	s.heldMachine(ctx)
	s.Scenario.Drydock.Stop()
	names := s.placeholders(ctx)
	names["manager"] = must(s.report(ctx)).Status.ObservedBy
	captureLeftBehind(ctx, s.Cluster, names)
}

// restoreReleased comes to the same state with no manager at all.
func (s *takeoverSite) restoreReleased(ctx context.Context) {
	GinkgoHelper()
	names := s.placeholders(ctx)
	// Only its hooks keep this Machine when the rollout deletes it.
	hooked := func(o *unstructured.Unstructured) bool { return o.GetName() == names["outdated-machine"] }
	objects := readLeftBehind(names)
	restore(ctx, s.Cluster, objects[slices.IndexFunc(objects, hooked)])
	s.roll(ctx)
	for _, o := range slices.DeleteFunc(readLeftBehind(s.placeholders(ctx)), hooked) {
		restore(ctx, s.Cluster, o)
	}
	must(s.Kubectl(ctx, "delete", "pod", "cache-0"))
}

var _ = Describe("Taking over from the released manager", Ordered, Label("takeover", "fixtures"), func() {
	var (
		s        *takeoverSite
		recorder *check.Recorder
		// owed are the ids of the callbacks that the released manager could not deliver.
		owed []string
		// drains are the NodeDrains as it left them.
		drains v1alpha1.NodeDrainList
	)
	podsOn := func(role string) func(context.Context) ([]string, error) {
		return func(ctx context.Context) (names []string, _ error) {
			pods, err := s.PodsOn(ctx, s.nodes[role])
			for _, pod := range pods {
				if pod.DeletionTimestamp == nil {
					names = append(names, pod.Name)
				}
			}
			return names, err
		}
	}
	unfinished := func() ([]check.Violation, error) { return check.Unfinished(recorder.Events(), time.Now()) }

	BeforeAll(func(ctx context.Context) {
		scenario := newBareScenario(ctx, "takeover")
		drydock := must(scenario.StartDrydock(ctx, lab.DrydockOptions{Flags: []string{"--callback-allowed-hosts=127.0.0.1"}}))
		current := drydock.Binary()
		drydock.Kill()
		s = newTakeoverSite(ctx, scenario)
		if releasedBinary != "" {
			s.runReleased(ctx)
		} else {
			s.restoreReleased(ctx)
		}
		owed = regexp.MustCompile(`msg_\w+`).FindAllString(must(s.maintenance("firmware")(ctx)).Annotations["drydock.dev/callbacks"], -1)
		Expect(owed).To(HaveLen(2))
		Expect(scenario.Client.List(ctx, &drains, client.InNamespace(scenario.Namespace))).To(Succeed())
		Expect(drains.Items).To(HaveLen(4))

		recording, stop := context.WithCancel(context.WithoutCancel(ctx))
		DeferCleanup(stop)
		recorder = must(chaos.Record(recording, s.Cluster))
		By("forcing a second pod while no manager runs")
		s.force(ctx, s.Namespace+"/cache-0,"+s.Namespace+"/db-0")
		Expect(drydock.Replace(ctx, current)).To(Succeed())
	})

	It("forces the pod that is named, and no other", func(ctx context.Context) {
		Eventually(ctx, podsOn("draining")).Should(ConsistOf("notes-0", "scratch-0"))
		Eventually(ctx, s.nodeDrain("draining")).ShouldNot(HaveField("Annotations", HaveKeyWithValue(v1alpha1.ForcePodsAnnotation, ContainSubstring("-0"))))
	})

	It("keeps each node's turn, place in the queue and start", func(ctx context.Context) {
		for _, before := range drains.Items {
			request := before.Spec.Requests[0]
			Expect(s.drainOf(before.Spec.NodeName)(ctx)).To(And(HaveField("UID", before.UID), HaveField("Spec.Requests", ConsistOf(And(
				HaveField("Name", request.Name), HaveField("Action", request.Action), HaveField("QueuedAt", request.QueuedAt), HaveField("StartedAt", request.StartedAt),
			)))))
		}
		Eventually(ctx, s.nodeDrain("drained")).Should(drainDone())
	})

	It("delivers the callbacks that were owed, under their ids", func(ctx context.Context) {
		s.receiver.status.Store(http.StatusOK)
		Eventually(ctx, s.maintenance("firmware")).Should(haveCondition(v1alpha1.CallbackDeliveredCondition, metav1.ConditionTrue))
		Expect(s.receiver.heard()).To(Equal([]string{"node.drained " + s.nodes["drained"], "maintenance.drained"}))
		Expect(s.receiver.attempts()).To(HaveEach(HaveField("ID", BeElementOf(owed))))
	})

	It("finishes the surge once the replacement can start", func(ctx context.Context) {
		Expect(podsOn("surging")(ctx)).To(ConsistOf("solo-0"))
		outages := drainServe(ctx, &drainSite{Cluster: s.Cluster}, "solo")
		Expect(s.UpdateNode(ctx, s.nodes["spare"], func(n *corev1.Node) { n.Labels["gpu"] = "true" })).To(Succeed())
		Eventually(ctx, s.maintenance("kernel")).Should(drainDone())
		Expect(s.Pods(ctx, "solo")).To(ConsistOf(HaveField("Spec.NodeName", s.nodes["spare"])))
		Expect(outages()).To(BeZero())
	})

	It("keeps the bare pods and the emptyDir data of the running maintenance, until it is told to evict them", func(ctx context.Context) {
		Expect(s.Client.DeleteAllOf(ctx, &policyv1.PodDisruptionBudget{}, client.InNamespace(s.Namespace))).To(Succeed())
		Eventually(ctx, s.nodeDrain("draining")).Should(And(s.blocker("notes-0", v1alpha1.BlockerBarePod), s.blocker("scratch-0", v1alpha1.BlockerEmptyDirData)))
		Consistently(ctx, podsOn("draining")).Should(ConsistOf("notes-0", "scratch-0"))

		By("saving the first node's data, so that the queued node has its turn")
		must(s.Kubectl(ctx, "delete", "pod", "notes-0", "scratch-0"))
		Eventually(ctx, s.nodeDrain("queued")).Should(And(s.blocker("draft-0", v1alpha1.BlockerBarePod), s.blocker("build-0", v1alpha1.BlockerEmptyDirData)))
		Consistently(ctx, podsOn("queued")).Should(ConsistOf("draft-0", "build-0"))

		must(s.Scenario.Kubectl(ctx, "patch", "nodemaintenances.drydock.dev/rewire", "--type=merge", `--patch={"spec": {"drain": {"barePods": "Evict", "emptyDirData": "Evict"}}}`))
		Eventually(ctx, s.maintenance("rewire")).Should(And(drainDone(), HaveField("Status.Counts.Drained", BeEquivalentTo(2))))
	})

	It("holds the rollout for as long as it is held, and then finishes it", func(ctx context.Context) {
		must(s.Scenario.Kubectl(ctx, "delete", "nodemaintenances.drydock.dev", "--all", "--timeout=2m"))
		Eventually(ctx, s.deleting).Should(ConsistOf(And(haveOurHooks(),
			haveCondition(v1alpha1.CAPIRolloutHeldCondition, metav1.ConditionTrue, withReason(v1alpha1.ManualReason)))))
		Expect(s.Node(ctx, s.nodes["outdated"])).To(And(haveTaint(v1alpha1.OutdatedTaint), Not(beCordoned())))
		s.release(ctx)
		Eventually(ctx, s.Settled).Should(Succeed())
	})

	It("leaves nothing behind, and has broken no rule", func(ctx context.Context) {
		Expect(s.receiver.heard()).To(HaveExactElements(HavePrefix("node.drained"), "maintenance.drained", "maintenance.completed"))
		Eventually(ctx, unfinished).Should(BeEmpty())
		Expect(s.Scenario.Client.Delete(ctx, s.policy())).To(Succeed())
		Eventually(ctx, s.Get).Should(haveNothingOfOurs())
		Eventually(ctx, unfinished).Should(BeEmpty())
		Expect(check.Judge(recorder.Events(), time.Now(), check.Limits{MaxDraining: 7, MaxUnavailable: 7, Patience: time.Minute})).To(HaveField("Violations", BeEmpty()))
	})
})
