package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/budget"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// maxActive is how many of other tools' maintenances the status lists.
const maxActive = 100

// maintenance is an active NodeMaintenance, or one that has begun and is suspended. That one has no requests.
type maintenance struct {
	*v1alpha1.NodeMaintenance
	record    state.Record
	recorded  bool
	suspended bool
	// stopped, if set, is why no further drain begins for now. over is set once its schedule has ended.
	stopped, over *v1alpha1.Wait
	// overridden is whether its holds are lifted.
	overridden bool
	// replacer is set if it replaces its nodes.
	replacer
}

func activeMaintenances(all []v1alpha1.NodeMaintenance, s *scope) []*maintenance {
	var active []*maintenance
	for i := range all {
		if !s.managed || !all[i].IsActive() {
			continue
		}
		m := &maintenance{NodeMaintenance: &all[i], suspended: !state.IsActive(&all[i], s.now)}
		if m.record, m.recorded = state.ReadRecord(m.NodeMaintenance); !m.suspended || m.record.Suspended {
			active = append(active, m)
		}
	}
	slices.SortFunc(active, func(a, b *maintenance) int { return strings.Compare(a.Name, b.Name) })
	return active
}

// requestNodes puts each maintenance's requests on its nodes, and lists the maintenances for the status.
func requestNodes(nodes nodeSet, maintenances []*maintenance, s *scope, c *clock) []v1alpha1.ActiveMaintenance {
	// Where a NodeDrain is full, those that are on it stay: one of them may have the node switched off.
	wanted, taken := make([][]string, len(maintenances)), map[string]int{}
	for i, m := range maintenances {
		// It has been suspended from a view that lacked the grant, and will resume when it sees that.
		if m.suspended = m.suspended && !m.hasNodeOut(nodes); !m.suspended {
			wanted[i] = m.wanted(nodes)
		}
		for _, name := range wanted[i] {
			if n := nodes[name]; n != nil && m.had(n) {
				taken[name]++
			}
		}
	}
	var active []v1alpha1.ActiveMaintenance
	for i, m := range maintenances {
		options := s.rules.DrainOptions(m.Spec.Drain)
		for position, name := range wanted[i] {
			switch n := nodes[name]; {
			case n == nil || m.hasLost(n):
			case m.had(n):
				m.request(n, position, options, c)
			case taken[name] < v1alpha1.MaxMaintenancesPerNode:
				taken[name]++
				m.request(n, position, options, c)
			}
		}
		if !m.suspended {
			active = append(active, v1alpha1.ActiveMaintenance{Source: v1alpha1.OwnSource, Name: m.Name, Nodes: count(wanted[i]), Reason: text.Clip(m.Spec.Reason, 1024)})
		}
	}
	return active
}

// had reports whether the node's NodeDrain has the maintenance's request.
func (m *maintenance) had(n *node) bool {
	return n.previous().Request(v1alpha1.RequestNodeMaintenance, m.Name) != nil
}

// hasNodeOut reports whether the maintenance has been granted a node that it still wants.
func (m *maintenance) hasNodeOut(nodes nodeSet) bool {
	return slices.ContainsFunc(m.record.Wanted(), func(name string) bool {
		n := nodes[name]
		if n == nil {
			return false
		}
		r := n.previous().Request(v1alpha1.RequestNodeMaintenance, m.Name)
		return r != nil && r.Action != v1alpha1.ActionWait
	})
}

// wanted returns the maintenance's nodes, in order. One whose record is missing keeps what it has.
func (m *maintenance) wanted(nodes nodeSet) []string {
	if m.recorded {
		return m.record.Wanted()
	}
	var names []string
	for name, n := range nodes {
		if m.had(n) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (m *maintenance) request(n *node, position int, options v1alpha1.DrainOptions, c *clock) {
	spec := n.lastRequest(v1alpha1.RequestNodeMaintenance, m.Name)
	isNew := spec.QueuedAt.IsZero()
	// A cloud controller may delete the Node of a machine that is switched off. It is still out.
	if !n.Exists() && spec.Action == v1alpha1.ActionWait && (isNew || n.facts.Health == lifecycle.Gone) {
		return
	}
	// A request from before the record is one of an earlier activation.
	if isNew || m.recorded && spec.QueuedAt.Before(&m.record.StartedAt) {
		spec.StartedAt, spec.ReplacingSince, spec.QueuedAt = nil, nil, m.record.StartedAt
		if m.Spec.NewNodes == v1alpha1.NewNodesInclude && c.now.After(spec.QueuedAt.Time) {
			spec.QueuedAt = c.stamp()
		}
	}
	if spec.Drain = options; !m.replaces() {
		spec.ReplacingSince = nil
	} else if options.OnTimeout == v1alpha1.TimeoutGiveUp && deletedToReplace(n.Machine) != nil {
		// The node cannot be given back any more, so its drain must not stop.
		spec.Drain.OnTimeout = v1alpha1.TimeoutWait
	}
	n.add(m, spec, v1alpha1.Action(m.Spec.Stage), c).position = position
}

// notePlanned notes on each node the Idle and Scheduled maintenances that would take it.
func notePlanned(nodes nodeSet, all []v1alpha1.NodeMaintenance) {
	for i := range all {
		m := &all[i]
		idle := m.IsDryRun()
		if !idle && (!m.IsActive() || m.Status.Phase != v1alpha1.MaintenanceScheduled) {
			continue
		}
		for _, n := range plannedBy(m, nodes) {
			n.planned, n.plannedBy = n.planned || idle, append(n.plannedBy, hold.Name(v1alpha1.OwnSource, m.Name))
			if plan := m.Status.Plan; m.Spec.Stage == v1alpha1.StageDrain && plan != nil && plan.StartsAt != nil &&
				(n.scheduledBy == "" || cmp.Or(plan.StartsAt.Compare(n.scheduledAt), cmp.Compare(m.Name, n.scheduledBy)) < 0) {
				n.scheduledAt, n.scheduledBy = plan.StartsAt.Time, m.Name
			}
		}
	}
}

func plannedBy(m *v1alpha1.NodeMaintenance, nodes nodeSet) []*node {
	names := m.Spec.NodeNames
	var planned []*node
	switch record, recorded := state.ReadRecord(m); {
	case recorded && m.IsActive():
		names = record.Wanted()
	case m.Spec.Count > 0:
		// The choice is the dry run's.
		names = nil
		for _, n := range m.Status.Nodes {
			names = append(names, n.Name)
		}
	case m.Spec.NodeSelector != nil:
		selector, err := m.Spec.NodeSelector.Selector()
		for _, n := range nodes {
			if err == nil && n.Exists() && selector.Matches(labels.Set(n.Object.Labels)) {
				planned = append(planned, n)
			}
		}
	}
	for _, name := range names {
		if n := nodes[name]; n != nil {
			planned = append(planned, n)
		}
	}
	return planned
}

// stopMaintenances keeps maintenances from starting nodes outside their schedules and, unless they are overridden,
// in a freeze and beside a rollout that cannot be held.
func stopMaintenances(maintenances []*maintenance, inv *inventory.Inventory, nodes nodeSet, deletions []*deletion, s *scope, c *clock) {
	if len(maintenances) == 0 {
		return
	}
	var reason, why string
	if freeze, until := s.rules.Calendars().Freeze(c.now); freeze != "" {
		reason, why = v1alpha1.FreezeReason, freeze+" until "+text.Time(until)
	} else if rolling := unheldRollout(inv, nodes, deletions); rolling != "" {
		reason, why = v1alpha1.UpgradeRunningReason, rolling
	}
	for _, m := range maintenances {
		if m.overridden = c.overridden(m); reason != "" && !m.overridden {
			m.stopped = m.overridable(reason, why)
		} else {
			m.stopped = s.rules.Unscheduled(m.NodeMaintenance, c.now)
		}
		schedule := &m.Spec.Schedule
		if schedule.From != nil {
			c.wakeAt(schedule.From.Time)
		}
		if schedule.Until != nil && c.passed(schedule.Until.Time) {
			m.over = kube.Wait(v1alpha1.MissedReason, "schedule.until has passed")
		}
	}
	prepareReplacements(maintenances, inv, nodes, s, c)
}

func (m *maintenance) overridable(reason, why string) *v1alpha1.Wait {
	return kube.Wait(reason, fmt.Sprintf("%s; %s on NodeMaintenance %s overrides that", why, v1alpha1.SkipHoldUntilAnnotation, m.Name))
}

func (*maintenance) rank(*node) int { return rankOrdinary }

func (m *maintenance) askedAt() time.Time { return m.record.StartedAt.Time }

func (m *maintenance) obstacle(r *request) *v1alpha1.Wait {
	if r.node.leaving() && r.spec().Action == v1alpha1.ActionWait {
		return kube.Wait(v1alpha1.MachineDeletingReason, fmt.Sprintf("Machine %s is being drained for its deletion, so the node will not come back", r.node.Machine.Name))
	}
	if r.hasTurn() {
		return m.turnObstacle(r)
	}
	return m.startObstacle(r)
}

// startObstacle returns what keeps the work on a node from beginning, or nil.
func (m *maintenance) startObstacle(r *request) *v1alpha1.Wait {
	switch {
	case m.over != nil, m.stopped != nil:
		return cmp.Or(m.over, m.stopped)
	case r.node.facts.UpdatingInPlace && r.wants == v1alpha1.ActionDrain && !m.overridden:
		// Drained would invite a power-off in the middle of the update.
		return m.overridable(v1alpha1.UpgradeRunningReason, fmt.Sprintf("Machine %s is being updated in place", r.node.Machine.Name))
	case m.replaces():
		return m.replaceObstacle(r.node)
	default:
		return nil
	}
}

func (*maintenance) exemption(*node) v1alpha1.Exemption { return "" }

func (m *maintenance) limits(r *request, all *limits) []*budget.Limit {
	applying := m.sharedLimits(r, all)
	if !m.replaces() {
		return applying
	}
	if m.needsTurn(r) && m.turns != nil {
		applying = append(applying, m.sharedLimits(r, m.turns)...)
	}
	return slices.Insert(applying, 0, m.underWay)
}

// sharedLimits returns the limits that a request must pass whatever ends its maintenance.
func (m *maintenance) sharedLimits(r *request, all *limits) []*budget.Limit {
	var applying []*budget.Limit
	if r.node.ControlPlane {
		applying = append(applying, all.controlPlaneWhole)
	}
	own := all.maintenances[m]
	if own.maxUnavailable != nil {
		applying = append(applying, own.maxUnavailable)
	}
	if r.wants != v1alpha1.ActionDrain {
		return applying
	}
	if own.maxDraining != nil {
		applying = append(applying, own.maxDraining)
	}
	return append(applying, all.policies[r.node.Name]...)
}

func count[T any](items []T) int32 {
	return int32(len(items)) // No list of objects is that long.
}
