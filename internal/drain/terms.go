package drain

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Terms are what the requests that have been granted Drain add up to: in each respect, the most cautious.
type Terms struct {
	// Options has no timeout or onTimeout: the times below stand for them.
	Options v1alpha1.DrainOptions
	// StartedAt is when the first request was granted.
	StartedAt *metav1.Time
	// ForMachine is whether a deleting Machine is among the requests.
	ForMachine bool
	// ForceAt is when every request has timed out into Force, and StopAt into GiveUp. Zero means never.
	ForceAt, StopAt time.Time

	// first is the request that times out first, at firstAt.
	first   v1alpha1.DrainRequest
	firstAt time.Time
}

// NewTerms merges the requests that have been granted Drain. Each gets its defaults first, so a Machine
// that is deleted during a maintenance takes no pod that the maintenance keeps.
func NewTerms(requests []v1alpha1.DrainRequest) Terms {
	var t Terms
	var last time.Time
	var unlimited bool
	granted, onTimeout := 0, map[v1alpha1.TimeoutAction]int{}
	for _, r := range requests {
		if r.Action != v1alpha1.ActionDrain {
			continue
		}
		granted++
		t.Options = MoreCautious(t.Options, WithDefaults(r.Drain, r.Kind == v1alpha1.RequestMachine))
		unlimited = unlimited || r.Drain.GracePeriod == ""
		if r.Kind == v1alpha1.RequestMachine {
			t.ForMachine = true
			if r.Drain.OnTimeout == v1alpha1.TimeoutGiveUp {
				r.Drain.OnTimeout = v1alpha1.TimeoutWait
			}
		}
		if r.StartedAt == nil {
			continue
		}
		if t.StartedAt == nil || r.StartedAt.Before(t.StartedAt) {
			t.StartedAt = r.StartedAt
		}
		if timeout, _ := r.Drain.Timeout.Value(); timeout > 0 {
			deadline := r.StartedAt.Add(timeout)
			onTimeout[r.Drain.OnTimeout]++
			last = later(last, deadline)
			if t.firstAt.IsZero() || deadline.Before(t.firstAt) {
				t.first, t.firstAt = r, deadline
			}
		}
	}
	t.Options.Timeout, t.Options.OnTimeout = "", ""
	if unlimited {
		t.Options.GracePeriod = ""
	}
	if onTimeout[v1alpha1.TimeoutForce] == granted {
		t.ForceAt = last
	}
	if onTimeout[v1alpha1.TimeoutGiveUp] == granted {
		t.StopAt = last
	}
	return t
}

// LoadBalancerDelay returns how long before the first eviction the node leaves load balancers, or 0.
func (t *Terms) LoadBalancerDelay() time.Duration {
	delay, _ := t.Options.LoadBalancerDelay.Value()
	return delay
}

// Surges reports whether single replicas get a replacement first.
func (t *Terms) Surges() bool { return t.Options.SingleReplicas == v1alpha1.SingleReplicasSurge }

// GaveUp reports whether every request has given up, so that nothing more may be sent.
func (t *Terms) GaveUp(now time.Time) bool { return !t.StopAt.IsZero() && !now.Before(t.StopAt) }

// timedOut returns the Blocker of a drain that has outlasted a timeout and is not being forced, or nil.
func (t *Terms) timedOut(c *clock) *Blocker {
	if !c.passed(t.firstAt) || c.passed(t.ForceAt) {
		return nil
	}
	message := fmt.Sprintf("the drain has outlasted the timeout of %s %s (%s)", t.first.Kind, t.first.Name, t.first.Drain.Timeout)
	switch {
	case c.passed(t.StopAt):
		return new(NodeBlocker(v1alpha1.BlockerTimedOut, Persistent, message+", and has given up", ""))
	case t.first.Drain.OnTimeout == v1alpha1.TimeoutForce:
		return new(NodeBlocker(v1alpha1.BlockerTimedOut, Persistent, message+", and goes on trying",
			"no pod is forced until every request for the node has timed out with onTimeout: Force"))
	default:
		return new(NodeBlocker(v1alpha1.BlockerTimedOut, Persistent, message+", and goes on trying", ""))
	}
}
