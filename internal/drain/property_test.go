package drain_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/internal/drain"
)

// simulation drains three nodes at once, against a model of the API server whose answers, and whose news of
// budgets, come late and in any order.
type simulation struct {
	*WithT
	random  *rand.Rand
	now     time.Time
	apps    map[string]*app
	nodes   []*node
	budgets *drain.Budgets
	events  []event
	// lag is whether a decision can be made on an outdated view of a budget.
	lag bool

	evicted, refused int
	lastProbe        map[string]time.Time
}

type app struct {
	name              string
	order             int32
	skipped, budgeted bool
	maxUnavailable    int32
	replicas, healthy int32
	version, seen     int
	// fullSince is when its budget last came to have no room.
	fullSince time.Time
}

func (a *app) isImpossible() bool { return a.budgeted && a.maxUnavailable == 0 && !a.skipped }

type event struct {
	at time.Time
	do func()
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	t.Helper()
	s := &simulation{
		WithT: NewWithT(t), random: rand.New(rand.NewPCG(seed, 0)), now: epoch, lag: seed%2 == 0,
		apps: map[string]*app{}, budgets: drain.NewBudgets(), lastProbe: map[string]time.Time{},
	}
	for range 3 {
		n := newNode(defaults)
		n.Budgets = s.budgets
		s.nodes = append(s.nodes, n)
	}
	var items []clusterv1.MachineDrainRule
	for i := range 1 + s.random.IntN(6) {
		a := &app{name: fmt.Sprint("app", i), replicas: 1 + s.random.Int32N(8), budgeted: s.random.IntN(4) > 0, maxUnavailable: 1 + s.random.Int32N(3)}
		a.healthy, s.apps[a.name] = a.replicas, a
		switch s.random.IntN(12) {
		case 0:
			a.maxUnavailable = 0
		case 1:
			a.skipped = true
			items = append(items, newRule(a.name, a.name, "Skip", 0))
		case 2, 3, 4, 5, 6:
			a.order = s.random.Int32N(5) - 2
			items = append(items, newRule(a.name, a.name, "Drain", a.order))
		}
		for r := range a.replicas {
			n := s.nodes[s.random.IntN(len(s.nodes))]
			n.Pods = append(n.Pods, newPod(a.name, fmt.Sprint(r)))
		}
		s.showBudget(a)()
	}
	rules, err := drain.NewRules(items)
	s.Expect(err).NotTo(HaveOccurred())
	for _, n := range s.nodes {
		n.Classifier.Rules = rules
	}
	return s
}

func (s *simulation) within(d time.Duration, do func()) {
	s.events = append(s.events, event{s.now.Add(time.Duration(1 + s.random.Int64N(int64(d)))), do})
}

// showBudget returns what delivers the present state of a budget to the drains.
func (s *simulation) showBudget(a *app) func() {
	a.version++
	v, pdb := a.version, newPDB(a.name, a.maxUnavailable, a.healthy, a.replicas, version(a.version))
	if pdb.Status.DisruptionsAllowed > 0 {
		a.fullSince = time.Time{}
	} else {
		a.fullSince = cmp.Or(a.fullSince, s.now)
		pdb.Status.Conditions[0].LastTransitionTime.Time = a.fullSince
	}
	return func() {
		if a.budgeted && v > a.seen {
			a.seen = v
			s.budgets.Set(pdb, s.now)
		}
	}
}

func (s *simulation) setHealthy(a *app, change int32) {
	a.healthy += change
	if show := s.showBudget(a); s.lag {
		s.within(100*time.Millisecond, show)
	} else {
		show()
	}
}

// serve answers an eviction as the API server would.
func (s *simulation) serve(n *node, pod *corev1.Pod) drain.Result {
	a := s.apps[pod.Labels["app"]]
	switch {
	case a.isImpossible():
		s.Expect(s.now.Sub(s.lastProbe[pod.Name])).To(BeNumerically(">=", 30*time.Second), "%s is asked too often", pod.Name)
		s.lastProbe[pod.Name] = s.now
		return drain.NoRoom
	case a.budgeted && a.replicas-a.healthy >= a.maxUnavailable:
		s.Expect(s.lag).To(BeTrue(), "evicting %s would exceed its budget", pod.Name)
		s.refused++
		return drain.NoRoom
	}
	s.Expect(pod.DeletionTimestamp).To(BeNil(), "%s is evicted twice", pod.Name)
	s.evicted++
	s.setHealthy(a, -1)
	stopping(s.now, 30*time.Second)(pod)
	s.within(20*time.Second, func() { n.Pods = slices.DeleteFunc(n.Pods, func(p *corev1.Pod) bool { return p == pod }) })
	s.within(20*time.Second, func() { s.setHealthy(a, 1) })
	return drain.Done
}

func (s *simulation) send(n *node, step drain.Step) {
	a := s.apps[step.Pod.Labels["app"]]
	s.Expect(step.Op).To(Equal(drain.OpEvict))
	s.Expect(a.skipped).To(BeFalse(), "%s is to be skipped", step.Pod.Name)
	for _, pod := range n.Pods {
		other := s.apps[pod.Labels["app"]]
		s.Expect(other.skipped || other.order >= a.order).To(BeTrue(), "%s goes before %s is gone", step.Pod.Name, pod.Name)
	}
	n.History.Begin(step)
	s.within(50*time.Millisecond, func() {
		result := s.serve(n, step.Pod)
		s.within(50*time.Millisecond, func() { n.History.End(step, drain.Outcome{Result: result}, s.now) })
	})
}

// run plans only after an event, or when a plan asks to be woken.
func (s *simulation) run(until time.Time) {
	for s.now.Before(until) {
		next := until
		for _, n := range s.nodes {
			n.Now = s.now
			plan := n.plan()
			for _, step := range plan.Steps {
				s.send(n, step)
			}
			if !plan.Wake.IsZero() && plan.Wake.Before(next) {
				next = plan.Wake
			}
		}
		slices.SortStableFunc(s.events, func(a, b event) int { return a.at.Compare(b.at) })
		if len(s.events) == 0 || s.events[0].at.After(next) {
			s.now = next
			continue
		}
		e := s.events[0]
		s.events, s.now = s.events[1:], e.at
		e.do()
	}
}

func TestRandomDrainsKeepBudgetsAndOrderAndFinish(t *testing.T) {
	var evicted, refused, blocked int
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newSimulation(t, seed)
			s.run(epoch.Add(20 * time.Minute))
			for _, n := range s.nodes {
				plan := n.plan()
				if !slices.ContainsFunc(n.Pods, func(p *corev1.Pod) bool { return s.apps[p.Labels["app"]].isImpossible() }) {
					s.Expect(plan.IsDone()).To(BeTrue(), "%+v", plan)
					s.Expect(n.Pods).To(Or(BeEmpty(), HaveEach(Satisfy(func(p *corev1.Pod) bool { return s.apps[p.Labels["app"]].skipped }))))
					continue
				}
				blocked++
				s.Expect(plan.Blockers).To(HaveEach(blocker("BudgetNeverAllows", drain.Persistent)))
			}
			evicted, refused = evicted+s.evicted, refused+s.refused
		})
	}
	g := NewWithT(t)
	g.Expect(blocked).To(BeNumerically(">", 10), "the seeds must cover drains that cannot finish")
	g.Expect(refused).To(BeNumerically("<", evicted/5), "a late view of a budget costs few refusals")
}
