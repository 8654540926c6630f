package scheduler

import "github.com/capi-drydock/drydock/internal/scheduler/hold"

// holds are all that can keep a rollout's Machine from its drain.
type holds struct{ cluster hold.Hold }

// narrow adds to a deleting Machine's facts what holds it in particular.
func (h *holds) narrow(*deletion) {}
