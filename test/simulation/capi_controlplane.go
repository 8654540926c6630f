package simulation

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
)

// managedUpgradeTime is how long the upgrade of a control plane without Machines takes.
const managedUpgradeTime = 20 * time.Second

func (c *cluster) addMember() {
	h := &host{zone: string(rune('a' + c.made%3)), version: c.controlPlane.Version, image: c.memberImage}
	c.addMachine(h, map[string]string{clusterv1.MachineControlPlaneLabel: ""}, metav1.OwnerReference{Kind: "KubeadmControlPlane", Name: c.name})
}

// where returns the hosts for which something is true.
func (c *cluster) where(is func(*host) bool) (hosts []*host) {
	for _, h := range c.hosts {
		if is(h) {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// reconcileControlPlane is KubeadmControlPlane with a maxSurge of 1, or a managed control plane.
func (c *cluster) reconcileControlPlane() {
	members, status := c.where((*host).isMember), c.controlPlane
	lagging := slices.ContainsFunc(members, func(h *host) bool { return h.version != status.Version })
	if !lagging && c.passed(c.upgrade.controlPlaneAt.Add(managedUpgradeTime)) {
		status.RunningVersion = status.Version
	}
	if status.Progress = inventory.Still; status.RunningVersion != status.Version || slices.ContainsFunc(members, (*host).isOutdated) {
		status.Progress = inventory.Moving
	}
	if status != c.controlPlane {
		c.controlPlane = status
		c.leader.wakeCluster(c)
	}
	if c.Members > 0 && c.reachable() && c.mayMakeMachines() && !slices.ContainsFunc(members, func(h *host) bool { return h.deleted.now }) {
		c.scaleMembers(members)
	}
}

func (c *cluster) scaleMembers(members []*host) {
	if i := slices.IndexFunc(members, func(h *host) bool { return h.failed.now }); i >= 0 && len(members) >= int(c.Members) {
		c.counts[repairs]++
		members[i].deleteMachine("for a repair")
		return
	}
	othersAreHealthy := func(but *host) bool {
		return !slices.ContainsFunc(members, func(h *host) bool { return h != but && !h.isAvailable() })
	}
	outdated := slices.IndexFunc(members, (*host).isOutdated)
	switch surplus := len(members) - int(c.Members); {
	case surplus > 0:
		if h := members[max(outdated, 0)]; othersAreHealthy(h) {
			h.forRollout = outdated >= 0
			h.deleteMachine("by its control plane")
		}
	case (surplus < 0 || outdated >= 0) && othersAreHealthy(nil):
		c.addMember()
	}
}
