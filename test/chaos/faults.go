package chaos

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// lull is how long a fault waits for drydock to be in the middle of something.
const lull = 10 * time.Second

func processFaults(d dice) []step {
	delay := func() time.Duration { return time.Duration(d.IntN(100)) * time.Millisecond }
	return d.spread(
		step{what: "kill the leader", do: strikeLeader(delay(), (*lab.Replica).Kill)},
		step{what: "stop the leader, which hands over", do: strikeLeader(delay(), (*lab.Replica).Stop)},
		step{what: "freeze the leader until another leads", do: strikeLeader(delay(), nil)},
	)
}

// strikeLeader ends the leader, or without a way to do so freezes it, and returns when there is a new one.
func strikeLeader(delay time.Duration, end func(*lab.Replica)) action {
	return func(ctx context.Context, s *scenario) error {
		leader, err := Leader(ctx, s.Drydock.Replicas...)
		if err != nil {
			return err
		}
		s.awaitDrainWrite(ctx)
		sleep(ctx, delay)
		s.say("  the leader is struck")
		s.clock.setSlow(true)
		defer s.clock.setSlow(false)
		if end != nil {
			end(leader)
			return awaitLeader(ctx, s.Drydock.Replicas...)
		}
		others := slices.DeleteFunc(slices.Clone(s.Drydock.Replicas), func(r *lab.Replica) bool { return r == leader })
		if err = leader.Freeze(); err == nil {
			err = awaitLeader(ctx, others...)
			// The new leader gets time to move on from what the old one knows.
			sleep(ctx, 2*time.Second)
		}
		return errors.Join(err, leader.Thaw())
	}
}

// awaitDrainWrite returns as drydock sends its next write of a Node, a pod or a NodeDrain, or after a lull.
func (s *scenario) awaitDrainWrite(ctx context.Context) {
	ctx, wrote := context.WithTimeout(ctx, lull)
	defer wrote()
	fault := proxy.Fault{Match: proxy.Match{UserAgent: "drydock", Writes: true}, Before: func(proxy.Request) { wrote() }}
	defer s.cluster.Proxy.Inject(fault)()
	fault.Resource = "nodedrains"
	defer s.Drydock.Proxy.Inject(fault)()
	<-ctx.Done()
}

func awaitLeader(ctx context.Context, replicas ...*lab.Replica) error {
	return lab.Until(ctx, "a new leader", func(ctx context.Context) error {
		_, err := Leader(ctx, replicas...)
		return err
	})
}

func apiFaults(d dice, restarts bool) []step {
	steps := []step{{what: "rotate the kubeconfig", do: func(ctx context.Context, s *scenario) error { return s.cluster.RotateCredentials(ctx) }}}
	for _, server := range []apiServer{management, workload} {
		outage, name := d.between(2, 5), "the "+string(server)+" API server"
		if !restarts {
			steps = append(steps, step{what: name + " is down", do: server.down(outage)})
		}
		steps = append(steps,
			step{what: name + " is slow", do: server.suffers(d.between(4, 8), proxy.Fault{Latency: time.Duration(200+d.IntN(600)) * time.Millisecond})},
			step{what: name + " answers 429 and 500", do: server.suffers(d.between(4, 8),
				proxy.Fault{Status: http.StatusTooManyRequests, Share: 0.2, Seed: d.Uint64()},
				proxy.Fault{Status: http.StatusInternalServerError, Share: 0.3, Seed: d.Uint64()})},
			step{what: name + " cuts its watches", do: server.cutWatches},
		)
	}
	return d.spread(steps...)
}

// apiServer is an API server as one scenario's drydock sees it.
type apiServer string

const (
	management apiServer = "management"
	workload   apiServer = "workload"
)

func (a apiServer) proxy(s *scenario) *proxy.Proxy {
	if a == management {
		return s.Drydock.Proxy
	}
	return s.cluster.Proxy
}

func (a apiServer) down(length time.Duration) action {
	return func(ctx context.Context, s *scenario) error {
		a.proxy(s).Close()
		sleep(ctx, length)
		return a.proxy(s).Open()
	}
}

func (a apiServer) suffers(length time.Duration, faults ...proxy.Fault) action {
	return func(ctx context.Context, s *scenario) error {
		lifts := make([]func(), len(faults))
		for i, fault := range faults {
			lifts[i] = a.proxy(s).Inject(fault)
		}
		sleep(ctx, length)
		for _, lift := range lifts {
			lift()
		}
		return nil
	}
}

func (a apiServer) cutWatches(_ context.Context, s *scenario) error {
	a.proxy(s).CutWatches(proxy.Match{})
	return nil
}

func handDeletions(d dice) []step {
	drains := step{what: "delete the NodeDrains", do: func(ctx context.Context, s *scenario) error {
		s.awaitDrainWrite(ctx)
		return s.Client.DeleteAllOf(ctx, &v1alpha1.NodeDrain{}, client.InNamespace(s.Namespace))
	}}
	return d.spread(drains, drains, drains, step{what: "delete the ClusterMaintenance", do: func(ctx context.Context, s *scenario) error {
		return s.Client.DeleteAllOf(ctx, &v1alpha1.ClusterMaintenance{}, client.InNamespace(s.Namespace))
	}})
}

// supervise starts each replica again when it has ended, as a kubelet would, until stop is called.
func supervise(ctx context.Context, replicas []*lab.Replica) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, r := range replicas {
		running.Go(func() {
			for sleep(ctx, time.Second); ctx.Err() == nil; sleep(ctx, time.Second) {
				if r.PID() == 0 {
					_ = r.Start(ctx) // It fails while the API server is down, and is tried again.
				}
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}
