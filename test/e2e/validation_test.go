package e2e_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/test/lab"
)

var _ = Describe("Applying", Ordered, ContinueOnFailure, Label("validation"), func() {
	var scenario *lab.Scenario
	BeforeAll(func(ctx context.Context) { scenario = newBareScenario(ctx, "validation") })

	apply := func(ctx context.Context, kind, name, spec string, options ...client.ApplyOption) error {
		GinkgoHelper()
		object := &unstructured.Unstructured{}
		Expect(yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: drydock.dev/v1alpha1, kind: %s, metadata: {namespace: %s, name: %s}, spec: {%s}}",
			kind, scenario.Namespace, name, spec), object)).To(Succeed())
		return scenario.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), append(options, client.FieldOwner("operator"))...)
	}
	refuses := func(kind, common string) func(context.Context, string, string) {
		return func(ctx context.Context, spec, message string) {
			Expect(apply(ctx, kind, "bad", common+spec, client.DryRunAll)).To(MatchError(ContainSubstring(message)))
		}
	}
	const callback = `nodeNames: [a], callback: {secretRef: {name: key}, url: %q}`

	DescribeTable("a NodeMaintenance is refused", refuses("NodeMaintenance", "clusterName: prod, "),
		EntryDescription("with %s (%s)"),
		Entry(nil, `stage: Drain`, "exactly one of nodeSelector and nodeNames"),
		Entry(nil, `nodeNames: [a], nodeSelector: {matchLabels: {a: b}}`, "exactly one of nodeSelector and nodeNames"),
		Entry(nil, `nodeSelector: {}`, "spec.nodeSelector"),
		Entry(nil, `nodeSelector: {matchLabels: {}, matchExpressions: []}`, "must not be empty"),
		Entry(nil, `nodeSelector: {matchExpressions: [{key: a, operator: In}]}`, "In and NotIn need values"),
		Entry(nil, `nodeNames: []`, "spec.nodeNames"),
		Entry(nil, `nodeNames: [a, a]`, "duplicate"),
		Entry(nil, `nodeNames: ["Not a node"]`, "spec.nodeNames[0]"),
		Entry(nil, `nodeNames: [a], stage: Drained`, "spec.stage"),
		Entry(nil, `nodeNames: [a], count: 2`, "spec.count"),
		Entry(nil, `nodeNames: [a], count: 0`, "spec.count"),
		Entry(nil, `nodeNames: [a], newNodes: Include`, "spec.newNodes"),
		Entry(nil, `nodeNames: [a], maxDraining: -1`, "spec.maxDraining"),
		Entry(nil, `nodeNames: [a], maxDraining: "101%"`, "spec.maxDraining"),
		Entry(nil, `nodeNames: [a], maxUnavailable: "-5%"`, "spec.maxUnavailable"),
		Entry(nil, `nodeNames: [a], expectedDuration: 2d`, "spec.expectedDuration"),
		Entry(nil, `nodeNames: [a], drain: {timeout: -5m}`, "spec.drain.timeout"),
		Entry(nil, `nodeNames: [a], drain: {gracePeriod: soon}`, "spec.drain.gracePeriod"),
		Entry(nil, `nodeNames: [a], drain: {onTimeout: Panic}`, "spec.drain.onTimeout"),
		Entry(nil, `nodeNames: [a], callback: {url: "https://ops.example"}`, "spec.callback.secretRef"),
		Entry(nil, fmt.Sprintf(callback, "ftp://ops.example"), "spec.callback.url"),
		Entry(nil, fmt.Sprintf(callback, "https://me:word@ops.example"), "spec.callback.url"),
	)

	DescribeTable("a MaintenancePolicy is refused", refuses("MaintenancePolicy", "clusterSelector: {}, "),
		EntryDescription("with %s (%s)"),
		Entry(nil, `mode: Sometimes`, "spec.mode"),
		Entry(nil, `budgets: [{topologyKey: zone}]`, "set maxDraining, maxUnavailable or both"),
		Entry(nil, `budgets: [{maxDraining: -1}]`, "spec.budgets[0].maxDraining"),
		Entry(nil, `budgets: [{maxUnavailable: "150%"}]`, "spec.budgets[0].maxUnavailable"),
		Entry(nil, `budgets: [{maxDraining: 1, topologyKey: "not a key"}]`, "spec.budgets[0].topologyKey"),
		Entry(nil, `windows: [{schedule: "at night", duration: 1h}]`, "spec.windows[0].schedule"),
		Entry(nil, `windows: [{schedule: "TZ=UTC 0 22 * * *", duration: 1h}]`, "the zone goes in timeZone"),
		Entry(nil, `windows: [{schedule: "0 22 * * *", duration: 0s}]`, "spec.windows[0].duration"),
		Entry(nil, `windows: [{schedule: "0 22 * * *", duration: long}]`, "spec.windows[0].duration"),
		Entry(nil, `freezes: [{from: "2028-01-03T00:00:00Z", until: "2027-12-20T00:00:00Z"}]`, "until must be later than from"),
		Entry(nil, `drain: {timeout: "30"}`, "spec.drain.timeout"),
	)

	It("a MaintenancePolicy needs a clusterSelector", func(ctx context.Context) {
		Expect(apply(ctx, "MaintenancePolicy", "bad", "mode: Enforce", client.DryRunAll)).To(MatchError(ContainSubstring("spec.clusterSelector")))
	})

	It("an active NodeMaintenance keeps its nodes, and all else may change", func(ctx context.Context) {
		edit := func(spec string) error { return apply(ctx, "NodeMaintenance", "active", spec) }
		Expect(edit(`clusterName: prod, stage: Drain, count: 2, nodeSelector: {matchLabels: {pool: db}}`)).To(Succeed())
		for _, spec := range []string{
			`clusterName: test, stage: Drain, count: 2, nodeSelector: {matchLabels: {pool: db}}`,
			`clusterName: prod, stage: Cordon, count: 3, nodeSelector: {matchLabels: {pool: db}}`,
			`clusterName: prod, stage: Drain, nodeSelector: {matchLabels: {pool: db}}`,
			`clusterName: prod, stage: Drain, count: 2, nodeSelector: {matchLabels: {pool: web}}`,
			`clusterName: prod, stage: Drain, count: 2, nodeNames: [a, b]`,
		} {
			Expect(edit(spec)).To(MatchError(ContainSubstring("set stage to Idle first")), spec)
		}
		Expect(edit(`clusterName: prod, stage: Cordon, count: 2, nodeSelector: {matchLabels: {pool: db}}, maxDraining: "100%", maxUnavailable: 0,
			expectedDuration: 1h30m, callback: {url: "https://ops.example:8443/a?b=c", secretRef: {name: key}}`)).To(Succeed())
		Expect(edit(`clusterName: prod, stage: Idle, nodeNames: [a]`)).To(Succeed())
	})
})
