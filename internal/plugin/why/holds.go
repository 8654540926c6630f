package why

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/text"
)

// overrideLength is what a suggested override lasts.
const overrideLength = "2h"

// holds returns the reported holds that keep one Machine or, for "", those of the whole cluster.
func (e *explainer) holds(machine string) []v1alpha1.Hold {
	if e.c.Summary == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(e.c.Summary.Status.Holds), func(h v1alpha1.Hold) bool { return h.Machine != machine })
}

// heldCluster is held for the whole cluster, with its override where there is something to wait out.
func (e *explainer) heldCluster(held metav1.Condition) Step {
	holds := e.holds("")
	step := e.held(held, holds)
	passesSoon := onlyProgress(holds) && !slices.ContainsFunc(holds, func(h v1alpha1.Hold) bool { return h.Reason == v1alpha1.SoakingReason })
	if !e.awaited && !passesSoon {
		step.Fixes = append(step.Fixes, e.overrideCluster(holds))
	}
	return step
}

func onlyProgress(holds []v1alpha1.Hold) bool {
	return len(holds) > 0 && !slices.ContainsFunc(holds, func(h v1alpha1.Hold) bool { return !v1alpha1.IsProgress(h.Reason) })
}

// held explains a true RolloutHeld. Its message names the causes in one line; here each of holds is a step
// with its own way out.
func (e *explainer) held(held metav1.Condition, holds []v1alpha1.Hold) Step {
	step := Step{Reason: held.Reason, Message: "drydock holds upgrades and rollouts"}
	if onlyProgress(holds) {
		step.Message = "drydock proves each step before the next, and goes on by itself"
	}
	if e.c.Silent != "" {
		step.Message = "drydock held upgrades and rollouts when it last reported"
	}
	switch {
	case len(holds) == 0:
		step.Message = text.WithDetail(step.Message, held.Message)
		step.Causes = []Step{{Message: "the ClusterMaintenance lists no cause in status.holds; if that lasts, drydock has stopped or is older than this plugin"}}
	case !e.first("holds"):
		step.Message += ", as above"
	default:
		for _, alike := range byReason(holds) {
			step.Causes = append(step.Causes, limit(alike, "holds for "+alike[0].Reason, e.hold)...)
		}
		step.Causes = append(step.Causes, e.unreadableOverride()...)
		// A freeze can end while the windows are closed, and a window can open during a freeze.
		if opening := e.c.Summary.Status.NextOpening; opening != nil && !slices.ContainsFunc(holds, func(h v1alpha1.Hold) bool { return opening.Equal(h.Until) }) {
			step.Fixes = []Fix{e.waitUntil("all windows and freezes let rollouts go on", opening)}
		}
	}
	return step
}

// byReason groups holds, so that many of one reason do not hide another.
func byReason(holds []v1alpha1.Hold) [][]v1alpha1.Hold {
	var groups [][]v1alpha1.Hold
	for _, h := range holds {
		if i := slices.IndexFunc(groups, func(g []v1alpha1.Hold) bool { return g[0].Reason == h.Reason }); i >= 0 {
			groups[i] = append(groups[i], h)
		} else {
			groups = append(groups, []v1alpha1.Hold{h})
		}
	}
	return groups
}

// hold explains one hold. One with a reason that is newer than this plugin is shown in drydock's own words.
func (e *explainer) hold(h v1alpha1.Hold) Step {
	if m := e.c.Maintenance(h.Name); m != nil && h.Source == v1alpha1.OwnSource {
		return e.maintenance(m)
	}
	step := Step{Reason: h.Reason, Message: h.Message}
	switch {
	case h.Reason == v1alpha1.CheckFailedReason || h.Reason == v1alpha1.CheckUnknownReason:
		return e.heldByCheck(h)
	case h.Reason == v1alpha1.StepRunningReason:
		step.Causes = e.runningStep()
	case h.Reason == v1alpha1.WaitingForWaveReason || h.Reason == v1alpha1.MaxClustersReason:
		step.Causes = e.awaitedClusters(h)
		if h.Until != nil {
			step.Fixes = []Fix{e.waitUntil("the soak ends", h.Until)}
		}
	case h.Until != nil && h.Reason == v1alpha1.SoakingReason:
		step.Fixes = []Fix{e.waitUntil("the soak ends", h.Until)}
	case h.Until != nil && h.Reason == v1alpha1.OutsideWindowReason:
		step.Fixes = []Fix{e.waitUntil("the next window opens", h.Until)}
	case h.Until != nil:
		step.Fixes = []Fix{e.waitUntil("it ends", h.Until)}
	case h.Reason == v1alpha1.MaintenanceReason && h.Source != v1alpha1.OwnSource:
		step.Fixes = e.foreignFixes(h)
	case h.Reason == v1alpha1.InvalidPolicyReason:
		step.Fixes = []Fix{{Description: "correct that field", Command: e.editPolicy(h.Name)}}
	case h.Reason == v1alpha1.ManualReason:
		step.Fixes = []Fix{{Description: "to lift it", Command: e.commands.Drydock("release", e.c.Name)}}
	}
	return step
}

// foreignFixes are the ways out of another tool's maintenance.
func (e *explainer) foreignFixes(h v1alpha1.Hold) []Fix {
	safe := e.endForeign(h)
	if h.Machine != "" {
		return []Fix{safe}
	}
	return []Fix{safe, {
		Description: fmt.Sprintf("to list %s in every policy's ignoredSources", h.Source),
		Command: e.patchPolicies(func(rules v1alpha1.MaintenanceRules) (v1alpha1.MaintenanceRules, bool) {
			return v1alpha1.MaintenanceRules{IgnoredSources: append(slices.Clone(rules.IgnoredSources), h.Source)}, !slices.Contains(rules.IgnoredSources, h.Source)
		}),
		Cost: "no maintenance of that tool holds an upgrade or rollout any more",
	}}
}

func (e *explainer) waitUntil(what string, until *metav1.Time) Fix {
	if until.After(e.now) {
		return Fix{Description: fmt.Sprintf("wait: %s at %s", what, text.Time(until.Time))}
	}
	return Fix{
		Description: fmt.Sprintf("drydock has not reported since that was due at %s; if that lasts, check that it is running", text.Time(until.Time)),
		Command:     e.commands.Drydock("doctor", e.c.Name),
	}
}

// unreadableOverride tells someone who has tried to lift the holds why they stand.
func (e *explainer) unreadableOverride() []Step {
	value, set := e.c.Annotations[v1alpha1.SkipHoldUntilAnnotation]
	if until, _ := policy.OverriddenUntil(e.c, e.now); !set || !until.IsZero() {
		return nil
	}
	return []Step{{Message: fmt.Sprintf("its %s is ignored, because %q is no RFC 3339 time", v1alpha1.SkipHoldUntilAnnotation, value)}}
}

// overrideCluster is the last way out of a cluster's holds.
func (e *explainer) overrideCluster(holds []v1alpha1.Hold) Fix {
	cost := "for " + overrideLength + ", nodes are drained and replaced whatever holds them, and an upgrade that has begun cannot be taken back"
	switch {
	case len(holds) == 0:
		cost += "; an older drydock also gives up a Machine whose node is out for maintenance"
	case slices.ContainsFunc(holds, isMaintenance):
		cost += "; a Machine whose node is out for maintenance still stays"
	}
	return Fix{Description: "to go on in spite of that", Command: e.commands.Drydock("override", "cluster/"+e.c.Name, "--for", overrideLength), Cost: cost}
}

func isMaintenance(h v1alpha1.Hold) bool { return h.Reason == v1alpha1.MaintenanceReason }
