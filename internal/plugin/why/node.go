package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
		step.Reason, step.Message = wait.Reason, text.WithDetail(step.Message+", waits for "+wait.Reason, wait.Message)
		step.Causes, step.Fixes = e.behindWait(d, wait)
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
			step.Fixes = append(step.Fixes, e.waysBack(d, name, description)...)
		}
	}
	return step
}

// behindWait returns what is behind a node's wait for its turn, and the ways past it.
func (e *explainer) behindWait(d *v1alpha1.NodeDrain, wait *v1alpha1.Wait) (causes []Step, fixes []Fix) {
	causes = limit(wait.SlotHolders, "nodes that hold the slots", e.slotHolder)
	switch wait.Reason {
	case v1alpha1.CheckFailedReason, v1alpha1.CheckUnknownReason:
		return slices.Concat(causes, e.failingChecks(), e.knots(d)), e.overrideMaintenances(d, "its nodes are drained although a check does not pass")
	case v1alpha1.StepRunningReason:
		return append(causes, e.runningStep()...), nil
	case v1alpha1.SoakingReason:
		return causes, append(e.waitOut(wait.Reason, "the soak ends"), e.overrideMaintenances(d, "its nodes are drained without checks or soak")...)
	case v1alpha1.FreezeReason:
		return causes, append(e.waitOut(wait.Reason, "it ends"), e.overrideMaintenances(d, "its nodes are drained during the freeze")...)
	case v1alpha1.OutsideWindowReason:
		return causes, append(e.waitOut(wait.Reason, "the next window opens"), e.overrideMaintenances(d, "its nodes are drained outside the windows")...)
	case v1alpha1.WaitingForReplacementReason:
		for _, name := range snapshot.Claims(d) {
			fixes = append(fixes, Fix{
				Description: "if no host is left for the new Machine, to drain this node first",
				Command:     e.commands.Patch(v1alpha1.OwnSource, name, `{"spec":{"replacement":"After"}}`),
				Cost:        "the cluster lacks a node until the new one is there",
			})
		}
		return append(causes, limit(e.comingMachines(), "new Machines", e.machine)...), fixes
	case v1alpha1.MaxDomainsReason:
		return causes, []Fix{{Description: "wait: its turn comes when the work in the other domains is finished"}}
	case v1alpha1.DoNotDisruptReason:
		return append(causes, limit(d.Status.DoNotDisrupt.Pods, "pods", e.sayingNotNow)...),
			append([]Fix{{Description: "wait: the node goes when the pods end or drop the annotation, and after maxDelay at the latest"}}, e.setOption(d, noDelay)...)
	}
	return causes, nil
}

// waitOut says when the cluster's holds of one reason end, if drydock knows.
func (e *explainer) waitOut(reason, what string) []Fix {
	var last *metav1.Time
	for _, h := range e.holds("") {
		if h.Reason == reason && h.Until != nil && (last == nil || last.Before(h.Until)) {
			last = h.Until
		}
	}
	if last == nil {
		return nil
	}
	return []Fix{e.waitUntil(what, last)}
}

func (e *explainer) overrideMaintenances(d *v1alpha1.NodeDrain, cost string) []Fix {
	var fixes []Fix
	for _, name := range snapshot.Claims(d) {
		fixes = append(fixes, Fix{
			Description: "to go on in spite of that", Command: e.commands.Drydock("override", "maintenance/"+name, "--for", overrideLength),
			Cost: "for " + overrideLength + ", " + cost,
		})
	}
	return fixes
}

// waysBack says what ends one maintenance of a node that is out.
func (e *explainer) waysBack(d *v1alpha1.NodeDrain, maintenance, description string) []Fix {
	if m := e.c.Maintenance(maintenance); m != nil {
		switch m.Spec.DoneWhen {
		case v1alpha1.DoneWhenRebooted:
			return []Fix{{Description: "reboot it: it comes back by itself once it is Ready"}, e.handBack(d, maintenance, "to hand it back without a reboot")}
		case v1alpha1.DoneWhenReplaced:
			return []Fix{{Description: "wait: its Machine is being replaced"}}
		default:
		}
	}
	return []Fix{e.handBack(d, maintenance, description)}
}

func (e *explainer) handBack(d *v1alpha1.NodeDrain, maintenance, description string) Fix {
	return Fix{Description: description, Command: e.commands.Drydock("done", d.Spec.NodeName, "--cluster", e.c.Name, "--maintenance", maintenance)}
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
	if holder != name {
		return Step{Message: "a slot is held by " + holder}
	}
	state := "is out of service, though not for drydock: it is cordoned, not Ready, or under another tool's maintenance"
	if m := e.c.MachineOf(name); m != nil {
		if c := snapshot.Condition(m, v1alpha1.CAPINodeOperationalCondition); c.Status == metav1.ConditionFalse {
			state = "is not operational: " + cmp.Or(c.Message, c.Reason)
		}
	}
	return Step{Kind: "Node", Name: name, Message: "holds a slot, because it " + state}
}

func (e *explainer) blocker(d *v1alpha1.NodeDrain, b v1alpha1.Blocker) Step {
	step := Step{Reason: string(b.Cause), Message: b.Message}
	if b.Pod != "" {
		step.Kind, step.Name = "Pod", b.Pod
	}
	if b.Deadline != nil {
		step.Fixes = append(step.Fixes, Fix{Description: "wait: it clears by " + text.Time(b.Deadline.Time)})
	}
	if b.WaitUntil != nil {
		step.Fixes = append(step.Fixes, Fix{Description: "wait: an operator has until " + text.Time(b.WaitUntil.Time) + " to move the pod"})
	}
	step.Fixes = append(step.Fixes, e.remedies(d.Spec.NodeName, b)...)
	if o, ok := optionFor(b); ok {
		step.Fixes = append(step.Fixes, e.setOption(d, o)...)
	}
	step.Fixes = append(step.Fixes, force(e.commands, d, b)...)
	return step
}
