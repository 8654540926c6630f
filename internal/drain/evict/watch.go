package evict

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/workload"
)

// query says which objects to watch.
type query struct {
	client              cache.Getter
	resource, namespace string
	fields, labels      string
	// key, if set, says what changes are reported by, in place of namespace/name.
	key cache.KeyFunc
}

// watch is a view of objects of type T that lasts until it is stopped. A nil one can be stopped too.
type watch[T runtime.Object] struct {
	resource string
	informer *workload.Informer
	cancel   context.CancelFunc
}

// startWatch calls changed with the namespace/name of each object that changes, and with "" when the view
// becomes current or stale.
func startWatch[T runtime.Object](ctx context.Context, example T, q query, changed func(name string)) (*watch[T], error) {
	if q.key == nil {
		q.key = cache.DeletionHandlingMetaNamespaceKeyFunc
	}
	onEvent := func(obj any) {
		if name, err := q.key(obj); err == nil {
			changed(name)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	informer, err := workload.StartInformer(ctx, workload.InformerOptions{
		Example: example,
		Source: cache.NewFilteredListWatchFromClient(q.client, q.resource, q.namespace, func(o *metav1.ListOptions) {
			o.FieldSelector, o.LabelSelector = q.fields, q.labels
		}),
		Strip:    strip,
		Handler:  cache.ResourceEventHandlerFuncs{AddFunc: onEvent, DeleteFunc: onEvent, UpdateFunc: func(_, obj any) { onEvent(obj) }},
		OnHealth: func() { changed("") },
	})
	if err != nil {
		cancel()
		return nil, fmt.Errorf("watching %s: %w", q.resource, err)
	}
	return &watch[T]{resource: q.resource, informer: informer, cancel: cancel}, nil
}

func strip(obj any) (any, error) {
	if pod, ok := obj.(*corev1.Pod); ok {
		return drain.Strip(pod), nil
	}
	if o, err := meta.Accessor(obj); err == nil {
		o.SetManagedFields(nil)
		o.SetAnnotations(nil)
	}
	return obj, nil
}

func (w *watch[T]) stop() {
	if w != nil {
		w.cancel()
	}
}

// err returns why the view is not current, or nil.
func (w *watch[T]) err() error {
	if err := w.informer.Err(); err != nil {
		return fmt.Errorf("watching %s: %w", w.resource, err)
	}
	return nil
}

func (w *watch[T]) get(name string) (T, bool) {
	item, _, _ := w.informer.Store.GetByKey(name) // This store returns no errors.
	o, ok := item.(T)
	return o, ok
}

func (w *watch[T]) list() []T { return typed[T](w.informer.Store.List()) }

func typed[T any](items []any) []T {
	out := make([]T, 0, len(items))
	for _, item := range items {
		if o, ok := item.(T); ok {
			out = append(out, o)
		}
	}
	return out
}
