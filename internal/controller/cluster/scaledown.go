package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machinesets/scale,verbs=patch

// scaleDown has Cluster API delete the chosen Machines of failed MachineSets. Each is marked in one pass, and its
// MachineSet scaled in the next. A mark that is no longer wanted comes off.
func (r *Reconciler) scaleDown(ctx context.Context, in scheduler.Input, out scheduler.Output) error {
	var errs []error
	for i := range in.Machines {
		m := &in.Machines[i]
		mark, marked := m.Annotations[clusterv1.DeleteMachineAnnotation]
		chosen := slices.IndexFunc(out.ScaleDowns, func(d scheduler.ScaleDown) bool { return d.Machine == m.Name })
		switch {
		case chosen >= 0 && marked:
			errs = append(errs, r.scaleSet(ctx, in.Sets, out.ScaleDowns[chosen]))
		case chosen >= 0:
			patched := m.DeepCopy()
			metav1.SetMetaDataAnnotation(&patched.ObjectMeta, clusterv1.DeleteMachineAnnotation, v1alpha1.OwnerValue)
			errs = append(errs, r.Client.Patch(ctx, patched, client.MergeFromWithOptions(m, client.MergeFromWithOptimisticLock{})))
		case mark == v1alpha1.OwnerValue && m.DeletionTimestamp.IsZero() &&
			!slices.ContainsFunc(m.OwnerReferences, func(o metav1.OwnerReference) bool { return slices.Contains(out.Progress.FailedSets, o.Name) }):
			patched := m.DeepCopy()
			delete(patched.Annotations, clusterv1.DeleteMachineAnnotation)
			errs = append(errs, r.Client.Patch(ctx, patched, client.MergeFromWithOptions(m, client.MergeFromWithOptimisticLock{})))
		}
	}
	return errors.Join(errs...)
}

// scaleSet names the resourceVersion, so that a cache which is behind cannot take a second Machine.
func (r *Reconciler) scaleSet(ctx context.Context, sets []clusterv1.MachineSet, d scheduler.ScaleDown) error {
	set := sets[slices.IndexFunc(sets, func(s clusterv1.MachineSet) bool { return s.Name == d.MachineSet })].DeepCopy()
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"replicas":%d}}`, set.ResourceVersion, *set.Spec.Replicas-1)
	if err := r.Client.SubResource("scale").Patch(ctx, set, client.RawPatch(types.MergePatchType, patch), client.WithSubResourceBody(&autoscalingv1.Scale{})); err != nil {
		return fmt.Errorf("scaling MachineSet %s down: %w", set.Name, err)
	}
	ctrl.LoggerFrom(ctx).Info("Scaled down a MachineSet whose step has failed", "MachineSet", d.MachineSet, "Machine", d.Machine)
	return nil
}
