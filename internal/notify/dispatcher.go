package notify

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

const (
	minBackoff = time.Second
	maxBackoff = 5 * time.Minute
	// maxSetupBackoff is shorter because Secrets are not watched, and trying costs the receiver nothing.
	maxSetupBackoff = 15 * time.Second
	// maxRound bounds how many events a crash makes drydock repeat.
	maxRound = 50
	// remembered is how long an event is known as delivered, which must outlast the lag of a cache.
	remembered = 10 * time.Minute
)

// Target is one maintenance's receiver.
type Target struct {
	Maintenance types.NamespacedName
	v1alpha1.Callback
}

// State is how delivery to a target stands.
type State struct {
	// Checked is whether the target has been tried, or found in order, since drydock started.
	Checked bool
	// Failure is that of the last attempt, or nil.
	Failure *Failure
	// RetryAt is when Sync should be called again, if Failure is set.
	RetryAt time.Time
}

// Dispatcher delivers outboxes in the background, each maintenance's apart from the others'.
type Dispatcher struct {
	secrets client.Reader
	sender  *sender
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
	// hurried is the last event that has cut the back-off short.
	hurried string
	// stop is set while a round runs.
	stop context.CancelFunc
}

// NewDispatcher returns a Dispatcher that calls changed, which must not block, after each attempt.
func NewDispatcher(secrets client.Reader, hosts *Hosts, changed func(types.NamespacedName)) *Dispatcher {
	return &Dispatcher{secrets: secrets, sender: newSender(hosts), changed: changed, lines: map[types.NamespacedName]*line{}}
}

// Undelivered returns an outbox without the events that have been delivered.
func (d *Dispatcher) Undelivered(maintenance types.NamespacedName, outbox Outbox) Outbox {
	d.mu.Lock()
	defer d.mu.Unlock()
	if l := d.lines[maintenance]; l != nil {
		return l.undelivered(outbox)
	}
	return outbox
}

func (l *line) undelivered(outbox Outbox) Outbox {
	return slices.DeleteFunc(slices.Clone(outbox), func(e Event) bool { return !l.delivered[e.ID].IsZero() })
}

// Sync starts an attempt at a stored outbox if one is due, and does not wait for it. A new target is
// checked even with nothing to send, so that a mistake shows before it matters.
func (d *Dispatcher) Sync(ctx context.Context, target Target, outbox Outbox) State {
	d.mu.Lock()
	defer d.mu.Unlock()
	l := d.lines[target.Maintenance]
	if l == nil || l.target != target {
		d.forget(target.Maintenance)
		l = &line{target: target, since: time.Now(), delivered: map[string]time.Time{}}
		d.lines[target.Maintenance] = l
	}
	maps.DeleteFunc(l.delivered, func(_ string, at time.Time) bool { return time.Since(at) > remembered })
	outbox = l.undelivered(outbox)
	// The end of a maintenance is tried at once whatever the back-off, since a deletion does not wait long.
	if last := len(outbox) - 1; l.stop == nil && last >= 0 && outbox[last].Node == "" && outbox[last].ID != l.hurried {
		l.hurried, l.RetryAt = outbox[last].ID, time.Time{}
	}
	if l.stop == nil && (!l.Checked || l.Failure != nil || len(outbox) > 0) && !time.Now().Before(l.RetryAt) {
		ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
		go d.run(ctx, l, outbox[:min(len(outbox), maxRound)])
	}
	return l.State
}

// Forget stops delivery for a maintenance until the next Sync.
func (d *Dispatcher) Forget(maintenance types.NamespacedName) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.forget(maintenance)
}

func (d *Dispatcher) forget(maintenance types.NamespacedName) {
	if l := d.lines[maintenance]; l != nil && l.stop != nil {
		l.stop()
	}
	delete(d.lines, maintenance)
}

func (d *Dispatcher) run(ctx context.Context, l *line, outbox Outbox) {
	sent, failure := d.attempt(ctx, l.target, outbox)
	now := time.Now()
	defer d.changed(l.target.Maintenance)
	d.mu.Lock()
	defer d.mu.Unlock()
	l.stop()
	l.stop, l.State = nil, State{Checked: true, Failure: failure}
	for _, e := range outbox[:sent] {
		l.delivered[e.ID] = now
	}
	if failure == nil {
		return
	}
	since := l.since
	if sent < len(outbox) {
		since = outbox[sent].At.Time
	}
	l.RetryAt = now.Add(backoff(now.Sub(since), failure))
}

// attempt sends events in order until one fails, and returns how many were accepted.
func (d *Dispatcher) attempt(ctx context.Context, t Target, outbox Outbox) (int, *Failure) {
	if failure := d.sender.check(ctx, t.URL); failure != nil {
		return 0, failure
	}
	key, failure := signingKey(ctx, d.secrets, t)
	if failure != nil {
		return 0, failure
	}
	for i, e := range outbox {
		if failure := d.sender.send(ctx, t, key, e); failure != nil {
			return i, failure
		}
	}
	return len(outbox), nil
}

// backoff grows with how long an event has been owed. That is stored with it, so the back-off carries
// on across restarts without a write for each attempt.
func backoff(owed time.Duration, failure *Failure) time.Duration {
	limit := maxBackoff
	if failure.Reason != v1alpha1.DeliveryFailedReason {
		limit = maxSetupBackoff
	}
	return min(max(owed/2, minBackoff), limit)
}
