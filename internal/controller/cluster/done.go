package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler"
	"github.com/capi-drydock/drydock/internal/text"
)

// clearDone takes each maintenance that has let go of a node out of its drydock.dev/done, so that the
// annotation does not hand the node back again if that maintenance starts anew.
func (r *Reconciler) clearDone(ctx context.Context, in scheduler.Input, out scheduler.Output) error {
	var errs []error
	for node, spec := range out.Drains {
		d := in.Drains[node]
		if d == nil {
			continue
		}
		named := text.Split(d.Annotations[v1alpha1.DoneAnnotation])
		open := slices.DeleteFunc(slices.Clone(named), func(name string) bool { return spec.Request(v1alpha1.RequestNodeMaintenance, name) == nil })
		if len(open) == len(named) {
			continue
		}
		patched := d.DeepCopy()
		patched.Annotations[v1alpha1.DoneAnnotation] = strings.Join(open, ",")
		if len(open) == 0 {
			delete(patched.Annotations, v1alpha1.DoneAnnotation)
		}
		errs = append(errs, client.IgnoreNotFound(r.Client.Patch(ctx, patched, client.MergeFromWithOptions(d, client.MergeFromWithOptimisticLock{}))))
	}
	return errors.Join(errs...)
}
