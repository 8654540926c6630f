package scheduler

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
)

const (
	// certificateMargin is how long before its certificates expire a member is due, at the latest.
	certificateMargin = 30 * 24 * time.Hour
	// joinTime is how long a new member may wait for its network plugin before that is a fault.
	// KubeadmControlPlane deletes an old member without waiting for it.
	joinTime = 5 * time.Minute
)

// members are the control-plane nodes.
type members []*node

func (nodes nodeSet) controlPlane() members {
	var all members
	for _, n := range nodes {
		if n.ControlPlane {
			all = append(all, n)
		}
	}
	return all
}

func (all members) anyOutForMaintenance() bool {
	return slices.ContainsFunc(all, func(n *node) bool { return n.life.OutForMaintenance() })
}

// out returns the members that planned work has out of service.
func (all members) out() []string {
	var out []string
	for _, n := range all {
		if n.takesControlPlaneOut() {
			out = append(out, n.Name)
		}
	}
	slices.Sort(out)
	return out
}

// takesControlPlaneOut counts what was granted before as well, which may not have been undone yet.
func (n *node) takesControlPlaneOut() bool {
	if lifecycle.Exemption(n.facts.Requests) == v1alpha1.ExemptUnhealthy && !n.life.OutForMaintenance() {
		// KubeadmControlPlane finishes the oldest deletion first, so an older one cannot wait for this.
		return false
	}
	return n.life.OutForMaintenance() || n.granted() != v1alpha1.ActionWait || n.previous().ReturningSince != nil || n.leaving()
}

// faults returns what else keeps the control plane from being whole. Its group may be nil.
func (all members) faults(g *inventory.Group) []string {
	var faults []string
	// A deleting Machine goes before a maintenance, unless it is waiting for one to end.
	deletionsFirst := !all.anyOutForMaintenance()
	// A member that someone has cordoned may be switched off next, unless that is how all of them are run.
	allCordoned := !slices.ContainsFunc(all, func(n *node) bool { return n.Exists() && !n.Object.Spec.Unschedulable })
	for _, n := range all {
		faulty := n.Exists() && !n.Ready()
		switch m := n.Machine; {
		case m != nil && m.Deleting():
			faulty = deletionsFirst || !n.Ready() || m.Failed() || annotations.HasRemediateMachine(m)
		case m != nil:
			// The Machine's Ready takes in the etcd member and the static pods, of which the Node's says nothing.
			faulty = !n.Ready() || m.Failed() || meta.IsStatusConditionFalse(m.Status.Conditions, clusterv1.MachineReadyCondition)
		}
		if faulty || n.facts.UpdatingInPlace || n.life.OnlyCordoned == lifecycle.OtherCordon && n.Object.Spec.Unschedulable && !allCordoned {
			faults = append(faults, n.Name)
		}
	}
	if g != nil && !g.Nodeless && len(g.Nodes) < max(int(g.Replicas), len(g.Machines)) {
		faults = append(faults, "a node missing from "+g.String())
	}
	return faults
}

// controlPlaneWaits reports whether the control plane's rollout stands still, for a maintenance or a hold.
// A maintenance that waited for such a rollout would wait for itself, or for as long as the hold lasts.
func controlPlaneWaits(nodes nodeSet, deletions []*deletion) bool {
	return nodes.controlPlane().anyOutForMaintenance() || slices.ContainsFunc(deletions, func(d *deletion) bool {
		return d.ControlPlane && d.decision.Cause == lifecycle.ClusterHeld
	})
}

// controlPlaneFacts says how the control plane would fare if one of its deleting members were held.
func controlPlaneFacts(deleting *inventory.Machine, inv *inventory.Inventory, c *clock) lifecycle.ControlPlane {
	g := inv.ControlPlane
	facts := lifecycle.ControlPlane{Members: min(len(g.Machines), int(g.Replicas)), SameVersion: g.Version != "", OthersHealthy: true}
	margin := max(certificateMargin, inv.Objects.ControlPlane.RenewCertificatesBefore)
	for _, m := range g.Machines {
		facts.SameVersion = facts.SameVersion && m.Spec.Version == g.Version
		facts.OthersHealthy = facts.OthersHealthy && (m == deleting || isHealthyMember(m, c))
		if expiry := m.Status.CertificatesExpiryDate; !expiry.IsZero() && c.passed(expiry.Add(-margin)) {
			facts.CertificateDue = true
		}
	}
	return facts
}

// isHealthyMember reads the readiness gates, not Ready, which sums them up a moment later: the control plane
// deletes an old member as soon as the gates of the new one pass, and a release cannot be taken back.
func isHealthyMember(m *inventory.Machine, c *clock) bool {
	failsGate := slices.ContainsFunc(m.Spec.ReadinessGates, func(gate clusterv1.MachineReadinessGate) bool {
		bad := metav1.ConditionFalse
		if gate.Polarity == clusterv1.NegativePolarityCondition {
			bad = metav1.ConditionTrue
		}
		return meta.IsStatusConditionPresentAndEqual(m.Status.Conditions, gate.ConditionType, bad)
	})
	if m.Deleting() || m.UpdatingInPlace || m.Failed() || annotations.HasRemediateMachine(m) || failsGate || !m.Node.Exists() {
		return false
	}
	node := m.Node.Object
	return m.Node.Ready() || inventory.WaitsForNetwork(node) && !c.passed(node.CreationTimestamp.Add(joinTime))
}
