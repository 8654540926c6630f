package drain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

// MaySurge reports whether a pod looks like a Deployment's, and serves: only then is it worth a replacement first.
func MaySurge(pod *corev1.Pod) bool {
	return isReplica(pod) && pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] != "" && IsReady(pod)
}

func (c *Classifier) surges(pod *corev1.Pod) bool {
	return c.Options.SingleReplicas == v1alpha1.SingleReplicasSurge && !c.Unreachable && MaySurge(pod)
}

// keepers returns one pod of each ReplicaSet, by its UID. One is enough to serve, and more could exceed maxSurge.
func (c *Classifier) keepers(pods []*corev1.Pod, fates []Fate) map[types.UID]*corev1.Pod {
	keepers := map[types.UID]*corev1.Pod{}
	for i, pod := range pods {
		if fates[i].Treatment != Evict || isTerminating(pod) {
			continue
		}
		if surge, ok := state.ReadSurge(pod); ok {
			keepers[surge.ReplicaSetUID] = pod
		} else if c.surges(pod) && keepers[metav1.GetControllerOfNoCopy(pod).UID] == nil {
			keepers[metav1.GetControllerOfNoCopy(pod).UID] = pod
		}
	}
	return keepers
}

// NotSurgeable returns why a Deployment's last pod must not run beside a replacement, or "". claims are
// the pod's PersistentVolumeClaims, and services those of its namespace.
func NotSurgeable(pod *corev1.Pod, d *appsv1.Deployment, claims []*corev1.PersistentVolumeClaim, services []corev1.Service) string {
	if d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return fmt.Sprintf("Deployment %s has the Recreate strategy", Name(d))
	}
	if rolling := d.Spec.Strategy.RollingUpdate; rolling != nil && rolling.MaxSurge != nil {
		if extra, err := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, 1, true); err == nil && extra == 0 {
			return fmt.Sprintf("Deployment %s has maxSurge %s", Name(d), rolling.MaxSurge)
		}
	}
	if i := slices.IndexFunc(pod.Spec.Volumes, isInlineDisk); i >= 0 {
		return fmt.Sprintf("only one node can mount its volume %s", pod.Spec.Volumes[i].Name)
	}
	for _, claim := range claims {
		modes := claim.Spec.AccessModes
		if !slices.Contains(modes, corev1.ReadWriteMany) && !slices.Equal(modes, []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}) {
			return fmt.Sprintf("only one node can mount PersistentVolumeClaim %s", Name(claim))
		}
	}
	for i := range services {
		selector := services[i].Spec.Selector
		if _, byHash := selector[appsv1.DefaultDeploymentUniqueLabelKey]; byHash && labels.SelectorFromValidatedSet(selector).Matches(labels.Set(pod.Labels)) {
			return fmt.Sprintf("Service %s selects it by %s", Name(&services[i]), appsv1.DefaultDeploymentUniqueLabelKey)
		}
	}
	return ""
}

// Replacements is a current view of the Deployment that a surged pod was released from.
type Replacements struct {
	// Deployment is nil if it is gone.
	Deployment *appsv1.Deployment
	// Pods are those that it selects.
	Pods []*corev1.Pod
}

// wanted reports whether the Deployment that a pod was released from still wants a replica.
func (r *Replacements) wanted(surge state.Surge) bool {
	d := r.Deployment
	return d != nil && d.UID == surge.DeploymentUID && d.DeletionTimestamp == nil && ptr.Deref(d.Spec.Replicas, 1) > 0
}

// available returns since when another node has had an available pod of the Deployment. It may be of a
// later revision than the surged one.
func (r *Replacements) available(surged *corev1.Pod, c *clock) (time.Time, bool) {
	for _, pod := range r.Pods {
		if !r.replaces(pod) || !IsReady(pod) || pod.Spec.NodeName == surged.Spec.NodeName {
			continue
		}
		since, minReady := condition(pod, corev1.PodReady).LastTransitionTime.Time, r.Deployment.Spec.MinReadySeconds
		if since = since.Add(time.Duration(minReady) * time.Second); minReady == 0 || c.reached(since) {
			return since, true
		}
	}
	return time.Time{}, false
}

// keptOut returns how a surged pod keeps its own replacement from starting, or "". Neither the scheduler nor a
// quota gives a cause other than in words.
func (r *Replacements) keptOut(surged *corev1.Pod, surge state.Surge, c *clock) string {
	others := slices.DeleteFunc(byName(r.Pods), func(pod *corev1.Pod) bool { return !r.replaces(pod) })
	// One that has a node is about to serve.
	if slices.ContainsFunc(others, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }) || !c.reached(surge.Since.Add(watchLag)) {
		return ""
	}
	for _, pod := range others {
		switch refused := condition(pod, corev1.PodScheduled).Message; {
		case strings.Contains(refused, "anti-affinity") && (repels(pod, surged) || repels(surged, pod)):
			return "its pod anti-affinity leaves its replacement no node while it runs"
		case strings.Contains(refused, "topology spread") && spreadsFrom(pod, surged):
			return "its topology spread constraints leave its replacement no node while it runs"
		}
	}
	overQuota := func(c appsv1.DeploymentCondition) bool {
		return c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue && strings.Contains(c.Message, "exceeded quota")
	}
	if len(others) == 0 && slices.ContainsFunc(r.Deployment.Status.Conditions, overQuota) {
		return "a ResourceQuota has no room for its replacement while it runs"
	}
	return ""
}

// repels reports whether a pod's anti-affinity keeps it away from more than the node of a sibling.
func repels(pod, sibling *corev1.Pod) bool {
	return slices.ContainsFunc(AntiAffinity(pod), func(term corev1.PodAffinityTerm) bool {
		return term.TopologyKey != corev1.LabelHostname && selects(term.LabelSelector, sibling)
	})
}

// spreadsFrom reports whether a sibling counts against a pod's spread, on more than the sibling's node.
func spreadsFrom(pod, sibling *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.DoNotSchedule && c.TopologyKey != corev1.LabelHostname && selects(c.LabelSelector, sibling)
	})
}

func selects(selector *metav1.LabelSelector, pod *corev1.Pod) bool {
	s, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && s.Matches(labels.Set(pod.Labels))
}

// replaces tells the Deployment's pods from others that its selector happens to match.
func (r *Replacements) replaces(pod *corev1.Pod) bool {
	return isReplica(pod) && !isTerminating(pod) && !IsFinished(pod) &&
		metav1.GetControllerOfNoCopy(pod).Name == replicaSetName(r.Deployment.Name, pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
}

// replicaSetName shortens a long name as the Deployment controller does.
func replicaSetName(deployment, hash string) string {
	return deployment[:min(len(deployment), 252-len(hash))] + "-" + hash
}

// explain returns the Blocker of a surged pod that has no available replacement. r is nil without a current view.
func (r *Replacements) explain(surged *corev1.Pod, surge state.Surge, c *clock) Blocker {
	severity := c.severity(surge.Since.Add(patience), surge.Since.Add(4*patience))
	state, remedy := "cannot be seen", "check that the cluster's Deployments and pods can be watched"
	if r != nil {
		state, remedy = "has not been created", "look at the ReplicaSet's Events: a quota or an admission rule may refuse it"
		for _, pod := range byName(r.Pods) {
			if !r.replaces(pod) {
				continue
			}
			state, remedy = pod.Name+" is not Ready yet", "if it never starts, repair it, or force this pod"
			if scheduled := condition(pod, corev1.PodScheduled); scheduled.Reason == corev1.PodReasonUnschedulable {
				state, remedy = pod.Name+" fits on no node: "+scheduled.Message, "add capacity, or force this pod"
				severity = c.persistentFrom(surge.Since.Add(watchLag))
			} else if pod.Spec.NodeName == surged.Spec.NodeName {
				state, remedy = pod.Name+" is on the same node", "keep the Deployment off cordoned nodes, or force this pod"
			}
			break
		}
	}
	return podBlocker(surged, v1alpha1.BlockerReplacementNotReady, severity,
		fmt.Sprintf("it is the last pod of Deployment %s/%s, and its replacement %s", surged.Namespace, surge.Deployment, state), remedy)
}
