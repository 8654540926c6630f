package why

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/text"
)

func failsCheck(reason string) bool {
	return reason == v1alpha1.CheckFailedReason || reason == v1alpha1.CheckUnknownReason
}

// heldByCheck explains a hold for a check that fails or has no result.
func (e *explainer) heldByCheck(h v1alpha1.Hold) Step {
	checks := e.c.Report().Checks
	if i := slices.IndexFunc(checks, func(c v1alpha1.CheckStatus) bool {
		return c.Name == h.Check && c.Policy == h.Name && c.Result != v1alpha1.CheckPassed
	}); i >= 0 {
		return e.check(checks[i])
	}
	return Step{Reason: h.Reason, Message: h.Message, Fixes: []Fix{e.checkNow()}}
}

func (e *explainer) check(c v1alpha1.CheckStatus) Step {
	step := Step{Kind: "Check", Name: c.Name, Reason: v1alpha1.CheckFailedReason}
	verb := "has failed"
	if c.Result == v1alpha1.CheckUnknown {
		step.Reason, verb = v1alpha1.CheckUnknownReason, "has had no result"
	}
	if !e.first("check/" + c.Policy + "/" + c.Name) {
		step.Message = step.Reason + ", as above"
		return step
	}
	step.Message = text.WithDetail(fmt.Sprintf("%s since %s (%s, policy %s)", verb, text.Time(c.Since.Time), step.Reason, c.Policy), c.Message)
	step.Fixes = []Fix{e.checkNow()}
	if c.Result == v1alpha1.CheckUnknown {
		step.Fixes = append(step.Fixes, Fix{Description: "if the check itself is wrong", Command: e.editPolicy(c.Policy)})
	}
	return step
}

func (e *explainer) checkNow() Fix {
	return Fix{Description: "mend that, and drydock goes on by itself; to evaluate the checks now", Command: e.commands.Drydock("check", e.c.Name)}
}

// failingChecks explains the checks whose last result was no pass, and that are no cause of anything above.
func (e *explainer) failingChecks() []Step {
	return limit(slices.DeleteFunc(slices.Clone(e.c.Report().Checks), func(c v1alpha1.CheckStatus) bool {
		return c.Result == v1alpha1.CheckPassed || e.told.Has(e.topic("check/"+c.Policy+"/"+c.Name))
	}), "checks", e.check)
}

// knots returns a step for each node that is out for the same maintenance as one that waits for a check.
// If the check misses that node, each waits for the other until a person hands it back.
func (e *explainer) knots(waiting *v1alpha1.NodeDrain) []Step {
	var steps []Step
	for i := range e.c.Drains {
		out := &e.c.Drains[i]
		shared := sets.List(sets.New(snapshot.Claims(waiting)...).Intersection(sets.New(snapshot.Claims(out)...)))
		if len(shared) == 0 || !awaitsHandBack(out) {
			continue
		}
		step := Step{
			Kind: "Node", Name: out.Spec.NodeName, Reason: string(out.Status.Phase),
			Message: "is out for this very maintenance; if the check needs it, the check cannot pass and no further node goes until it is back",
		}
		for _, name := range shared {
			step.Fixes = append(step.Fixes, e.handBack(out, name, "to hand it back, which no check holds, when the work on it is finished"))
		}
		steps = append(steps, step)
	}
	return limit(steps, "nodes that are out of service", func(s Step) Step { return s })
}

// runningStep explains what the last step still lacks: its drains, and its new nodes.
func (e *explainer) runningStep() []Step {
	var draining []*v1alpha1.NodeDrain
	for i := range e.c.Drains {
		if d := &e.c.Drains[i]; d.Status.Phase == v1alpha1.NodeDraining || d.Status.Phase == v1alpha1.NodeReturning {
			draining = append(draining, d)
		}
	}
	return append(limit(draining, "nodes of the step", e.node), limit(e.comingMachines(), "new Machines", e.machine)...)
}

// comingMachines returns the Machines whose node is not operational, though drydock has not taken it out.
func (e *explainer) comingMachines() []*clusterv1.Machine {
	var coming []*clusterv1.Machine
	for i := range e.c.Machines {
		m := &e.c.Machines[i]
		if m.DeletionTimestamp.IsZero() && e.c.Drain(m.Status.NodeRef.Name) == nil &&
			snapshot.Condition(m, v1alpha1.CAPINodeOperationalCondition).Status == metav1.ConditionFalse {
			coming = append(coming, m)
		}
	}
	return coming
}
