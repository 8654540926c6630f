package evict

import (
	"context"
	"fmt"
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/drain"
)

// watchAttachments starts the one watch that the cluster's runs share: VolumeAttachments cannot be selected by node.
func (c *cluster) watchAttachments() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.attachments == nil {
		q := query{client: c.conn.Client.StorageV1().RESTClient(), resource: "volumeattachments"}
		c.attachments, err = startWatch(c.conn.Context(), &storagev1.VolumeAttachment{}, q, func(string) {
			c.mu.Lock()
			defer c.mu.Unlock()
			for r := range c.runs {
				if r.detaching {
					r.wake()
				}
			}
		})
	}
	return err
}

// awaitVolumes adds to a finished plan the volumes that are still attached.
func (r *Run) awaitVolumes(ctx context.Context, plan *drain.Plan, state *drain.State) error {
	r.cluster.mu.Lock()
	attachments := r.cluster.attachments
	r.detaching = true
	r.cluster.mu.Unlock()
	if err := attachments.err(); err != nil {
		return err
	}
	if r.emptySince.IsZero() {
		r.emptySince, r.volumes = state.Now, map[types.NamespacedName]string{}
	}
	volumes := drain.Volumes{Staying: state.Pods, InUse: sets.New[string](), Since: r.emptySince}
	volumes.Attachments = slices.DeleteFunc(attachments.list(), func(a *storagev1.VolumeAttachment) bool {
		return a.Spec.NodeName != r.node || !a.Status.Attached
	})
	if len(volumes.Attachments) > 0 {
		for _, claim := range drain.Claims(state.Pods) {
			volume, err := r.volumeOf(ctx, claim)
			if err != nil {
				return err
			}
			volumes.InUse.Insert(volume)
		}
	}
	plan.AwaitVolumes(volumes, state.Deadlines, state.Now)
	r.cluster.mu.Lock()
	defer r.cluster.mu.Unlock()
	r.detaching = plan.Detaching
	return nil
}

// volumeOf returns the PersistentVolume that a claim is bound to, or "".
func (r *Run) volumeOf(ctx context.Context, name types.NamespacedName) (string, error) {
	if r.volumes[name] == "" {
		claim, err := r.cluster.conn.Client.CoreV1().PersistentVolumeClaims(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
		if client.IgnoreNotFound(err) != nil {
			return "", fmt.Errorf("reading PersistentVolumeClaim %s: %w", name, err)
		}
		r.volumes[name] = claim.Spec.VolumeName
	}
	return r.volumes[name], nil
}
