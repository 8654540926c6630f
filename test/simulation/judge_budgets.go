package simulation

import (
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

func names(hosts []*host) (all []string) {
	for _, h := range hosts {
		all = append(all, h.name)
	}
	return all
}

// judgeEviction is told of each eviction that drydock sends.
func (w *world) judgeEviction(h *host) {
	if !h.drains.now && h.spec.NodeName != "" && h.drains.since.Before(w.horizon()) || h.drains.since.IsZero() {
		w.violate(Budgets, "pods are evicted from %s, whose drain is not stored as granted", h.name)
	}
}

func (g grant) judgeBudgets() {
	if g.isMember() {
		g.judgeControlPlane()
	}
	if j := g.job; j != nil && !g.others && j.MaxUnavailable > 0 {
		if out := g.where(func(h *host) bool { return h.claimOf(j) != nil && !h.claimOf(j).shared }); len(out) > j.MaxUnavailable {
			g.violate(Budgets, "%s has %v out, under its maxUnavailable of %d", j.name, names(out), j.MaxUnavailable)
		}
	}
	if g.action != v1alpha1.ActionDrain {
		return
	}
	if g.rules.OneZone && g.planned {
		g.judgeZones()
	}
	// Cluster API drains a Machine that has no hook by itself.
	if g.free || g.unhooked {
		return
	}
	isDraining := func(h *host) bool { return h == g.host || h.drains.now && !h.emptied && !h.free && !h.unhooked }
	if draining := g.where(isDraining); len(draining) > g.rules.MaxDraining {
		g.violate(Budgets, "%v are draining, under a maxDraining of %d", names(draining), g.rules.MaxDraining)
	}
	if draining := g.where(func(h *host) bool { return h.zone == g.zone && isDraining(h) }); g.rules.ZoneDraining > 0 && len(draining) > g.rules.ZoneDraining {
		g.violate(Budgets, "%v are draining in one zone, under a maxDraining of %d", names(draining), g.rules.ZoneDraining)
	}
	if g.rules.MaxUnavailable > 0 {
		g.judgeUnavailable()
	}
}

func (g grant) judgeUnavailable() {
	horizon := g.horizon()
	// One that is unavailable already makes nothing worse, and repair beats this budget.
	if g.returning || g.down.ever(horizon) || g.otherTool.ever(horizon) || g.job == nil && (g.isMember() || g.mayBlockRepair() || g.mayKeepGroupShort()) {
		return
	}
	out := names(g.where(func(h *host) bool {
		return h.joined && (h.drains.now || h.down.always(horizon) || h.otherTool.always(horizon) || h.othersMarks.always(horizon) && !g.othersMarks.ever(horizon))
	}))
	if g.short.always(horizon) && g.lastEdit.Before(horizon) {
		out = append(out, "a missing node")
	}
	if len(out) > g.rules.MaxUnavailable {
		g.violate(Budgets, "the drain of %s makes %q unavailable, under a maxUnavailable of %d", g.name, out, g.rules.MaxUnavailable)
	}
}

func (g grant) judgeControlPlane() {
	g.counts[memberGrants]++
	if g.job == nil && (g.mayBeUnhealthy() || g.unhooked) {
		return
	}
	for _, h := range g.where((*host).isMember) {
		if h != g.host && (isGranted(h.spec.Action) && h.planned || g.job != nil && h.down.always(g.horizon())) {
			g.violate(Budgets, "%s is taken from a control plane that lacks %s", g.name, h.name)
		}
	}
}

func (g grant) judgeZones() {
	horizon := g.horizon()
	isOpen := g.returning || g.unhooked || len(g.where(func(h *host) bool {
		goesWithIt := h.drains.now && h.drains.since.Equal(time.Now()) && h.planned
		return h.zone == g.zone && (h.otherTool.ever(horizon) || h.replacedBy != nil || !goesWithIt && h.drains.ever(horizon) || h.spec.ReturningSince != nil)
	})) > 0
	if elsewhere := g.where(func(h *host) bool { return h.zone != g.zone && h.drains.now && h.planned && !h.unhooked }); len(elsewhere) > 0 && !isOpen {
		g.violate(Budgets, "%s is drained while %v are out in another zone, under maxDomains 1", g.name, names(elsewhere))
	}
}
