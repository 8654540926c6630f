package proxy

import (
	"context"
	"io"
	"slices"
	"sync"
)

type stall struct {
	Match
	resumed chan struct{}
}

// StallWatches holds back the events of the matching watches until resume is called. The watches stay
// open, so their client cannot tell that its cache is behind.
func (p *Proxy) StallWatches(m Match) (resume func()) {
	s := &stall{Match: m, resumed: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalls = append(p.stalls, s)
	return sync.OnceFunc(func() { close(s.resumed) })
}

func (p *Proxy) awaitResume(ctx context.Context, r Request) {
	p.mu.Lock()
	stalls := slices.Clone(p.stalls)
	p.mu.Unlock()
	for _, s := range stalls {
		if s.matches(r) {
			select {
			case <-s.resumed:
			case <-ctx.Done():
			}
		}
	}
}

// stallingBody waits after a read, because a quiet watch is in the middle of one when a stall begins.
type stallingBody struct {
	io.ReadCloser
	wait func()
}

func (b stallingBody) Read(buffer []byte) (int, error) {
	defer b.wait()
	return b.ReadCloser.Read(buffer)
}
