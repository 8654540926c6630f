package policy

import (
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-drydock/drydock/internal/scheduler/wave"
)

// directories keeps the last directory of waves. One change brings all policies here in turn, and working it out
// for each would cost the square of their number, times the clusters.
type directories struct {
	mu   sync.Mutex
	last *wave.Directory
	from versions
}

// versions tell whether two reads of a fleet have the same waves.
type versions struct {
	// policies are generations, so that writing one's status does not count. Its deletion does.
	policies   map[types.UID]int64
	clusters   map[types.UID]string
	namespaces map[string]labels.Set
}

func (d *directories) of(fleet wave.Objects) *wave.Directory {
	now := versions{policies: map[types.UID]int64{}, clusters: make(map[types.UID]string, len(fleet.Clusters)), namespaces: fleet.Namespaces}
	for i := range fleet.Policies {
		now.policies[fleet.Policies[i].UID] = fleet.Policies[i].Generation
	}
	for i := range fleet.Clusters {
		now.clusters[fleet.Clusters[i].UID] = fleet.Clusters[i].ResourceVersion
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.last == nil || !now.equal(d.from) {
		d.last, d.from = wave.NewDirectory(fleet), now
	}
	return d.last
}

func (v versions) equal(other versions) bool {
	return maps.Equal(v.policies, other.policies) && maps.Equal(v.clusters, other.clusters) && maps.EqualFunc(v.namespaces, other.namespaces, labels.Equals)
}
