// Package budget decides whose turn it is. Every rule, from a policy's budget to the one control-plane
// node, is a Limit with holders; a claim goes ahead when all of its limits have room.
package budget

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Limit is a number of places and who holds them.
type Limit struct {
	// Reason and Message say what waits for the limit. They do not change as places are taken.
	Reason, Message string

	places int
	// exclusive refuses a node that holds a place itself, if another does too.
	exclusive bool
	// holders maps each holder to when it queued, which is zero if it did not.
	holders map[string]time.Time
	// extra is the places that holders take beyond one each.
	extra int
}

// NewLimit returns a limit of so many places, or that percentage of size, rounded up. A value that cannot
// be read allows nothing.
func NewLimit(reason, message string, value intstr.IntOrString, size int) *Limit {
	places, err := intstr.GetScaledValueFromIntOrPercent(&value, size, true)
	if err != nil {
		places = 0
	}
	return &Limit{Reason: reason, Message: message, places: places, holders: map[string]time.Time{}}
}

// NewExclusive returns a limit that admits a node only while nothing else holds it.
func NewExclusive(reason, message string) *Limit {
	return &Limit{Reason: reason, Message: message, places: 1, exclusive: true, holders: map[string]time.Time{}}
}

// Hold takes a place, whether or not there is one.
func (l *Limit) Hold(holder string, queuedAt time.Time) { l.holders[holder] = queuedAt }

// Holders returns those that hold places, sorted.
func (l *Limit) Holders() []string { return slices.Sorted(maps.Keys(l.holders)) }

func (l *Limit) admits(node string) bool {
	taken := len(l.holders) + l.extra
	if _, holds := l.holders[node]; holds {
		// A node that is counted already makes nothing worse.
		return !l.exclusive || taken == 1
	}
	return taken < l.places
}

// Claim is a node that wants to go out of service.
type Claim struct {
	Node     string
	QueuedAt time.Time
	Limits   []*Limit
}

// Queue admits claims, which must come in their order of arrival. The zero value is ready for use.
type Queue struct{ reserved bool }

// Admit takes the claim's places and returns nil, or returns the limit that refuses it.
//
// A refused claim does not hold up later ones that need other limits. That could starve it, if they
// took turns filling its limits; so the first claim that has been overtaken keeps its free places.
func (q *Queue) Admit(c Claim) *Limit {
	var refusal *Limit
	overtaken := false
	for _, l := range c.Limits {
		if l.admits(c.Node) {
			continue
		}
		// Places under other limits come free only when a person acts, which is too long to keep any for.
		if l.Reason != v1alpha1.MaxDrainingReason {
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
			l.Hold(c.Node, c.QueuedAt)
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
