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

// maxExcluded is how many bytes of a live list's URL may name clusters, which is 100 to 200 of them. Common proxies
// refuse a URL of 8 KiB.
const maxExcluded = 6 << 10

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

// split returns the active maintenances of some clusters, and a selector for those of all other clusters. It
// reuses the slice that it is given.
func split(cached []v1alpha1.NodeMaintenance, now time.Time) (known []v1alpha1.NodeMaintenance, rest fields.Selector) {
	terms := []fields.Selector{
		fields.OneTermNotEqualSelector("spec.stage", string(v1alpha1.StageIdle)),
		fields.OneTermNotEqualSelector("spec.stage", string(v1alpha1.StageComplete)),
	}
	excluded, room := sets.New[string](), maxExcluded
	known = cached[:0]
	for i := range cached {
		m, cluster := &cached[i], cached[i].Spec.ClusterName
		if !state.IsActive(m, now) {
			continue
		}
		if size := len("%2Cspec.clusterName%21%3D") + len(cluster); !excluded.Has(cluster) && size <= room {
			excluded.Insert(cluster)
			terms, room = append(terms, fields.OneTermNotEqualSelector("spec.clusterName", cluster)), room-size
		}
		if excluded.Has(cluster) {
			known = append(known, *m)
		}
	}
	return known, fields.AndSelectors(terms...)
}
