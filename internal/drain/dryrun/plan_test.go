package dryrun_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
)

// cluster builds a Snapshot. Nodes have 4 CPUs, and pods ask for none.
type cluster struct{ dryrun.Snapshot }

func newCluster() *cluster {
	return &cluster{dryrun.Snapshot{Time: time.Now(), DaemonSets: sets.New[types.UID]("agent")}}
}

func (c *cluster) node(name, zone string) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: zone}},
		Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourcePods: resource.MustParse("110")},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	c.Nodes = append(c.Nodes, node)
	return node
}

type podEdit func(*corev1.Pod)

func newPod(name, app, node string, edits ...podEdit) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: name, UID: types.UID(name), Labels: map[string]string{"app": app, appsv1.DefaultDeploymentUniqueLabelKey: "1"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-1", UID: types.UID(app), Controller: new(true)}},
		},
		Spec:   corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
	for _, edit := range edits {
		edit(pod)
	}
	return pod
}

// app adds one pod on each of the given nodes, named <app>-<position>.
func (c *cluster) app(name string, nodes []string, edits ...podEdit) {
	for i, node := range nodes {
		c.Pods = append(c.Pods, dryrun.NewPod(newPod(fmt.Sprint(name, "-", i), name, node, edits...)))
	}
}

func (c *cluster) budget(app string, pods, allowed int32) {
	c.Budgets = append(c.Budgets, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: app},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}, MinAvailable: new(intstr.FromInt32(pods - allowed))},
		Status:     policyv1.PodDisruptionBudgetStatus{ExpectedPods: pods, CurrentHealthy: pods, DesiredHealthy: pods - allowed, DisruptionsAllowed: allowed},
	})
}

func on(nodes ...string) []string { return nodes }

func asks(name corev1.ResourceName, amount string) podEdit {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Requests = corev1.ResourceList{name: resource.MustParse(amount)}
	}
}

func bare(p *corev1.Pod)     { p.OwnerReferences = nil }
func daemon(p *corev1.Pod)   { p.OwnerReferences[0].Kind = "DaemonSet" }
func finished(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }
func scratch(p *corev1.Pod) {
	p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
}

func best(count int32) *v1alpha1.NodeMaintenanceSpec {
	return &v1alpha1.NodeMaintenanceSpec{ClusterName: "prod", Count: count, NodeSelector: &v1alpha1.LabelSelector{
		MatchExpressions: []v1alpha1.LabelRequirement{{Key: corev1.LabelHostname, Operator: metav1.LabelSelectorOpExists}},
	}}
}

func named(nodes ...string) *v1alpha1.NodeMaintenanceSpec {
	return &v1alpha1.NodeMaintenanceSpec{ClusterName: "prod", NodeNames: nodes}
}

func TestRanking(t *testing.T) {
	g := NewWithT(t)
	c := newCluster()
	for _, name := range on("blocked", "busy", "data", "idle-1", "idle-2", "single") {
		c.node(name, "a")
	}
	c.node("outdated", "a").Spec.Taints = []corev1.Taint{{Key: v1alpha1.OutdatedTaint}}
	c.node("unready", "a").Status.Conditions[0].Status = corev1.ConditionFalse
	c.app("web", on("busy", "busy", "busy", "outdated", "outdated", "outdated", "outdated", "unready", "single"))
	c.app("agent", on("idle-1"), daemon)
	c.app("cache", on("data"), scratch)
	c.app("queue", on("single"))
	c.app("db", on("blocked"))
	c.budget("db", 1, 0)

	spec := best(8)
	g.Expect(dryrun.Make(&c.Snapshot, spec).Order).To(Equal(on("unready", "outdated", "idle-1", "idle-2", "busy", "single", "blocked", "data")))
	spec.Drain.EmptyDirData = v1alpha1.LossEvict
	g.Expect(dryrun.Make(&c.Snapshot, spec).Order).To(Equal(on("unready", "outdated", "idle-1", "idle-2", "busy", "data", "single", "blocked")))
	g.Expect(dryrun.Make(&c.Snapshot, best(0)).Order).To(Equal(on("blocked", "busy", "data", "idle-1", "idle-2", "outdated", "single", "unready")))
	g.Expect(dryrun.Make(&c.Snapshot, named("single", "busy")).Order).To(Equal(on("single", "busy")))
}

func TestZonesAreKeptEvenButNotAtThePriceOfABlocker(t *testing.T) {
	c := newCluster()
	for _, name := range on("a1", "a2", "a3", "b1", "c1") {
		c.node(name, name[:1])
	}
	c.app("web", on("b1", "b1"))
	c.app("db", on("c1"))
	c.budget("db", 1, 0)
	NewWithT(t).Expect(dryrun.Make(&c.Snapshot, best(4)).Order).To(Equal(on("a1", "b1", "a2", "a3")))
}

func TestChoiceIsEvenAndIndependentOfInputOrder(t *testing.T) {
	for seed := range uint64(100) {
		g, random, c := NewWithT(t), rand.New(rand.NewPCG(seed, 0)), newCluster()
		for i := range 12 {
			c.node(fmt.Sprint(i%3, "-", i), fmt.Sprint(i%3))
		}
		for i := range 20 {
			c.app(fmt.Sprint("app", i), on(c.Nodes[random.IntN(12)].Name, c.Nodes[random.IntN(12)].Name)[:1+random.IntN(2)])
		}
		spec := best(1 + random.Int32N(12))
		order := dryrun.Make(&c.Snapshot, spec).Order
		perZone := make([]int, 3)
		for _, name := range order {
			perZone[name[0]-'0']++
		}
		g.Expect(order).To(HaveLen(int(spec.Count)))
		g.Expect(slices.Max(perZone)-slices.Min(perZone)).To(BeNumerically("<=", 1), "seed %d", seed)

		random.Shuffle(len(c.Nodes), func(i, j int) { c.Nodes[i], c.Nodes[j] = c.Nodes[j], c.Nodes[i] })
		slices.Reverse(c.Pods)
		g.Expect(dryrun.Make(&c.Snapshot, spec).Order).To(Equal(order), "seed %d", seed)
	}
}

func TestPrediction(t *testing.T) {
	g := NewWithT(t)
	c := newCluster()
	c.node("a", "a")
	c.node("b", "b")
	c.app("web", on("a", "a", "b"))
	c.budget("web", 3, 1)
	c.app("agent", on("a", "b"), daemon)
	c.app("cache", on("a", "b"), scratch)
	c.app("debug", on("a"), bare)
	c.app("old", on("a"), bare, finished)
	c.app("db", on("a"))
	c.budget("db", 1, 0)
	pods := func(names ...string) v1alpha1.PodSample {
		for i := range names {
			names[i] = "shop/" + names[i]
		}
		return v1alpha1.PodSample{Count: int32(len(names)), Pods: names} // A handful.
	}

	spec := named("a")
	g.Expect(dryrun.Make(&c.Snapshot, spec).Nodes[0].Plan).To(And(
		HaveField("Evicted", pods("old-0", "web-0", "web-1")), HaveField("Blocked", pods("cache-0", "db-0", "debug-0")),
	))

	spec.Drain = v1alpha1.DrainOptions{BarePods: v1alpha1.LossEvict, EmptyDirData: v1alpha1.LossEvict}
	node := dryrun.Make(&c.Snapshot, spec).Nodes[0]
	g.Expect(node.Plan).To(Equal(&v1alpha1.NodePlan{
		Step: 1, Evicted: pods("cache-0", "debug-0", "old-0", "web-0", "web-1"), Blocked: pods("db-0"), LosesData: pods("cache-0"), OnlyReplica: pods("db-0", "debug-0"),
	}))
	g.Expect(node.Blockers).To(ConsistOf(HaveField("Cause", v1alpha1.BlockerBudgetNeverAllows)))

	spec.Drain = v1alpha1.DrainOptions{EmptyDirData: v1alpha1.LossEvict, SingleReplicas: v1alpha1.SingleReplicasSurge}
	c.Deployments = map[types.NamespacedName]*appsv1.Deployment{{Namespace: "shop", Name: "db"}: {}}
	g.Expect(dryrun.Make(&c.Snapshot, spec).Nodes[0].Plan).To(And(HaveField("Blocked", pods("debug-0")), HaveField("OnlyReplica", pods("debug-0"))))
}

func TestFit(t *testing.T) {
	gpuTaint := []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
	onVolume := func(c *cluster, volume *corev1.PersistentVolume) {
		c.Claims = map[types.NamespacedName]*corev1.PersistentVolumeClaim{{Namespace: "shop", Name: "data"}: {Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "pv"}}}
		c.Volumes = map[string]*corev1.PersistentVolume{"pv": volume}
		c.app("db", on("a"), func(p *corev1.Pod) {
			p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
		})
	}
	for name, tc := range map[string]struct {
		setUp func(c *cluster, other *corev1.Node)
		left  int
		why   string
	}{
		"room is used up": {func(c *cluster, _ *corev1.Node) {
			c.app("web", on("a", "a", "a", "b"), asks(corev1.ResourceCPU, "1300m"))
		}, 1, "too little room"},
		"finished pods take no room": {func(c *cluster, _ *corev1.Node) {
			c.app("web", on("a"), asks(corev1.ResourceCPU, "4"))
			c.app("old", on("b"), asks(corev1.ResourceCPU, "4"), finished)
		}, 0, ""},
		"an extended resource":          {func(c *cluster, _ *corev1.Node) { c.app("ml", on("a"), asks("example.com/gpu", "1")) }, 1, "too little room"},
		"a bare pod does not come back": {func(c *cluster, _ *corev1.Node) { c.app("ml", on("a"), asks("example.com/gpu", "1"), bare) }, 0, ""},
		"a cordon": {func(c *cluster, other *corev1.Node) {
			other.Spec.Unschedulable = true
			c.app("web", on("a"))
		}, 1, "no other node"},
		"a taint": {func(c *cluster, other *corev1.Node) {
			other.Spec.Taints = gpuTaint
			c.app("web", on("a"))
			c.app("ml", on("a"), func(p *corev1.Pod) {
				p.Spec.Tolerations = []corev1.Toleration{{Key: "gpu", Operator: corev1.TolerationOpExists}}
			})
		}, 1, "shop/web-0 would fit on none of the other nodes: 1 with a taint"},
		"a node selector": {func(c *cluster, _ *corev1.Node) {
			c.app("web", on("a", "a"), func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: "a"} })
		}, 2, "node affinity"},
		"a volume's affinity": {func(c *cluster, _ *corev1.Node) {
			onVolume(c, &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
					{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: on("a")},
				}}},
			}}}})
		}, 1, "volumes"},
		"a volume of both zones": {func(c *cluster, _ *corev1.Node) {
			onVolume(c, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelTopologyZone: "a__b"}}})
		}, 0, ""},
	} {
		t.Run(name, func(t *testing.T) {
			g, c := NewWithT(t), newCluster()
			c.node("a", "a")
			tc.setUp(c, c.node("b", "b"))
			node := dryrun.Make(&c.Snapshot, named("a")).Nodes[0]
			g.Expect(node.Plan.Unschedulable.Count).To(BeEquivalentTo(tc.left))
			g.Expect(node.Message).To(ContainSubstring(tc.why))
		})
	}
}

func TestRollingMaintenanceLendsItsOtherNodes(t *testing.T) {
	g, c := NewWithT(t), newCluster()
	c.node("a", "a")
	c.node("b", "a")
	c.app("web", on("a", "b"), asks(corev1.ResourceCPU, "2"))
	spec := named("a", "b")
	g.Expect(dryrun.Make(&c.Snapshot, spec).Summary).To(ContainSubstring("2 fit nowhere else"))
	spec.MaxUnavailable = new(intstr.FromString("50%"))
	g.Expect(dryrun.Make(&c.Snapshot, spec).Summary).To(ContainSubstring("0 fit nowhere else"))
}

func TestProblems(t *testing.T) {
	g, c := NewWithT(t), newCluster()
	for i := range v1alpha1.MaxNodes + 1 {
		c.node(fmt.Sprint("n", i), fmt.Sprint(i%1000))
	}
	selecting := func(key string, value v1alpha1.LabelValue, count int32) *v1alpha1.NodeMaintenanceSpec {
		return &v1alpha1.NodeMaintenanceSpec{Count: count, NodeSelector: &v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{key: value}}}
	}
	for reason, spec := range map[string]*v1alpha1.NodeMaintenanceSpec{
		v1alpha1.TooManyNodesReason:    best(0),
		v1alpha1.NodeNotFoundReason:    named("n1", "typo"),
		v1alpha1.InvalidSelectorReason: selecting("not a key", "x", 0),
		v1alpha1.NoNodesMatchReason:    selecting("pool", "none", 0),
		v1alpha1.TooFewNodesReason:     selecting(corev1.LabelTopologyZone, "1", 3),
	} {
		g.Expect(dryrun.Make(&c.Snapshot, spec).Problem).To(HaveField("Reason", reason))
	}
	most := dryrun.Make(&c.Snapshot, best(v1alpha1.MaxNodes))
	g.Expect(most.Problem).To(BeNil())
	g.Expect(most.Order).To(HaveLen(v1alpha1.MaxNodes))
	g.Expect(most.Nodes).To(HaveLen(100))
}

// BenchmarkBest10 plans the best 10 nodes of a cluster with 30 pods a node. Every workload has 5 replicas
// and a budget; one in ten has scratch data, one in a hundred blocks, and one in ten fits nowhere else.
func BenchmarkBest10(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		b.Run(fmt.Sprint(nodes, "-nodes"), func(b *testing.B) {
			c := newCluster()
			for i := range nodes {
				c.node(fmt.Sprint("node-", i), fmt.Sprint("zone-", i%3))
			}
			for i := range nodes * 30 / 5 {
				name, edits, allowed := fmt.Sprint("app-", i), []podEdit{asks(corev1.ResourceCPU, "100m")}, int32(1)
				switch {
				case i%100 == 0:
					allowed = 0
				case i%10 == 1:
					edits = append(edits, scratch)
				case i%10 == 2:
					edits = append(edits, func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"pool": "gone"} })
				}
				var hosts []string
				for replica := range 5 {
					hosts = append(hosts, c.Nodes[(i/6+i%6*17+replica*7)%nodes].Name)
				}
				c.app(name, hosts, edits...)
				c.budget(name, 5, allowed)
			}
			b.ReportAllocs()
			for b.Loop() {
				if p := dryrun.Make(&c.Snapshot, best(10)); len(p.Order) != 10 {
					b.Fatalf("chose %v", p.Order)
				}
			}
		})
	}
}
