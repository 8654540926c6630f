package node

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
)

const (
	// settleTime is how long a watch may take to load, or a request keep failing, before that is reported.
	settleTime = 5 * time.Second
	// countInterval is the least time between two writes of a status for its counts alone.
	countInterval = 2 * time.Second
)

// fetchDrain reads the annotations and the status of the node's NodeDrain.
func (p *pass) fetchDrain(ctx context.Context) error {
	d := p.desired.Drain
	if d == nil {
		p.reported = nil
		return nil
	}
	if p.reported == nil || p.reported.uid != d.UID {
		p.reported = &reported{uid: d.UID}
	}
	cached := &v1alpha1.NodeDrain{}
	if err := p.Client.Get(ctx, client.ObjectKeyFromObject(d), cached, client.UnsafeDisableDeepCopy); err != nil || cached.UID != d.UID {
		return client.IgnoreNotFound(err)
	}
	p.cached = cached
	if !isBehind(cached, p.reported.version) {
		p.reported.status = cached.Status
		p.reported.removals.resume(&cached.Status)
	}
	return nil
}

// report writes the NodeDrain's status and Events, if there is news.
func (p *pass) report(ctx context.Context, found progress) error {
	if p.desired.Drain == nil || found.unchanged || p.mayPass(found) {
		return nil
	}
	last := p.reported
	previous, next := last.status, nextStatus(last.status, p.desired, found, p.Clock.Now())
	if equality.Semantic.DeepEqual(previous, next) {
		if last.announced == nil {
			last.announced = persistentKeys(found) // An earlier leader has told of these.
		}
		return nil
	}
	if due := last.at.Add(countInterval); canWait(previous, next) && p.Clock.Now().Before(due) {
		p.lookAgain(due)
		return nil
	}
	last.removals.writeTo(&next) // They are never the reason for a write.
	version, err := p.writeStatus(ctx, next)
	if apierrors.IsNotFound(err) {
		return nil // The next decision will say what has become of it.
	}
	if err != nil {
		return fmt.Errorf("writing the status of NodeDrain %s: %w", p.desired.Drain.Name, err)
	}
	last.status, last.version, last.at = next, version, p.Clock.Now()
	p.announce(ctx, previous, found)
	return nil
}

// mayPass reports whether trouble is too young to tell of. Every restart begins with some.
func (p *pass) mayPass(found progress) bool {
	last := p.reported
	if found.trouble == nil {
		last.troubledSince = time.Time{}
		return false
	}
	if last.troubledSince.IsZero() {
		last.troubledSince = p.Clock.Now()
	}
	due := last.troubledSince.Add(settleTime)
	if p.Clock.Now().After(due) || p.desired.Suspended != nil && last.status.ObservedGeneration != p.desired.Drain.Generation {
		return false
	}
	p.lookAgain(due)
	return true
}

func (p *pass) writeStatus(ctx context.Context, s v1alpha1.NodeDrainStatus) (version string, err error) {
	d := p.desired.Drain
	replace, err := kube.ReplacePatch(d.UID, "status", s)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	written := &v1alpha1.NodeDrain{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name}}
	err = p.Client.Status().Patch(ctx, written, replace)
	return written.ResourceVersion, err
}
