package cluster

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/wave"
	"github.com/capi-drydock/drydock/internal/state"
)

// recallReport sets mem.report to the newest ClusterMaintenance known, or nil if there is none.
func (r *Reconciler) recallReport(ctx context.Context, mem *memory, key client.ObjectKey) error {
	report := &v1alpha1.ClusterMaintenance{}
	err := r.Client.Get(ctx, key, report)
	if apierrors.IsNotFound(err) && mem.report != nil {
		// Either it has just been created, or someone has deleted it.
		err = r.Live.Get(ctx, key, report)
	}
	if err != nil {
		mem.report = nil
		return client.IgnoreNotFound(err)
	}
	if mem.report == nil {
		mem.report = report
	} else if order, err := resourceversion.CompareResourceVersion(report.ResourceVersion, mem.report.ResourceVersion); err != nil || order > 0 {
		mem.report = report
	}
	return nil
}

// createReport makes the ClusterMaintenance if there is none, unless the Cluster is being deleted.
func (r *Reconciler) createReport(ctx context.Context, mem *memory, cluster *clusterv1.Cluster) error {
	if mem.report != nil || !cluster.DeletionTimestamp.IsZero() {
		return nil
	}
	report := &v1alpha1.ClusterMaintenance{ObjectMeta: ownedBy(cluster, cluster.Name)}
	if value := mem.progress.Encode(); value != "" {
		report.Annotations = map[string]string{state.ProgressAnnotation: value}
	}
	if err := r.Client.Create(ctx, report); err != nil {
		return fmt.Errorf("creating the ClusterMaintenance: %w", err)
	}
	mem.report = report
	return nil
}

// writeReport writes the ClusterMaintenance, if it has changed.
func (r *Reconciler) writeReport(ctx context.Context, mem *memory, cluster *clusterv1.Cluster, wanted v1alpha1.ClusterMaintenanceStatus) error {
	if err := r.createReport(ctx, mem, cluster); err != nil || mem.report == nil {
		return err
	}
	before := mem.report.Status
	wanted.ObservedBy, wanted.ObservedGeneration = r.Election.Term(), mem.report.Generation
	wanted.Conditions = kube.ReplaceConditions(before.Conditions, mem.report.Generation, wanted.Conditions...)
	if equality.Semantic.DeepEqual(before, wanted) {
		return nil
	}
	report := mem.report.DeepCopy()
	wanted.DeepCopyInto(&report.Status)
	if err := r.Client.Status().Update(ctx, report); err != nil {
		return fmt.Errorf("writing the ClusterMaintenance: %w", err)
	}
	mem.report = report
	logConditions(ctrl.LoggerFrom(ctx), before.Conditions, wanted.Conditions)
	logChecks(ctrl.LoggerFrom(ctx), before.Checks, wanted.Checks)
	r.announce(cluster, before.Conditions, wanted.Conditions)
	return nil
}

// reportPaused withdraws the report of a paused cluster, which would be stale when the pause ends.
func (r *Reconciler) reportPaused(ctx context.Context, cluster *clusterv1.Cluster) error {
	mem := &memory{}
	key := client.ObjectKeyFromObject(cluster)
	if err := r.recallReport(ctx, mem, key); err != nil {
		return err
	}
	// A rollout that is paused halfway still counts under maxClusters.
	slot := mem.report != nil && state.ReadProgress(mem.report).HasSlot()
	if r.fleet.publish(key, position{standing: wave.Standing{Obstacle: wave.Paused}, slot: slot}, wave.Fleet{}); mem.report == nil {
		return nil
	}
	return client.IgnoreNotFound(r.reportUnobserved(ctx, mem, cluster, v1alpha1.PausedReason, "the Cluster is paused"))
}

func (r *Reconciler) reportUnobserved(ctx context.Context, mem *memory, cluster *clusterv1.Cluster, reason, message string) error {
	var wanted v1alpha1.ClusterMaintenanceStatus
	if mem.report != nil {
		mem.report.Status.DeepCopyInto(&wanted)
	}
	meta.SetStatusCondition(&wanted.Conditions, kube.Condition(v1alpha1.ObservedCondition, false, reason, message))
	return r.writeReport(ctx, mem, cluster, wanted)
}

func (r *Reconciler) deleteReport(ctx context.Context, key client.ObjectKey) error {
	report := &v1alpha1.ClusterMaintenance{}
	if err := r.Client.Get(ctx, key, report); err != nil {
		return client.IgnoreNotFound(err)
	}
	return client.IgnoreNotFound(r.Client.Delete(ctx, report))
}

// announce records an Event on the Cluster when it is held or let go, or cannot scale.
func (r *Reconciler) announce(cluster *clusterv1.Cluster, before, after []metav1.Condition) {
	changed := func(conditionType string) (*metav1.Condition, bool) {
		now := meta.FindStatusCondition(after, conditionType)
		return now, now != nil && (now.Status == metav1.ConditionTrue) != meta.IsStatusConditionTrue(before, conditionType)
	}
	// The waits between a rollout's steps are no news.
	stalled := func(conditions []metav1.Condition) bool {
		c := meta.FindStatusCondition(conditions, v1alpha1.RolloutHeldCondition)
		return c != nil && c.Status == metav1.ConditionTrue && !v1alpha1.IsProgress(c.Reason)
	}
	switch was, is := stalled(before), stalled(after); {
	case is && !was:
		r.Events.Eventf(cluster, nil, corev1.EventTypeNormal, "RolloutHeld", "Hold", "%s", meta.FindStatusCondition(after, v1alpha1.RolloutHeldCondition).Message)
	case was && !is:
		r.Events.Eventf(cluster, nil, corev1.EventTypeNormal, "RolloutReleased", "Release", "Upgrades and rollouts may go on")
	}
	if c, ok := changed(v1alpha1.ScaleBlockedCondition); ok && c.Status == metav1.ConditionTrue {
		r.Events.Eventf(cluster, nil, corev1.EventTypeWarning, "ScaleBlocked", "Hold", "%s", c.Message)
	}
}
