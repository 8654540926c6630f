package v1alpha1

// EnabledLabel with the value "false" takes a Namespace out of the shipped ExtensionConfig. Cluster API then
// calls drydock for none of its Clusters and ClusterClasses, so their upgrades are not held.
const EnabledLabel = "drydock.dev/enabled"

// InUseConfigMap is in drydock's own namespace. It has data while a Cluster is managed, and helm uninstall
// is refused for that long.
const InUseConfigMap = "drydock-in-use"
