package hold

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
)

// View is what an upgrade hook knows of a cluster.
type View struct {
	Cluster *clusterv1.Cluster
	// Policies and Maintenances are current, and may include other clusters'.
	Policies     []v1alpha1.MaintenancePolicy
	Maintenances []v1alpha1.NodeMaintenance
	// Status is the cluster's ClusterMaintenance, if it has one. It is trusted only if it was written in
	// Term, which is that of an unexpired leader, or "".
	Status v1alpha1.ClusterMaintenanceStatus
	Term   string
	// ControlPlaneVersion is the version that the control plane has, as the caller says.
	ControlPlaneVersion string
}

// Upgrade returns the hold on a cluster at one of the upgrade hooks.
func Upgrade(hook v1alpha1.UpgradeHook, v View, now time.Time) Hold {
	if _, overridden := policy.OverriddenUntil(v.Cluster, now); overridden {
		return Hold{}
	}
	var active []v1alpha1.ActiveMaintenance
	for i := range v.Maintenances {
		if m := &v.Maintenances[i]; m.Spec.ClusterName == v.Cluster.Name && state.IsActive(m, now) {
			active = append(active, v1alpha1.ActiveMaintenance{Source: v1alpha1.OwnSource, Name: m.Name, Reason: m.Spec.Reason})
		}
	}
	slices.SortFunc(active, func(a, b v1alpha1.ActiveMaintenance) int { return strings.Compare(a.Name, b.Name) })
	policies := policy.For(v.Cluster, v.Policies)
	if !Enforced(policies, len(active) > 0) {
		return Hold{}
	}

	unobserved := distrust(v)
	if unobserved == "" && slices.Contains(v.Status.Yields, hook) {
		return Hold{}
	}
	for _, a := range v.Status.Active {
		if a.Source != v1alpha1.OwnSource {
			active = append(active, a)
		}
	}
	rules := policies.Enforced()
	h := Of(Facts{Cluster: v.Cluster, Policies: rules, Active: active, Unobserved: unobserved}, now)
	if hash := rules.GateHash(); hash != "" && !v.isCleared(hash) {
		return h.With(v1alpha1.Hold{Reason: v1alpha1.CheckingReason, Message: "checks and waves have not cleared this step of the upgrade"})
	}
	return h
}

// isCleared reports whether the leader has cleared this very step, under these very rules. A hook is asked as
// soon as a version changes or a step ends, which may be before the leader has seen that.
func (v View) isCleared(rules string) bool {
	c := v.Status.Clearance
	return c != nil && c.Rules == rules && c.Version == v.Cluster.Spec.Topology.Version &&
		(c.ControlPlaneVersion == "" || v.ControlPlaneVersion == "" || c.ControlPlaneVersion == v.ControlPlaneVersion)
}

// distrust returns why the view's ClusterMaintenance may be out of date, or "".
func distrust(v View) string {
	observed := meta.FindStatusCondition(v.Status.Conditions, v1alpha1.ObservedCondition)
	switch {
	case v.Term == "":
		return "drydock has no leader"
	case observed == nil || v.Status.ObservedBy != v.Term:
		return "drydock's leader has not looked at it yet"
	case observed.Status != metav1.ConditionTrue:
		return cmp.Or(observed.Message, "see its ClusterMaintenance")
	default:
		return ""
	}
}
