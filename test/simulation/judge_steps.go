package simulation

import (
	"slices"
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

const (
	// gatherTime is how long nodes may join a step, and stepMemory how long after its end it counts at least.
	gatherTime = 5 * time.Second
	stepMemory = 10 * time.Minute
)

// step is nodes that went together. It ends at the first moment at which drydock could take it for ended.
type step struct {
	began, ended time.Time
	nodes        []*host
	// groups owe it new Machines.
	groups []*group
}

func (c *cluster) reviewStep() {
	s := c.lastStep
	if s == nil || !s.ended.IsZero() || slices.ContainsFunc(s.nodes, func(h *host) bool { return h.drains.now && !h.emptied && h.exists() }) {
		return
	}
	if !slices.ContainsFunc(s.groups, (*group).lacksMachines) || c.lastEdit.After(s.began.Add(-reaction)) {
		s.ended = time.Now()
	}
}

// lacksMachines reports whether the group waits for a new Machine. One that is deleted and held still serves.
func (g *group) lacksMachines() bool {
	// None comes while the group waits for its turn in an upgrade.
	return g.version == g.controlPlane.Version && int(g.replicas) > len(g.where(func(h *host) bool {
		leaves := h.drains.now && (h.deleted.now || slices.ContainsFunc(h.claims, func(c *claim) bool { return c.job.replaces() }))
		return h.group == g && (h.joined || h.isOutdated()) && !leaves
	}))
}

func (g grant) judgeStep() {
	isProven := g.isRollout() && !g.mayBeWayBack() || g.job != nil
	if g.rules.CheckEvery == 0 && g.rules.Soak == 0 || g.action != v1alpha1.ActionDrain || !isProven {
		return
	}
	now, last := time.Now(), g.lastStep
	if last == nil || !last.ended.IsZero() || now.Sub(last.began) > gatherTime {
		g.judgeProof(last)
		g.lastStep = &step{began: now}
	}
	s := g.lastStep
	if s.nodes = append(s.nodes, g.host); !g.isMember() && (g.job == nil || g.job.Replacement == v1alpha1.ReplaceAfter && !g.others) {
		s.groups = append(s.groups, g.group)
	}
}

// judgeProof judges the start of the step after last, which may be nil.
func (g grant) judgeProof(last *step) {
	now, soak := time.Now(), time.Duration(0)
	if last != nil && last.ended.IsZero() {
		g.violate(Steps, "%s is drained while the step of %v is running", g.name, names(last.nodes))
		return
	}
	// A node that was empty already may have ended a step, for the invariant, that is still gathering.
	if last != nil && now.Sub(last.began) <= gatherTime && slices.ContainsFunc(last.nodes, func(h *host) bool { return h.podsSince.Before(last.began) || h.podsSince.After(g.horizon()) }) {
		return
	}
	if last != nil && now.Sub(last.ended) < stepMemory {
		soak = g.rules.Soak.duration()
		if g.counts[steps]++; now.Sub(last.ended) < soak {
			g.violate(Steps, "%s is drained %s after the step of %v, under a soak of %s", g.name, now.Sub(last.ended), names(last.nodes), soak)
		}
	}
	if g.rules.CheckEvery == 0 {
		return
	}
	// A failure is surely seen if it outlasts the time between two evaluations, or spans the end of the step or of its soak.
	interval, failures := g.rules.CheckEvery.duration()+time.Second, g.failures
	if g.failing.now {
		failures = append(slices.Clip(failures), period{g.failing.since, now.Add(time.Nanosecond)})
	}
	for _, f := range failures {
		seen := f.until.Sub(f.from) > interval || last != nil && f.from.Before(last.ended.Add(soak)) && f.until.After(now)
		if seen && now.Before(f.until.Add(soak)) {
			g.violate(Steps, "%s is drained, and the check has not passed for %s", g.name, soak)
		} else if seen && last != nil && f.until.After(last.ended) {
			g.counts[failedSteps]++
		}
	}
}
