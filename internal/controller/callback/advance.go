package callback

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
)

const (
	// maxTold bounds the stored topics. Further ones are told when others are over.
	maxTold = 200
	// justCreated is how long after its creation a policy is taken to have had its callback and clusters all along.
	justCreated = time.Minute
)

// step is what follows from one look at a cluster.
type step struct {
	state.PolicyCallbacks
	// present are the topics that are known to be true now.
	present []state.Topic
	// next is when time alone changes the step.
	next time.Time
}

// advance returns what is told and owed, given what was before and the cluster's policies that have a callback.
func advance(v view, before state.PolicyCallbacks, policies policy.Set) (s step) {
	for _, p := range policies {
		r := state.Receiver{Policy: p.Name, Since: metav1.NewTime(v.now).Rfc3339Copy()}
		if known := before.Receiver(p.Name); known != nil {
			r = *known
		} else if created := p.Object.CreationTimestamp; p.Object.Generation == 1 && created.Before(&r.Since) && v.now.Sub(created.Time) < justCreated {
			r.Since = created // The cluster reconciler may have acted on the policy first.
		}
		s.Receivers = append(s.Receivers, r)
	}

	events, next := v.topics()
	s.next = next
	for _, e := range events {
		s.present = append(s.present, e.Topic())
	}
	isOver := func(t state.Topic) bool { return !slices.Contains(s.present, t) && v.isOver(t) }
	s.Told = slices.DeleteFunc(slices.Clone(before.Told), isOver)
	for i := range s.Receivers {
		r := &s.Receivers[i]
		r.Owed = slices.DeleteFunc(slices.Clone(r.Owed), func(e state.CallbackEvent) bool { return !isOfThePast(e) && isOver(e.Topic()) })
	}

	var news []state.CallbackEvent
	s.Rollout, news = rollouts(v.report.Status.History, before.Rollout)
	for _, e := range events {
		if !slices.Contains(s.Told, e.Topic()) && len(s.Told) < maxTold {
			s.Told, news = append(s.Told, e.Topic()), append(news, e)
		}
	}
	for _, e := range news {
		s.Add(v.report, e)
	}
	return s
}

// rollouts returns the starts and ends that the history has after the rollout that was told last.
func rollouts(history []v1alpha1.HistoryEntry, told state.ToldRollout) (state.ToldRollout, []state.CallbackEvent) {
	var events []state.CallbackEvent
	for _, h := range history {
		isSame := h.StartedAt.Equal(&told.StartedAt)
		if h.Kind != v1alpha1.HistoryRollout || h.StartedAt.Before(&told.StartedAt) || isSame && told.Ended {
			continue
		}
		detail := state.CallbackDetail{FromVersion: h.FromVersion, ToVersion: h.ToVersion}
		// clusterctl move drops the history, and a rollout that was running gets a new entry.
		if isResumed := !told.StartedAt.IsZero() && !told.Ended; !isSame && !isResumed {
			events = append(events, state.CallbackEvent{Type: state.CallbackRolloutStarted, At: h.StartedAt, CallbackDetail: detail})
		}
		if told = (state.ToldRollout{StartedAt: h.StartedAt, Ended: h.EndedAt != nil}); told.Ended {
			detail.Totals = &state.RolloutTotals{Nodes: h.NodeCount, Evictions: h.Evictions, ForcedPods: h.ForcedPods.Count}
			events = append(events, state.CallbackEvent{Type: state.CallbackRolloutCompleted, At: *h.EndedAt, CallbackDetail: detail})
		}
	}
	return told, events
}

// sendable returns the events of an outbox that are true now.
func (s step) sendable(owed state.Outbox) state.Outbox {
	return slices.DeleteFunc(slices.Clone(owed), func(e state.CallbackEvent) bool { return !isOfThePast(e) && !slices.Contains(s.present, e.Topic()) })
}

// isOfThePast reports whether an event stays true, however late it is delivered.
func isOfThePast(e state.CallbackEvent) bool {
	return e.Type == state.CallbackRolloutStarted || e.Type == state.CallbackRolloutCompleted
}
