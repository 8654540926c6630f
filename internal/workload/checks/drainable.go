package checks

import (
	"context"
	"fmt"
	"slices"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

func (c *cluster) drainable(ctx context.Context, _ state.Baseline) outcome {
	var blockers []dryrun.Obstacle
	err := c.load(ctx, c.key, []v1alpha1.DrainOptions{{}}, func(s *dryrun.Snapshot) {
		blockers = slices.DeleteFunc(dryrun.Obstacles(s), func(o dryrun.Obstacle) bool { return !o.Permanent })
	})
	if err != nil {
		return unknown("The cluster cannot be read: %s", cause(err))
	}
	if len(blockers) == 0 {
		return passed()
	}
	// A blocker's own message quotes fields.
	names := make([]string, len(blockers))
	for i, b := range blockers {
		names[i] = string(b.Cause)
		if b.Pod != "" {
			names[i] = fmt.Sprintf("pod %s (%s)", b.Pod, b.Cause)
		}
	}
	slices.Sort(names)
	return failed("A drain would be blocked for good by %s; kubectl drydock doctor prints the cure", text.List(slices.Compact(names), maxNamed))
}
