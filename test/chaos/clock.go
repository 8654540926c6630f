package chaos

import (
	"context"
	"sync"
	"time"
)

// leaderlessPace is how many times slower a scenario's time runs while drydock has no leader. Two of the faults
// cost a whole lease each. At full pace most of the work would come and go before drydock had seen it.
const leaderlessPace = 4

// clock is a scenario's time, from the first call of a method.
type clock struct {
	mu      sync.Mutex
	elapsed time.Duration
	read    time.Time
	slow    bool
}

func (c *clock) now() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.read.IsZero():
	case c.slow:
		c.elapsed += time.Since(c.read) / leaderlessPace
	default:
		c.elapsed += time.Since(c.read)
	}
	c.read = time.Now()
	return c.elapsed
}

func (c *clock) setSlow(slow bool) {
	c.now()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.slow = slow
}

func (c *clock) sleepUntil(ctx context.Context, t time.Duration) {
	for left := t - c.now(); left > 0 && ctx.Err() == nil; left = t - c.now() {
		sleep(ctx, left)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
