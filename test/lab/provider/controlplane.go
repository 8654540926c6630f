package provider

import (
	"context"
	"slices"
	"strings"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	ctrl "sigs.k8s.io/controller-runtime"
)

// reconcileControlPlane plays a managed control plane: it has no Machines, and an upgrade takes one step.
func (p *Provider) reconcileControlPlane(ctx context.Context, site *Site, o object) (ctrl.Result, error) {
	if o.Status.Version != "" && o.Status.Version != o.Spec.Version {
		cluster, err := util.GetClusterByName(ctx, p.management, o.GetNamespace(), o.GetLabels()[clusterv1.ClusterNameLabel])
		if err != nil {
			return ctrl.Result{}, err
		}
		if startingStep(cluster, o.Spec.Version) {
			return ctrl.Result{RequeueAfter: time.Second / 4}, nil
		}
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

// startingStep reports whether Cluster API is still noting which hooks follow an upgrade step. It writes
// them, drops them and writes them again, and skips BeforeWorkersUpgrade if the control plane is done by
// then. A real one takes minutes; this one must not outrun a busy machine.
func startingStep(cluster *clusterv1.Cluster, version string) bool {
	pending := strings.Split(cluster.Annotations[runtimev1.PendingHooksAnnotation], ",")
	noted := slices.Contains(pending, "AfterControlPlaneUpgrade") && cluster.Annotations[clusterv1.ClusterTopologyUpgradeStepAnnotation] == version
	return slices.Contains(pending, "AfterClusterUpgrade") && !noted
}
