package plugin

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/view"
)

// The pause between two reads grows from the first to the last, so that short waits end promptly.
const (
	firstPause = 50 * time.Millisecond
	lastPause  = time.Second
)

// maxRefusals lets a credential plugin renew its token, and an API server that is starting load its roles.
const maxRefusals = 10

func (s *session) addWaitTimeoutFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().Var(durationFlag(&s.waitTimeout), "wait-timeout", usage)
}

func (s *session) withWaitTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.waitTimeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, s.waitTimeout)
}

// poll reads a maintenance into m again and again, until check is done or fails, or ctx ends. Unlike a
// watch, that keeps no state which a lost connection or a sleeping laptop could spoil.
func (s *session) poll(ctx context.Context, m *v1alpha1.NodeMaintenance, check func() (done bool, err error)) error {
	connected, refusals := true, 0
	for pause := firstPause; ; pause = min(pause*5/4, lastPause) {
		fresh := &v1alpha1.NodeMaintenance{}
		err := s.client.Get(ctx, client.ObjectKeyFromObject(m), fresh)
		if refusals++; !apierrors.IsUnauthorized(err) && !apierrors.IsForbidden(err) {
			refusals = 0
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		// An API server that is starting may not serve the kind yet, which is a 404 too.
		case apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err), err == nil && fresh.UID != m.UID:
			return exitf(exitCancelled, "NodeMaintenance %s was deleted", m.Name)
		case refusals > maxRefusals:
			return err
		case err != nil && connected:
			connected = false
			s.warnf("lost the management cluster, and trying again: %v", err)
		case err == nil:
			if !connected {
				connected = true
				s.errOut.Linef(view.Normal, "Connected again.")
			}
			*m = *fresh
			if done, err := check(); done || err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
