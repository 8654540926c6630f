package v1alpha1

// Reasons of UnderMaintenance. On a Machine, the reason of a true condition is a NodePhase.
const (
	AllMachinesReason  = "AllMachines"
	SomeMachinesReason = "SomeMachines"
	PlannedReason      = "Planned"
	NoneReason         = "None"
)

// Reasons of NodeOperational.
const (
	ReadyReason             = "Ready"
	WaitingForNodeReason    = "WaitingForNode"
	WaitingForNetworkReason = "WaitingForNetwork"
	NotReadyReason          = "NotReady"
	UnreachableReason       = "Unreachable"
	NodeGoneReason          = "NodeGone"
)

// Reasons of RolloutHeld.
const (
	MaintenanceReason   = "Maintenance"
	OutsideWindowReason = "OutsideWindow"
	FreezeReason        = "Freeze"
	ManualReason        = "Manual"
	NotObservedReason   = "NotObserved"
	InvalidPolicyReason = "InvalidPolicy"

	CheckFailedReason  = "CheckFailed"
	CheckUnknownReason = "CheckUnknown"
	// CheckingReason means that a check has no result that is new enough yet. It passes by itself.
	CheckingReason = "Checking"
	// StepRunningReason means that the nodes of the last step are not drained and replaced yet.
	StepRunningReason    = "StepRunning"
	SoakingReason        = "Soaking"
	WaitingForWaveReason = "WaitingForWave"
	MaxClustersReason    = "MaxClusters"

	NotHeldReason     = "NotHeld"
	OverriddenReason  = "Overridden"
	ObserveOnlyReason = "ObserveOnly"
)

// Reasons of Observed. UnreachableReason is one too.
const (
	ObservedReason    = "Observed"
	ConnectingReason  = "Connecting"
	PausedReason      = "Paused"
	WriteFailedReason = "WriteFailed"
)

// Reasons for which a node waits for its turn. FreezeReason, NotObservedReason, PausedReason and those of checks are
// among them too.
const (
	MaxDrainingReason      = "MaxDraining"
	MaxUnavailableReason   = "MaxUnavailable"
	ControlPlaneReason     = "ControlPlane"
	UpgradeRunningReason   = "UpgradeRunning"
	QueuedReason           = "Queued"
	TaintingReason         = "Tainting"
	NodeNotReadyReason     = "NodeNotReady"
	OtherMaintenanceReason = "OtherMaintenance"
	MachineDeletingReason  = "MachineDeleting"
	MaxDomainsReason       = "MaxDomains"
	DoNotDisruptReason     = "DoNotDisrupt"
)

// Reasons of drydock.dev/Drained on a Machine, beside NodePhases, NodeGoneReason and NotObservedReason.
const (
	HeldReason           = "Held"
	WaitingForHookReason = "WaitingForHook"
	BlockedReason        = "Blocked"
	SkippedReason        = "Skipped"
	TimedOutReason       = "TimedOut"
)

// Reasons of ScaleBlocked, Valid and Open. MaintenanceReason, InvalidPolicyReason, OutsideWindowReason and
// FreezeReason are among them too.
const (
	UpgradeHeldReason = "UpgradeHeld"
	NotBlockedReason  = "NotBlocked"
	ValidReason       = "Valid"
	OpenReason        = "Open"
	// InvalidWaveReason means that rollout.after selects nothing, its own clusters or a cycle, or cannot be seen.
	InvalidWaveReason = "InvalidWave"
	// NotFleetNamespaceReason means that a policy's namespaceSelector is not honoured.
	NotFleetNamespaceReason = "NotFleetNamespace"
	// InvalidCheckReason means that a check can never be evaluated.
	InvalidCheckReason = "InvalidCheck"
)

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

// IsProgress reports whether a reason of RolloutHeld, or for which a node waits, is part of work that goes as planned.
func IsProgress(reason string) bool {
	switch reason {
	case CheckingReason, StepRunningReason, SoakingReason, TaintingReason, QueuedReason, MaxDrainingReason, MaxUnavailableReason, MaxDomainsReason, ControlPlaneReason:
		return true
	default:
		return false
	}
}
