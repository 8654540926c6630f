// Package edit changes objects that others write too. It patches only what changed, on condition that
// nobody came between the read and the write, and otherwise starts over.
package edit

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pointer is a pointer to an API object.
type Pointer[T any] interface {
	*T
	client.Object
}

// backoff outlasts the burst of status writes that a drain causes.
var backoff = wait.Backoff{Steps: 12, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 1}

// Object applies change to the present state of an object, of which only the name and namespace count,
// and leaves the result in it. If change changes nothing, nothing is written.
func Object[T any, P Pointer[T]](ctx context.Context, c client.Client, object P, change func(P) error) error {
	return apply(ctx, c, object, change, func(patch client.Patch) error { return c.Patch(ctx, object, patch) })
}

// Status is Object for the status subresource.
func Status[T any, P Pointer[T]](ctx context.Context, c client.Client, object P, change func(P) error) error {
	return apply(ctx, c, object, change, func(patch client.Patch) error { return c.Status().Patch(ctx, object, patch) })
}

func apply[T any, P Pointer[T]](ctx context.Context, c client.Reader, object P, change func(P) error, send func(client.Patch) error) error {
	key := client.ObjectKeyFromObject(object)
	return retry.RetryOnConflict(backoff, func() error {
		before := P(new(T))
		if err := c.Get(ctx, key, before); err != nil {
			return err
		}
		*object = *before.DeepCopyObject().(P)
		if err := change(object); err != nil || equality.Semantic.DeepEqual(before, object) {
			return err
		}
		return send(client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
}
