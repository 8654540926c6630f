package workload

import (
	"context"
	"errors"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// ErrNotSynced is the error of an Informer that has not finished loading, and has met no other error.
var ErrNotSynced = errors.New("not loaded yet")

// InformerOptions describe an Informer.
type InformerOptions struct {
	// Example is an object of the watched type.
	Example runtime.Object
	// Source lists and watches the objects.
	Source cache.ListerWatcher
	// Strip, if set, drops what is never read from each object before it is stored.
	Strip cache.TransformFunc
	// Handler, if set, gets the informer's events.
	Handler cache.ResourceEventHandler
	// OnHealth, if set, is called when the result of Err may have changed.
	OnHealth func()
}

// Informer is an informer that can be stopped, and that knows when its view is not current. A plain one
// goes on serving its last view while its watch is down.
type Informer struct {
	// Store is the view. Its objects are shared and must not be changed.
	Store cache.Store

	informer cache.SharedIndexInformer
	onHealth func()

	mu  sync.Mutex
	err error
}

// StartInformer runs an Informer until ctx ends.
func StartInformer(ctx context.Context, o InformerOptions) (*Informer, error) {
	i := &Informer{onHealth: o.OnHealth, err: ErrNotSynced}
	if i.onHealth == nil {
		i.onHealth = func() {}
	}
	source := cache.ToListerWatcherWithContext(o.Source)
	i.informer = cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := source.ListWithContext(ctx, options)
			if err != nil {
				i.report(err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			w, err := source.WatchWithContext(ctx, options)
			// A server that cannot stream lists refuses the attempt, and is then asked for a plain list.
			if options.SendInitialEvents == nil || !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) {
				i.report(err)
			}
			return w, err
		},
	}, o.Example, 0, cache.Indexers{})
	i.Store = i.informer.GetStore()

	// Errors surface through Err, on the objects that wait for them.
	err := i.informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *cache.Reflector, err error) {
		klog.FromContext(ctx).V(2).Info("Watch failed", "type", r.TypeDescription(), "cause", err.Error())
	})
	if err == nil && o.Strip != nil {
		err = i.informer.SetTransform(o.Strip)
	}
	if err == nil && o.Handler != nil {
		_, err = i.informer.AddEventHandler(o.Handler)
	}
	if err != nil {
		return nil, err
	}
	go i.informer.RunWithContext(ctx)
	go func() {
		if cache.WaitFor(ctx, "", i.informer.HasSyncedChecker()) {
			i.onHealth()
		}
	}()
	return i, nil
}

// Err returns why Store is not current, or nil.
func (i *Informer) Err() error {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.err == nil && !i.informer.HasSynced() {
		return ErrNotSynced
	}
	return i.err
}

func (i *Informer) report(err error) {
	i.mu.Lock()
	changed := (i.err == nil) != (err == nil) || errors.Is(i.err, ErrNotSynced)
	i.err = err
	i.mu.Unlock()
	if changed {
		i.onHealth()
	}
}
