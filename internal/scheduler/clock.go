package scheduler

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/internal/instant"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

// clock is the present time of one decision. It notes the first time at which an answer it gave would differ.
type clock struct{ now, next time.Time }

func (c *clock) wakeAt(t time.Time) {
	if t.After(c.now) {
		c.next = instant.Earlier(c.next, t)
	}
}

// passed reports whether t has come.
func (c *clock) passed(t time.Time) bool {
	c.wakeAt(t)
	return !t.After(c.now)
}

// overridden reports whether an object's holds are lifted.
func (c *clock) overridden(object metav1.Object) bool {
	until, overridden := policy.OverriddenUntil(object, c.now)
	c.wakeAt(until)
	return overridden
}

// micro returns the present as a step stores it. That is rounded up, so that no earlier result passes for a later one.
func (c *clock) micro() metav1.MicroTime {
	return metav1.NewMicroTime(c.now.Add(time.Microsecond - 1).Truncate(time.Microsecond))
}

// stamp returns the present as the API stores it.
func (c *clock) stamp() metav1.Time { return metav1.NewTime(c.now).Rfc3339Copy() }
