// Package lifecycle answers Cluster API's three upgrade hooks. Every replica does, and none changes
// anything. An answer that lets an upgrade through rests on a current view; in doubt it holds.
package lifecycle

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimehooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	"sigs.k8s.io/cluster-api/exp/runtime/server"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube/registration"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
)

const (
	// retryAfterSeconds is also how late a release is noticed, because Cluster API caches the answer.
	retryAfterSeconds = 5
	// readTimeout leaves time to answer with a hold before Cluster API's own 10 seconds are over.
	readTimeout = 5 * time.Second
	// heldMessage is the same for every hold. Anyone who reaches the Service may ask, so the cause is only
	// where RBAC guards it.
	heldMessage = "held by drydock: see the Cluster's condition " + v1alpha1.CAPIRolloutHeldCondition
)

// Handlers returns the handlers to register.
func Handlers(viewer *Viewer) []server.ExtensionHandler {
	// With Ignore, an outage of drydock would open the gate.
	fail := new(runtimehooksv1.FailurePolicyFail)
	return []server.ExtensionHandler{
		{
			Hook: runtimehooksv1.BeforeClusterUpgrade, Name: registration.ClusterHandler, FailurePolicy: fail,
			HandlerFunc: func(ctx context.Context, req *runtimehooksv1.BeforeClusterUpgradeRequest, resp *runtimehooksv1.BeforeClusterUpgradeResponse) {
				answer(ctx, viewer, v1alpha1.BeforeClusterUpgrade, &req.Cluster, req.FromKubernetesVersion, resp)
			},
		},
		{
			Hook: runtimehooksv1.BeforeControlPlaneUpgrade, Name: registration.ControlPlaneHandler, FailurePolicy: fail,
			HandlerFunc: func(ctx context.Context, req *runtimehooksv1.BeforeControlPlaneUpgradeRequest, resp *runtimehooksv1.BeforeControlPlaneUpgradeResponse) {
				answer(ctx, viewer, v1alpha1.BeforeControlPlaneUpgrade, &req.Cluster, req.FromKubernetesVersion, resp)
			},
		},
		{
			Hook: runtimehooksv1.BeforeWorkersUpgrade, Name: registration.WorkersHandler, FailurePolicy: fail,
			HandlerFunc: func(ctx context.Context, req *runtimehooksv1.BeforeWorkersUpgradeRequest, resp *runtimehooksv1.BeforeWorkersUpgradeResponse) {
				answer(ctx, viewer, v1alpha1.BeforeWorkersUpgrade, &req.Cluster, req.ToKubernetesVersion, resp)
			},
		},
	}
}

func answer(ctx context.Context, viewer *Viewer, hook v1alpha1.UpgradeHook, cluster *clusterv1.Cluster, controlPlaneVersion string,
	resp runtimehooksv1.RetryResponseObject,
) {
	defer observe(hook, resp, time.Now())
	key := client.ObjectKeyFromObject(cluster)
	if len(validation.IsDNS1123Subdomain(key.Name))+len(validation.IsDNS1123Label(key.Namespace)) > 0 {
		resp.SetStatus(runtimehooksv1.ResponseStatusFailure)
		resp.SetMessage("the request must have a valid cluster.metadata.name and cluster.metadata.namespace")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()

	var h hold.Hold
	switch view, err := viewer.view(ctx, key, cluster.ResourceVersion); {
	case err != nil:
		ctrl.LoggerFrom(ctx).Error(err, "Holding an upgrade for want of a current view", "Cluster", key, "hook", hook)
		h = hold.Hold{Reason: v1alpha1.NotObservedReason}
	case view != nil:
		view.ControlPlaneVersion = controlPlaneVersion
		h = hold.Upgrade(hook, *view, time.Now())
	}
	resp.SetStatus(runtimehooksv1.ResponseStatusSuccess)
	if h.Held() {
		resp.SetRetryAfterSeconds(retryAfterSeconds)
		resp.SetMessage(heldMessage)
		ctrl.LoggerFrom(ctx).V(2).Info("Holding an upgrade", "Cluster", key, "hook", hook, "reason", h.Reason, "cause", h.Message)
	}
}
