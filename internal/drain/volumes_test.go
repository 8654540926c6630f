package drain_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
)

func mounts(source corev1.VolumeSource) podEdit {
	return func(p *corev1.Pod) {
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: "data", VolumeSource: source})
	}
}

func TestTheClaimsOfPodsThatStay(t *testing.T) {
	claim := mounts(corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "logs"}})
	NewWithT(t).Expect(drain.Claims([]*corev1.Pod{
		newPod("agent", "0", claim), newPod("agent", "1", mounts(corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}})), newPod("job", "0", claim, finished),
	})).To(HaveExactElements(HaveField("Name", "logs"), HaveField("Name", "agent-1-data")))
}

func TestWhichVolumesAreWaitedFor(t *testing.T) {
	attached := func(volume *string) []*storagev1.VolumeAttachment {
		return []*storagev1.VolumeAttachment{{Spec: storagev1.VolumeAttachmentSpec{Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: volume}}}}
	}
	disk := attached(new("disk"))
	waits := func(severity drain.Severity) types.GomegaMatcher {
		return blocker(v1alpha1.BlockerVolumeAttached, severity)
	}
	for name, tc := range map[string]struct {
		volumes   drain.Volumes
		deadlines drain.Deadlines
		after     time.Duration
		want      types.GomegaMatcher
	}{
		"none, past the timeout": {deadlines: drain.Deadlines{FirstAt: epoch}, want: BeEmpty()},
		"of a pod that left":     {volumes: drain.Volumes{Attachments: disk}, want: ConsistOf(And(waits(drain.Transient), HaveField("Message", ContainSubstring("PersistentVolume disk"))))},
		"for too long":           {volumes: drain.Volumes{Attachments: disk}, after: 2 * time.Minute, want: ConsistOf(waits(drain.Persistent))},
		"of a pod that stays":    {volumes: drain.Volumes{Attachments: disk, InUse: sets.New("disk")}, want: BeEmpty()},
		"an inline one":          {volumes: drain.Volumes{Attachments: attached(nil)}, want: ConsistOf(waits(drain.Transient))},
		"an inline one in use": {
			volumes: drain.Volumes{Attachments: attached(nil), Staying: []*corev1.Pod{newPod("agent", "0", mounts(corev1.VolumeSource{ISCSI: &corev1.ISCSIVolumeSource{}}))}},
			want:    BeEmpty(),
		},
		"past the timeout": {
			volumes: drain.Volumes{Attachments: disk}, deadlines: drain.Deadlines{FirstAt: epoch},
			want: ConsistOf(waits(drain.Transient), blocker(v1alpha1.BlockerTimedOut, drain.Persistent)),
		},
		"which no force can help": {
			volumes: drain.Volumes{Attachments: disk}, deadlines: drain.Deadlines{FirstAt: epoch, ForceAt: epoch}, want: ConsistOf(waits(drain.Transient)),
		},
	} {
		var plan drain.Plan
		tc.volumes.Since = epoch
		plan.AwaitVolumes(tc.volumes, tc.deadlines, epoch.Add(tc.after))
		NewWithT(t).Expect(plan.Blockers).To(tc.want, name)
		NewWithT(t).Expect(plan.Detaching).To(Equal(!plan.IsDone()), name)
	}
}
