package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

func newHold(s *session) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:               "hold CLUSTER",
		Short:             "Hold a cluster's upgrades and rollouts until it is released",
		Example:           `  kubectl drydock hold prod --reason "incident 4711"`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: firstOnly(s.completeNames(snapshot.KindCluster)),
		RunE:              s.run(func(ctx context.Context, args []string) error { return s.hold(ctx, args[0], reason) }),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "Why; shown wherever something is held")
	return cmd
}

func (s *session) hold(ctx context.Context, name, reason string) error {
	target, err := s.find(ctx, snapshot.Load, name, snapshot.KindCluster)
	if err != nil {
		return err
	}
	c := target.Cluster
	enforced := len(policy.For(c.Cluster, c.Policies).Enforced()) > 0
	if !enforced && len(c.Active()) == 0 {
		return fmt.Errorf("a hold would hold nothing, because no policy with mode Enforce selects cluster %s; create a MaintenancePolicy for it first", c.Name)
	}
	reason = cmp.Or(reason, c.Annotations[v1alpha1.HoldAnnotation], "no reason given")
	if err := s.annotate(ctx, c.Cluster, v1alpha1.HoldAnnotation, &reason); err != nil {
		return err
	}
	s.out.Linef(view.Normal, "%s held", target)
	if !enforced {
		s.warnf("no policy with mode Enforce selects the cluster, so the hold lasts only while a NodeMaintenance is active")
	}
	if until, ok := policy.OverriddenUntil(c, time.Now()); ok {
		s.warnf("an override lifts its holds until %s; end that with %s", until.UTC().Format(time.RFC3339), s.commands.Drydock("override", target.String(), "--for", "0"))
	}
	if unregistered := c.Unregistered(); unregistered.Message != "" {
		s.warnf("%s", unregistered.Message)
	}
	return nil
}

func newRelease(s *session) *cobra.Command {
	return &cobra.Command{
		Use:               "release CLUSTER",
		Short:             "Lift the hold that hold has set; windows, freezes and maintenance still apply",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: firstOnly(s.completeNames(snapshot.KindCluster)),
		RunE:              s.run(s.release),
	}
}

func (s *session) release(ctx context.Context, args []string) error {
	target, err := s.find(ctx, snapshot.Load, args[0], snapshot.KindCluster)
	if err != nil {
		return err
	}
	if _, held := target.Cluster.Annotations[v1alpha1.HoldAnnotation]; !held {
		s.out.Linef(view.Normal, "%s was not held by hand", target)
		if target.Cluster.Condition(v1alpha1.RolloutHeldCondition).Status == metav1.ConditionTrue {
			s.out.Suggest("To see what holds it", s.commands.Drydock("why", target.String()))
		}
		return nil
	}
	if err := s.annotate(ctx, target.Cluster.Cluster, v1alpha1.HoldAnnotation, nil); err != nil {
		return err
	}
	s.out.Linef(view.Normal, "%s released", target)
	return nil
}

func newOverride(s *session) *cobra.Command {
	kinds := []snapshot.Kind{snapshot.KindCluster, snapshot.KindMaintenance, snapshot.KindMachine}
	var length time.Duration
	cmd := &cobra.Command{
		Use:   "override [cluster/|maintenance/|machine/]NAME --for DURATION",
		Short: "Lift the holds on something for a while; budgets still apply",
		Long: `Lift the holds on something for a while. Budgets still apply.

A deleted Machine whose node is out for maintenance stays in spite of its Cluster's override. Its own override
has it destroyed, whatever work is being done on it.`,
		Example: `  kubectl drydock override prod --for 2h
  kubectl drydock override maintenance/rewire --for 30m
  kubectl drydock override prod --for 0`,
		Args:              oneTarget,
		ValidArgsFunction: firstOnly(s.completeNames(kinds...)),
		RunE: s.run(func(ctx context.Context, args []string) error {
			target, err := s.find(ctx, snapshot.LoadMachines, strings.Join(args, "/"), kinds...)
			if err != nil {
				return err
			}
			return s.override(ctx, target, length)
		}),
	}
	cmd.Flags().Var(durationFlag(&length), "for", "For how long; 0 ends an override")
	utilruntime.Must(cmd.MarkFlagRequired("for"))
	return cmd
}

func (s *session) override(ctx context.Context, target snapshot.Target, length time.Duration) error {
	var object client.Object
	switch target.Kind {
	case snapshot.KindMachine:
		object = target.Cluster.Machine(target.Name)
	case snapshot.KindMaintenance:
		object = target.Cluster.Maintenance(target.Name)
	default:
		object = target.Cluster.Cluster
	}
	var until *string
	result := "override ended"
	if length > 0 {
		until = new(time.Now().Add(length).UTC().Format(time.RFC3339))
		result = "holds lifted until " + *until
	}
	if err := s.annotate(ctx, object, v1alpha1.SkipHoldUntilAnnotation, until); err != nil {
		return err
	}
	s.out.Linef(view.Normal, "%s %s", target, result)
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
