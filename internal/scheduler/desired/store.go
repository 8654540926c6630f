package desired

import (
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-drydock/drydock/internal/kube"
)

// Store holds each cluster's latest desired state. The zero value is ready for use.
type Store struct {
	// NodeChanges and MachineChanges yield the keys whose desired state changed, appeared or went.
	NodeChanges, MachineChanges kube.Trigger[Key]

	mu       sync.RWMutex
	clusters map[types.NamespacedName]Cluster
}

// Publish replaces a cluster's desired state, which must not be changed afterwards.
func (s *Store) Publish(cluster types.NamespacedName, wanted Cluster) {
	s.mu.Lock()
	previous := s.clusters[cluster]
	if s.clusters == nil {
		s.clusters = map[types.NamespacedName]Cluster{}
	}
	s.clusters[cluster] = wanted
	if len(wanted.Nodes)+len(wanted.Machines) == 0 {
		delete(s.clusters, cluster)
	}
	s.mu.Unlock()

	announce(&s.NodeChanges, cluster, previous.Nodes, wanted.Nodes)
	announce(&s.MachineChanges, cluster, previous.Machines, wanted.Machines)
}

// Withdraw drops a cluster's desired state, so that nothing more is done to it.
func (s *Store) Withdraw(cluster types.NamespacedName) { s.Publish(cluster, Cluster{}) }

// Node returns the desired state of a node, and whether there is one.
func (s *Store) Node(key Key) (Node, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	v, ok := s.clusters[key.Cluster].Nodes[key.Name]
	return v, ok
}

// Machine returns the desired state of a Machine, and whether there is one.
func (s *Store) Machine(key Key) (Machine, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	v, ok := s.clusters[key.Cluster].Machines[key.Name]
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
