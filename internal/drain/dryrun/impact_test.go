package dryrun_test

import (
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
)

func apart(key string) podEdit {
	return func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey: key, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": p.Labels["app"]}},
		}}}}
	}
}

func TestReplicasThatAllGoAtOnceAreToldAsOne(t *testing.T) {
	g, c := NewWithT(t), newCluster()
	c.node("a", "a")
	c.node("b", "a")
	c.app("pair", on("a", "a"))
	c.app("spread", on("a", "b"))
	c.app("starved", on("a", ""))
	c.app("guarded", on("a", "a"))
	c.budget("guarded", 2, 1)
	c.app("zonal", on("a"), apart(corev1.LabelTopologyZone))
	spec := named("a")
	onlyReplicas := func() []string { return dryrun.Make(&c.Snapshot, spec).Nodes[0].Plan.OnlyReplica.Pods }
	g.Expect(onlyReplicas()).To(Equal(on("shop/pair-0", "shop/pair-1", "shop/starved-0", "shop/zonal-0")))

	spec.Drain.SingleReplicas = v1alpha1.SingleReplicasSurge
	two := &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: new(int32(2))}}
	c.Deployments = map[types.NamespacedName]*appsv1.Deployment{{Namespace: "shop", Name: "pair"}: two, {Namespace: "shop", Name: "starved"}: two, {Namespace: "shop", Name: "zonal"}: {}}
	g.Expect(onlyReplicas()).To(Equal(on("shop/zonal-0")), "it keeps its replacement out of the only zone")
	c.node("c", "c")
	g.Expect(onlyReplicas()).To(BeEmpty())
}

func TestAReplicaThatItsSiblingsKeepOutFitsNowhere(t *testing.T) {
	g, c := NewWithT(t), newCluster()
	for _, name := range on("a", "b", "c") {
		c.node(name, "one")
	}
	c.app("everywhere", on("a", "b", "c"), apart(corev1.LabelHostname))
	c.app("two", on("a", "b"), apart(corev1.LabelHostname))
	c.app("zonal", on("a"), apart(corev1.LabelTopologyZone))
	node := dryrun.Make(&c.Snapshot, named("a")).Nodes[0]
	g.Expect(node.Plan.Unschedulable.Pods).To(Equal(on("shop/everywhere-0")))
	g.Expect(node.Message).To(ContainSubstring("2 with a pod that its anti-affinity"))
}

func TestObstaclesTellWhatStaysFromWhatPasses(t *testing.T) {
	g, c := NewWithT(t), newCluster()
	c.node("a", "a")
	c.app("debug", on("a"), bare)
	c.app("frozen", on("a"))
	c.budget("frozen", 1, 0)
	c.app("postgres", on("a"), func(p *corev1.Pod) {
		p.OwnerReferences[0].APIVersion, p.OwnerReferences[0].Kind = "postgresql.cnpg.io/v1", "Cluster"
	})
	c.budget("postgres", 1, 0)
	g.Expect(dryrun.Obstacles(&c.Snapshot)).To(ConsistOf(
		And(HaveField("Pod", "shop/frozen-0"), HaveField("Cause", v1alpha1.BlockerBudgetNeverAllows), HaveField("Permanent", true)),
		And(HaveField("Pod", "shop/postgres-0"), HaveField("Cause", v1alpha1.BlockerWaitingForOperator), HaveField("Permanent", false)),
	))
	g.Expect(dryrun.Make(&c.Snapshot, named("a")).Nodes[0].Plan.Blocked.Pods).To(Equal(on("shop/debug-0", "shop/frozen-0")))
}
