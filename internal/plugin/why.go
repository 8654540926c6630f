package plugin

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
	"github.com/capi-drydock/drydock/internal/plugin/why"
)

var (
	commonKinds = []snapshot.Kind{snapshot.KindCluster, snapshot.KindMaintenance, snapshot.KindMachine, snapshot.KindNode}
	groupKinds  = []snapshot.Kind{snapshot.KindDeployment, snapshot.KindSet, snapshot.KindPool}
)

func newWhy(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why ([KIND/]NAME... | -l SELECTOR)",
		Short: "Explain what something waits for, and what would clear it",
		Long: `Explain what something waits for, and what would clear it. KIND is cluster, maintenance, machine, node,
machinedeployment, machineset or machinepool.`,
		Example: `  kubectl drydock why prod
  kubectl drydock why node/worker-3 --cluster prod
  kubectl drydock why md/prod-db`,
		Args:              s.namesOrFlags,
		ValidArgsFunction: s.completeNames(commonKinds...),
		RunE:              s.run(s.why),
	}
	s.addSelectorFlag(cmd, "Clusters")
	s.addAllNamespacesFlag(cmd)
	s.addOutputFlag(cmd)
	return cmd
}

func (s *session) why(ctx context.Context, args []string) error {
	targets, err := s.whyTargets(ctx, args)
	if err != nil {
		return err
	}
	others := otherClusters{ctx, snapshot.NewFleet(s.client)}
	var chains view.Chains
	for _, target := range targets {
		chains.Items = append(chains.Items, why.Explain(target, others, s.commands, time.Now()))
	}
	switch {
	case s.format == "":
		s.out.Chains(chains)
		return nil
	case s.format == view.Name || len(targets) > 1 || s.selector != nil:
		return s.out.Encode(s.format, chains)
	}
	return s.out.Encode(s.format, chains.Items[0])
}

// whyTargets looks among the groups only if it must: reading them takes further rights, and one may have its cluster's name.
func (s *session) whyTargets(ctx context.Context, args []string) ([]snapshot.Target, error) {
	namesGroup := slices.ContainsFunc(args, func(arg string) bool {
		kind, _, _ := strings.Cut(arg, "/")
		return slices.Contains(groupKinds, snapshot.KindOf(kind))
	})
	if !namesGroup {
		if targets, err := s.someTargets(ctx, snapshot.LoadMachines, args, commonKinds...); !errors.Is(err, snapshot.ErrNotFound) {
			return targets, err
		}
	}
	kinds := slices.Concat(commonKinds, groupKinds)
	targets, err := s.someTargets(ctx, snapshot.LoadGroups, args, kinds...)
	if errors.Is(err, snapshot.ErrNotFound) && len(args) == 1 && s.selector == nil && !strings.Contains(args[0], "/") && snapshot.KindOf(args[0]) != "" {
		// A kind alone is all of its objects, as for kubectl get.
		if all, allErr := s.targets(ctx, snapshot.LoadGroups, nil, snapshot.KindOf(args[0])); allErr != nil || len(all) > 0 {
			return all, allErr
		}
	}
	return targets, err
}

// otherClusters is a why.Fleet for the length of one command.
type otherClusters struct {
	ctx   context.Context
	fleet *snapshot.Fleet
}

func (o otherClusters) Summary(key client.ObjectKey) (*v1alpha1.ClusterMaintenance, error) {
	return o.fleet.Summary(o.ctx, key)
}

func (o otherClusters) Cluster(key client.ObjectKey) (snapshot.Cluster, error) {
	return o.fleet.Cluster(o.ctx, key)
}
