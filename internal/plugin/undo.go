package plugin

import (
	"context"
	"fmt"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/edit"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
	"github.com/capi-drydock/drydock/internal/text"
)

// putBack is done --undo.
func (s *session) putBack(ctx context.Context, args []string, maintenance string) error {
	nodes, err := nodeNames(args)
	if err != nil {
		return err
	}
	clusters, err := s.clusters(ctx, snapshot.Load)
	if err != nil {
		return err
	}
	// One mistyped name puts back none.
	maintenances := make([]*v1alpha1.NodeMaintenance, len(nodes))
	for i, node := range nodes {
		if maintenances[i], err = findSkipper(clusters, node, maintenance); err != nil {
			return s.located(err)
		}
	}
	for i, node := range nodes {
		if err := edit.Object(ctx, s.client, maintenances[i], func(m *v1alpha1.NodeMaintenance) error {
			addItem(&m.ObjectMeta, v1alpha1.PutBackAnnotation, node)
			return nil
		}); err != nil {
			return fmt.Errorf("putting back node %s: %w", node, err)
		}
		s.out.Linef(view.Normal, "node/%s is back in the queue of maintenance/%s", node, maintenances[i].Name)
	}
	s.warnOfSilence(clusters...)
	return nil
}

// findSkipper returns the one maintenance that has skipped a node or given it up, among all or the one named.
func findSkipper(clusters []snapshot.Cluster, node, maintenance string) (*v1alpha1.NodeMaintenance, error) {
	var found *v1alpha1.NodeMaintenance
	var names []string
	for _, c := range clusters {
		for _, m := range c.Maintenances {
			if (maintenance == "" || m.Name == maintenance) && snapshot.CanPutBack(&m, node) {
				found, names = &m, append(names, m.Name)
			}
		}
	}
	switch len(names) {
	case 0:
		return nil, fmt.Errorf("a NodeMaintenance that has skipped node %s or given it up, and is not Complete, was %w", node, snapshot.ErrNotFound)
	case 1:
		return found, nil
	}
	return nil, fmt.Errorf("several maintenances have skipped node %s; say with --maintenance which takes it again: %s", node, text.List(names, 10))
}
