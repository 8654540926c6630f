package drain

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Op is a kind of request about a pod.
type Op int

// The Ops.
const (
	// OpEvict evicts the pod.
	OpEvict Op = iota
	// OpForce deletes the pod past its budget.
	OpForce
	// OpShorten evicts a terminating pod once more, with a shorter grace period.
	OpShorten
	// OpSurge releases the pod from its ReplicaSet, if its Deployment proves to have no pod that would serve on.
	OpSurge
	// OpRestore gives a surged pod back to its ReplicaSet.
	OpRestore
	ops
)

// Step is one request to send.
type Step struct {
	Op  Op
	Pod *corev1.Pod
	// Grace, if set, replaces the pod's own grace period, in seconds.
	Grace *int64
	// Why is what OpForce overrides, or why OpEvict takes a surged pod before it has a replacement.
	Why string
	// Budgeted is whether a budget keeps the pod and all of its siblings from being evicted together.
	Budgeted bool

	// operator may move the pod when it hears of the eviction.
	operator operator
	// probe marks an eviction that the pod's budgets are expected to refuse.
	probe bool
	// budget is the one that the eviction takes room from, as seen at version.
	budget  *Budget
	version string
}

// Budget returns the budget that the step takes room from, as namespace/name, or "".
func (s Step) Budget() string {
	if s.budget == nil {
		return ""
	}
	return s.budget.name
}

// Result is how a Step ended.
type Result int

// The Results.
const (
	// Withdrawn was never sent.
	Withdrawn Result = iota
	// Done was carried out.
	Done
	// Outdated found the pod gone, or changed since it was seen.
	Outdated
	// NoRoom was refused by the pod's budget.
	NoRoom
	// Denied was refused by admission or authorization.
	Denied
	// NamespaceTerminating was refused because the pod's namespace is being deleted.
	NamespaceTerminating
	// Failed met an error that may pass.
	Failed
	// NotSurged found that the pod is not one to surge.
	NotSurged
)

// Outcome is a Result and the server's words on it.
type Outcome struct {
	Result  Result
	Message string
}

const (
	// maxFailures is how many failures in a row are taken for bad luck.
	maxFailures = 3
	// maxComebacks is how often one controller's pods are removed after landing on the cordoned node, and
	// comebackMemory how long that is held against it.
	maxComebacks   = 3
	comebackMemory = 10 * time.Minute
	// surgeRecheck is how long NotSurged holds for a pod that is still there.
	surgeRecheck = 3 * time.Minute
)

// History is what one node's drain has tried. Losing it is safe, and costs a few repeated requests. The
// zero value is ready for use.
type History struct {
	pods      map[types.UID]*podHistory
	comebacks map[string]comeback
}

type podHistory struct {
	// late is whether the pod landed after the drain began.
	late bool
	// sending is whether a request about it is on its way.
	sending bool
	// outdated is a resourceVersion of the pod that is known to have been superseded.
	outdated string
	tries    [ops]try
	probe    try
	// waitUntil is when the time ends that an operator has to move the pod. It is zero before the first attempt.
	waitUntil time.Time
}

// try is the requests of one Op for one pod.
type try struct {
	Outcome
	done, failures int
	notBefore      time.Time
}

type comeback struct {
	count int
	last  time.Time
}

// See notes the pods that are on the cordoned node. Call it before each Next.
func (h *History) See(pods []*corev1.Pod, now time.Time) {
	late := h.pods != nil
	if !late {
		h.pods, h.comebacks = map[types.UID]*podHistory{}, map[string]comeback{}
	}
	present := make(sets.Set[types.UID], len(pods))
	for _, pod := range pods {
		present.Insert(pod.UID)
		if h.pods[pod.UID] != nil {
			continue
		}
		h.pods[pod.UID] = &podHistory{late: late}
		if now.Sub(h.comebacks[origin(pod)].last) > comebackMemory {
			delete(h.comebacks, origin(pod))
		}
	}
	for uid, p := range h.pods {
		if !present.Has(uid) && !p.sending {
			delete(h.pods, uid)
		}
	}
}

// Begin notes that a step of the latest Plan is being sent. Like End, it changes the step's Budgets too.
func (h *History) Begin(step Step) {
	h.pods[step.Pod.UID].sending = true
	if step.budget != nil {
		step.budget.busy = true
	}
}

// End notes how a step that was begun has ended.
func (h *History) End(step Step, outcome Outcome, now time.Time) {
	p := h.pods[step.Pod.UID]
	p.sending = false
	if step.budget != nil {
		step.budget.settle(step.version, outcome.Result, now)
	}
	// Under two budgets, an attempt that has passed admission is answered with an error.
	if attempted := outcome.Result != Withdrawn && (outcome.Result != Failed || step.probe); attempted && step.Op == OpEvict && p.waitUntil.IsZero() {
		p.waitUntil = step.waitUntil(now)
	}
	removes := step.Op == OpEvict || step.Op == OpForce
	t := &p.tries[step.Op]
	switch result := outcome.Result; {
	case result == Withdrawn:
		return
	case result == NotSurged:
		t.failures, t.notBefore = 0, now.Add(surgeRecheck)
	case result == Outdated && !removes:
		p.outdated = step.Pod.ResourceVersion
	case result == Done || result == Outdated:
		// The watch is about to show the effect. If it never does, this must not become a loop.
		t.done++
		t.failures, t.notBefore = 0, now.Add(retryInterval)
		if removes && p.late && result == Done {
			h.comebacks[origin(step.Pod)] = comeback{count: h.comebacks[origin(step.Pod)].count + 1, last: now}
		}
	case step.probe:
		t = &p.probe
		t.notBefore = now.Add(retryInterval)
	default:
		t.failures++
		t.notBefore = now.Add(backoff(result, t.failures))
	}
	t.Outcome = outcome
}

func backoff(result Result, failures int) time.Duration {
	switch {
	case result == NoRoom && failures == 1:
		return 0 // The view of the budget was behind, and the next one says when to try again.
	case result == Denied || result == NamespaceTerminating || failures > maxFailures:
		return retryInterval
	default:
		return time.Second << (failures - 1)
	}
}

// settle accounts for an eviction until the watch shows a later version of the budget.
func (b *Budget) settle(version string, result Result, now time.Time) {
	b.busy = false
	if b.pdb.ResourceVersion != version || result != Done && result != NoRoom {
		return
	}
	b.taken, b.takenAt = b.taken+1, now
	if result == NoRoom {
		b.taken = b.pdb.Status.DisruptionsAllowed
	}
}

// origin names what made a pod. Whatever makes bare pods can be told by their namespace only.
func origin(pod *corev1.Pod) string {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.Kind + " " + pod.Namespace + "/" + owner.Name
	}
	return "something in namespace " + pod.Namespace
}

// isStuck reports whether trying again is unlikely to help.
func (t *try) isStuck() bool {
	return t.failures >= maxFailures || t.failures > 0 && t.Result == Denied || t.failures > 1 && t.Result == NamespaceTerminating
}
