// Package traffic puts real applications on a cluster of the real lab, and uses them all the time.
// Its clients run in the site, which no rollout touches, and count what a user would notice.
package traffic

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// Tally is what a client has seen.
type Tally struct {
	Name         string
	Sent, Failed int
	// Lost counts the acknowledged writes that could not be read at the end.
	Lost int
	// Slowest is the longest that a request took, with its retries.
	Slowest time.Duration
	// Errors has the first few.
	Errors []string
}

func (t Tally) String() string {
	return fmt.Sprintf("%s: %d of %d failed, %d lost, the slowest took %.1f s", t.Name, t.Failed, t.Sent, t.Lost, t.Slowest.Seconds())
}

// Client sends requests at a steady rate, however long each takes, until it is stopped or its context ends.
type Client struct {
	// read returns the numbers of the writes that are stored. It is nil if the requests write nothing.
	read    func(context.Context) (map[int]bool, error)
	stop    chan struct{}
	running sync.WaitGroup

	mu           sync.Mutex
	tally        Tally
	acknowledged []int
}

func start(ctx context.Context, name string, every time.Duration, send func(ctx context.Context, number int) error) *Client {
	c := &Client{stop: make(chan struct{}), tally: Tally{Name: name}}
	c.running.Go(func() {
		ticker := time.NewTicker(every)
		defer ticker.Stop()
		for number := 0; ; number++ {
			select {
			case <-ctx.Done():
				return
			case <-c.stop:
				return
			case <-ticker.C:
				c.running.Go(func() {
					began := time.Now()
					c.count(number, began, send(ctx, number))
				})
			}
		}
	})
	return c
}

func (c *Client) count(number int, began time.Time, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tally.Sent++
	c.tally.Slowest = max(c.tally.Slowest, time.Since(began))
	if err == nil {
		c.acknowledged = append(c.acknowledged, number)
	} else if c.tally.Failed++; c.tally.Failed <= 5 {
		c.tally.Errors = append(c.tally.Errors, began.Format(time.TimeOnly)+" "+err.Error())
	}
}

// Stop waits for the requests under way, and reads back all that was written.
func (c *Client) Stop(ctx context.Context) (Tally, error) {
	close(c.stop)
	c.running.Wait()
	if c.read == nil {
		return c.tally, nil
	}
	stored, err := c.read(ctx)
	if err != nil {
		return c.tally, fmt.Errorf("reading back the writes to %s: %w", c.tally.Name, err)
	}
	for _, number := range c.acknowledged {
		if !stored[number] {
			c.tally.Lost++
		}
	}
	return c.tally, nil
}

// persist repeats a write, as any client of a database must while a member leaves or another takes the lead.
func persist(ctx context.Context, patience time.Duration, write func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		attempt, cancel := context.WithTimeout(ctx, 2*time.Second)
		err := write(attempt)
		cancel()
		if err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(200 * time.Millisecond)
	}
}
