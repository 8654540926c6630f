package plugin

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
	"github.com/capi-drydock/drydock/internal/text"
)

func newComplete(s *session) *cobra.Command {
	return s.endCommand(&cobra.Command{
		Use:     "complete (MAINTENANCE... | -l SELECTOR)",
		Aliases: []string{"finish", "end"},
		Short:   "End maintenances whose work is done: give their nodes back and lift their hold",
		Long: `End maintenances whose work is done: give their nodes back and lift their hold. It refuses one with nodes
that have not been drained yet. The NodeMaintenance keeps its result until it is deleted.`,
		Example: `  kubectl drydock complete rewire`,
	}, s.checkFinished)
}

func newCancel(s *session) *cobra.Command {
	return s.endCommand(&cobra.Command{
		Use:   "cancel (MAINTENANCE... | -l SELECTOR)",
		Short: "End maintenances, finished or not: stop their drains, give their nodes back and lift their hold",
		Long: `End maintenances, finished or not: stop their drains, give their nodes back and lift their hold.
The NodeMaintenance stays, with stage Complete, until it is deleted.`,
		Example: `  kubectl drydock cancel rewire`,
	}, func(*v1alpha1.NodeMaintenance) error { return nil })
}

// endCommand makes cmd end the maintenances that it names, if check accepts all of them.
func (s *session) endCommand(cmd *cobra.Command, check func(*v1alpha1.NodeMaintenance) error) *cobra.Command {
	cmd.Args = func(_ *cobra.Command, args []string) error {
		return refuseIf((len(args) > 0) == (s.selector != nil), "name the maintenances, or select them with -l")
	}
	cmd.ValidArgsFunction = s.completeFrom(func(c snapshot.Cluster, _ string) (names []string) {
		for _, m := range c.Open() {
			names = append(names, m.Name)
		}
		return names
	})
	cmd.RunE = s.run(func(ctx context.Context, args []string) error {
		maintenances, err := s.readMaintenances(ctx, args)
		if err != nil {
			return err
		}
		for i := range maintenances {
			if err := check(&maintenances[i]); err != nil {
				return err
			}
		}
		for i := range maintenances {
			if err := s.end(ctx, &maintenances[i]); err != nil {
				return err
			}
		}
		return nil
	})
	s.addSelectorFlag(cmd, "NodeMaintenances")
	return cmd
}

// readMaintenances does without a snapshot, because their Cluster may be gone.
func (s *session) readMaintenances(ctx context.Context, args []string) ([]v1alpha1.NodeMaintenance, error) {
	if s.selector != nil {
		options := []client.ListOption{client.InNamespace(s.namespace), client.MatchingLabelsSelector{Selector: s.selector}}
		if s.cluster != "" {
			options = append(options, client.MatchingFields{"spec.clusterName": s.cluster})
		}
		var list v1alpha1.NodeMaintenanceList
		if err := s.client.List(ctx, &list, options...); err != nil || len(list.Items) > 0 {
			return list.Items, err
		}
		return nil, s.located(fmt.Errorf("a NodeMaintenance with the labels %s was %w", s.selector, snapshot.ErrNotFound))
	}
	maintenances := make([]v1alpha1.NodeMaintenance, len(args))
	for i, arg := range args {
		if err := s.readMaintenance(ctx, arg, &maintenances[i]); err != nil {
			return nil, err
		}
	}
	return maintenances, nil
}

func (s *session) readMaintenance(ctx context.Context, arg string, into *v1alpha1.NodeMaintenance) error {
	_, name, err := snapshot.Parse(arg, snapshot.KindMaintenance)
	if err != nil {
		return exitf(exitUsage, "%w", err)
	}
	if err := s.client.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, into); err != nil {
		return err
	}
	if s.cluster != "" && into.Spec.ClusterName != s.cluster {
		return fmt.Errorf("NodeMaintenance %s is for cluster %s, not %s", name, into.Spec.ClusterName, s.cluster)
	}
	return nil
}

func (s *session) checkFinished(m *v1alpha1.NodeMaintenance) error {
	var problem string
	switch left := snapshot.Unfinished(m); {
	case m.Spec.Stage == v1alpha1.StageComplete || snapshot.HasEnded(m):
		return nil
	case m.Status.ObservedGeneration < m.Generation:
		problem = "drydock has not acted on its latest change"
	case left > 0:
		problem = "it is not through with " + text.Count(left, "node")
	case snapshot.IsAnnounced(m) || m.Status.StartedAt == nil:
		problem = "it has not started"
	default:
		return nil
	}
	return exitf(exitBlocked, "maintenance/%s is not finished: %s", m.Name, problem).
		suggest("To see what it waits for", s.commands.Drydock("why", "maintenance/"+m.Name)).
		suggest("To end it anyway", s.commands.Drydock("cancel", m.Name))
}

func (s *session) end(ctx context.Context, m *v1alpha1.NodeMaintenance) error {
	before := m.DeepCopy()
	if err := s.setStage(ctx, m, v1alpha1.StageComplete); err != nil {
		return fmt.Errorf("ending NodeMaintenance %s: %w", m.Name, err)
	}
	switch {
	case snapshot.HasEnded(before):
		s.out.Linef(view.Normal, "maintenance/%s is Complete; it had ended at %s with %s", m.Name, text.Time(before.Status.EndedAt.Time), snapshot.Result(before))
	case snapshot.IsAnnounced(before):
		s.out.Linef(view.Normal, "maintenance/%s is Complete, and will start no node", m.Name)
	case !before.IsActive():
		s.out.Linef(view.Normal, "maintenance/%s is Complete; it was not active", m.Name)
	default:
		s.out.Linef(view.Normal, "maintenance/%s ended with %s; drydock gives its nodes back", m.Name, snapshot.Result(before))
		if m.Spec.DoneWhen == v1alpha1.DoneWhenReplaced {
			s.warnf("a Machine that has been deleted already is still drained and replaced")
		}
		if silent := snapshot.Silence(ctx, s.client, client.ObjectKey{Namespace: m.Namespace, Name: m.Spec.ClusterName}); silent != "" {
			s.warnf("%s", silent)
		}
	}
	return nil
}
