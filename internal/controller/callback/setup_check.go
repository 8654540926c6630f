package callback

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/notify"
)

// setupCheck checks a policy's host and Secret once for all of its clusters, so that a mistake shows before the night
// in which it matters. It sends nothing.
type setupCheck struct {
	client     client.Reader
	events     events.EventRecorder
	clock      clock.PassiveClock
	dispatcher *notify.Dispatcher
	changes    kube.Trigger[ctrl.Request]
}

// Reconcile records an Event for as long as a policy's callback cannot work. The recorder folds repeated ones into one.
func (c *setupCheck) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	p := &v1alpha1.MaintenancePolicy{}
	if err := c.client.Get(ctx, request.NamespacedName, p); err != nil || p.Spec.Callback == nil {
		c.dispatcher.Forget(request.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	now := c.clock.Now()
	delivery := c.dispatcher.Sync(ctx, notify.Target{Policy: request.NamespacedName, Callback: *p.Spec.Callback}, nil, false)
	// An attempt that is under way brings us back.
	if delivery.Failure == nil || !delivery.RetryAt.After(now) {
		return ctrl.Result{}, nil
	}
	c.events.Eventf(p, nil, corev1.EventTypeWarning, delivery.Failure.Reason, "Check", "No callback can be delivered: %s", delivery.Failure.Message)
	return kube.RequeueAt(delivery.RetryAt, now), nil
}
