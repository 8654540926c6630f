package checks

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

var now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// served are the kinds of a server, by apiVersion.
var served = map[string][]string{
	"v1": {"Pod", "ConfigMap", "Secret", "Node"}, "apps/v1": {"Deployment", "StatefulSet", "ReplicaSet"},
	"postgresql.cnpg.io/v1": {"Cluster"}, "ceph.rook.io/v1": {"CephCluster"}, "longhorn.io/v1beta2": {"Volume"},
}

// server is as much of an API server as checks use. The specs try them against a real one.
type server struct {
	*cluster
	objects []*unstructured.Unstructured
	// service answers for the proxy.
	service http.HandlerFunc

	mu    sync.Mutex
	paths []string
}

// newServer returns a server with objects in YAML.
func newServer(t *testing.T, objects ...string) *server {
	s := &server{}
	for _, text := range objects {
		object := &unstructured.Unstructured{}
		NewWithT(t).Expect(yaml.Unmarshal([]byte(text), object)).To(Succeed(), text)
		s.objects = append(s.objects, object)
	}
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	s.cluster = &cluster{config: &rest.Config{Host: listener.URL}, clock: clocktesting.NewFakePassiveClock(now)}
	return s
}

func (s *server) evaluate(t *testing.T, check v1alpha1.Check, moved ...state.Workload) outcome {
	return s.evaluator(Check{Check: check})(t.Context(), state.Baseline{Workloads: moved})
}

func (s *server) requested() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.paths)
}

func plural(kind string) string { return strings.ToLower(kind) + "s" }

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.paths = append(s.paths, r.URL.Path)
	s.mu.Unlock()
	info, _ := (&request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}).NewRequestInfo(r)
	var answer any
	switch {
	case info.Subresource == "proxy":
		s.service(w, r)
		return
	case !info.IsResourceRequest:
		answer = discovery(r.URL.Path)
	case info.Subresource == "scale":
		for _, o := range s.objects {
			if instances, ok, _ := unstructured.NestedInt64(o.Object, "spec", "instances"); ok && o.GetName() == info.Name {
				answer = json.RawMessage(fmt.Sprintf(`{"apiVersion": "autoscaling/v1", "kind": "Scale", "spec": {"replicas": %d}}`, instances))
			}
		}
	default:
		answer = s.list(info, r)
	}
	if answer == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // A check may stop reading.
}

func discovery(path string) any {
	switch path {
	case "/api":
		return metav1.APIVersions{Versions: []string{"v1"}}
	case "/apis":
		var list metav1.APIGroupList
		for apiVersion := range served {
			if group, version, ok := strings.Cut(apiVersion, "/"); ok {
				list.Groups = append(list.Groups, metav1.APIGroup{Name: group, Versions: []metav1.GroupVersionForDiscovery{{GroupVersion: apiVersion, Version: version}}})
			}
		}
		return list
	}
	list := metav1.APIResourceList{GroupVersion: strings.SplitN(path, "/", 3)[2]}
	for _, kind := range served[list.GroupVersion] {
		resource := metav1.APIResource{Name: plural(kind), Kind: kind, Namespaced: kind != "Node", Verbs: []string{"list"}}
		resource.ShortNames = map[string][]string{"ConfigMap": {"cm"}, "Secret": {"sec"}}[kind]
		list.APIResources = append(list.APIResources, metav1.APIResource{Name: resource.Name + "/status", Kind: kind}, resource)
	}
	if list.APIResources == nil {
		return nil
	}
	return list
}

func (s *server) list(info *request.RequestInfo, r *http.Request) any {
	query, apiVersion := r.URL.Query(), schema.GroupVersion{Group: info.APIGroup, Version: info.APIVersion}.String()
	kind := served[apiVersion][slices.IndexFunc(served[apiVersion], func(kind string) bool { return plural(kind) == info.Resource })]
	byLabel, _ := labels.Parse(query.Get("labelSelector"))
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind + "List"}}
	for _, o := range s.objects {
		node, _, _ := unstructured.NestedString(o.Object, "spec", "nodeName")
		if o.GetKind() == kind && (info.Namespace == "" || info.Namespace == o.GetNamespace()) && byLabel.Matches(labels.Set(o.GetLabels())) &&
			fields.ParseSelectorOrDie(query.Get("fieldSelector")).Matches(fields.Set{"metadata.name": o.GetName(), "spec.nodeName": node}) {
			list.Items = append(list.Items, *o)
		}
	}
	from, _ := strconv.Atoi(query.Get("continue"))
	limit, _ := strconv.Atoi(query.Get("limit"))
	if list.Items = list.Items[from:]; len(list.Items) > limit {
		list.Items = list.Items[:limit]
		list.SetContinue(strconv.Itoa(from + limit))
	}
	return list
}

// be matches an outcome with that result, whose message has all the parts.
func be(result v1alpha1.CheckResult, parts ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HavePrefix(string(result) + ":")}
	for _, part := range parts {
		matchers = append(matchers, ContainSubstring(part))
	}
	return WithTransform(func(o outcome) string { return string(o.result) + ": " + o.message }, And(matchers...))
}

const (
	isPassed  = v1alpha1.CheckPassed
	isFailed  = v1alpha1.CheckFailed
	isUnknown = v1alpha1.CheckUnknown
)
