package plugin

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
	"github.com/capi-drydock/drydock/internal/plugin/when"
	"github.com/capi-drydock/drydock/internal/text"
)

// keptEntries is how many entries a ClusterMaintenance's history has at most.
const keptEntries = 20

func newHistory(s *session) *cobra.Command {
	var since time.Time
	cmd := &cobra.Command{
		Use:   "history [CLUSTER... | -l SELECTOR]",
		Short: "Show past and running rollouts and maintenances, and what they had to wait for",
		Example: `  kubectl drydock history -A --since 24h
  kubectl drydock history prod --since "yesterday 18:00" -o json`,
		ValidArgsFunction: s.completeNames(snapshot.KindCluster),
		RunE:              s.run(func(ctx context.Context, args []string) error { return s.history(ctx, args, since) }),
	}
	cmd.Flags().Var(&parsedFlag{kind: "time", parse: func(text string) (err error) {
		since, err = when.Since(text, time.Now())
		return err
	}}, "since", "Leave out what had ended by then: 24h, 7d, 18:00 or a date")
	s.addSelectorFlag(cmd, "Clusters")
	s.addAllNamespacesFlag(cmd)
	s.addOutputFlag(cmd)
	return cmd
}

func (s *session) history(ctx context.Context, args []string, since time.Time) error {
	clusters, err := s.selectClusters(ctx, snapshot.Load, args)
	if err != nil {
		return err
	}
	history, cutShort := historyOf(clusters, since)
	switch {
	case s.format != "":
		err = s.out.Encode(s.format, history)
	case len(history.Items) > 0:
		s.out.History(history, s.allNamespaces, time.Now())
	case len(clusters) == 0:
		s.errOut.Linef(view.Normal, "%s", s.noClusters())
	case since.IsZero():
		s.errOut.Linef(view.Normal, "No rollout or maintenance is on record.")
	default:
		s.errOut.Linef(view.Normal, "No rollout or maintenance is on record since %s.", text.Time(since))
	}
	if len(cutShort) > 0 {
		s.warnf("drydock keeps the last %d entries of a cluster, so earlier ones may be missing for %s", keptEntries, text.List(cutShort, 5))
	}
	s.warnOfSilence(clusters...)
	return err
}

// historyOf returns what was going on at some time since then, the oldest first and pending rollouts last, and the
// clusters whose record may not go back as far.
func historyOf(clusters []snapshot.Cluster, since time.Time) (history view.History, cutShort []string) {
	history.Items = []view.HistoryItem{}
	var pending []view.HistoryItem
	for _, c := range clusters {
		entries, shown := c.Report().History, 0
		for _, entry := range entries {
			if entry.EndedAt == nil || !entry.EndedAt.Time.Before(since) {
				history.Items = append(history.Items, view.HistoryItem{Namespace: c.Namespace, Cluster: c.Name, HistoryEntry: entry})
				shown++
			}
		}
		if shown >= keptEntries {
			cutShort = append(cutShort, c.Name)
		}
		// "Why did nothing happen?" is a question about last night too.
		if r := c.Report().Rollout; r != nil && r.StartedAt == nil {
			pending = append(pending, view.HistoryItem{Namespace: c.Namespace, Cluster: c.Name, HistoryEntry: v1alpha1.HistoryEntry{
				Kind: v1alpha1.HistoryRollout, FromVersion: r.FromVersion, ToVersion: r.ToVersion, Holds: r.Holds,
			}})
		}
	}
	slices.SortStableFunc(history.Items, func(a, b view.HistoryItem) int { return a.StartedAt.Compare(b.StartedAt.Time) })
	history.Items = append(history.Items, pending...)
	return history, cutShort
}
