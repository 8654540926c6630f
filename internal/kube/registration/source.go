package registration

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/capi-drydock/drydock/internal/kube"
)

// recheckInterval bounds how long a change of the feature gate, which causes no event, goes unnoticed.
const recheckInterval = 10 * time.Minute

// Source returns what a controller gives to WatchesRawSource to have its objects, of the kind that the
// empty list holds, reconciled whenever their condition may have changed.
//
// The controller does not wait for it to sync, and so starts even without the ExtensionConfig CRD.
func Source(informers cache.Cache, kind client.ObjectList) source.Source {
	objects := func(ctx context.Context, namespace string) []ctrl.Request {
		// A cache of one namespace refuses to be asked about another.
		return slices.DeleteFunc(kube.RequestsForAll(ctx, informers, kind), func(r ctrl.Request) bool { return namespace != "" && r.Namespace != namespace })
	}
	configs := source.Kind[client.Object](informers, &runtimev1.ExtensionConfig{},
		handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []ctrl.Request { return objects(ctx, "") }))
	namespaces := source.Kind[client.Object](informers, namespaceMetadata(),
		handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, ns client.Object) []ctrl.Request { return objects(ctx, ns.GetName()) }),
		predicate.LabelChangedPredicate{})

	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		go wait.UntilWithContext(ctx, func(ctx context.Context) {
			for _, request := range objects(ctx, "") {
				queue.Add(request)
			}
		}, recheckInterval)
		return errors.Join(configs.Start(ctx, queue), namespaces.Start(ctx, queue))
	})
}
