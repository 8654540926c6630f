package bench_test

import (
	"path"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// kubeletPeriod is how often a kubelet reports a status that has not changed.
const kubeletPeriod = 5 * time.Minute

// idle watches a fleet whose nodes report their status once in a period. drydock must neither write nor log.
func (s *simulation) idle(b *testing.B, window, period time.Duration) {
	g, ctx := NewWithT(b), b.Context()
	s.forgetRequests()
	defer s.profile(b)()
	before, logged, start := s.footprint(g), len(s.Drydock.Log()), time.Now()

	turn := time.NewTicker(window / time.Duration(len(s.clusters)))
	defer turn.Stop()
	for _, c := range s.clusters {
		g.Expect(sideBySide(int(time.Duration(len(c.nodes))*window/period), func(i int) error { return c.heartbeat(ctx, c.nodes[i]) })).To(Succeed())
		<-turn.C
	}

	after, elapsed, writes, log := s.footprint(g), time.Since(start), s.writes(), s.Drydock.Log()[logged:]
	reads := len(s.Drydock.Proxy.Requests(proxy.Match{}))
	for _, c := range s.clusters {
		reads += len(c.Proxy.Requests(proxy.Match{}))
	}
	b.ReportMetric(after.residentMiB, "resident-MiB")
	b.ReportMetric(100*(after.cpuSeconds-before.cpuSeconds)/elapsed.Seconds(), "%core")
	b.ReportMetric(float64(len(writes)), "writes")
	b.ReportMetric(float64(reads)/float64(len(s.clusters))/elapsed.Minutes(), "reads/cluster/min")
	b.ReportMetric(float64(strings.Count(log, "\n")), "log-lines")
	b.ReportMetric(s.liveHeapMiB(ctx, g), "heap-MiB")
	b.ReportMetric(0, "ns/op")
	g.Expect(writes).To(BeEmpty())
	g.Expect(log).To(BeEmpty())
}

// BenchmarkWrites counts drydock's writes, Events included, for a maintenance that takes all of 100 and of
// 1,000 empty nodes through the default budget and gives them back.
func BenchmarkWrites(b *testing.B) {
	var usual float64
	atBothSizes(b, 100, func(b *testing.B, nodes int) {
		g, ctx := NewWithT(b), b.Context()
		s := simulate(b, 1, nodes, 0)
		s.forgetRequests()
		defer s.profile(b)()
		before, start := s.footprint(g), time.Now()
		m, err := s.clusters[0].drain(ctx, "all", "")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(s.waitDrained(ctx, m)).To(Succeed())
		g.Expect(m.Status.Counts.Drained).To(BeEquivalentTo(nodes))
		g.Expect(s.end(ctx, m)).To(Succeed())
		b.ReportMetric(time.Since(start).Seconds(), "s-out-and-back")
		g.Expect(s.waitSilent(ctx)).To(Succeed())

		writes, kinds := s.writes(), map[string]int{}
		for _, w := range writes {
			kinds[w.Verb+" "+path.Join(w.Resource, w.Subresource)]++
		}
		b.Log(kinds)
		perNode := float64(len(writes)) / float64(nodes)
		b.ReportMetric(perNode, "writes/node")
		b.ReportMetric(s.footprint(g).cpuSeconds-before.cpuSeconds, "cpu-s")
		b.ReportMetric(0, "ns/op")
		if usual == 0 {
			usual = perNode
		}
		g.Expect(perNode).To(BeNumerically("<=", 1.5*usual), "writes grow faster than the nodes")
	})
}
