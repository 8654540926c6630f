package node

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/state"
)

// forced returns the pods that someone has asked to force. A request counts only once it is stored with its
// pod's UID, so that not even a restart can carry it over to a later pod of that name.
func (p *pass) forced(ctx context.Context) sets.Set[types.UID] {
	if p.cached == nil {
		return nil
	}
	asked := state.ParseForcedPods(p.cached.Annotations[v1alpha1.ForcePodsAnnotation])
	if len(asked) == 0 {
		return nil
	}
	uids := sets.New[types.UID]()
	for _, pod := range asked {
		uids.Insert(pod.UID)
	}
	if pods, err := p.run.Pods(); err == nil {
		if pinned, _ := drain.PinForced(asked, pods, time.Time{}); !slices.Equal(pinned, asked) {
			// The write starts the next pass. If it fails, the rest of the drain goes on.
			if err := p.pinForced(ctx, pods); err != nil {
				ctrl.LoggerFrom(ctx).Error(err, "Cannot tie "+v1alpha1.ForcePodsAnnotation+" to its pods")
				p.lookAgain(p.Clock.Now().Add(settleTime))
			}
		}
	}
	return uids.Delete("")
}

// pinForced reads the NodeDrain live, because the cache keeps no managedFields.
func (p *pass) pinForced(ctx context.Context, pods []*corev1.Pod) error {
	live := &v1alpha1.NodeDrain{}
	if err := p.Live.Get(ctx, client.ObjectKeyFromObject(p.cached), live); err != nil || live.UID != p.cached.UID {
		return client.IgnoreNotFound(err)
	}
	asked := state.ParseForcedPods(live.Annotations[v1alpha1.ForcePodsAnnotation])
	pinned, spared := drain.PinForced(asked, pods, forceAskedAt(live))
	if slices.Equal(pinned, asked) {
		return nil
	}
	patched := live.DeepCopy()
	if patched.Annotations[v1alpha1.ForcePodsAnnotation] = state.FormatForcedPods(pinned); len(pinned) == 0 {
		delete(patched.Annotations, v1alpha1.ForcePodsAnnotation)
	}
	if err := p.Client.Patch(ctx, patched, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{})); err != nil {
		return client.IgnoreNotFound(err)
	}
	ctrl.LoggerFrom(ctx).Info("Changed the pods to force", "from", state.FormatForcedPods(asked), "to", state.FormatForcedPods(pinned))
	for _, pod := range spared {
		p.announcer(ctx).record(drain.Name(pod), corev1.EventTypeWarning, "NotForced",
			fmt.Sprintf("Node %s: pod %s is younger than the request to force it, and keeps its budget; ask again if this one is meant", p.key.Name, drain.Name(pod)))
	}
	return nil
}

// forceAskedAt returns the latest time at which a NodeDrain's force-pods can have been written, or zero.
func forceAskedAt(d *v1alpha1.NodeDrain) (at time.Time) {
	path := fieldpath.MakePathOrDie("metadata", "annotations", v1alpha1.ForcePodsAnnotation)
	for _, entry := range d.ManagedFields {
		var owned fieldpath.Set
		if entry.FieldsV1 != nil && entry.Time != nil && entry.Time.After(at) && owned.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) == nil && owned.Has(path) {
			at = entry.Time.Time
		}
	}
	return at
}
