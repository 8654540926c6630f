package simulation

import (
	"slices"
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// account is what the invariants remember of a node.
type account struct {
	// spec is its NodeDrain's, as drydock last wrote it.
	spec v1alpha1.NodeDrainSpec
	// drains is whether it has been granted a drain, and emptied whether it has been without pods since.
	drains  fact
	emptied bool
	// free is whether that drain may have needed no slot, and planned whether it surely is no repair.
	free, planned bool
	claims        []*claim
	// replacedBy is the maintenance for which drydock has deleted its Machine.
	replacedBy *job
	wasHeld    bool
}

// claim is a maintenance's having a node out of service.
type claim struct {
	job     *job
	granted time.Time
	// boots is how often the node had booted when it was first empty, or -1.
	boots int
	// over is set from the first moment at which the node may be given back.
	over bool
	// shared is whether the node was out for another maintenance, so that it needed no slot.
	shared bool
	// drains is whether the maintenance itself has been granted the drain.
	drains bool
}

// grant is a node's going out of service, or from a cordon to a drain.
type grant struct {
	*host
	action v1alpha1.Action
	// job is the maintenance that has asked, or nil for its deleted Machine. It has others if several have asked.
	job       *job
	others    bool
	returning bool
}

func (w *world) job(name string) *job {
	return w.jobs[slices.IndexFunc(w.jobs, func(j *job) bool { return j.name == name })]
}

// noteDrain takes the node's NodeDrain as drydock has written it, or nil, and returns what that grants.
func (h *host) noteDrain(d *v1alpha1.NodeDrain) []grant {
	before := h.spec
	if h.spec = (v1alpha1.NodeDrainSpec{}); d != nil {
		h.spec = d.Spec
	}
	g := grant{host: h, action: h.spec.Action, returning: before.ReturningSince != nil}
	for _, r := range h.spec.Requests {
		if r.Kind != v1alpha1.RequestNodeMaintenance || r.Action == v1alpha1.ActionWait {
			continue
		}
		j := h.job(r.Name)
		if r.Action == g.action {
			g.job, g.others = j, g.job != nil
		}
		if h.claimOf(j) == nil {
			h.claims = append(h.claims, &claim{job: j, granted: time.Now(), boots: -1, shared: len(h.spec.Requests) > 1})
		}
		h.claimOf(j).drains = r.Action == v1alpha1.ActionDrain
	}
	h.claims = slices.DeleteFunc(h.claims, func(c *claim) bool {
		r := h.spec.Request(v1alpha1.RequestNodeMaintenance, c.job.name)
		if r != nil && r.Action != v1alpha1.ActionWait {
			return false
		}
		h.judgeReturn(c)
		return true
	})

	wasOut, isOut := isGranted(before.Action), isGranted(h.spec.Action)
	if h.drains.set(g.action == v1alpha1.ActionDrain); wasOut && !isOut {
		h.logf("drydock gives %s back", h.name)
	}
	if !isOut || g.action == before.Action || before.Action == v1alpha1.ActionDrain {
		return nil
	}
	horizon, forMachine := h.horizon(), g.job == nil
	h.emptied = h.pods == 0
	h.free = forMachine && (h.mayBeUnhealthy() || h.pods == 0 || h.podsSince.After(horizon))
	h.planned = !forMachine || !h.mayBeUnhealthy() && !h.mayBlockRepair()
	if h.counts[grants]++; forMachine {
		h.logf("drydock grants %s to %s, for its Machine", g.action, h.name)
	} else {
		h.logf("drydock grants %s to %s, for %s", g.action, h.name, g.job.name)
	}
	return []grant{g}
}

func isGranted(a v1alpha1.Action) bool {
	return a == v1alpha1.ActionCordon || a == v1alpha1.ActionDrain
}

func (h *host) claimOf(j *job) *claim {
	if i := slices.IndexFunc(h.claims, func(c *claim) bool { return c.job == j }); i >= 0 {
		return h.claims[i]
	}
	return nil
}

// keeper returns a maintenance that has the node out and wants it back, or nil.
func (h *host) keeper() *job {
	if i := slices.IndexFunc(h.claims, func(c *claim) bool { return !c.over && !c.job.stopped.now && !c.job.replaces() }); i >= 0 {
		return h.claims[i].job
	}
	return nil
}

func (h *host) noteHandBack(j *job) {
	if c := h.claimOf(j); c != nil {
		c.over = true
	}
}

func (h *host) reviewClaims() {
	h.emptied = h.emptied || h.pods == 0
	for _, c := range h.claims {
		j := c.job
		if c.boots < 0 && h.drains.now && h.emptied {
			c.boots = h.boots
		}
		rebooted := j.DoneWhen == v1alpha1.DoneWhenRebooted && c.boots >= 0 && h.boots > c.boots && h.isUp()
		expired := j.isLate() && !h.down.always(h.horizon())
		timedOut := j.GiveUpAfter > 0 && time.Since(c.granted) >= j.GiveUpAfter.duration() && (h.pods > 0 || h.podsSince.After(h.horizon()))
		c.over = c.over || rebooted || expired || timedOut
	}
	// drydock does not write a NodeDrain again that a person has deleted, only to remove it.
	isOpen := func(c *claim) bool { return !c.job.stopped.now && (!c.over || c.job.isLate() || c.job.GiveUpAfter > 0) }
	if len(h.claims) > 0 && !h.deleted.now && !slices.ContainsFunc(h.claims, isOpen) && get[*v1alpha1.NodeDrain](&h.tables, v1alpha1.NodeDrainName(h.cluster.name, h.name)) == nil {
		h.noteDrain(nil)
	}
}

// mayBeUnhealthy reports whether drydock could take the node for one that has failed.
func (h *host) mayBeUnhealthy() bool { return h.down.ever(h.horizon()) || h.failed.ever(h.horizon()) }

// mayBlockRepair reports whether a failed worker of its group may be waiting for this one to go.
func (h *host) mayBlockRepair() bool {
	return !h.isMember() && slices.ContainsFunc(h.hosts, func(other *host) bool { return other.group == h.group && other.failed.ever(h.horizon()) })
}

// mayKeepGroupShort reports whether a later group of an upgrade may be waiting for this worker to go.
func (h *host) mayKeepGroupShort() bool {
	return h.upgrade.running && (h.short.ever(h.horizon()) || slices.ContainsFunc(h.hosts, func(other *host) bool { return other.failed.ever(h.horizon()) }))
}

// isRollout reports whether the grant surely is a rollout's, of a Machine that drydock could have held.
func (g grant) isRollout() bool {
	if g.job != nil || !g.forRollout || !g.isOutdated() || g.unhooked || !g.planned || g.replacedBy != nil || g.overridden.ever(g.horizon()) {
		return false
	}
	if !g.isMember() {
		return true
	}
	// A control plane is held only while that is harmless.
	return g.lastEdit.Before(g.horizon()) && !slices.ContainsFunc(g.hosts, func(other *host) bool {
		return other.isMember() && other != g.host &&
			(other.version != g.version || !other.joined || g.isTroubled() && other.joinAt.After(g.horizon()) || other.deleted.now || other.mayBeUnhealthy())
	}) && g.version == g.controlPlane.Version && g.lastDeletion.Equal(g.deleted.since)
}

// mayBeWayBack reports whether the grant could be part of a retreat from a failed step: the Machine came with an
// earlier change than the present one, and the check has failed since.
func (g grant) mayBeWayBack() bool {
	failed := g.failing.ever(g.start.Add(time.Nanosecond)) && g.rules.CheckEvery > 0
	isNew := func(h *host) bool { return h.group == g.group && !h.joinAt.IsZero() && h.isOutdated() }
	return g.job == nil && failed && (isNew(g.host) || g.isMember() && slices.ContainsFunc(g.hosts, isNew))
}
