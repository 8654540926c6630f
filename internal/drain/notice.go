package drain

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/text"
)

// Notice is an Event on a pod, for the team that runs it. It names the pod's node and objects of the pod's
// namespace, and nothing of other teams or of the management cluster.
type Notice struct {
	Pod                   *corev1.Pod
	Type, Reason, Message string
	// occasion tells one cause for such an Event from the next.
	occasion string
}

// Name returns the Event's name. It is the same for the same news, so that not even a restart repeats it.
func (n Notice) Name() string {
	sum := sha256.Sum256([]byte(strings.Join([]string{string(n.Pod.UID), n.Reason, n.occasion}, "/")))
	return fmt.Sprintf("%s.%x", strings.TrimRight(n.Pod.Name[:min(len(n.Pod.Name), 200)], ".-"), sum[:8])
}

// reminder is how long before a scheduled drain its pods are told again. Kubernetes keeps an Event for an hour.
const reminder = time.Hour

// Upcoming is a drain that has not begun. The zero value is none.
type Upcoming struct {
	// At is when it was queued, or if it is Scheduled, when it will be.
	At        time.Time
	Scheduled bool
	// Soon is whether a scheduled drain is near enough for its reminder.
	Soon bool
}

// ScheduledDrain returns the drain that will be queued at the given time, and when it is due for its reminder.
func ScheduledDrain(at, now time.Time) (u Upcoming, remindAt time.Time) {
	u = Upcoming{At: at.UTC(), Scheduled: true, Soon: !now.Before(at.Add(-reminder))}
	if !u.Soon {
		remindAt = at.Add(-reminder)
	}
	return u, remindAt
}

// Notices returns one for each of a node's pods that the drain would evict or wait for.
func (u Upcoming) Notices(c *Classifier, pods []*corev1.Pod) (notices []Notice) {
	when := "waits for its turn to be drained"
	if u.Scheduled {
		when = "is scheduled to be drained, at " + text.Time(u.At) + " or later"
	}
	for _, pod := range byName(pods) {
		fate := c.Classify(pod)
		if fate.Treatment == Skip || IsFinished(pod) || isTerminating(pod) {
			continue
		}
		then := "This pod will then be evicted, as its PodDisruptionBudget allows"
		if fate.Cause == v1alpha1.BlockerJobRunning || fate.Cause == v1alpha1.BlockerWaitCompleted {
			then = "The drain will wait for this pod to finish"
		}
		notices = append(notices, Notice{
			Pod: pod, Type: corev1.EventTypeNormal, Reason: "DrainPlanned", occasion: fmt.Sprint(u.At.Unix(), u.Scheduled, u.Soon),
			Message: fmt.Sprintf("Node %s %s. %s", pod.Spec.NodeName, when, then),
		})
	}
	return notices
}

// DelayNotice tells a pod that asks to wait how long that counts.
func DelayNotice(pod *corev1.Pod, until time.Time) Notice {
	return Notice{
		Pod: pod, Type: corev1.EventTypeNormal, Reason: "DrainDelayed", occasion: text.Time(until),
		Message: fmt.Sprintf("Node %s is to be drained, and is passed over because this pod has the annotation %s. That ends at %s at the latest",
			pod.Spec.NodeName, v1alpha1.DoNotDisruptAnnotation, text.Time(until)),
	}
}

// RemovalNotice tells a pod that a step has evicted or deleted it.
func RemovalNotice(step Step) Notice {
	n := Notice{Pod: step.Pod, Type: corev1.EventTypeNormal, Reason: "EvictedByDrain", Message: fmt.Sprintf("Evicted because node %s is being drained", step.Pod.Spec.NodeName)}
	if step.Op == OpForce {
		n.Type, n.Reason = corev1.EventTypeWarning, "DeletedByDrain"
		n.Message = fmt.Sprintf("Deleted by force because node %s is being drained, and this pod could not be evicted", step.Pod.Spec.NodeName)
	}
	return n
}

// BlockedNotices returns one for each pod that blocks the drain which began at the given time.
func (p *Plan) BlockedNotices(pods []*corev1.Pod, startedAt time.Time) (notices []Notice) {
	persistent := map[string]v1alpha1.Blocker{}
	for _, b := range p.Blockers {
		if b.Severity == Persistent {
			persistent[b.Pod] = b.Blocker
		}
	}
	if len(persistent) == 0 {
		return nil
	}
	for _, pod := range pods {
		if b, blocks := persistent[Name(pod)]; blocks {
			notices = append(notices, Notice{
				Pod: pod, Type: corev1.EventTypeWarning, Reason: "DrainBlocked", occasion: fmt.Sprint(b.Cause, startedAt.Unix()),
				Message: text.Clip(fmt.Sprintf("This pod blocks the drain of node %s: %s", pod.Spec.NodeName, adviceToTeam(b)), 1024),
			})
		}
	}
	return notices
}

// adviceToTeam quotes a blocker only where it speaks of the pod's own namespace. Others may name rules of the
// management cluster, or quote errors with addresses in them.
func adviceToTeam(b v1alpha1.Blocker) string {
	switch b.Cause {
	case v1alpha1.BlockerBudgetNeverAllows:
		return b.Message + "; add a replica or relax the budget"
	case v1alpha1.BlockerBudgetExhausted:
		return b.Message + "; find out why its other pods are not Ready"
	case v1alpha1.BlockerMultipleBudgets, v1alpha1.BlockerUnreadyPod, v1alpha1.BlockerFinalizer, v1alpha1.BlockerPodRecreated:
		return b.Message + "; " + b.Remedy
	case v1alpha1.BlockerBudgetUnknown:
		return b.Message
	case v1alpha1.BlockerBarePod, v1alpha1.BlockerEmptyDirData:
		return fmt.Sprintf("%s; save what you need, and annotate the pod with %s=true", b.Message, SafeToEvictAnnotation)
	case v1alpha1.BlockerJobRunning, v1alpha1.BlockerWaitCompleted:
		return "the drain waits for it to finish"
	case v1alpha1.BlockerReplacementNotReady:
		return "it serves until its replacement is Ready; find out why that is not"
	default:
		return fmt.Sprintf("it could not be removed (%s); ask the cluster's administrators", b.Cause)
	}
}
