package scheduler

import (
	"slices"
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/text"
	"github.com/capi-drydock/drydock/internal/workload/sources"
)

// noteForeign notes other tools' maintenances on their nodes, and lists the active ones for the status. While
// the cluster is not observed, the last list stands.
func noteForeign(nodes nodeSet, seen sources.Snapshot, previous v1alpha1.ClusterMaintenanceStatus, s *scope, c *clock) []v1alpha1.ActiveMaintenance {
	if !s.isObserved() {
		return foreignOf(previous.Active)
	}
	ignoring := s.rules
	if !s.enforced {
		ignoring = s.policies
	}
	var active []v1alpha1.ActiveMaintenance
	for _, problem := range seen.Problems {
		if !ignoring.Ignores(problem.Source) {
			active = append(active, v1alpha1.ActiveMaintenance{Source: problem.Source, Reason: text.Clip(problem.Message, 1024)})
		}
	}
	for _, r := range seen.Requests {
		if ignoring.Ignores(r.Source) || isLeftover(r, nodes[r.Name], previous, c) {
			continue
		}
		entry := v1alpha1.ActiveMaintenance{Source: r.Source, Name: r.Name, Nodes: count(r.Nodes), Reason: text.Clip(r.Reason, 1024)}
		if r.State != sources.Planned {
			active = append(active, entry)
		}
		for _, name := range r.Nodes {
			switch n := nodes[name]; {
			case n == nil:
			case r.State == sources.Planned:
				n.plannedBy = append(n.plannedBy, hold.Name(r.Source, r.Name))
			default:
				n.foreign, n.facts.Foreign = append(n.foreign, entry), max(n.facts.Foreign, foreignState(r.State, n))
			}
		}
	}
	return active[:min(len(active), maxActive)]
}

// How long a Node condition counts on a node that takes pods. Some work needs no cordon, but a node that is
// drained does not stay so without one.
const (
	drainedLifetime    = time.Hour
	inProgressLifetime = 24 * time.Hour
)

// isLeftover reports whether a request is a Node condition that its tool has forgotten to take back: it is old,
// and the node has been in service since. Nothing else would ever remove it.
func isLeftover(r sources.Request, n *node, previous v1alpha1.ClusterMaintenanceStatus, c *clock) bool {
	if r.Since.IsZero() || n == nil || !n.Exists() {
		return false
	}
	expiry := r.Since.Add(inProgressLifetime)
	if r.State == sources.Drained {
		expiry = r.Since.Add(drainedLifetime)
	}
	switch marks := n.facts.Marks; {
	case !c.passed(expiry), inventory.DownSinceBefore(n.Object, expiry):
		return false
	case !n.Object.Spec.Unschedulable:
		return true
	default:
		// drydock's own work does not bring a leftover back to life, which would keep the node cordoned for good.
		// Nor does it end a request that was live when that work began.
		isOurs := marks.Action != "" && marks.Cordon || n.Machine != nil && n.Machine.Deleting() && (marks.Action != "" || !lifecycle.HooksOf(n.Machine.Machine).PreDrain)
		return isOurs && !slices.ContainsFunc(previous.Active, func(a v1alpha1.ActiveMaintenance) bool { return a.Source == r.Source && a.Name == r.Name })
	}
}

func foreignState(s sources.State, n *node) lifecycle.ForeignState {
	switch {
	case s == sources.Drained:
		return lifecycle.ForeignDrained
	case n.Exists() && n.Object.Spec.Unschedulable:
		return lifecycle.ForeignCordoned
	default:
		return lifecycle.ForeignActive
	}
}

func foreignOf(active []v1alpha1.ActiveMaintenance) []v1alpha1.ActiveMaintenance {
	return slices.DeleteFunc(slices.Clone(active), func(a v1alpha1.ActiveMaintenance) bool { return a.Source == v1alpha1.OwnSource })
}

func names(maintenances []v1alpha1.ActiveMaintenance) []string {
	var all []string
	for _, m := range maintenances {
		all = append(all, hold.Name(m.Source, m.Name))
	}
	return all
}
