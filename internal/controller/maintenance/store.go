package maintenance

import (
	"context"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

const (
	// minOutbox is the room that a record always leaves for callbacks.
	minOutbox = 16 << 10
	// spareAnnotations is left for people, so that drydock's annotations never make their edit fail.
	spareAnnotations = 8 << 10
)

// annotationRoom returns how many bytes the record and the outbox may take together.
func annotationRoom(m *v1alpha1.NodeMaintenance) int {
	room := validation.TotalAnnotationSizeLimitB - spareAnnotations
	for key, value := range m.Annotations {
		if key != state.RecordAnnotation && key != state.CallbacksAnnotation {
			room -= len(key) + len(value)
		}
	}
	return room
}

// store writes a step's record, the callbacks that it causes and the finalizer in one patch, so that none
// is ever there without the others.
func (r *Reconciler) store(ctx context.Context, m *v1alpha1.NodeMaintenance, s step, t triaged) error {
	before := m.DeepCopy()
	room := annotationRoom(m)
	if s.record == nil {
		delete(m.Annotations, state.RecordAnnotation)
	} else {
		if err := s.record.Write(m); err != nil {
			return err
		}
		room -= state.MaxRecordSize(m, s.record.Nodes)
	}
	if len(s.putBack) > 0 {
		m.Annotations[v1alpha1.PutBackAnnotation] = strings.Join(s.putBack, ",")
	} else {
		delete(m.Annotations, v1alpha1.PutBackAnnotation)
	}
	dropped, err := t.kept.Write(m, room)
	if err != nil {
		return err
	}
	finalized := (s.record != nil || len(s.happened) > 0) && m.DeletionTimestamp.IsZero() &&
		controllerutil.AddFinalizer(m, v1alpha1.NodeMaintenanceFinalizer)

	if finalized || !maps.Equal(before.Annotations, m.Annotations) {
		if err := r.Client.Patch(ctx, m, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return fmt.Errorf("writing the record: %w", err)
		}
	}
	r.announceStep(m, s)
	log := ctrl.LoggerFrom(ctx)
	for _, e := range t.withdrawn {
		log.Info("Callback withdrawn, because it is no longer true", "type", e.Type, "Node", e.Node, "id", e.ID)
	}
	if dropped > 0 {
		log.Info("Callbacks dropped, because the annotation is full", "count", dropped)
		r.events.Eventf(m, nil, corev1.EventTypeWarning, "CallbackDropped", "Deliver",
			"Dropped the oldest %s: there is no room for more undelivered ones", text.Count(dropped, "callback"))
	}
	return nil
}

func (r *Reconciler) removeFinalizer(ctx context.Context, m *v1alpha1.NodeMaintenance) error {
	before := m.DeepCopy()
	if !controllerutil.RemoveFinalizer(m, v1alpha1.NodeMaintenanceFinalizer) {
		return nil
	}
	if err := r.Client.Patch(ctx, m, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("removing the finalizer: %w", err)
	}
	if owed := state.ReadOutbox(m); len(owed) > 0 {
		ctrl.LoggerFrom(ctx).Info("Callbacks dropped, because the NodeMaintenance is deleted", "count", len(owed))
		r.events.Eventf(m, nil, corev1.EventTypeWarning, "CallbackDropped", "Deliver", "Deleted with %s undelivered", text.Count(len(owed), "callback"))
	}
	return nil
}
