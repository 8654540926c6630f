package drain

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Treatment is what a drain does with a pod.
type Treatment int

// The Treatments.
const (
	// Skip leaves the pod on the node.
	Skip Treatment = iota
	// Evict removes the pod, as its budget allows.
	Evict
	// Await waits for the pod to finish or to be removed by someone else.
	Await
)

// Fate is what a drain does with a pod, when, and why.
type Fate struct {
	Treatment Treatment
	// Order is the pod's turn: it begins when all pods of a lower order are gone.
	Order int32
	// Cause is why the pod is awaited.
	Cause v1alpha1.BlockerCause
	// Rule is the MachineDrainRule that decided, if one did.
	Rule string
}

// Classifier gives each pod of one node its Fate. The zero value has the defaults of a planned drain.
type Classifier struct {
	Options v1alpha1.DrainOptions
	// Rules are those for the node's Machine.
	Rules Rules
	// Namespaces returns a namespace's labels. It may be nil unless Rules.NeedNamespaces.
	Namespaces func(name string) labels.Set
	// Orphans are the pods whose DaemonSet is known to be gone.
	Orphans sets.Set[types.UID]
	// Unreachable is whether the node's kubelet has stopped reporting.
	Unreachable bool
	// ForMachine is whether the node's Machine is being deleted, so that Cluster API's drain follows this one.
	ForMachine bool
}

// Classify returns a pod's Fate.
func (c *Classifier) Classify(pod *corev1.Pod) Fate {
	if isMirror(pod) || c.staysAsDaemon(pod) {
		return Fate{Treatment: Skip}
	}
	fate := c.byRules(pod)
	if fate.Treatment == Skip {
		return fate
	}
	awaitsJob := c.Options.Jobs == v1alpha1.JobsWait && isJob(pod)
	switch {
	case IsFinished(pod):
		return c.whenFinished(pod, fate, fate.Treatment == Await || awaitsJob)
	case fate.Treatment == Await:
	case awaitsJob && !c.Unreachable: // Without a kubelet, a Job is never seen to finish.
		fate.Treatment, fate.Cause = Await, v1alpha1.BlockerJobRunning
	case c.Options.BarePods != v1alpha1.LossEvict && IsBare(pod) && !isSafeToEvict(pod):
		fate.Treatment, fate.Cause = Await, v1alpha1.BlockerBarePod
	case c.Options.EmptyDirData != v1alpha1.LossEvict && LosesData(pod):
		fate.Treatment, fate.Cause = Await, v1alpha1.BlockerEmptyDirData
	}
	return fate
}

// staysAsDaemon reports whether a pod runs for a DaemonSet that exists. Cluster API's drain looks for every
// DaemonSet in the group apps, and would evict those of other projects for ever.
func (c *Classifier) staysAsDaemon(pod *corev1.Pod) bool {
	return isDaemon(pod) && !IsFinished(pod) && !c.Orphans.Has(pod.UID) && (!c.ForMachine || controlledBy(pod, appsv1.GroupName, "DaemonSet"))
}

// whenFinished removes a finished pod as kubectl does, with two exceptions. One that was waited for keeps
// its logs, and deleting one with a finalizer could only hang. Cluster API's drain makes neither exception.
func (c *Classifier) whenFinished(pod *corev1.Pod, fate Fate, awaited bool) Fate {
	if !c.ForMachine && (awaited || len(pod.Finalizers) > 0 && !isTerminating(pod)) {
		return Fate{Treatment: Skip, Rule: fate.Rule}
	}
	return Fate{Treatment: Evict, Order: fate.Order, Rule: fate.Rule}
}

// byRules reads the pod's drain label as leniently as Cluster API does, and then the first rule that matches.
func (c *Classifier) byRules(pod *corev1.Pod) Fate {
	switch label := pod.Labels[clusterv1.PodDrainLabel]; {
	case label == "":
	case strings.EqualFold(label, string(clusterv1.MachineDrainRuleDrainBehaviorSkip)):
		return Fate{Treatment: Skip}
	case strings.EqualFold(strings.Replace(label, "-", "", 1), string(clusterv1.MachineDrainRuleDrainBehaviorWaitCompleted)):
		return Fate{Treatment: Await, Cause: v1alpha1.BlockerWaitCompleted}
	}
	var namespace labels.Set
	if len(c.Rules) > 0 && c.Namespaces != nil {
		namespace = c.Namespaces(pod.Namespace)
	}
	switch r := c.Rules.first(pod, namespace); {
	case r == nil:
		return Fate{Treatment: Evict}
	case r.behavior == clusterv1.MachineDrainRuleDrainBehaviorSkip:
		return Fate{Treatment: Skip, Rule: r.name}
	case r.behavior == clusterv1.MachineDrainRuleDrainBehaviorWaitCompleted:
		return Fate{Treatment: Await, Cause: v1alpha1.BlockerWaitCompleted, Rule: r.name}
	default:
		return Fate{Treatment: Evict, Order: r.order, Rule: r.name}
	}
}

// IsUnreachable reports whether a node's kubelet has stopped reporting.
func IsUnreachable(node *corev1.Node) bool {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status == corev1.ConditionUnknown
		}
	}
	return false
}
