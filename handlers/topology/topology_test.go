package topology

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	runtimehooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

var record = flag.Bool("record", false, "write the golden files that do not exist yet")

const (
	shutdown = `{gracefulShutdown: {period: 90s, criticalPodsPeriod: 20s}}`
	workers  = "workers-with-patches"
)

// request is a GeneratePatches request for the templates in testdata, of a cluster at v1.34.0.
type request struct {
	runtimehooksv1.GeneratePatchesRequest
	g Gomega
}

func newRequest(g Gomega, value string) *request {
	data, err := os.ReadFile("testdata/templates.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	var templates map[types.UID]json.RawMessage
	g.Expect(yaml.Unmarshal(data, &templates)).To(Succeed())

	r := &request{g: g}
	r.Variables = r.variables(`{cluster: {topology: {version: v1.34.0}}}`, value)
	for _, uid := range slices.Sorted(maps.Keys(templates)) {
		r.Items = append(r.Items, runtimehooksv1.GeneratePatchesRequestItem{UID: uid, Object: runtime.RawExtension{Raw: templates[uid]}})
	}
	return r
}

func (r *request) variables(builtin, value string) []runtimehooksv1.Variable {
	var variables []runtimehooksv1.Variable
	for name, text := range map[string]string{runtimehooksv1.BuiltinsName: builtin, v1alpha1.VariableName: value} {
		if text != "" {
			raw, err := yaml.YAMLToJSON([]byte(text))
			r.g.Expect(err).NotTo(HaveOccurred())
			variables = append(variables, runtimehooksv1.Variable{Name: name, Value: apiextensionsv1.JSON{Raw: raw}})
		}
	}
	return variables
}

func (r *request) item(uid types.UID) *runtimehooksv1.GeneratePatchesRequestItem {
	return &r.Items[slices.IndexFunc(r.Items, func(item runtimehooksv1.GeneratePatchesRequestItem) bool { return item.UID == uid })]
}

func (r *request) override(builtin, value string) *request {
	r.item(workers).Variables = r.variables(builtin, value)
	return r
}

// edit applies a merge patch to a template, as another patch of the ClusterClass might.
func (r *request) edit(uid types.UID, patch string) *request {
	raw, err := yaml.YAMLToJSON([]byte(patch))
	r.g.Expect(err).NotTo(HaveOccurred())
	r.item(uid).Object.Raw, err = jsonpatch.MergePatch(r.item(uid).Object.Raw, raw)
	r.g.Expect(err).NotTo(HaveOccurred())
	return r
}

func (r *request) generate(t *testing.T) *runtimehooksv1.GeneratePatchesResponse {
	resp := &runtimehooksv1.GeneratePatchesResponse{}
	generatePatches(t.Context(), &r.GeneratePatchesRequest, resp)
	return resp
}

// apply patches the request's templates, and returns those that changed.
func (r *request) apply(t *testing.T) string {
	resp := r.generate(t)
	r.g.Expect(resp.Status).To(Equal(runtimehooksv1.ResponseStatusSuccess), resp.Message)
	var out bytes.Buffer
	for _, item := range resp.Items {
		r.g.Expect(item.PatchType).To(Equal(runtimehooksv1.JSONMergePatchType))
		patched, err := yaml.JSONToYAML(r.edit(item.UID, string(item.Patch)).item(item.UID).Object.Raw)
		r.g.Expect(err).NotTo(HaveOccurred())
		fmt.Fprintf(&out, "--- # %s\n%s", item.UID, patched)
	}
	return out.String()
}

func (r *request) validate(t *testing.T) runtimehooksv1.CommonResponse {
	req := &runtimehooksv1.ValidateTopologyRequest{Variables: r.Variables}
	for _, item := range r.Items {
		req.Items = append(req.Items, &runtimehooksv1.ValidateTopologyRequestItem{Object: item.Object, Variables: item.Variables})
	}
	resp := &runtimehooksv1.ValidateTopologyResponse{}
	validateTopology(t.Context(), req, resp)
	return resp.CommonResponse
}

func refusal(message string) OmegaMatcher {
	return And(HaveField("Status", runtimehooksv1.ResponseStatusFailure), HaveField("Message", ContainSubstring(message)))
}

var consent = HaveField("Status", runtimehooksv1.ResponseStatusSuccess)

// Other output than a golden file's rolls every machine that uses the patch, and belongs under a new handler
// name. The one exception is output that does not work, and then the changelog says which groups roll.
func TestPatchesV1(t *testing.T) {
	g := NewWithT(t)
	const group = `{machineDeployment: {topologyName: db, version: v1.34.0}}`
	for name, r := range map[string]*request{
		"whole-cluster":   newRequest(g, shutdown),
		"one-group":       newRequest(g, "").override(group, `{gracefulShutdown: {period: 5m}}`),
		"one-group-other": newRequest(g, shutdown).override(group, `{gracefulShutdown: {period: 5m}}`),
		"thirty-seconds":  newRequest(g, `{gracefulShutdown: {period: 30s, criticalPodsPeriod: 10s}}`),
		"one-group-off":   newRequest(g, shutdown).override(group, `{}`),
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			r.g = g
			got, file := r.apply(t), "testdata/v1-"+name+".golden.yaml"
			want, err := os.ReadFile(file)
			if *record && os.IsNotExist(err) {
				want, err = []byte(got), os.WriteFile(file, []byte(got), 0o600)
			}
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(got).To(Equal(string(want)))
			g.Expect(r.validate(t)).To(consent)
			g.Expect(r.apply(t)).To(BeEmpty(), "patching twice")
		})
	}
}

func TestNoPatchWithoutGracefulShutdown(t *testing.T) {
	g := NewWithT(t)
	for _, value := range []string{"", "null", "{}", "{policy: {}}", "{policy: {budgets: [{maxDraining: 1}]}}"} {
		r := newRequest(g, value)
		g.Expect(r.apply(t)).To(BeEmpty(), value)
		g.Expect(r.validate(t)).To(consent, value)
	}
}

func TestSameMeaningSamePatch(t *testing.T) {
	g := NewWithT(t)
	want := newRequest(g, `{gracefulShutdown: {period: 1m}}`).generate(t)
	g.Expect(want.Items).NotTo(BeEmpty())
	for _, value := range []string{
		`{gracefulShutdown: {period: 60s}}`,
		`{gracefulShutdown: {period: 1m, criticalPodsPeriod: 0s}}`,
		`{gracefulShutdown: {period: 1m}, policy: {mode: Observe}}`,
	} {
		g.Expect(newRequest(g, value).generate(t)).To(Equal(want), value)
	}
}

func TestWrongValues(t *testing.T) {
	const (
		root     = "spec.topology.variables[drydock].value"
		badZone  = `{policy: {windows: [{schedule: "@daily", duration: 1h, timeZone: Mars/Olympus}]}}`
		current  = `{machineDeployment: {topologyName: db, version: v1.34.0}}`
		behind   = `{machineDeployment: {topologyName: db, version: v1.33.0}}`
		override = ".variables.overrides[drydock].value"
	)
	for name, tc := range map[string]struct{ value, builtin, override, want string }{
		"no object":             {value: `"on"`, want: root + ": json: cannot unmarshal string"},
		"no period":             {value: `{gracefulShutdown: {}}`, want: root + ".gracefulShutdown.period: must be at least 1s"},
		"short period":          {value: `{gracefulShutdown: {period: 500ms}}`, want: root + ".gracefulShutdown.period: must be at least 1s"},
		"short critical part":   {value: `{gracefulShutdown: {period: 5s, criticalPodsPeriod: 1ms}}`, want: "criticalPodsPeriod: must be 0s or at least 1s"},
		"unreadable duration":   {value: `{gracefulShutdown: {period: 5s, criticalPodsPeriod: soon}}`, want: "criticalPodsPeriod: must be 0s or at least 1s"},
		"long critical part":    {value: `{gracefulShutdown: {period: 5s, criticalPodsPeriod: 6s}}`, want: "criticalPodsPeriod: must not be longer than period"},
		"unknown zone":          {value: badZone, builtin: current, want: root + ".policy.windows[0].timeZone"},
		"the same, mid-upgrade": {value: badZone, builtin: behind},
		"policy of a deployment": {
			builtin: behind, override: `{policy: {}}`,
			want: "spec.topology.workers.machineDeployments[db]" + override + ".policy: has no effect",
		},
		"policy of the control plane": {
			builtin: `{controlPlane: {version: v1.34.0}}`, override: `{policy: {}}`,
			want: "spec.topology.controlPlane" + override + ".policy: has no effect",
		},
		"period of a pool": {
			builtin: `{machinePool: {topologyName: spot, version: v1.34.0}}`, override: `{gracefulShutdown: {period: 0s}}`,
			want: "spec.topology.workers.machinePools[spot]" + override + ".gracefulShutdown.period",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			r := newRequest(g, tc.value).override(tc.builtin, tc.override)
			want := consent
			if tc.want != "" {
				want = refusal(tc.want)
			}
			g.Expect(r.generate(t).CommonResponse).To(want)
			g.Expect(r.validate(t)).To(want)
		})
	}
}

func TestTemplateWithTheKubeletsOtherSetting(t *testing.T) {
	g := NewWithT(t)
	const rival = `{spec: {template: {spec: {files: [{path: /p/kubeletconfiguration.yaml, content: "shutdownGracePeriodByPodPriority: []"}]}}}}`
	g.Expect(newRequest(g, shutdown).edit(workers, rival).generate(t).CommonResponse).
		To(refusal("KubeadmConfigTemplate patched: file /p/kubeletconfiguration.yaml sets shutdownGracePeriodByPodPriority"))
	g.Expect(newRequest(g, "").edit(workers, rival).generate(t).CommonResponse).To(consent)
}

func TestLaterPatchUndoesOurs(t *testing.T) {
	g := NewWithT(t)
	for _, later := range []string{
		`{joinConfiguration: {patches: {directory: /elsewhere}}}`,
		`{joinConfiguration: null}`,
		`{files: [{path: /etc/motd}]}`,
	} {
		r := newRequest(g, shutdown)
		r.apply(t)
		r.Variables = nil // Cluster API sends those of the last patch.
		r.edit("workers-bare", "{spec: {template: {spec: "+later+"}}}")
		g.Expect(r.validate(t)).To(refusal("KubeadmConfigTemplate bare: a later patch"), later)
	}
}

func TestVariableHasEveryRuleOfAPolicy(t *testing.T) {
	g := NewWithT(t)
	resp := &runtimehooksv1.DiscoverVariablesResponse{}
	discoverVariables(t.Context(), &runtimehooksv1.DiscoverVariablesRequest{}, resp)
	g.Expect(resp.CommonResponse).To(consent)
	g.Expect(resp.Variables).To(ConsistOf(HaveField("Name", "drydock")))

	var rules []string
	for field := range reflect.TypeFor[v1alpha1.MaintenanceRules]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		rules = append(rules, name)
	}
	policy := resp.Variables[0].Schema.OpenAPIV3Schema.Properties["policy"]
	g.Expect(slices.Collect(maps.Keys(policy.Properties))).To(ConsistOf(rules))
	g.Expect(policy.Required).To(BeEmpty())
	g.Expect(json.Marshal(resp)).NotTo(ContainSubstring(`"default":`))
}

func TestLogindAllowsThePeriod(t *testing.T) {
	g := NewWithT(t)
	g.Expect(path.Base(logindFile) > "unattended-upgrades-logind-maxdelay.conf").To(BeTrue(), "the file that sorts last wins")
	for period, seconds := range map[string]string{"30500ms": "31", "31s": "31", "1h": "3600"} {
		g.Expect(newRequest(g, "{gracefulShutdown: {period: "+period+"}}").apply(t)).To(ContainSubstring("InhibitDelayMaxSec=" + seconds + "\n"))
	}
}
