package simulation

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// patience is how long a wait may go without a reason, or with one that is no longer true.
const patience = 20 * time.Second

// reasons says, of the reasons for a wait that the world can vouch for, whether each is true of a cluster.
var reasons = map[string]func(*cluster) bool{
	v1alpha1.ManualReason:        func(c *cluster) bool { return has(c.object(), v1alpha1.HoldAnnotation) },
	v1alpha1.FreezeReason:        (*cluster).isFrozen,
	v1alpha1.OutsideWindowReason: (*cluster).windowIsClosed,
	v1alpha1.NotObservedReason:   func(c *cluster) bool { return !c.reachable() },
	v1alpha1.CheckFailedReason:   func(c *cluster) bool { return c.failing.now },
	v1alpha1.MaintenanceReason: func(c *cluster) bool {
		return slices.ContainsFunc(c.jobs, func(j *job) bool { return j.cluster == c && j.isOpen() }) ||
			slices.ContainsFunc(c.hosts, func(h *host) bool { return h.otherTool.now })
	},
	v1alpha1.MaxDrainingReason: func(c *cluster) bool {
		return slices.ContainsFunc(c.hosts, func(h *host) bool { return (h.drains.now || h.unhooked) && h.pods > 0 || h.replacedBy != nil })
	},
	v1alpha1.MaxClustersReason: func(c *cluster) bool {
		return slices.ContainsFunc(c.clusters[1:], func(other *cluster) bool { return other != c && other.rolling.now })
	},
}

func (j *job) isOpen() bool {
	return !j.stopped.now && j.object() != nil && j.object().Status.EndedAt == nil
}

// judgeWaits looks at everything that waits, while there is no fault.
func (w *world) judgeWaits() {
	now := time.Now()
	for _, c := range w.clusters {
		for reason, isTrue := range reasons {
			if isTrue(c) {
				c.falseSince[reason] = time.Time{}
			} else if c.falseSince[reason].IsZero() {
				c.falseSince[reason] = now
			}
		}
		if now.Before(w.troubled.until) {
			continue
		}
		for _, h := range c.hosts {
			h.judgeWait()
		}
		if hook := c.upgrade.hook; hook == v1alpha1.BeforeClusterUpgrade || hook == v1alpha1.BeforeControlPlaneUpgrade {
			c.judgeReason("the upgrade of "+c.name, meta.FindStatusCondition(c.object().Status.Conditions, v1alpha1.CAPIRolloutHeldCondition))
		}
	}
}

func (h *host) judgeWait() {
	if m := h.machine(); h.deleted.now && has(m, v1alpha1.PreDrainHookAnnotation) {
		h.judgeReason("Machine "+h.name, meta.FindStatusCondition(m.Status.Conditions, v1alpha1.CAPIDrainedCondition))
		if held := meta.FindStatusCondition(m.Status.Conditions, v1alpha1.CAPIRolloutHeldCondition); held != nil {
			if h.judgeReason("the held Machine "+h.name, held); !h.wasHeld {
				h.wasHeld = true
				h.counts[heldMachines]++
			}
		}
	}
	if h.spec.Action != v1alpha1.ActionWait || len(h.spec.Requests) == 0 || h.spec.ReturningSince != nil {
		return
	}
	if d := get[*v1alpha1.NodeDrain](&h.tables, v1alpha1.NodeDrainName(h.cluster.name, h.name)); d != nil {
		if wait := d.Status.WaitingFor; wait == nil {
			h.judgeReason("node "+h.name, nil)
		} else {
			h.judgeReason("node "+h.name, &metav1.Condition{Reason: wait.Reason, Message: wait.Message})
		}
	}
}

// saying is the reason that something has given for its wait in each round since some time.
type saying struct {
	reason string
	since  time.Time
	// round is the last in which it did.
	round int
}

func (c *cluster) judgeReason(who string, why *metav1.Condition) {
	var reason string
	if why != nil && why.Message != "" {
		reason = why.Reason
	}
	said := c.said[who]
	if said.reason != reason || said.round != c.rounds-1 {
		said = saying{reason: reason, since: time.Now()}
	}
	said.round = c.rounds
	c.said[who] = said
	switch {
	case time.Since(said.since) < patience:
	case reason == "":
		c.violate(Waits, "%s waits, and does not say why", who)
	case reasons[why.Reason] != nil && !c.falseSince[why.Reason].IsZero() && time.Since(c.falseSince[why.Reason]) > patience:
		c.violate(Waits, "%s waits for %s, which is over: %s", who, why.Reason, why.Message)
	case why.Reason == v1alpha1.MaxClustersReason && !c.waitedForSlot:
		c.waitedForSlot = true
		c.counts[slotWaits]++
	}
}
