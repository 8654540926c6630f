package drain

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/instant"
)

// DelayUntil returns until when a node's pods can have it passed over, or zero if they cannot.
func DelayUntil(requests []v1alpha1.DrainRequest) (until time.Time) {
	for i := range requests {
		r := &requests[i]
		if r.Action == v1alpha1.ActionDrain {
			return time.Time{}
		}
		if delay, _ := r.Drain.MaxDelay.Value(); delay > 0 {
			until = instant.Later(until, r.QueuedAt.Add(delay))
		}
	}
	return until
}

// AskingToWait returns, by name, the pods that ask for their node to be passed over.
func (c *Classifier) AskingToWait(pods []*corev1.Pod) (asking []*corev1.Pod) {
	for _, pod := range pods {
		if c.asksToWait(pod) {
			asking = append(asking, pod)
		}
	}
	return byName(asking)
}

// asksToWait is true only of a pod whose work the drain would cut short. Other tools' annotations of this kind
// take "true" or "false", so "false" is not read as a reason.
func (c *Classifier) asksToWait(pod *corev1.Pod) bool {
	why, asks := pod.Annotations[v1alpha1.DoNotDisruptAnnotation]
	if !asks || strings.EqualFold(strings.TrimSpace(why), "false") || pod.Status.Phase != corev1.PodRunning || isTerminating(pod) || c.Unreachable {
		return false
	}
	fate := c.Classify(pod)
	return fate.Treatment != Skip && fate.Cause != v1alpha1.BlockerJobRunning && fate.Cause != v1alpha1.BlockerWaitCompleted
}
