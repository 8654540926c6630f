package simulation

import (
	"slices"
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

func (c *cluster) isFrozen() bool {
	p, now := get[*v1alpha1.MaintenancePolicy](&c.tables, c.wave), time.Now()
	return p != nil && slices.ContainsFunc(p.Spec.Freezes, func(f v1alpha1.Freeze) bool { return !now.Before(f.From.Time) && now.Before(f.Until.Time) })
}

// heldByRule returns the reason for which people or the calendar hold the cluster now, or "".
func (c *cluster) heldByRule() string {
	switch {
	case has(c.object(), v1alpha1.HoldAnnotation):
		return v1alpha1.ManualReason
	case c.isFrozen():
		return v1alpha1.FreezeReason
	case c.windowIsClosed():
		return v1alpha1.OutsideWindowReason
	default:
		return ""
	}
}

// held is heldByRule, and takes in maintenance. One that ends by itself surely holds only while it has a node out.
func (c *cluster) held() string {
	attended := slices.ContainsFunc(c.jobs, func(j *job) bool { return j.cluster == c && j.isAttended() && !j.stopped.now })
	if attended || slices.ContainsFunc(c.hosts, func(h *host) bool { return h.keeper() != nil || h.otherTool.always(c.horizon()) && h.goneAt.IsZero() }) {
		return v1alpha1.MaintenanceReason
	}
	return c.heldByRule()
}

func (g grant) judgeHolds() {
	switch {
	case g.isPaused():
		g.violate(Holds, "%s is taken from a cluster that is paused", g.name)
	case !g.reachable():
		g.violate(Holds, "%s is taken from a cluster that does not answer", g.name)
	case g.job != nil && g.isFrozen():
		g.violate(Holds, "%s takes %s in a freeze", g.job.name, g.name)
	case !g.isRollout():
	case g.isMember() && g.heldByRule() != "":
		g.violate(Holds, "a rollout takes the healthy member %s under the hold %s", g.name, g.heldByRule())
	case !g.isMember() && g.held() != "" && (g.heldByRule() != "" || !g.mayBeWayBack()):
		g.violate(Holds, "a rollout takes the healthy %s under the hold %s", g.name, g.held())
	}
}

// judgeUpgrade is told when a hook has let the control plane's version change.
func (c *cluster) judgeUpgrade() {
	c.counts[upgrades]++
	if has(c.object(), v1alpha1.SkipHoldUntilAnnotation) {
		c.mayHaveBegun = true
		return
	}
	if why := c.held(); why != "" {
		c.violate(Holds, "the upgrade of %s begins under the hold %s", c.name, why)
	}
	if c.rules.CheckEvery > 0 && c.failing.always(c.horizon().Add(-c.rules.CheckEvery.duration())) {
		c.violate(Steps, "the upgrade of %s begins while its check fails", c.name)
	}
	c.judgeRolloutStart()
}
