package notify

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

const (
	minBackoff = time.Second
	maxBackoff = 5 * time.Minute
	// shortBackoff is for a faulty setup, because Secrets are not watched and trying costs the receiver
	// nothing, and for a deleted maintenance, whose time is limited.
	shortBackoff = 15 * time.Second
	// maxRound bounds how many events a crash makes drydock repeat.
	maxRound = 50
	// remembered is how long an event is known as delivered, which must outlast the lag of a cache.
	remembered = 10 * time.Minute
)

// Target is a receiver: that of a NodeMaintenance, or else that of a policy for one of its clusters.
type Target struct {
	Maintenance     types.NamespacedName
	Policy, Cluster types.NamespacedName
	v1alpha1.Callback
}

// owner returns the object that has the callback.
func (t Target) owner() types.NamespacedName { return cmp.Or(t.Maintenance, t.Policy) }

// State is how delivery to a target stands.
type State struct {
	// Checked is whether the target has been tried, or found in order, since drydock started.
	Checked bool
	// Failure is that of the last attempt, or nil.
	Failure *Failure
	// RetryAt is when Sync should be called again, if Failure is set.
	RetryAt time.Time
}

// Dispatcher delivers outboxes in the background, each owner's apart from the others'. An owner is the
// maintenance or policy that has the callback.
type Dispatcher struct {
	secrets client.Reader
	sender  *sender
	clock   clock.PassiveClock
	changed func(types.NamespacedName)

	mu    sync.Mutex
	lines map[types.NamespacedName]*line
}

// line is the delivery to one target.
type line struct {
	State
	target    Target
	since     time.Time
	delivered map[string]time.Time
	// queue is what may be sent, and sending the id of the event that is on its way.
	queue   state.Outbox
	sending string
	triedAt time.Time
	// hurried is the last event that has cut the back-off short.
	hurried string
	// stop is set while a round runs.
	stop context.CancelFunc
}

// NewDispatcher returns a Dispatcher that calls changed, which must not block, after each attempt.
func NewDispatcher(secrets client.Reader, hosts *Hosts, clock clock.PassiveClock, changed func(types.NamespacedName)) *Dispatcher {
	return &Dispatcher{secrets: secrets, sender: newSender(hosts), clock: clock, changed: changed, lines: map[types.NamespacedName]*line{}}
}

// Undelivered returns an outbox without the events that have been delivered.
func (d *Dispatcher) Undelivered(owner types.NamespacedName, outbox state.Outbox) state.Outbox {
	d.mu.Lock()
	defer d.mu.Unlock()
	if l := d.lines[owner]; l != nil {
		return l.undelivered(outbox)
	}
	return outbox
}

func (l *line) undelivered(outbox state.Outbox) state.Outbox {
	return slices.DeleteFunc(slices.Clone(outbox), func(e state.CallbackEvent) bool { return !l.delivered[e.ID].IsZero() })
}

// Withhold keeps events from being sent until a Sync has them again, and breaks off a request that has begun.
func (d *Dispatcher) Withhold(owner types.NamespacedName, events state.Outbox) {
	d.mu.Lock()
	defer d.mu.Unlock()
	l := d.lines[owner]
	if l == nil {
		return
	}
	kept := l.queue.Without(events)
	if len(l.queue) > 0 && (len(kept) == 0 || kept[0].ID != l.queue[0].ID) {
		l.RetryAt = time.Time{} // The back-off was the first event's.
	}
	l.queue = kept
	if l.sending != "" && slices.ContainsFunc(events, func(e state.CallbackEvent) bool { return e.ID == l.sending }) {
		l.stop()
	}
}

// Sync starts an attempt at stored events if one is due, and does not wait for it. A new target is checked
// even with nothing to send, so that a mistake shows before it matters. urgent keeps the back-off short.
func (d *Dispatcher) Sync(ctx context.Context, target Target, outbox state.Outbox, urgent bool) State {
	d.mu.Lock()
	defer d.mu.Unlock()
	now, l := d.clock.Now(), d.lines[target.owner()]
	if l == nil || l.target != target {
		d.forget(target.owner())
		l = &line{target: target, since: now, delivered: map[string]time.Time{}}
		d.lines[target.owner()] = l
	}
	maps.DeleteFunc(l.delivered, func(_ string, at time.Time) bool { return now.Sub(at) > remembered })
	l.queue = l.undelivered(outbox)
	if soon := l.triedAt.Add(shortBackoff); urgent && l.RetryAt.After(soon) {
		l.RetryAt = soon
	}
	// News of more than one node is tried at once whatever the back-off, since someone may be waiting for it.
	if last := len(l.queue) - 1; l.stop == nil && last >= 0 && l.queue[last].Node == "" && l.queue[last].ID != l.hurried {
		l.hurried, l.RetryAt = l.queue[last].ID, time.Time{}
	}
	if l.stop == nil && (!l.Checked || l.Failure != nil || len(l.queue) > 0) && !now.Before(l.RetryAt) {
		ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
		go d.run(ctx, l)
	}
	return l.State
}

// Forget stops delivery for an owner until the next Sync.
func (d *Dispatcher) Forget(owner types.NamespacedName) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.forget(owner)
}

// Keep stops delivery for all but the given owners.
func (d *Dispatcher) Keep(owners ...types.NamespacedName) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for owner := range d.lines {
		if !slices.Contains(owners, owner) {
			d.forget(owner)
		}
	}
}

func (d *Dispatcher) forget(owner types.NamespacedName) {
	if l := d.lines[owner]; l != nil && l.stop != nil {
		l.stop()
	}
	delete(d.lines, owner)
}

// run is one round of attempts.
func (d *Dispatcher) run(ctx context.Context, l *line) {
	failure := d.attempt(ctx, l)
	defer d.changed(l.target.owner())
	d.mu.Lock()
	defer d.mu.Unlock()
	brokenOff := ctx.Err() != nil
	l.stop()
	l.stop, l.sending = nil, ""
	if brokenOff {
		return // That says nothing about the receiver.
	}
	if failure != nil && (l.Failure == nil || *l.Failure != *failure) {
		ctrl.LoggerFrom(ctx).Info("Callbacks cannot be delivered, and will be tried again", "reason", failure.Reason, "cause", failure.Message)
	}
	l.State, l.triedAt = State{Checked: true, Failure: failure}, d.clock.Now()
	if failure == nil {
		return
	}
	since := l.since
	if len(l.queue) > 0 {
		since = l.queue[0].At.Time
	}
	l.RetryAt = l.triedAt.Add(backoff(l.triedAt.Sub(since), failure))
}

// attempt sends events in order until one fails. It takes each from the queue as that is by then.
func (d *Dispatcher) attempt(ctx context.Context, l *line) *Failure {
	if failure := d.sender.check(ctx, l.target.URL); failure != nil {
		return failure
	}
	key, failure := signingKey(ctx, d.secrets, l.target)
	if failure != nil {
		return failure
	}
	for range maxRound {
		e, ok := d.begin(l)
		if !ok {
			break
		}
		if failure := d.sender.send(ctx, l.target, key, e); failure != nil {
			return failure
		}
		d.accepted(l, e)
		ctrl.LoggerFrom(ctx).Info("Callback delivered", "type", e.Type, "Node", e.Node, "id", e.ID)
	}
	return nil
}

// begin returns the next event to send, if there is one.
func (d *Dispatcher) begin(l *line) (state.CallbackEvent, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(l.queue) == 0 {
		return state.CallbackEvent{}, false
	}
	l.sending = l.queue[0].ID
	return l.queue[0], true
}

func (d *Dispatcher) accepted(l *line, e state.CallbackEvent) {
	d.mu.Lock()
	defer d.mu.Unlock()
	l.sending, l.delivered[e.ID] = "", d.clock.Now()
	l.queue = l.undelivered(l.queue)
}

// backoff grows with how long an event has been owed. That is stored with it, so the back-off carries
// on across restarts without a write for each attempt.
func backoff(owed time.Duration, failure *Failure) time.Duration {
	limit := maxBackoff
	if failure.Reason != v1alpha1.DeliveryFailedReason {
		limit = shortBackoff
	}
	return min(max(owed/2, minBackoff), limit)
}
