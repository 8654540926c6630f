package drain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/text"
)

// Severity is how much attention a Blocker deserves.
type Severity int

// The Severities.
const (
	// Transient is part of any drain, such as a budget that waits for a replacement to start.
	Transient Severity = iota
	// Slow takes a while, and is expected to clear by itself.
	Slow
	// Persistent is not expected to clear by itself soon.
	Persistent
)

// Blocker is one thing that keeps a node from emptying.
type Blocker struct {
	v1alpha1.Blocker
	Severity Severity
}

// NodeBlocker returns a Blocker that concerns a whole node.
func NodeBlocker(cause v1alpha1.BlockerCause, severity Severity, message, remedy string) Blocker {
	return Blocker{Severity: severity, Blocker: v1alpha1.Blocker{Cause: cause, Message: text.Clip(message, 1024), Remedy: text.Clip(remedy, 512)}}
}

func podBlocker(pod *corev1.Pod, cause v1alpha1.BlockerCause, severity Severity, message, remedy string) Blocker {
	b := NodeBlocker(cause, severity, message, remedy)
	b.Pod = Name(pod)
	return b
}

// InvalidRule returns the Blocker for an error of NewRules.
func InvalidRule(err error) Blocker {
	return NodeBlocker(v1alpha1.BlockerInvalidDrainRule, Persistent, err.Error(), "correct or delete the rule")
}

// Describe returns a blocker as one line: the pod, what is wrong, and what would clear it.
func Describe(b v1alpha1.Blocker) string {
	line := b.Message
	if b.Pod != "" {
		line = "pod " + b.Pod + ": " + line
	}
	if b.Remedy != "" {
		line += "; " + b.Remedy
	}
	return line
}

// sortBlockers puts the most severe first, and among those the node's own.
func sortBlockers(blockers []Blocker) {
	slices.SortStableFunc(blockers, func(a, b Blocker) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.Pod, b.Pod))
	})
}

// awaited returns the Blocker of a pod whose Treatment is Await.
func awaited(pod *corev1.Pod, fate Fate) Blocker {
	var message, remedy string
	switch {
	case fate.Cause == v1alpha1.BlockerJobRunning:
		message = fmt.Sprintf("Job %s/%s is still running, and jobs is Wait", pod.Namespace, metav1.GetControllerOfNoCopy(pod).Name)
		remedy = "let it finish, delete the pod, or drain with jobs: Evict"
	case fate.Cause == v1alpha1.BlockerBarePod:
		message = "no controller would start the pod again, and barePods is Block"
		remedy = lossRemedy(pod, "barePods")
	case fate.Cause == v1alpha1.BlockerEmptyDirData:
		message = fmt.Sprintf("the data in its emptyDir volumes (%s) would be lost, and emptyDirData is Block", text.List(volumesAtRisk(pod), 5))
		remedy = lossRemedy(pod, "emptyDirData")
	case fate.Rule != "":
		message = fmt.Sprintf("MachineDrainRule %s says to wait until the pod completes", fate.Rule)
		remedy = "let it finish, delete the pod, or change the rule"
	default:
		message = fmt.Sprintf("its label %s says to wait until the pod completes", clusterv1.PodDrainLabel)
		remedy = "let it finish, delete the pod, or remove the label"
	}
	return podBlocker(pod, fate.Cause, Persistent, message, remedy)
}

// lingering returns the Blocker of a terminating pod, or nil while it has only just been told to stop.
func lingering(pod *corev1.Pod, c *clock) *Blocker {
	deadline := pod.DeletionTimestamp
	switch {
	case len(pod.Finalizers) > 0 && c.reached(deadline.Add(watchLag)):
		return new(podBlocker(pod, v1alpha1.BlockerFinalizer, Persistent,
			"its grace period is over, and it is kept by the finalizer "+strings.Join(pod.Finalizers, ", "),
			"repair the controller that should remove the finalizer; drydock never removes one"))
	case c.reached(deadline.Add(patience)):
		return new(podBlocker(pod, v1alpha1.BlockerStuckTerminating, Persistent,
			"its grace period is over, and the kubelet has not removed it",
			"check the node's kubelet and container runtime, and whether the pod's volumes unmount"))
	case !c.reached(stoppingSince(pod).Add(usualStop)):
		return nil
	}
	b := podBlocker(pod, v1alpha1.BlockerTerminating, Transient, "the pod is shutting down within its grace period", "")
	if c.reached(stoppingSince(pod).Add(patience)) {
		b.Severity = Slow
	}
	b.Deadline = deadline
	return &b
}

func loadBalancerDelay(delay v1alpha1.Duration, until time.Time) Blocker {
	b := NodeBlocker(v1alpha1.BlockerLoadBalancerDelay, Slow,
		fmt.Sprintf("the node is leaving external load balancers, and loadBalancerDelay is %s", delay), "")
	b.Deadline = new(metav1.NewTime(until.Truncate(time.Second)))
	return b
}

func recreated(pod *corev1.Pod) Blocker {
	return podBlocker(pod, v1alpha1.BlockerPodRecreated, Persistent,
		origin(pod)+" keeps putting pods on the cordoned node, so they are no longer evicted",
		fmt.Sprintf("take nodeName, or the toleration of %s, out of its pods, or label them %s=skip", corev1.TaintNodeUnschedulable, clusterv1.PodDrainLabel))
}

// failure returns the Blocker for the way that a pod's steps of this Op have gone, or nil.
func (h *History) failure(step Step) *Blocker {
	pod, t := step.Pod, &h.pods[step.Pod.UID].tries[step.Op]
	severity := Transient
	if t.isStuck() {
		severity = Persistent
	}
	verb := [ops]string{
		OpEvict: "evicting it", OpForce: "deleting it", OpShorten: "shortening its grace period",
		OpSurge: "releasing it from its ReplicaSet", OpRestore: "giving it back to its ReplicaSet",
	}[step.Op]
	switch surging := step.Op == OpSurge || step.Op == OpRestore; {
	case t.failures == 0 && t.done > 1 && surging:
		return new(podBlocker(pod, v1alpha1.BlockerSurgeFailed, Persistent, verb+" is accepted, and then undone",
			"find the webhook or controller that resets the pod's labels, or force this pod"))
	case t.failures == 0 && t.done > 1:
		return new(podBlocker(pod, v1alpha1.BlockerEvictionDenied, Persistent, verb+" is accepted, but the pod is not told to stop",
			"find the admission webhook that intercepts evictions"))
	case t.failures == 0 || t.failures == 1 && t.Result == NoRoom:
		return nil
	case surging:
		return new(podBlocker(pod, v1alpha1.BlockerSurgeFailed, severity, fmt.Sprintf("%s failed: %s", verb, t.Message),
			"allow the pod's labels and owner to be changed, or force this pod"))
	case t.Result == NamespaceTerminating:
		return new(podBlocker(pod, v1alpha1.BlockerNamespaceTerminating, severity,
			fmt.Sprintf("namespace %s is being deleted, so its pods cannot be evicted, and Kubernetes has yet to remove this one", pod.Namespace),
			"look at the namespace's conditions, or delete the pod"))
	case t.Result == Denied:
		return new(podBlocker(pod, v1alpha1.BlockerEvictionDenied, severity, fmt.Sprintf("%s was denied: %s", verb, t.Message),
			"do what the answer asks, or exempt the pod from the webhook or policy"))
	default:
		return new(podBlocker(pod, v1alpha1.BlockerEvictionFailed, severity, fmt.Sprintf("%s failed: %s", verb, t.Message),
			"check the cluster's API server and its admission webhooks"))
	}
}
