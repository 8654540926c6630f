package why

import (
	"fmt"
	"strings"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/text"
	"github.com/capi-drydock/drydock/internal/workload/sources"
)

const podBudgets = "poddisruptionbudgets.policy"

// inWorkload returns a command for the workload cluster. namespace may be empty.
func (e *explainer) inWorkload(namespace string, args ...string) string {
	if namespace != "" {
		args = append(args, "-n", namespace)
	}
	return e.commands.Workload(e.c.Name, args...)
}

// splitName takes namespace/name, or a name alone.
func splitName(qualified string) (namespace, name string) {
	if namespace, name, found := strings.Cut(qualified, "/"); found {
		return namespace, name
	}
	return "", qualified
}

// remedies returns the ways to clear a blocker at its source. Where that takes a person's judgement, the command
// shows what there is to judge.
func (e *explainer) remedies(node string, b v1alpha1.Blocker) []Fix {
	if b.Remedy == "" {
		return nil
	}
	namespace, pod := splitName(b.Pod)
	look := func(what, command string) []Fix {
		return []Fix{{Description: b.Remedy + "; to see " + what, Command: command}}
	}
	annotate := func(cost string) []Fix {
		return []Fix{{
			Description: "save what you need; then, to let this one pod go", Cost: cost,
			Command: e.inWorkload(namespace, "annotate", "--overwrite", "pod", pod, drain.SafeToEvictAnnotation+"=true"),
		}}
	}
	switch b.Cause {
	case v1alpha1.BlockerBudgetNeverAllows, v1alpha1.BlockerUnreadyPod, v1alpha1.BlockerBudgetUnknown, v1alpha1.BlockerMultipleBudgets:
		if b.Budget.Name == "" {
			// It is an operator's, or drydock is older than this plugin.
			return look("the budgets", e.inWorkload(namespace, "get", podBudgets))
		}
		return e.budgetRemedies(namespace, b)
	case v1alpha1.BlockerBudgetExhausted, v1alpha1.BlockerReplacementNotReady:
		return look("the pods", e.inWorkload(namespace, "get", "pods", "-o", "wide"))
	case v1alpha1.BlockerBarePod:
		return annotate("nothing starts it again")
	case v1alpha1.BlockerEmptyDirData:
		return annotate("its emptyDir data is lost")
	case v1alpha1.BlockerJobRunning, v1alpha1.BlockerWaitCompleted:
		return []Fix{{Description: "wait: the pod goes when it has finished"}, {
			Description: "to end it now", Command: e.inWorkload(namespace, "delete", "pod", pod),
			Cost: "its work is cut short, and no PodDisruptionBudget is asked",
		}}
	case v1alpha1.BlockerNamespaceTerminating:
		return look("the namespace", e.inWorkload("", "describe", "namespace", namespace))
	case v1alpha1.BlockerVolumeAttached:
		return look("the attachments", e.inWorkload("", "get", "volumeattachments.storage.k8s.io"))
	case v1alpha1.BlockerInvalidDrainRule:
		return look("the rules", e.commands.Kubectl("get", "machinedrainrules.cluster.x-k8s.io", "-o", "yaml"))
	case v1alpha1.BlockerNotObserved, v1alpha1.BlockerNotShielded, v1alpha1.BlockerOwnReplica:
		return look("what is wrong with the setup", e.commands.Drydock("doctor", e.c.Name))
	}
	if pod != "" {
		return look("the pod", e.inWorkload(namespace, "describe", "pod", pod))
	}
	return look("the node", e.inWorkload("", "describe", "node", node))
}

func (e *explainer) budgetRemedies(namespace string, b v1alpha1.Blocker) (fixes []Fix) {
	budget := b.Budget
	patch := func(spec string) string {
		return e.inWorkload(namespace, "patch", podBudgets, budget.Name, "--type=merge", "-p", `{"spec":{`+spec+`}}`)
	}
	const stays = "; the change stays until you, or whatever applies the budget, undo it"
	switch {
	case b.Cause == v1alpha1.BlockerUnreadyPod:
		_, pod := splitName(b.Pod)
		return []Fix{{Description: "repair the workload; to see the pod", Command: e.inWorkload(namespace, "describe", "pod", pod)}, {
			Description: "to let the budget's unready pods go", Command: patch(`"unhealthyPodEvictionPolicy":"AlwaysAllow"`),
			Cost: "a pod that was about to recover starts again elsewhere" + stays,
		}}
	case b.Cause != v1alpha1.BlockerBudgetNeverAllows:
		return []Fix{{Description: b.Remedy, Command: e.inWorkload(namespace, "edit", podBudgets, budget.Name)}}
	}
	relaxed := `"minAvailable":null,"maxUnavailable":1`
	if budget.MinAvailable > 0 {
		// A number is the only limit that needs no scalable controller.
		relaxed = fmt.Sprintf(`"minAvailable":%d`, budget.Pods-1)
		if budget.Workload != "" {
			fixes = []Fix{{
				Description: "to add " + text.Count(budget.MinAvailable+1-budget.Pods, "replica"),
				// kubectl refuses if the budget's pods are not those of this one workload.
				Command: e.inWorkload(namespace, "scale", budget.Workload, fmt.Sprint("--current-replicas=", budget.Pods), fmt.Sprint("--replicas=", budget.MinAvailable+1)),
			}}
		}
	}
	cost := "its application runs with one pod less for a while"
	if budget.Pods == 1 {
		cost = "its application is down until its pod has started elsewhere"
	}
	return append(fixes, Fix{Description: "to relax the budget", Command: patch(relaxed), Cost: cost + stays})
}

// endForeign is the way to end another tool's maintenance, or to find out why its API cannot be read.
func (e *explainer) endForeign(h v1alpha1.Hold) Fix {
	namespace, name := splitName(h.Name)
	switch {
	case name == "":
		return Fix{Description: "make that API readable in the workload cluster; to try it", Command: e.inWorkload("", "get", h.Source, "-A")}
	case h.Source == sources.NodeConditions:
		return Fix{Description: "when the work is finished, end it with the tool that has set the node's conditions; to see those", Command: e.inWorkload("", "describe", "node", name)}
	}
	return Fix{Description: "when the work is finished, to end it", Command: e.inWorkload(namespace, "delete", h.Source, name)}
}

// sayingNotNow explains a pod that delays its node's drain.
func (e *explainer) sayingNotNow(qualified string) Step {
	namespace, pod := splitName(qualified)
	return Step{
		Kind: "Pod", Name: qualified, Reason: v1alpha1.DoNotDisruptReason, Message: "has the annotation " + v1alpha1.DoNotDisruptAnnotation,
		Fixes: []Fix{{
			Description: "to take it off this one pod", Command: e.inWorkload(namespace, "annotate", "pod", pod, v1alpha1.DoNotDisruptAnnotation+"-"),
			Cost: "the drain interrupts whatever the pod is in the middle of",
		}},
	}
}
