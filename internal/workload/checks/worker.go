package checks

import (
	"context"
	"time"

	"k8s.io/utils/clock"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

const (
	// evaluationTimeout is for the largest clusters. One that does not answer meets requestTimeout first.
	evaluationTimeout = 4 * time.Minute
	// minPatience is how long past its time an evaluation may go on before the last result stops counting.
	minPatience = requestTimeout + 5*time.Second
	// settling is how long after a step a check that does not pass yet is expected to do so at any moment.
	settling = 10 * time.Second
)

// worker evaluates one check over and over.
type worker struct {
	check Check
	stop  context.CancelFunc
	alarm alarm

	// due is when the next evaluation begins, unless the order's Renew comes first. urgent makes it now.
	due    time.Time
	urgent bool
	// stirred is when an evaluation was last asked for out of turn.
	stirred time.Time
	// last is the latest result. It is for moved, and if it is Passed it counts until expires.
	last    Result
	moved   state.Baseline
	expires time.Time
}

func (r *run) startWorker(check Check) *worker {
	ctx, stop := context.WithCancel(r.ctx)
	w := &worker{check: Check{Policy: check.Policy, Check: *check.DeepCopy()}, stop: stop, alarm: newAlarm(), urgent: true}
	go func() {
		evaluate := r.cluster.evaluator(w.check)
		for ctx.Err() == nil {
			if wait := r.untilDue(w); wait > 0 {
				w.alarm.sleep(ctx, r.clock, wait)
			} else {
				r.evaluate(ctx, w, evaluate)
			}
		}
	}()
	return w
}

// wake has the worker look at its order again, and evaluate at once if that is urgent.
func (w *worker) wake(urgent bool) {
	w.urgent = w.urgent || urgent
	w.alarm.ring()
}

func (r *run) untilDue(w *worker) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.clock.Now()
	switch renew := r.order.Renew; {
	case w.urgent:
		return 0
	case w.last.At.Before(renew):
		return min(w.due.Sub(now), renew.Sub(now))
	default:
		return w.due.Sub(now)
	}
}

func (r *run) evaluate(ctx context.Context, w *worker, evaluate evaluator) {
	r.mu.Lock()
	began, moved := r.clock.Now(), r.order.Moved
	if w.urgent || meets(r.order.Renew, w.last.At, began) {
		w.stirred = began
	}
	w.urgent = false
	passed, expiry := w.last.Result == v1alpha1.CheckPassed, r.clock.NewTimer(w.expires.Sub(began))
	r.mu.Unlock()
	defer expiry.Stop()

	done := make(chan outcome, 1)
	go func() {
		ctx, cancel := context.WithTimeout(ctx, evaluationTimeout)
		defer cancel()
		done <- evaluate(ctx, moved)
	}()
	for {
		select {
		case <-ctx.Done():
			return
		case <-expiry.C():
			if passed {
				r.changed()
			}
		case found := <-done:
			if ctx.Err() == nil && r.record(w, found, moved, began) {
				r.changed()
			}
			return
		}
	}
}

// record keeps an outcome, and reports whether it is news.
func (r *run) record(w *worker, found outcome, moved state.Baseline, began time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.clock.Now()
	if w.check.Workloads != nil {
		if !sameBaseline(moved, r.order.Moved) {
			w.urgent = true
			return false
		}
		// No step can begin without a baseline, and this is the only place to say so.
		if err := r.baselines.err; err != nil && found.result == v1alpha1.CheckPassed {
			found = unknown("The workloads on the next nodes cannot be read: %s", cause(err))
		}
	}

	before, reported := w.current(moved, now)
	w.last = Result{Check: w.check, Result: found.result, Message: found.message, At: began, Since: began}
	if before.Result == found.result {
		w.last.Since = before.Since
	}
	took := now.Sub(began)
	w.moved, w.due = moved, now.Add(pause(w.check, took, found.result != v1alpha1.CheckPassed && now.Sub(w.stirred) < settling))
	w.expires = w.due.Add(max(minPatience, 3*took))
	return !reported || before.Result != found.result || before.Message != found.message || meets(r.order.Renew, before.At, began)
}

// current returns the latest result as it stands now, and whether it is one for moved.
func (w *worker) current(moved state.Baseline, now time.Time) (Result, bool) {
	result := w.last
	if result.Result == v1alpha1.CheckPassed && !now.Before(w.expires) {
		result.Result, result.Since = v1alpha1.CheckUnknown, w.expires
		result.Message = "Its evaluation is overdue, so its last result no longer counts; the cluster answers slowly or not at all"
	}
	return result, result.Result != "" && (w.check.Workloads == nil || sameBaseline(w.moved, moved))
}

// meets reports whether an evaluation that began at began is the first since renew.
func meets(renew, previous, began time.Time) bool {
	return previous.Before(renew) && !began.Before(renew)
}

// pause returns how long to rest after an evaluation, so that a costly check is at work for only a small part of
// the time.
func pause(check Check, took time.Duration, settling bool) time.Duration {
	switch {
	case check.Drainable != nil:
		return min(max(10*time.Second, 20*took), 10*time.Minute)
	case settling:
		return max(250*time.Millisecond, took)
	default:
		return max(1500*time.Millisecond, min(5*took, 30*time.Second), 2*took)
	}
}

// alarm wakes a goroutine that sleeps, or cuts its next sleep short.
type alarm chan struct{}

func newAlarm() alarm { return make(alarm, 1) }

func (a alarm) ring() {
	select {
	case a <- struct{}{}:
	default:
	}
}

func (a alarm) sleep(ctx context.Context, clock clock.Clock, d time.Duration) {
	timer := clock.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-a:
	case <-timer.C():
	}
}
