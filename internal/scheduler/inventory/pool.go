package inventory

import (
	"slices"
	"time"
)

// poolStepTime is how long a new node shows that its MachinePool is being rolled. A provider that replaces
// nodes brings up the next one sooner. Versions alone show nothing: a pool's image or its service may keep
// the kubelets behind for good.
const poolStepTime = 30 * time.Minute

// RollingPool returns a MachinePool whose provider is replacing its machines, or nil.
func (inv *Inventory) RollingPool() *Group {
	if i := slices.IndexFunc(inv.Groups, func(g *Group) bool { return g.replacing }); i >= 0 {
		return inv.Groups[i]
	}
	return nil
}

// markPool finds what a MachinePool's provider is doing. next is the version that it may have yet to get.
func (inv *Inventory) markPool(g *Group, next string) {
	staying, hasNew, newest := 0, false, ""
	for _, n := range g.Nodes {
		if !n.Exists() || n.Machine != nil && n.Machine.Deleting() {
			continue
		}
		staying++
		if until := n.Object.CreationTimestamp.Add(poolStepTime); inv.Objects.ReadAt.Before(until) {
			if hasNew = true; newest == "" || olderRelease(newest, kubeletVersion(n)) {
				newest = kubeletVersion(n)
			}
			if inv.ValidUntil.IsZero() || until.Before(inv.ValidUntil) {
				inv.ValidUntil = until
			}
		}
	}
	g.Surplus = hasNew && staying > int(g.Replicas) && !g.Deleting
	g.replacing = slices.ContainsFunc(g.Machines, poolReplaces)

	waits := inv.awaitsTurn(g) && older(g.Version, next)
	// Cluster API has given the pool its version, and waits for it before it ends the upgrade.
	itsTurn := g.fromTopology && !g.Deferred && !waits && HookPending(inv.Objects.Cluster, "AfterClusterUpgrade")
	for _, n := range g.Nodes {
		kubelet := kubeletVersion(n)
		replaced := olderRelease(kubelet, g.Version) && olderRelease(kubelet, newest) || itsTurn && olderMinor(kubelet, g.Version)
		g.replacing = g.replacing || replaced
		n.Outdated = n.Outdated || replaced || waits && olderRelease(kubelet, next)
	}
}

// poolReplaces leaves out deleting Machines, which a MachinePool reports as not up to date on a plain
// scale-in too.
func poolReplaces(m *Machine) bool { return !m.Deleting() && notUpToDate(m) }
