package drain

import "time"

const (
	// patience is how long something that usually clears by itself may last before it is reported as slow.
	patience = 30 * time.Second
	// watchLag is how long the watches and Kubernetes' controllers get to catch up with a change.
	watchLag = 5 * time.Second
	// usualStop is how long a pod may take to stop before it is named, or given up on if its kubelet is dead.
	usualStop = 3 * time.Second
	// retryInterval is the pause between two requests for a pod that is blocked.
	retryInterval = 31 * time.Second
)

// clock is the present time of one decision. It notes the first time at which an answer it gave would differ.
type clock struct {
	now, wake time.Time
}

func (c *clock) reached(t time.Time) bool {
	if !c.now.Before(t) {
		return true
	}
	if c.wake.IsZero() || t.Before(c.wake) {
		c.wake = t
	}
	return false
}

// passed is reached, for a time that is zero if it never comes.
func (c *clock) passed(t time.Time) bool { return !t.IsZero() && c.reached(t) }

func (c *clock) severity(slow, persistent time.Time) Severity {
	switch {
	case c.reached(persistent):
		return Persistent
	case c.reached(slow):
		return Slow
	default:
		return Transient
	}
}

func (c *clock) persistentFrom(t time.Time) Severity { return c.severity(t, t) }
