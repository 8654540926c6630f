package why

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/text"
)

// requestedNode is node, and also says who wants it.
func (e *explainer) requestedNode(d *v1alpha1.NodeDrain) Step {
	step := e.node(d)
	if front := e.frontOfQueue(d); front != nil && len(step.Causes) == 0 {
		step.Causes = []Step{e.node(front)}
	}
	var names []string
	for _, r := range d.Spec.Requests {
		names = append(names, fmt.Sprintf("%s %s", r.Kind, r.Name))
	}
	if slices.ContainsFunc(d.Spec.Requests, func(r v1alpha1.DrainRequest) bool { return r.Kind == v1alpha1.RequestNodeMaintenance }) {
		step.Message += "; wanted by " + text.List(names, maxSiblings)
	}
	return step
}

// frontOfQueue returns a node that waits ahead of d for the same maintenance, or nil. Only those at the
// front say who holds the slots.
func (e *explainer) frontOfQueue(d *v1alpha1.NodeDrain) *v1alpha1.NodeDrain {
	own := d.Status.WaitingFor
	if own == nil || len(own.SlotHolders) > 0 {
		return nil
	}
	for i := range e.c.Drains {
		other := &e.c.Drains[i]
		wait := other.Status.WaitingFor
		if wait != nil && len(wait.SlotHolders) > 0 && (own.Reason == wait.Reason || own.Reason == v1alpha1.QueuedReason) &&
			sets.New(snapshot.Claims(d)...).HasAny(snapshot.Claims(other)...) {
			return other
		}
	}
	return nil
}

func (e *explainer) node(d *v1alpha1.NodeDrain) Step {
	step := Step{Kind: "Node", Name: d.Spec.NodeName, Reason: string(d.Status.Phase), Message: string(d.Status.Phase)}
	if d.Status.ObservedGeneration < d.Generation {
		step.Reason, step.Message = "", notSeen
		return step
	}
	if !e.first("node/" + d.Spec.NodeName) {
		step.Message += ", as above"
		return step
	}
	if wait := d.Status.WaitingFor; wait != nil {
		step.Reason, step.Message = wait.Reason, with(step.Message+", waits for "+wait.Reason, wait.Message)
		step.Causes = limit(wait.SlotHolders, "nodes that hold the slots", e.slotHolder)
	} else if pods := d.Status.Pods; pods != nil && pods.Remaining > 0 {
		step.Message += fmt.Sprintf(", %s left", text.Count(pods.Remaining, "pod"))
	}
	step.Causes = append(step.Causes, limit(d.Status.Blockers, "blockers", func(b v1alpha1.Blocker) Step { return e.blocker(d, b) })...)
	if awaitsHandBack(d) {
		description := "when the work on it is finished"
		if m := e.c.MachineOf(d.Spec.NodeName); m != nil && !m.DeletionTimestamp.IsZero() {
			description += ", and its deleted Machine may go"
		}
		for _, name := range snapshot.Claims(d) {
			step.Fixes = append(step.Fixes, Fix{
				Description: description,
				Command:     e.commands.Drydock("done", d.Spec.NodeName, "--cluster", e.c.Name, "--maintenance", name),
			})
		}
	}
	return step
}

// awaitsHandBack reports whether a node is as far out of service as it was asked to be.
func awaitsHandBack(d *v1alpha1.NodeDrain) bool {
	return d.IsDrained() || d.Status.Phase == v1alpha1.NodeCordoned && d.Status.WaitingFor == nil
}

// slotHolder explains one of Wait.SlotHolders, which begins with a node's name unless it is a missing machine.
func (e *explainer) slotHolder(holder string) Step {
	name, _, _ := strings.Cut(holder, " ")
	if d := e.c.Drain(name); d != nil && (d.Spec.Action != v1alpha1.ActionWait || d.Spec.ReturningSince != nil) {
		return e.node(d)
	}
	return Step{Message: "a slot is held by " + holder}
}

func (e *explainer) blocker(d *v1alpha1.NodeDrain, b v1alpha1.Blocker) Step {
	step := Step{Reason: string(b.Cause), Message: b.Message}
	if b.Pod != "" {
		step.Kind, step.Name = "Pod", b.Pod
	}
	if b.Deadline != nil {
		step.Fixes = append(step.Fixes, Fix{Description: "wait: it clears by " + text.Time(b.Deadline.Time)})
	}
	if b.Remedy != "" {
		step.Fixes = append(step.Fixes, Fix{Description: b.Remedy})
	}
	if snapshot.Forceable(b) {
		step.Fixes = append(step.Fixes, Fix{
			Description: "to delete this one pod anyway",
			Command:     e.commands.Drydock("force", b.Pod, "--node", d.Spec.NodeName, "--cluster", e.c.Name),
			Cost:        "it goes past its PodDisruptionBudget and every check on evictions, so its application may go down",
		})
	}
	return step
}
