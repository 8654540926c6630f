package why

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/text"
)

// blockingHook finds the hook in the message of TopologyReconciled, the only place where Cluster API
// names it.
var blockingHook = regexp.MustCompile(`hooks are blocking upgrade[^:]*: (\w+)(?:: (.*))?`)

func (e *explainer) cluster() Step {
	step := Step{Kind: "Cluster", Name: e.c.Name}
	held := e.c.Condition(v1alpha1.RolloutHeldCondition)
	isHeld := held.Status == metav1.ConditionTrue
	hook := blockingHook.FindStringSubmatch(snapshot.Condition(e.c, clusterv1.ClusterTopologyReconciledCondition).Message)
	leaving := e.leavingMachines()

	switch {
	case hook != nil:
		step.Message = fmt.Sprintf("the upgrade to %s waits at %s", e.c.Spec.Topology.Version, hook[1])
	case len(leaving) > 0:
		step.Message = fmt.Sprintf("waits for %s to leave", text.Count(len(leaving), "Machine"))
	case isHeld:
		step.Message = "no upgrade or rollout is waiting, but one would be held"
	case e.c.Summary == nil && e.c.Wanted():
		step.Message = "drydock has not reported on it yet; if that lasts, check that drydock is running"
	case e.c.Summary == nil:
		step.Message = "not managed: no policy selects it and no active NodeMaintenance names it"
	case e.c.Silent != "":
		step.Message = "was not held when drydock last reported; without drydock, its upgrades and Machine deletions wait"
	default:
		step.Message = "upgrades and rollouts are not held"
	}

	switch {
	case isHeld:
		step.Causes = []Step{e.held(held, "cluster/"+e.c.Name)}
	case hook != nil:
		step.Causes = []Step{{Message: with("drydock reports no hold now, and the hook's last answer was", hook[2])}}
	}
	if held.Reason == v1alpha1.OverriddenReason || held.Reason == v1alpha1.ObserveOnlyReason {
		step.Causes = append(step.Causes, Step{Reason: held.Reason, Message: held.Message})
	}
	for _, conditionType := range []string{v1alpha1.ScaleBlockedCondition, v1alpha1.RolloutWaitingCondition} {
		if c := e.c.Condition(conditionType); c.Status == metav1.ConditionTrue {
			step.Causes = append(step.Causes, Step{Reason: c.Reason, Message: with(conditionType, c.Message)})
		}
	}
	step.Causes = append(step.Causes, limit(leaving, "Machines", e.machine)...)
	if e.first("maintenances") {
		step.Causes = append(step.Causes, e.maintenances()...)
	}
	return step
}

// leavingMachines returns the deleting Machines that still have a hook of drydock's, blocked ones first.
func (e *explainer) leavingMachines() []*clusterv1.Machine {
	var blocked, others []*clusterv1.Machine
	for i := range e.c.Machines {
		switch m := &e.c.Machines[i]; {
		case m.DeletionTimestamp.IsZero() || len(hooksOf(m)) == 0:
		case snapshot.Condition(m, v1alpha1.CAPIDrainedCondition).Reason == v1alpha1.BlockedReason:
			blocked = append(blocked, m)
		default:
			others = append(others, m)
		}
	}
	return append(blocked, others...)
}

// held explains a true RolloutHeld. Its message names the causes in one line; here each is a step with its own way out.
func (e *explainer) held(held metav1.Condition, target string) Step {
	step := Step{Reason: held.Reason, Message: "drydock holds upgrades and rollouts", Fixes: []Fix{{
		Description: "to go on in spite of that",
		Command:     e.commands.Drydock("override", target, "--for", "2h"),
	}}}
	if !e.first("holds") {
		step.Message += ", as above"
		return step
	}
	policies := policy.For(e.c.Cluster, e.c.Policies).Enforced()
	step.Causes = e.calendar(policies)
	if reason, ok := e.c.Annotations[v1alpha1.HoldAnnotation]; ok {
		step.Causes = append(step.Causes, Step{Reason: v1alpha1.ManualReason, Message: with("held by hand", reason), Fixes: []Fix{{
			Description: "to lift it",
			Command:     e.commands.Drydock("release", e.c.Name),
		}}})
	}
	if value, set := e.c.Annotations[v1alpha1.SkipHoldUntilAnnotation]; set {
		if until, _ := policy.OverriddenUntil(e.c, e.now); until.IsZero() {
			step.Causes = append(step.Causes, Step{Message: fmt.Sprintf("its %s is ignored, because %q is no RFC 3339 time", v1alpha1.SkipHoldUntilAnnotation, value)})
		}
	}
	covered := slices.ContainsFunc(step.Causes, func(s Step) bool { return s.Reason == held.Reason })
	if !policies.ProceedsDuringMaintenance() && e.first("maintenances") {
		maintenances := e.maintenances()
		step.Causes = append(step.Causes, maintenances...)
		covered = covered || held.Reason == v1alpha1.MaintenanceReason && len(maintenances) > 0
	}
	if !covered {
		step.Message = with(step.Message, held.Message)
	}
	return step
}

// calendar explains the policies' part in a hold.
func (e *explainer) calendar(policies policy.Set) []Step {
	var steps []Step
	if problem := policies.Problem(); problem != "" {
		steps = append(steps, Step{Reason: v1alpha1.InvalidPolicyReason, Message: problem, Fixes: []Fix{{Description: "correct that field"}}})
	}
	if e.c.Summary == nil || e.c.Summary.Status.NextOpening == nil {
		return steps
	}
	opening := []Fix{{Description: "wait: rollouts go on at " + e.c.Summary.Status.NextOpening.UTC().Format(time.RFC3339)}}
	if freeze, _ := policies.Calendars().Freeze(e.now); freeze != "" {
		steps = append(steps, Step{Reason: v1alpha1.FreezeReason, Message: freeze, Fixes: opening})
	}
	if closed := policies.Calendars().Closed(e.now); len(closed) > 0 {
		steps = append(steps, Step{Reason: v1alpha1.OutsideWindowReason, Message: "outside the windows of " + text.List(closed, maxSiblings), Fixes: opening})
	}
	return steps
}

// maintenances explains the active maintenances, drydock's own and other tools'.
func (e *explainer) maintenances() []Step {
	if e.c.Summary == nil {
		return nil
	}
	policies := policy.For(e.c.Cluster, e.c.Policies).Enforced()
	active := slices.DeleteFunc(slices.Clone(e.c.Summary.Status.Active), func(a v1alpha1.ActiveMaintenance) bool {
		return a.Source != v1alpha1.OwnSource && policies.Ignores(a.Source)
	})
	return limit(active, "maintenances", func(a v1alpha1.ActiveMaintenance) Step {
		if m := e.c.Maintenance(a.Name); m != nil && a.Source == v1alpha1.OwnSource {
			return e.maintenance(m)
		}
		step := Step{Kind: a.Source, Name: a.Name, Message: with("wants "+text.Count(a.Nodes, "node"), a.Reason)}
		if a.Name == "" {
			step.Message = with("cannot be read", a.Reason)
		}
		if a.Source != v1alpha1.OwnSource {
			step.Fixes = []Fix{{Description: fmt.Sprintf("clear it in the workload cluster, or list %s in every policy's ignoredSources", a.Source)}}
		}
		return step
	})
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
			Fixes: []Fix{{Description: "unset its spec.paused and its annotation " + clusterv1.PausedAnnotation}},
		})
	case observed.Status == metav1.ConditionFalse:
		steps = append(steps, Step{Kind: "Cluster", Name: e.c.Name, Reason: observed.Reason, Message: with("not observed", observed.Message)})
	}
	if c := e.c.Unregistered(); c.Message != "" {
		steps = append(steps, Step{Reason: c.Reason, Message: c.Message})
	}
	return steps
}
