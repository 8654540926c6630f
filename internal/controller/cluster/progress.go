package cluster

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/state"
)

// writeProgress stores a step, a slot or the start of a soak on the ClusterMaintenance, if any has changed.
func (r *Reconciler) writeProgress(ctx context.Context, mem *memory, cluster *clusterv1.Cluster, progress state.Progress) error {
	if err := r.createReport(ctx, mem, cluster); err != nil || mem.report == nil {
		return err
	}
	value := progress.Encode()
	if value == mem.report.Annotations[state.ProgressAnnotation] {
		return nil
	}
	report := mem.report.DeepCopy()
	if metav1.SetMetaDataAnnotation(&report.ObjectMeta, state.ProgressAnnotation, value); value == "" {
		delete(report.Annotations, state.ProgressAnnotation)
	}
	if err := r.Client.Patch(ctx, report, client.MergeFromWithOptions(mem.report, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("writing the annotation %s: %w", state.ProgressAnnotation, err)
	}
	logProgress(ctrl.LoggerFrom(ctx), state.ReadProgress(mem.report), progress)
	mem.report, mem.progress = report, progress
	return nil
}
