package workload

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
)

const (
	// A server that hangs leaves its watches open, so only a probe notices. These are Cluster API's own times.
	probeInterval = 10 * time.Second
	probeTimeout  = 5 * time.Second
	// maxProbeFailures in a row end a connection, and so have the kubeconfig read again. It may name another server.
	maxProbeFailures = 5

	// The pause between attempts to connect doubles from the first to the longest.
	firstReconnect   = time.Second
	longestReconnect = 25 * time.Second
)

// monitor keeps one cluster connected, and knows whether it answers.
type monitor struct {
	// connect returns a connection that has answered a probe, and that ends with ctx.
	connect func(ctx context.Context) (*Connection, error)
	changed func()
	stop    context.CancelFunc

	mu sync.Mutex
	// Either conn or err is set.
	conn *Connection
	err  error
}

func (m *monitor) current() (*Connection, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.conn, m.err
}

func (m *monitor) run(ctx context.Context) {
	for pause := firstReconnect; ctx.Err() == nil; {
		if m.session(ctx) {
			pause = firstReconnect
			continue
		}
		sleep(ctx, wait.Jitter(pause, 0.2))
		pause = min(2*pause, longestReconnect)
	}
}

// session connects, and then probes until the connection is lost. It reports whether there was one.
func (m *monitor) session(ctx context.Context) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := m.connect(ctx)
	if m.report(ctx, conn, err); err != nil {
		return false
	}
	// A fleet connects all at once. Discovery's jitter soon spreads its probes.
	pause := probeInterval
	for failures := 0; failures < maxProbeFailures && !apierrors.IsUnauthorized(err) && sleep(ctx, pause); {
		// Any request that was served is as good as a probe, and probes are most of what an idle fleet costs.
		if pause = probeInterval - conn.silentFor(); pause > 0 && failures == 0 {
			continue
		}
		pause = probeInterval
		if err = conn.probe(ctx); err == nil {
			failures = 0
		} else {
			failures++
		}
		m.report(ctx, conn, err)
	}
	return true
}

// report notes how an attempt to reach the cluster went. Most causes are only logged: they differ from one attempt to
// the next, and a status that quoted them would be written each time.
func (m *monitor) report(ctx context.Context, conn *Connection, cause error) {
	if ctx.Err() != nil {
		return
	}
	var err error
	if refusal := (*KubeconfigError)(nil); errors.As(cause, &refusal) {
		conn, err = nil, fmt.Errorf("%w: %w", ErrUnreachable, refusal)
	} else if cause != nil {
		conn, err = nil, ErrUnreachable
	}
	m.mu.Lock()
	same := conn == m.conn && (err == nil || err.Error() == m.err.Error())
	m.conn, m.err = conn, err
	m.mu.Unlock()
	if same {
		if cause != nil {
			klog.FromContext(ctx).V(2).Info("The API server still cannot be reached", "cause", cause.Error())
		}
		return
	}
	if cause != nil {
		klog.FromContext(ctx).Error(cause, "The API server cannot be reached")
	}
	m.changed()
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
