package drain

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/internal/text"
)

// The cluster autoscaler's annotations, with which a pod's owner says that nothing of value goes with the pod.
const (
	// SafeToEvictAnnotation covers the whole pod, if it is "true".
	SafeToEvictAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	// SafeVolumesAnnotation covers the volumes that it names, separated by commas.
	SafeVolumesAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
)

func isSafeToEvict(pod *corev1.Pod) bool { return pod.Annotations[SafeToEvictAnnotation] == "true" }

// LosesData reports whether evicting a pod destroys data that someone could want to save.
func LosesData(pod *corev1.Pod) bool { return len(volumesAtRisk(pod)) > 0 }

// volumesAtRisk returns the emptyDir volumes on disk that the pod's owner has not given up. Every other
// medium is memory, which no reboot would keep either.
func volumesAtRisk(pod *corev1.Pod) (names []string) {
	if IsFinished(pod) || isSafeToEvict(pod) {
		return nil
	}
	safe := text.Split(pod.Annotations[SafeVolumesAnnotation])
	for _, v := range pod.Spec.Volumes {
		if v.EmptyDir != nil && v.EmptyDir.Medium == corev1.StorageMediumDefault && !slices.Contains(safe, v.Name) {
			names = append(names, v.Name)
		}
	}
	return names
}

// lossRemedy ends with a command that lets one pod go, as its budget allows, whoever drains its node. The
// names of pods and namespaces need no quoting, and the longest still fit into a Blocker.
func lossRemedy(pod *corev1.Pod, option string) string {
	return fmt.Sprintf("save what you need; then drain with %s: Evict, or run in the workload cluster: kubectl annotate --overwrite -n %s pod %s %s=true",
		option, pod.Namespace, pod.Name, SafeToEvictAnnotation)
}
