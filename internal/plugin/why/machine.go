package why

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/text"
)

// nextHook returns the first of drydock's hooks that a Machine has yet to pass, or "".
func nextHook(m *clusterv1.Machine) string {
	switch hooks := lifecycle.HooksOf(m); {
	case hooks.PreDrain:
		return "pre-drain"
	case hooks.PreTerminate:
		return "pre-terminate"
	}
	return ""
}

func (e *explainer) machine(m *clusterv1.Machine) Step {
	step := Step{Kind: "Machine", Name: m.Name}
	drain := e.c.Drain(m.Status.NodeRef.Name)
	hook, announced := nextHook(m), e.c.AnnouncedFor(m.Status.NodeRef.Name)
	drained := snapshot.Condition(m, v1alpha1.CAPIDrainedCondition)
	held := snapshot.Condition(m, v1alpha1.CAPIRolloutHeldCondition)
	operational := snapshot.Condition(m, v1alpha1.CAPINodeOperationalCondition)

	switch {
	case m.DeletionTimestamp.IsZero() && drain != nil:
		step.Message = "its node is under maintenance"
	case m.DeletionTimestamp.IsZero() && operational.Status == metav1.ConditionFalse:
		step.Reason, step.Message = operational.Reason, text.WithDetail("its node is not operational", cmp.Or(operational.Message, operational.Reason))
	case m.DeletionTimestamp.IsZero() && len(announced) > 0:
		step.Message, step.Causes = "its node is in service until a scheduled maintenance takes it", limit(announced, "maintenances", e.maintenance)
	case m.DeletionTimestamp.IsZero():
		step.Message = "not being deleted, and drydock has no request for its node"
	case hook == "":
		step.Message = text.WithDetail("being deleted, and does not wait for drydock", snapshot.Condition(m, clusterv1.MachineDeletingCondition).Message)
	case len(e.holds(m.Name)) > 0:
		return e.keptMachine(m, hook)
	case held.Status == metav1.ConditionTrue:
		step.Reason, step.Message = v1alpha1.HeldReason, "held at the "+hook+" hook"
		step.Causes = []Step{e.held(held, e.holdsOf(m))}
		step.Fixes = []Fix{e.overrideMachine(m, "its node is drained and the Machine is destroyed, whatever holds it")}
	case drained.Type == "":
		step.Message = text.WithDetail("waits at the "+hook+" hook", notSeen)
	case drain != nil && drain.Spec.Request(v1alpha1.RequestMachine, m.Name) != nil && !drain.IsDrained():
		// The condition only sums up the NodeDrain.
		step.Reason, step.Message = drained.Reason, "waits at the "+hook+" hook for its node's drain"
	default:
		step.Reason, step.Message = drained.Reason, text.WithDetail("waits at the "+hook+" hook", cmp.Or(drained.Message, drained.Reason))
	}
	if drain != nil {
		step.Causes = append(step.Causes, e.requestedNode(drain))
	}
	return step
}

// keptMachine explains a deleting Machine that stays because its node is out for maintenance.
func (e *explainer) keptMachine(m *clusterv1.Machine, hook string) Step {
	holds := e.holds(m.Name)
	step := Step{
		Kind: "Machine", Name: m.Name, Reason: v1alpha1.HeldReason,
		Message: "held at the " + hook + " hook while its node is out for maintenance, whatever the Cluster's override",
		Fixes:   []Fix{e.overrideMachine(m, "the Machine is destroyed, with its disks, while someone may be working on it")},
	}
	if i := slices.IndexFunc(holds, func(h v1alpha1.Hold) bool { return h.Stalls != "" }); i >= 0 {
		step.Causes = append(step.Causes, Step{Message: holds[i].Stalls + " can neither replace it nor finish its rollout meanwhile"})
	}
	if drain := e.c.Drain(m.Status.NodeRef.Name); drain != nil {
		step.Causes = append(step.Causes, e.node(drain))
	}
	step.Causes = append(step.Causes, limit(holds, "maintenances", e.hold)...)
	return step
}

// holdsOf returns those of the cluster's holds that can hold a Machine. Only what policies and people
// have asked for holds the control plane.
func (e *explainer) holdsOf(m *clusterv1.Machine) []v1alpha1.Hold {
	if _, controlPlane := m.Labels[clusterv1.MachineControlPlaneLabel]; controlPlane {
		return slices.DeleteFunc(e.holds(""), func(h v1alpha1.Hold) bool { return isMaintenance(h) || h.Reason == v1alpha1.NotObservedReason })
	}
	return e.holds("")
}

func (e *explainer) overrideMachine(m *clusterv1.Machine, cost string) Fix {
	return Fix{Description: "to let this one Machine go anyway", Command: e.commands.Drydock("override", "machine/"+m.Name, "--for", overrideLength), Cost: cost}
}

// nodeOrItsMachine explains a node. One that no request wants may still wait, as a held Machine's does.
func (e *explainer) nodeOrItsMachine(name string) Step {
	if drain := e.c.Drain(name); drain != nil {
		return e.requestedNode(drain)
	}
	step := Step{Kind: "Node", Name: name, Message: "drydock has no request for it"}
	if m := e.c.MachineOf(name); m != nil && !m.DeletionTimestamp.IsZero() {
		step.Causes = []Step{e.machine(m)}
	} else if announced := e.c.AnnouncedFor(name); len(announced) > 0 {
		step.Message, step.Causes = "in service until a scheduled maintenance takes it", limit(announced, "maintenances", e.maintenance)
	}
	return step
}
