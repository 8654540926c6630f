package simulation

import (
	"slices"
	"time"
)

// rollout is how far a cluster's present change has come.
type rollout struct {
	pendingSince time.Time
	// begun is whether it has taken a step that the waves could have held, and mayHaveBegun whether any other.
	begun, mayHaveBegun bool
	waitedForSlot       bool
}

// noteChange is told of each new version or template. Each has to be proven anew.
func (c *cluster) noteChange() {
	if c.lastEdit = time.Now(); c.pendingSince.IsZero() {
		c.pendingSince = time.Now()
	}
	c.begun, c.mayHaveBegun = false, c.mayHaveBegun || c.begun
	c.rolling.set(true)
}

func (g grant) judgeWave() {
	switch {
	case g.isRollout() && !g.mayBeWayBack():
		g.judgeRolloutStart()
	case g.job == nil:
		g.mayHaveBegun = true
	}
}

func (c *cluster) judgeRolloutStart() {
	if c.wave != later || c.begun {
		return
	}
	c.begun = true
	others := slices.DeleteFunc(slices.Clone(c.clusters), func(other *cluster) bool {
		return other == c || !other.begun || other.overridden.ever(other.pendingSince)
	})
	if c.rules.MaxClusters > 0 && len(others) >= c.rules.MaxClusters && !c.overridden.ever(c.pendingSince) {
		c.violate(Waves, "%s begins while %s rolls, under maxClusters %d", c.name, others[0].name, c.rules.MaxClusters)
	}
	if c.mayHaveBegun {
		return
	}
	c.counts[waves]++
	first, soak, horizon := c.clusters[0], c.rules.WaveSoak.duration(), c.horizon()
	switch {
	case c.upgrade.running && (first.upgrade.minor < c.upgrade.minor || first.upgrade.running && first.upgrade.minor == c.upgrade.minor):
		c.violate(Waves, "%s begins its upgrade before %s runs the version", c.name, first.name)
	case first.rolling.always(horizon):
		c.violate(Waves, "%s begins while %s rolls", c.name, first.name)
	case !first.rolling.now && time.Since(first.rolling.since) < soak && first.lastEdit.Before(horizon):
		c.violate(Waves, "%s begins %s after %s has rolled, under a soak of %s", c.name, time.Since(first.rolling.since), first.name, soak)
	case c.rules.CheckEvery > 0 && first.failing.always(horizon.Add(-c.rules.CheckEvery.duration())):
		c.violate(Waves, "%s begins while the check of %s fails", c.name, first.name)
	case !c.upgrade.running && time.Since(c.pendingSince) < max(soak, time.Minute)-time.Second:
		c.violate(Waves, "%s begins %s after its template has changed", c.name, time.Since(c.pendingSince))
	}
}
