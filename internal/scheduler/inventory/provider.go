package inventory

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// Progress is what a control plane object says of its own rollout.
type Progress int

// The Progresses. Where conditions disagree, the later one counts.
const (
	// Unreported means that it has no condition for that.
	Unreported Progress = iota
	Still
	// Adding means that it is short of Machines, or of up-to-date ones.
	Adding
	Moving
)

type conditionState struct{ conditionType, status string }

// progressConditions are Cluster API's own, and those of providers that lack them.
var progressConditions = map[conditionState]Progress{
	{clusterv1.RollingOutCondition, "True"}: Moving, {clusterv1.RollingOutCondition, "False"}: Still,
	// k3s and Talos.
	{"MachinesSpecUpToDate", "False"}: Moving, {"MachinesSpecUpToDate", "True"}: Still,
	{"EKSControlPlaneUpdating", "True"}: Moving, {"EKSControlPlaneUpdating", "False"}: Still,
	{"GKEControlPlaneUpdating", "True"}: Moving, {"GKEControlPlaneUpdating", "False"}: Still,
}

// The kinds of control plane that differ from Cluster API's contract in more than their conditions.
const (
	kindK0s   = "K0sControlPlane"
	kindK3s   = "KThreesControlPlane"
	kindTalos = "TalosControlPlane"
)

// ReadControlPlane reads the control plane object of any provider. A field that it lacks stays empty.
func ReadControlPlane(object *unstructured.Unstructured) ControlPlane {
	var cp ControlPlane
	cp.Version, _, _ = unstructured.NestedString(object.Object, "spec", "version")
	cp.RunningVersion, _, _ = unstructured.NestedString(object.Object, "status", "version")
	if versions := entries(object, "versions"); len(versions) > 0 {
		// The newer form of the contract lists them, the oldest first.
		cp.RunningVersion, _, _ = unstructured.NestedString(versions[0], "version")
	}
	days, _, _ := unstructured.NestedInt64(object.Object, "spec", "rollout", "before", "certificatesExpiryDays")
	cp.RenewCertificatesBefore = time.Duration(days) * 24 * time.Hour
	for _, entry := range entries(object, "conditions") {
		var c conditionState
		c.conditionType, _, _ = unstructured.NestedString(entry, "type")
		c.status, _, _ = unstructured.NestedString(entry, "status")
		cp.Progress = max(cp.Progress, progressConditions[c])
		if object.GetKind() == kindK0s && c == (conditionState{clusterv1.ScalingUpCondition, "True"}) {
			cp.Progress = max(cp.Progress, Adding)
		}
	}
	return cp
}

// entries returns the objects in one of the status's lists.
func entries(object *unstructured.Unstructured, list string) []map[string]any {
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", list)
	items, _ := field.([]any)
	var all []map[string]any
	for _, item := range items {
		if entry, ok := item.(map[string]any); ok {
			all = append(all, entry)
		}
	}
	return all
}

// IgnoresMachineHooks reports whether a kind of control plane takes a member out of etcd without waiting for
// its Machine's hooks. Talos does so before it deletes the Machine, and k0s as soon as that is deleted.
func IgnoresMachineHooks(kind string) bool { return kind == kindTalos || kind == kindK0s }

// HidesOutdatedMachines reports whether a kind of control plane sets no UpToDate condition on its Machines. Where
// it rolls at the same version, nothing says which of them will go.
func HidesOutdatedMachines(kind string) bool { return kind == kindK3s || IgnoresMachineHooks(kind) }
