package lifecycle

import (
	"context"
	"sync"
)

// batcher shares one read among concurrent callers. Unlike singleflight, it never hands a caller the
// result of a read that began before the call, which could predate what the caller has seen.
type batcher[V any] struct {
	read func(ctx context.Context, key string) (V, error)

	mu sync.Mutex
	// next has an entry for each key that is being read: the batch that waits for that to end, or nil.
	next map[string]*batch[V]
}

type batch[V any] struct {
	done  chan struct{}
	value V
	err   error
}

func newBatcher[V any](read func(ctx context.Context, key string) (V, error)) *batcher[V] {
	return &batcher[V]{read: read, next: map[string]*batch[V]{}}
}

// join returns the batch of the next read of key.
func (b *batcher[V]) join(key string) *batch[V] {
	b.mu.Lock()
	defer b.mu.Unlock()
	next, running := b.next[key]
	if next == nil {
		next = &batch[V]{done: make(chan struct{})}
		b.next[key] = next
	}
	if !running {
		go b.run(key)
	}
	return next
}

func (b *batcher[V]) run(key string) {
	for {
		b.mu.Lock()
		current := b.next[key]
		if current == nil {
			delete(b.next, key)
			b.mu.Unlock()
			return
		}
		b.next[key] = nil
		b.mu.Unlock()

		// The read belongs to no one caller, and must not end with one.
		ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
		current.value, current.err = b.read(ctx, key)
		cancel()
		close(current.done)
	}
}

// wait returns the result of the read, which is shared and must not be changed.
func (b *batch[V]) wait(ctx context.Context) (value V, err error) {
	select {
	case <-b.done:
		return b.value, b.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}
