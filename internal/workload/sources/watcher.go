package sources

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/capi-drydock/drydock/internal/workload"
)

// watcher follows one API until its first fault, and is then replaced. An informer that carried on
// would look healthy as soon as its watch was back, before it had caught up.
type watcher struct {
	api   schema.GroupVersionResource
	store cache.Store
	// loaded is whether store is its own, and not that of an earlier watcher.
	loaded bool
	// ctx ends with the watcher, and its cause is the fault.
	ctx  context.Context // The watcher's lifetime.
	stop context.CancelCauseFunc
}

// startWatcher returns once the API's objects are loaded, or it is known that they cannot be.
func startWatcher(ctx context.Context, client dynamic.Interface, api schema.GroupVersionResource, changed func()) *watcher {
	w := &watcher{api: api}
	w.ctx, w.stop = context.WithCancelCause(ctx)

	var (
		informer *workload.Informer
		started  sync.WaitGroup
		err      error
	)
	started.Add(1)
	informer, err = workload.StartInformer(w.ctx, workload.InformerOptions{
		Example: &unstructured.Unstructured{},
		Source:  listThenWatch(client.Resource(api)),
		Strip:   toEntry(shapeOf(api.GroupVersion())),
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { changed() },
			UpdateFunc: func(_, _ any) { changed() },
			DeleteFunc: func(any) { changed() },
		},
		OnHealth: func() {
			started.Wait()
			if err := informer.Err(); err != nil && !errors.Is(err, workload.ErrNotSynced) {
				w.stop(err)
			}
		},
	})
	started.Done()
	if err == nil {
		err = wait.PollUntilContextTimeout(w.ctx, 10*time.Millisecond, callTimeout, true, func(context.Context) (bool, error) {
			return informer.Err() == nil, nil
		})
	}
	if err != nil {
		w.stop(err)
		return w
	}
	w.store, w.loaded = informer.Store, true
	return w
}

// unstreamed is a source that is listed and then watched. Servers that cannot stream a list fail in many
// ways, and any failure would end the watcher.
type unstreamed struct{ *cache.ListWatch }

// IsWatchListSemanticsUnSupported is how client-go asks a source for that.
func (unstreamed) IsWatchListSemanticsUnSupported() bool { return true }

func listThenWatch(client dynamic.ResourceInterface) cache.ListerWatcher {
	return unstreamed{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			// An informer's first list would accept a view of any age.
			options.ResourceVersion = ""
			return client.List(ctx, options)
		},
		WatchFuncWithContext: client.Watch,
	}}
}

// fault returns why the watcher is not current, or nil.
func (w *watcher) fault() error { return context.Cause(w.ctx) }

func (w *watcher) view() view {
	v := view{api: w.api.GroupResource().String()}
	if w.store != nil {
		for _, item := range w.store.List() {
			if e, ok := item.(*entry); ok {
				v.entries = append(v.entries, e)
			}
		}
	}
	v.fault = w.fault()
	// This is how the removal of a CRD looks until Discovery has confirmed it, or the next watcher has failed too.
	if w.loaded && len(v.entries) == 0 && apierrors.IsNotFound(v.fault) {
		v.fault = nil
	}
	return v
}

func toEntry(read shape) cache.TransformFunc {
	return func(obj any) (any, error) {
		u, ok := obj.(*unstructured.Unstructured)
		if !ok {
			return obj, nil
		}
		e := &entry{ObjectMeta: metav1.ObjectMeta{Namespace: u.GetNamespace(), Name: u.GetName(), ResourceVersion: u.GetResourceVersion()}}
		e.claim, e.err = read(u.Object)
		return e, nil
	}
}

// describe words an error without the addresses and times that differ from one attempt to the next.
func describe(err error) string {
	if status := apierrors.APIStatus(nil); errors.As(err, &status) {
		code := int(status.Status().Code)
		return strings.TrimSpace(fmt.Sprintf("the API server answers %d %s", code, http.StatusText(code)))
	}
	return "the API server does not answer"
}
