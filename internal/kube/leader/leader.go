// Package leader names the present leader's term, and keeps a process whose lease has passed from
// writing. Leader election alone does neither: a frozen leader that wakes runs on for several seconds.
package leader

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// LeaseDuration is how long other replicas wait for a silent leader.
	LeaseDuration = 15 * time.Second
	// RenewDeadline is how long a leader tries to renew its lease before it exits.
	RenewDeadline = 10 * time.Second
	// writeWindow is how long after a renewal a write may start. The rest of the lease is for it to arrive.
	writeWindow = 12 * time.Second
)

// ErrNotLeader is the error of a write by a process that does not hold a current lease.
var ErrNotLeader = errors.New("this replica does not hold a current leader lease")

// Election is this process's part in the election.
type Election struct {
	identity string
	clock    clock.PassiveClock
	// lock is nil in a process that leads without an election.
	lock  resourcelock.Interface
	lease types.NamespacedName

	mu      sync.Mutex
	term    string
	renewed time.Time
}

// Sole returns the Election of a process that is the leader without one.
func Sole() *Election {
	identity := newIdentity()
	return &Election{identity: identity, term: term(identity, 0), clock: clock.RealClock{}}
}

// New returns an Election for a Lease.
func New(config *rest.Config, lease types.NamespacedName) (*Election, error) {
	identity := newIdentity()
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, lease.Namespace, lease.Name,
		resourcelock.ResourceLockConfig{Identity: identity}, config, RenewDeadline)
	if err != nil {
		return nil, fmt.Errorf("setting up the lock on Lease %s: %w", lease, err)
	}
	return &Election{identity: identity, clock: clock.RealClock{}, lock: lock, lease: lease}, nil
}

// newIdentity differs between two runs in one pod, so that the second does not vouch for the first's view.
func newIdentity() string {
	host, err := os.Hostname()
	if err != nil {
		host = "drydock"
	}
	return host + "-" + rand.String(8)
}

func term(holder string, transitions int) string { return fmt.Sprintf("%s_%d", holder, transitions) }

// Lock returns the lock to hand to the manager, or nil where there is no election.
func (e *Election) Lock() resourcelock.Interface {
	if e.lock == nil {
		return nil
	}
	return &notingLock{Interface: e.lock, election: e}
}

// Term returns the term in which this process leads, or last did.
func (e *Election) Term() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.term
}

// CurrentTerm returns the term of whichever replica holds an unexpired lease, or "".
func (e *Election) CurrentTerm(ctx context.Context, live client.Reader) (string, error) {
	if e.lock == nil {
		return e.Term(), nil
	}
	lease := &coordinationv1.Lease{}
	if err := live.Get(ctx, e.lease, lease); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	return termOf(lease.Spec, e.clock.Now()), nil
}

func termOf(lease coordinationv1.LeaseSpec, now time.Time) string {
	holder, duration := ptr.Deref(lease.HolderIdentity, ""), time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0))*time.Second
	if holder == "" || lease.RenewTime == nil || !now.Before(lease.RenewTime.Add(duration)) {
		return ""
	}
	return term(holder, int(ptr.Deref(lease.LeaseTransitions, 0)))
}

// Fence wraps a transport so that it sends writes only while this process's lease is current.
func (e *Election) Fence(next http.RoundTripper) http.RoundTripper {
	if e.lock == nil {
		return next
	}
	return &fence{next: next, election: e}
}

func (e *Election) leads() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return !e.renewed.IsZero() && e.clock.Since(e.renewed) < writeWindow
}

type fence struct {
	next     http.RoundTripper
	election *Election
}

func (f *fence) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet || f.election.leads() {
		return f.next.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close() // A RoundTripper must, and the request has failed either way.
	}
	return nil, ErrNotLeader
}

// notingLock notes each time that the lease is taken or renewed.
type notingLock struct {
	resourcelock.Interface
	election *Election
}

func (l *notingLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.note(ctx, record, l.Interface.Create)
}

func (l *notingLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.note(ctx, record, l.Interface.Update)
}

func (l *notingLock) note(ctx context.Context, record resourcelock.LeaderElectionRecord, write func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	e := l.election
	// Others count the lease from when they see the write, which is no earlier than this.
	sent := e.clock.Now()
	if err := write(ctx, record); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.renewed = time.Time{}
	if record.HolderIdentity == e.identity {
		e.term, e.renewed = term(e.identity, record.LeaderTransitions), sent
	}
	return nil
}
