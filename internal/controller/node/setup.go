package node

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/evict"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
)

// workers is high because they wait on the network. The lanes keep any one cluster to a few of them.
const workers = 256

// Options are the Reconciler's settings.
type Options struct {
	// EvictionQPS and EvictionBurst limit the evictions sent to each workload cluster.
	EvictionQPS   float64
	EvictionBurst int
	// NodeWatches is how many nodes of a cluster have their pods watched one by one.
	NodeWatches int
}

// AddFlags sets the defaults, and adds a flag for each option.
func (o *Options) AddFlags(fs *pflag.FlagSet) {
	fs.Float64Var(&o.EvictionQPS, "eviction-qps", 50, "Evictions per second sent to each workload cluster, by all of its drains together.")
	fs.IntVar(&o.EvictionBurst, "eviction-burst", 110, "Evictions that may be sent to a workload cluster at once, before --eviction-qps applies.")
	fs.IntVar(&o.NodeWatches, "node-watches", 100, "Nodes of a workload cluster whose pods are watched one by one. Further nodes that wait share one watch of all its pods.")
}

// SetupWithManager adds the Reconciler to a manager.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	if valid := r.Options.EvictionQPS > 0 && r.Options.EvictionBurst > 0; !valid {
		return fmt.Errorf("--eviction-qps (%v) and --eviction-burst (%d) must be above 0", r.Options.EvictionQPS, r.Options.EvictionBurst)
	}
	if r.Options.NodeWatches < 0 {
		return fmt.Errorf("--node-watches (%d) must not be negative", r.Options.NodeWatches)
	}
	r.recorder = mgr.GetEventRecorder("drydock")
	r.engine.QPS, r.engine.Burst = r.Options.EvictionQPS, r.Options.EvictionBurst
	r.engine.Clock, r.engine.NodeWatches = r.Clock, r.Options.NodeWatches
	r.engine.Self = evict.Self{Namespace: os.Getenv("POD_NAMESPACE"), Name: os.Getenv("POD_NAME"), UID: types.UID(os.Getenv("POD_UID"))}
	r.Clusters.OnChange(r.nodeChanged)

	log := mgr.GetLogger().WithValues("controller", "node")
	return builder.TypedControllerManagedBy[desired.Key](mgr).
		Named("node").
		WithOptions(controller.TypedOptions[desired.Key]{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[desired.Key](100*time.Millisecond, recheck),
		}).
		WithLogConstructor(func(key *desired.Key) logr.Logger {
			if key == nil {
				return log
			}
			return log.WithValues("Cluster", key.Cluster, "Node", key.Name)
		}).
		WatchesRawSource(&r.Desired.NodeChanges).
		WatchesRawSource(&r.wakes).
		Watches(&v1alpha1.NodeDrain{}, handler.TypedEnqueueRequestsFromMapFunc(nodeOfDrain)).
		// A Machine's annotations are its shield, and its labels choose its MachineDrainRules.
		Watches(&clusterv1.Machine{}, handler.TypedEnqueueRequestsFromMapFunc(r.nodeOfMachine),
			builder.WithPredicates(predicate.Or(predicate.AnnotationChangedPredicate{}, predicate.LabelChangedPredicate{}))).
		Watches(&clusterv1.MachineDrainRule{}, handler.TypedEnqueueRequestsFromMapFunc(r.nodesUnderRule)).
		Complete(r)
}

// nodeChanged takes no node to mean that the view of the cluster has become current or stale.
func (r *Reconciler) nodeChanged(cluster types.NamespacedName, node string) {
	if node != "" {
		r.wakes.Add(desired.Key{Cluster: cluster, Name: node})
		return
	}
	for _, key := range r.memories.keys(func(c types.NamespacedName) bool { return c == cluster }) {
		r.wakes.Add(key)
	}
}

func nodeOfDrain(_ context.Context, o client.Object) []desired.Key {
	if d, ok := o.(*v1alpha1.NodeDrain); ok {
		return []desired.Key{{Cluster: kube.ClusterOf(d), Name: d.Spec.NodeName}}
	}
	return nil
}

func (r *Reconciler) nodesUnderRule(_ context.Context, rule client.Object) []desired.Key {
	return r.memories.keys(func(cluster types.NamespacedName) bool { return cluster.Namespace == rule.GetNamespace() })
}
