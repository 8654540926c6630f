package dryrun

import (
	"slices"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
)

// permanent are the causes that last until somebody acts.
var permanent = []v1alpha1.BlockerCause{
	v1alpha1.BlockerBudgetNeverAllows, v1alpha1.BlockerBudgetUnknown, v1alpha1.BlockerMultipleBudgets, v1alpha1.BlockerUnreadyPod,
	v1alpha1.BlockerBarePod, v1alpha1.BlockerEmptyDirData, v1alpha1.BlockerInvalidDrainRule,
	v1alpha1.BlockerFinalizer, v1alpha1.BlockerStuckTerminating,
}

// PermanentBlockers returns what would keep any node from emptying for good, if its Machine were deleted.
func PermanentBlockers(s *Snapshot) []v1alpha1.Blocker {
	predictor := newPredictor(s, drain.WithDefaults(s.Policies.DrainOptions(v1alpha1.DrainOptions{}), true))
	var blockers []v1alpha1.Blocker
	for _, node := range s.Nodes {
		for _, b := range predictor.impact(node).blockers {
			if slices.Contains(permanent, b.Cause) {
				blockers = append(blockers, b)
			}
		}
	}
	return blockers
}
