package drain

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Prediction is what a drain would do with a pod.
type Prediction struct {
	Fate
	// Surged is whether the pod would have a replacement Ready first.
	Surged bool
	// AsksToWait is whether the pod would have its node passed over for up to maxDelay.
	AsksToWait bool
	// Blocker, if set, is what would keep the pod on the node as things stand.
	Blocker *v1alpha1.Blocker
	// Permanent is whether Blocker would stay until someone acts. It is not if the pod is expected to finish, its
	// budget to have room again, or its operator to move it.
	Permanent bool
}

// Predict returns what a drain that began now would do with a pod. A budget with room for one pod blocks
// none: the rest would follow as their replacements start. canSurge is whether the pod is the last one of
// its Deployment, and NotSurgeable has nothing against it. Predict may be called concurrently.
func (c *Classifier) Predict(pod *corev1.Pod, budgets *Budgets, canSurge bool, now time.Time) Prediction {
	delay, _ := c.Options.MaxDelay.Value()
	p := Prediction{Fate: c.Classify(pod), AsksToWait: delay > 0 && c.asksToWait(pod)}
	var blocker *Blocker
	switch at := (&clock{now: now}); {
	case p.Treatment == Skip:
	case isTerminating(pod):
		if b := lingering(pod, at); b != nil && b.Severity == Persistent && !c.Unreachable {
			blocker = b
		}
	case p.Treatment == Await:
		blocker = new(awaited(pod, p.Fate))
	default:
		governing := budgets.governing(pod)
		p.Surged = canSurge && c.surges(pod)
		if !p.Surged || len(governing) > 1 {
			blocker = refusal(pod, governing, at)
		}
		// A budget that has just been edited has its status a moment later.
		if blocker != nil && (operatorOf(pod, governing).expect(blocker) || len(governing) == 1 && !governing[0].isCurrent()) {
			blocker.Severity = Slow
		}
	}
	if blocker != nil {
		p.Blocker = &blocker.Blocker
		p.Permanent = blocker.Severity == Persistent && !slices.Contains([]v1alpha1.BlockerCause{
			v1alpha1.BlockerBudgetExhausted, v1alpha1.BlockerJobRunning, v1alpha1.BlockerWaitCompleted,
		}, blocker.Cause)
	}
	return p
}
