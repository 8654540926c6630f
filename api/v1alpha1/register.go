package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "drydock.dev", Version: "v1alpha1"}

// AddToScheme adds the kinds in this package to a scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&MaintenancePolicy{}, &MaintenancePolicyList{},
		&NodeMaintenance{}, &NodeMaintenanceList{},
		&NodeDrain{}, &NodeDrainList{},
		&ClusterMaintenance{}, &ClusterMaintenanceList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
