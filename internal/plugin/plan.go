package plugin

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
)

const (
	// answerTimeout is how long drydock has to write a first status. It covers a change of leader.
	answerTimeout = 20 * time.Second
	// planTimeout is how long it has to finish a plan, unless --wait-timeout says otherwise.
	planTimeout = 2 * time.Minute
	// patience is how long the plugin waits without saying so.
	patience = 3 * time.Second
)

func newPlan(s *session) *cobra.Command {
	r := &request{}
	var name string
	cmd := &cobra.Command{
		Use:   "plan (NODE... | -l SELECTOR | --name MAINTENANCE)",
		Short: "Show what a drain would do, and change nothing",
		Long: `Show what would hold a drain, and the steps in which its nodes would go. For each node it shows what would be
evicted, what would block, what would be lost and whether the pods fit elsewhere. It takes the flags of drain,
and exits with 3 if something would block.`,
		Example: `  kubectl drydock plan --cluster prod -l pool=db --count 3
  kubectl drydock plan --name firmware`,
		Args: func(cmd *cobra.Command, args []string) error {
			if name != "" && len(args) == 0 && r.isEmpty() {
				return nil
			}
			return r.readArgs(cmd, args)
		},
		ValidArgsFunction: s.completeNames(snapshot.KindNode),
		RunE: s.run(func(ctx context.Context, _ []string) error {
			if r.isEmpty() {
				return s.planOf(ctx, name)
			}
			return s.plan(ctx, r)
		}),
	}
	r.addFlags(cmd)
	cmd.Flags().StringVar(&name, "name", "", "Alone, it shows the plan of that Scheduled or Idle NodeMaintenance")
	complete(cmd, "name", s.completeNames(snapshot.KindMaintenance))
	s.addOutputFlag(cmd)
	s.addWaitTimeoutFlag(cmd, "How long to wait for the plan (default 2m)")
	return cmd
}

func (s *session) plan(ctx context.Context, r *request) error {
	m, cluster, err := s.maintenance(ctx, r, "plan")
	if err != nil {
		return err
	}
	ctx, cancel := s.withWaitTimeout(ctx)
	defer cancel()
	if err := s.dryRun(ctx, m); err != nil {
		return err
	}
	// Before printing, which a closed pipe can end.
	s.discard(ctx, m)
	return s.showPlan(cluster, m)
}

// planOf shows the plan that drydock keeps for a maintenance that has not started.
func (s *session) planOf(ctx context.Context, name string) error {
	target, err := s.find(ctx, snapshot.Load, name, snapshot.KindMaintenance)
	if err != nil {
		return err
	}
	m := target.Cluster.Maintenance(target.Name)
	if m.Spec.Stage != v1alpha1.StageIdle && (!snapshot.IsAnnounced(m) || m.Status.StartedAt != nil) {
		return exitf(exitFailed, "%s has no plan, because it has started or ended", target).
			suggest("To see how it stands", s.commands.Drydock("why", target.String()))
	}
	ctx, cancel := s.withWaitTimeout(ctx)
	defer cancel()
	if err := s.awaitPlan(ctx, m); err != nil {
		return err
	}
	return s.showPlan(target.Cluster, m)
}

func (s *session) showPlan(cluster snapshot.Cluster, m *v1alpha1.NodeMaintenance) error {
	if s.format == "" {
		s.out.Plan(m, time.Now())
	} else if err := s.out.Encode(s.format, printable("NodeMaintenance", m)); err != nil {
		return err
	}
	if !s.layout.NoHeaders {
		s.progressOut().Announced(cluster, m, time.Now())
	}
	if slices.ContainsFunc(m.Status.Nodes, func(n v1alpha1.MaintenanceNode) bool { return snapshot.WouldBlock(m, n) }) {
		return exitf(exitBlocked, "the drain would be blocked")
	}
	return nil
}

// dryRun creates an Idle maintenance and waits until drydock has planned it and found no fault in it.
// On any error the maintenance is gone again.
func (s *session) dryRun(ctx context.Context, m *v1alpha1.NodeMaintenance) error {
	err := s.client.Create(context.WithoutCancel(ctx), m)
	if refusal := apierrors.APIStatus(nil); errors.As(err, &refusal) && refusal.Status().Code < http.StatusInternalServerError {
		return err
	}
	if err == nil {
		err = s.awaitPlan(ctx, m)
	}
	if err != nil {
		s.discard(ctx, m)
	}
	return err
}

func (s *session) awaitPlan(ctx context.Context, m *v1alpha1.NodeMaintenance) error {
	began, told := time.Now(), false
	err := s.poll(ctx, m, func() (bool, error) {
		waited := time.Since(began)
		answered := len(m.Status.Conditions) > 0
		if done, err := planOutcome(m); done || err != nil {
			return true, err
		}
		if !answered && waited > answerTimeout || s.waitTimeout == 0 && waited > planTimeout {
			return true, context.DeadlineExceeded
		}
		if waited > patience && !told {
			told = true
			s.errOut.Linef(view.Normal, "Waiting for drydock to look at cluster %s...", m.Spec.ClusterName)
		}
		return false, nil
	})
	switch waited := time.Since(began).Round(time.Second); {
	case !errors.Is(err, context.DeadlineExceeded):
		return err
	case len(m.Status.Conditions) == 0:
		return exitf(exitNoAnswer, "drydock has not answered in %s, and nothing was started: check that it is running, and that its --namespace and --watch-filter include cluster %s/%s",
			waited, m.Namespace, m.Spec.ClusterName)
	default:
		return exitf(exitNoAnswer, "drydock has not finished looking at cluster %s in %s, and nothing was started: try again, or raise --wait-timeout", m.Spec.ClusterName, waited)
	}
}

// planOutcome reports whether an Idle maintenance's status is a finished plan, or says why there will be none.
func planOutcome(m *v1alpha1.NodeMaintenance) (bool, error) {
	planned := snapshot.Condition(m, v1alpha1.PlannedCondition)
	paused := snapshot.Condition(m, v1alpha1.PausedCondition)
	switch {
	case paused.Status == metav1.ConditionTrue:
		return false, errors.New(paused.Message)
	case planned.Status == metav1.ConditionFalse && planned.Reason != v1alpha1.PlanningReason:
		return false, errors.New(planned.Message)
	case snapshot.BadCallback(m).Type != "":
		return false, errors.New(snapshot.BadCallback(m).Message)
	}
	callbackChecked := m.Spec.Callback == nil || snapshot.Condition(m, v1alpha1.CallbackDeliveredCondition).Status == metav1.ConditionTrue
	return planned.Status == metav1.ConditionTrue && callbackChecked, nil
}

// discard deletes a maintenance that was never active, also after Ctrl-C.
func (s *session) discard(ctx context.Context, m *v1alpha1.NodeMaintenance) {
	if err := client.IgnoreNotFound(s.client.Delete(context.WithoutCancel(ctx), m)); err != nil {
		s.warnf("could not remove the dry run, which changes nothing: %v", err)
		s.errOut.Suggest("To remove it", s.commands.Kubectl("delete", v1alpha1.OwnSource, m.Name))
	}
}
