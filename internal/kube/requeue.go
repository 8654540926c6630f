package kube

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// maxSleep bounds a wait for the wall clock, which can jump.
const maxSleep = time.Minute

// RequeueAt returns the Result that reconciles again by t. The zero time means never.
func RequeueAt(t, now time.Time) reconcile.Result {
	if t.IsZero() {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: min(max(t.Sub(now), time.Millisecond), maxSleep)}
}

// ItsCluster maps an object to the cluster that it belongs to.
func ItsCluster(_ context.Context, object client.Object) []reconcile.Request {
	return []reconcile.Request{{NamespacedName: ClusterOf(object)}}
}

// Neighbours maps an object to all objects of a kind in its namespace.
func Neighbours(cache client.Reader, kind client.ObjectList) handler.MapFunc {
	return func(ctx context.Context, object client.Object) []reconcile.Request {
		return RequestsForAll(ctx, cache, kind, client.InNamespace(object.GetNamespace()))
	}
}

// RequestsForAll returns a request for each cached object of a kind. An event handler cannot fail, so an error is logged.
func RequestsForAll(ctx context.Context, cache client.Reader, kind client.ObjectList, options ...client.ListOption) []reconcile.Request {
	list, _ := kind.DeepCopyObject().(client.ObjectList)
	var requests []reconcile.Request
	err := cache.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
	if err == nil {
		err = meta.EachListItem(list, func(item runtime.Object) error {
			if o, ok := item.(client.Object); ok {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(o)})
			}
			return nil
		})
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot list the objects that an event concerns")
	}
	return requests
}
