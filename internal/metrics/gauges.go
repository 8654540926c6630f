package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// other stands for every label value that a gauge does not list.
const other = "Other"

var holdReasons = []string{
	v1alpha1.MaintenanceReason, v1alpha1.OutsideWindowReason, v1alpha1.FreezeReason,
	v1alpha1.ManualReason, v1alpha1.NotObservedReason, v1alpha1.InvalidPolicyReason,
	v1alpha1.CheckFailedReason, v1alpha1.CheckUnknownReason, v1alpha1.CheckingReason, v1alpha1.StepRunningReason, v1alpha1.SoakingReason,
	v1alpha1.WaitingForWaveReason, v1alpha1.MaxClustersReason,
}

var deliveryReasons = []string{v1alpha1.DeliveringReason, v1alpha1.DeliveryFailedReason, v1alpha1.HostNotAllowedReason, v1alpha1.InvalidSecretReason}

// The states of a rollout.
const (
	pending = "Pending"
	running = "Running"
)

var (
	managedClusters      = plain("drydock_managed_clusters", "Clusters that drydock manages.")
	scaleBlockedClusters = plain("drydock_scale_blocked_clusters", "Clusters in which a hold keeps a needed Machine from being created or remediated.")
	heldClusters         = labelled("drydock_held_clusters", "Clusters whose upgrades and rollouts are held.", "reason", holdReasons...)
	oldestHoldAge        = labelled("drydock_oldest_hold_age_seconds",
		"The longest that any cluster now held for the reason has been held without a break, for whatever reasons.", "reason", holdReasons...)
	unobservedClusters = labelled("drydock_unobserved_clusters", "Managed clusters of which drydock has no current view.", "reason",
		v1alpha1.ConnectingReason, v1alpha1.UnreachableReason, v1alpha1.PausedReason, v1alpha1.WriteFailedReason)

	rollouts          = labelled("drydock_rollouts", "Clusters with an upgrade or rollout.", "state", pending, running)
	remainingMachines = plain("drydock_rollout_remaining_machines", "Machines that those have yet to replace.")
	checkResults      = labelled("drydock_checks", "Checks in all clusters, by their latest result.", "result",
		v1alpha1.CheckPassed, v1alpha1.CheckFailed, v1alpha1.CheckUnknown)
	oldestFailureAge = labelled("drydock_oldest_check_failure_age_seconds",
		"The longest that a check which something waits for has had the result.", "result", v1alpha1.CheckFailed, v1alpha1.CheckUnknown)

	nodeDrains = labelled("drydock_node_drains", "NodeDrains.", "phase",
		v1alpha1.NodePending, v1alpha1.NodeCordoned, v1alpha1.NodeDraining, v1alpha1.NodeDrained, v1alpha1.NodeReturning)
	blockedDrains = labelled("drydock_blocked_drains", "NodeDrains that cannot go on by themselves, by the cause of their first blocker.", "cause",
		v1alpha1.BlockerBudgetNeverAllows, v1alpha1.BlockerBudgetExhausted, v1alpha1.BlockerBudgetUnknown, v1alpha1.BlockerMultipleBudgets,
		v1alpha1.BlockerUnreadyPod, v1alpha1.BlockerBarePod, v1alpha1.BlockerEmptyDirData, v1alpha1.BlockerJobRunning,
		v1alpha1.BlockerWaitCompleted, v1alpha1.BlockerReplacementNotReady, v1alpha1.BlockerSurgeFailed, v1alpha1.BlockerLoadBalancerDelay,
		v1alpha1.BlockerTimedOut, v1alpha1.BlockerInvalidDrainRule, v1alpha1.BlockerOwnReplica, v1alpha1.BlockerTerminating,
		v1alpha1.BlockerFinalizer, v1alpha1.BlockerStuckTerminating, v1alpha1.BlockerPodRecreated, v1alpha1.BlockerNamespaceTerminating,
		v1alpha1.BlockerEvictionDenied, v1alpha1.BlockerEvictionFailed, v1alpha1.BlockerNodeUpdateFailed, v1alpha1.BlockerNotObserved,
		v1alpha1.BlockerSuspended, v1alpha1.BlockerVolumeAttached, v1alpha1.BlockerNotShielded, v1alpha1.BlockerWaitingForOperator)

	activeMaintenances    = plain("drydock_active_maintenances", "NodeMaintenances that want their nodes out of service now.")
	scheduledMaintenances = plain("drydock_scheduled_maintenances", "NodeMaintenances that wait for their time or for a window.")
	overdueMaintenances   = plain("drydock_overdue_maintenances", "NodeMaintenances past their expectedDuration, or with a node still down after schedule.until.")
	blockedMaintenances   = labelled("drydock_blocked_maintenances", "NodeMaintenances in the stage Cordon or Drain whose Blocked is true.", "reason",
		v1alpha1.DrainBlockedReason, v1alpha1.ClusterNotFoundReason, v1alpha1.NodeNotFoundReason, v1alpha1.InvalidSelectorReason, v1alpha1.NoNodesMatchReason,
		v1alpha1.TooFewNodesReason, v1alpha1.TooManyNodesReason, v1alpha1.TooManyRequestsReason, v1alpha1.NotReplaceableReason, v1alpha1.NoOpeningReason,
		v1alpha1.MissedReason, v1alpha1.WaitingForReplacementReason)

	undeliveredCallbacks       = labelled("drydock_undelivered_callbacks", "NodeMaintenances with a callback outstanding.", "reason", deliveryReasons...)
	undeliveredPolicyCallbacks = labelled("drydock_undelivered_policy_callbacks", "Events that are owed to the receivers of MaintenancePolicies.", "reason", deliveryReasons...)

	invalidPolicies = labelled("drydock_invalid_policies", "MaintenancePolicies whose Valid is false.", "reason",
		v1alpha1.InvalidPolicyReason, v1alpha1.InvalidWaveReason, v1alpha1.InvalidCheckReason, v1alpha1.NotFleetNamespaceReason)
	unregisteredObjects = labelled("drydock_unregistered_objects",
		"Enforcing MaintenancePolicies and active NodeMaintenances whose clusters' upgrades cannot be held.", "reason",
		v1alpha1.NotRegisteredReason, v1alpha1.NotDiscoveredReason, v1alpha1.NamespaceNotSelectedReason, v1alpha1.RuntimeSDKDisabledReason)
)

var gauges = []*gauge{
	managedClusters, scaleBlockedClusters, heldClusters, oldestHoldAge, unobservedClusters, nodeDrains, blockedDrains,
	rollouts, remainingMachines, checkResults, oldestFailureAge,
	activeMaintenances, scheduledMaintenances, overdueMaintenances, blockedMaintenances,
	undeliveredCallbacks, undeliveredPolicyCallbacks, invalidPolicies, unregisteredObjects,
}

// gauge has at most one label. All of its series are always served, so that zero is not taken for no data.
type gauge struct {
	desc        *prometheus.Desc
	labelValues []string
}

// series is one series of a gauge.
type series struct {
	gauge      *gauge
	labelValue string
}

func plain(name, help string) *gauge {
	return &gauge{desc: prometheus.NewDesc(name, help, nil, nil)}
}

func labelled[S ~string](name, help, label string, values ...S) *gauge {
	g := &gauge{desc: prometheus.NewDesc(name, help, []string{label}, nil), labelValues: []string{other}}
	for _, value := range values {
		g.labelValues = append(g.labelValues, string(value))
	}
	return g
}

func (g *gauge) total() series { return series{gauge: g} }

func (g *gauge) with(labelValue string) series {
	if !slices.Contains(g.labelValues, labelValue) {
		labelValue = other
	}
	return series{g, labelValue}
}

func (g *gauge) collect(values tally, out chan<- prometheus.Metric) {
	if len(g.labelValues) == 0 {
		out <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, values[g.total()])
	}
	for _, labelValue := range g.labelValues {
		out <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, values[g.with(labelValue)], labelValue)
	}
}
