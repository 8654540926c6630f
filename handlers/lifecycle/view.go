package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/hold"
	"github.com/capi-drydock/drydock/internal/leader"
	"github.com/capi-drydock/drydock/internal/policy"
)

// Viewer gathers what a hook's answer rests on. What people write and who leads is read from the API
// server for every answer; only the leader's own report comes from the cache.
type Viewer struct {
	cache, live client.Reader
	shard       policy.Shard

	maintenances *batcher[[]v1alpha1.NodeMaintenance]
	policies     *batcher[[]v1alpha1.MaintenancePolicy]
	term         *batcher[string]
}

// NewViewer returns a Viewer for a shard's clusters.
func NewViewer(mgr manager.Manager, election *leader.Election, shard policy.Shard) (*Viewer, error) {
	// The reads are batched, and waiting in a rate limiter would only make Cluster API's call time out.
	config := rest.CopyConfig(mgr.GetConfig())
	config.QPS = -1
	live, err := client.New(config, client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return nil, err
	}
	api, err := apiutil.RESTClientForGVK(v1alpha1.GroupVersion.WithKind("NodeMaintenance"), true, false, config,
		serializer.NewCodecFactory(mgr.GetScheme()), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	return &Viewer{
		cache: mgr.GetCache(), live: live, shard: shard,
		maintenances: newBatcher(func(ctx context.Context, namespace string) ([]v1alpha1.NodeMaintenance, error) {
			return listActive(ctx, api, namespace)
		}),
		policies: newBatcher(func(ctx context.Context, namespace string) ([]v1alpha1.MaintenancePolicy, error) {
			list := &v1alpha1.MaintenancePolicyList{}
			err := live.List(ctx, list, client.InNamespace(namespace))
			return list.Items, err
		}),
		term: newBatcher(func(ctx context.Context, _ string) (string, error) { return election.CurrentTerm(ctx, live) }),
	}, nil
}

// view returns the view of a cluster, or nil if nothing can hold it here: it does not exist, is another
// shard's, or its holds are overridden. seen is the Cluster's resourceVersion as the caller knows it.
func (v *Viewer) view(ctx context.Context, key client.ObjectKey, seen string) (*hold.View, error) {
	if !v.shard.HasNamespace(key.Namespace) {
		return nil, nil
	}
	view := &hold.View{Cluster: &clusterv1.Cluster{}}
	// The cache will do if it has what the caller has, and so any annotation that came with the new version.
	if err := v.cache.Get(ctx, key, view.Cluster, client.UnsafeDisableDeepCopy); err != nil || view.Cluster.ResourceVersion != seen {
		view.Cluster = &clusterv1.Cluster{}
		if err := v.live.Get(ctx, key, view.Cluster); err != nil {
			return nil, client.IgnoreNotFound(err)
		}
	}
	if _, overridden := policy.OverriddenUntil(view.Cluster, time.Now()); overridden || !v.shard.Has(view.Cluster) {
		return nil, nil
	}

	maintenances, policies, term := v.maintenances.join(key.Namespace), v.policies.join(key.Namespace), v.term.join("")
	var errs [4]error
	view.Maintenances, errs[0] = maintenances.wait(ctx)
	view.Policies, errs[1] = policies.wait(ctx)
	view.Term, errs[2] = term.wait(ctx)
	report := &v1alpha1.ClusterMaintenance{}
	errs[3] = client.IgnoreNotFound(v.cache.Get(ctx, key, report, client.UnsafeDisableDeepCopy))
	view.Status = report.Status
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("reading what holds the cluster: %w", err)
	}
	return view, nil
}
