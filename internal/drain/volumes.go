package drain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/ephemeral"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// detachPatience is how long a volume may take to detach before the drain is blocked.
const detachPatience = 2 * time.Minute

// Volumes is what is known of the volumes of a node whose pods have left.
type Volumes struct {
	// Attachments are the node's VolumeAttachments that are attached.
	Attachments []*storagev1.VolumeAttachment
	// Staying are the pods that stay on the node, and InUse the PersistentVolumes of their Claims.
	Staying []*corev1.Pod
	InUse   sets.Set[string]
	// Since is when the last pod was seen to leave.
	Since time.Time
}

// Claims returns the PersistentVolumeClaims that some running pods use.
func Claims(pods []*corev1.Pod) (claims []types.NamespacedName) {
	for _, pod := range pods {
		for i, v := range pod.Spec.Volumes {
			switch {
			case IsFinished(pod):
			case v.PersistentVolumeClaim != nil:
				claims = append(claims, types.NamespacedName{Namespace: pod.Namespace, Name: v.PersistentVolumeClaim.ClaimName})
			case v.Ephemeral != nil:
				claims = append(claims, types.NamespacedName{Namespace: pod.Namespace, Name: ephemeral.VolumeClaimName(pod, &pod.Spec.Volumes[i])})
			}
		}
	}
	return claims
}

// AwaitVolumes adds to a finished plan a blocker for each volume that must still be detached. Switching the
// node off before that keeps the volume from its pod's replacement, and can damage its file system.
func (p *Plan) AwaitVolumes(v Volumes, deadlines Deadlines, now time.Time) {
	c := clock{now: now, wake: p.Wake}
	// The attachment of a disk that is named in a pod itself does not say whose it is.
	inlineInUse := slices.ContainsFunc(v.Staying, func(pod *corev1.Pod) bool {
		return !IsFinished(pod) && slices.ContainsFunc(pod.Spec.Volumes, isInlineDisk)
	})
	for _, a := range slices.SortedFunc(slices.Values(v.Attachments), func(a, b *storagev1.VolumeAttachment) int { return strings.Compare(a.Name, b.Name) }) {
		volume, inUse := "an inline volume", inlineInUse
		if name := a.Spec.Source.PersistentVolumeName; name != nil {
			volume, inUse = "PersistentVolume "+*name, v.InUse.Has(*name)
		}
		if inUse {
			continue
		}
		message := fmt.Sprintf("%s is still attached to the node (VolumeAttachment %s)", volume, a.Name)
		if err := a.Status.DetachError; err != nil {
			message += ": " + err.Message
		}
		p.Blockers = append(p.Blockers, NodeBlocker(v1alpha1.BlockerVolumeAttached, c.severity(v.Since.Add(patience), v.Since.Add(detachPatience)),
			message, "check the CSI driver "+a.Spec.Attacher+", and that its pod on the node still runs"))
	}
	if p.Detaching = len(p.Blockers) > 0; p.Detaching {
		if blocker := deadlines.timedOut(&c); blocker != nil {
			p.addTimeout(*blocker)
		}
	}
	p.Wake = c.wake
}
