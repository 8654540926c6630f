package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/workload"
)

// The control planes of AKS and GKE are in the API group of their infrastructure.
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=azuremanagedcontrolplanes;azureasomanagedcontrolplanes;gcpmanagedcontrolplanes,verbs=list;watch

const (
	// firstSyncTimeout is how long the first clusters with a kind of control plane wait for its informer.
	firstSyncTimeout = 5 * time.Second
	// kindRecheck is how often a kind that is not served is looked for again.
	kindRecheck = 10 * time.Second
)

// controlPlanes reads control plane objects of any provider. Each kind has an informer of its own, for as long as
// a Cluster names it. In the manager's cache, one that never loads would keep every other reader waiting.
type controlPlanes struct {
	config    *rest.Config
	http      *http.Client
	clusters  client.Reader
	namespace string
	changed   func(cluster client.ObjectKey)

	ctx    context.Context // The lifetime of all informers.
	cancel context.CancelFunc

	mu    sync.Mutex
	kinds map[schema.GroupKind]*controlPlaneKind
}

// controlPlaneKind is what is known of one kind.
type controlPlaneKind struct {
	// tried ends when the first attempt to load it has a result, or has taken too long.
	tried context.Context

	mu sync.Mutex
	// informer watches resource. It is nil if the kind cannot be watched, and err says why.
	informer *workload.Informer
	resource schema.GroupResource
	err      error
}

func newControlPlanes(mgr ctrl.Manager, namespace string, changed func(client.ObjectKey)) *controlPlanes {
	c := &controlPlanes{
		config: mgr.GetConfig(), http: mgr.GetHTTPClient(), clusters: mgr.GetCache(), namespace: namespace, changed: changed,
		kinds: map[schema.GroupKind]*controlPlaneKind{},
	}
	c.ctx, c.cancel = context.WithCancel(ctrl.LoggerInto(context.Background(), mgr.GetLogger()))
	return c
}

// Start ends the informers when the manager stops.
func (c *controlPlanes) Start(ctx context.Context) error {
	<-ctx.Done()
	c.cancel()
	return nil
}

func (c *controlPlanes) read(ctx context.Context, cluster *clusterv1.Cluster) inventory.ControlPlane {
	ref := cluster.Spec.ControlPlaneRef
	if !ref.IsDefined() {
		return inventory.ControlPlane{}
	}
	kind := c.kind(ref.GroupKind())
	select {
	case <-kind.tried.Done():
	case <-ctx.Done():
	}
	informer, resource, err := kind.view()
	switch {
	case apierrors.IsForbidden(err):
		return inventory.ControlPlane{Unreadable: fmt.Sprintf("drydock may not read it: grant its ServiceAccount list and watch on %s", resource)}
	case isNotServed(err):
		return inventory.ControlPlane{Unreadable: fmt.Sprintf("The kind %s is not served: install its provider", ref.GroupKind())}
	case informer != nil:
		// While the watch is down for any other cause, the last view is the best there is.
		if object, found, _ := informer.Store.GetByKey(toolscache.NewObjectName(cluster.Namespace, ref.Name).String()); found {
			return inventory.ReadControlPlane(object.(*unstructured.Unstructured))
		}
	}
	if err != nil {
		return inventory.ControlPlane{Unreadable: fmt.Sprintf("The kind %s cannot be watched: check its provider, which may have a conversion webhook", ref.GroupKind())}
	}
	return inventory.ControlPlane{Unreadable: "It does not exist: check the Cluster's spec.controlPlaneRef"}
}

func isNotServed(err error) bool { return meta.IsNoMatchError(err) || apierrors.IsNotFound(err) }

func (k *controlPlaneKind) view() (*workload.Informer, schema.GroupResource, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.informer == nil {
		return nil, k.resource, k.err
	}
	return k.informer, k.resource, k.informer.Err()
}

func (c *controlPlanes) kind(name schema.GroupKind) *controlPlaneKind {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kinds[name] == nil {
		tried, settle := context.WithTimeout(c.ctx, firstSyncTimeout)
		kind := &controlPlaneKind{tried: tried, err: workload.ErrNotSynced}
		c.kinds[name] = kind
		go c.follow(name, kind, func() {
			if _, _, err := kind.view(); !errors.Is(err, workload.ErrNotSynced) {
				settle()
			}
			for _, cluster := range c.users(name) {
				c.changed(cluster)
			}
		})
	}
	return c.kinds[name]
}

// follow keeps a kind watched. Its CRD may come, go or drop the version that is watched at any time.
func (c *controlPlanes) follow(name schema.GroupKind, kind *controlPlaneKind, report func()) {
	stop := func() {}
	defer func() { stop() }()
	ticker := time.NewTicker(kindRecheck)
	defer ticker.Stop()
	for {
		if last, _, before := kind.view(); last == nil || isNotServed(before) {
			stop()
			ctx, cancel := context.WithCancel(c.ctx)
			stop = cancel
			informer, resource, err := c.watch(ctx, name, report)
			kind.mu.Lock()
			kind.informer, kind.resource, kind.err = informer, resource, err
			kind.mu.Unlock()
			if stillMissing := last == nil && isNotServed(before) && isNotServed(err); !stillMissing {
				report()
			}
		}
		select {
		case <-c.ctx.Done():
			return
		case <-ticker.C:
		}
		if c.forgetIfUnused(name) {
			return
		}
	}
}

func (c *controlPlanes) forgetIfUnused(name schema.GroupKind) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	unused := len(c.users(name)) == 0
	if unused {
		delete(c.kinds, name)
	}
	return unused
}

// users returns the Clusters whose control plane is of a kind.
func (c *controlPlanes) users(name schema.GroupKind) (keys []client.ObjectKey) {
	var clusters clusterv1.ClusterList
	_ = c.clusters.List(c.ctx, &clusters, client.UnsafeDisableDeepCopy) // The cache fails only when the manager stops.
	for i := range clusters.Items {
		if cluster := &clusters.Items[i]; cluster.Spec.ControlPlaneRef.GroupKind() == name {
			keys = append(keys, client.ObjectKeyFromObject(cluster))
		}
	}
	return keys
}

func (c *controlPlanes) watch(ctx context.Context, name schema.GroupKind, onHealth func()) (*workload.Informer, schema.GroupResource, error) {
	// A mapper never forgets a version, so each attempt has a new one.
	mapper, err := apiutil.NewDynamicRESTMapper(c.config, c.http)
	if err != nil {
		return nil, schema.GroupResource{}, err
	}
	mapping, err := mapper.RESTMapping(name)
	if err != nil {
		return nil, schema.GroupResource{}, err
	}
	api, err := dynamic.NewForConfigAndClient(c.config, c.http)
	if err != nil {
		return nil, schema.GroupResource{}, err
	}
	objects := api.Resource(mapping.Resource).Namespace(c.namespace)
	informer, err := workload.StartInformer(ctx, workload.InformerOptions{
		Example: &unstructured.Unstructured{},
		Source: &toolscache.ListWatch{
			ListWithContextFunc:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return objects.List(ctx, o) },
			WatchFuncWithContext: objects.Watch,
		},
		Strip:    cache.TransformStripManagedFields(),
		Handler:  toolscache.ResourceEventHandlerFuncs{AddFunc: c.notify, UpdateFunc: func(_, object any) { c.notify(object) }, DeleteFunc: c.notify},
		OnHealth: onHealth,
	})
	return informer, mapping.Resource.GroupResource(), err
}

func (c *controlPlanes) notify(object any) {
	if o, ok := object.(client.Object); ok && o.GetLabels()[clusterv1.ClusterNameLabel] != "" {
		c.changed(client.ObjectKey{Namespace: o.GetNamespace(), Name: o.GetLabels()[clusterv1.ClusterNameLabel]})
	}
}
