package plugin

import (
	"context"
	"encoding/json"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/text"
)

func newOverride(s *session) *cobra.Command {
	kinds := []snapshot.Kind{snapshot.KindCluster, snapshot.KindMaintenance, snapshot.KindMachine}
	var length time.Duration
	var reason string
	cmd := &cobra.Command{
		Use:   "override ([cluster/|maintenance/|machine/]NAME... | -l SELECTOR) --for DURATION",
		Short: "Lift the holds on something for a while; budgets still apply",
		Long: `Lift the holds on something for a while. Budgets still apply.

A deleted Machine whose node is out for maintenance stays in spite of its Cluster's override. Its own override
has it destroyed, whatever work is being done on it.`,
		Example: `  kubectl drydock override prod --for 2h --reason "security fix"
  kubectl drydock override maintenance/rewire --for 30m
  kubectl drydock override prod --for 0`,
		Args:              s.namesOrFlags,
		ValidArgsFunction: s.completeNames(kinds...),
		RunE: s.eachTarget(snapshot.LoadMachines, func(ctx context.Context, target snapshot.Target) error {
			return s.override(ctx, target, length, reason)
		}, kinds...),
	}
	cmd.Flags().Var(durationFlag(&length), "for", "For how long; 0 ends an override")
	utilruntime.Must(cmd.MarkFlagRequired("for"))
	cmd.Flags().StringVar(&reason, "reason", "", "Why; kept in the Event")
	s.addSelectorFlag(cmd, "Clusters")
	return cmd
}

func (s *session) override(ctx context.Context, target snapshot.Target, length time.Duration, reason string) error {
	before, wasOverridden := policy.OverriddenUntil(target.Object, time.Now())
	var until *string
	if length > 0 {
		until = new(text.Time(time.Now().Add(length)))
	}
	if err := s.annotate(ctx, target.Object, v1alpha1.SkipHoldUntilAnnotation, until); err != nil {
		return err
	}
	if reason != "" {
		reason = ": " + reason
	}
	switch {
	case until != nil:
		s.out.Linef(view.Normal, "%s holds lifted until %s", target, *until)
		if wasOverridden {
			s.warnf("that replaces an override until %s", text.Time(before))
		}
		s.record(ctx, target.Object, "Overridden", "Override", "Holds lifted until "+*until+reason)
	case wasOverridden:
		s.out.Linef(view.Normal, "%s override ended", target)
		s.record(ctx, target.Object, "OverrideEnded", "Override", "Override ended early"+reason)
	default:
		s.out.Linef(view.Normal, "%s had no override", target)
	}
	return nil
}

// annotate sets one annotation, or with nil removes it.
func (s *session) annotate(ctx context.Context, object client.Object, key string, value *string) error {
	patch, err := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"annotations": {key: value}}})
	if err != nil {
		return err
	}
	return s.client.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
}
