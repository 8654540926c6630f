package check

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// Event is one change of one object.
type Event struct {
	// At is when it was seen.
	At time.Time `json:"at"`
	// Workload says which API server it is from, and Revision is its place among that one's changes.
	Workload bool                       `json:"workload,omitempty"`
	Revision uint64                     `json:"revision"`
	Gone     bool                       `json:"gone,omitempty"`
	Object   *unstructured.Unstructured `json:"object"`
}

// Source is where a cluster is found.
type Source struct {
	Management, Workload *rest.Config
	// Namespace and Name are the Cluster's.
	Namespace, Name string
	// LampNamespace is that of its Lamp, in the workload cluster.
	LampNamespace string
	ControlPlane  schema.GroupVersionResource
}

// Recorder collects Events.
type Recorder struct {
	// cluster is the one whose events are kept.
	cluster string

	mu     sync.Mutex
	events []Event
}

// Record returns once it has the present state, and goes on recording until ctx ends.
func Record(ctx context.Context, source Source) (*Recorder, error) {
	management, err := impatientClient(source.Management)
	if err != nil {
		return nil, err
	}
	workload, err := impatientClient(source.Workload)
	if err != nil {
		return nil, err
	}
	capi, drydock := clusterv1.GroupVersion, schema.GroupVersion{Group: "drydock.dev", Version: "v1alpha1"}
	r := &Recorder{cluster: source.Name}
	var feeds []*feed
	for _, resource := range []schema.GroupVersionResource{
		source.ControlPlane, capi.WithResource("clusters"), capi.WithResource("machinedeployments"),
		capi.WithResource("machinesets"), capi.WithResource("machines"),
		drydock.WithResource("maintenancepolicies"), drydock.WithResource("nodemaintenances"),
		drydock.WithResource("nodedrains"), drydock.WithResource("clustermaintenances"),
	} {
		feeds = append(feeds, r.follow(ctx, management.Resource(resource).Namespace(source.Namespace), false))
	}
	for _, resource := range []schema.GroupVersionResource{
		{Version: "v1", Resource: "nodes"}, {Version: "v1", Resource: "pods"}, {Group: "policy", Version: "v1", Resource: "poddisruptionbudgets"},
		{Version: "v1", Resource: "persistentvolumeclaims"}, {Group: "storage.k8s.io", Version: "v1", Resource: "volumeattachments"},
	} {
		feeds = append(feeds, r.follow(ctx, workload.Resource(resource), true))
	}
	configMaps := workload.Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"})
	feeds = append(feeds, r.follow(ctx, configMaps.Namespace(source.LampNamespace), true))
	timeout := time.After(time.Minute)
	for _, f := range feeds {
		select {
		case <-f.loaded:
		case <-timeout:
			return nil, fmt.Errorf("the objects of namespace %s and its cluster could not be listed in a minute", source.Namespace)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return r, nil
}

// Events returns the recording so far.
func (r *Recorder) Events() []Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events)
}

func (r *Recorder) follow(ctx context.Context, resource dynamic.ResourceInterface, workload bool) *feed {
	f := &feed{recorder: r, workload: workload, known: map[types.UID]*unstructured.Unstructured{}, loaded: make(chan struct{})}
	f.markLoaded = sync.OnceFunc(func() { close(f.loaded) })
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return resource.List(ctx, options)
		},
		WatchFuncWithContext: resource.Watch,
	}
	// After a restart of the API server, the checker must be back before those that it watches.
	reflector := cache.NewReflectorWithOptions(source, &unstructured.Unstructured{}, f, cache.ReflectorOptions{
		Backoff: &wait.Backoff{Duration: 200 * time.Millisecond},
	})
	go reflector.RunWithContext(logr.NewContext(ctx, logr.Discard()))
	return f
}

// impatientClient ignores Retry-After. An API server that is starting sends 5 s, and serves others long before that.
func impatientClient(config *rest.Config) (dynamic.Interface, error) {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return impatient{next} })
	return dynamic.NewForConfig(config)
}

type impatient struct{ next http.RoundTripper }

func (t impatient) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil {
		response.Header.Del("Retry-After")
	}
	return response, err
}
