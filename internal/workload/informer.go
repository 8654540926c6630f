package workload

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// ErrNotSynced is the error of an Informer that has not finished loading, and has met no other error.
var ErrNotSynced = errors.New("not loaded yet")

var errWatchEnded = errors.New("the watch has ended, and no new one has begun")

const (
	// renewal is how long a view counts as current after its watch has ended. A watch that has only timed
	// out is renewed at once. After any other end, client-go backs off for up to a minute and tells nobody.
	renewal = 2 * time.Second
	// catchUp is how long a new watch is given to deliver what was missed, before the view counts as current again.
	catchUp = time.Second
)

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
	// changes counts the calls of report and reportLater. Each calls off what an earlier one has put off.
	changes int
}

// StartInformer runs an Informer until ctx ends.
func StartInformer(ctx context.Context, o InformerOptions) (*Informer, error) {
	i := &Informer{onHealth: o.OnHealth, err: ErrNotSynced}
	if i.onHealth == nil {
		i.onHealth = func() {}
	}
	source := cache.ToListerWatcherWithContext(o.Source)
	i.informer = cache.NewSharedIndexInformer(cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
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
			if options.SendInitialEvents != nil && (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)) {
				return nil, err
			}
			if err != nil {
				i.report(err)
				return nil, err
			}
			if i.informer.HasSynced() && !errors.Is(i.Err(), ErrNotSynced) {
				i.reportLater(ctx, catchUp, nil)
			} else {
				i.report(nil)
			}
			return &notingWatch{Interface: w, stopped: sync.OnceFunc(func() { i.reportLater(ctx, renewal, errWatchEnded) })}, nil
		},
	}, o.Source), o.Example, 0, cache.Indexers{})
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

func (i *Informer) report(err error) { i.settle(i.nextChange(), err) }

// reportLater reports err after a delay, unless something else is reported first.
func (i *Informer) reportLater(ctx context.Context, delay time.Duration, err error) {
	change := i.nextChange()
	time.AfterFunc(delay, func() {
		if ctx.Err() == nil {
			i.settle(change, err)
		}
	})
}

func (i *Informer) nextChange() int {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.changes++
	return i.changes
}

func (i *Informer) settle(change int, err error) {
	i.mu.Lock()
	changed := false
	if change == i.changes {
		changed = (i.err == nil) != (err == nil) || errors.Is(i.err, ErrNotSynced)
		i.err = err
	}
	i.mu.Unlock()
	if changed {
		i.onHealth()
	}
}

// notingWatch tells when the informer has stopped reading it.
type notingWatch struct {
	watch.Interface
	stopped func()
}

func (w *notingWatch) Stop() {
	w.Interface.Stop()
	w.stopped()
}
