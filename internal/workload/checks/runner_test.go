package checks

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/workload"
)

var (
	apps      = Check{Policy: "p", Check: v1alpha1.Check{Name: "apps", Workloads: &v1alpha1.WorkloadsCheck{}}}
	alerts    = Check{Policy: "p", Check: v1alpha1.Check{Name: "alerts", Prometheus: &v1alpha1.PrometheusCheck{Query: "ALERTS"}}}
	preflight = Check{Policy: "p", Check: v1alpha1.Check{Name: "preflight", Drainable: &v1alpha1.DrainableCheck{}}}
	web       = state.Baseline{Workloads: []state.Workload{{Kind: "Deployment", Namespace: "shop", Name: "web"}}}
)

// script is a cluster whose answers a test sets, with a Runner on it. Its maps are by the name of a check.
type script struct {
	*WithT
	runner     *Runner
	conn       *workload.Connection
	disconnect context.CancelFunc

	mu          sync.Mutex
	outcomes    map[string]outcome
	delays      map[string]time.Duration
	calls       map[string]int
	baselineErr error
	changes     int
}

// scripted runs a test in which time is simulated.
func scripted(t *testing.T, test func(*script)) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{WithT: NewWithT(t), conn: &workload.Connection{}, outcomes: map[string]outcome{}, delays: map[string]time.Duration{}, calls: map[string]int{}}
		lifetime, disconnect := context.WithCancel(t.Context())
		defer disconnect()
		s.runner, s.disconnect = NewRunner(dryrun.Loader{}, clock.RealClock{}, func(types.NamespacedName) { s.set(func() { s.changes++ }) }), disconnect
		s.runner.open = func(*workload.Connection) (context.Context, prober) { return lifetime, s }
		test(s)
	})
}

func (s *script) evaluator(check Check) evaluator {
	return func(ctx context.Context, _ state.Baseline) outcome {
		s.mu.Lock()
		s.calls[check.Name]++
		found, ok := s.outcomes[check.Name]
		delay := s.delays[check.Name]
		s.mu.Unlock()
		select {
		case <-ctx.Done():
			return unknown("%s", cause(ctx.Err()))
		case <-time.After(delay):
		}
		if !ok {
			return passed()
		}
		return found
	}
}

func (s *script) baselineReader() baselineReader {
	return func(_ context.Context, nodes []string) (map[string]state.Baseline, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.calls["baselines"]++
		if s.baselineErr != nil {
			return nil, s.baselineErr
		}
		byNode := map[string]state.Baseline{}
		for _, node := range nodes {
			byNode[node] = web
		}
		return byNode, nil
	}
}

func (s *script) set(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *script) order(order Order) Report {
	s.runner.Order(s.conn, order)
	return s.after(0)
}

func (s *script) after(d time.Duration) Report {
	time.Sleep(d)
	synctest.Wait()
	return s.runner.Report(s.conn)
}

// news returns how often changed has been called since the last time.
func (s *script) news() (n int) {
	s.set(func() { n, s.changes = s.changes, 0 })
	return n
}

func (s *script) count(name string) (n int) {
	s.set(func() { n = s.calls[name] })
	return n
}

func TestOnlyChangesAreNewsAndAFlapStartsSinceAgain(t *testing.T) {
	scripted(t, func(s *script) {
		start := time.Now()
		s.Expect(s.order(Order{Checks: []Check{alerts}}).Results).To(Equal([]Result{{Check: alerts, Result: v1alpha1.CheckPassed, At: start, Since: start}}))
		s.Expect(s.news()).To(Equal(1))

		steady := s.after(time.Minute).Results[0]
		s.Expect(steady.Since).To(Equal(start))
		s.Expect(time.Since(steady.At)).To(BeNumerically("<", 2*time.Second))
		s.Expect(s.news()).To(BeZero())

		s.set(func() { s.outcomes["alerts"] = failed("one") })
		first := s.after(2 * time.Second).Results[0]
		s.set(func() { s.outcomes["alerts"] = failed("two") })
		s.Expect(s.after(2 * time.Second).Results[0]).To(And(HaveField("Message", "two"), HaveField("Since", first.Since)))
		s.set(func() { clear(s.outcomes) })
		s.Expect(s.after(2 * time.Second).Results[0].Since).To(BeTemporally(">", first.Since))
		s.Expect(s.news()).To(Equal(3))
	})
}

func TestRenewIsMetAtItsVeryTimeAndOnce(t *testing.T) {
	scripted(t, func(s *script) {
		order := Order{Checks: []Check{preflight}, Renew: time.Now().Add(3210 * time.Millisecond)}
		s.order(order)
		s.news()
		s.Expect(s.after(4 * time.Second).Results[0].At).To(Equal(order.Renew))
		s.order(order)
		s.Expect(s.count("preflight")).To(Equal(2))
		s.Expect(s.news()).To(Equal(1))
	})
}

func TestAnEvaluationThatBeganBeforeRenewDoesNotMeetIt(t *testing.T) {
	scripted(t, func(s *script) {
		s.delays["alerts"] = time.Second
		order := Order{Checks: []Check{alerts}, Renew: time.Now().Add(time.Second / 2)}
		s.order(order)
		s.Expect(s.after(time.Second).Results[0].At).To(BeTemporally("<", order.Renew))
		s.Expect(s.after(time.Second).Results[0].At).To(BeTemporally(">", order.Renew))
	})
}

func TestAResultForAnotherMovedIsNotReported(t *testing.T) {
	scripted(t, func(s *script) {
		s.delays["apps"] = time.Second
		s.order(Order{Checks: []Check{apps, preflight}})
		s.Expect(s.after(time.Second).Results).To(HaveLen(2))

		s.Expect(s.order(Order{Checks: []Check{apps, preflight}, Moved: web}).Results).To(ConsistOf(HaveField("Check", preflight)))
		s.after(time.Second / 2)
		s.order(Order{Checks: []Check{apps, preflight}, Moved: state.Baseline{All: true}})
		s.Expect(s.after(time.Second).Results).To(HaveLen(1), "the evaluation that has ended began with other workloads")
		s.news()
		s.Expect(s.after(time.Second / 2).Results).To(HaveLen(2))
		s.Expect(s.news()).To(Equal(1))
		s.Expect(s.count("preflight")).To(Equal(1))
	})
}

func TestAnEditedCheckStartsAfresh(t *testing.T) {
	scripted(t, func(s *script) {
		s.order(Order{Checks: []Check{alerts}})
		s.set(func() { s.delays["alerts"] = time.Second })
		edited := Check{Policy: "p", Check: v1alpha1.Check{Name: "alerts", Prometheus: &v1alpha1.PrometheusCheck{Query: "up == 0"}}}
		s.Expect(s.order(Order{Checks: []Check{edited}}).Results).To(BeEmpty())
		s.Expect(s.after(time.Second).Results).To(ConsistOf(HaveField("Check", edited)))
	})
}

func TestAnOverduePassStopsCountingAndHoldsUpNoOtherCheck(t *testing.T) {
	scripted(t, func(s *script) {
		s.order(Order{Checks: []Check{alerts, apps}})
		s.news()
		s.set(func() { s.delays["alerts"] = 30 * time.Second })
		results := s.after(20 * time.Second).Results
		s.Expect(results[0]).To(And(HaveField("Result", v1alpha1.CheckUnknown), HaveField("Message", ContainSubstring("overdue"))))
		s.Expect(time.Since(results[1].At)).To(BeNumerically("<", 2*time.Second))
		s.Expect(s.news()).To(Equal(1))

		late := s.after(15 * time.Second).Results[0]
		s.Expect(late.Result).To(Equal(v1alpha1.CheckPassed))
		s.Expect(late.Since).To(BeTemporally(">", results[0].At), "nothing is known of the gap")
	})
}

func TestACostlyCheckIsEvaluatedLessOften(t *testing.T) {
	scripted(t, func(s *script) {
		s.delays["apps"] = 4 * time.Second
		s.order(Order{Checks: []Check{apps, preflight}})
		s.Expect(s.after(time.Hour).Results).To(HaveEach(HaveField("Result", v1alpha1.CheckPassed)))
		s.Expect(s.count("apps")).To(BeNumerically("~", 150, 1))
		s.Expect(s.count("preflight")).To(BeNumerically("~", 360, 1))
		s.Expect(s.news()).To(Equal(2))
	})
}

func TestWorkEndsWithTheOrderOrTheConnection(t *testing.T) {
	for name, end := range map[string]func(*script){
		"order":      func(s *script) { s.order(Order{Next: []string{"a"}}) },
		"connection": func(s *script) { s.disconnect() },
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(s *script) {
				s.order(Order{Checks: []Check{apps}, Next: []string{"a"}, Renew: time.Now().Add(time.Minute)})
				end(s)
				s.Expect(s.after(time.Hour)).To(BeZero())
				s.Expect(s.calls).To(Equal(map[string]int{"apps": 1, "baselines": 1}))
				s.Expect(s.runner.runs).To(BeEmpty())
			})
		})
	}
}

func TestBaselinesAreReadWhenTheyAreNeeded(t *testing.T) {
	scripted(t, func(s *script) {
		s.Expect(s.order(Order{Checks: []Check{alerts}, Next: []string{"a"}}).Baselines).To(BeEmpty())

		order := Order{Checks: []Check{apps}, Next: []string{"a"}, Renew: time.Now().Add(time.Hour)}
		s.Expect(s.order(order).Baselines).To(Equal(map[string]state.Baseline{"a": web}))
		s.order(order)
		s.Expect(s.after(time.Minute).Baselines).To(BeEmpty(), "it is too old")
		s.Expect(s.count("baselines")).To(Equal(1))

		s.news()
		s.Expect(s.order(order).Baselines).To(HaveKey("a"))
		s.Expect(s.news()).To(Equal(1))
		order.Next = []string{"b"}
		s.Expect(s.order(order).Baselines).To(Equal(map[string]state.Baseline{"b": web}))
		s.Expect(s.after(time.Until(order.Renew)).Baselines).To(HaveKey("b"))
		s.Expect(s.count("baselines")).To(Equal(4))
	})
}

func TestABaselineThatCannotBeReadIsExplainedAndTriedAgain(t *testing.T) {
	scripted(t, func(s *script) {
		s.baselineErr = errors.New("pods is forbidden")
		s.order(Order{Checks: []Check{apps}, Next: []string{"a"}})
		s.Expect(s.after(5 * time.Second).Results).To(ConsistOf(And(HaveField("Result", v1alpha1.CheckUnknown), HaveField("Message", HaveSuffix("pods is forbidden")))))
		s.set(func() { s.baselineErr = nil })
		report := s.after(4 * time.Second)
		s.Expect(report.Baselines).To(HaveKey("a"))
		s.Expect(report.Results).To(ConsistOf(HaveField("Result", v1alpha1.CheckPassed)))
	})
}
