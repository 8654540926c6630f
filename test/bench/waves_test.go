package bench_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/provider"
)

const waves = 10

// BenchmarkWaves gives 20 and 200 clusters in ten waves one version bump, and plays Cluster API: it upgrades each cluster
// whose hook lets it pass. A cluster's turn comes when the last of the wave before it is upgraded.
func BenchmarkWaves(b *testing.B) {
	atBothSizes(b, 20, func(b *testing.B, clusters int) {
		g, ctx := NewWithT(b), b.Context()
		s, size := simulate(b, clusters, 3, 0), clusters/waves
		for wave := 1; wave < waves; wave++ {
			_, err := s.Apply(ctx, fmt.Sprintf(`{apiVersion: drydock.dev/v1alpha1, kind: MaintenancePolicy, metadata: {name: wave-%[1]d},
spec: {clusterSelector: {matchLabels: {wave: "%[1]d"}}, rollout: {after: {clusterSelector: {matchLabels: {wave: "%[2]d"}}}}}}`, wave, wave-1))
			g.Expect(err).NotTo(HaveOccurred())
		}
		g.Expect(sideBySide(clusters, func(i int) error {
			return s.clusters[i].Update(ctx, func(c *clusterv1.Cluster) {
				c.Labels = map[string]string{"wave": fmt.Sprint(i / size)}
				c.Spec.Topology = clusterv1.Topology{ClassRef: clusterv1.ClusterClassRef{Name: "class"}, Version: lab.NextVersion}
			})
		})).To(Succeed())
		g.Expect(s.waitSilent(ctx)).To(Succeed())
		requests := make([][]byte, clusters)
		g.Expect(sideBySide(clusters, func(i int) (err error) {
			requests[i], err = upgradeRequest(ctx, s.clusters[i].Cluster)
			return err
		})).To(Succeed())
		url, err := s.Drydock.HookURL(ctx, "BeforeClusterUpgrade")
		g.Expect(err).NotTo(HaveOccurred())

		took := make([]time.Duration, 5000)
		var callers errgroup.Group
		defer s.profile(b)()
		for caller := range 50 {
			callers.Go(func() error {
				for call := caller; call < len(took); call += 50 {
					i, start := (call+call/50)%clusters, time.Now()
					holds, err := s.askToUpgrade(ctx, url, requests[i])
					if took[call] = time.Since(start); err != nil || holds != (i >= size) {
						return errors.Join(err, fmt.Errorf("cluster %d: held is %t", i, holds))
					}
				}
				return nil
			})
		}
		g.Expect(callers.Wait()).To(Succeed())
		// The first calls open the connections.
		took = slices.Sorted(slices.Values(took[100:]))
		b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "hook-p99-ms")

		before := s.clusterPasses(ctx, g)
		g.Expect(s.upgrade(ctx, s.clusters[0])).To(Succeed())
		g.Expect(s.waitSilent(ctx)).To(Succeed())
		b.ReportMetric(s.clusterPasses(ctx, g)-before, "passes-for-one-upgrade")

		var slowest time.Duration
		for wave := 1; wave < waves; wave++ {
			g.Expect(sideBySide(size, func(i int) error { return s.upgrade(ctx, s.clusters[(wave-1)*size+i]) })).To(Succeed())
			turn := time.Now()
			for _, request := range requests[wave*size : (wave+1)*size] {
				g.Eventually(ctx, s.askToUpgrade).WithArguments(url, request).WithTimeout(time.Minute).WithPolling(20 * time.Millisecond).Should(BeFalse())
			}
			slowest = max(slowest, time.Since(turn))
		}
		b.ReportMetric(slowest.Seconds(), "s-to-release")
		b.ReportMetric(0, "ns/op")
	})
}

// upgrade gives a cluster's groups the next version, as if they had rolled.
func (s *simulation) upgrade(ctx context.Context, c *simulatedCluster) error {
	set := func(o client.Object, format string) error {
		return s.Client.Patch(ctx, o, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, lab.NextVersion)))
	}
	var errs []error
	for _, zone := range simulatedZones {
		const template = `{"spec": {"template": {"spec": {"version": %q}}}}`
		meta := s.Meta(c.Name + "-" + zone)
		errs = append(errs, set(&clusterv1.MachineSet{ObjectMeta: meta}, template), set(&clusterv1.MachineDeployment{ObjectMeta: meta}, template))
	}
	return errors.Join(append(errs, set(provider.ControlPlane.New(s.Namespace, c.Name, provider.Spec{}), `{"spec": {"version": %q}}`))...)
}

var passesSeries = regexp.MustCompile(`(?m)^controller_runtime_reconcile_time_seconds_count\{controller="cluster"\} (\S+)$`)

// clusterPasses returns how often any cluster has been reconciled.
func (s *simulation) clusterPasses(ctx context.Context, g Gomega) float64 {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.Drydock.DiagnosticsURL+"/metrics", http.NoBody)
	g.Expect(err).NotTo(HaveOccurred())
	response, err := s.Drydock.HTTP.Do(request)
	g.Expect(err).NotTo(HaveOccurred())
	body, err := io.ReadAll(response.Body)
	g.Expect(errors.Join(err, response.Body.Close())).To(Succeed())
	series := passesSeries.FindSubmatch(body)
	g.Expect(series).NotTo(BeNil())
	passes, err := strconv.ParseFloat(string(series[1]), 64)
	g.Expect(err).NotTo(HaveOccurred())
	return passes
}
