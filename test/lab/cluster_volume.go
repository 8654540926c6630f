package lab

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const csiDriver = "disks.example"

// AttachVolume creates a PersistentVolumeClaim in the cluster's Namespace, its PersistentVolume, and a
// VolumeAttachment of the volume's name that is attached to the node. No controller of the lab detaches it.
func (c *Cluster) AttachVolume(ctx context.Context, claim, node string) (*storagev1.VolumeAttachment, error) {
	// Volumes and attachments have no namespace, and all clusters share them.
	name := c.Namespace + "-" + claim
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	attachment := &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: storagev1.VolumeAttachmentSpec{
		Attacher: csiDriver, NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &name},
	}}
	err := create(ctx, c.Client,
		&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: modes, ClaimRef: &corev1.ObjectReference{Namespace: c.Namespace, Name: claim},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: csiDriver, VolumeHandle: name}},
		}},
		&corev1.PersistentVolumeClaim{ObjectMeta: c.Meta(claim), Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName: name, AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size},
		}},
		attachment)
	if err != nil {
		return nil, err
	}
	return attachment, c.Client.Status().Patch(ctx, attachment, client.RawPatch(types.MergePatchType, []byte(`{"status": {"attached": true}}`)))
}

// DetachVolume reports a volume as detached, as its driver would, and leaves the VolumeAttachment.
func (c *Cluster) DetachVolume(ctx context.Context, attachment *storagev1.VolumeAttachment) error {
	return c.Client.Status().Patch(ctx, attachment, client.RawPatch(types.MergePatchType, []byte(`{"status": {"attached": false}}`)))
}

// Mount returns an App's Edit that gives its pods the volumes of those claims.
func Mount(claims ...string) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) {
		for _, claim := range claims {
			t.Spec.Volumes = append(t.Spec.Volumes, corev1.Volume{Name: claim, VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
			}})
		}
	}
}
