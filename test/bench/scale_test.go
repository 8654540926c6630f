package bench_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimehooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// BenchmarkFleet measures fleets whose clusters have ten Machines each. Fleet/^200$ picks one size.
func BenchmarkFleet(b *testing.B) {
	for _, clusters := range []int{20, 200, 1000} {
		b.Run(fmt.Sprint(clusters), func(b *testing.B) {
			s := simulateAlone(b, clusters, 10)
			// Two minutes include the collection that Go forces on an idle process.
			b.Run("idle", func(b *testing.B) { s.idle(b, 2*time.Minute, kubeletPeriod) })
			b.Run("heartbeats", func(b *testing.B) { s.idle(b, kubeletPeriod/10, kubeletPeriod/10) })
			b.Run("conditions", s.conditions)
			b.Run("restart", s.restart)
			b.Run("hook", s.hook)
		})
	}
}

// conditions measures how long another tool's maintenance takes, as it begins and ends, to show on the
// Machine, its MachineSet, its MachineDeployment and the Cluster.
func (s *simulation) conditions(b *testing.B) {
	g, ctx, c := NewWithT(b), b.Context(), s.clusters[0]
	objects := []interface {
		client.Object
		conditions.Getter
	}{
		&clusterv1.Machine{ObjectMeta: s.Meta(c.Name + "-a-0000")},
		&clusterv1.MachineSet{ObjectMeta: s.Meta(c.Name + "-a")},
		&clusterv1.MachineDeployment{ObjectMeta: s.Meta(c.Name + "-a")},
		&clusterv1.Cluster{ObjectMeta: s.Meta(c.Name)},
	}
	var slowest time.Duration
	for _, status := range slices.Repeat([]corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionFalse}, 5) {
		start := time.Now()
		g.Expect(c.setCondition(ctx, c.nodes[0], "MaintenanceInProgress", status)).To(Succeed())
		for _, o := range objects {
			g.Eventually(func() (bool, error) {
				err := s.Client.Get(ctx, client.ObjectKeyFromObject(o), o)
				return conditions.IsTrue(o, v1alpha1.CAPIUnderMaintenanceCondition), err
			}, time.Minute).Should(Equal(status == corev1.ConditionTrue))
		}
		slowest = max(slowest, time.Since(start))
	}
	b.ReportMetric(slowest.Seconds(), "s-slowest")
	b.ReportMetric(0, "ns/op")
}

// restart measures the time from a new process until every cluster is observed in its term.
func (s *simulation) restart(b *testing.B) {
	g, ctx := NewWithT(b), b.Context()
	var before v1alpha1.ClusterMaintenance
	g.Expect(s.Client.Get(ctx, s.clusters[0].Key(), &before)).To(Succeed())
	s.Drydock.Kill()
	s.forgetRequests()

	start := time.Now()
	g.Expect(s.Drydock.Start(ctx)).To(Succeed())
	defer s.profile(b)()
	g.Expect(s.waitObserved(ctx, before.Status.ObservedBy)).To(Succeed())
	b.ReportMetric(time.Since(start).Seconds(), "s-to-observed")

	g.Expect(s.waitSilent(ctx)).To(Succeed())
	used := s.footprint(g)
	b.ReportMetric(used.cpuSeconds, "cpu-s")
	b.ReportMetric(used.peakMiB, "peak-MiB")
	b.ReportMetric(float64(len(s.writes()))/float64(len(s.clusters)), "writes/cluster")
	b.ReportMetric(0, "ns/op")
}

// hook has 50 callers ask BeforeClusterUpgrade without a pause, over connections that stay open. Every
// tenth cluster is under maintenance.
func (s *simulation) hook(b *testing.B) {
	const callers, callsEach = 50, 100
	g, ctx := NewWithT(b), b.Context()
	held := func(i int) bool { return i%10 == 0 }
	var maintenances []*v1alpha1.NodeMaintenance
	for i, c := range s.clusters {
		if held(i) {
			m, err := c.drain(ctx, c.Name, "c")
			g.Expect(err).NotTo(HaveOccurred())
			maintenances = append(maintenances, m)
		}
	}
	for _, m := range maintenances {
		g.Expect(s.waitDrained(ctx, m)).To(Succeed())
	}
	g.Expect(s.waitSilent(ctx)).To(Succeed())
	url, err := s.Drydock.HookURL(ctx, "BeforeClusterUpgrade")
	g.Expect(err).NotTo(HaveOccurred())
	requests := make([][]byte, len(s.clusters))
	for i, c := range s.clusters {
		requests[i], err = upgradeRequest(ctx, c.Cluster)
		g.Expect(err).NotTo(HaveOccurred())
	}

	var wrong atomic.Int64
	storm := func(calls int) []time.Duration {
		took := make([]time.Duration, callers*calls)
		var group errgroup.Group
		for caller := range callers {
			group.Go(func() error {
				for call := caller * calls; call < (caller+1)*calls; call++ {
					i, start := (call+caller)%len(requests), time.Now()
					holds, err := s.askToUpgrade(ctx, url, requests[i])
					if took[call] = time.Since(start); err != nil {
						return err
					}
					if holds != held(i) {
						wrong.Add(1)
					}
				}
				return nil
			})
		}
		g.Expect(group.Wait()).To(Succeed())
		slices.Sort(took)
		return took
	}
	// This process has the callers and every cluster's proxy. Its collections would count as drydock's time.
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	storm(2)
	s.forgetRequests()
	defer s.profile(b)()
	before, start := s.footprint(g), time.Now()
	took := storm(callsEach)
	b.ReportMetric(1000*(s.footprint(g).cpuSeconds-before.cpuSeconds)/float64(len(took)), "cpu-ms/call")
	b.ReportMetric(float64(len(took))/time.Since(start).Seconds(), "calls/s")
	b.ReportMetric(took[len(took)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
	b.ReportMetric(float64(len(s.Drydock.Proxy.Requests(proxy.Match{})))/float64(len(took)), "api-requests/call")
	b.ReportMetric(float64(wrong.Load()), "wrong-answers")
	b.ReportMetric(0, "ns/op")
	g.Expect(wrong.Load()).To(BeZero(), "wrong answers")
}

// upgradeRequest carries the Cluster as Cluster API sends it: as stored, without status and managed fields.
func upgradeRequest(ctx context.Context, c *lab.Cluster) ([]byte, error) {
	cluster, err := c.Get(ctx)
	if err != nil {
		return nil, err
	}
	cluster.ManagedFields, cluster.Status = nil, clusterv1.ClusterStatus{}
	cluster.SetGroupVersionKind(clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind))
	request := &runtimehooksv1.BeforeClusterUpgradeRequest{Cluster: *cluster, FromKubernetesVersion: lab.Version, ToKubernetesVersion: lab.NextVersion}
	request.SetGroupVersionKind(runtimehooksv1.GroupVersion.WithKind("BeforeClusterUpgradeRequest"))
	return json.Marshal(request)
}

func (s *simulation) askToUpgrade(ctx context.Context, url string, request []byte) (holds bool, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(request))
	if err != nil {
		return false, err
	}
	resp, err := s.Drydock.HTTP.Do(req)
	if err != nil {
		return false, err
	}
	body, err := io.ReadAll(resp.Body)
	var answer runtimehooksv1.BeforeClusterUpgradeResponse
	if err := errors.Join(err, resp.Body.Close(), json.Unmarshal(body, &answer)); err != nil || answer.Status != runtimehooksv1.ResponseStatusSuccess {
		return false, errors.Join(err, fmt.Errorf("the hook answers %s", body))
	}
	return answer.RetryAfterSeconds > 0, nil
}

// BenchmarkZone drains one of three zones in a cluster of 100 and of 1,000 nodes, with 30 pods on each.
func BenchmarkZone(b *testing.B) {
	const podsPerNode = 30
	atBothSizes(b, 100, func(b *testing.B, nodes int) {
		g, ctx := NewWithT(b), b.Context()
		s := simulate(b, 1, nodes, podsPerNode)
		cluster := s.clusters[0]
		b.ReportMetric(s.liveHeapMiB(ctx, g), "heap-before-MiB")
		before := s.footprint(g)

		defer s.profile(b)()
		start := time.Now()
		m, err := cluster.drain(ctx, "zone-c", "c")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(s.waitDrained(ctx, m)).To(Succeed())
		b.ReportMetric(time.Since(start).Seconds(), "s-to-drained")
		evictions := cluster.Proxy.Requests(proxy.Match{Subresource: "eviction"})
		g.Expect(len(evictions)).To(BeNumerically(">=", nodes/3*podsPerNode))
		b.ReportMetric(float64(len(evictions)), "evictions")

		g.Expect(s.end(ctx, m)).To(Succeed())
		g.Expect(s.waitSilent(ctx)).To(Succeed())
		done := s.footprint(g)
		b.ReportMetric(done.cpuSeconds-before.cpuSeconds, "cpu-s")
		b.ReportMetric(before.residentMiB, "before-MiB")
		b.ReportMetric(done.peakMiB, "peak-MiB")

		// Go gives memory back a little at a time, after a collection.
		s.liveHeapMiB(ctx, g)
		time.Sleep(10 * time.Second)
		b.ReportMetric(s.footprint(g).residentMiB, "after-MiB")
		b.ReportMetric(s.liveHeapMiB(ctx, g), "heap-after-MiB")
		b.ReportMetric(0, "ns/op")
	})
}

// BenchmarkDeadNeighbors drains a zone in one of ten clusters, and then another zone while four of the
// others have stopped answering just as all their nodes were asked for.
func BenchmarkDeadNeighbors(b *testing.B) { b.Run("usual", besideDeadNeighbors) }

func besideDeadNeighbors(b *testing.B) {
	g, ctx := NewWithT(b), b.Context()
	s := simulate(b, 10, 10, 3)
	timeDrain := func(zone string) float64 {
		start := time.Now()
		m, err := s.clusters[9].drain(ctx, "zone-"+zone, zone)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(s.waitDrained(ctx, m)).To(Succeed())
		return time.Since(start).Seconds()
	}
	b.ReportMetric(timeDrain("b"), "s-usual")

	for _, c := range s.clusters[:4] {
		// The watches stay up, which is the worst case: drydock goes on sending.
		stuck := make(chan struct{})
		defer close(stuck)
		c.Proxy.Inject(proxy.Fault{Before: func(proxy.Request) { <-stuck }})
		_, err := c.drain(ctx, c.Name, "")
		g.Expect(err).NotTo(HaveOccurred())
	}
	for _, c := range s.clusters[:4] {
		g.Eventually(c.Proxy.Requests, time.Minute).WithArguments(proxy.Match{}).Should(ContainElement(And(HaveField("Status", 0), HaveField("Resource", Not(BeEmpty())))))
	}
	b.ReportMetric(timeDrain("c"), "s-beside-dead")
	b.ReportMetric(0, "ns/op")
}
