package drain

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Terms are what the requests that have been granted Drain add up to: in each respect, the most cautious.
type Terms struct {
	// Options has no timeout or onTimeout: Deadlines stand for them.
	Options v1alpha1.DrainOptions
	// StartedAt is when the first request was granted.
	StartedAt *metav1.Time
	// ForMachine is whether a deleting Machine is among the requests.
	ForMachine bool
}

// NewTerms merges the requests that have been granted Drain. Each gets its defaults first, so a Machine
// that is deleted during a maintenance takes no pod that the maintenance keeps.
func NewTerms(requests []v1alpha1.DrainRequest) Terms {
	var t Terms
	var unlimited bool
	for _, r := range requests {
		if r.Action != v1alpha1.ActionDrain {
			continue
		}
		t.Options = MoreCautious(t.Options, WithDefaults(r.Drain, r.Kind == v1alpha1.RequestMachine))
		unlimited = unlimited || r.Drain.GracePeriod == ""
		t.ForMachine = t.ForMachine || r.Kind == v1alpha1.RequestMachine
		if t.StartedAt == nil || r.StartedAt.Before(t.StartedAt) {
			t.StartedAt = r.StartedAt
		}
	}
	t.Options.Timeout, t.Options.OnTimeout = "", ""
	if unlimited {
		t.Options.GracePeriod = ""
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
