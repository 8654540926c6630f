package checks

import (
	"context"
	"slices"
	"time"

	"github.com/capi-drydock/drydock/internal/state"
)

const (
	// baselineLifetime is how long after it was read a baseline is reported.
	baselineLifetime = 6 * time.Second
	// baselineRefresh is the age at which an order has it read again. It is less, so that a baseline cannot run
	// out between an order and its report with no other on its way.
	baselineRefresh = baselineLifetime / 2
	baselineRetry   = 2 * time.Second
	// idle is the sleep of a goroutine that has nothing to do until it is woken.
	idle = time.Hour
)

// baselines reads the baselines of the next nodes. It does so only when an order finds none that is current, and
// when Renew comes, so a long soak costs few readings.
type baselines struct {
	alarm alarm

	wanted bool
	// byNode was read from began to ended. err is why the latest attempt failed.
	byNode       map[string]state.Baseline
	began, ended time.Time
	err          error
}

func (r *run) startBaselines() *baselines {
	b := &baselines{alarm: newAlarm()}
	go func() {
		read := r.cluster.baselineReader()
		for r.ctx.Err() == nil {
			if nodes, wait := r.nextBaselines(b); wait > 0 {
				b.alarm.sleep(r.ctx, r.clock, wait)
			} else {
				r.readBaselines(b, read, nodes)
			}
		}
	}()
	return b
}

func (b *baselines) want(nodes []string, now time.Time) {
	b.wanted = len(b.current(nodes, now)) < len(nodes) || now.Sub(b.ended) >= baselineRefresh
	if len(nodes) == 0 {
		b.err = nil
	}
	b.alarm.ring()
}

func (b *baselines) current(nodes []string, now time.Time) map[string]state.Baseline {
	if len(nodes) == 0 || now.Sub(b.ended) >= baselineLifetime {
		return nil
	}
	current := make(map[string]state.Baseline, len(nodes))
	for _, node := range nodes {
		if baseline, ok := b.byNode[node]; ok {
			current[node] = state.Baseline{Workloads: slices.Clone(baseline.Workloads), All: baseline.All}
		}
	}
	return current
}

// nextBaselines returns the nodes to read, and how long to wait before that.
func (r *run) nextBaselines(b *baselines) ([]string, time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch nodes, now := r.order.baselineNodes(), r.clock.Now(); {
	case len(nodes) == 0:
		return nil, idle
	case b.err != nil:
		return nodes, b.ended.Add(baselineRetry).Sub(now)
	case b.wanted:
		return nodes, 0
	case b.began.Before(r.order.Renew):
		return nodes, r.order.Renew.Sub(now)
	default:
		return nil, idle
	}
}

func (r *run) readBaselines(b *baselines, read baselineReader, nodes []string) {
	ctx, cancel := context.WithTimeout(r.ctx, evaluationTimeout)
	defer cancel()
	began := r.clock.Now()
	byNode, err := read(ctx, nodes)

	r.mu.Lock()
	b.byNode, b.began, b.ended, b.err = byNode, began, r.clock.Now(), err
	b.want(r.order.baselineNodes(), b.ended)
	r.mu.Unlock()
	if err == nil && r.ctx.Err() == nil {
		r.changed()
	}
}
