package chaos

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// restarts are the real restarts of a lab's API servers in one batch. They hit each of its seeds.
type restarts struct {
	mu  sync.Mutex
	all []restart
}

type restart struct {
	server lab.Component
	// ended is zero while it lasts.
	began, ended time.Time
}

// both kills and starts each API server once, within a storm.
func (r *restarts) both(ctx context.Context, l *lab.Lab, d dice) (err error) {
	start := time.Now()
	for _, next := range d.spread(step{what: string(lab.ManagementAPIServer)}, step{what: string(lab.WorkloadAPIServer)}) {
		if sleep(ctx, time.Until(start.Add(next.at))); ctx.Err() != nil {
			return ctx.Err()
		}
		server := lab.Component(next.what)
		r.mu.Lock()
		r.all = append(r.all, restart{server: server, began: time.Now()})
		r.mu.Unlock()
		if failure := l.RestartComponent(ctx, server); failure != nil {
			// Each seed reports it. The first line names the log, which the others quote.
			line, _, _ := strings.Cut(failure.Error(), "\n")
			err = errors.Join(err, errors.New("the lab has failed: "+strings.Replace(strings.TrimSuffix(line, ":"), "the end of", "see", 1)))
		}
		r.mu.Lock()
		r.all[len(r.all)-1].ended = time.Now()
		r.mu.Unlock()
	}
	return err
}

// during reports whether a server was restarting at any time between a request and its answer.
func (r *restarts) during(server lab.Component, request proxy.Request) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.all, func(one restart) bool {
		return one.server == server && !request.AnsweredAt.Before(one.began) && (one.ended.IsZero() || !request.Time.After(one.ended))
	})
}

func (r *restarts) journal() (j journal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, one := range r.all {
		if j = append(j, entry{one.began, "restart " + string(one.server)}); !one.ended.IsZero() {
			j = append(j, entry{one.ended, "  over: restart " + string(one.server)})
		}
	}
	return j
}
