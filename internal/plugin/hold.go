package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/edit"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/text"
)

const noReason = "no reason given"

type holdOptions struct {
	reason    string
	overwrite bool
}

func newHold(s *session) *cobra.Command {
	var o holdOptions
	cmd := &cobra.Command{
		Use:   "hold (CLUSTER... | -l SELECTOR)",
		Short: "Hold clusters' upgrades and rollouts until they are released",
		Example: `  kubectl drydock hold prod --reason "incident 4711"
  kubectl drydock hold -l env=prod --reason "incident 4711"`,
		Args:              s.namesOrFlags,
		ValidArgsFunction: s.completeNames(snapshot.KindCluster),
		RunE: s.eachTarget(snapshot.Load, func(ctx context.Context, target snapshot.Target) error {
			return s.hold(ctx, target, o)
		}, snapshot.KindCluster),
	}
	cmd.Flags().StringVar(&o.reason, "reason", "", "Why; shown wherever something is held")
	cmd.Flags().BoolVar(&o.overwrite, "overwrite", false, "Replace a hold that has another reason")
	s.addSelectorFlag(cmd, "Clusters")
	return cmd
}

// eachTarget makes a RunE of what to do with one target. As with kubectl, one that fails does not stop the others.
func (s *session) eachTarget(load loader, do func(context.Context, snapshot.Target) error, kinds ...snapshot.Kind) func(*cobra.Command, []string) error {
	return s.run(func(ctx context.Context, args []string) error {
		targets, err := s.someTargets(ctx, load, args, kinds...)
		if err != nil {
			return err
		}
		if len(targets) == 1 {
			return do(ctx, targets[0])
		}
		var failed []string
		for _, target := range targets {
			if err := do(ctx, target); ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				s.errOut.Linef(view.Bad, "error: %v", err)
				failed = append(failed, target.String())
			}
		}
		if len(failed) > 0 {
			return fmt.Errorf("%d of %d left unchanged: %s", len(failed), len(targets), text.List(failed, 10))
		}
		return nil
	})
}

func (s *session) hold(ctx context.Context, target snapshot.Target, o holdOptions) error {
	c := target.Cluster
	enforced := len(policy.For(c.Cluster, c.Policies).Enforced()) > 0
	if !enforced && len(c.Hidden) == 0 && len(c.Active()) == 0 {
		return fmt.Errorf("a hold would hold nothing, because no policy with mode Enforce selects cluster %s; create a MaintenancePolicy for it first", c.Name)
	}
	var before, reason string
	var wasHeld bool
	if err := edit.Object(ctx, s.client, c.Cluster, func(cluster *clusterv1.Cluster) error {
		before, wasHeld = cluster.Annotations[v1alpha1.HoldAnnotation]
		reason = cmp.Or(o.reason, before, noReason)
		if wasHeld && reason != cmp.Or(before, noReason) && !o.overwrite {
			return exitf(exitFailed, "%s is held already (%s); --overwrite replaces that hold", target, cmp.Or(before, noReason)).
				suggest("To hold it for both reasons", s.commands.Drydock("hold", c.Name, "--overwrite", "--reason", cmp.Or(before, noReason)+"; "+reason))
		}
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.HoldAnnotation, reason)
		return nil
	}); err != nil {
		return err
	}
	switch before = cmp.Or(before, noReason); {
	case !wasHeld:
		s.out.Linef(view.Normal, "%s held", target)
		s.record(ctx, c.Cluster, "Held", "Hold", "Held: "+reason)
	case before != reason:
		s.out.Linef(view.Normal, "%s held, in place of the earlier hold (%s)", target, before)
		s.record(ctx, c.Cluster, "Held", "Hold", fmt.Sprintf("Held: %s. That replaces: %s", reason, before))
	default:
		s.out.Linef(view.Normal, "%s held already (%s)", target, reason)
	}
	switch {
	case enforced:
	case len(c.Hidden) > 0:
		s.warnf("the hold counts only if policy %s, which you cannot read, has mode Enforce", text.List(c.Hidden, 3))
	default:
		s.warnf("no policy with mode Enforce selects the cluster, so the hold lasts only while a NodeMaintenance is active")
	}
	if until, ok := policy.OverriddenUntil(c, time.Now()); ok {
		s.warnf("an override lifts its holds until %s; end that with %s", text.Time(until), s.commands.Drydock("override", target.String(), "--for", "0"))
	}
	if unregistered := c.Unregistered(); unregistered.Message != "" {
		s.warnf("%s", unregistered.Message)
	}
	return nil
}

func newRelease(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "release (CLUSTER... | -l SELECTOR)",
		Short:             "Lift the hold that hold has set, and say what still holds",
		Args:              s.namesOrFlags,
		ValidArgsFunction: s.completeNames(snapshot.KindCluster),
		RunE:              s.eachTarget(snapshot.Load, s.release, snapshot.KindCluster),
	}
	s.addSelectorFlag(cmd, "Clusters")
	return cmd
}

func (s *session) release(ctx context.Context, target snapshot.Target) error {
	c := target.Cluster
	if reason, held := c.Annotations[v1alpha1.HoldAnnotation]; held {
		if err := edit.Object(ctx, s.client, c.Cluster, func(cluster *clusterv1.Cluster) error {
			if now, held := cluster.Annotations[v1alpha1.HoldAnnotation]; held && now != reason {
				return fmt.Errorf("someone has just held %s for another reason (%s)", target, now)
			}
			delete(cluster.Annotations, v1alpha1.HoldAnnotation)
			return nil
		}); err != nil {
			return err
		}
		s.out.Linef(view.Normal, "%s released from its hold (%s)", target, cmp.Or(reason, noReason))
		s.record(ctx, c.Cluster, "Released", "Release", "Released from the hold: "+cmp.Or(reason, noReason))
		s.awaitRelease(ctx, &c)
	} else {
		s.out.Linef(view.Normal, "%s was not held by hand", target)
	}

	others := slices.DeleteFunc(c.Report().Holds, func(h v1alpha1.Hold) bool { return isManual(h) || h.Machine != "" })
	if len(others) == 0 || c.Condition(v1alpha1.RolloutHeldCondition).Status != metav1.ConditionTrue {
		return nil
	}
	s.out.Linef(view.Warning, "It is still held:")
	s.out.Holds(others)
	s.out.Suggest("To see the ways on", s.commands.Drydock("why", target.String()))
	return nil
}

func isManual(h v1alpha1.Hold) bool { return h.Reason == v1alpha1.ManualReason }

// awaitRelease gives drydock a moment to report the holds that are left. After that, its last report has to do.
func (s *session) awaitRelease(ctx context.Context, c *snapshot.Cluster) {
	if c.Silent != "" || !slices.ContainsFunc(c.Report().Holds, isManual) {
		return
	}
	err := wait.PollUntilContextTimeout(ctx, 4*firstPause, patience, false, func(ctx context.Context) (bool, error) {
		fresh := &v1alpha1.ClusterMaintenance{}
		if err := s.client.Get(ctx, client.ObjectKeyFromObject(c), fresh); err != nil {
			return false, err
		}
		c.Summary = fresh
		return !slices.ContainsFunc(fresh.Status.Holds, isManual), nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		s.warnf("drydock has not acted on the release yet")
	}
}
