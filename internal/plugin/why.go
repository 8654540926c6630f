package plugin

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/why"
)

func newWhy(s *session) *cobra.Command {
	kinds := []snapshot.Kind{snapshot.KindCluster, snapshot.KindMaintenance, snapshot.KindMachine, snapshot.KindNode}
	cmd := &cobra.Command{
		Use:   "why [cluster/|maintenance/|machine/|node/]NAME",
		Short: "Explain what something waits for, and what would clear it",
		Example: `  kubectl drydock why prod
  kubectl drydock why node/worker-3 --cluster prod`,
		Args:              oneTarget,
		ValidArgsFunction: firstOnly(s.completeNames(kinds...)),
		RunE: s.run(func(ctx context.Context, args []string) error {
			target, err := s.find(ctx, snapshot.LoadMachines, strings.Join(args, "/"), kinds...)
			if err != nil {
				return err
			}
			chain := why.Explain(target, s.commands, time.Now())
			if s.format != "" {
				return s.out.Encode(s.format, chain)
			}
			s.out.Chain(chain)
			return nil
		}),
	}
	s.addClusterFlag(cmd)
	s.addAllNamespacesFlag(cmd)
	s.addOutputFlag(cmd)
	return cmd
}

// oneTarget accepts NAME, KIND/NAME and, as kubectl does, KIND NAME.
var oneTarget = cobra.RangeArgs(1, 2)
