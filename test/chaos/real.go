package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/chaos/check"
	"github.com/capi-drydock/drydock/test/lab"
)

// RealGroup is the one group of workers that RunReal wants. It needs three.
const RealGroup = "worker"

// unnoticed is how long kube-controller-manager takes a silent node for Ready.
const unnoticed = 50 * time.Second

// RunReal plays a seed on a settled cluster of the real lab, whose applications are the caller's: a rolling reboot
// and a rollout, while workers lose their power and drydock's leader is killed.
func RunReal(ctx context.Context, cluster *lab.Cluster, seed uint64) Result {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	start, result := time.Now(), Result{Seed: seed}
	s := &scenario{Scenario: cluster.Scenario, seed: seed, plan: newRealPlan(seed), cluster: cluster, members: []member{{Cluster: cluster}}, restarts: &restarts{}}
	s.say("seed %d: %+v", seed, s.limits)
	if result.Err = s.adopt(ctx); result.Err == nil {
		result.Err = s.play(ctx, func() error { return nil })
	}
	result.Took = time.Since(start)
	s.conclude(ctx, &result)
	return result
}

// adopt leaves a cluster that exists managed, recorded and at rest.
func (s *scenario) adopt(ctx context.Context) (err error) {
	nodes, err := s.cluster.NodeNames(ctx, controlPlane)
	for _, node := range nodes {
		// kubeadm has set it.
		err = errors.Join(err, s.cluster.UpdateNode(ctx, node, check.Exclusion.Claim))
	}
	for _, policy := range s.policies() {
		err = errors.Join(err, s.Client.Create(ctx, policy))
	}
	if err != nil {
		return err
	}
	if s.members[0].recorder, err = Record(ctx, s.cluster); err != nil {
		return err
	}
	return s.awaitRest(ctx)
}

// newRealPlan times its faults from the drains, because real machines are not punctual. The maintenance and the
// rollout each get one power cut and one dead leader.
func newRealPlan(seed uint64) plan {
	d, power := dice{Rand: rand.New(rand.NewPCG(seed, 2)), storm: 10 * time.Second}, &powerSwitches{}
	// One cut hits the node that drains and the other a bystander. One is over before Kubernetes notices it.
	hitsDrain, noticed := d.IntN(2) == 0, d.IntN(2) == 0
	var cuts, kills []cued
	for _, kind := range []v1alpha1.RequestKind{v1alpha1.RequestNodeMaintenance, v1alpha1.RequestMachine} {
		dark := d.between(30, 100)
		if noticed {
			dark += unnoticed
		}
		var draining string
		cuts = append(cuts, cued{
			cue:  drainFor(kind, d.between(0, 20), &draining),
			what: fmt.Sprintf("a power cut of %s in the drain for a %s; it hits that node: %t", dark, kind, hitsDrain),
			do:   power.cut(&draining, hitsDrain, d.Int(), dark),
		})
		kills = append(kills, cued{cue: drainFor(kind, d.between(0, 50), new(string)), what: "kill the leader", do: killLeaderPod})
		hitsDrain, noticed = !hitsDrain, !noticed
	}
	return plan{
		limits: check.Limits{MaxDraining: 1, MaxUnavailable: 2, Patience: time.Minute},
		tracks: [][]step{
			{{what: "reboot two workers in turn", do: maintainForReboot(d.Int())}, {at: d.between(50, 100), what: "roll the workers", do: roll(RealGroup)}},
		},
		cued:       [][]cued{cuts, kills},
		companions: []action{power.rebootDrained(d.between(10, 50))},
	}
}

func maintainForReboot(spared int) action {
	return func(ctx context.Context, s *scenario) error {
		nodes, err := s.cluster.NodeNames(ctx, RealGroup)
		if err != nil {
			return err
		}
		i := spared % len(nodes)
		return s.maintain(ctx, "first", v1alpha1.NodeMaintenanceSpec{
			Stage: v1alpha1.StageDrain, NodeNames: slices.Delete(nodes, i, i+1), MaxUnavailable: new(intstr.FromInt32(1)), DoneWhen: v1alpha1.DoneWhenRebooted,
		})
	}
}

// drainFor returns a delay after a kind of request has been granted a drain, and notes the node.
func drainFor(kind v1alpha1.RequestKind, delay time.Duration, node *string) action {
	return func(ctx context.Context, s *scenario) error {
		drain, err := s.awaitDrain(ctx, func(d v1alpha1.NodeDrain) bool {
			return slices.ContainsFunc(d.Spec.Requests, func(r v1alpha1.DrainRequest) bool { return r.Kind == kind && r.Action == v1alpha1.ActionDrain })
		})
		if err != nil {
			return fmt.Errorf("waiting for the drain for a %s: %w", kind, err)
		}
		*node = drain.Spec.NodeName
		sleep(ctx, delay)
		return nil
	}
}

func killLeaderPod(ctx context.Context, s *scenario) error { return s.Drydock.KillLeader(ctx) }

// powerSwitches has one lock for each node, so that a reboot does not end a power cut.
type powerSwitches struct{ locks sync.Map }

func (p *powerSwitches) of(node string) *sync.Mutex {
	lock, _ := p.locks.LoadOrStore(node, &sync.Mutex{})
	return lock.(*sync.Mutex)
}

// cut takes the power from the node that drains, or else from another that is in service.
func (p *powerSwitches) cut(draining *string, hitsDrain bool, pick int, dark time.Duration) action {
	return func(ctx context.Context, s *scenario) error {
		victim := *draining
		if !hitsDrain {
			nodes, err := s.cluster.Nodes(ctx, RealGroup)
			nodes = slices.DeleteFunc(nodes, func(n corev1.Node) bool { return n.Name == victim || n.Spec.Unschedulable || !util.IsNodeReady(&n) })
			if len(nodes) == 0 {
				return errors.Join(err, errors.New("no other worker is in service"))
			}
			victim = nodes[pick%len(nodes)].Name
		}
		p.of(victim).Lock()
		defer p.of(victim).Unlock()
		return s.powerCycle(ctx, victim, dark)
	}
}

// rebootDrained reboots each drained node, unless it is in a power cut.
func (p *powerSwitches) rebootDrained(dark time.Duration) action {
	return func(ctx context.Context, s *scenario) error {
		return s.eachDrained(ctx, func(node string) error {
			if !p.of(node).TryLock() {
				return nil
			}
			defer p.of(node).Unlock()
			return s.take(ctx, "reboot "+node, func(ctx context.Context, s *scenario) error {
				sleep(ctx, check.Skew)
				return s.powerCycle(ctx, node, dark)
			})
		})
	}
}

// powerCycle returns when a node is Ready again, or has been destroyed meanwhile.
func (s *scenario) powerCycle(ctx context.Context, name string, dark time.Duration) error {
	before, err := s.cluster.Node(ctx, name)
	if err == nil {
		s.say("  %s loses its power", name)
		err = s.cluster.PowerOff(name)
	}
	if err == nil {
		sleep(ctx, dark)
		s.say("  %s has power again", name)
		err = s.cluster.PowerOn(name)
	}
	if client.IgnoreNotFound(err) != nil && !errors.Is(err, lab.ErrNoMachine) {
		return err
	} else if err != nil {
		s.say("  %s has been destroyed", name)
		return nil
	}
	return lab.Until(ctx, name+" to boot", func(ctx context.Context) error {
		node, err := s.cluster.Node(ctx, name)
		if err == nil && (node.Status.NodeInfo.BootID == before.Status.NodeInfo.BootID || !util.IsNodeReady(node)) {
			return errors.New("it is not Ready on a new boot")
		}
		return client.IgnoreNotFound(err)
	})
}
