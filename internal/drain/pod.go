package drain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

// Strip returns a pod with only what this package reads. It shares memory with the original.
func Strip(pod *corev1.Pod) *corev1.Pod {
	out := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
			Labels: pod.Labels, OwnerReferences: pod.OwnerReferences, Finalizers: pod.Finalizers,
			CreationTimestamp: pod.CreationTimestamp, DeletionTimestamp: pod.DeletionTimestamp, DeletionGracePeriodSeconds: pod.DeletionGracePeriodSeconds,
		},
		Spec:   corev1.PodSpec{NodeName: pod.Spec.NodeName, TerminationGracePeriodSeconds: pod.Spec.TerminationGracePeriodSeconds},
		Status: corev1.PodStatus{Phase: pod.Status.Phase},
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		out.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: AntiAffinity(pod)}}
	}
	out.Spec.TopologySpreadConstraints = pod.Spec.TopologySpreadConstraints
	for _, key := range []string{corev1.MirrorPodAnnotationKey, state.SurgeAnnotation, SafeToEvictAnnotation, SafeVolumesAnnotation, v1alpha1.DoNotDisruptAnnotation} {
		if value, ok := pod.Annotations[key]; ok {
			metav1.SetMetaDataAnnotation(&out.ObjectMeta, key, value)
		}
	}
	for _, v := range pod.Spec.Volumes {
		if v.EmptyDir != nil || v.PersistentVolumeClaim != nil || v.Ephemeral != nil || isInlineDisk(v) {
			out.Spec.Volumes = append(out.Spec.Volumes, v)
		}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady || c.Type == corev1.PodScheduled {
			out.Status.Conditions = append(out.Status.Conditions, c)
		}
	}
	return out
}

// Name returns namespace/name.
func Name(o metav1.Object) string { return o.GetNamespace() + "/" + o.GetName() }

// IsFinished reports whether all of a pod's containers have ended for good.
func IsFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// IsReady reports whether a pod counts as healthy in its budget.
func IsReady(pod *corev1.Pod) bool {
	return condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// IsBare reports whether a pod runs and nothing would start it again.
func IsBare(pod *corev1.Pod) bool {
	return !IsFinished(pod) && metav1.GetControllerOfNoCopy(pod) == nil && !state.IsSurged(pod)
}

// AntiAffinity returns the terms of a pod's required pod anti-affinity.
func AntiAffinity(pod *corev1.Pod) []corev1.PodAffinityTerm {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		return affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

// Serves reports whether a pod is Ready, and has not been told to stop.
func Serves(pod *corev1.Pod) bool { return IsReady(pod) && !isTerminating(pod) }

func isTerminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

// stoppingSince returns when a terminating pod was told to stop. Its deletionTimestamp is the deadline.
func stoppingSince(pod *corev1.Pod) time.Time {
	return pod.DeletionTimestamp.Add(-time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second)
}

func isMirror(pod *corev1.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey)
}

// isDaemon takes a DaemonSet of any API group: those of other projects ignore a cordon too.
func isDaemon(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

func isJob(pod *corev1.Pod) bool { return controlledBy(pod, batchv1.GroupName, "Job") }

func isReplica(pod *corev1.Pod) bool { return controlledBy(pod, appsv1.GroupName, "ReplicaSet") }

func controlledBy(o metav1.Object, group, kind string) bool {
	owner := metav1.GetControllerOfNoCopy(o)
	return owner != nil && owner.Kind == kind && strings.HasPrefix(owner.APIVersion, group+"/")
}

// isInlineDisk reports whether a volume is a block device that is named in the pod itself.
func isInlineDisk(v corev1.Volume) bool {
	return v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.Cinder != nil ||
		v.VsphereVolume != nil || v.PortworxVolume != nil || v.RBD != nil || v.ISCSI != nil || v.FC != nil
}

func condition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == conditionType {
			return c
		}
	}
	return corev1.PodCondition{}
}

// byName returns pods in an order that keeps plans and messages the same from one view to the next.
func byName(pods []*corev1.Pod) []*corev1.Pod {
	return slices.SortedFunc(slices.Values(pods), func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}
