package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
)

type loader func(ctx context.Context, c client.Reader, namespace string) (*snapshot.Snapshot, error)

// clusters returns the clusters of the namespace, or the one that --cluster names.
func (s *session) clusters(ctx context.Context, load loader) ([]snapshot.Cluster, error) {
	all, err := load(ctx, s.client, s.namespace)
	if err != nil {
		return nil, err
	}
	return s.narrow(all)
}

func (s *session) narrow(all *snapshot.Snapshot) ([]snapshot.Cluster, error) {
	if s.cluster == "" {
		return all.All(), nil
	}
	target, err := snapshot.Find(all.All(), s.cluster, snapshot.KindCluster)
	return []snapshot.Cluster{target.Cluster}, s.located(err)
}

// selectClusters returns the clusters that the arguments, --cluster and --selector name, or without those all.
func (s *session) selectClusters(ctx context.Context, load loader, args []string) ([]snapshot.Cluster, error) {
	targets, err := s.targets(ctx, load, args, snapshot.KindCluster)
	clusters := make([]snapshot.Cluster, len(targets))
	for i, target := range targets {
		clusters[i] = target.Cluster
	}
	return clusters, err
}

// find returns the one thing that an argument names.
func (s *session) find(ctx context.Context, load loader, arg string, kinds ...snapshot.Kind) (snapshot.Target, error) {
	targets, err := s.targets(ctx, load, []string{arg}, kinds...)
	if err != nil {
		return snapshot.Target{}, err
	}
	return targets[0], nil
}

// targets returns what the arguments name, as NAME, KIND/NAME or KIND NAME. Without names, those are the
// objects of the first kind, or of KIND, that --cluster and --selector leave. One mistyped name fails all.
func (s *session) targets(ctx context.Context, load loader, args []string, kinds ...snapshot.Kind) ([]snapshot.Target, error) {
	if len(args) > 0 && (len(args) > 1 || s.selector != nil) && !strings.Contains(args[0], "/") && slices.Contains(kinds, snapshot.KindOf(args[0])) {
		kinds, args = []snapshot.Kind{snapshot.KindOf(args[0])}, args[1:]
	}
	switch {
	case s.selector != nil && len(args) > 0:
		return nil, exitf(exitUsage, "give names or select with -l, not both")
	case s.selector != nil && kinds[0] == snapshot.KindNode:
		return nil, exitf(exitUsage, "%s", noNodeLabels)
	}
	all, err := load(ctx, s.client, s.namespace)
	if err != nil {
		return nil, err
	}
	clusters, err := s.narrow(all)
	if err != nil {
		return nil, err
	}
	if len(args) == 0 {
		return slices.DeleteFunc(snapshot.Targets(clusters, kinds[0]), func(t snapshot.Target) bool {
			return s.selector != nil && !s.selector.Matches(labels.Set(t.Object.GetLabels()))
		}), nil
	}
	var targets []snapshot.Target
	for _, arg := range args {
		target, err := snapshot.Find(clusters, arg, kinds...)
		if errors.Is(err, snapshot.ErrNotFound) && slices.Contains(kinds, snapshot.KindMaintenance) && s.cluster == "" {
			// A mistyped clusterName is just what someone would ask about.
			if orphan, notAnOrphan := snapshot.Find(all.Absent(), arg, snapshot.KindMaintenance); notAnOrphan == nil {
				target, err = orphan, nil
			}
		}
		if err != nil {
			return nil, s.located(err)
		}
		targets = append(targets, target)
	}
	return targets, nil
}

const noNodeLabels = "the management cluster does not know the labels of nodes; name the nodes"

// someTargets is targets for a command that must not seem to succeed on nothing.
func (s *session) someTargets(ctx context.Context, load loader, args []string, kinds ...snapshot.Kind) ([]snapshot.Target, error) {
	targets, err := s.targets(ctx, load, args, kinds...)
	if err == nil && len(targets) == 0 {
		err = s.located(fmt.Errorf("a match for -l %s was %w", s.selector, snapshot.ErrNotFound))
	}
	return targets, err
}

// namesOrFlags is the check of the arguments of a command that calls someTargets with Clusters as its first kind.
func (s *session) namesOrFlags(_ *cobra.Command, args []string) error {
	return refuseIf(len(args) == 0 && s.cluster == "" && s.selector == nil, "give a name, or select with -c or -l")
}

// located adds to "not found" where it was looked for.
func (s *session) located(err error) error {
	if errors.Is(err, snapshot.ErrNotFound) && s.namespace != "" {
		return fmt.Errorf("%w in namespace %s", err, s.namespace)
	}
	return err
}
