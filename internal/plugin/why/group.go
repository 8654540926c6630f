package why

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/labels/format"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// group explains a MachineDeployment, MachineSet or MachinePool by its Machines, and by the cluster's holds.
func (e *explainer) group(object client.Object) Step {
	step := Step{Name: object.GetName()}
	var label, version string
	var group snapshot.Conditioned
	var poolNodes []string
	switch g := object.(type) {
	case *clusterv1.MachineDeployment:
		step.Kind, label, version, group = "MachineDeployment", clusterv1.MachineDeploymentNameLabel, g.Spec.Template.Spec.Version, g
	case *clusterv1.MachineSet:
		step.Kind, label, version, group = "MachineSet", clusterv1.MachineSetNameLabel, g.Spec.Template.Spec.Version, g
	case *clusterv1.MachinePool:
		step.Kind, label, version, group = "MachinePool", clusterv1.MachinePoolNameLabel, g.Spec.Template.Spec.Version, g
		for _, ref := range g.Status.NodeRefs {
			poolNodes = append(poolNodes, ref.Name)
		}
	}
	foreign := func(m *clusterv1.Machine) bool {
		return m == nil || !format.MustEqualValue(step.Name, state.OriginalLabels(m)[label])
	}
	leaving, coming := slices.DeleteFunc(e.leavingMachines(), foreign), slices.DeleteFunc(e.comingMachines(), foreign)
	var requested []*v1alpha1.NodeDrain
	for i := range e.c.Drains {
		d := &e.c.Drains[i]
		if m := e.c.MachineOf(d.Spec.NodeName); !slices.Contains(leaving, m) && (!foreign(m) || slices.Contains(poolNodes, d.Spec.NodeName)) {
			requested = append(requested, d)
		}
	}

	held := e.c.Condition(v1alpha1.RolloutHeldCondition)
	switch wanted := e.c.Spec.Topology.Version; {
	case len(leaving) > 0:
		step.Message = fmt.Sprintf("waits for %s to leave", text.Count(len(leaving), "Machine"))
	case len(coming) > 0:
		step.Message = fmt.Sprintf("waits for %s to become operational", text.Count(len(coming), "node"))
	case wanted != "" && version != "" && version != wanted:
		step.Message, step.Causes = fmt.Sprintf("has %s, and the Cluster's upgrade to %s has not reached it", version, wanted), []Step{e.cluster()}
	case held.Status == metav1.ConditionTrue:
		step.Message, step.Causes = "none of its Machines is waiting, but a rollout would be held", []Step{e.heldCluster(held)}
	case e.c.Summary == nil:
		step.Message, step.Causes = "drydock has no report on its cluster", []Step{e.cluster()}
	default:
		step.Message = "none of its Machines waits for drydock"
	}
	if c := snapshot.Condition(group, v1alpha1.CAPIRolloutWaitingCondition); c.Status == metav1.ConditionTrue {
		step.Causes = append(step.Causes, Step{Reason: c.Reason, Message: c.Message})
	}
	step.Causes = slices.Concat(step.Causes, limit(leaving, "Machines", e.machine), limit(coming, "new Machines", e.machine), limit(requested, "nodes", e.requestedNode))
	return step
}
