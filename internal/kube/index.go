package kube

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

const clusterName = "spec.clusterName"

// AddIndexes indexes every kind that Cluster knows.
func AddIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	for _, kind := range []client.Object{
		&v1alpha1.NodeMaintenance{}, &v1alpha1.NodeDrain{},
		&clusterv1.Machine{}, &clusterv1.MachineSet{}, &clusterv1.MachineDeployment{}, &clusterv1.MachinePool{},
	} {
		if err := indexer.IndexField(ctx, kind, clusterName, func(o client.Object) []string { return []string{ClusterOf(o).Name} }); err != nil {
			return fmt.Errorf("indexing %T: %w", kind, err)
		}
	}
	return nil
}

// ClusterOf returns the cluster that an object belongs to. A Cluster and its ClusterMaintenance have its name.
func ClusterOf(o client.Object) types.NamespacedName {
	key := client.ObjectKeyFromObject(o)
	switch o := o.(type) {
	case *v1alpha1.NodeMaintenance:
		key.Name = o.Spec.ClusterName
	case *v1alpha1.NodeDrain:
		key.Name = o.Spec.ClusterName
	case *clusterv1.Machine:
		key.Name = o.Spec.ClusterName
	case *clusterv1.MachineSet:
		key.Name = o.Spec.ClusterName
	case *clusterv1.MachineDeployment:
		key.Name = o.Spec.ClusterName
	case *clusterv1.MachinePool:
		key.Name = o.Spec.ClusterName
	}
	return key
}

// InCluster selects a cluster's objects in a List from the cache. The items share memory with the cache and
// must not be changed.
func InCluster(cluster types.NamespacedName) []client.ListOption {
	return []client.ListOption{
		client.InNamespace(cluster.Namespace), client.MatchingFields{clusterName: cluster.Name}, client.UnsafeDisableDeepCopy,
	}
}
