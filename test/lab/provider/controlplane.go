package provider

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
)

// reconcileControlPlane plays a managed control plane: it has no Machines, and an upgrade takes one step.
func (p *Provider) reconcileControlPlane(ctx context.Context, site *Site, o object) (ctrl.Result, error) {
	if o.Status.Version != "" && o.Status.Version != o.Spec.Version {
		if left := p.step(site, o); left > 0 {
			return ctrl.Result{RequeueAfter: left}, nil
		}
	}
	return ctrl.Result{}, p.setStatus(ctx, o, status{
		Initialization: initialization{ControlPlaneInitialized: true},
		Version:        o.Spec.Version,
		// Without this Cluster API drains nothing in a cluster that has no control-plane Machines.
		ExternalManagedControlPlane: true,
	})
}
