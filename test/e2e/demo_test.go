package e2e_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/test/lab/demo"
)

var _ = Describe("The demo", func() {
	It("holds an upgrade while a zone is in maintenance, and then rolls it within every budget", func(ctx context.Context) {
		Expect(demo.Run(ctx, newScenario(ctx, "demo"), GinkgoWriter)).To(Succeed())
	})

	It("takes one version bump through three waves, and stops while a check fails in the second", Label("long"), func(ctx context.Context) {
		Expect(demo.Waves(ctx, newScenario(ctx, "demo-waves"), GinkgoWriter)).To(Succeed())
	})
})
