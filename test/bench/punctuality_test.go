package bench_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// BenchmarkPunctuality measures how late a node is cordoned after what it waits for: its maintenance's time, a hand-back,
// and the end of a soak. It also counts drydock's requests during the first two waits.
func BenchmarkPunctuality(b *testing.B) {
	const wait = 10 * time.Second
	g, ctx := NewWithT(b), b.Context()
	s := simulate(b, 1, 12, 3)
	c := s.clusters[0]
	cordonedAt := func(node string) time.Time {
		g.Eventually(ctx, c.Node).WithArguments(node).WithTimeout(time.Minute).WithPolling(10 * time.Millisecond).Should(HaveField("Spec.Unschedulable", true))
		return time.Now()
	}
	// drydock probes every cluster, whatever goes on in it.
	requestsUntil := func(t time.Time) float64 {
		g.Expect(s.waitSilent(ctx)).To(Succeed())
		s.forgetRequests()
		time.Sleep(time.Until(t))
		all := slices.Concat(s.Drydock.Proxy.Requests(proxy.Match{}), c.Proxy.Requests(proxy.Match{}))
		all = slices.DeleteFunc(all, func(r proxy.Request) bool { return r.Resource == "" || r.Verb == "watch" })
		b.Log("requests while waiting:", all)
		return float64(len(all))
	}

	from := metav1.NewTime(time.Now().Add(2 * wait)).Rfc3339Copy()
	m := &v1alpha1.NodeMaintenance{ObjectMeta: s.Meta("night"), Spec: v1alpha1.NodeMaintenanceSpec{
		ClusterName: c.Name, NodeNames: c.nodes[:2], Stage: v1alpha1.StageDrain, MaxUnavailable: new(intstr.FromInt32(1)), Schedule: v1alpha1.Schedule{From: &from},
	}}
	g.Expect(s.Client.Create(ctx, m)).To(Succeed())
	b.ReportMetric(requestsUntil(from.Add(-time.Second)), "requests-before-from")
	b.ReportMetric(cordonedAt(c.nodes[0]).Sub(from.Time).Seconds(), "s-after-from")

	b.ReportMetric(requestsUntil(time.Now().Add(2*wait)), "requests-before-hand-back")
	g.Expect(lab.Update(ctx, s.Client, &v1alpha1.NodeDrain{ObjectMeta: s.Meta(v1alpha1.NodeDrainName(c.Name, c.nodes[0]))},
		func(d *v1alpha1.NodeDrain) {
			metav1.SetMetaDataAnnotation(&d.ObjectMeta, v1alpha1.DoneAnnotation, m.Name)
		})).To(Succeed())
	handedBack := time.Now()
	b.ReportMetric(cordonedAt(c.nodes[1]).Sub(handedBack).Seconds(), "s-after-hand-back")
	g.Expect(s.end(ctx, m)).To(Succeed())

	g.Expect(lab.Update(ctx, s.Client, &v1alpha1.MaintenancePolicy{ObjectMeta: s.Meta("all")},
		func(p *v1alpha1.MaintenancePolicy) {
			p.Spec.Checks, p.Spec.Soak = passingChecks[1:], v1alpha1.NewDuration(wait)
		})).To(Succeed())
	g.Expect(s.Client.Create(ctx, &v1alpha1.NodeMaintenance{ObjectMeta: s.Meta("soaked"), Spec: v1alpha1.NodeMaintenanceSpec{
		ClusterName: c.Name, NodeNames: c.nodes[2:4], Stage: v1alpha1.StageDrain, MaxDraining: new(intstr.FromInt32(1)),
	}})).To(Succeed())
	var report v1alpha1.ClusterMaintenance
	g.Eventually(func() ([]v1alpha1.Hold, error) {
		err := s.Client.Get(ctx, c.Key(), &report)
		return report.Status.Holds, err
	}, time.Minute).Should(ContainElement(HaveField("Reason", v1alpha1.SoakingReason)))
	// The status cuts the time to the second, so this is up to a second more than the true figure.
	until := report.Status.Holds[len(report.Status.Holds)-1].Until
	b.ReportMetric(cordonedAt(c.nodes[3]).Sub(until.Time).Seconds(), "s-after-soak")
	b.ReportMetric(0, "ns/op")
}
