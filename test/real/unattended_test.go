package real_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/provider"
	"github.com/capi-drydock/drydock/test/lab/site"
	"github.com/capi-drydock/drydock/test/lab/traffic"
)

var unattendedLabel = Label("unattended")

// The specs share one cluster, and each takes away what it has brought. Any of them can run alone.
var _ = Describe("Unattended work", unattendedLabel, Ordered, ContinueOnFailure, func() {
	var (
		scenario *lab.Scenario
		cluster  *lab.Cluster
		workers  []string
	)
	noFailure := And(HaveField("Sent", BeNumerically(">", 0)), HaveField("Errors", BeEmpty()), HaveField("Lost", 0))

	// apply creates an object of drydock's for as long as the spec runs.
	apply := func(ctx context.Context, kind, name, spec string, args ...any) {
		GinkgoHelper()
		must(scenario.Apply(ctx, fmt.Sprintf("apiVersion: drydock.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}", kind, name, fmt.Sprintf(spec, args...))))
		DeferCleanup(func(ctx context.Context) { must(scenario.Kubectl(ctx, "delete", kind, name, "--timeout=2m")) })
	}
	removeLater := func(objects ...string) {
		DeferCleanup(func(ctx context.Context) {
			must(cluster.Kubectl(ctx, append([]string{"delete", "--ignore-not-found"}, objects...)...))
		})
	}
	phaseOf := func(ctx context.Context, maintenance string) (string, error) {
		return scenario.Kubectl(ctx, "get", "nodemaintenance", maintenance, "--output=jsonpath={.status.phase}")
	}
	checks := func(ctx context.Context) ([]v1alpha1.CheckStatus, error) {
		report := &v1alpha1.ClusterMaintenance{}
		err := scenario.Client.Get(ctx, cluster.Key(), report)
		return report.Status.Checks, err
	}
	available := func(ctx context.Context, deployment string) (string, error) {
		return cluster.Kubectl(ctx, "get", "deployment", deployment, "--output=jsonpath={.status.availableReplicas}")
	}

	BeforeAll(func(ctx context.Context) {
		scenario = newScenario(ctx, "unattended", "--callback-allowed-hosts="+site.Address.String())
		By("creating the cluster, with Prometheus")
		cluster = must(scenario.NewMonitoredCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "worker", Replicas: 3}}}))
	})

	BeforeEach(func(ctx context.Context) {
		Expect(cluster.WaitSettled(ctx)).To(Succeed())
		workers = must(cluster.NodeNames(ctx, "worker"))
	})

	JustAfterEach(func(ctx context.Context) {
		expectHealthyDrydock(ctx, scenario)
	})

	It("reboots every worker in turn inside a window, under a check on etcd's members, and ends by itself", func(ctx context.Context) {
		// The applications start while the window is still closed.
		opening := time.Now().UTC().Add(100 * time.Second).Truncate(time.Minute)
		apply(ctx, "MaintenancePolicy", "nightly", `clusterSelector: {}, windows: [{schedule: "%d %d * * *", duration: 1h}], checks: [{name: etcd, objects: {
  apiVersion: apps/v1, kind: StatefulSet, namespace: %s, name: db, expression: "self.?status.?readyReplicas.orValue(0) == self.spec.replicas"}}]`,
			opening.Minute(), opening.Hour(), cluster.Namespace)
		removeLater("statefulset/db", "deployment/shop")
		db := must(traffic.Etcd(ctx, cluster, "db"))
		shop := must(traffic.Web(ctx, cluster, lab.App{Name: "shop", Replicas: 3, MaxUnavailable: "1"}))
		before, recorder := must(cluster.Nodes(ctx, "worker")), must(cluster.Record(ctx))

		By("applying the maintenance, and nothing after that")
		apply(ctx, "NodeMaintenance", "kernel", `clusterName: %s, nodeSelector: {matchLabels: {%s: worker}}, stage: Drain, maxUnavailable: 1,
  doneWhen: Rebooted, schedule: {windows: Respect}, callback: {url: "%s", secretRef: {name: %s}}`,
			cluster.Name, lab.GroupLabel, startRebooter(ctx, cluster), signingKey)
		results := sets.New[v1alpha1.CheckResult]()
		Eventually(ctx, func(ctx context.Context) (string, error) {
			seen, _ := checks(ctx) // The next poll sees them.
			for _, check := range seen {
				results.Insert(check.Result)
			}
			return phaseOf(ctx, "kernel")
		}).WithTimeout(8 * time.Minute).Should(BeEquivalentTo(v1alpha1.MaintenanceDone))

		for _, node := range before {
			Expect(cluster.Node(ctx, node.Name)).To(And(
				HaveField("UID", node.UID), HaveField("Spec.Unschedulable", false), HaveField("Status.NodeInfo.BootID", Not(Equal(node.Status.NodeInfo.BootID))),
			))
		}
		Expect(recorder.Evictions("db")).To(HaveEach(HaveField("Time", BeTemporally(">=", opening))))
		Expect(recorder.MaxCordoned()).To(Equal(1))
		Expect(recorder.Violations()).To(BeEmpty())
		Expect(results).To(HaveKey(v1alpha1.CheckPassed))
		tallies := []traffic.Tally{must(db.Stop(ctx)), must(shop.Stop(ctx))}
		AddReportEntry("the clients", fmt.Sprint(tallies))
		Expect(tallies).To(HaveEach(noFailure))
	})

	It("replaces a node of a full cluster, the new Machine first, and no pod waits for room", func(ctx context.Context) {
		overHalf := resource.NewQuantity(must(cluster.Node(ctx, workers[0])).Status.Allocatable.Memory().Value()/5*3, resource.BinarySI)
		removeLater("deployment/cache")
		cache := must(traffic.Web(ctx, cluster, lab.App{Name: "cache", Replicas: 3, MaxUnavailable: "1", Edit: func(template *corev1.PodTemplateSpec) {
			template.Spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = *overHalf
		}}))
		refused := func(ctx context.Context) (sets.Set[string], error) {
			events, pods := &corev1.EventList{}, sets.New[string]()
			err := cluster.Client.List(ctx, events, client.InNamespace(cluster.Namespace), client.MatchingFields{"reason": "FailedScheduling"})
			for _, event := range events.Items {
				if strings.HasPrefix(event.InvolvedObject.Name, "cache-") {
					pods.Insert(event.InvolvedObject.Name)
				}
			}
			return pods, err
		}

		By("seeing that one more pod finds no room")
		must(cluster.Kubectl(ctx, "scale", "deployment/cache", "--replicas=4"))
		Eventually(ctx, refused).Should(HaveLen(1))
		must(cluster.Kubectl(ctx, "scale", "deployment/cache", "--replicas=3"))
		Eventually(ctx, cluster.Pods).WithArguments("cache").Should(HaveLen(3))

		By("replacing a node")
		apply(ctx, "NodeMaintenance", "retire", `clusterName: %s, nodeNames: [%s], stage: Drain, doneWhen: Replaced, replacement: First`, cluster.Name, workers[0])
		Eventually(ctx, phaseOf).WithArguments("retire").WithTimeout(5 * time.Minute).Should(BeEquivalentTo(v1alpha1.MaintenanceDone))
		Expect(cluster.WaitSettled(ctx)).To(Succeed())
		Expect(cluster.NodeNames(ctx, "worker")).To(And(HaveLen(3), ContainElements(workers[1:]), Not(ContainElement(workers[0]))))
		Eventually(ctx, available).WithArguments("cache").Should(Equal("3"))
		Expect(refused(ctx)).To(HaveLen(1))
		Expect(cache.Stop(ctx)).To(noFailure)
	})

	It("stops a rollout to an image on which an application crashes, and heals when the template is put back", func(ctx context.Context) {
		removeLater("deployment/store")
		store := must(traffic.Web(ctx, cluster, lab.App{Name: "store", Replicas: 3, MaxUnavailable: "1", On: workers, Edit: traffic.CrashOnNewImage}))
		apply(ctx, "MaintenancePolicy", "proven", `clusterSelector: {}, checks: [{name: apps, workloads: {}}, {name: scrapes, prometheus: {
  service: {namespace: %s, name: prometheus, port: 9090}, query: "count by (app) (up{app='store'} == 0) or absent(up{app='store'})"}}]`, cluster.Namespace)
		Eventually(ctx, scenario.Drydock.Plugin).WithArguments("check", cluster.Name).Should(MatchRegexp(`scrapes +proven +Passed`))
		good := must(cluster.Node(ctx, workers[0])).Labels[provider.ImageLabel]
		goodInService := func(ctx context.Context) (names []string, err error) {
			nodes, err := cluster.Nodes(ctx, "worker")
			for _, node := range nodes {
				if node.Labels[provider.ImageLabel] == good && !node.Spec.Unschedulable {
					names = append(names, node.Name)
				}
			}
			return names, err
		}
		haveFailed := func(name string) OmegaMatcher {
			return And(HaveField("Name", name), HaveField("Result", v1alpha1.CheckFailed), HaveField("Message", ContainSubstring("store")))
		}

		By("changing the image")
		Expect(cluster.ChangeTemplate(ctx)).To(Succeed())
		Eventually(ctx, scenario.Kubectl).WithArguments("get", "machines", `--output=jsonpath={..conditions[?(@.type=="`+v1alpha1.CAPIRolloutHeldCondition+`")].reason}`).
			Should(ContainSubstring(v1alpha1.CheckFailedReason))
		Eventually(ctx, checks).Should(ConsistOf(haveFailed("apps"), haveFailed("scrapes")))
		Consistently(ctx, goodInService).WithTimeout(10 * time.Second).Should(HaveLen(2))
		Expect(available(ctx, "store")).To(Equal("2"))
		why := must(scenario.Drydock.Plugin(ctx, "why", cluster.Name))
		AddReportEntry("why", why)
		Expect(why).To(And(ContainSubstring("apps"), ContainSubstring("store")))

		By("putting the template back")
		Expect(cluster.RevertTemplate(ctx, "worker")).To(Succeed())
		Eventually(ctx, cluster.Nodes).WithArguments("worker").WithTimeout(5 * time.Minute).
			Should(HaveEach(HaveField("Labels", HaveKeyWithValue(provider.ImageLabel, good))))
		Expect(cluster.WaitSettled(ctx)).To(Succeed())
		Eventually(ctx, available).WithArguments("store").Should(Equal("3"))
		Expect(store.Stop(ctx)).To(noFailure)
	})
})

const signingKey = "signing-key"

// startRebooter serves a callback that reboots each node once it is drained, and returns its URL.
func startRebooter(ctx context.Context, cluster *lab.Cluster) string {
	GinkgoHelper()
	key := "whsec_" + base64.StdEncoding.EncodeToString([]byte("a key for this spec and for no other"))
	secret := &corev1.Secret{ObjectMeta: cluster.Scenario.Meta(signingKey), StringData: map[string]string{"secret": key}}
	secret.Labels = map[string]string{"drydock.dev/callback-secret": "true"}
	Expect(cluster.Scenario.Client.Create(ctx, secret)).To(Succeed())
	verifier := must(webhooks.NewWebhook(key))

	var handled sync.Map // An event may come twice.
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		defer GinkgoRecover()
		var event struct {
			Type string
			Data struct{ Node string }
		}
		body := must(io.ReadAll(request.Body))
		Expect(errors.Join(verifier.Verify(body, request.Header), json.Unmarshal(body, &event))).To(Succeed())
		if _, again := handled.LoadOrStore(request.Header.Get(webhooks.HeaderWebhookID), true); !again && event.Type == "node.drained" {
			Expect(errors.Join(cluster.PowerOff(event.Data.Node), cluster.PowerOn(event.Data.Node))).To(Succeed())
		}
	}))
	Expect(server.Listener.Close()).To(Succeed())
	server.Listener = must(net.Listen("tcp", site.Address.String()+":0"))
	server.Start()
	DeferCleanup(server.Close)
	return server.URL
}
