package uninstall

import (
	"context"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// removePatches takes drydock out of ClusterClasses. The variable goes first: Cluster API refuses a Cluster
// that sets one which its class does not define, and the patch is what leads a later run to those Clusters.
func (r *run) removePatches(ctx context.Context) {
	for _, class := range r.found.patchedClasses() {
		unused := true
		for i := range r.found.clusters.Items {
			if c := &r.found.clusters.Items[i]; c.GetClassKey() == client.ObjectKeyFromObject(&class) {
				unused = undo(ctx, r, r.client, describe("Cluster", c), c, stripVariable) && unused
			}
		}
		if unused {
			undo(ctx, r, r.client, describe("ClusterClass", &class), &class, stripPatch)
		}
	}
}

func stripVariable(c *clusterv1.Cluster) []string {
	topology := &c.Spec.Topology
	lists := []*[]clusterv1.ClusterVariable{&topology.Variables, &topology.ControlPlane.Variables.Overrides}
	for i := range topology.Workers.MachineDeployments {
		lists = append(lists, &topology.Workers.MachineDeployments[i].Variables.Overrides)
	}
	for i := range topology.Workers.MachinePools {
		lists = append(lists, &topology.Workers.MachinePools[i].Variables.Overrides)
	}
	var stripped []string
	for _, list := range lists {
		if deleteAll(list, func(v clusterv1.ClusterVariable) bool { return v.Name == v1alpha1.VariableName }) {
			stripped = []string{"variable " + v1alpha1.VariableName}
		}
	}
	return stripped
}

func stripPatch(c *clusterv1.ClusterClass) []string {
	if deleteAll(&c.Spec.Patches, isOurPatch) {
		return []string{"drydock's patch"}
	}
	return nil
}

// deleteAll reports whether it has deleted anything. It leaves nil for an empty list, or omitzero would keep
// the struct around the list, which Cluster API's schema does not allow to be empty.
func deleteAll[T any](list *[]T, unwanted func(T) bool) bool {
	before := len(*list)
	if *list = slices.DeleteFunc(*list, unwanted); len(*list) == 0 {
		*list = nil
	}
	return len(*list) < before
}
