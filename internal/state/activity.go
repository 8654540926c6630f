package state

import (
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// IsActive reports whether a maintenance wants its nodes out of service now, and so holds upgrades and rollouts.
func IsActive(m *v1alpha1.NodeMaintenance, now time.Time) bool {
	if !m.IsActive() || !m.Spec.IsUnattended() {
		return m.IsActive()
	}
	if r, ok := ReadRecord(m); ok {
		return r.EndedAt == nil && !r.Suspended
	}
	if lostRecord(m) {
		return m.Status.Phase != v1alpha1.MaintenanceScheduled
	}
	// Whether a window is open is for the policies to say, so that start is known only from the record.
	s := &m.Spec.Schedule
	return !endedUnrecorded(m, now) && s.Windows != v1alpha1.WindowsRespect && (s.From == nil || !now.Before(s.From.Time))
}

// IsOpen reports whether a maintenance is active, or may become so without being edited.
func IsOpen(m *v1alpha1.NodeMaintenance, now time.Time) bool {
	if !m.IsActive() || !m.Spec.IsUnattended() {
		return m.IsActive()
	}
	if r, ok := ReadRecord(m); ok {
		return r.EndedAt == nil
	}
	return lostRecord(m) || !endedUnrecorded(m, now)
}

// lostRecord reports whether a maintenance without a record is under way, as after kubectl replace. It may have a
// node switched off, and keeps that until the record has been rebuilt.
func lostRecord(m *v1alpha1.NodeMaintenance) bool {
	return m.Status.StartedAt != nil && m.Status.EndedAt == nil
}

// endedUnrecorded reports whether a maintenance was missed, or has ended and then lost its record.
func endedUnrecorded(m *v1alpha1.NodeMaintenance, now time.Time) bool {
	return m.Spec.Schedule.IsOver(now) || m.Status.EndedAt != nil && m.Status.ObservedGeneration == m.Generation
}
