package e2e_test

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// How long the drain takes is measured by BenchmarkDeadNeighbors.
var _ = Describe("A fleet of ten clusters, of which four stop answering", Ordered, Label("fleet"), func() {
	var (
		scenario      *lab.Scenario
		dead, healthy []*lab.Cluster
		revive        []func()
	)

	BeforeAll(func(ctx context.Context) {
		scenario = newScenario(ctx, "fleet")
		var clusters []*lab.Cluster
		for i, workers := range []int32{1, 1, 1, 1, 2, 0, 0, 0, 0, 0} {
			spec := lab.ClusterSpec{Name: fmt.Sprint("site-", i), NoClusterClass: true}
			if workers > 0 {
				spec.Groups = []lab.Group{{Name: "a", Replicas: workers}}
			}
			clusters = append(clusters, must(scenario.CreateCluster(ctx, spec)))
		}
		for _, cluster := range clusters {
			Expect(cluster.WaitSettled(ctx)).To(Succeed())
		}
		manageAndObserve(ctx, scenario, clusters...)
		dead, healthy = clusters[:4], clusters[4:]
	})

	It("drains a node of a healthy one while work for the four hangs", func(ctx context.Context) {
		nodes := must(healthy[0].NodeNames(ctx))
		Expect(healthy[0].Deploy(ctx, lab.App{Name: "web", Replicas: 2, On: nodes[:1], MaxUnavailable: "1"})).To(Succeed())
		for _, cluster := range dead {
			revive = append(revive, cluster.Proxy.Inject(proxy.Fault{Match: proxy.Match{UserAgent: "drydock"}, Hang: true}))
			requestNodes(ctx, cluster, cluster.Name, v1alpha1.StageDrain, must(cluster.NodeNames(ctx))...)
		}
		m := requestNodes(ctx, healthy[0], "healthy", v1alpha1.StageDrain, nodes[0])
		Eventually(ctx, fetch(scenario.Client, m)).Should(haveCondition("Drained", metav1.ConditionTrue))
		Expect(healthy[0].PodsOn(ctx, nodes[0])).To(BeEmpty())
	})

	It("says of the four, and of no other, that they are not observed", func(ctx context.Context) {
		for _, cluster := range dead {
			Eventually(ctx, overviewOf(cluster)).Should(And(
				haveCondition("Observed", metav1.ConditionFalse, withReason("Unreachable")), haveCondition("RolloutHeld", metav1.ConditionTrue)))
			Eventually(ctx, fetch(scenario.Client, &v1alpha1.NodeMaintenance{ObjectMeta: scenario.Meta(cluster.Name)})).Should(
				haveCondition("Blocked", metav1.ConditionTrue, withReason("Unreachable")))
		}
		for _, cluster := range healthy[1:] {
			Eventually(ctx, overviewOf(cluster)).Should(beObservedAndFree())
		}
	})

	It("takes up their work when they answer again", func(ctx context.Context) {
		for _, lift := range revive {
			lift()
		}
		for _, cluster := range dead {
			Eventually(ctx, fetch(scenario.Client, &v1alpha1.NodeMaintenance{ObjectMeta: scenario.Meta(cluster.Name)})).Should(haveCondition("Drained", metav1.ConditionTrue))
		}
	})
})

var _ = Describe("Two shards", Ordered, Label("fleet", "shards"), func() {
	var (
		scenario               *lab.Scenario
		blue, green, elsewhere *lab.Cluster
		shards                 = map[*lab.Cluster]*lab.Drydock{}
	)
	maintenanceOf := func(cluster *lab.Cluster) *v1alpha1.NodeMaintenance {
		return &v1alpha1.NodeMaintenance{ObjectMeta: cluster.Scenario.Meta(cluster.Name)}
	}
	// The lab gives every drydock the --namespace of its scenario.
	startShard := func(ctx context.Context, cluster *lab.Cluster) {
		GinkgoHelper()
		shards[cluster] = must(scenario.StartDrydock(ctx, lab.DrydockOptions{Flags: []string{"--watch-filter=" + cluster.Name}}))
		Eventually(ctx, fetch(scenario.Client, maintenanceOf(cluster))).Should(haveCondition("Drained", metav1.ConditionTrue))
	}
	expectUntouched := func(ctx context.Context, cluster *lab.Cluster) {
		GinkgoHelper()
		Expect(cluster.Proxy.Requests(proxy.Match{UserAgent: "drydock"})).To(BeEmpty())
		Expect(fetch(cluster.Scenario.Client, maintenanceOf(cluster))(ctx)).To(And(HaveField("Status", BeZero()), HaveField("Finalizers", BeEmpty())))
		Expect(cluster.Scenario.Kubectl(ctx, "get", "clusters,machines", "--selector", clusterv1.ClusterNameLabel+"="+cluster.Name,
			"--output=jsonpath={.items[*].metadata.annotations}{.items[*].status}")).To(And(ContainSubstring("nodeRef"), Not(ContainSubstring("drydock.dev/Under")), Not(ContainSubstring("/drydock"))))
	}

	BeforeAll(func(ctx context.Context) {
		scenario = newBareScenario(ctx, "shards")
		create := func(scenario *lab.Scenario, color string, class bool) *lab.Cluster {
			return must(scenario.CreateCluster(ctx, lab.ClusterSpec{
				Name: color, Labels: map[string]string{clusterv1.WatchLabel: color}, NoClusterClass: !class, Groups: []lab.Group{{Name: "a", Replicas: 1}},
			}))
		}
		blue, green, elsewhere = create(scenario, "blue", false), create(scenario, "green", true), create(newBareScenario(ctx, "elsewhere"), "blue", false)
		for _, cluster := range []*lab.Cluster{blue, green, elsewhere} {
			Expect(cluster.WaitSettled(ctx)).To(Succeed())
			requestNodes(ctx, cluster, cluster.Name, v1alpha1.StageDrain, must(cluster.NodeNames(ctx))...)
		}
		manageAndObserve(ctx, scenario)
	})

	It("leave alone a cluster with another label, or in another namespace", func(ctx context.Context) {
		startShard(ctx, blue)
		expectUntouched(ctx, green)
		expectUntouched(ctx, elsewhere)
	})

	It("each answer the upgrade hooks for their own clusters only", func(ctx context.Context) {
		startShard(ctx, green)
		Expect(green.Upgrade(ctx, lab.NextVersion)).To(Succeed())
		expectUpgradeHeld(ctx, green, "green")

		moveToStage(ctx, scenario, maintenanceOf(green), v1alpha1.StageComplete)
		Eventually(ctx, green.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
		Expect(overviewOf(blue)(ctx)).To(beHeldForMaintenance("blue"))
	})

	It("have written nothing of each other's, and do not fight over the policy that they share", func(ctx context.Context) {
		writes := func() []proxy.Request {
			return slices.Concat(
				shards[blue].Proxy.Requests(proxy.Match{Writes: true, Resource: "maintenancepolicies"}),
				shards[green].Proxy.Requests(proxy.Match{Writes: true, Resource: "maintenancepolicies"}))
		}
		Consistently(writes).Should(HaveLen(len(writes())))
		for own, other := range map[*lab.Cluster]*lab.Cluster{blue: green, green: blue} {
			Expect(shards[own].Proxy.Requests(proxy.Match{Writes: true})).To(And(
				ContainElement(HaveField("Name", HavePrefix(own.Name))),
				Not(ContainElement(HaveField("Name", HavePrefix(other.Name))))))
			Expect(shards[own].Forbidden()).To(BeEmpty())
			Expect(shards[own].Crash()).To(BeEmpty())
		}
		expectUntouched(ctx, elsewhere)
	})
})
