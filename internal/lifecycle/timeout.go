package lifecycle

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/instant"
)

// Deadlines returns what the timeouts of a NodeDrain's requests add up to. Nothing is forced, and the drain
// is not stopped, until every request that has been granted Drain has timed out into that.
func Deadlines(d *v1alpha1.NodeDrain, now time.Time) drain.Deadlines {
	var out drain.Deadlines
	var last time.Time
	var longest time.Duration
	granted, onTimeout := 0, map[v1alpha1.TimeoutAction]int{}
	for i := range d.Spec.Requests {
		r := &d.Spec.Requests[i]
		if r.Action != v1alpha1.ActionDrain {
			continue
		}
		granted++
		at, timeout := deadline(r, &d.Status, now)
		if at.IsZero() {
			continue
		}
		onTimeout[OnTimeout(r)]++
		last, longest = instant.Later(last, at), max(longest, timeout)
		if out.FirstAt.IsZero() || at.Before(out.FirstAt) {
			out.First, out.FirstAt = *r, at
		}
	}
	if onTimeout[v1alpha1.TimeoutForce] == granted {
		out.ForceAt, out.ForceAfter = last, longest
	}
	if onTimeout[v1alpha1.TimeoutGiveUp] == granted {
		out.StopAt = last
	}
	return out
}

// GiveUpAt returns when the maintenance, which began at since, gives up on the node, or zero. Its record is the
// one place where that is decided: the node comes back because the record no longer wants it.
func (n MaintenanceNode) GiveUpAt(since, now time.Time) time.Time {
	r := n.Request()
	// One that was drained and is unreachable has been switched off, and must not lose its shields meanwhile.
	if r == nil || n.Stage != v1alpha1.StageDrain || OnTimeout(r) != v1alpha1.TimeoutGiveUp || reported(n.Drain) == Out || n.WasDrained && n.Unreachable {
		return time.Time{}
	}
	at, timeout := deadline(r, &n.Drain.Status, now)
	if at.IsZero() {
		return at
	}
	// The request may be left over from an earlier activation.
	return instant.Later(at, since.Add(time.Second+timeout))
}

// OnTimeout returns what a request's timeout leads to. A deletion cannot be taken back, so a Machine never gives up.
func OnTimeout(r *v1alpha1.DrainRequest) v1alpha1.TimeoutAction {
	if r.Kind == v1alpha1.RequestMachine && r.Drain.OnTimeout == v1alpha1.TimeoutGiveUp {
		return v1alpha1.TimeoutWait
	}
	return r.Drain.OnTimeout
}

// deadline returns when a request's present attempt times out, or zero, and its timeout.
func deadline(r *v1alpha1.DrainRequest, status *v1alpha1.NodeDrainStatus, now time.Time) (time.Time, time.Duration) {
	timeout, _ := r.Drain.Timeout.Value()
	if timeout <= 0 || r.Action != v1alpha1.ActionDrain || r.StartedAt == nil {
		return time.Time{}, 0
	}
	return attemptStart(r, status, now).Add(timeout), timeout
}

// attemptStart returns when a request's present attempt began. An attempt ends when the node is empty, so if it
// was when it was last looked at, or if that is not known, the next attempt begins now at the earliest.
func attemptStart(r *v1alpha1.DrainRequest, status *v1alpha1.NodeDrainStatus, now time.Time) time.Time {
	// Stored times are cut to the second, and no timeout may be short of that.
	start := r.StartedAt.Add(time.Second)
	if c := meta.FindStatusCondition(status.Conditions, v1alpha1.DrainedCondition); c != nil && c.Status != metav1.ConditionTrue {
		return instant.Later(start, c.LastTransitionTime.Add(time.Second))
	}
	return instant.Later(start, now)
}
