package drain

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/instant"
)

// Deadlines are when the present attempt at a drain times out, and what follows. Zero means never.
type Deadlines struct {
	// First is the request that times out first, at FirstAt.
	First   v1alpha1.DrainRequest
	FirstAt time.Time
	// ForceAt is when pods are forced, once each has been on the node for ForceAfter.
	ForceAt    time.Time
	ForceAfter time.Duration
	// StopAt is when nothing more may be sent.
	StopAt time.Time
}

// Stopped reports whether StopAt has come.
func (d *Deadlines) Stopped(now time.Time) bool { return !d.StopAt.IsZero() && !now.Before(d.StopAt) }

// forces reports whether a pod's time is up. One that lands late gets a whole timeout, as the others had.
func (d *Deadlines) forces(pod *corev1.Pod, c *clock) bool {
	return c.passed(d.ForceAt) && c.reached(landedAt(pod).Add(d.ForceAfter))
}

// landedAt returns when a pod was bound to its node, at the latest. The times are cut to the second.
func landedAt(pod *corev1.Pod) time.Time {
	return instant.Later(pod.CreationTimestamp.Time, condition(pod, corev1.PodScheduled).LastTransitionTime.Time).Add(time.Second)
}

// timedOut returns the Blocker of a drain that has outlasted a timeout and is not being forced, or nil.
func (d *Deadlines) timedOut(c *clock) *Blocker {
	if !c.passed(d.FirstAt) || c.passed(d.ForceAt) {
		return nil
	}
	message := fmt.Sprintf("the drain has outlasted the timeout of %s %s (%s)", d.First.Kind, d.First.Name, d.First.Drain.Timeout)
	switch {
	case c.passed(d.StopAt):
		return new(NodeBlocker(v1alpha1.BlockerTimedOut, Persistent, message+", and has given up", ""))
	case d.First.Drain.OnTimeout == v1alpha1.TimeoutForce:
		return new(NodeBlocker(v1alpha1.BlockerTimedOut, Persistent, message+", and goes on trying",
			"no pod is forced until every request for the node has timed out with onTimeout: Force"))
	default:
		return new(NodeBlocker(v1alpha1.BlockerTimedOut, Persistent, message+", and goes on trying", ""))
	}
}
