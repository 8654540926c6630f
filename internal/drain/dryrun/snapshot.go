package dryrun

import (
	"cmp"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

// Snapshot is a cluster at one time. Make does not change it.
type Snapshot struct {
	Time time.Time

	// What the management cluster knows. MachineLabels are by node.
	ClusterLabels labels.Set
	MachineLabels map[string]labels.Set
	Policies      policy.Set
	DrainRules    []clusterv1.MachineDrainRule

	Nodes      []*corev1.Node
	Pods       []Pod
	Budgets    []*policyv1.PodDisruptionBudget
	Namespaces map[string]labels.Set
	DaemonSets sets.Set[types.UID]
	Claims     map[types.NamespacedName]*corev1.PersistentVolumeClaim
	Volumes    map[string]*corev1.PersistentVolume

	// Deployments, and Services by namespace, are needed only for singleReplicas: Surge.
	Deployments map[types.NamespacedName]*appsv1.Deployment
	Services    map[string][]corev1.Service
}

// Pod is what a plan needs of a pod.
type Pod struct {
	*corev1.Pod
	requests resources
}

// NewPod strips a pod. The result shares memory with the fields that it keeps.
func NewPod(pod *corev1.Pod) Pod {
	kept := drain.Strip(pod)
	kept.Spec.NodeSelector, kept.Spec.Tolerations = pod.Spec.NodeSelector, pod.Spec.Tolerations
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		kept.Spec.Affinity = cmp.Or(kept.Spec.Affinity, &corev1.Affinity{})
		kept.Spec.Affinity.NodeAffinity = affinity.NodeAffinity
	}
	requests := newResources(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
	requests.pods = 1
	return Pod{Pod: kept, requests: requests}
}

// StripNode returns what a plan needs of a node.
func StripNode(node *corev1.Node) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels, DeletionTimestamp: node.DeletionTimestamp},
		Spec:       node.Spec,
		Status:     corev1.NodeStatus{Allocatable: node.Status.Allocatable, Conditions: node.Status.Conditions},
	}
}

// claims returns those of a pod's PersistentVolumeClaims that exist.
func (s *Snapshot) claims(pod Pod) []*corev1.PersistentVolumeClaim {
	var claims []*corev1.PersistentVolumeClaim
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil {
			if claim := s.Claims[types.NamespacedName{Namespace: pod.Namespace, Name: source.ClaimName}]; claim != nil {
				claims = append(claims, claim)
			}
		}
	}
	return claims
}
