package bench_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// drainer is a way to empty a node.
type drainer struct {
	name string
	// idles is whether it spends most of its time asleep, so that its runs can overlap.
	idles bool
	// ask makes the request.
	ask func(*trial, context.Context) error
}

var drainers = []drainer{
	{name: "drydock", ask: (*trial).fileMaintenance},
	{name: "kubectl", idles: true, ask: (*trial).runKubectl},
	{name: "capi", idles: true, ask: (*trial).deleteMachine},
	// This one runs only when it is asked for by name, and only where there are no budgets.
	{name: "floor", ask: (*trial).evictAll},
}

// stagger keeps the bursts of work with which overlapping runs begin apart.
const stagger = 3 * time.Second

// BenchmarkDrain times drydock, kubectl drain and Cluster API's own drain, from the request until the node's
// last pod is gone, and reports the median. Each run has a cluster of its own, and drydock's have the machine
// to themselves. DRYDOCK_BENCH_RUNS sets the number of runs, and DRYDOCK_BENCH_DRAINERS picks the drainers.
func BenchmarkDrain(b *testing.B) {
	runs, err := strconv.Atoi(cmp.Or(os.Getenv("DRYDOCK_BENCH_RUNS"), "3"))
	if err != nil || runs < 1 {
		b.Fatal("DRYDOCK_BENCH_RUNS must be a number above 0")
	}
	var trials []*trial
	for _, d := range drainers {
		if only := cmp.Or(os.Getenv("DRYDOCK_BENCH_DRAINERS"), "drydock,kubectl,capi"); strings.Contains(only, d.name) {
			for run := range runs {
				trials = append(trials, &trial{drainer: d, run: run})
			}
		}
	}
	setUpTrials(b, trials)
	for _, load := range []struct {
		name        string
		deployments int
		app         lab.App
	}{
		{"100-pods", 10, lab.App{Replicas: 10}},
		{"12x5-budgets", 12, lab.App{Replicas: 5, MaxUnavailable: "1"}},
	} {
		for _, latency := range []time.Duration{0, 50 * time.Millisecond} {
			b.Run(fmt.Sprintf("%s/latency=%s", load.name, latency), func(b *testing.B) {
				g, ctx := NewWithT(b), b.Context()
				defer func() { g.Expect(eachTrial(trials, func(t *trial) error { return t.reset(ctx) })).To(Succeed()) }()
				g.Expect(eachTrial(trials, func(t *trial) error { return t.load(ctx, load.deployments, load.app) })).To(Succeed())
				g.Expect(race(ctx, trials, latency)).To(Succeed())
				reportTrials(b, trials)
			})
		}
	}
}

// BenchmarkBlockedDrain counts what drydock asks of a cluster while ten pods can never be evicted.
func BenchmarkBlockedDrain(b *testing.B) {
	const pods = 10
	g, ctx, t := NewWithT(b), b.Context(), &trial{drainer: drainers[0]}
	setUpTrials(b, []*trial{t})
	g.Expect(t.load(ctx, 1, lab.App{Replicas: pods, MaxUnavailable: "0"})).To(Succeed())
	g.Expect(t.fileMaintenance(ctx)).To(Succeed())
	evictions := func() []proxy.Request { return t.Proxy.Requests(proxy.Match{Subresource: "eviction"}) }
	g.Eventually(evictions).WithTimeout(2 * time.Minute).Should(HaveLen(2 * pods))

	shortest, last := time.Hour, map[string]time.Time{}
	for _, r := range evictions() {
		if previous, ok := last[r.Name]; ok {
			shortest = min(shortest, r.Time.Sub(previous))
		}
		last[r.Name] = r.Time
	}
	others := slices.DeleteFunc(t.Proxy.Requests(proxy.Match{UserAgent: "drydock"}), func(r proxy.Request) bool {
		return r.Resource == "" || r.Resource == "events" || r.Subresource == "eviction" || r.Time.Before(evictions()[pods-1].Time.Add(time.Second))
	})
	b.ReportMetric(shortest.Seconds(), "s-between-calls/pod")
	b.ReportMetric(float64(len(others)), "other-requests")
	b.ReportMetric(float64(len(t.Proxy.Requests(proxy.Match{UserAgent: "drydock", Resource: "events"})))/pods, "events/pod")
	b.ReportMetric(0, "ns/op")
}

// trial is one drainer's cluster, for one of its runs.
type trial struct {
	*lab.Cluster
	drainer
	run int

	node string
	pods int
	// took is the whole drain, and lead the part of it before the first eviction.
	took, lead time.Duration
	// evictions and requests are what the drainer sent meanwhile. Cluster API's include its other business.
	// events are not among the requests: they are sent in the background, and may outlast the drain.
	evictions, requests, events int
}

func eachTrial(trials []*trial, do func(*trial) error) error {
	var group errgroup.Group
	for _, t := range trials {
		group.Go(func() error { return do(t) })
	}
	return group.Wait()
}

func setUpTrials(b *testing.B, trials []*trial) {
	b.Helper()
	g, ctx := NewWithT(b), b.Context()
	scenario, err := theLab.NewScenario(ctx, "bench-drain")
	g.Expect(err).NotTo(HaveOccurred())
	b.Cleanup(func() { g.Expect(scenario.Close(context.WithoutCancel(ctx))).To(Succeed()) })
	g.Expect(scenario.StartDrydock(ctx, lab.DrydockOptions{Unregistered: true})).Error().NotTo(HaveOccurred())
	g.Expect(scenario.Apply(ctx, `{apiVersion: drydock.dev/v1alpha1, kind: MaintenancePolicy, metadata: {name: bench},
  spec: {clusterSelector: {matchLabels: {drainer: drydock}}}}`)).Error().NotTo(HaveOccurred())
	g.Expect(eachTrial(trials, func(t *trial) (err error) {
		t.Cluster, err = scenario.NewCluster(ctx, lab.ClusterSpec{
			Name: fmt.Sprint(t.name, "-", t.run), Labels: map[string]string{"drainer": t.name}, NoClusterClass: true,
			Groups: []lab.Group{{Name: "a", Replicas: 2}},
		})
		return err
	})).To(Succeed())
}

// load fills one of the cluster's nodes.
func (t *trial) load(ctx context.Context, deployments int, app lab.App) error {
	nodes, err := t.NodeNames(ctx, "a")
	if err != nil {
		return err
	}
	t.node, t.pods, app.On = nodes[0], deployments*int(app.Replicas), nodes[:1]
	apps := make([]lab.App, deployments)
	for i := range apps {
		app.Name = fmt.Sprint("app", i)
		apps[i] = app
	}
	return t.Deploy(ctx, apps...)
}

// race starts each trial once the one before it is over, or if that idles, has got under way.
func race(ctx context.Context, trials []*trial, latency time.Duration) error {
	var overlapping errgroup.Group
	for _, t := range trials {
		time.Sleep(stagger)
		if t.idles {
			overlapping.Go(func() error { return t.measure(ctx, latency) })
		} else if err := t.measure(ctx, latency); err != nil {
			return err
		}
	}
	return overlapping.Wait()
}

func (t *trial) measure(ctx context.Context, latency time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	emptied, err := t.whenEmptied(ctx)
	if err != nil {
		return err
	}
	defer t.Proxy.Inject(proxy.Fault{Latency: latency})()
	t.Proxy.Reset()
	start := time.Now()
	if err := t.ask(t, ctx); err != nil {
		return err
	}
	select {
	case end := <-emptied:
		evictions := t.Proxy.Requests(proxy.Match{Subresource: "eviction"})
		if len(evictions) < t.pods {
			return fmt.Errorf("%s evicted only %d of %d pods", t.Name, len(evictions), t.pods)
		}
		t.took, t.lead = end.Sub(start), evictions[0].Time.Sub(start)
		t.events = len(t.Proxy.Requests(proxy.Match{UserAgent: t.userAgent(), Resource: "events"}))
		t.evictions, t.requests = len(evictions), len(t.Proxy.Requests(proxy.Match{UserAgent: t.userAgent()}))-t.events
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%s has not emptied its node: %w", t.Name, ctx.Err())
	}
}

// whenEmptied watches the node past the proxy, and yields the time at which its last pod goes.
func (t *trial) whenEmptied(ctx context.Context) (<-chan time.Time, error) {
	clientset, err := kubernetes.NewForConfig(t.Config)
	if err != nil {
		return nil, err
	}
	emptied, left := make(chan time.Time, 1), t.pods
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(clientset.CoreV1().RESTClient(), "pods", t.Namespace, fields.OneTermEqualSelector("spec.nodeName", t.node)),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{DeleteFunc: func(any) {
			if left--; left == 0 {
				emptied <- time.Now()
			}
		}},
	})
	go informer.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return nil, ctx.Err()
	}
	return emptied, nil
}

// userAgent tells the drainer's requests from those of Cluster API, which visits every cluster.
func (t *trial) userAgent() string {
	if t.name == "capi" {
		return ""
	}
	return t.name
}

func (t *trial) fileMaintenance(ctx context.Context) error {
	return t.Scenario.Client.Create(ctx, &v1alpha1.NodeMaintenance{
		ObjectMeta: t.Scenario.Meta(t.Name), Spec: v1alpha1.NodeMaintenanceSpec{ClusterName: t.Name, NodeNames: []string{t.node}, Stage: v1alpha1.StageDrain},
	})
}

func (t *trial) runKubectl(ctx context.Context) error {
	_, err := t.Kubectl(ctx, "drain", t.node, "--ignore-daemonsets")
	return err
}

// evictAll is the least that any tool could do, and so shows how fast the lab itself can empty a node.
func (t *trial) evictAll(ctx context.Context) error {
	config, err := clientcmd.BuildConfigFromFlags("", t.Kubeconfig)
	if err != nil {
		return err
	}
	config.QPS, config.UserAgent, config.ContentType = -1, t.name, runtime.ContentTypeProtobuf
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	pods, err := t.PodsOn(ctx, t.node)
	if err := errors.Join(err, t.UpdateNode(ctx, t.node, func(n *corev1.Node) { n.Spec.Unschedulable = true })); err != nil {
		return err
	}
	var group errgroup.Group
	for _, pod := range pods {
		group.Go(func() error {
			return clientset.PolicyV1().Evictions(pod.Namespace).Evict(ctx, &policyv1.Eviction{ObjectMeta: t.Meta(pod.Name)})
		})
	}
	return group.Wait()
}

func (t *trial) deleteMachine(ctx context.Context) error {
	machine, err := t.MachineOf(ctx, t.node)
	if err != nil {
		return err
	}
	return t.Scenario.Client.Delete(ctx, machine)
}

// reset leaves the cluster with two empty nodes in service.
func (t *trial) reset(ctx context.Context) error {
	errs := []error{client.IgnoreNotFound(t.Scenario.Client.Delete(ctx, &v1alpha1.NodeMaintenance{ObjectMeta: t.Scenario.Meta(t.Name)}))}
	for _, kind := range []client.Object{&policyv1.PodDisruptionBudget{}, &appsv1.Deployment{}, &appsv1.ReplicaSet{}, &corev1.Pod{}} {
		errs = append(errs, t.Client.DeleteAllOf(ctx, kind, client.InNamespace(t.Namespace), client.GracePeriodSeconds(0)))
	}
	if t.name == "kubectl" || t.name == "floor" {
		errs = append(errs, t.UpdateNode(ctx, t.node, func(n *corev1.Node) { n.Spec.Unschedulable = false }))
	}
	return errors.Join(append(errs, lab.Until(ctx, "the nodes to be back", func(ctx context.Context) error {
		var pods corev1.PodList
		nodes, err := t.Nodes(ctx, "a")
		if err = errors.Join(err, t.Settled(ctx), t.Client.List(ctx, &pods, client.InNamespace(t.Namespace))); err != nil {
			return err
		}
		if len(pods.Items) > 0 || slices.ContainsFunc(nodes, func(n corev1.Node) bool { return n.Spec.Unschedulable }) {
			return errors.New("pods or a cordon are left")
		}
		return nil
	}))...)
}

func reportTrials(b *testing.B, trials []*trial) {
	b.Helper()
	seconds := map[string]float64{}
	for _, d := range drainers {
		runs := slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return t.name != d.name })
		if len(runs) == 0 {
			continue
		}
		slices.SortFunc(runs, func(x, y *trial) int { return cmp.Compare(x.took, y.took) })
		median := runs[len(runs)/2]
		seconds[d.name] = median.took.Seconds()
		b.Logf("%s took from %.2f to %.2f s; its median run first evicted after %.2f s",
			d.name, runs[0].took.Seconds(), runs[len(runs)-1].took.Seconds(), median.lead.Seconds())
		b.ReportMetric(seconds[d.name], d.name+"-s")
		b.ReportMetric(float64(median.evictions)/float64(median.pods), d.name+"-evictions/pod")
		b.ReportMetric(float64(median.requests)/float64(median.pods), d.name+"-requests/pod")
		b.ReportMetric(float64(median.events)/float64(median.pods), d.name+"-events/pod")
	}
	if seconds["drydock"] > 0 && seconds["kubectl"] > 0 {
		b.ReportMetric(seconds["drydock"]/seconds["kubectl"], "drydock/kubectl")
	}
	b.ReportMetric(0, "ns/op")
}
