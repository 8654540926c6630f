package simulation

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/test/seeds"
)

var (
	picked = flag.String("seeds", "1-200", "The seeds to run: numbers and ranges, such as 7,21-40.")
	replay = flag.String("replay", "", "A file with a scenario, to play and print.")
	shrink = flag.Int("shrink", 3, "How many of the seeds that fail are shrunk and printed.")
)

// least is what every 100 seeds must exercise: about half of what they do.
var least = Counts{
	grants: 200, memberGrants: 15, heldMachines: 25, keptMachines: 5, steps: 35, failedSteps: 1, waysBack: 1, upgrades: 20, waves: 15, slotWaits: 1,
	reboots: 25, replacedFirst: 8, replacedAfter: 5, scheduled: 5, repairs: 4, crashes: 50, lags: 25, lostWrites: 40, lostAnswers: 40, repeatedWrites: 40,
}

func TestMain(m *testing.M) {
	// A run keeps next to nothing alive, so that the collector would start every few milliseconds.
	debug.SetGCPercent(800)
	os.Exit(m.Run())
}

func TestSeeds(t *testing.T) {
	all, err := seeds.Parse(*picked)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	var (
		next   atomic.Int64
		mu     sync.Mutex
		total  = Counts{}
		failed = map[uint64]*Violation{}
	)
	t.Run("workers", func(t *testing.T) {
		for range runtime.GOMAXPROCS(0) {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				for i := next.Add(1); i <= int64(len(all)); i = next.Add(1) {
					r := Run(t, Generate(all[i-1]), Options{})
					mu.Lock()
					for what, count := range r.Counts {
						total[what] += count
					}
					if r.Violation != nil {
						failed[all[i-1]] = r.Violation
					}
					mu.Unlock()
				}
			})
		}
	})
	for i, seed := range slices.Sorted(maps.Keys(failed)) {
		if t.Errorf("seed %d: %s", seed, failed[seed]); i < *shrink {
			report(t, Shrink(t, Generate(seed), failed[seed].Invariant, Defect{}))
		}
	}
	for _, what := range slices.Sorted(maps.Keys(least)) {
		t.Logf("%8d %s", total[what], what)
	}
	for _, lack := range tooLittle(total, len(all)) {
		t.Error(lack)
	}
}

// tooLittle says what so many seeds have not exercised enough.
func tooLittle(total Counts, runs int) (lacks []string) {
	for _, what := range slices.Sorted(maps.Keys(least)) {
		if want := least[what] * (runs / 100); total[what] < want {
			lacks = append(lacks, fmt.Sprintf("%d seeds had %d %s, and prove little with fewer than %d", runs, total[what], what, want))
		}
	}
	return lacks
}

// report prints a scenario and its trace, and keeps it in a file that outlasts the test.
func report(t *testing.T, s Scenario) {
	path := filepath.Join(os.TempDir(), fmt.Sprintf("drydock-simulation-%d.yaml", s.Seed))
	NewWithT(t).Expect(os.WriteFile(path, []byte(s.String()), 0o600)).To(Succeed())
	t.Logf("shrunk to\n%s\n%s\n\nReplay it with: make simulate REPLAY=%s", s, strings.Join(Run(t, s, Options{Trace: true}).Trace, "\n"), path)
}

// TestReplay plays the scenarios of faults that drydock has had, or the file that -replay names.
func TestReplay(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.yaml") // The pattern is well-formed.
	if *replay != "" {
		paths = []string{*replay}
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			s, err := ReadScenario(path)
			NewWithT(t).Expect(err).NotTo(HaveOccurred())
			r := Run(t, s, Options{Trace: true})
			if r.Violation != nil || *replay != "" {
				t.Logf("\n%s", strings.Join(r.Trace, "\n"))
			}
			if r.Violation != nil {
				t.Error(r.Violation)
			}
		})
	}
}
