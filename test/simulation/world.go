package simulation

import (
	"fmt"
	"slices"
	"time"
)

// world is the state of one run. Its clock is that of testing/synctest, so drydock's own calls of time.Now read it too.
type world struct {
	store
	seed     uint64
	rules    Rules
	defect   Defect
	start    time.Time
	clusters []*cluster
	jobs     []*job

	// timers are the events to come, in order. wake is when the next round is needed at the latest.
	timers []timer
	wake   time.Time
	rounds int

	// leader is nil until restartAt.
	leader     *leader
	restartAt  time.Time
	crash      *crash
	lagUntil   [kinds]time.Time
	lossyUntil time.Time
	// troubled is the last time in which faults kept drydock from seeing or acting.
	troubled struct{ from, until time.Time }

	counts    Counts
	violation *Violation
	// trace is kept only if tracing.
	tracing bool
	trace   []string
}

type timer struct {
	at time.Time
	do func()
}

func (w *world) after(wait time.Duration, do func()) {
	at := time.Now().Add(wait)
	i := slices.IndexFunc(w.timers, func(t timer) bool { return t.at.After(at) })
	if i < 0 {
		i = len(w.timers)
	}
	w.timers = slices.Insert(w.timers, i, timer{at, do})
}

func (w *world) wakeAt(t time.Time) {
	if t.Before(w.wake) {
		w.wake = t
	}
}

// passed reports whether a time has come, and has a round run then if not.
func (w *world) passed(t time.Time) bool {
	if t.After(time.Now()) {
		w.wakeAt(t)
		return false
	}
	return true
}

// roll returns a number below n that depends only on the seed and on what it is for. A scenario that has lost an
// event therefore runs much as it did, which shrinking needs.
func (w *world) roll(n int, what ...string) int { return hash(w.seed, n, what) }

// rollNow is roll, and differs from round to round.
func (w *world) rollNow(n int, what ...string) int {
	return hash(w.seed<<32^uint64(time.Since(w.start).Milliseconds()), n, what)
}

// hash is FNV-1a with a final mix, because hash/maphash cannot be given a seed.
func hash(h uint64, n int, words []string) int {
	for _, word := range words {
		for i := range len(word) {
			h = (h ^ uint64(word[i])) * 0x100000001b3
		}
	}
	h = (h ^ h>>32) * 0x9e3779b97f4a7c15
	return int(h >> 33 % uint64(n))
}

// takes returns how long something takes.
func (w *world) takes(least, most Seconds, what ...string) time.Duration {
	return least.duration() + time.Duration(w.roll(int(most-least)*1000, what...))*time.Millisecond
}

func (w *world) cluster(name string) *cluster {
	return w.clusters[slices.IndexFunc(w.clusters, func(c *cluster) bool { return c.name == name })]
}

func (w *world) logf(format string, args ...any) {
	if w.tracing && w.violation == nil {
		w.trace = append(w.trace, fmt.Sprintf("%7.1fs ", time.Since(w.start).Seconds())+fmt.Sprintf(format, args...))
	}
}

// fact is something that is true or false of the world, and when that last changed.
type fact struct {
	now   bool
	since time.Time
}

func (f *fact) set(now bool) {
	if f.now != now {
		f.now, f.since = now, time.Now()
	}
}

// always reports whether it has been true all the time from t on, and ever whether at any moment.
func (f fact) always(t time.Time) bool { return f.now && f.since.Before(t) }
func (f fact) ever(t time.Time) bool   { return f.now || !f.since.Before(t) }
