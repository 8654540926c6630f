package state

import (
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// IsActive reports whether a maintenance wants its nodes out of service now, and so holds upgrades and rollouts.
func IsActive(m *v1alpha1.NodeMaintenance, now time.Time) bool {
	from := m.Spec.Schedule.From
	return m.IsActive() && (from == nil || !now.Before(from.Time))
}
