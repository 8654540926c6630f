package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/capi-drydock/drydock/test/chaos/check"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// Options say how seeds are run.
type Options struct {
	// Storm is the time over which the work and the faults are spread. It is stretched while there is no leader.
	Storm time.Duration
	// Restarts kills the lab's real API servers, which hits all who use it. Without it, each scenario's way to
	// them is closed instead.
	Restarts bool
	// Parallel is how many seeds run side by side. Zero is all.
	Parallel int
	// Finished, if set, is told of each result as soon as it is there. The calls may overlap.
	Finished func(Result)
}

// Result is the outcome of one seed.
type Result struct {
	Seed uint64
	// Verdict has the violations of all clusters, and the tally of the one that suffers the faults.
	check.Verdict
	// Ordered counts the rollouts that a wave or maxClusters applied to.
	Ordered int
	// Err is whatever else went wrong: a step that failed, a panic, a request that drydock's role forbids.
	Err error
	// Journal is what was done, and when. Dir holds it too, with the logs and the recording.
	Journal string
	Dir     string
	Took    time.Duration
}

// Passed reports whether the seed ran to its end and broke no rule.
func (r Result) Passed() bool { return r.Err == nil && len(r.Violations) == 0 }

func (r Result) String() string {
	if r.Passed() {
		return fmt.Sprintf("seed %d passed in %s: %+v, Ordered:%d", r.Seed, r.Took.Round(time.Second), r.Tally, r.Ordered)
	}
	lines := []string{fmt.Sprintf("seed %d FAILED; see %s", r.Seed, r.Dir)}
	for _, v := range r.Violations {
		lines = append(lines, v.String())
	}
	if r.Err != nil {
		lines = append(lines, r.Err.Error())
	}
	return strings.Join(lines, "\n  ")
}

// Run runs seeds in batches, and returns the results in the order of the seeds. Batches do not overlap: a seed has
// five minutes to come to rest, and a later batch's restarts and load would take much of that.
func Run(ctx context.Context, l *lab.Lab, o Options, seeds ...uint64) []Result {
	results := make([]Result, len(seeds))
	for i, seed := range seeds {
		results[i].Seed = seed
	}
	for batch := range slices.Chunk(results, cmp.Or(o.Parallel, len(seeds), 1)) {
		runBatch(ctx, l, o, batch)
	}
	return results
}

// runBatch runs some seeds. Their storms begin together, so that a restart of an API server,
// which the first seed times, hits none that is being set up.
func runBatch(ctx context.Context, l *lab.Lab, o Options, results []Result) {
	start, servers := time.Now(), &restarts{}
	var setUp, running sync.WaitGroup
	restarted := sync.OnceValue(func() error {
		if !o.Restarts {
			return nil
		}
		return servers.both(ctx, l, dice{Rand: rand.New(rand.NewPCG(results[0].Seed, 1)), storm: o.Storm})
	})
	setUp.Add(len(results))
	for i := range results {
		running.Go(func() {
			// This ends the seed's recording.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			result := &results[i]
			s := &scenario{seed: result.Seed, plan: newPlan(result.Seed, o), restarts: servers}
			if result.Err = ctx.Err(); result.Err == nil {
				result.Err = s.setUp(ctx, l)
			}
			setUp.Done()
			if setUp.Wait(); result.Err == nil {
				result.Err = s.play(ctx, restarted)
			}
			result.Took = time.Since(start)
			s.conclude(ctx, result)
			if result.Err = errors.Join(result.Err, s.remove(ctx)); o.Finished != nil {
				o.Finished(*result)
			}
		})
	}
	setUp.Wait()
	_ = restarted() // Each seed gets the error too.
	running.Wait()
}

// play takes a scenario that is set up through its storm, to its rest with policies and then without.
func (s *scenario) play(ctx context.Context, restarted func() error) error {
	part := s.accompany(ctx)
	err := errors.Join(s.weather(ctx), restarted())
	if err == nil {
		s.calmed, err = true, s.calm(ctx)
	}
	if err = errors.Join(err, part()); err != nil {
		return err
	}
	return s.unmanage(ctx)
}

// conclude judges the scenario, and keeps what is needed to understand a failure.
func (s *scenario) conclude(ctx context.Context, r *Result) {
	if s.Scenario == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout)
	defer cancel()
	r.Dir, r.Journal = s.Dir, s.journal.with(s.restarts.journal()).String()
	errs := []error{r.Err, s.save("journal.txt", []byte(r.Journal))}
	if len(s.members) > 0 && s.members[len(s.members)-1].recorder != nil {
		errs = append(errs, s.judge(r))
	}
	if s.unsupervise != nil {
		s.unsupervise()
		errs = append(errs, s.misbehaviour())
	}
	if r.Err = errors.Join(errs...); !r.Passed() {
		r.Err = errors.Join(r.Err, s.save("report.txt", []byte(s.Report(ctx))))
	}
}

func (s *scenario) remove(ctx context.Context) error {
	if s.Scenario == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout)
	defer cancel()
	return s.Close(ctx)
}

// judge applies the rules to each cluster and to the fleet, and saves the recordings.
func (s *scenario) judge(r *Result) error {
	var (
		errs       []error
		recordings [][]check.Event
	)
	for _, m := range s.members {
		events := m.recorder.Events()
		verdict, judgeErr := check.Judge(events, time.Now(), s.limits)
		unfinished, err := check.Unfinished(events, time.Now())
		if !s.calmed {
			unfinished = nil // The seed has failed before anything could finish.
		}
		if r.Violations = slices.Concat(r.Violations, verdict.Violations, unfinished); m.Cluster == s.cluster {
			r.Tally = verdict.Tally
		}
		errs, recordings = append(errs, judgeErr, err, s.saveEvents(m.Name, events)), append(recordings, events)
	}
	violations, ordered, err := check.JudgeFleet(time.Now(), recordings...)
	r.Violations, r.Ordered = append(r.Violations, violations...), ordered
	if s.calmed && (r.Tally.Drains == 0 || r.Tally.Removals == 0 || r.Tally.Releases == 0 || s.wave != "" && ordered < len(twins)) {
		errs = append(errs, fmt.Errorf("the checker saw too little to judge: %+v, and %d rollouts in waves", r.Tally, ordered))
	}
	return errors.Join(append(errs, err)...)
}

func (s *scenario) misbehaviour() (err error) {
	for _, r := range s.Drydock.Proxy.Requests(proxy.Match{}) {
		// An API server that is starting refuses everyone until it has read the roles.
		if r.Status == http.StatusForbidden && !s.restarts.during(lab.ManagementAPIServer, r) {
			err = fmt.Errorf("drydock's roles forbid %s", r)
		}
	}
	for _, replica := range s.Drydock.Replicas {
		if crash := replica.Crash(); crash != "" {
			err = errors.Join(err, errors.New("drydock crashed: "+crash))
		}
	}
	return err
}

func (s *scenario) saveEvents(cluster string, events []check.Event) error {
	lines, err := check.Encode(events, time.Now())
	if err != nil {
		return err
	}
	return s.save("events-"+cluster+".jsonl", lines)
}

func (s *scenario) save(name string, data []byte) error {
	return os.WriteFile(filepath.Join(s.Dir, name), data, 0o600)
}
