package v1alpha1

// Reasons of HooksRegistered.
const (
	// RegisteredReason means that Cluster API calls drydock before it upgrades a cluster of the namespace.
	RegisteredReason = "Registered"
	// NotRegisteredReason means that no ExtensionConfig leads to drydock.
	NotRegisteredReason = "NotRegistered"
	// NotDiscoveredReason means that there is one, and that Cluster API has not taken it up.
	NotDiscoveredReason = "NotDiscovered"
	// NamespaceNotSelectedReason means that its namespaceSelector leaves the namespace out.
	NamespaceNotSelectedReason = "NamespaceNotSelected"
	// RuntimeSDKDisabledReason means that Cluster API runs without its RuntimeSDK feature gate.
	RuntimeSDKDisabledReason = "RuntimeSDKDisabled"
)
