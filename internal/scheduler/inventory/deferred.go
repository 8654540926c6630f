package inventory

import (
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// deferrals are the names, in a Cluster's topology, of the groups that an upgrade leaves out.
type deferrals struct{ deployments, pools sets.Set[string] }

func deferredIn(workers clusterv1.WorkersTopology) deferrals {
	return deferrals{
		deployments: deferredNames(workers.MachineDeployments, func(t *clusterv1.MachineDeploymentTopology) (string, map[string]string) {
			return t.Name, t.Metadata.Annotations
		}),
		pools: deferredNames(workers.MachinePools, func(t *clusterv1.MachinePoolTopology) (string, map[string]string) {
			return t.Name, t.Metadata.Annotations
		}),
	}
}

// deferredNames follows Cluster API: one annotation defers its group, and the other the rest of the list too.
func deferredNames[T any](list []T, read func(*T) (name string, annotations map[string]string)) sets.Set[string] {
	names, held := sets.New[string](), false
	for i := range list {
		name, annotations := read(&list[i])
		_, defers := annotations[clusterv1.ClusterTopologyDeferUpgradeAnnotation]
		_, holds := annotations[clusterv1.ClusterTopologyHoldUpgradeSequenceAnnotation]
		if held = held || holds; held || defers {
			names.Insert(name)
		}
	}
	return names
}
