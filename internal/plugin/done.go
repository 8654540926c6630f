package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/edit"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

type doneOptions struct {
	maintenance string
	yes, undo   bool
}

func newDone(s *session) *cobra.Command {
	var o doneOptions
	cmd := &cobra.Command{
		Use:   "done NODE...",
		Short: "Hand nodes back, so that the next ones of their maintenance can go",
		Long: `Hand nodes back, so that the next ones of their maintenance can go. A node that has not been drained yet is
skipped; on a terminal, that needs a yes. --undo puts a skipped node back in the queue.`,
		Example: `  kubectl drydock done worker-3
  kubectl drydock done worker-4 --undo
  kubectl drydock done worker-3 --maintenance rewire`,
		Args: cobra.MatchAll(cobra.MinimumNArgs(1), func(_ *cobra.Command, args []string) error {
			_, err := nodeNames(args)
			return err
		}),
		ValidArgsFunction: s.completeFrom(func(c snapshot.Cluster, _ string) (nodes []string) {
			for i := range c.Drains {
				if len(snapshot.Claims(&c.Drains[i])) > 0 {
					nodes = append(nodes, c.Drains[i].Spec.NodeName)
				}
			}
			return nodes
		}),
		RunE: s.run(func(ctx context.Context, args []string) error {
			if o.undo {
				return s.putBack(ctx, args, o.maintenance)
			}
			return s.done(ctx, args, o)
		}),
	}
	cmd.Flags().StringVar(&o.maintenance, "maintenance", "", "The NodeMaintenance that is done with them, where several want a node")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "Skip nodes that have not been drained, without asking")
	cmd.Flags().BoolVar(&o.undo, "undo", false, "Put nodes that were skipped or given up back in the queue")
	cmd.Flags().VarPF(&parsedFlag{kind: "selector", parse: func(string) error { return errors.New(noNodeLabels) }}, "selector", "l", "").Hidden = true
	complete(cmd, "maintenance", s.completeNames(snapshot.KindMaintenance))
	return cmd
}

// claim is one maintenance's hold on one node.
type claim struct {
	node        string
	cluster     snapshot.Cluster
	maintenance *v1alpha1.NodeMaintenance
	// drain is nil if the node has been handed back already.
	drain *v1alpha1.NodeDrain
}

func (c claim) wouldSkip() bool {
	if c.drain == nil {
		return false
	}
	// A node stays drained for its maintenance when a pod lands on it later.
	rec, _ := state.ReadRecord(c.maintenance)
	return !c.drain.IsDrained() && !slices.Contains(rec.Drained, c.node) && c.maintenance.Spec.Stage != v1alpha1.StageCordon
}

func (s *session) done(ctx context.Context, args []string, o doneOptions) error {
	nodes, err := nodeNames(args)
	if err != nil {
		return err
	}
	clusters, err := s.clusters(ctx, snapshot.Load)
	if err != nil {
		return err
	}
	// One mistyped name hands back none.
	claims := make([]claim, len(nodes))
	for i, node := range nodes {
		if claims[i], err = findClaim(clusters, node, o.maintenance); err != nil {
			return s.located(err)
		}
	}
	for _, c := range claims {
		if c.wouldSkip() && !o.yes {
			if err := s.confirm(ctx, fmt.Sprintf("Node %s has not been drained for maintenance/%s. Skip it?", c.node, c.maintenance.Name)); err != nil {
				return err
			}
		}
	}
	for i, c := range claims {
		if c.drain == nil {
			s.out.Linef(view.Normal, "node/%s was already handed back from maintenance/%s", c.node, c.maintenance.Name)
			continue
		}
		skipped := c.wouldSkip()
		if err := s.addToList(ctx, c.drain, v1alpha1.DoneAnnotation, c.maintenance.Name); err != nil {
			return fmt.Errorf("handing back node %s: %w", c.node, err)
		}
		if skipped {
			s.out.Linef(view.Warning, "node/%s skipped by maintenance/%s: it had not been drained", c.node, c.maintenance.Name)
			s.out.Suggest("To put it back", s.commands.Drydock("done", c.node, "--undo", "--maintenance", c.maintenance.Name))
		} else {
			s.out.Linef(view.Normal, "node/%s handed back from maintenance/%s", c.node, c.maintenance.Name)
		}
		if len(c.drain.Spec.Requests) > 1 {
			s.warnf("another request still wants node %s", c.node)
		}
		if isLast(c, claims[:i+1]) && !c.maintenance.Spec.IsUnattended() {
			s.out.Suggest("That was its last node. To let upgrades and rollouts go on", s.commands.Drydock("complete", c.maintenance.Name))
		}
		s.warnOfSilence(c.cluster)
	}
	return nil
}

// findClaim returns the one active maintenance that has a node, or had it, among all or the one named.
func findClaim(clusters []snapshot.Cluster, node, maintenance string) (claim, error) {
	var open, closed, ended []claim
	for _, c := range clusters {
		for _, m := range c.Maintenances {
			// One that has ended by itself still answers a repeated command.
			if !m.IsActive() || maintenance != "" && m.Name != maintenance {
				continue
			}
			rec, _ := state.ReadRecord(&m)
			switch drain := c.Drain(node); {
			case slices.Contains(rec.Done, node) && rec.EndedAt != nil:
				ended = append(ended, claim{node: node, cluster: c, maintenance: &m})
			case slices.Contains(rec.Done, node):
				closed = append(closed, claim{node: node, cluster: c, maintenance: &m})
			case drain != nil && drain.Spec.Request(v1alpha1.RequestNodeMaintenance, m.Name) != nil:
				open = append(open, claim{node: node, cluster: c, maintenance: &m, drain: drain})
			}
		}
	}
	switch {
	// Without --maintenance, a repeated command must not go on to hand the node back from someone else's.
	case len(open)+len(closed) > 1 && len(open) > 0:
		var names []string
		for _, c := range append(open, closed...) {
			names = append(names, c.maintenance.Name)
		}
		return claim{}, fmt.Errorf("node %s is in several maintenances; say with --maintenance which is done with it: %s", node, text.List(names, 10))
	case len(open)+len(closed)+len(ended) > 0:
		return slices.Concat(open, closed, ended)[0], nil
	case slices.ContainsFunc(clusters, func(c snapshot.Cluster) bool { return len(c.AnnouncedFor(node)) > 0 }):
		return claim{}, fmt.Errorf("node %s is only scheduled, so there is nothing to hand back yet; take it out of the maintenance's spec, or cancel that", node)
	case maintenance != "":
		return claim{}, fmt.Errorf("an active NodeMaintenance %s that has node %s was %w", maintenance, node, snapshot.ErrNotFound)
	}
	return claim{}, fmt.Errorf("an active NodeMaintenance that has node %s was %w", node, snapshot.ErrNotFound)
}

// isLast reports whether c's maintenance wants no node but those of the given claims.
func isLast(c claim, handedBack []claim) bool {
	rec, ok := state.ReadRecord(c.maintenance)
	return ok && !slices.ContainsFunc(rec.Wanted(), func(node string) bool {
		return !slices.ContainsFunc(handedBack, func(o claim) bool { return o.node == node })
	})
}

// addToList adds an item to a NodeDrain's comma-separated annotation.
func (s *session) addToList(ctx context.Context, drain *v1alpha1.NodeDrain, annotation, item string) error {
	uid := drain.UID
	return edit.Object(ctx, s.client, drain, func(d *v1alpha1.NodeDrain) error {
		if d.UID != uid {
			return errors.New("its drain has ended meanwhile, and another has begun")
		}
		addItem(&d.ObjectMeta, annotation, item)
		return nil
	})
}

func addItem(object *metav1.ObjectMeta, annotation, item string) {
	if items := text.Split(object.Annotations[annotation]); !slices.Contains(items, item) {
		metav1.SetMetaDataAnnotation(object, annotation, strings.Join(append(items, item), ","))
	}
}
