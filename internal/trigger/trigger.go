// Package trigger lets code outside a controller put keys on its queue, without a channel that could
// block an informer or another controller.
package trigger

import (
	"context"
	"sync"

	"k8s.io/client-go/util/workqueue"
)

// Source is a controller-runtime source that yields whatever is added to it. The zero value is ready
// for use, by one controller.
type Source[K comparable] struct {
	mu    sync.Mutex
	queue workqueue.TypedRateLimitingInterface[K]
	early []K
}

// Add queues key, now or as soon as the controller starts.
func (s *Source[K]) Add(key K) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queue == nil {
		s.early = append(s.early, key)
		return
	}
	s.queue.Add(key)
}

// Start implements source.TypedSource.
func (s *Source[K]) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[K]) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = queue
	for _, key := range s.early {
		queue.Add(key)
	}
	s.early = nil
	return nil
}

// String names the source in the controller's log.
func (s *Source[K]) String() string { return "trigger" }
