// Package extension wires drydock together: the manager, the Runtime SDK server, the connections to workload
// clusters and the reconcilers. It decides nothing.
package extension

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/cluster-api/exp/runtime/server"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/capi-drydock/drydock/handlers/lifecycle"
	"github.com/capi-drydock/drydock/handlers/machine"
	"github.com/capi-drydock/drydock/handlers/topology"
	"github.com/capi-drydock/drydock/internal/controller/callback"
	"github.com/capi-drydock/drydock/internal/controller/cluster"
	"github.com/capi-drydock/drydock/internal/controller/inuse"
	"github.com/capi-drydock/drydock/internal/controller/maintenance"
	"github.com/capi-drydock/drydock/internal/controller/node"
	"github.com/capi-drydock/drydock/internal/controller/policy"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/kube/leader"
	"github.com/capi-drydock/drydock/internal/kube/registration"
	"github.com/capi-drydock/drydock/internal/metrics"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
	"github.com/capi-drydock/drydock/internal/workload"
)

// Each cluster's kubeconfig is in a Secret. They are read by name, and never listed or cached.
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get

// Run runs the extension against a management cluster until ctx ends or its leader lease is lost. The
// options must have been through AddFlags.
func Run(ctx context.Context, config *rest.Config, o *Options) error {
	config = rest.CopyConfig(config)
	config.UserAgent, config.QPS, config.Burst = userAgent(), o.apiQPS, o.apiBurst

	election, err := newElection(config, o)
	if err != nil {
		return err
	}
	mgr, hooks, err := newManager(config, election, o)
	if err != nil {
		return err
	}
	if err := kube.AddIndexes(ctx, mgr.GetFieldIndexer()); meta.IsNoMatchError(err) {
		return fmt.Errorf("%w (are Cluster API's and drydock's CRDs installed?)", err)
	} else if err != nil {
		return err
	}
	if err := errors.Join(addHandlers(mgr, hooks, election, o), addReconcilers(ctx, mgr, election, o)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func userAgent() string { return "drydock/" + kube.VersionString() }

func addHandlers(mgr ctrl.Manager, hooks *server.Server, election *leader.Election, o *Options) error {
	viewer, err := lifecycle.NewViewer(mgr, election, o.shard)
	if err != nil {
		return err
	}
	var errs []error
	for _, handler := range slices.Concat(lifecycle.Handlers(viewer), topology.Handlers()) {
		errs = append(errs, hooks.AddExtensionHandler(handler))
	}
	return errors.Join(errs...)
}

func addReconcilers(ctx context.Context, mgr ctrl.Manager, election *leader.Election, o *Options) error {
	clusters := workload.NewClusters(ctx, workload.Options{
		Secrets: mgr.GetAPIReader(), Fence: election.Fence, UserAgent: userAgent(), QPS: o.workloadQPS, Burst: o.workloadBurst,
		Pod: workload.OwnPod(), Management: mgr.GetConfig(),
	})
	var (
		c          = mgr.GetClient()
		store      = &desired.Store{}
		registered = &registration.Checker{Client: c}
	)
	var errs []error
	for _, r := range []interface{ SetupWithManager(ctrl.Manager) error }{
		&cluster.Reconciler{
			Client: c, Live: mgr.GetAPIReader(), Events: mgr.GetEventRecorder("drydock"),
			Clusters: clusters, Desired: store, Election: election, Shard: o.shard, Clock: clock.RealClock{},
		},
		&node.Reconciler{Client: c, Live: mgr.GetAPIReader(), Desired: store, Clusters: clusters, Clock: clock.RealClock{}, Options: o.node},
		&machine.Reconciler{Client: c, Desired: store},
		&maintenance.Reconciler{Client: c, Clusters: clusters, Shard: o.shard, Registration: registered, CallbackHosts: o.callbackHosts, Clock: clock.RealClock{}},
		&callback.Reconciler{Client: c, Election: election, Shard: o.shard, Hosts: o.callbackHosts, Clock: clock.RealClock{}},
		&metrics.Collector{Client: mgr.GetCache(), Shard: o.shard, Clock: clock.RealClock{}},
		&policy.Reconciler{Client: c, Registration: registered, Shard: o.shard, Clock: clock.RealClock{}},
	} {
		errs = append(errs, r.SetupWithManager(mgr))
	}
	if o.leaderElect { // Without it, drydock has no namespace of its own, and no package has installed it.
		errs = append(errs, (&inuse.Reconciler{Client: c, Lease: leaseKey(o)}).SetupWithManager(mgr))
	}
	return errors.Join(errs...)
}
