package why

import (
	"fmt"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/text"
)

// Resources by their full names, which no other tool's kind has.
const (
	clusters = "clusters.cluster.x-k8s.io"
	policies = "maintenancepolicies.drydock.dev"
)

// blockingHook finds the hook in the message of TopologyReconciled, the only place where Cluster API
// names it.
var blockingHook = regexp.MustCompile(`hooks are blocking upgrade[^:]*: (\w+)(?:: (.*))?`)

func (e *explainer) cluster() Step {
	step := Step{Kind: "Cluster", Name: e.c.Name}
	held := e.c.Condition(v1alpha1.RolloutHeldCondition)
	isHeld := held.Status == metav1.ConditionTrue
	hook := blockingHook.FindStringSubmatch(snapshot.Condition(e.c, clusterv1.ClusterTopologyReconciledCondition).Message)
	leaving, rollout := e.leavingMachines(), e.c.Report().Rollout

	switch {
	case hook != nil:
		step.Message = fmt.Sprintf("the upgrade to %s waits at %s", e.c.Spec.Topology.Version, hook[1])
	case len(leaving) > 0:
		step.Message = fmt.Sprintf("waits for %s to leave", text.Count(len(leaving), "Machine"))
	case rollout != nil && rollout.StartedAt != nil:
		step.Message = fmt.Sprintf("its rollout has replaced %d of %s", rollout.Replaced, text.Count(rollout.Total, "Machine"))
	case rollout != nil:
		step.Message = "its rollout has not begun"
	case isHeld:
		step.Message = "no upgrade or rollout is waiting, but one would be held"
	case e.c.Summary == nil && e.c.Wanted():
		step.Message = "drydock has not reported on it yet; if that lasts, check that drydock is running"
	case e.c.Summary == nil:
		step.Message = "not managed: no policy selects it and no active NodeMaintenance names it"
	case e.c.Silent != "":
		step.Message = "was not held when drydock last reported; without drydock, its upgrades and Machine deletions wait"
	case held.Type == "":
		step.Message = "drydock has not reported whether it is held; if that lasts, check that drydock is running"
	default:
		step.Message = "upgrades and rollouts are not held"
	}

	switch {
	case isHeld:
		step.Causes = []Step{e.heldCluster(held)}
	case hook != nil && (held.Type == "" || e.c.Silent != ""):
		step.Causes = []Step{{Message: text.WithDetail("drydock has no current report, and the hook's last answer was", hook[2])}}
	case hook != nil:
		step.Causes = []Step{{Message: text.WithDetail("drydock reports no hold now, and the hook's last answer was", hook[2])}}
	}
	if held.Reason == v1alpha1.OverriddenReason || held.Reason == v1alpha1.ObserveOnlyReason {
		step.Causes = append(step.Causes, Step{Reason: held.Reason, Message: held.Message})
	}
	for _, conditionType := range []string{v1alpha1.ScaleBlockedCondition, v1alpha1.RolloutWaitingCondition} {
		if c := e.c.Condition(conditionType); c.Status == metav1.ConditionTrue {
			step.Causes = append(step.Causes, Step{Reason: c.Reason, Message: text.WithDetail(conditionType, c.Message)})
		}
	}
	if e.awaited && isHeld {
		// They would only repeat the cluster's holds.
		leaving = slices.DeleteFunc(leaving, func(m *clusterv1.Machine) bool {
			return snapshot.Condition(m, v1alpha1.CAPIRolloutHeldCondition).Status == metav1.ConditionTrue && len(e.holds(m.Name)) == 0
		})
	}
	step.Causes = append(step.Causes, limit(leaving, "Machines", e.machine)...)
	step.Causes = append(step.Causes, limit(e.untoldMaintenances(), "maintenances", e.maintenance)...)
	return step
}

// leavingMachines returns the deleting Machines that still have a hook of drydock's, blocked ones first.
func (e *explainer) leavingMachines() []*clusterv1.Machine {
	var blocked, others []*clusterv1.Machine
	for i := range e.c.Machines {
		switch m := &e.c.Machines[i]; {
		case m.DeletionTimestamp.IsZero() || nextHook(m) == "":
		case snapshot.Condition(m, v1alpha1.CAPIDrainedCondition).Reason == v1alpha1.BlockedReason:
			blocked = append(blocked, m)
		default:
			others = append(others, m)
		}
	}
	return append(blocked, others...)
}

// untoldMaintenances returns the active and announced NodeMaintenances that are no cause of anything above, but may wait themselves.
func (e *explainer) untoldMaintenances() []*v1alpha1.NodeMaintenance {
	var untold []*v1alpha1.NodeMaintenance
	for _, m := range e.c.Open() {
		holds := slices.ContainsFunc(e.holds(""), func(h v1alpha1.Hold) bool { return h.Source == v1alpha1.OwnSource && h.Name == m.Name })
		if !holds && !e.told.Has(e.topic("maintenance/"+m.Name)) {
			untold = append(untold, &m)
		}
	}
	return untold
}

// caveats are the states in which nothing else in a chain moves, or can be trusted.
func (e *explainer) caveats() []Step {
	var steps []Step
	if e.c.Silent != "" {
		steps = append(steps, Step{Reason: v1alpha1.NotObservedReason, Message: e.c.Silent})
	}
	_, annotated := e.c.Annotations[clusterv1.PausedAnnotation]
	observed := e.c.Condition(v1alpha1.ObservedCondition)
	switch {
	case annotated || ptr.Deref(e.c.Spec.Paused, false):
		steps = append(steps, Step{
			Kind: "Cluster", Name: e.c.Name, Reason: v1alpha1.PausedReason, Message: "paused, so drydock and Cluster API leave it alone",
			Fixes: []Fix{{
				Description: "to resume it, once clusterctl move or whoever paused it is through",
				Command:     e.commands.Patch(clusters, e.c.Name, `{"metadata":{"annotations":{"`+clusterv1.PausedAnnotation+`":null}},"spec":{"paused":false}}`),
			}},
		})
	case observed.Status == metav1.ConditionFalse:
		steps = append(steps, Step{Kind: "Cluster", Name: e.c.Name, Reason: observed.Reason, Message: text.WithDetail("not observed", observed.Message)})
	}
	if c := e.c.Unregistered(); c.Message != "" {
		steps = append(steps, Step{Reason: c.Reason, Message: c.Message})
	}
	return steps
}
