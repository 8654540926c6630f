package inventory

import (
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// superseded reports whether a MachineDeployment's template calls for another MachineSet than this one.
// It compares the templates itself, because a rollout can delete a Machine before that Machine's UpToDate
// condition has caught up.
//
// These are the fields that Cluster API rolls for. It copies all others to the existing Machines.
func superseded(set *clusterv1.MachineSet, deployment *clusterv1.MachineDeployment) bool {
	current, desired := &set.Spec.Template.Spec, &deployment.Spec.Template.Spec
	return current.Version != desired.Version ||
		current.FailureDomain != desired.FailureDomain ||
		current.InfrastructureRef != desired.InfrastructureRef ||
		current.Bootstrap.ConfigRef != desired.Bootstrap.ConfigRef ||
		!ptr.Equal(current.Bootstrap.DataSecretName, desired.Bootstrap.DataSecretName)
}
