package plugin

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/text"
)

// completionTimeout is how long a shell is kept waiting.
const completionTimeout = 5 * time.Second

func complete(cmd *cobra.Command, flag string, f cobra.CompletionFunc) {
	utilruntime.Must(cmd.RegisterFlagCompletionFunc(flag, f))
}

// completer makes a completion function of one that lists all candidates. A failure completes nothing.
func (s *session) completer(candidates func(ctx context.Context, typed string) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		if s.connect() != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		all, err := candidates(ctx, typed)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		all = slices.DeleteFunc(all, func(c string) bool {
			return !strings.HasPrefix(c, typed) || slices.Contains(args, c) || c != text.Plain(c)
		})
		slices.Sort(all)
		return slices.Compact(all), cobra.ShellCompDirectiveNoFileComp
	}
}

// firstOnly completes the argument of a command that takes one.
func firstOnly(f cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return f(cmd, args, typed)
	}
}

// completeFrom completes from what the snapshot has of each cluster.
func (s *session) completeFrom(names func(c snapshot.Cluster, typed string) []string) cobra.CompletionFunc {
	return s.completer(func(ctx context.Context, typed string) ([]string, error) {
		clusters, err := s.clusters(ctx, snapshot.LoadMachines)
		var all []string
		for _, c := range clusters {
			all = append(all, names(c, typed)...)
		}
		return all, err
	})
}

// completeNames completes NAME, and KIND/NAME once a slash has been typed.
func (s *session) completeNames(kinds ...snapshot.Kind) cobra.CompletionFunc {
	return s.completeFrom(func(c snapshot.Cluster, typed string) []string {
		meant, name, err := snapshot.Parse(typed, kinds...)
		if err != nil {
			return nil
		}
		var names []string
		for _, target := range snapshot.Targets([]snapshot.Cluster{c}, meant...) {
			names = append(names, strings.TrimSuffix(typed, name)+target.Name)
		}
		return names
	})
}

// completeNamespaces offers the namespaces that have Clusters.
func (s *session) completeNamespaces(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return s.completer(func(ctx context.Context, _ string) ([]string, error) {
		var clusters clusterv1.ClusterList
		err := s.client.List(ctx, &clusters)
		var namespaces []string
		for i := range clusters.Items {
			namespaces = append(namespaces, clusters.Items[i].Namespace)
		}
		return namespaces, err
	})(cmd, args, typed)
}

func (s *session) completeContexts(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	config, err := s.config.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}
