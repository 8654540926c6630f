package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube/leader"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

// Viewer gathers what a hook's answer rests on. What people write and who leads is read from the API
// server for every answer. The cache has the leader's own report, and maintenance that is known already.
type Viewer struct {
	cache, live client.Reader
	shard       policy.Shard
	namespaces  *batcher[hold.View]
	term        *batcher[string]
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
	v := &Viewer{cache: mgr.GetCache(), live: live, shard: shard}
	v.namespaces = newBatcher(v.viewNamespace)
	v.term = newBatcher(func(ctx context.Context, _ string) (string, error) { return election.CurrentTerm(ctx, live) })
	return v, nil
}

// viewNamespace returns the part of a view that a namespace's clusters share.
func (v *Viewer) viewNamespace(ctx context.Context, namespace string) (hold.View, error) {
	var (
		view  hold.View
		reads errgroup.Group
	)
	reads.Go(func() (err error) {
		view.Policies, err = policy.Reaching(ctx, v.live, namespace, v.shard.FleetNamespace)
		return err
	})
	reads.Go(func() (err error) {
		view.Maintenances, err = listActive(ctx, v.cache, v.live, namespace)
		return err
	})
	err := reads.Wait()
	return view, err
}

// view returns the view of a cluster, or nil if nothing can hold it here: it does not exist, is another
// shard's, or its holds are overridden. seen is the Cluster's resourceVersion as the caller knows it.
func (v *Viewer) view(ctx context.Context, key client.ObjectKey, seen string) (*hold.View, error) {
	if !v.shard.HasNamespace(key.Namespace) {
		return nil, nil
	}
	cluster := &clusterv1.Cluster{}
	// The cache will do if it has what the caller has, and so any annotation that came with the new version.
	if err := v.cache.Get(ctx, key, cluster, client.UnsafeDisableDeepCopy); err != nil || cluster.ResourceVersion != seen {
		cluster = &clusterv1.Cluster{}
		if err := v.live.Get(ctx, key, cluster); err != nil {
			return nil, client.IgnoreNotFound(err)
		}
	}
	if _, overridden := policy.OverriddenUntil(cluster, time.Now()); overridden || !v.shard.Has(cluster) {
		return nil, nil
	}

	// All namespaces share the read of the term, and the two reads run side by side.
	termRead := v.term.join("")
	view, err := v.namespaces.join(key.Namespace).wait(ctx)
	term, termErr := termRead.wait(ctx)
	report := &v1alpha1.ClusterMaintenance{}
	if err := errors.Join(err, termErr, client.IgnoreNotFound(v.cache.Get(ctx, key, report, client.UnsafeDisableDeepCopy))); err != nil {
		return nil, fmt.Errorf("reading what holds the cluster: %w", err)
	}
	view.Cluster, view.Status, view.Term = cluster, report.Status, term
	return &view, nil
}
