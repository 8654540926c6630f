package simulation

import (
	"slices"
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

const rescueAfter = 5 * time.Minute

// rescue is an operator's plan for a cluster that is stuck on a bad image: cancel its maintenances, and override it.
type rescue struct {
	image string
	at    time.Time
	// owed is whether drydock must find the way back by itself. It must if it had shown the failure before the image
	// was changed, and no maintenance has a node, which holds the cluster.
	owed bool
}

// showsFailure is false while a step runs: its result is not known then, and a later failure may be the next image's.
func (c *cluster) showsFailure() bool {
	if slices.ContainsFunc(c.hosts, func(h *host) bool { return h.deleted.now && h.drains.now }) {
		return false
	}
	report := get[*v1alpha1.ClusterMaintenance](&c.tables, c.name)
	return report != nil && c.leader != nil &&
		slices.ContainsFunc(report.Status.Checks, func(s v1alpha1.CheckStatus) bool { return s.Result == v1alpha1.CheckFailed })
}

func (c *cluster) stepRescues() {
	for _, r := range c.rescues {
		if c.rules.CheckEvery == 0 || !slices.ContainsFunc(c.hosts, func(h *host) bool { return h.image == r.image }) || !c.passed(r.at) {
			continue
		}
		if r.owed && !slices.ContainsFunc(c.hosts, func(h *host) bool {
			return len(h.claims) > 0 || h.image == r.image && has(h.machine(), state.GroupAnnotation)
		}) {
			continue
		}
		r.owed = false
		for _, j := range c.jobs {
			if j.cluster == c && j.isOpen() {
				j.stop(false)
			}
		}
		override(c.world, c, Event{For: 60})
	}
}
