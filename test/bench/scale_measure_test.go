package bench_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// atBothSizes runs the sub-benchmarks "usual" and "tenfold".
func atBothSizes(b *testing.B, usual int, run func(b *testing.B, size int)) {
	b.Run("usual", func(b *testing.B) { run(b, usual) })
	b.Run("tenfold", func(b *testing.B) { run(b, 10*usual) })
}

func (s *simulation) startDrydock(ctx context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.profiler = listener.Addr().String()
	if err := listener.Close(); err != nil {
		return err
	}
	_, err = s.StartDrydock(ctx, lab.DrydockOptions{Unregistered: true, Flags: []string{"--profiler-address=" + s.profiler}})
	return err
}

// waitObserved waits until every cluster is observed, in a term other than the one given. It watches, because
// listing a large fleet again and again would slow what it waits for.
func (s *simulation) waitObserved(ctx context.Context, earlierTerm string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	observed := sets.New[string]()
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			all := &v1alpha1.ClusterMaintenanceList{}
			return all, s.Client.List(ctx, all, client.InNamespace(s.Namespace))
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			return s.Client.Watch(ctx, &v1alpha1.ClusterMaintenanceList{}, &client.ListOptions{Namespace: s.Namespace, Raw: &o})
		},
	}
	_, err := watchtools.UntilWithSync(ctx, source, &v1alpha1.ClusterMaintenance{}, nil, func(e watch.Event) (bool, error) {
		c := e.Object.(*v1alpha1.ClusterMaintenance)
		if observed.Delete(c.Name); c.Status.ObservedBy != earlierTerm && meta.IsStatusConditionTrue(c.Status.Conditions, v1alpha1.ObservedCondition) {
			observed.Insert(c.Name)
		}
		return observed.Len() == len(s.clusters), nil
	})
	if err != nil {
		return fmt.Errorf("%d of %d clusters are observed: %w", observed.Len(), len(s.clusters), err)
	}
	return nil
}

// writes returns drydock's writes to all API servers since forgetRequests.
func (s *simulation) writes() []proxy.Request {
	writes := s.Drydock.Proxy.Requests(proxy.Match{Writes: true})
	for _, c := range s.clusters {
		writes = append(writes, c.Proxy.Requests(proxy.Match{Writes: true})...)
	}
	return writes
}

func (s *simulation) forgetRequests() {
	s.Drydock.Proxy.Reset()
	for _, c := range s.clusters {
		c.Proxy.Reset()
	}
}

// waitSilent waits until drydock has made no write for three seconds.
func (s *simulation) waitSilent(ctx context.Context) error {
	count, since := -1, time.Time{}
	return lab.Until(ctx, "drydock to stop writing", func(context.Context) error {
		writes := s.writes()
		if len(writes) != count {
			count, since = len(writes), time.Now()
		}
		if time.Since(since) < 3*time.Second {
			return fmt.Errorf("it has made %d writes, among them %v", count, writes[max(count-5, 0):])
		}
		return nil
	})
}

// drain asks for nodes of a cluster: those of a zone, or with "" all.
func (c *simulatedCluster) drain(ctx context.Context, name, zone string) (*v1alpha1.NodeMaintenance, error) {
	selector := &v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{"kubernetes.io/os": "linux"}}
	if zone != "" {
		selector.MatchLabels["topology.kubernetes.io/zone"] = v1alpha1.LabelValue(zone)
	}
	m := &v1alpha1.NodeMaintenance{
		ObjectMeta: c.Scenario.Meta(name),
		Spec:       v1alpha1.NodeMaintenanceSpec{ClusterName: c.Name, NodeSelector: selector, Stage: v1alpha1.StageDrain},
	}
	return m, c.Scenario.Client.Create(ctx, m)
}

func (s *simulation) waitDrained(ctx context.Context, m *v1alpha1.NodeMaintenance) error {
	return lab.Until(ctx, m.Name+" to be drained", func(ctx context.Context) error {
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(m), m); err != nil {
			return err
		}
		if !meta.IsStatusConditionTrue(m.Status.Conditions, v1alpha1.DrainedCondition) {
			return fmt.Errorf("its counts are %+v", m.Status.Counts)
		}
		return nil
	})
}

// end deletes a maintenance, and waits until all nodes are back.
func (s *simulation) end(ctx context.Context, m *v1alpha1.NodeMaintenance) error {
	if err := s.Client.Delete(ctx, m); err != nil {
		return err
	}
	return lab.Until(ctx, "the nodes to be given back", func(ctx context.Context) error {
		var left v1alpha1.NodeDrainList
		if err := s.Client.List(ctx, &left, client.InNamespace(s.Namespace), client.Limit(1)); err != nil || len(left.Items) == 0 {
			return err
		}
		return fmt.Errorf("NodeDrain %s is %s", left.Items[0].Name, left.Items[0].Status.Phase)
	})
}

// footprint is what drydock's process has used, as Linux counts it.
type footprint struct{ cpuSeconds, residentMiB, peakMiB float64 }

func (s *simulation) footprint(g Gomega) footprint {
	process, err := procfs.NewProc(s.Drydock.PID())
	g.Expect(err).NotTo(HaveOccurred())
	stat, statErr := process.Stat()
	status, statusErr := process.NewStatus()
	g.Expect(errors.Join(statErr, statusErr)).To(Succeed())
	return footprint{cpuSeconds: stat.CPUTime(), residentMiB: float64(status.VmRSS) / (1 << 20), peakMiB: float64(status.VmHWM) / (1 << 20)}
}

func (s *simulation) pprof(ctx context.Context, path string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.profiler+"/debug/pprof/"+path, http.NoBody)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("pprof answers %s: %s", resp.Status, body)
	}
	return body, errors.Join(err, resp.Body.Close())
}

// liveHeapMiB has drydock collect its garbage, which Go would do by itself within two minutes.
func (s *simulation) liveHeapMiB(ctx context.Context, g Gomega) float64 {
	dump, err := s.pprof(ctx, "heap?gc=1&debug=1")
	g.Expect(err).NotTo(HaveOccurred())
	_, rest, _ := strings.Cut(string(dump), "# HeapAlloc = ")
	var bytes float64
	g.Expect(fmt.Sscan(rest, &bytes)).To(Equal(1))
	return bytes / (1 << 20)
}

// profile saves a CPU profile of drydock's next ten seconds, and then its heap and goroutines, into the folder that
// DRYDOCK_PROFILE names. Profiling adds to the figures.
func (s *simulation) profile(b *testing.B) (wait func()) {
	dir := os.Getenv("DRYDOCK_PROFILE")
	if dir == "" {
		return func() {}
	}
	_, _ = fmt.Fprintf(os.Stderr, "%s: drydock serves http://%s/debug/pprof/\n", b.Name(), s.profiler)
	save := func(kind, path string) error {
		data, err := s.pprof(b.Context(), path)
		return errors.Join(err, os.WriteFile(filepath.Join(dir, strings.ReplaceAll(b.Name(), "/", "-")+"."+kind+".pprof"), data, 0o600))
	}
	done := make(chan error, 1)
	go func() {
		done <- errors.Join(os.MkdirAll(dir, 0o700), save("cpu", "profile?seconds=10"), save("heap", "heap"), save("goroutine", "goroutine"))
	}()
	return func() { NewWithT(b).Expect(<-done).To(Succeed()) }
}
