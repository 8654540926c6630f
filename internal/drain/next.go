package drain

import (
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/instant"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// State is all that is known of one cordoned node's drain.
type State struct {
	Now       time.Time
	Terms     Terms
	Deadlines Deadlines
	// Classifier has the options of Terms.
	Classifier *Classifier
	// Pods are the node's pods, which History has seen.
	Pods    []*corev1.Pod
	Budgets *Budgets
	History *History
	// ExcludedAt is when the node left external load balancers, if Terms ask for that.
	ExcludedAt time.Time
	// Replacements has the views that are current, by the UID of the surged pod.
	Replacements map[types.UID]*Replacements
	// Forced are the pods that someone has asked to force.
	Forced sets.Set[types.UID]
	// IsOwn, if set, reports whether a pod is a replica of drydock that must not be forced out.
	IsOwn func(*corev1.Pod) bool
}

// Plan is what to do now, and why the rest waits.
type Plan struct {
	Steps  []Step
	Counts v1alpha1.PodCounts
	// Blockers has the most severe first.
	Blockers []Blocker
	// Abandoned are the terminating pods that are no longer waited for, because the kubelet is dead.
	Abandoned []string
	// Detaching is whether the pods have left, and Blockers are their volumes.
	Detaching bool
	// Awaits are the budgets whose change may allow a further step, as namespace/name.
	Awaits sets.Set[string]
	// Wake, if set, is when time alone changes the plan.
	Wake time.Time
}

// IsDone reports whether nothing is left to do or to wait for.
func (p *Plan) IsDone() bool { return p.Counts.Remaining == 0 && len(p.Blockers) == 0 }

type planner struct {
	*State
	Plan
	clock clock
	// held is whether no pod may be removed or surged for now.
	held bool
	// spent are the budgets that this plan has a step under.
	spent sets.Set[*Budget]
	// keepers has, by the UID of its ReplicaSet, the one pod that may serve on until there is a replacement.
	keepers map[types.UID]*corev1.Pod
}

// Next returns the next steps of a drain. It changes nothing: tell History what becomes of them.
func Next(s *State) Plan {
	p := &planner{State: s, clock: clock{now: s.Now}, spent: sets.New[*Budget]()}
	p.Awaits = sets.New[string]()
	p.held = p.clock.passed(s.Deadlines.StopAt)
	if delay := s.Terms.LoadBalancerDelay(); delay > 0 && !p.clock.reached(s.ExcludedAt.Add(delay)) {
		p.held = true
		p.Blockers = append(p.Blockers, loadBalancerDelay(s.Terms.Options.LoadBalancerDelay, s.ExcludedAt.Add(delay)))
	}

	pods := byName(s.Pods)
	fates, turn := make([]Fate, len(pods)), int32(math.MaxInt32)
	for i, pod := range pods {
		if fates[i] = p.fate(pod); fates[i].Treatment != Skip {
			turn = min(turn, fates[i].Order)
		}
	}
	p.keepers = p.Classifier.keepers(pods, fates)
	for i, pod := range pods {
		if blocker := p.advance(pod, fates[i], turn); blocker != nil {
			p.Blockers = append(p.Blockers, *blocker)
			p.Counts.Blocked++
		}
	}
	sortBlockers(p.Blockers)

	if blocker := s.Deadlines.timedOut(&p.clock); blocker != nil && p.Counts.Remaining > 0 {
		p.addTimeout(*blocker)
	}
	p.Wake = p.clock.wake
	return p.Plan
}

// addTimeout puts a timeout behind the first persistent blocker, because it is no cause of its own.
func (p *Plan) addTimeout(timeout Blocker) {
	at := 0
	if len(p.Blockers) > 0 && p.Blockers[0].Severity == Persistent {
		at = 1
	}
	p.Blockers = slices.Insert(p.Blockers, at, timeout)
}

// Count returns the counts of a node whose drain has not begun. Finished pods keep no node from being empty.
func (c *Classifier) Count(pods []*corev1.Pod) (counts v1alpha1.PodCounts) {
	for _, pod := range pods {
		if IsFinished(pod) || c.Classify(pod).Treatment == Skip {
			counts.Skipped++
			continue
		}
		counts.Remaining++
		if isTerminating(pod) {
			counts.Terminating++
		}
	}
	return counts
}

// fate is the pod's Fate, unless the drain has learnt that waiting for it is pointless.
func (p *planner) fate(pod *corev1.Pod) Fate {
	fate := p.Classifier.Classify(pod)
	switch h := p.History.pods[pod.UID]; {
	case fate.Treatment == Skip:
	case isTerminating(pod):
		if p.Classifier.Unreachable && p.clock.reached(p.abandonAt(pod)) {
			p.Abandoned = append(p.Abandoned, Name(pod))
			return Fate{Treatment: Skip}
		}
	case IsFinished(pod) && !p.Classifier.ForMachine: // Cluster API's drain would try for ever.
		if t := &h.tries[OpEvict]; t.isStuck() || t.Result == NamespaceTerminating || p.keepsComingBack(pod) {
			return Fate{Treatment: Skip}
		}
	}
	return fate
}

// abandonAt returns when a terminating pod on an unreachable node is no longer waited for. Cluster API's drain,
// which follows that of a Machine, ignores it only once its deletionTimestamp is two seconds old.
func (p *planner) abandonAt(pod *corev1.Pod) time.Time {
	at := stoppingSince(pod).Add(usualStop)
	if p.Classifier.ForMachine {
		return instant.Later(at, pod.DeletionTimestamp.Add(2*time.Second))
	}
	return at
}

// terminate waits for a terminating pod. No kubelet will end one on an unreachable node, so before that node's
// Machine goes, the rest of its grace period is cut.
func (p *planner) terminate(pod *corev1.Pod) *Blocker {
	if !p.Classifier.ForMachine || !p.Classifier.Unreachable {
		return lingering(pod, &p.clock)
	}
	if pod.DeletionTimestamp.Sub(p.Now) <= usualStop || ptr.Deref(pod.DeletionGracePeriodSeconds, 0) <= 1 {
		return nil
	}
	step := Step{Op: OpShorten, Pod: pod}
	if t := &p.History.pods[pod.UID].tries[OpShorten]; (t.isStuck() || t.done > 1) && p.mayForce(pod) {
		return p.forceOr(pod, p.History.failure(step))
	}
	return p.try(step)
}

// advance counts a pod, plans its next step if it has one, and returns what it waits for.
func (p *planner) advance(pod *corev1.Pod, fate Fate, turn int32) *Blocker {
	surge, surged := state.ReadSurge(pod)
	surged = surged && !isTerminating(pod) && !IsFinished(pod)
	if fate.Treatment == Skip && !surged {
		p.Counts.Skipped++
		return nil
	}
	p.Counts.Remaining++
	replacements := p.Replacements[pod.UID]
	switch {
	case isTerminating(pod):
		p.Counts.Terminating++
		return p.terminate(pod)
	case surged && (fate.Treatment != Evict || replacements != nil && !replacements.wanted(surge)):
		return p.try(Step{Op: OpRestore, Pod: pod})
	case fate.Order != turn:
		return nil
	case fate.Treatment == Await:
		return new(awaited(pod, fate))
	case p.keepsComingBack(pod):
		return new(recreated(pod))
	case surged:
		return p.replace(pod, surge, replacements)
	default:
		return p.surgeOrEvict(pod)
	}
}

func (p *planner) keepsComingBack(pod *corev1.Pod) bool {
	h := p.History.pods[pod.UID]
	return h.late && h.tries[OpEvict].done+h.tries[OpForce].done == 0 && p.History.comebacks[origin(pod)].count >= maxComebacks
}

// surgeOrEvict never surges a pod that landed late: it may be a replacement itself, and so would its own be.
func (p *planner) surgeOrEvict(pod *corev1.Pod) *Blocker {
	h := p.History.pods[pod.UID]
	if !p.Classifier.surges(pod) || p.keepers[metav1.GetControllerOfNoCopy(pod).UID] != pod || h.late || h.tries[OpEvict].done > 0 || p.mayForce(pod) {
		return p.evict(Step{Pod: pod}, time.Time{})
	}
	blocker := p.try(Step{Op: OpSurge, Pod: pod, Budgeted: p.Budgets.KeepsOneServing(pod)})
	if h.tries[OpSurge].Result == NotSurged {
		return p.evict(Step{Pod: pod}, time.Time{})
	}
	return blocker
}

// replace evicts a surged pod once its replacement is available. Its budget cannot be left to wait for
// that, because it counts the surged pod as healthy.
func (p *planner) replace(pod *corev1.Pod, surge state.Surge, replacements *Replacements) *Blocker {
	if replacements != nil {
		if since, ok := replacements.available(pod, &p.clock); ok {
			return p.evict(Step{Pod: pod}, since)
		}
		if why := replacements.keptOut(pod, surge, &p.clock); why != "" {
			blocker := p.evict(Step{Pod: pod, Why: why}, time.Time{})
			if blocker != nil {
				blocker.Message = text.Clip(why+", and "+blocker.Message, 1024)
			}
			return blocker
		}
	}
	return p.forceOr(pod, new(replacements.explain(pod, surge, &p.clock)))
}

// evict plans a pod's eviction if its budget has room. replacedAt is when a surged pod got its replacement.
func (p *planner) evict(step Step, replacedAt time.Time) *Blocker {
	pod, h := step.Pod, p.History.pods[step.Pod.UID]
	if h.tries[OpForce].Result != Withdrawn && p.mayForce(pod) {
		return p.try(Step{Op: OpForce, Pod: pod, Why: "its eviction was refused"})
	}
	budgets := p.Budgets.governing(pod)
	step.Op, step.operator = OpEvict, operatorOf(pod, budgets)
	if t := &h.tries[OpEvict]; t.done > 0 && t.failures == 0 && !p.clock.reached(t.notBefore) {
		return p.allowTime(step, p.try(step))
	}
	for _, b := range budgets {
		p.Awaits.Insert(b.name)
	}
	if blocker := refusal(pod, budgets, &p.clock); blocker != nil {
		// The budget has yet to count the replacement.
		uncounted := len(budgets) == 1 && !replacedAt.IsZero() && !p.clock.reached(replacedAt.Add(patience))
		if uncounted {
			blocker.Severity = Transient
		}
		// In an ordinary drain a budget is full most of the time. Its pods get their attempts when it has room.
		routine := blocker.Cause == v1alpha1.BlockerBudgetExhausted && blocker.Severity == Transient && step.operator == ""
		if p.isForced(pod) || uncounted || routine {
			return p.forceOr(pod, blocker)
		}
		return p.probe(step, blocker)
	}
	if t := &h.tries[OpEvict]; (t.isStuck() || t.done > 1) && p.mayForce(pod) {
		return p.forceOr(pod, p.History.failure(step))
	}
	if len(budgets) == 1 && !budgets[0].waives(pod) {
		step.budget, step.version = budgets[0], budgets[0].pdb.ResourceVersion
	}
	return p.allowTime(step, p.try(step))
}

// probe now and then sends an eviction that is expected to be refused. An operator may take it as its cue to
// move the pod itself.
func (p *planner) probe(step Step, blocker *Blocker) *Blocker {
	h := p.History.pods[step.Pod.UID]
	if step.probe = true; p.clock.reached(h.probe.notBefore) {
		p.try(step)
	}
	if h.probe.Result == Denied {
		blocker.Message = text.Clip(blocker.Message+", and its eviction was answered: "+h.probe.Message, 1024)
	}
	return p.allowTime(step, blocker)
}

func (p *planner) isForced(pod *corev1.Pod) bool {
	return p.Deadlines.forces(pod, &p.clock) || p.Forced.Has(pod.UID)
}

func (p *planner) mayForce(pod *corev1.Pod) bool {
	return p.isForced(pod) && (p.IsOwn == nil || !p.IsOwn(pod))
}

// forceOr deletes a pod past what blocks it if that has been asked for, and otherwise returns the blocker.
func (p *planner) forceOr(pod *corev1.Pod, blocker *Blocker) *Blocker {
	switch {
	case p.mayForce(pod):
		return p.try(Step{Op: OpForce, Pod: pod, Why: blocker.Message})
	case p.isForced(pod):
		return new(podBlocker(pod, v1alpha1.BlockerOwnReplica, blocker.Severity,
			"drydock does not force out what may be its own last replica: "+blocker.Message, "make room for another replica of drydock on another node"))
	default:
		return blocker
	}
}

// try plans a step unless it must wait, and returns the trouble that such steps have had.
func (p *planner) try(step Step) *Blocker {
	pod, h := step.Pod, p.History.pods[step.Pod.UID]
	switch {
	case p.held && step.Op != OpRestore:
	case h.sending || h.outdated != "" && h.outdated == pod.ResourceVersion:
	case len(p.Steps) > 0 && p.Steps[len(p.Steps)-1].Pod == pod:
	case !p.clock.reached(h.tries[step.Op].notBefore):
	case step.budget != nil && (step.budget.busy || p.spent.Has(step.budget)):
	default:
		step.Grace = p.grace(pod)
		p.Steps = append(p.Steps, step)
		p.spent.Insert(step.budget)
	}
	return p.History.failure(step)
}

// grace returns the grace period to send, or nil for the pod's own.
func (p *planner) grace(pod *corev1.Pod) *int64 {
	if isTerminating(pod) {
		return new(int64(1)) // The only reason to send anything about it.
	}
	limit, limited := p.Terms.Options.GracePeriod.Value()
	if p.Terms.ForMachine && p.Classifier.Unreachable {
		// As Cluster API does. Its drain, which follows, would otherwise wait out the pod's own.
		limit, limited = time.Second, true
	}
	// Zero would remove the pod's object while its containers still run.
	seconds := max(int64(math.Ceil(limit.Seconds())), 1)
	if !limited || seconds >= ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds) {
		return nil
	}
	return &seconds
}
