package policy

import clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

// Shard is the clusters that one installation of drydock looks after. Everything else follows its
// Cluster, so only Clusters need the watch-filter label.
type Shard struct {
	// Namespace, if set, is the only namespace.
	Namespace string
	// WatchFilter, if set, is the value that a Cluster's cluster.x-k8s.io/watch-filter label must have.
	WatchFilter string
	// FleetNamespace, if set, is the namespace whose policies may select clusters in other namespaces.
	FleetNamespace string
}

// HasNamespace reports whether the shard can have clusters in a namespace.
func (s Shard) HasNamespace(namespace string) bool {
	return s.Namespace == "" || s.Namespace == namespace
}

// Has reports whether a cluster belongs to the shard.
func (s Shard) Has(cluster *clusterv1.Cluster) bool {
	return s.HasNamespace(cluster.Namespace) && (s.WatchFilter == "" || cluster.Labels[clusterv1.WatchLabel] == s.WatchFilter)
}
