package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

// leftBehind is all that a manager had stored when it was stopped: drydock's own objects, and of other objects
// the part that drydock wrote, as a merge patch.
type leftBehind struct {
	StoppedAt time.Time                    `json:"stoppedAt"`
	Objects   []*unstructured.Unstructured `json:"objects"`
}

// placeholders has the names, UIDs and addresses that differ from one run to the next, by what stands for them
// in the fixture.
type placeholders map[string]string

var (
	leftBehindFile = filepath.Join("testdata", "left-by-097b4ea.yaml")
	timestamp      = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)
)

// captureLeftBehind writes the fixture.
func captureLeftBehind(ctx context.Context, c *lab.Cluster, names placeholders) {
	GinkgoHelper()
	left := leftBehind{StoppedAt: time.Now().UTC().Truncate(time.Second)}
	own, capi, core := v1alpha1.GroupVersion.WithKind, clusterv1.GroupVersion.WithKind, corev1.SchemeGroupVersion.WithKind
	for _, kind := range []schema.GroupVersionKind{
		own("MaintenancePolicy"), own("NodeMaintenance"), own("NodeDrain"), own("ClusterMaintenance"),
		capi("Cluster"), capi("MachineDeployment"), capi("MachineSet"), capi("Machine"), core("Node"), core("Pod"),
	} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind)
		api, namespace := homeOf(c, kind)
		Expect(api.List(ctx, list, client.InNamespace(namespace))).To(Succeed())
		for i := range list.Items {
			if kind.Group == v1alpha1.GroupVersion.Group {
				left.Objects = append(left.Objects, asCreated(&list.Items[i]))
			} else if part := drydocksPart(&list.Items[i]); part != nil {
				left.Objects = append(left.Objects, part)
			}
		}
	}
	// One name may begin with another, and the first match wins.
	var pairs []string
	for _, key := range slices.SortedFunc(maps.Keys(names), func(a, b string) int { return len(names[b]) - len(names[a]) }) {
		pairs = append(pairs, names[key], "$("+key+")")
	}
	anonymous := strings.NewReplacer(pairs...).Replace(string(must(json.Marshal(left))))
	Expect(anonymous).NotTo(MatchRegexp(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-`), "a UID has no placeholder")
	const header = "# Captured from the real manager; docs/releases.md says how.\n"
	Expect(os.WriteFile(leftBehindFile, append([]byte(header), must(yaml.JSONToYAML([]byte(anonymous)))...), 0o600)).To(Succeed())
}

func homeOf(c *lab.Cluster, kind schema.GroupVersionKind) (_ client.Client, namespace string) {
	if kind.Group == corev1.GroupName {
		return c.Client, c.Namespace
	}
	return c.Scenario.Client, c.Scenario.Namespace
}

// asCreated leaves out what the API server sets. A new object has generation 1, and a current status stays current.
func asCreated(o *unstructured.Unstructured) *unstructured.Unstructured {
	GinkgoHelper()
	current := regexp.MustCompile(fmt.Sprintf(`"observedGeneration":%d\b`, o.GetGeneration()))
	Expect(o.UnmarshalJSON(current.ReplaceAll(must(o.MarshalJSON()), []byte(`"observedGeneration":1`)))).To(Succeed())
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(o.Object, "metadata", field)
	}
	return o
}

// drydocksPart returns nil for an object that drydock has not written.
func drydocksPart(o *unstructured.Unstructured) *unstructured.Unstructured {
	GinkgoHelper()
	ours := func(words ...any) bool {
		text := strings.ToLower(fmt.Sprint(words...))
		return strings.Contains(text, "drydock") && !strings.HasPrefix(text, "lab.")
	}
	annotations := o.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, value string) bool {
		return !ours(key) && value != v1alpha1.OwnerValue && !strings.HasSuffix(key, "/scale-down-disabled")
	})
	conditions := slices.DeleteFunc(conditionsOf(o), func(c any) bool { return !ours(c.(map[string]any)["type"], c.(map[string]any)["reason"]) })
	taints, _, _ := unstructured.NestedSlice(o.Object, "spec", "taints")
	if len(annotations) == 0 && len(conditions) == 0 && !ours(taints) {
		return nil
	}
	part := &unstructured.Unstructured{}
	part.SetGroupVersionKind(o.GroupVersionKind())
	part.SetName(o.GetName())
	part.SetNamespace(o.GetNamespace())
	if len(annotations) > 0 {
		part.SetAnnotations(annotations)
	}
	if len(conditions) > 0 {
		Expect(unstructured.SetNestedSlice(part.Object, conditions, "status", "conditions")).To(Succeed())
	}
	// drydock also removes some of these, so one that is absent is kept as null.
	for _, path := range map[string][][]string{
		"Node": {{"spec", "unschedulable"}, {"spec", "taints"}, {"metadata", "labels", corev1.LabelNodeExcludeBalancers}},
		"Pod":  {{"metadata", "ownerReferences"}, {"metadata", "labels", appsv1.DefaultDeploymentUniqueLabelKey}},
	}[o.GetKind()] {
		value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
		Expect(unstructured.SetNestedField(part.Object, value, path...)).To(Succeed())
	}
	return part
}

func conditionsOf(o *unstructured.Unstructured) []any {
	conditions, _, _ := unstructured.NestedSlice(o.Object, "status", "conditions")
	return conditions
}

// readLeftBehind returns the fixture's objects as if the manager had been stopped just now.
func readLeftBehind(names placeholders) []*unstructured.Unstructured {
	GinkgoHelper()
	text := string(must(yaml.YAMLToJSON(must(os.ReadFile(leftBehindFile)))))
	var left leftBehind
	Expect(json.Unmarshal([]byte(text), &left)).To(Succeed())
	age := time.Since(left.StoppedAt)
	text = timestamp.ReplaceAllStringFunc(text, func(t string) string { return must(time.Parse(time.RFC3339, t)).Add(age).Format(time.RFC3339) })
	for key, value := range names {
		text = strings.ReplaceAll(text, "$("+key+")", value)
	}
	Expect(json.Unmarshal([]byte(text), &left)).To(Succeed())
	return left.Objects
}

// restore writes one object of the fixture.
func restore(ctx context.Context, c *lab.Cluster, stored *unstructured.Unstructured) {
	GinkgoHelper()
	api, _ := homeOf(c, stored.GroupVersionKind())
	live := stored.DeepCopy()
	if stored.GroupVersionKind().Group == v1alpha1.GroupVersion.Group {
		Expect(api.Create(ctx, live, client.FieldValidation("Strict"))).To(Succeed())
		live.Object["status"] = stored.Object["status"]
		Expect(api.Status().Update(ctx, live, client.FieldValidation("Strict"))).To(Succeed())
		return
	}
	delete(live.Object, "status")
	Expect(api.Patch(ctx, live, client.Merge)).To(Succeed())
	Expect(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := api.Get(ctx, client.ObjectKeyFromObject(stored), live); err != nil {
			return err
		}
		Expect(unstructured.SetNestedSlice(live.Object, append(conditionsOf(live), conditionsOf(stored)...), "status", "conditions")).To(Succeed())
		return api.Status().Update(ctx, live)
	})).To(Succeed())
}
