package plugin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/edit"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/text"
)

const (
	checkTimeout = 2 * time.Minute
	checkPause   = 200 * time.Millisecond
	// withdrawTimeout bounds the removal of the annotation, which goes on after an interrupt.
	withdrawTimeout = 5 * time.Second
)

func newCheck(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check CLUSTER",
		Short: "Evaluate a cluster's checks now",
		Long: `Evaluate a cluster's checks now, and fail unless all of them pass.
To try a check before you trust it, put it in a MaintenancePolicy with mode: Observe, which holds nothing.`,
		Example: `  kubectl drydock check prod
  kubectl drydock check prod -o json`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && s.cluster == "" {
				return errors.New("name a cluster")
			}
			return cobra.MaximumNArgs(1)(cmd, args)
		},
		ValidArgsFunction: firstOnly(s.completeNames(snapshot.KindCluster)),
		RunE:              s.run(s.check),
	}
	s.addWaitTimeoutFlag(cmd, fmt.Sprintf("How long to wait for the results (default %s)", checkTimeout))
	s.addAllNamespacesFlag(cmd)
	s.addOutputFlag(cmd)
	return cmd
}

func (s *session) check(ctx context.Context, args []string) error {
	target, err := s.find(ctx, snapshot.Load, append(args, s.cluster)[0], snapshot.KindCluster)
	if err != nil {
		return err
	}
	c := target.Cluster
	switch {
	case c.Summary == nil && !c.Wanted():
		return fmt.Errorf("cluster %s has no checks: no MaintenancePolicy selects it", c.Name)
	case annotations.IsPaused(c.Cluster, c.Cluster):
		return fmt.Errorf("cluster %s is paused, so drydock does not look at it", c.Name)
	case c.Silent != "":
		return exitf(exitNoAnswer, "%s", c.Silent)
	}

	checks, err := s.awaitChecks(ctx, c.Cluster)
	switch {
	case err != nil:
		return err
	case len(checks) == 0:
		return fmt.Errorf("cluster %s has no checks; add spec.checks to a MaintenancePolicy that selects it", c.Name)
	case s.format != "":
		if err := s.out.Encode(s.format, checks); err != nil {
			return err
		}
	default:
		s.out.Checks(checks)
	}
	if open := slices.DeleteFunc(slices.Clone(checks), func(c v1alpha1.CheckStatus) bool { return c.Result == v1alpha1.CheckPassed }); len(open) > 0 {
		return exitf(exitBlocked, "%d of %s did not pass", len(open), text.Count(len(checks), "check"))
	}
	return nil
}

// awaitChecks asks for a cluster's checks, and returns results that are newer than the question.
func (s *session) awaitChecks(ctx context.Context, cluster *clusterv1.Cluster) ([]v1alpha1.CheckStatus, error) {
	key, timeout := client.ObjectKeyFromObject(cluster), cmp.Or(s.waitTimeout, checkTimeout)
	var asked, awaited string
	defer func() { s.withdrawCheck(ctx, key, asked) }()

	summary := &v1alpha1.ClusterMaintenance{}
	err := wait.PollUntilContextTimeout(ctx, checkPause, timeout, true, func(ctx context.Context) (bool, error) {
		if awaited == "" {
			asked = rand.Text()
			awaited = asked
			return false, s.annotate(ctx, cluster, v1alpha1.CheckAnnotation, &asked)
		}
		summary, cluster = &v1alpha1.ClusterMaintenance{}, &clusterv1.Cluster{}
		if err := errors.Join(client.IgnoreNotFound(s.client.Get(ctx, key, summary)), s.client.Get(ctx, key, cluster)); err != nil || summary.Status.CheckedFor == awaited {
			return true, err
		}
		if observed := snapshot.Condition(summary, v1alpha1.ObservedCondition); observed.Status == metav1.ConditionFalse && observed.Reason == v1alpha1.UnreachableReason {
			return true, exitf(exitNoAnswer, "cluster %s is unreachable: %s", key.Name, observed.Message)
		}
		// Someone who has asked since then gets results that are new enough for both. If they are done, ask again.
		awaited = cluster.Annotations[v1alpha1.CheckAnnotation]
		return false, nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return nil, exitf(exitNoAnswer, "drydock did not evaluate the checks of cluster %s within %s", key.Name, timeout).
			suggest("Find out why", s.commands.In(key.Namespace).Drydock("doctor", key.Name))
	}
	return summary.Status.Checks, err
}

// withdrawCheck removes the annotation, unless it is someone else's by now.
func (s *session) withdrawCheck(ctx context.Context, key client.ObjectKey, asked string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTimeout)
	defer cancel()
	err := edit.Object(ctx, s.client, &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}, func(c *clusterv1.Cluster) error {
		if c.Annotations[v1alpha1.CheckAnnotation] == asked {
			delete(c.Annotations, v1alpha1.CheckAnnotation)
		}
		return nil
	})
	if client.IgnoreNotFound(err) != nil {
		s.warnf("the annotation %s stays on Cluster %s: %v", v1alpha1.CheckAnnotation, key.Name, err)
	}
}
