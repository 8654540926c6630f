package e2e_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/specs"
)

var _ = Describe("A spec that the real lab runs too", func() {
	It("drains a node within a budget, shields its Machine, and gives it back", func(ctx context.Context) {
		cluster := must(newScenario(ctx, "shared").NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "worker", Replicas: 2}}}))
		specs.MaintainOneNode(ctx, cluster, "worker")
	})
})
