package real_test

import (
	"context"
	"flag"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/test/chaos"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/traffic"
)

var chaosSeed = flag.Uint64("chaos-seed", 1, "The seed of the chaos run.")

var _ = Describe("A chaos run with power cuts", Label("chaos"), func() {
	It("breaks no rule, and loses no write", func(ctx context.Context) {
		scenario := newScenario(ctx, "chaos")
		By("creating the cluster and its applications")
		cluster := must(scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: chaos.RealGroup, Replicas: 3}}}))
		db := must(traffic.Etcd(ctx, cluster, "db"))
		shop := must(traffic.Web(ctx, cluster, lab.App{Name: "shop", Replicas: 3, MaxUnavailable: "1"}))

		By(fmt.Sprint("playing seed ", *chaosSeed))
		result := chaos.RunReal(ctx, cluster, *chaosSeed)
		AddReportEntry("the run", result.Journal+result.String())
		Expect(result.Passed()).To(BeTrue(), result.String())
		Expect(result.Tally).To(And(HaveField("Rebooted", BeNumerically(">", 0)), HaveField("Releases", BeNumerically(">=", 3)), HaveField("Unhooked", 0)))

		// Requests fail when a node that serves loses its power, whatever drydock does.
		must(cluster.Kubectl(ctx, "wait", "--for=jsonpath={.status.readyReplicas}=3", "statefulset/db", "--timeout=3m"))
		writes, requests := must(db.Stop(ctx)), must(shop.Stop(ctx))
		AddReportEntry("the clients", fmt.Sprint(writes, "\n", requests))
		Expect(writes.Lost).To(BeZero())
		Expect(writes.Sent).To(BeNumerically(">", writes.Failed))
		Expect(requests.Sent).To(BeNumerically(">", requests.Failed))

		must(scenario.Kubectl(ctx, "rollout", "status", "deployment/drydock", "--namespace="+lab.DrydockNamespace, "--timeout=3m"))
		var restarts int32
		for _, pod := range must(scenario.Drydock.Pods(ctx)) {
			count := pod.Status.ContainerStatuses[0].RestartCount
			restarts += count
			for _, previous := range []bool{false, count > 0} {
				Expect(scenario.Kubectl(ctx, "logs", "--namespace="+pod.Namespace, pod.Name, fmt.Sprint("--previous=", previous))).NotTo(showMisbehaviour)
			}
		}
		Expect(restarts).To(BeNumerically(">=", 2), "the leader was killed twice")
	})
})
