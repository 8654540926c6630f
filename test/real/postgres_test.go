package real_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/traffic"
	"github.com/capi-drydock/drydock/test/specs"
)

var postgresLabel = Label("postgres")

// The primary has a budget that never allows an eviction. Its operator answers a cordon with a switchover.
var _ = Describe("PostgreSQL under CloudNativePG", postgresLabel, func() {
	It("loses no write when the primary's node is drained, or when every worker is replaced", func(ctx context.Context) {
		scenario := newScenario(ctx, "postgres")
		By("creating the cluster, with the operator")
		cluster := must(scenario.NewPostgresCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "worker", Replicas: traffic.PostgresInstances}}}))
		must(scenario.Apply(ctx, `{apiVersion: drydock.dev/v1alpha1, kind: MaintenancePolicy, metadata: {name: all}, spec: {clusterSelector: {}}}`))
		By("creating the database")
		orders := must(traffic.Postgres(ctx, cluster, "orders"))
		recorder := must(cluster.Record(ctx))
		primary := func() corev1.Pod {
			GinkgoHelper()
			pods := &corev1.PodList{}
			Expect(cluster.Client.List(ctx, pods, client.InNamespace(cluster.Namespace), client.MatchingLabels{"cnpg.io/instanceRole": "primary"})).To(Succeed())
			Expect(pods.Items).To(HaveLen(1))
			return pods.Items[0]
		}

		By("draining the primary's node")
		first := primary()
		maintenance := specs.StartMaintenance(ctx, cluster, "primary", first.Spec.NodeName)
		specs.WaitUntilDrained(ctx, cluster, maintenance)
		Expect(traffic.WaitForPostgres(ctx, cluster, "orders")).To(Succeed())
		Expect(primary().Name).NotTo(Equal(first.Name))
		Expect(recorder.Evictions("orders")).To(ContainElement(HaveField("UID", first.UID)))
		specs.GiveBack(ctx, cluster, maintenance)

		By("replacing every worker")
		old := must(cluster.NodeNames(ctx, "worker"))
		Expect(cluster.ChangeTemplate(ctx)).To(Succeed())
		Eventually(ctx, cluster.NodeNames).WithArguments("worker").WithTimeout(10 * time.Minute).ShouldNot(ContainElement(BeElementOf(old)))
		Expect(cluster.WaitSettled(ctx)).To(Succeed())
		Expect(traffic.WaitForPostgres(ctx, cluster, "orders")).To(Succeed())

		tally := must(orders.Stop(ctx))
		AddReportEntry("the client", tally)
		Expect(tally).To(And(HaveField("Sent", BeNumerically(">", 0)), HaveField("Errors", BeEmpty()), HaveField("Lost", 0)))
		Expect(recorder.Violations()).To(BeEmpty())
		events := must(cluster.Kubectl(ctx, "get", "events", "--field-selector=involvedObject.kind=Cluster", "--output=custom-columns=:reason"))
		Expect(events).To(And(ContainSubstring("SwitchingOver"), Not(ContainSubstring("FailingOver"))))
		expectHealthyDrydock(ctx, scenario)
		log := must(scenario.Kubectl(ctx, "logs", "--namespace="+lab.DrydockNamespace, "--selector=app.kubernetes.io/name=drydock", "--tail=-1"))
		Expect(log).To(And(ContainSubstring("Evicted pod"), Not(ContainSubstring("Drain is blocked"))))
	})
})
