package simulation

import (
	"fmt"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"
)

const (
	// finishWithin is how long the fleet may take to come to rest after the last event, and cleanWithin how long
	// drydock may take to leave it then.
	finishWithin = 45 * time.Minute
	cleanWithin  = 2 * time.Minute
	// maxQuiet is the longest time between two rounds.
	maxQuiet = 30 * time.Second
)

// Options are those of a run.
type Options struct {
	Trace  bool
	Defect Defect
}

// Result is what a run has found.
type Result struct {
	// Violation is the first, or nil. The run ends with it.
	Violation *Violation
	Counts    Counts
	// Trace has a line for each thing that happened, if that was asked for.
	Trace []string
}

// Run plays a scenario, waits for the fleet to come to rest, and then takes the policies away.
func Run(t *testing.T, s Scenario, o Options) (r Result) {
	synctest.Test(t, func(*testing.T) {
		w := &world{seed: s.Seed, rules: s.Rules, defect: o.Defect, tracing: o.Trace, start: time.Now(), counts: Counts{}}
		defer func() {
			if cause := recover(); cause != nil {
				w.violate(Finishes, "panic: %v\n%s", cause, debug.Stack())
			}
			r = Result{Violation: w.violation, Counts: w.counts, Trace: w.trace}
		}()
		w.build(s.Clusters)
		for _, e := range s.Events {
			w.after(e.At.duration(), func() { actions[e.Do](w, w.clusters[e.Cluster%len(w.clusters)], e) })
		}
		for len(w.timers) > 0 && w.violation == nil {
			w.round()
		}
		w.runUntil(finishWithin, Finishes, w.unfinished)
		w.retire()
		w.runUntil(cleanWithin, Marks, w.leftover)
		w.logf("the end, after %d writes", w.writes)
	})
	return r
}

// runUntil runs until lack has nothing to say.
func (w *world) runUntil(limit time.Duration, invariant Invariant, lack func() string) {
	for end := time.Now().Add(limit); w.violation == nil && lack() != ""; w.round() {
		if time.Now().After(end) {
			w.violate(invariant, "after %s, %s", limit, lack())
		}
	}
}

// round lets everyone act once, and moves the clock to when anyone next has something to do.
func (w *world) round() {
	now, writes := time.Now(), w.writes
	w.wake = now.Add(maxQuiet)
	w.rounds++
	for len(w.timers) > 0 && !w.timers[0].at.After(now) {
		do := w.timers[0].do
		w.timers = w.timers[1:]
		do()
	}
	for _, j := range w.jobs {
		j.step()
	}
	for _, c := range w.clusters {
		c.stepRescues()
		c.step()
		c.takeStock()
	}
	w.stepLeader()
	w.judgeWaits()

	if len(w.timers) > 0 {
		w.wakeAt(w.timers[0].at)
	}
	if w.writes != writes {
		w.wakeAt(now)
	}
	time.Sleep(max(w.wake.Sub(now), time.Duration(100+w.rollNow(300, "latency"))*time.Millisecond))
}

// Counts are how often runs did what they are meant to exercise.
type Counts map[string]int

// The keys of Counts.
const (
	grants         = "drains granted"
	memberGrants   = "control-plane nodes granted"
	heldMachines   = "Machines held"
	keptMachines   = "Machines kept under maintenance"
	steps          = "steps after another"
	failedSteps    = "steps after a failed check"
	waysBack       = "scale-downs on the way back"
	upgrades       = "upgrades"
	waves          = "rollouts in a later wave"
	slotWaits      = "waits for maxClusters"
	reboots        = "reboots"
	replacedFirst  = "replacements, First"
	replacedAfter  = "replacements, After"
	scheduled      = "nodes taken on a schedule"
	repairs        = "repairs"
	crashes        = "crashes"
	lags           = "stale caches"
	lostWrites     = "lost writes"
	lostAnswers    = "lost answers"
	repeatedWrites = "repeated writes"
)

// Violation is a broken invariant.
type Violation struct {
	Invariant Invariant
	At        time.Duration
	Message   string
}

func (v *Violation) String() string {
	return fmt.Sprintf("%s, at %.1fs: %s", v.Invariant, v.At.Seconds(), v.Message)
}
