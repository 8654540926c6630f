// Package budget decides whose turn it is. Every rule, from a policy's budget to the one control-plane
// node, is a Limit with holders; a request goes ahead when all of its limits have room.
package budget

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Kind is what a Limit counts.
type Kind int

// The Kinds.
const (
	Draining Kind = iota
	Unavailable
	// ControlPlane admits a node only while nothing else has its one slot, even if the node has it too.
	ControlPlane
)

// Reason returns the reason of a wait for a limit of this kind.
func (k Kind) Reason() string {
	return [...]string{Draining: v1alpha1.MaxDrainingReason, Unavailable: v1alpha1.MaxUnavailableReason, ControlPlane: v1alpha1.ControlPlaneReason}[k]
}

// Limit is a number of slots and who has them.
type Limit struct {
	Kind Kind
	// Message says what waits for the limit. It does not change as slots are taken.
	Message string

	slots int
	// holders maps each holder to when it queued, which is zero if it did not.
	holders map[string]time.Time
	// extra is the slots that holders take beyond one each.
	extra int
}

// newLimit returns a limit of so many slots, or that percentage of size, rounded up. A value that cannot
// be read allows nothing.
func newLimit(kind Kind, message string, value intstr.IntOrString, size int) *Limit {
	slots, err := intstr.GetScaledValueFromIntOrPercent(&value, size, true)
	if err != nil {
		slots = 0
	}
	return &Limit{Kind: kind, Message: message, slots: slots, holders: map[string]time.Time{}}
}

// OneAtATime returns a limit of the kind ControlPlane.
func OneAtATime(message string) *Limit {
	return newLimit(ControlPlane, message, intstr.FromInt32(1), 0)
}

// Take takes a slot, whether or not there is one.
func (l *Limit) Take(holder string, queuedAt time.Time) { l.holders[holder] = queuedAt }

// Holders returns those that hold slots, sorted.
func (l *Limit) Holders() []string { return slices.Sorted(maps.Keys(l.holders)) }

func (l *Limit) admits(node string) bool {
	taken := len(l.holders) + l.extra
	if _, holds := l.holders[node]; holds {
		// A node that is counted already makes nothing worse.
		return l.Kind != ControlPlane || taken == 1
	}
	return taken < l.slots
}

// Request is a node that wants to go out of service.
type Request struct {
	Node     string
	QueuedAt time.Time
	Limits   []*Limit
}

// Queue admits requests, which must come in their order of arrival. The zero value is ready for use.
type Queue struct{ reserved bool }

// Admit takes the request's slots and returns nil, or returns the limit that refuses it.
//
// A refused request does not hold up later ones that need other limits. That could starve it, if they
// took turns filling its limits; so the first request that has been overtaken keeps its free slots.
func (q *Queue) Admit(c Request) *Limit {
	var refusal *Limit
	overtaken := false
	for _, l := range c.Limits {
		if l.admits(c.Node) {
			continue
		}
		// Slots under other limits come free only when a person acts, which is too long to keep any for.
		if l.Kind != Draining {
			return l
		}
		if refusal == nil {
			refusal = l
		}
		overtaken = overtaken || !q.reserved && l.heldByLaterThan(c.QueuedAt)
	}
	if refusal != nil && !overtaken {
		return refusal
	}
	q.reserved = q.reserved || overtaken
	for _, l := range c.Limits {
		if l.admits(c.Node) {
			l.Take(c.Node, c.QueuedAt)
		}
	}
	return refusal
}

func (l *Limit) heldByLaterThan(t time.Time) bool {
	for _, queuedAt := range l.holders {
		if queuedAt.After(t) {
			return true
		}
	}
	return false
}
