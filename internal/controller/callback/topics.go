package callback

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/instant"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

const (
	// patience is how long a check must fail, or a cluster be silent, to be news. Pods take some seconds to start after each step.
	patience = 30 * time.Second
	// slotTime is how long a cluster may wait for a slot under maxClusters that is free.
	slotTime = 5 * time.Second
	// maxMessage bounds what an event quotes.
	maxMessage = 512
)

// view is what is known of one cluster.
type view struct {
	report *v1alpha1.ClusterMaintenance
	drains []v1alpha1.NodeDrain
	// policies are all that may have the cluster in an earlier wave.
	policies []v1alpha1.MaintenancePolicy
	// isCurrent is whether this leader has written the report's status.
	isCurrent bool
	now       time.Time
}

// topics returns an event for each hold, failing check and blocked drain that is news now, and when time alone adds one.
func (v view) topics() (events []state.CallbackEvent, next time.Time) {
	if !v.isCurrent {
		return nil, time.Time{}
	}
	add := func(e state.CallbackEvent, due time.Time) {
		if due.After(v.now) {
			next = instant.Earlier(next, due)
		} else if !slices.ContainsFunc(events, func(other state.CallbackEvent) bool { return other.Topic() == e.Topic() }) {
			e.Message = text.Clip(e.Message, maxMessage)
			events = append(events, e)
		}
	}
	status := &v.report.Status
	for _, c := range policy.RenewedChecks(v.report, v.policies) {
		if v.isObserved() && c.Result == v1alpha1.CheckFailed {
			detail := state.CallbackDetail{Check: c.Name, CheckPolicy: c.Policy, Message: c.Message}
			add(state.CallbackEvent{Type: state.CallbackCheckFailed, At: c.Since, CallbackDetail: detail}, c.Since.Add(patience))
		}
	}
	for _, h := range status.Holds {
		if due, isNews := v.holdIsNews(h); isNews {
			detail := state.CallbackDetail{FromVersion: status.Rollout.FromVersion, ToVersion: status.Rollout.ToVersion, Reason: h.Reason, Message: h.Message}
			add(state.CallbackEvent{Type: state.CallbackRolloutHeld, At: metav1.NewTime(v.now), CallbackDetail: detail}, due)
		}
	}
	for i := range v.drains {
		if c := blocked(&v.drains[i]); c != nil && v.isObserved() {
			detail := state.CallbackDetail{Reason: c.Reason, Message: c.Message}
			add(state.CallbackEvent{Type: state.CallbackDrainBlocked, At: c.LastTransitionTime, Node: v.drains[i].Spec.NodeName, CallbackDetail: detail}, v.now)
		}
	}
	return events, next
}

// holdIsNews reports whether a hold keeps a rollout from its normal progress, and from when on that is worth telling.
func (v view) holdIsNews(h v1alpha1.Hold) (due time.Time, isNews bool) {
	status := &v.report.Status
	if status.Rollout == nil || h.Machine != "" && h.Stalls == "" || v1alpha1.IsProgress(h.Reason) {
		return due, false
	}
	switch h.Reason {
	case v1alpha1.MaxClustersReason:
		// The record has the time since when nothing else has held the rollout.
		waits := slices.Clone(status.Rollout.Holds)
		for _, entry := range status.History {
			waits = append(waits, entry.Holds...)
		}
		i := slices.IndexFunc(waits, func(w v1alpha1.HistoryHold) bool { return w.Reason == h.Reason && w.Until == nil })
		if i < 0 {
			return due, false
		}
		return waits[i].From.Add(slotTime), v.isObserved()
	case v1alpha1.NotObservedReason:
		c := meta.FindStatusCondition(status.Conditions, v1alpha1.ObservedCondition)
		if c == nil || c.Status == metav1.ConditionTrue || c.Reason == v1alpha1.ConnectingReason {
			return due, false
		}
		return c.LastTransitionTime.Add(patience), true
	case v1alpha1.CheckFailedReason, v1alpha1.CheckUnknownReason:
		for _, c := range status.Checks {
			if c.Name == h.Check && c.Policy == h.Name && c.Result != v1alpha1.CheckPassed {
				due = instant.Earlier(due, c.Since.Add(patience))
			}
		}
		return due, !due.IsZero() && v.isObserved()
	default:
		return v.now, v.isObserved()
	}
}

// isOver reports whether a topic that is no news now has ended. A restart or an outage only hides it, and must not
// have it told twice.
func (v view) isOver(t state.Topic) bool {
	if !v.isCurrent || !v.isObserved() {
		return false
	}
	status := &v.report.Status
	switch t.Type {
	case state.CallbackCheckFailed:
		return !v.isChecking() && !slices.ContainsFunc(policy.RenewedChecks(v.report, v.policies), func(c v1alpha1.CheckStatus) bool {
			return c.Name == t.Check && c.Policy == t.CheckPolicy
		})
	case state.CallbackRolloutHeld:
		ofCheck := t.Reason == v1alpha1.CheckFailedReason || t.Reason == v1alpha1.CheckUnknownReason
		return status.Rollout == nil || !v.isHeldFor(t.Reason) && (!ofCheck || !v.isChecking())
	case state.CallbackDrainBlocked:
		return !slices.ContainsFunc(v.drains, func(d v1alpha1.NodeDrain) bool {
			return d.Spec.NodeName == t.Node && d.Status.Phase == v1alpha1.NodeDraining
		})
	default:
		return true
	}
}

func (v view) isObserved() bool {
	return meta.IsStatusConditionTrue(v.report.Status.Conditions, v1alpha1.ObservedCondition)
}

func (v view) isChecking() bool { return v.isHeldFor(v1alpha1.CheckingReason) }

func (v view) isHeldFor(reason string) bool {
	return slices.ContainsFunc(v.report.Status.Holds, func(h v1alpha1.Hold) bool { return h.Reason == reason })
}

// blocked returns a drain's Blocked condition, if that is true.
func blocked(d *v1alpha1.NodeDrain) *metav1.Condition {
	if c := meta.FindStatusCondition(d.Status.Conditions, v1alpha1.BlockedCondition); c != nil && c.Status == metav1.ConditionTrue {
		return c
	}
	return nil
}
