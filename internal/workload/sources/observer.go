package sources

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/capi-drydock/drydock/internal/workload"
)

const (
	// discoveryInterval, with its jitter, is how long a new API can go unnoticed.
	discoveryInterval = 15 * time.Second
	// discoveryMaxAge lets a Discovery or two fail before the cluster counts as not observed.
	discoveryMaxAge = 40 * time.Second
	firstRetry      = 250 * time.Millisecond
	callTimeout     = 10 * time.Second
)

// observer keeps one watcher on each maintenance API of one cluster.
type observer struct {
	finder  finder
	changed func()
	faulted chan struct{}

	// Only run's goroutine writes these.
	mu       sync.Mutex
	watchers map[schema.GroupResource]*watcher
	err      error
}

func newObserver(config *rest.Config, client *http.Client, changed func()) *observer {
	return &observer{
		finder:  finder{config: config, http: client},
		changed: changed,
		faulted: make(chan struct{}, 1),
		err:     workload.ErrConnecting,
	}
}

func (o *observer) views() ([]view, error) {
	o.mu.Lock()
	watchers, err := o.watchers, o.err
	o.mu.Unlock()
	if err != nil {
		return nil, err
	}
	views := make([]view, 0, len(watchers))
	for _, w := range watchers {
		views = append(views, w.view())
	}
	return views, nil
}

func (o *observer) run(ctx context.Context) {
	var discovered time.Time
	for retry := firstRetry; ctx.Err() == nil; {
		watchers, err := o.refresh(ctx)
		switch {
		case err == nil:
			discovered = time.Now()
			o.publish(watchers, nil)
		case time.Since(discovered) > discoveryMaxAge:
			o.publish(o.watchers, fmt.Errorf("%w: Discovery fails: %s", workload.ErrUnreachable, describe(err)))
		}

		delay, faulted := discoveryInterval, o.faulted
		if err != nil || anyFault(watchers) {
			delay, faulted, retry = retry, nil, min(2*retry, discoveryInterval)
		} else {
			retry = firstRetry
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait.Jitter(delay, 0.3)):
		case <-faulted:
			// An API that loads and fails by turns must not be asked in a tight loop.
			time.Sleep(firstRetry)
		}
	}
}

// refresh returns the watchers that the cluster needs now, each of them loaded or known to fail.
func (o *observer) refresh(ctx context.Context) (map[schema.GroupResource]*watcher, error) {
	found, err := o.finder.find(ctx)
	if err != nil || len(found) == 0 && len(o.watchers) == 0 {
		return nil, err
	}
	config := rest.CopyConfig(o.finder.config)
	config.WarningHandler, config.WarningHandlerWithContext = rest.NoWarnings{}, rest.NoWarnings{}
	client, err := dynamic.NewForConfigAndClient(config, o.finder.http)
	if err != nil {
		return nil, err
	}
	wanted := maps.Clone(found)
	for name, w := range o.watchers {
		if _, ok := wanted[name]; !ok && !gone(ctx, client, w.api) {
			wanted[name] = w.api
		}
	}
	watchers := make(map[schema.GroupResource]*watcher, len(wanted))
	for name, api := range wanted {
		old := o.watchers[name]
		if old != nil && old.api == api && old.fault() == nil {
			watchers[name] = old
			continue
		}
		w := startWatcher(ctx, client, api, o.changed)
		if w.loaded {
			context.AfterFunc(w.ctx, o.onFault)
		} else if old != nil {
			w.store = old.store
		}
		watchers[name] = w
	}
	return watchers, nil
}

// gone confirms that an API has been removed. Discovery also omits one that is merely broken, or that an
// API server has not loaded yet after its start.
func gone(ctx context.Context, client dynamic.Interface, api schema.GroupVersionResource) bool {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := client.Resource(api).List(ctx, metav1.ListOptions{Limit: 1})
	return apierrors.IsNotFound(err)
}

func (o *observer) onFault() {
	o.changed()
	select {
	case o.faulted <- struct{}{}:
	default:
	}
}

func (o *observer) publish(watchers map[schema.GroupResource]*watcher, err error) {
	o.mu.Lock()
	before, errBefore := o.watchers, o.err
	o.watchers, o.err = watchers, err
	o.mu.Unlock()
	for name, w := range before {
		if watchers[name] != w {
			w.stop(nil)
		}
	}
	if !maps.Equal(before, watchers) || fmt.Sprint(errBefore) != fmt.Sprint(err) {
		o.changed()
	}
}

func anyFault(watchers map[schema.GroupResource]*watcher) bool {
	for _, w := range watchers {
		if w.fault() != nil {
			return true
		}
	}
	return false
}
