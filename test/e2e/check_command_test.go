package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

var _ = Describe("kubectl drydock check", Ordered, Label("plugin", "checks"), func() {
	var (
		cluster  rolloutCluster
		operator pluginUser
	)
	// try applies a policy that holds nothing. Its checks may use %[1]s for the apps' namespace.
	try := func(ctx context.Context, checks string) error {
		_, err := cluster.Scenario.Apply(ctx, fmt.Sprintf(`
apiVersion: drydock.dev/v1alpha1
kind: MaintenancePolicy
metadata: {name: trial, labels: {apps: %[1]s}}
spec:
  mode: Observe
  clusterSelector: {}
  checks:`+checks, cluster.Namespace))
		return err
	}
	results := func(ctx context.Context, code int) (checks []v1alpha1.CheckStatus) {
		GinkgoHelper()
		session := operator.start("check", cluster.Name, "-o", "json")
		pluginExit(ctx, session, code)
		Expect(json.Unmarshal(session.Out.Contents(), &checks)).To(Succeed())
		return checks
	}
	result := func(name string, result v1alpha1.CheckResult, parts ...string) types.GomegaMatcher {
		return And(HaveField("Name", name), HaveField("Result", result), HaveField("Message", And(pluginSays(parts...), Not(ContainSubstring("hunter2")))))
	}

	BeforeAll(func(ctx context.Context) {
		cluster = rolloutCluster{must(newScenario(ctx, "check").NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 1}}}))}
		operator = newPluginUser(ctx, cluster.Scenario, "operator", false)
		Expect(cluster.Deploy(ctx, lab.App{Name: "db", Kind: lab.StatefulSet, MinAvailable: "1"}, lab.App{Name: "tool", Kind: lab.BarePods})).To(Succeed())
		Expect(cluster.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: cluster.Meta("settings"), Data: map[string]string{"word": "hunter2"}})).To(Succeed())
		Expect(cluster.Client.Create(ctx, &corev1.Service{
			ObjectMeta: cluster.Meta("prometheus"), Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Ports: []corev1.ServicePort{{Port: 9090}}},
		})).To(Succeed())
	})

	It("does not pass a cluster that has no checks", func(ctx context.Context) {
		Expect(operator.run(ctx, 1, "check", cluster.Name)).To(ContainSubstring("no MaintenancePolicy selects it"))
		Expect(try(ctx, " []")).To(Succeed())
		Expect(operator.run(ctx, 1, "check", cluster.Name)).To(ContainSubstring("add spec.checks"))
	})

	It("refuses at apply what a schema can", func(ctx context.Context) {
		for check, cause := range map[string]string{
			`objects: {apiVersion: v1, kind: Secret, expression: "true"}`:                             "cannot read Secrets",
			`objects: {apiVersion: v1, kind: sEcReTs, expression: "true"}`:                            "cannot read Secrets",
			`objects: {apiVersion: v1, kind: "secrets.v1", expression: "true"}`:                       "objects.kind",
			`objects: {apiVersion: ../v1, kind: Pod, expression: "true"}`:                             "objects.apiVersion",
			`objects: {apiVersion: v1, kind: Pod, namespace: a/secrets, expression: "true"}`:          "objects.namespace",
			`prometheus: {service: {namespace: a, name: "b/../../secrets", port: 9090}, query: "up"}`: "service.name",
			`workloads: {}, drainable: {}`:                                                            "exactly one",
		} {
			Expect(try(ctx, " [{name: bad, "+check+"}]")).To(MatchError(ContainSubstring(cause)))
		}
	})

	It("names the cause for each check that does not pass", func(ctx context.Context) {
		Expect(try(ctx, `
  - {name: apps, workloads: {}}
  - {name: ready, objects: {apiVersion: apps/v1, kind: sts, namespace: %[1]s, expression: "self.status.readyReplicas == self.spec.replicas"}}
  - {name: untrue, objects: {apiVersion: v1, kind: configmap, namespace: %[1]s, name: settings, expression: "self.data.word == ''"}}
  - {name: quoting, objects: {apiVersion: v1, kind: ConfigMap, namespace: %[1]s, name: settings, expression: "self.data[self.data.word] == ''"}}
  - {name: syntax, objects: {apiVersion: v1, kind: Pod, expression: "self.status =="}}
  - {name: kind, objects: {apiVersion: apps/v1, kind: Deploymnet, expression: "true"}}
  - {name: group, objects: {apiVersion: absent.example.com/v1, kind: Cluster, expression: "true"}}
  - {name: unlistable, objects: {apiVersion: authentication.k8s.io/v1, kind: TokenReview, expression: "true"}}
  - {name: selector, objects: {apiVersion: v1, kind: Pod, selector: {matchLabels: {app: none}}, expression: "true"}}
  - {name: down, prometheus: {service: {namespace: %[1]s, name: prometheus, port: 9090}, query: up == 0}}
  - {name: absent, prometheus: {service: {namespace: %[1]s, name: thanos, port: 9090}, query: up == 0}}
  - {name: preflight, drainable: {}}`)).To(Succeed())
		Expect(results(ctx, 3)).To(ConsistOf(
			result("apps", v1alpha1.CheckPassed),
			result("ready", v1alpha1.CheckPassed),
			result("untrue", v1alpha1.CheckFailed, "ConfigMap "+cluster.Namespace+"/settings"),
			result("quoting", v1alpha1.CheckUnknown, "ConfigMap "+cluster.Namespace+"/settings"),
			result("syntax", v1alpha1.CheckUnknown, "does not compile"),
			result("kind", v1alpha1.CheckUnknown, "Deploymnet", "no such kind"),
			result("group", v1alpha1.CheckUnknown, "absent.example.com/v1", "does not serve"),
			result("unlistable", v1alpha1.CheckUnknown, "cannot be listed"),
			result("selector", v1alpha1.CheckUnknown, "No Pod matches selector app=none"),
			result("down", v1alpha1.CheckUnknown, cluster.Namespace+"/prometheus:9090"),
			result("absent", v1alpha1.CheckUnknown, `"thanos" not found`),
			And(result("preflight", v1alpha1.CheckFailed, "/db-0 (BudgetNeverAllows)"), HaveField("Message", Not(ContainSubstring("tool")))),
		))
		Expect(must(cluster.Get(ctx)).Annotations).NotTo(HaveKey(v1alpha1.CheckAnnotation))
		Expect(cluster.Proxy.Requests(proxy.Match{UserAgent: "drydock-checks", Writes: true})).To(HaveEach(HaveField("Path", HaveSuffix(":9090/proxy/api/v1/query"))))
	})

	It("evaluates anew each time, also for two people at once", func(ctx context.Context) {
		Expect(try(ctx, ` [{name: word, objects: {apiVersion: v1, kind: ConfigMap, namespace: %[1]s, name: settings, expression: "has(self.data.word)"}}]`)).To(Succeed())
		other := operator.start("check", "-c", cluster.Name)
		Expect(operator.run(ctx, 0, "check", cluster.Name)).To(MatchRegexp(`word +trial +Passed`))
		Expect(pluginExit(ctx, other, 0)).To(ContainSubstring("Passed"))

		DeferCleanup(cluster.Proxy.Inject(proxy.Fault{Match: proxy.Match{UserAgent: "drydock-checks"}, Status: http.StatusForbidden}))
		Expect(results(ctx, 3)).To(ConsistOf(result("word", v1alpha1.CheckUnknown, "cannot be checked")))
		Expect(must(cluster.Get(ctx)).Annotations).NotTo(HaveKey(v1alpha1.CheckAnnotation))
	})
})
