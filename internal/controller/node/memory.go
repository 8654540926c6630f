package node

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/drain/evict"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
)

// memory is what is kept of a node between passes. It only saves requests: nothing is lost with it. Most
// nodes have none.
type memory struct {
	run *evict.Run
	// written is the Node as last written, until the cache has caught up.
	written *corev1.Node
	// disconnected is whether the node waits for a view of its cluster.
	disconnected bool
	// told is the upcoming drain that the node's pods have been told of.
	told drain.Upcoming
	// reported is set while the node has a NodeDrain.
	reported *reported
}

// reported is what has been said of one NodeDrain.
type reported struct {
	uid     types.UID
	version string
	status  v1alpha1.NodeDrainStatus
	at      time.Time
	// troubledSince is when the present run of passes that could not do their work began.
	troubledSince time.Time
	// announced are the blockers that have had their Event.
	announced sets.Set[blockerKey]
	// timed is the start of the drain whose duration has been measured.
	timed    time.Time
	removals removals
}

// stop closes the run, and reports whether all that it sent is over. If not, the node is woken when it is.
func (m *memory) stop() bool {
	if m.run != nil && m.run.Close() {
		m.run = nil
	}
	return m.run == nil
}

// memories has each node's memory, which only that node's pass may use.
type memories struct {
	mu       sync.Mutex
	clusters map[types.NamespacedName]map[string]*memory
}

func (ms *memories) of(key desired.Key) *memory {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if ms.clusters == nil {
		ms.clusters = map[types.NamespacedName]map[string]*memory{}
	}
	if ms.clusters[key.Cluster] == nil {
		ms.clusters[key.Cluster] = map[string]*memory{}
	}
	nodes := ms.clusters[key.Cluster]
	if nodes[key.Name] == nil {
		nodes[key.Name] = &memory{}
	}
	return nodes[key.Name]
}

// tidy drops a node's memory if it is empty.
func (ms *memories) tidy(key desired.Key) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	nodes := ms.clusters[key.Cluster]
	if *nodes[key.Name] == (memory{}) {
		delete(nodes, key.Name)
	}
	if len(nodes) == 0 {
		delete(ms.clusters, key.Cluster)
	}
}

// keys returns the nodes that have a memory, in the clusters that match.
func (ms *memories) keys(match func(cluster types.NamespacedName) bool) (keys []desired.Key) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	for cluster, nodes := range ms.clusters {
		if match(cluster) {
			for name := range nodes {
				keys = append(keys, desired.Key{Cluster: cluster, Name: name})
			}
		}
	}
	return keys
}

// isBehind reports whether a cached object is older than the given version of it.
func isBehind(cached metav1.Object, version string) bool {
	order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), version)
	return err == nil && order < 0
}
