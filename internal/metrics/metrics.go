// Package metrics serves the state of drydock's objects as Prometheus gauges. They are counted from the
// leader's cache at each scrape, so none can go stale. No label holds a name: the number of series does
// not grow with the fleet.
package metrics

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

// +kubebuilder:rbac:groups=drydock.dev,resources=clustermaintenances;maintenancepolicies;nodedrains;nodemaintenances,verbs=list;watch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=list;watch

// readTimeout bounds the wait for a cache that has not synced.
const readTimeout = 5 * time.Second

// Collector is a Prometheus collector of the gauges.
type Collector struct {
	// Client is the manager's cache.
	Client client.Reader
	Shard  policy.Shard
	Clock  clock.PassiveClock
}

// SetupWithManager serves the gauges while this replica leads, so that a sum over replicas is right.
func (c *Collector) SetupWithManager(mgr ctrl.Manager) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		if err := ctrlmetrics.Registry.Register(c); err != nil {
			return err
		}
		<-ctx.Done()
		ctrlmetrics.Registry.Unregister(c)
		return nil
	}))
}

// Describe implements prometheus.Collector.
func (c *Collector) Describe(out chan<- *prometheus.Desc) {
	for _, g := range gauges {
		out <- g.desc
	}
}

// Collect implements prometheus.Collector. If the objects cannot be read it leaves the gauges out, which
// an alert notices; an error would take the process's other metrics with it.
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	objects, err := c.read(ctx)
	if err != nil {
		ctrl.Log.WithName("metrics").Error(err, "Cannot read the objects to count")
		return
	}
	values := count(objects, c.Clock.Now())
	for _, g := range gauges {
		g.collect(values, out)
	}
}

type objects struct {
	clusters     []v1alpha1.ClusterMaintenance
	drains       []v1alpha1.NodeDrain
	maintenances []v1alpha1.NodeMaintenance
	policies     []v1alpha1.MaintenancePolicy
}

func (c *Collector) read(ctx context.Context) (objects, error) {
	var (
		capi         clusterv1.ClusterList
		clusters     v1alpha1.ClusterMaintenanceList
		drains       v1alpha1.NodeDrainList
		maintenances v1alpha1.NodeMaintenanceList
		policies     v1alpha1.MaintenancePolicyList
		errs         []error
	)
	for _, list := range []client.ObjectList{&capi, &clusters, &drains, &maintenances, &policies} {
		errs = append(errs, c.Client.List(ctx, list, client.UnsafeDisableDeepCopy))
	}
	others := sets.New[client.ObjectKey]()
	for i := range capi.Items {
		if cluster := &capi.Items[i]; !c.Shard.Has(cluster) {
			others.Insert(client.ObjectKeyFromObject(cluster))
		}
	}
	isOthers := func(namespace, cluster string) bool {
		return others.Has(client.ObjectKey{Namespace: namespace, Name: cluster})
	}
	return objects{
		clusters:     slices.DeleteFunc(clusters.Items, func(o v1alpha1.ClusterMaintenance) bool { return isOthers(o.Namespace, o.Name) }),
		drains:       slices.DeleteFunc(drains.Items, func(o v1alpha1.NodeDrain) bool { return isOthers(o.Namespace, o.Spec.ClusterName) }),
		maintenances: slices.DeleteFunc(maintenances.Items, func(o v1alpha1.NodeMaintenance) bool { return isOthers(o.Namespace, o.Spec.ClusterName) }),
		policies:     policies.Items,
	}, errors.Join(errs...)
}
