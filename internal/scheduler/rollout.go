package scheduler

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// rollout is what is left to do for the cluster to be as its specs say.
type rollout struct {
	inventory.Versions
	// pending is whether anything is.
	pending bool
	// beforeUpgrade is whether that is an upgrade that has not taken the first step which drydock can hold.
	beforeUpgrade bool
}

func rolloutOf(inv *inventory.Inventory, last *state.Step) rollout {
	v := inv.Versions()
	v.Changes = v.Changes || inv.ControlPlaneUpgrading()
	r := rollout{
		Versions:      v,
		pending:       v.Pending || v.Remaining > 0 || inv.ControlPlaneRolling() || inv.RollingPool() != nil,
		beforeUpgrade: v.Pending && inv.ControlPlane != nil && inv.ControlPlane.Version == v.From,
	}
	if !inv.Objects.Cluster.Spec.Topology.IsDefined() {
		r.beforeUpgrade = v.Changes && (last == nil || len(last.Groups) == 0)
	}
	return r
}

// moves reports whether a rollout is taking a machine out of service now.
func moves(inv *inventory.Inventory, deletions []*deletion) bool {
	return inv.ControlPlaneUpgrading() || inv.RollingPool() != nil || slices.ContainsFunc(deletions, (*deletion).rollsOut)
}

// rollsOut reports whether a healthy Machine is leaving for a rollout. The repair of a failed one begins none.
func (d *deletion) rollsOut() bool { return d.facts.Rollout && d.leaving() && !d.facts.Unhealthy() }

// status returns how far the rollout has come, or nil. stalled is whether it is held by more than its own steps.
func (r rollout) status(last *v1alpha1.RolloutStatus, moves, stalled bool, heldFor time.Duration, s *scope, c *clock) *v1alpha1.RolloutStatus {
	switch {
	case !s.isObserved():
		return last.DeepCopy()
	case !r.pending:
		return nil
	}
	next := &v1alpha1.RolloutStatus{FromVersion: text.Clip(r.From, 256), Total: r.Remaining}
	if last != nil {
		*next = *last.DeepCopy()
		next.Total = max(last.Total, last.Replaced+r.Remaining)
	}
	if next.ToVersion = text.Clip(r.Target, 256); next.StartedAt == nil && moves {
		next.StartedAt = new(c.stamp())
	}
	if next.StartedAt == nil {
		next.Total = r.Remaining
		return next
	}
	replaced := next.Total - r.Remaining
	switch {
	case stalled || replaced == 0:
		next.EstimatedEnd = nil
	case replaced != next.Replaced || next.EstimatedEnd == nil:
		each := (c.now.Sub(next.StartedAt.Time) - heldFor) / time.Duration(replaced)
		next.EstimatedEnd = new(metav1.NewTime(c.now.Add(max(each, time.Second) * time.Duration(r.Remaining))).Rfc3339Copy())
	}
	next.Replaced = replaced
	return next
}
