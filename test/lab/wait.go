package lab

import (
	"context"
	"fmt"
	"time"
)

// patience bounds a wait whose context has no deadline.
const patience = 5 * time.Minute

// Until calls check until it returns nil. On giving up it reports the last reason.
func Until(ctx context.Context, what string, check func(context.Context) error) error {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	var reason error
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if reason == nil || ctx.Err() == nil {
			reason = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w: %w", what, ctx.Err(), reason)
		case <-time.After(pause):
		}
	}
}
