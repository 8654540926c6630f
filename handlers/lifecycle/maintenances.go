package lifecycle

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

// maxKnown keeps the URL of a live list short.
const maxKnown = 50

// listActive returns a namespace's active NodeMaintenances. Only their absence lets an upgrade through, so
// a cluster that has one in the cache is left out of the live list. That list is then empty as a rule,
// however much maintenance there is.
func listActive(ctx context.Context, cache, live client.Reader, namespace string) ([]v1alpha1.NodeMaintenance, error) {
	var cached, others v1alpha1.NodeMaintenanceList
	if err := cache.List(ctx, &cached, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	known, rest := split(cached.Items, time.Now())
	err := live.List(ctx, &others, client.InNamespace(namespace), client.MatchingFieldsSelector{Selector: rest})
	return append(known, others.Items...), err
}

// split returns the active maintenances of some clusters, and a selector for those of all other clusters.
func split(cached []v1alpha1.NodeMaintenance, now time.Time) (known []v1alpha1.NodeMaintenance, rest fields.Selector) {
	clusters := sets.New[string]()
	for i := range cached {
		if m := &cached[i]; state.IsActive(m, now) && (clusters.Len() < maxKnown || clusters.Has(m.Spec.ClusterName)) {
			clusters.Insert(m.Spec.ClusterName)
			known = append(known, *m)
		}
	}
	terms := []fields.Selector{
		fields.OneTermNotEqualSelector("spec.stage", string(v1alpha1.StageIdle)),
		fields.OneTermNotEqualSelector("spec.stage", string(v1alpha1.StageComplete)),
	}
	for _, cluster := range sets.List(clusters) {
		terms = append(terms, fields.OneTermNotEqualSelector("spec.clusterName", cluster))
	}
	return known, fields.AndSelectors(terms...)
}
