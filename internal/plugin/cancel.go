package plugin

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
)

func newCancel(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "cancel MAINTENANCE...",
		Short: "End maintenances: stop their drains, give their nodes back and lift their hold",
		Long: `End maintenances, finished or not: stop their drains, give their nodes back and lift their hold.
The NodeMaintenance stays, with stage Complete, until it is deleted.`,
		Example: `  kubectl drydock cancel rewire`,
		Args:    cobra.MinimumNArgs(1),
		ValidArgsFunction: s.completeFrom(func(c snapshot.Cluster, _ string) (names []string) {
			for _, m := range c.Active() {
				names = append(names, m.Name)
			}
			return names
		}),
		RunE: s.run(s.cancel),
	}
}

func (s *session) cancel(ctx context.Context, args []string) error {
	// One mistyped name ends none. They are read by name, because their Cluster may be gone.
	maintenances := make([]v1alpha1.NodeMaintenance, len(args))
	for i, arg := range args {
		_, name, err := snapshot.Parse(arg, snapshot.KindMaintenance)
		if err != nil {
			return exitf(exitUsage, "%w", err)
		}
		if err := s.client.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, &maintenances[i]); err != nil {
			return err
		}
	}
	for i := range maintenances {
		m := &maintenances[i]
		wasActive := m.IsActive()
		if err := s.setStage(ctx, m, v1alpha1.StageComplete); err != nil {
			return fmt.Errorf("ending NodeMaintenance %s: %w", m.Name, err)
		}
		if !wasActive {
			s.out.Linef(view.Normal, "maintenance/%s is Complete; it was not active", m.Name)
			continue
		}
		s.out.Linef(view.Normal, "maintenance/%s ended; drydock gives its nodes back", m.Name)
		if silent := snapshot.Silence(ctx, s.client, client.ObjectKey{Namespace: m.Namespace, Name: m.Spec.ClusterName}); silent != "" {
			s.warnf("%s", silent)
		}
	}
	return nil
}
