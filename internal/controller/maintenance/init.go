package maintenance

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/notify"
)

// Environment is what the reconciler reaches beyond the manager's cache.
type Environment struct {
	// Live reads Secrets.
	Live   client.Reader
	Events events.EventRecorder
	// Nodes returns a workload cluster's nodes while they are current, and Load reads it for a plan.
	Nodes func(ctx context.Context, cluster types.NamespacedName) (NodeLister, error)
	Load  loadFunc
	// Planned is called when a maintenance's plan is there.
	Planned func(maintenance types.NamespacedName)
}

// Init readies the reconciler for its first Reconcile. SetupWithManager calls it.
func (r *Reconciler) Init(env Environment) {
	r.events, r.nodes = env.Events, env.Nodes
	r.callbacks = notify.NewDispatcher(env.Live, &r.CallbackHosts, r.Clock, r.wakeOne)
	r.planner = newPlanner(env.Load, r.Clock, env.Planned)
}
