package kube

import (
	"context"
	"sync"

	"k8s.io/client-go/util/workqueue"
)

// Trigger is a controller-runtime source that yields whatever is added to it, without a channel that
// could block an informer or another controller. The zero value is ready for use, by one controller.
type Trigger[K comparable] struct {
	mu    sync.Mutex
	queue workqueue.TypedRateLimitingInterface[K]
	early []K
}

// Add queues key, now or as soon as the controller starts.
func (s *Trigger[K]) Add(key K) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queue == nil {
		s.early = append(s.early, key)
		return
	}
	s.queue.Add(key)
}

// Start implements source.TypedSource.
func (s *Trigger[K]) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[K]) error {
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
func (s *Trigger[K]) String() string { return "trigger" }
