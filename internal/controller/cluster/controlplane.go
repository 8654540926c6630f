package cluster

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
)

// firstSyncTimeout is how long the first cluster with a kind of control plane waits for its informer.
const firstSyncTimeout = 5 * time.Second

// controlPlanes reads control plane objects of any provider. One in an API group that drydock's role
// does not cover never loads; the decision then makes do with the Cluster and its Machines.
type controlPlanes struct {
	cache   cache.Cache
	mapper  meta.RESTMapper
	changed func(cluster client.ObjectKey)

	mu    sync.Mutex
	kinds map[schema.GroupKind]controlPlaneKind
}

type controlPlaneKind struct {
	gvk      schema.GroupVersionKind
	informer cache.Informer
}

func (c *controlPlanes) read(ctx context.Context, cluster *clusterv1.Cluster) inventory.ControlPlane {
	ref := cluster.Spec.ControlPlaneRef
	if !ref.IsDefined() {
		return inventory.ControlPlane{}
	}
	kind, err := c.watch(ctx, ref.GroupKind())
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind.gvk)
	if err == nil && kind.informer.HasSynced() {
		err = c.cache.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: ref.Name}, object, client.UnsafeDisableDeepCopy)
	}
	if err != nil {
		ctrl.LoggerFrom(ctx).V(2).Info("Cannot read the control plane object", "cause", err.Error())
	}
	return inventory.ReadControlPlane(object)
}

func (c *controlPlanes) watch(ctx context.Context, groupKind schema.GroupKind) (controlPlaneKind, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if kind, watched := c.kinds[groupKind]; watched {
		return kind, nil
	}
	mapping, err := c.mapper.RESTMapping(groupKind)
	if err != nil {
		return controlPlaneKind{}, err
	}
	example := &unstructured.Unstructured{}
	example.SetGroupVersionKind(mapping.GroupVersionKind)
	informer, err := c.cache.GetInformer(ctx, example, cache.BlockUntilSynced(false))
	if err != nil {
		return controlPlaneKind{}, err
	}
	if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: c.notify, UpdateFunc: func(_, object any) { c.notify(object) },
	}); err != nil {
		return controlPlaneKind{}, err
	}
	c.kinds[groupKind] = controlPlaneKind{gvk: mapping.GroupVersionKind, informer: informer}

	ctx, cancel := context.WithTimeout(ctx, firstSyncTimeout)
	defer cancel()
	toolscache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return c.kinds[groupKind], nil
}

func (c *controlPlanes) notify(object any) {
	if o, ok := object.(client.Object); ok && o.GetLabels()[clusterv1.ClusterNameLabel] != "" {
		c.changed(client.ObjectKey{Namespace: o.GetNamespace(), Name: o.GetLabels()[clusterv1.ClusterNameLabel]})
	}
}
