package release_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/test/release"
)

// The states that Argo CD tells apart. To Flux, Suspended is one more way to be in progress.
const (
	healthy     = "Healthy"
	progressing = "Progressing"
	degraded    = "Degraded"
	suspended   = "Suspended"
)

func maintenance(stage v1alpha1.Stage, phase v1alpha1.MaintenancePhase, alsoTrue ...string) *v1alpha1.NodeMaintenance {
	m := &v1alpha1.NodeMaintenance{TypeMeta: metav1.TypeMeta{Kind: "NodeMaintenance"}, ObjectMeta: metav1.ObjectMeta{Generation: 2}}
	m.Spec.Stage, m.Status.ObservedGeneration = stage, 2
	m.Status.Conditions = []metav1.Condition{
		kube.Condition(v1alpha1.DrainedCondition, phase == v1alpha1.MaintenanceDrained, string(phase), "so far"),
		kube.Condition(v1alpha1.BlockedCondition, false, v1alpha1.NotBlockedReason, ""),
		kube.Condition(v1alpha1.PausedCondition, false, v1alpha1.NotPausedReason, ""),
	}
	for i, c := range m.Status.Conditions {
		if slices.Contains(alsoTrue, c.Type) {
			m.Status.Conditions[i].Status = metav1.ConditionTrue
		}
	}
	return m
}

func policy(valid bool) *v1alpha1.MaintenancePolicy {
	p := &v1alpha1.MaintenancePolicy{TypeMeta: metav1.TypeMeta{Kind: "MaintenancePolicy"}, ObjectMeta: metav1.ObjectMeta{Generation: 2}}
	p.Status.ObservedGeneration = 2
	p.Status.Conditions = []metav1.Condition{
		kube.Condition(v1alpha1.OpenCondition, false, v1alpha1.FreezeReason, ""),
		kube.Condition(v1alpha1.ValidCondition, valid, "", ""),
	}
	return p
}

func TestHealthChecks(t *testing.T) {
	const idle, cordon, drain, complete = v1alpha1.StageIdle, v1alpha1.StageCordon, v1alpha1.StageDrain, v1alpha1.StageComplete
	for name, tc := range map[string]struct {
		object metav1.Object
		want   string
	}{
		"dry run":                   {maintenance(idle, v1alpha1.MaintenanceIdle), healthy},
		"dry run without nodes":     {maintenance(idle, v1alpha1.MaintenanceIdle, v1alpha1.BlockedCondition), degraded},
		"reverted to Idle":          {maintenance(idle, v1alpha1.MaintenanceReturning), progressing},
		"about to cordon":           {maintenance(cordon, v1alpha1.MaintenancePending), progressing},
		"cordoned":                  {maintenance(cordon, v1alpha1.MaintenanceCordoned), healthy},
		"cordoned, to be drained":   {maintenance(drain, v1alpha1.MaintenanceCordoned), progressing},
		"draining":                  {maintenance(drain, v1alpha1.MaintenanceDraining), progressing},
		"blocked":                   {maintenance(drain, v1alpha1.MaintenanceDraining, v1alpha1.BlockedCondition), degraded},
		"given up":                  {maintenance(drain, v1alpha1.MaintenanceGaveUp), degraded},
		"paused":                    {maintenance(drain, v1alpha1.MaintenanceDraining, v1alpha1.BlockedCondition, v1alpha1.PausedCondition), suspended},
		"drained":                   {maintenance(drain, v1alpha1.MaintenanceDrained), healthy},
		"drained, and unreachable":  {maintenance(drain, v1alpha1.MaintenanceDrained, v1alpha1.BlockedCondition), healthy},
		"all handed back":           {maintenance(drain, v1alpha1.MaintenanceDone), healthy},
		"scheduled":                 {maintenance(drain, v1alpha1.MaintenanceScheduled), healthy},
		"scheduled, with a warning": {maintenance(cordon, v1alpha1.MaintenanceScheduled, v1alpha1.BlockedCondition), healthy},
		"waiting for a hand-back":   {maintenance(drain, v1alpha1.MaintenancePending), progressing},
		"ended with work left":      {maintenance(drain, v1alpha1.MaintenanceDone, v1alpha1.BlockedCondition), healthy},
		"giving back":               {maintenance(complete, v1alpha1.MaintenanceReturning), progressing},
		"complete":                  {maintenance(complete, v1alpha1.MaintenanceComplete), healthy},
		"valid policy in a freeze":  {policy(true), healthy},
		"invalid policy":            {policy(false), degraded},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(tc.object)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(fluxHealth(g, object)).To(Equal(strings.Replace(tc.want, suspended, progressing, 1)))
			g.Expect(argoHealth(t, object)).To(Equal(tc.want))

			if tc.want != suspended {
				g.Expect(unstructured.SetNestedField(object, int64(3), "metadata", "generation")).To(Succeed())
				g.Expect(argoHealth(t, object)).To(Equal(progressing), "after an edit")
			}
			delete(object, "status")
			g.Expect(argoHealth(t, object)).To(Equal(progressing), "without a status")
		})
	}
}

// fluxHealth evaluates the expressions in Flux's order, with the object's top-level fields as variables.
func fluxHealth(g Gomega, object map[string]any) string {
	var kustomization struct {
		Spec struct {
			HealthCheckExprs []struct{ Kind, InProgress, Failed, Current string }
		}
	}
	g.Expect(yaml.Unmarshal(read(g, root, "config/gitops/flux.yaml"), &kustomization)).To(Succeed())
	env, err := cel.NewEnv(cel.Variable("spec", cel.DynType), cel.Variable("status", cel.DynType))
	g.Expect(err).NotTo(HaveOccurred())
	for _, check := range kustomization.Spec.HealthCheckExprs {
		for _, step := range [][2]string{{check.InProgress, progressing}, {check.Failed, degraded}, {check.Current, healthy}} {
			if check.Kind != object["kind"] || step[0] == "" {
				continue
			}
			ast, issues := env.Compile(step[0])
			g.Expect(issues.Err()).NotTo(HaveOccurred())
			program, err := env.Program(ast)
			g.Expect(err).NotTo(HaveOccurred())
			result, _, err := program.Eval(object)
			g.Expect(err).NotTo(HaveOccurred())
			if result.Value() == true {
				return step[1]
			}
		}
	}
	return progressing
}

// argoHealth runs the script in the interpreter that Argo CD embeds, and as there without Lua's libraries.
func argoHealth(t *testing.T, object map[string]any) (string, error) {
	g := NewWithT(t)
	var config struct{ Data map[string]string }
	g.Expect(yaml.Unmarshal(read(g, root, "config/gitops/argocd.yaml"), &config)).To(Succeed())
	script := config.Data[fmt.Sprint("resource.customizations.health.drydock.dev_", object["kind"])]
	out, err := release.Run(t.Context(), "glua", "-e", fmt.Sprintf(`
		obj, string, math, os, io = %s, nil, nil, nil, nil
		local health = (function() %s end)()
		assert(type(health.message) == "string")
		print(health.status)`, lua(object), script))
	return strings.TrimSpace(out), err
}

func lua(value any) string {
	var items []string
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			items = append(items, fmt.Sprintf("[%q] = %s", key, lua(item)))
		}
	case []any:
		for _, item := range value {
			items = append(items, lua(item))
		}
	case nil:
		return "nil"
	default:
		return fmt.Sprintf("%#v", value)
	}
	return "{" + strings.Join(items, ", ") + "}"
}
