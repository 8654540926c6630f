package chaos

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/chaos/check"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

const (
	// stepSoak is the soak between two steps. A check fails for longer, so that a step on an old result stands out.
	stepSoak = 3 * time.Second
	flaps    = 3

	rebootTime = 2 * time.Second
	// rebootAgain is when a node is rebooted once more. A reboot does not count if no leader has seen the boot before it.
	rebootAgain = 10 * time.Second
)

func lampCheck(cluster *lab.Cluster) v1alpha1.Check {
	return v1alpha1.Check{Name: check.Lamp, Objects: &v1alpha1.ObjectsCheck{
		APIVersion: "v1", Kind: "ConfigMap", Namespace: cluster.Namespace, Name: check.Lamp, Expression: check.LampExpression,
	}}
}

func lamp(cluster *lab.Cluster, lit bool) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: cluster.Meta(check.Lamp), Data: map[string]string{check.LampKey: strconv.FormatBool(lit)}}
}

func setLamp(cluster *lab.Cluster, lit bool) action {
	return func(ctx context.Context, _ *scenario) error { return cluster.Client.Update(ctx, lamp(cluster, lit)) }
}

// flicker has the check fail from within a drain until well after it. The last result that passed is then older
// than the step's end.
func flicker(d dice) action {
	var dark, lit [flaps]time.Duration
	for i := range flaps {
		dark[i], lit[i] = stepSoak+check.Skew+d.between(2, 8), stepSoak+d.between(5, 30)
	}
	return func(ctx context.Context, s *scenario) error {
		for i := range flaps {
			running, err := s.awaitDrain(ctx, func(d v1alpha1.NodeDrain) bool { return d.Spec.Action == v1alpha1.ActionDrain && !d.IsDrained() })
			if err != nil {
				return err
			}
			if err := s.take(ctx, "the check fails, in the drain of "+running.Spec.NodeName, setLamp(s.cluster, false)); err != nil {
				return err
			}
			s.awaitEnd(ctx, running, lull)
			sleep(ctx, dark[i])
			if err := s.take(ctx, "the check passes", setLamp(s.cluster, true)); err != nil {
				return err
			}
			sleep(ctx, lit[i])
		}
		return nil
	}
}

// reboot reboots the drained nodes of the simulated lab.
func reboot(ctx context.Context, s *scenario) error {
	return s.eachDrained(ctx, func(node string) error {
		return s.take(ctx, "reboot "+node, func(ctx context.Context, s *scenario) error {
			// A host takes a moment to go down.
			sleep(ctx, check.Skew)
			err := s.cluster.SetNode(ctx, node, kubelet.Unreachable)
			sleep(ctx, rebootTime)
			return errors.Join(client.IgnoreNotFound(err), client.IgnoreNotFound(kubelet.Boot(ctx, s.cluster.Client, node)))
		})
	})
}

// eachDrained stands in for the receiver of the first maintenance's callback node.drained, until do fails or ctx ends.
func (s *scenario) eachDrained(ctx context.Context, do func(node string) error) error {
	last := map[string]time.Time{}
	for {
		drained, err := s.awaitDrain(ctx, func(d v1alpha1.NodeDrain) bool {
			return d.IsDrained() && d.Spec.Request(v1alpha1.RequestNodeMaintenance, "first") != nil && time.Since(last[d.Spec.NodeName]) > rebootAgain
		})
		if err != nil {
			return err
		}
		if err := do(drained.Spec.NodeName); err != nil {
			return err
		}
		last[drained.Spec.NodeName] = time.Now()
	}
}

// awaitDrain returns such a NodeDrain of the cluster. It fails only when ctx ends.
func (s *scenario) awaitDrain(ctx context.Context, is func(v1alpha1.NodeDrain) bool) (*v1alpha1.NodeDrain, error) {
	for ; ctx.Err() == nil; sleep(ctx, 500*time.Millisecond) {
		drains := &v1alpha1.NodeDrainList{}
		if s.Client.List(ctx, drains, client.InNamespace(s.Namespace), client.MatchingFields{"spec.clusterName": s.cluster.Name}) != nil {
			continue // The API server is restarting.
		}
		if i := slices.IndexFunc(drains.Items, is); i >= 0 {
			return &drains.Items[i], nil
		}
	}
	return nil, ctx.Err()
}

// awaitEnd returns when a drain is over, or is taken to be blocked.
func (s *scenario) awaitEnd(ctx context.Context, d *v1alpha1.NodeDrain, patience time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ctx.Err() == nil && s.Client.Get(ctx, client.ObjectKeyFromObject(d), d) == nil && d.Spec.Action == v1alpha1.ActionDrain && !d.IsDrained() {
		sleep(ctx, 500*time.Millisecond)
	}
}

// accompany starts the plan's companions.
func (s *scenario) accompany(ctx context.Context) (stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	errs := make([]error, len(s.companions))
	var running sync.WaitGroup
	for i, companion := range s.companions {
		running.Go(func() {
			if err := companion(ctx, s); ctx.Err() == nil {
				errs[i] = err
			}
		})
	}
	return func() error {
		cancel()
		running.Wait()
		return errors.Join(errs...)
	}
}
