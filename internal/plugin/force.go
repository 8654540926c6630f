package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
	"github.com/capi-drydock/drydock/internal/text"
)

func newForce(s *session) *cobra.Command {
	var node string
	cmd := &cobra.Command{
		Use:   "force NAMESPACE/POD...",
		Short: "Have one pod of a draining node deleted past its PodDisruptionBudget",
		Long: `Have one pod of a draining node deleted past its PodDisruptionBudget. It keeps its grace period, every
other pod keeps its budget, and drydock records the deletion in an Event on the NodeDrain.

NAMESPACE is the pod's, in the workload cluster. --namespace is the Cluster's, as always.`,
		Example: `  kubectl drydock force shop/db-0`,
		Args: cobra.MatchAll(cobra.MinimumNArgs(1), func(_ *cobra.Command, args []string) error {
			for _, pod := range args {
				namespace, name, _ := strings.Cut(pod, "/")
				if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
					return fmt.Errorf("%q is not a pod as NAMESPACE/NAME", pod)
				}
			}
			return nil
		}),
		ValidArgsFunction: s.completeFrom(func(c snapshot.Cluster, _ string) (pods []string) {
			for i := range c.Drains {
				for _, b := range c.Drains[i].Status.Blockers {
					if snapshot.Forceable(b) {
						pods = append(pods, b.Pod)
					}
				}
			}
			return pods
		}),
		RunE: s.run(func(ctx context.Context, args []string) error { return s.force(ctx, args, node) }),
	}
	cmd.Flags().StringVar(&node, "node", "", "The pod's node, where the pod is not among a drain's listed blockers")
	complete(cmd, "node", s.completeNames(snapshot.KindNode))
	return cmd
}

func (s *session) force(ctx context.Context, pods []string, node string) error {
	clusters, err := s.clusters(ctx, snapshot.Load)
	if err != nil {
		return err
	}
	// One mistyped name forces none.
	drains := make([]*v1alpha1.NodeDrain, len(pods))
	for i, pod := range pods {
		if drains[i], err = findDrainOf(clusters, pod, node); err != nil {
			return s.located(err)
		}
		if b := blockerOf(drains[i], pod); b != nil && !snapshot.Forceable(*b) {
			return fmt.Errorf("deleting pod %s would not help: %s", pod, strings.TrimSuffix(b.Message+"; "+b.Remedy, "; "))
		}
	}
	for i, pod := range pods {
		drain := drains[i]
		if err := s.addToList(ctx, drain.DeepCopy(), v1alpha1.ForcePodsAnnotation, pod); err != nil {
			return fmt.Errorf("forcing pod %s off node %s: %w", pod, drain.Spec.NodeName, err)
		}
		s.out.Linef(view.Normal, "pod %s will be deleted from node %s of cluster %s", pod, drain.Spec.NodeName, drain.Spec.ClusterName)
		if blockerOf(drain, pod) == nil {
			s.warnf("it is not among that node's listed blockers; if there is no such pod on the node, nothing happens")
		}
	}
	s.warnOfSilence(clusters...)
	return nil
}

func blockerOf(d *v1alpha1.NodeDrain, pod string) *v1alpha1.Blocker {
	i := slices.IndexFunc(d.Status.Blockers, func(b v1alpha1.Blocker) bool { return b.Pod == pod })
	if i < 0 || d.Status.ObservedGeneration < d.Generation {
		return nil
	}
	return &d.Status.Blockers[i]
}

// findDrainOf returns the one running drain of the given node, or without a node the one that a pod blocks.
func findDrainOf(clusters []snapshot.Cluster, pod, node string) (*v1alpha1.NodeDrain, error) {
	var found []*v1alpha1.NodeDrain
	var places []string
	for _, c := range clusters {
		for i := range c.Drains {
			d := &c.Drains[i]
			if d.Spec.Action == v1alpha1.ActionDrain && (d.Spec.NodeName == node || node == "" && blockerOf(d, pod) != nil) {
				found, places = append(found, d), append(places, fmt.Sprintf("node %s of cluster %s", d.Spec.NodeName, c.Name))
			}
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, fmt.Errorf("say with --cluster and --node which pod %s is meant: %s", pod, text.List(places, 10))
	case node != "":
		return nil, fmt.Errorf("a running drain of node %s was %w", node, snapshot.ErrNotFound)
	}
	return nil, fmt.Errorf("a drain that lists pod %s as a blocker was %w", pod, snapshot.ErrNotFound)
}
