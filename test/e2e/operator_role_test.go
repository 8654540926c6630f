package e2e_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

var _ = Describe("Someone who has only the role drydock-operator", Ordered, ContinueOnFailure, Label("plugin"), func() {
	const upgrade = `{"spec":{"topology":{"version":"` + lab.NextVersion + `"}}}`
	var (
		scenario       *lab.Scenario
		operator       pluginUser
		operatorName   string
		node           string
		machine, drain string
	)
	patch := func(ctx context.Context, user, object, change string) error {
		_, err := scenario.Kubectl(ctx, "patch", object, "--type=merge", "--patch", change, "--dry-run=server", "--as", user)
		return err
	}
	grant := func(ctx context.Context, user, verbs string) {
		GinkgoHelper()
		must(scenario.Kubectl(ctx, "create", "role", user+"-clusters", "--resource=clusters.cluster.x-k8s.io", "--verb="+verbs))
		must(scenario.Kubectl(ctx, "create", "rolebinding", user+"-clusters", "--role="+user+"-clusters", "--user="+user))
	}

	BeforeAll(func(ctx context.Context) {
		scenario = newScenario(ctx, "operator")
		operator, operatorName = newPluginUser(ctx, scenario, "operator", false), scenario.Namespace+"-operator"
		cluster := must(scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 1}}}))
		node = must(cluster.NodeNames(ctx))[0]
		machine, drain = "machine/"+must(cluster.MachineOf(ctx, node)).Name, "nodedrain/"+v1alpha1.NodeDrainName(cluster.Name, node)
		operator.run(ctx, 0, "drain", node)
	})

	It("cannot upgrade, pause or otherwise change a Cluster, a Machine or a NodeDrain", func(ctx context.Context) {
		for _, attempt := range [][2]string{
			{"cluster/prod", upgrade},
			{"cluster/prod", `{"spec":{"paused":true}}`},
			{"cluster/prod", `{"metadata":{"annotations":{"cluster.x-k8s.io/paused":"","drydock.dev/hold":"beside it"}}}`},
			{"cluster/prod", `{"metadata":{"annotations":{"drydock.dev/managed":null}}}`},
			{"cluster/prod", `{"metadata":{"annotations":{"drydock.dev/managed":"false"}}}`},
			{"cluster/prod", `{"metadata":{"labels":{"env":"test"}}}`},
			{"cluster/prod", `{"metadata":{"finalizers":null}}`},
			{machine, `{"metadata":{"annotations":{"cluster.x-k8s.io/delete-machine":""}}}`},
			{machine, `{"metadata":{"annotations":null}}`},
			{machine, `{"metadata":{"ownerReferences":null}}`},
			{drain, `{"spec":{"action":"Wait"}}`},
		} {
			Expect(patch(ctx, operatorName, attempt[0], attempt[1])).To(MatchError(ContainSubstring("may change only these annotations: drydock.dev/")), attempt[1])
		}
	})

	It("can hold, override, release and hand back", func(ctx context.Context) {
		for _, command := range [][]string{
			{"hold", "prod", "--reason", "incident"}, {"override", "cluster/prod", "--for", "1h"}, {"override", "cluster/prod", "--for", "0"},
			{"override", machine, "--for", "1h"}, {"release", "prod"}, {"force", "shop/db-0", "--node", node}, {"done", node},
		} {
			operator.run(ctx, 0, command...)
		}
	})

	It("is the only one who is restricted", func(ctx context.Context) {
		grant(ctx, "pipeline", "get,patch")
		Eventually(ctx, patch).WithArguments("pipeline", "cluster/prod", upgrade).Should(Succeed())
		grant(ctx, operatorName, "update,patch")
		Eventually(ctx, patch).WithArguments(operatorName, "cluster/prod", upgrade).Should(Succeed())
	})
})
