package plugin

import (
	"context"
	"time"

	"github.com/capi-drydock/drydock/internal/plugin/view"
	"github.com/capi-drydock/drydock/internal/text"
)

// refreshInterval is the pause between two reads of status --watch.
const refreshInterval = 2 * time.Second

// keepShowing reads and shows a picture again and again, until ctx ends. Only the first read may fail: after
// that the last picture stays, and says how old it is.
func (s *session) keepShowing(ctx context.Context, read func(context.Context) (view.Picture, error)) error {
	picture, err := read(ctx)
	if err != nil {
		return err
	}
	screen, readAt, trouble := s.out.Screen(s.format), time.Now(), ""
	for {
		if err := screen.Show(picture, trouble, time.Now()); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(refreshInterval):
		}
		switch fresh, err := read(ctx); {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			if trouble != "" && !screen.Redraws() {
				s.errOut.Linef(view.Normal, "Connected again.")
			}
			picture, readAt, trouble = fresh, time.Now(), ""
		case trouble == "":
			trouble = "this is as of " + text.Time(readAt) + ", and trying again: " + err.Error()
			if !screen.Redraws() {
				s.warnf("%s", trouble)
			}
		}
	}
}
