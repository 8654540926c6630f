package real_test

import (
	"context"
	"os"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/demo"
)

var _ = Describe("An upgrade under traffic", func() {
	It("waits for a maintenance, then rolls every machine, and no client notices", func(ctx context.Context) {
		scenario := newScenario(ctx, "upgrade")
		outcome := must(demo.RealUpgrade(ctx, scenario, GinkgoWriter))
		Expect(outcome.Err()).To(Succeed())
		expectHealthyDrydock(ctx, scenario)
	})
})

// BenchmarkRealUpgrade runs that scenario with drydock and without, each in a lab of its own.
func BenchmarkRealUpgrade(b *testing.B) {
	for _, name := range []string{"drydock", "without"} {
		b.Run(name, func(b *testing.B) {
			g, ctx := NewWithT(b), b.Context()
			theLab, err := lab.StartReal(ctx, theSite)
			g.Expect(err).NotTo(HaveOccurred())
			defer func() { g.Expect(theLab.Close()).To(Succeed()) }()
			scenario, err := theLab.NewScenario(ctx, name)
			g.Expect(err).NotTo(HaveOccurred())
			defer func() { g.Expect(scenario.Close(ctx)).To(Succeed()) }()
			if name == "drydock" {
				g.Expect(scenario.StartDrydock(ctx, lab.DrydockOptions{})).Error().NotTo(HaveOccurred())
			}
			outcome, err := demo.RealUpgrade(ctx, scenario, os.Stdout)
			g.Expect(err).NotTo(HaveOccurred(), func() string { return scenario.Report(ctx) })

			b.ReportMetric(0, "ns/op")
			b.ReportMetric(outcome.ControlPlane.Seconds(), "control-plane-s")
			b.ReportMetric(outcome.Workers.Seconds(), "workers-s")
			b.ReportMetric(float64(outcome.Moves), "pod-moves")
			for _, tally := range outcome.Traffic {
				b.ReportMetric(float64(tally.Failed), tally.Name+"-failed")
			}
			if name == "drydock" {
				g.Expect(outcome.Err()).To(Succeed())
				b.ReportMetric(float64(slices.Max(outcome.Memory)>>20), "MiB")
			}
		})
	}
}
