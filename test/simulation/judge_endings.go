package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

// judgeStart judges a maintenance's taking a node.
func (g grant) judgeStart() {
	j := g.job
	if g.replacedBy != nil && g.replacedBy.Replacement == v1alpha1.ReplaceFirst && (j == nil || j == g.replacedBy && !g.others) {
		g.judgeReplacementIsThere()
	}
	if j == nil || g.others {
		return
	}
	if j.From > 0 || j.Until > 0 {
		g.counts[scheduled]++
	}
	switch {
	case j.stopped.now || !slices.Contains(j.chosen, g.host):
		g.violate(Endings, "%s is taken for %s, which does not want it", g.name, j.name)
	case time.Now().Before(j.created.Add(j.From.duration())):
		g.violate(Endings, "%s takes %s before schedule.from", j.name, g.name)
	case j.isLate() && g.replacedBy == nil:
		g.violate(Endings, "%s takes %s after schedule.until", j.name, g.name)
	case j.RespectWindows && g.windowIsClosed():
		g.violate(Endings, "%s takes %s outside the windows", j.name, g.name)
	case j.Replacement == v1alpha1.ReplaceFirst && g.action == v1alpha1.ActionDrain && g.replacedBy == nil:
		g.violate(Endings, "%s drains %s before its replacement has been asked for", j.name, g.name)
	}
}

func (g grant) judgeReplacementIsThere() {
	// Cluster API may have taken another node since, of which drydock cannot know yet.
	if g.mayBeUnhealthy() || g.lastEdit.After(g.horizon()) || g.lastDeletion.After(g.horizon()) && g.lastDeletion.After(g.deleted.since) {
		return
	}
	serving := g.where(func(h *host) bool {
		isHeld := h.replacedBy == nil && !h.drains.always(g.horizon())
		isBehind := h.replacedBy != nil && h.deleted.since.After(g.deleted.since.Add(-time.Second))
		return h.group == g.group && h != g.host && h.joined && (!h.deleted.now || isHeld || isBehind)
	})
	if len(serving) < int(g.group.replicas) {
		g.violate(Endings, "%s is drained under replacement: First, and only %v serve", g.name, names(serving))
	}
}

// judgeReturn judges the end of a claim.
func (h *host) judgeReturn(c *claim) {
	// A replacement that has only cordoned its node steps aside for a rollout.
	stepsAside := c.job.replaces() && !c.drains
	if !c.over && !c.job.stopped.now && h.goneAt.IsZero() && !stepsAside {
		h.violate(Endings, "%s lets go of %s before its work is done", c.job.name, h.name)
	}
}

// judgeDeletion is told when drydock has deleted the host's Machine.
func (h *host) judgeDeletion() {
	h.logf("drydock deletes Machine %s", h.name)
	h.noteDeletion()
	if why := state.ReadReplacement(h.machine()); why != nil {
		h.replacedBy = h.job(why.Maintenance)
	}
	j := h.replacedBy
	if j == nil || !j.replaces() || !slices.Contains(j.chosen, h) || j.stopped.always(h.horizon()) {
		h.violate(Destruction, "drydock deletes Machine %s, which no maintenance replaces", h.name)
		return
	}
	if j.Replacement == v1alpha1.ReplaceFirst {
		h.counts[replacedFirst]++
	} else if h.counts[replacedAfter]++; !h.drains.now || !h.emptied {
		h.violate(Endings, "%s deletes Machine %s under replacement: After, before its node is empty", j.name, h.name)
	}
	if h.unhooked {
		h.violate(Destruction, "drydock deletes Machine %s without its hook", h.name)
	}
	if deleted := h.where(func(other *host) bool { return other.replacedBy == j }); len(deleted) > cmp.Or(j.MaxUnavailable, 1) {
		h.violate(Endings, "%s replaces %v at once", j.name, names(deleted))
	}
}
