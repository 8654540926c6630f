package desired

import (
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-drydock/drydock/internal/kube"
)

// Store holds each cluster's latest verdicts. The zero value is ready for use.
type Store struct {
	// NodeChanges and MachineChanges yield the keys whose verdict changed, appeared or went.
	NodeChanges, MachineChanges kube.Trigger[Key]

	mu       sync.RWMutex
	clusters map[types.NamespacedName]Cluster
}

// Publish replaces a cluster's verdicts, which must not be changed afterwards.
func (b *Store) Publish(cluster types.NamespacedName, verdicts Cluster) {
	b.mu.Lock()
	previous := b.clusters[cluster]
	if b.clusters == nil {
		b.clusters = map[types.NamespacedName]Cluster{}
	}
	b.clusters[cluster] = verdicts
	if len(verdicts.Nodes)+len(verdicts.Machines) == 0 {
		delete(b.clusters, cluster)
	}
	b.mu.Unlock()

	announce(&b.NodeChanges, cluster, previous.Nodes, verdicts.Nodes)
	announce(&b.MachineChanges, cluster, previous.Machines, verdicts.Machines)
}

// Withdraw drops a cluster's verdicts, so that nothing more is done to it.
func (b *Store) Withdraw(cluster types.NamespacedName) { b.Publish(cluster, Cluster{}) }

// Node returns the verdict on a node, and whether there is one.
func (b *Store) Node(key Key) (Node, bool) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	v, ok := b.clusters[key.Cluster].Nodes[key.Name]
	return v, ok
}

// Machine returns the verdict on a Machine, and whether there is one.
func (b *Store) Machine(key Key) (Machine, bool) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	v, ok := b.clusters[key.Cluster].Machines[key.Name]
	return v, ok
}

func announce[V Node | Machine](changes *kube.Trigger[Key], cluster types.NamespacedName, previous, next map[string]V) {
	for name, v := range next {
		if old, ok := previous[name]; !ok || !reflect.DeepEqual(old, v) {
			changes.Add(Key{Cluster: cluster, Name: name})
		}
	}
	for name := range previous {
		if _, ok := next[name]; !ok {
			changes.Add(Key{Cluster: cluster, Name: name})
		}
	}
}
