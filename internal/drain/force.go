package drain

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/internal/state"
)

// PinForced ties each request to force a pod to the one pod that was meant, and drops those whose pod is
// gone. pods are the node's, and askedAt is the latest time at which the requests can have been made. A pod that
// is younger than that is a look-alike of the one that was meant, and is returned among spared.
func PinForced(requests []state.ForcedPod, pods []*corev1.Pod, askedAt time.Time) (pinned []state.ForcedPod, spared []*corev1.Pod) {
	for _, r := range requests {
		i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return Name(pod) == r.Name && (r.UID == "" || r.UID == pod.UID) })
		switch {
		case i < 0:
		case r.UID == "" && pods[i].CreationTimestamp.After(askedAt):
			spared = append(spared, pods[i])
		default:
			if r.UID = pods[i].UID; !slices.Contains(pinned, r) {
				pinned = append(pinned, r)
			}
		}
	}
	return pinned, spared
}
