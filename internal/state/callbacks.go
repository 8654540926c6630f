package state

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// CallbacksAnnotation holds the events that are owed to a NodeMaintenance's receiver, as JSON.
const CallbacksAnnotation = "drydock.dev/callbacks"

// outboxVersion is the format of the annotation.
const outboxVersion = 1

// CallbackType is what a callback tells of.
type CallbackType string

// The CallbackTypes.
const (
	CallbackNodeDrained CallbackType = "node.drained"
	CallbackNodeGaveUp  CallbackType = "node.gave_up"
	CallbackDrained     CallbackType = "maintenance.drained"
	// CallbackCancelled is the end of a maintenance that was not drained, and CallbackCompleted of one that was.
	CallbackCancelled CallbackType = "maintenance.cancelled"
	CallbackCompleted CallbackType = "maintenance.completed"
)

var callbackTypes = []CallbackType{CallbackNodeDrained, CallbackNodeGaveUp, CallbackDrained, CallbackCancelled, CallbackCompleted}

// CallbackEvent is one thing that a receiver is to be told.
type CallbackEvent struct {
	ID      string       `json:"id"`
	Type    CallbackType `json:"type"`
	At      metav1.Time  `json:"at"`
	Cluster string       `json:"cluster"`
	// Node is set for an event of one node, and Counts for one of the whole.
	Node   string          `json:"node,omitempty"`
	Counts *CallbackCounts `json:"counts,omitempty"`
	// CallbackDetail is set for the events of a policy's callback.
	CallbackDetail `json:",inline"`
}

// CallbackCounts are a maintenance's nodes by what has happened to them so far.
type CallbackCounts struct {
	Selected int `json:"selected"`
	Drained  int `json:"drained"`
	GaveUp   int `json:"gaveUp"`
}

// Outbox is the events that have not been delivered, the oldest first.
type Outbox []CallbackEvent

type storedOutbox struct {
	Version int `json:"version"`
	// For keeps a copied manifest from repeating the original's events.
	For  string `json:"for"`
	Owed Outbox `json:"owed"`
}

// validCallbackID keeps a hand-written annotation out of the request's headers.
var validCallbackID = regexp.MustCompile(`^msg_[0-9a-f]{24}$`)

// ReadOutbox returns what is owed to a maintenance's receiver. What cannot be read is not owed.
func ReadOutbox(m *v1alpha1.NodeMaintenance) Outbox {
	var s storedOutbox
	if m.Spec.Callback == nil || json.Unmarshal([]byte(m.Annotations[CallbacksAnnotation]), &s) != nil || s.Version != outboxVersion || s.For != outboxOwner(m) {
		return nil
	}
	return slices.DeleteFunc(s.Owed, func(e CallbackEvent) bool {
		return !validCallbackID.MatchString(e.ID) || !slices.Contains(callbackTypes, e.Type)
	})
}

// Add returns o with further events, which get their ids here, if the maintenance has a receiver.
func (o Outbox) Add(m *v1alpha1.NodeMaintenance, events ...CallbackEvent) Outbox {
	if m.Spec.Callback == nil {
		return nil
	}
	for _, e := range events {
		e.ID = newCallbackID(m, e)
		o = append(o, e)
	}
	return o
}

// Without returns a copy of o that has none of the given events.
func (o Outbox) Without(events Outbox) Outbox {
	ids := sets.New[string]()
	for _, e := range events {
		ids.Insert(e.ID)
	}
	return slices.DeleteFunc(slices.Clone(o), func(e CallbackEvent) bool { return ids.Has(e.ID) })
}

// newCallbackID returns an id that no other event has, since each version of m stores an event once at most.
func newCallbackID(m *v1alpha1.NodeMaintenance, e CallbackEvent) string {
	sum := sha256.Sum256(fmt.Appendln(nil, m.UID, m.ResourceVersion, e.Type, e.Node))
	return fmt.Sprintf("msg_%x", sum[:12])
}

// Write stores o in the maintenance's annotations, in at most limit bytes, and returns how many events
// that left out. The oldest events of single nodes go first, since the events of the whole sum them up.
func (o Outbox) Write(m *v1alpha1.NodeMaintenance, limit int) (dropped int, err error) {
	for kept := slices.Clone(o); len(kept) > 0; {
		value, err := json.Marshal(storedOutbox{Version: outboxVersion, For: outboxOwner(m), Owed: kept})
		if err != nil {
			return 0, fmt.Errorf("encoding annotation %s: %w", CallbacksAnnotation, err)
		}
		size := len(CallbacksAnnotation) + len(value)
		if size <= limit {
			metav1.SetMetaDataAnnotation(&m.ObjectMeta, CallbacksAnnotation, string(value))
			return len(o) - len(kept), nil
		}
		for range max(1, len(kept)*(size-max(limit, 0))/size) {
			i := max(0, slices.IndexFunc(kept, func(e CallbackEvent) bool { return e.Node != "" }))
			kept = slices.Delete(kept, i, i+1)
		}
	}
	delete(m.Annotations, CallbacksAnnotation)
	return len(o), nil
}

func outboxOwner(m *v1alpha1.NodeMaintenance) string { return m.Namespace + "/" + m.Name }
