package evict

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/internal/drain"
)

// Note is something that was done to a pod, and that people should hear of.
type Note struct {
	Pod *corev1.Pod
	// Type and Reason are those of an Event.
	Type, Reason string
	Message      string
}

func noteOn(step drain.Step, outcome drain.Outcome) (Note, bool) {
	note := func(eventType, reason, what string) (Note, bool) {
		return Note{Pod: step.Pod, Type: eventType, Reason: reason, Message: fmt.Sprintf("pod %s %s", drain.Name(step.Pod), what)}, true
	}
	switch {
	case outcome.Result == drain.NotSurged && outcome.Message != "":
		return note(corev1.EventTypeWarning, "NotSurged", "gets no replacement first: "+outcome.Message)
	case outcome.Result != drain.Done:
		return Note{}, false
	case step.Op == drain.OpForce:
		return note(corev1.EventTypeWarning, "Forced", "was deleted by force, as asked, although "+step.Why)
	case step.Op == drain.OpShorten:
		return note(corev1.EventTypeNormal, "GracePeriodShortened", "had its grace period cut to 1 s, because its node is unreachable and its Machine is being deleted")
	case step.Why != "":
		return note(corev1.EventTypeWarning, "NotSurged", "was evicted before it had a replacement: "+step.Why)
	case step.Op == drain.OpSurge:
		return note(corev1.EventTypeNormal, "Surged", "was released from its ReplicaSet, and serves until its replacement is Ready")
	case step.Op == drain.OpRestore:
		return note(corev1.EventTypeNormal, "SurgeUndone", "was given back to its ReplicaSet")
	case drain.IsBare(step.Pod):
		return note(corev1.EventTypeWarning, "BarePodEvicted", "was evicted, and has no controller that would start it again")
	default:
		return Note{}, false
	}
}
