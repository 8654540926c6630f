package checks

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/internal/state"
)

// owner returns the metadata of an object that is controlled by "apiVersion kind name".
func owner(by string) string {
	f := strings.Fields(by)
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %[2]s-%[3]s, controller: true}]", f[0], f[1], f[2])
}

// controllerOf returns a workload whose status says that all is well.
func controllerOf(kind, name, spec, metadata string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {namespace: shop, name: %s, uid: %[1]s-%[2]s, %[4]s}, spec: {%[3]s}, status: {availableReplicas: 9}}`, kind, name, spec, metadata)
}

// podOf returns a pod on node a that has had its Ready condition for a minute.
func podOf(by, ready, metadata string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: p, %s, %s}, spec: {nodeName: a, restartPolicy: Always},
		status: {conditions: [{type: Ready, status: "%s", lastTransitionTime: %q}]}}`, owner(by), metadata, ready, now.Add(-time.Minute).Format(time.RFC3339))
}

const (
	ofWeb, ofDB, ofPostgres = "apps/v1 ReplicaSet web-1", "apps/v1 StatefulSet db", "postgresql.cnpg.io/v1 Cluster pg"
	deleted                 = `deletionTimestamp: "2026-03-01T12:00:30Z"`
	postgresKind            = "Cluster.postgresql.cnpg.io"
)

var (
	webOfTwo      = controllerOf("Deployment", "web", "replicas: 2", "")
	webSet        = controllerOf("ReplicaSet", "web-1", "replicas: 2", owner("apps/v1 Deployment web"))
	webUp         = podOf(ofWeb, "True", "")
	webDown       = podOf(ofWeb, "False", "")
	postgresOfTwo = `{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {namespace: shop, name: pg}, spec: {instances: 2}}`
)

func was(kind, name string, unavailable int32) state.Workload {
	return state.Workload{Kind: kind, Namespace: "shop", Name: name, Unavailable: unavailable}
}

func TestWorkloads(t *testing.T) {
	whole := was("Deployment", "web", 0)
	for name, tc := range map[string]struct {
		moved   state.Workload
		objects []string
		worse   bool
	}{
		"whole again":                       {whole, []string{webOfTwo, webSet, webUp, webUp}, false},
		"a replacement crashes":             {whole, []string{webOfTwo, webSet, webUp, webDown}, true},
		"no replacement has been made yet":  {whole, []string{webOfTwo, webSet, webUp}, true},
		"an evicted pod is still Ready":     {whole, []string{webOfTwo, webSet, webUp, podOf(ofWeb, "True", deleted)}, true},
		"as bad as before":                  {was("Deployment", "web", 1), []string{webOfTwo, webSet, webUp, webDown}, false},
		"worse than it was":                 {was("Deployment", "web", 1), []string{webOfTwo, webSet, webDown, webDown}, true},
		"gone":                              {whole, []string{webSet, webDown}, false},
		"being deleted":                     {whole, []string{controllerOf("Deployment", "web", "replicas: 2", deleted)}, false},
		"scaled down":                       {whole, []string{controllerOf("Deployment", "web", "replicas: 1", ""), webSet, webUp}, false},
		"another workload is down":          {was("Deployment", "api", 0), []string{webOfTwo, webSet}, false},
		"two revisions count together":      {whole, []string{webOfTwo, webSet, webUp, strings.ReplaceAll(webSet, "web-1", "web-2"), strings.ReplaceAll(webUp, "web-1", "web-2")}, false},
		"ready for minReadySeconds":         {was("StatefulSet", "db", 0), []string{controllerOf("StatefulSet", "db", "minReadySeconds: 60", ""), podOf(ofDB, "True", "")}, false},
		"not ready for long enough":         {was("StatefulSet", "db", 0), []string{controllerOf("StatefulSet", "db", "minReadySeconds: 61", ""), podOf(ofDB, "True", "")}, true},
		"a bare ReplicaSet":                 {was("ReplicaSet", "web-1", 0), []string{controllerOf("ReplicaSet", "web-1", "replicas: 2", ""), webUp}, true},
		"an operator's kind is whole":       {was(postgresKind, "pg", 0), []string{postgresOfTwo, podOf(ofPostgres, "True", ""), podOf(ofPostgres, "True", "")}, false},
		"an operator has made no pod yet":   {was(postgresKind, "pg", 0), []string{postgresOfTwo}, true},
		"an operator's object is gone":      {was(postgresKind, "pg", 0), nil, false},
		"an operator's CRD is gone":         {was("Set.example.com", "x", 0), nil, false},
		"a kind without scale, and unready": {was(postgresKind, "pg", 0), []string{podOf(ofPostgres, "False", "")}, true},
	} {
		t.Run(name, func(t *testing.T) {
			want := passed()
			if tc.worse {
				want = failed("Less available than before its pods were moved: %s shop/%s", tc.moved.Kind, tc.moved.Name)
			}
			NewWithT(t).Expect(newServer(t, tc.objects...).evaluate(t, apps.Check, tc.moved)).To(Equal(want))
		})
	}
}

func TestWorkloadsWithNothingOrEverythingMoved(t *testing.T) {
	g, s := NewWithT(t), newServer(t, webOfTwo, webSet, webUp)
	g.Expect(s.evaluate(t, apps.Check)).To(Equal(passed()))
	g.Expect(s.requested()).To(BeEmpty())

	evaluate := s.evaluator(apps)
	g.Expect(evaluate(t.Context(), state.Baseline{All: true})).To(be(isFailed, "Deployment shop/web"))
	g.Expect(evaluate(t.Context(), state.Baseline{All: true, Workloads: []state.Workload{was("Deployment", "web", 1)}})).To(Equal(passed()))
}

func TestBaselinesNameWhatADrainWouldMove(t *testing.T) {
	s := newServer(t, webOfTwo, webSet, webUp, strings.Replace(webDown, "nodeName: a", "nodeName: b", 1),
		postgresOfTwo, podOf(ofPostgres, "True", ""), podOf(ofPostgres, "True", ""),
		controllerOf("StatefulSet", "db", "", ""), podOf(ofDB, "True", "labels: {cluster.x-k8s.io/drain: skip}"),
		podOf("apps/v1 DaemonSet agent", "True", ""), podOf("v1 Node a", "True", ""),
		strings.Replace(podOf("batch/v1 Job report", "True", ""), "Always", "OnFailure", 1),
		`{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: bare}, spec: {nodeName: a}}`,
	)
	for _, empty := range []int{1, maxNodeLists} {
		nodes, want := []string{"a", "b"}, map[string]state.Baseline{
			"a": {Workloads: []state.Workload{was(postgresKind, "pg", 0), was("Deployment", "web", 1)}},
			"b": {Workloads: []state.Workload{was("Deployment", "web", 1)}},
		}
		for i := range empty {
			nodes, want[fmt.Sprint(i)] = append(nodes, fmt.Sprint(i)), state.Baseline{}
		}
		NewWithT(t).Expect(s.baselineReader()(t.Context(), nodes)).To(Equal(want))
	}
}
