// Package v1alpha1 is drydock's API. People write MaintenancePolicy and NodeMaintenance; drydock
// writes NodeDrain and ClusterMaintenance. All four live in the namespace of their Cluster.
//
// +kubebuilder:object:generate=true
// +groupName=drydock.dev
package v1alpha1
