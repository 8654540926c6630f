package bench_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// passingChecks are one that looks at what moved, and one that reads objects.
var passingChecks = []v1alpha1.Check{
	{Name: "apps", Workloads: &v1alpha1.WorkloadsCheck{}},
	{Name: "nodes", Objects: &v1alpha1.ObjectsCheck{APIVersion: "v1", Kind: "Node", Expression: "has(self.spec.providerID)"}},
}

// BenchmarkChecks makes the upgrade of BenchmarkRollout in two managed clusters at the same moment: one with checks
// that pass and no soak, and one without. Before that it counts what the checks cost while nothing waits.
func BenchmarkChecks(b *testing.B) {
	g, ctx := NewWithT(b), b.Context()
	plain, checked := &upgrade{name: "plain", apps: rolloutApps, managed: true}, &upgrade{name: "checked", apps: rolloutApps, managed: true}
	both := func(do func(*upgrade) error) {
		var group errgroup.Group
		group.Go(func() error { return do(plain) })
		group.Go(func() error { return do(checked) })
		g.Expect(group.Wait()).To(Succeed())
	}
	both(func(u *upgrade) error { return u.prepare(ctx, b) })
	scenario := checked.cluster.Scenario
	g.Expect(lab.Update(ctx, scenario.Client, &v1alpha1.MaintenancePolicy{ObjectMeta: scenario.Meta("default")},
		func(p *v1alpha1.MaintenancePolicy) { p.Spec.Checks = passingChecks })).To(Succeed())
	time.Sleep(10 * time.Second)
	byChecks := proxy.Match{UserAgent: "drydock-checks"}
	b.ReportMetric(float64(len(checked.cluster.Proxy.Requests(byChecks))), "idle-requests")

	both(func(u *upgrade) error { return u.run(ctx) })
	g.Expect(checked.cluster.Proxy.Requests(byChecks)).NotTo(BeEmpty())
	b.ReportMetric(plain.took.Seconds(), "plain-s")
	b.ReportMetric(checked.took.Seconds(), "checked-s")
	b.ReportMetric(checked.took.Seconds()/plain.took.Seconds(), "of-plain")
	b.ReportMetric(0, "ns/op")
}
