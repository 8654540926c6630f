package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/budget"
	"github.com/capi-drydock/drydock/internal/text"
)

const (
	// taintTimeout is how long a drain waits for other nodes to be tainted. One Node that refuses its
	// taint must not stop every drain.
	taintTimeout = 30 * time.Second

	// Of each maintenance's waiting nodes, so many say which limit they wait for, and so many who holds its
	// places. Both change with every drain, and saying so on all would make writes quadratic.
	explainLimit   = 10
	explainHolders = 3
)

// granter hands out places, one claim at a time.
type granter struct {
	*pass
	limits    limits
	queue     budget.Queue
	untainted []string
	refused   map[*maintenance]int
}

// grant goes through the waiting claims in their order of arrival.
func (p *pass) grant() {
	var waiting []*claim
	for _, n := range p.nodes {
		for _, c := range n.claims {
			if c.Action != c.wants {
				waiting = append(waiting, c)
			}
		}
	}
	if len(waiting) == 0 {
		return
	}
	g := &granter{pass: p, limits: p.newLimits(), untainted: p.untainted(), refused: map[*maintenance]int{}}
	slices.SortFunc(waiting, g.byTurn)
	for _, m := range p.maintenances {
		m.stopped = p.stops(m)
	}
	for _, c := range waiting {
		// An earlier claim may have taken the node out for this one too.
		if c.Action == c.wants {
			continue
		}
		if c.waitingFor = g.admit(c); c.waitingFor == nil {
			c.Action, c.node.returningSince = c.wants, nil
			p.share(c.node, c.node.action(), nil)
			g.limits.note(p, c.node)
		}
	}
}

func (g *granter) byTurn(a, b *claim) int {
	return cmp.Or(cmp.Compare(g.class(a), g.class(b)), a.QueuedAt.Compare(b.QueuedAt.Time), a.askedAt().Compare(b.askedAt()),
		cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.position, b.position))
}

// class puts control-plane Machines first, because their control plane can neither scale nor heal until
// they are gone. Those go by age, which is the order that KubeadmControlPlane insists on. Next come the
// Machines that maxUnavailable does not stop, so that they are counted before a claim that it does.
func (g *granter) class(c *claim) int {
	switch {
	case c.maintenance == nil && c.node.ControlPlane:
		return 0
	case c.blocksRepair || g.exemption(c) != "":
		return 1
	default:
		return 2
	}
}

func (c *claim) askedAt() time.Time {
	if c.maintenance != nil {
		return c.maintenance.record.StartedAt.Time
	}
	return c.node.Machine.DeletionTimestamp.Time
}

// admit takes the places that a claim needs, or returns what it waits for.
func (g *granter) admit(c *claim) *v1alpha1.Wait {
	n := c.node
	switch {
	case !g.observed:
		return g.notObserved()
	case n.paused():
		return machinePaused(n)
	case c.maintenance != nil && c.maintenance.stopped != nil:
		return c.maintenance.stopped
	case c.maintenance == nil && !g.deletions[c.Name].preDrain:
		// Someone took the hook off, so Cluster API is draining the node already.
		return nil
	}

	exemption := g.exemption(c)
	if exemption == "" && c.wants == v1alpha1.ActionDrain && g.waitsForTaints(c) {
		return kube.Wait(v1alpha1.TaintingReason, "other nodes that will go are tainted first, so that no pod moves twice")
	}
	limit := g.queue.Admit(budget.Claim{Node: n.Name, QueuedAt: c.QueuedAt.Time, Limits: g.limits.of(c, exemption)})
	if limit == nil {
		c.Exemption = exemption
		return nil
	}

	g.refused[c.maintenance]++
	place := g.refused[c.maintenance]
	if c.maintenance != nil && place > explainLimit {
		return kube.Wait(v1alpha1.QueuedReason, "queued behind other nodes of NodeMaintenance "+c.Name)
	}
	wait := kube.Wait(limit.Reason, limit.Message)
	if place <= explainHolders {
		holders := slices.DeleteFunc(limit.Holders(), func(name string) bool { return name == n.Name })
		wait.SlotHolders = holders[:min(len(holders), 10)]
	}
	return wait
}

// exemption returns why a claim needs no place in the budgets, or "".
func (g *granter) exemption(c *claim) v1alpha1.Exemption {
	remaining, known := c.node.remaining()
	switch {
	case c.maintenance != nil:
		return ""
	case g.unhealthy(c.node.Machine):
		return v1alpha1.ExemptUnhealthy
	case known && remaining == 0:
		return v1alpha1.ExemptEmpty
	default:
		return ""
	}
}

func (g *granter) waitsForTaints(c *claim) bool {
	return slices.ContainsFunc(g.untainted, func(name string) bool { return name != c.node.Name }) && !g.passed(c.QueuedAt.Add(taintTimeout))
}

// stops returns why a maintenance may start no further node, or nil.
func (p *pass) stops(m *maintenance) *v1alpha1.Wait {
	if p.overridden(m) {
		return nil
	}
	wayOut := fmt.Sprintf("; %s on NodeMaintenance %s overrides that", v1alpha1.SkipHoldUntilAnnotation, m.Name)
	if freeze, until := p.rules.Calendars().Freeze(p.Now); freeze != "" {
		return kube.Wait(v1alpha1.FreezeReason, freeze+" until "+text.Time(until)+wayOut)
	}
	if pool := p.inv.RollingPool(); pool != nil {
		return kube.Wait(v1alpha1.UpgradeRunningReason, pool.String()+" is being rolled by its provider, which cannot be held"+wayOut)
	}
	// A control plane that waits for a maintenance is not running, and waiting for it would never end.
	if p.inv.ControlPlaneRolling() && !slices.ContainsFunc(p.controlPlaneNodes(), (*node).outForMaintenance) {
		return kube.Wait(v1alpha1.UpgradeRunningReason, p.inv.ControlPlane.String()+" is being upgraded or rolled, which cannot be held"+wayOut)
	}
	return nil
}

func (p *pass) notObserved() *v1alpha1.Wait {
	return kube.Wait(v1alpha1.NotObservedReason, fmt.Sprintf("Cluster %s is not observed: %s", p.Cluster.Name, p.Observed.Message))
}

func machinePaused(n *node) *v1alpha1.Wait {
	return kube.Wait(v1alpha1.PausedReason, fmt.Sprintf("Machine %s is paused", n.Machine.Name))
}
