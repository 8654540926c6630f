package workload_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/capi-drydock/drydock/internal/workload"
)

// flakyServer has no nodes, and hands out watches for the test to end.
type flakyServer struct {
	watches chan *watch.RaceFreeFakeWatcher
	refuses atomic.Bool
}

func startFlaky(t *testing.T, onHealth func()) (*flakyServer, *workload.Informer) {
	t.Helper()
	s := &flakyServer{watches: make(chan *watch.RaceFreeFakeWatcher)}
	informer, err := workload.StartInformer(t.Context(), workload.InformerOptions{Example: &corev1.Node{}, OnHealth: onHealth, Source: &cache.ListWatch{
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			return &corev1.NodeList{ListMeta: metav1.ListMeta{ResourceVersion: "1"}}, nil
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if options.SendInitialEvents != nil {
				return nil, apierrors.NewBadRequest("lists are not streamed")
			}
			if s.refuses.Swap(false) {
				return nil, errors.New("refused")
			}
			w := watch.NewRaceFreeFake()
			select {
			case s.watches <- w:
			case <-ctx.Done():
			}
			return w, nil
		},
	}})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return s, informer
}

func TestInformerBetweenWatches(t *testing.T) {
	for name, end := range map[string]func(*flakyServer, *watch.RaceFreeFakeWatcher){
		"its history has expired": func(_ *flakyServer, w *watch.RaceFreeFakeWatcher) {
			w.Error(&apierrors.NewResourceExpired("too old").ErrStatus)
		},
		"the next one hangs": func(_ *flakyServer, w *watch.RaceFreeFakeWatcher) { w.Stop() },
		"the next one is refused": func(s *flakyServer, w *watch.RaceFreeFakeWatcher) {
			s.refuses.Store(true)
			w.Stop()
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := NewWithT(t)
				var told atomic.Int32
				server, informer := startFlaky(t, func() { told.Add(1) })
				w := <-server.watches
				time.Sleep(time.Minute)
				g.Expect(informer.Err()).To(Succeed())

				told.Store(0)
				end(server, w)
				time.Sleep(3 * time.Second)
				g.Expect(informer.Err()).To(HaveOccurred())
				g.Expect(told.Swap(0)).To(BeEquivalentTo(1))

				<-server.watches
				synctest.Wait()
				g.Expect(informer.Err()).To(HaveOccurred(), "what it has missed is still on its way")
				time.Sleep(3 * time.Second)
				g.Expect(informer.Err()).To(Succeed())
				g.Expect(told.Load()).To(BeEquivalentTo(1))
			})
		})
	}
}

func TestInformerStaysCurrentWhenItsWatchIsRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var told atomic.Int32
		server, informer := startFlaky(t, func() { told.Add(1) })
		w := <-server.watches
		time.Sleep(time.Minute)
		told.Store(0)
		w.Stop()
		<-server.watches
		time.Sleep(time.Minute)
		g.Expect(informer.Err()).To(Succeed())
		g.Expect(told.Load()).To(BeZero())
	})
}
