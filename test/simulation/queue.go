package simulation

import (
	"maps"
	"slices"
	"time"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/capi-drydock/drydock/internal/scheduler/desired"
)

// retryAfter is when a reconcile that has failed is tried again.
const retryAfter = time.Second

// controller is a reconciler and its queue. Nothing is reconciled without an event or a requeue, so a wake-up that
// drydock forgets shows as work that never ends.
type controller struct {
	reconcile func(name string) (ctrl.Result, error)
	// due is when each object is next reconciled.
	due map[string]time.Time
}

func newController(reconcile func(name string) (ctrl.Result, error)) *controller {
	return &controller{reconcile: reconcile, due: map[string]time.Time{}}
}

func (c *controller) add(name string) { c.addAfter(name, 0) }

func (c *controller) addAfter(name string, wait time.Duration) {
	if at := time.Now().Add(wait); c.due[name].IsZero() || at.Before(c.due[name]) {
		c.due[name] = at
	}
}

// ready returns the objects that are due, sorted.
func (c *controller) ready() []string {
	if len(c.due) == 0 {
		return nil
	}
	now := time.Now()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.due)), func(name string) bool { return c.due[name].After(now) })
}

func (c *controller) run(name string) {
	delete(c.due, name)
	switch result, err := c.reconcile(name); {
	case err != nil:
		c.addAfter(name, retryAfter)
	case result.RequeueAfter > 0:
		c.addAfter(name, result.RequeueAfter)
	}
}

// desiredQueue gives a controller the changes of the desired state.
type desiredQueue struct {
	workqueue.TypedRateLimitingInterface[desired.Key]
	controller *controller
}

func (q desiredQueue) Add(key desired.Key) { q.controller.add(key.Name) }
