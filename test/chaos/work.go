package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/chaos/check"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

const (
	controlPlane = lab.ControlPlane
	// deleted is the way of ending a maintenance that is not a stage.
	deleted v1alpha1.Stage = "deleted"
)

func upgrade(ctx context.Context, s *scenario) error { return s.cluster.Upgrade(ctx, lab.NextVersion) }

func roll(group string) action {
	return func(ctx context.Context, s *scenario) error { return s.cluster.ChangeTemplate(ctx, group) }
}

func scale(group string, replicas int32) action {
	return func(ctx context.Context, s *scenario) error { return s.cluster.Scale(ctx, group, replicas) }
}

func hold(on bool) action {
	return func(ctx context.Context, s *scenario) error {
		return s.cluster.Update(ctx, func(c *clusterv1.Cluster) {
			if delete(c.Annotations, v1alpha1.HoldAnnotation); on {
				metav1.SetMetaDataAnnotation(&c.ObjectMeta, v1alpha1.HoldAnnotation, "chaos")
			}
		})
	}
}

func (s *scenario) maintain(ctx context.Context, name string, spec v1alpha1.NodeMaintenanceSpec) error {
	spec.ClusterName = s.cluster.Name
	return client.IgnoreAlreadyExists(s.Client.Create(ctx, &v1alpha1.NodeMaintenance{ObjectMeta: s.Meta(name), Spec: spec}))
}

func maintainGroup(name, group string, maxDraining int, e ending, storm time.Duration) action {
	return func(ctx context.Context, s *scenario) error {
		spec := v1alpha1.NodeMaintenanceSpec{
			Stage: v1alpha1.StageDrain, MaxDraining: new(intstr.FromInt(maxDraining)),
			NodeSelector: v1alpha1.NewLabelSelector(metav1.LabelSelector{MatchLabels: map[string]string{lab.GroupLabel: group}}),
		}
		switch e {
		case rebooted:
			spec.DoneWhen = v1alpha1.DoneWhenRebooted
		case replacedFirst, replacedAfter:
			// The selector matches the replacements too, which must not be replaced in turn.
			spec.DoneWhen, spec.NewNodes = v1alpha1.DoneWhenReplaced, v1alpha1.NewNodesInclude
			if e == replacedAfter {
				spec.Replacement = v1alpha1.ReplaceAfter
			}
		case scheduled:
			spec.Schedule.From, spec.Schedule.Until = new(metav1.NewTime(time.Now().Add(storm/10))), new(metav1.NewTime(time.Now().Add(storm)))
		}
		return s.maintain(ctx, name, spec)
	}
}

func maintainNodes(name string, stage v1alpha1.Stage, picks ...int) action {
	return func(ctx context.Context, s *scenario) error {
		var nodes []string
		for _, pick := range picks {
			node, err := s.pickNode(ctx, pick)
			if err != nil {
				return err
			}
			nodes = append(nodes, node)
		}
		return s.maintain(ctx, name, v1alpha1.NodeMaintenanceSpec{Stage: stage, NodeNames: slices.Compact(nodes)})
	}
}

func maintainStubborn(ctx context.Context, s *scenario) error {
	pods, err := s.cluster.Pods(ctx, stubborn)
	if len(pods) == 0 {
		return errors.Join(err, errors.New("there is no stubborn pod"))
	}
	return s.maintain(ctx, stubborn, v1alpha1.NodeMaintenanceSpec{Stage: v1alpha1.StageDrain, NodeNames: []string{pods[0].Spec.NodeName}})
}

// forceStubborn edits the maintenance, because a second one that says Force would be overruled by the first.
func forceStubborn(ctx context.Context, s *scenario) error {
	return lab.Update(ctx, s.Client, &v1alpha1.NodeMaintenance{ObjectMeta: s.Meta(stubborn)}, func(m *v1alpha1.NodeMaintenance) {
		m.Spec.Drain = v1alpha1.DrainOptions{Timeout: "30s", OnTimeout: v1alpha1.TimeoutForce}
	})
}

func handBack(maintenance string) action {
	return func(ctx context.Context, s *scenario) error {
		drains := &v1alpha1.NodeDrainList{}
		errs := []error{s.Client.List(ctx, drains, client.InNamespace(s.Namespace))}
		for _, d := range drains.Items {
			if d.IsDrained() && d.Spec.Request(v1alpha1.RequestNodeMaintenance, maintenance) != nil {
				errs = append(errs, client.IgnoreNotFound(lab.Update(ctx, s.Client, &d, func(d *v1alpha1.NodeDrain) {
					metav1.SetMetaDataAnnotation(&d.ObjectMeta, v1alpha1.DoneAnnotation, maintenance)
				})))
			}
		}
		// The maintenance goes on for long enough that drydock could give the nodes back.
		sleep(ctx, check.Reaction)
		return errors.Join(errs...)
	}
}

func endMaintenance(name string, how v1alpha1.Stage) action {
	return func(ctx context.Context, s *scenario) error {
		m := &v1alpha1.NodeMaintenance{ObjectMeta: s.Meta(name)}
		if how == deleted {
			return client.IgnoreNotFound(s.Client.Delete(ctx, m))
		}
		return client.IgnoreNotFound(lab.Update(ctx, s.Client, m, func(m *v1alpha1.NodeMaintenance) { m.Spec.Stage = how }))
	}
}

func (s *scenario) pickNode(ctx context.Context, pick int, groups ...string) (string, error) {
	nodes, err := s.cluster.NodeNames(ctx, groups...)
	if len(nodes) == 0 {
		return "", errors.Join(err, errors.New("there is no node"))
	}
	return nodes[pick%len(nodes)], nil
}

func failNode(pick int, state kubelet.State) action {
	return func(ctx context.Context, s *scenario) error {
		node, err := s.pickNode(ctx, pick)
		if err != nil {
			return err
		}
		return s.cluster.SetNode(ctx, node, state)
	}
}

// drainTime is how long switchOff waits for a drain, which may have to outlast a lost leader.
const drainTime = 40 * time.Second

// switchOff cuts the power of a worker that a maintenance has drained, if there is one in time. Then its
// group shrinks, which picks that Machine, or the Machine is deleted, as a rollout would do.
func switchOff(shrink bool) step {
	return step{0, fmt.Sprintf("switch off a drained worker and have its Machine deleted, by a scale-down: %t", shrink), func(ctx context.Context, s *scenario) error {
		wait, cancel := context.WithTimeout(ctx, drainTime)
		defer cancel()
		var machine *clusterv1.Machine
		if lab.Until(wait, "a drained worker", func(ctx context.Context) (err error) {
			machine, err = s.drainedWorker(ctx)
			return err
		}) != nil {
			s.say("  there is none")
			return nil
		}
		state := kubelet.Unreachable
		if shrink {
			// A MachineSet prefers a node that has said so itself, as in a graceful shutdown.
			state = kubelet.NotReady("node is shutting down")
		}
		s.say("  %s is switched off", machine.Status.NodeRef.Name)
		if err := s.cluster.SetNode(ctx, machine.Status.NodeRef.Name, state); err != nil {
			return err
		}
		// The checker blames nobody for a release that is as young as the maintenance.
		sleep(ctx, check.Reaction)
		var err error
		if shrink {
			err = s.cluster.Scale(ctx, machine.Labels[lab.GroupLabel], 1)
		} else {
			err = client.IgnoreNotFound(s.Client.Delete(ctx, machine))
		}
		// The maintenance goes on for long enough that drydock could let the Machine go.
		sleep(ctx, check.Reaction)
		return err
	}}
}

func (s *scenario) drainedWorker(ctx context.Context) (*clusterv1.Machine, error) {
	machines, err := s.cluster.Machines(ctx, "a", "b")
	drains := &v1alpha1.NodeDrainList{}
	if err := errors.Join(err, s.Client.List(ctx, drains, client.InNamespace(s.Namespace))); err != nil {
		return nil, err
	}
	for _, m := range machines {
		drained := func(d v1alpha1.NodeDrain) bool { return d.Spec.NodeName == m.Status.NodeRef.Name && d.IsDrained() }
		if m.DeletionTimestamp == nil && slices.ContainsFunc(drains.Items, drained) {
			return &m, nil
		}
	}
	return nil, errors.New("there is none")
}

func healNodes(ctx context.Context, s *scenario) error {
	nodes, err := s.cluster.Nodes(ctx)
	for i := range nodes {
		if !util.IsNodeReady(&nodes[i]) {
			err = errors.Join(err, s.cluster.SetNode(ctx, nodes[i].Name, kubelet.Healthy))
		}
	}
	return err
}

func mark(m check.Mark, pick int) step {
	return step{what: "someone else's " + m.Name, do: func(ctx context.Context, s *scenario) error {
		node, err := s.pickNode(ctx, pick, "a", "b")
		if err != nil {
			return err
		}
		return s.cluster.UpdateNode(ctx, node, m.Put)
	}}
}

func shieldMachine(pick int) action {
	return func(ctx context.Context, s *scenario) error {
		machines, err := s.cluster.Machines(ctx)
		if len(machines) == 0 {
			return errors.Join(err, errors.New("there is no Machine"))
		}
		return lab.Update(ctx, s.Client, &machines[pick%len(machines)], func(m *clusterv1.Machine) {
			metav1.SetMetaDataAnnotation(&m.ObjectMeta, clusterv1.MachineSkipRemediationAnnotation, "someone-else")
		})
	}
}

// slowToStop makes a drain last long enough for a second one beside it to be seen.
func slowToStop(template *corev1.PodTemplateSpec) {
	template.Annotations[kubelet.BehaviorAnnotation] = string(kubelet.SlowStop)
	template.Spec.TerminationGracePeriodSeconds = new(int64(3))
}
