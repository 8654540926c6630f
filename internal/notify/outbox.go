package notify

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Annotation holds the events that are owed to a NodeMaintenance's receiver, as JSON.
const Annotation = "drydock.dev/callbacks"

// version is the format of the annotation.
const version = 1

// Outbox is the events that have not been delivered, the oldest first.
type Outbox []Event

type storedOutbox struct {
	Version int `json:"version"`
	// For keeps a copied manifest from repeating the original's events.
	For  string `json:"for"`
	Owed Outbox `json:"owed"`
}

// validID keeps a hand-written annotation out of the request's headers.
var validID = regexp.MustCompile(`^msg_[0-9a-f]{24}$`)

// Read returns what is owed to a maintenance's receiver. What cannot be read is not owed.
func Read(m *v1alpha1.NodeMaintenance) Outbox {
	var s storedOutbox
	if m.Spec.Callback == nil || json.Unmarshal([]byte(m.Annotations[Annotation]), &s) != nil || s.Version != version || s.For != owner(m) {
		return nil
	}
	return slices.DeleteFunc(s.Owed, func(e Event) bool { return !validID.MatchString(e.ID) || !slices.Contains(allTypes, e.Type) })
}

// Add returns o with further events, which get their ids here, if the maintenance has a receiver.
func (o Outbox) Add(m *v1alpha1.NodeMaintenance, events ...Event) Outbox {
	if m.Spec.Callback == nil {
		return nil
	}
	for _, e := range events {
		e.ID = newID(m, e)
		o = append(o, e)
	}
	return o
}

// Write stores o in the maintenance's annotations, in at most limit bytes, and returns how many events
// that left out. The oldest events of single nodes go first, since the events of the whole sum them up.
func (o Outbox) Write(m *v1alpha1.NodeMaintenance, limit int) (dropped int, err error) {
	for kept := slices.Clone(o); len(kept) > 0; {
		value, err := json.Marshal(storedOutbox{Version: version, For: owner(m), Owed: kept})
		if err != nil {
			return 0, fmt.Errorf("encoding annotation %s: %w", Annotation, err)
		}
		size := len(Annotation) + len(value)
		if size <= limit {
			metav1.SetMetaDataAnnotation(&m.ObjectMeta, Annotation, string(value))
			return len(o) - len(kept), nil
		}
		for range max(1, len(kept)*(size-max(limit, 0))/size) {
			i := max(0, slices.IndexFunc(kept, func(e Event) bool { return e.Node != "" }))
			kept = slices.Delete(kept, i, i+1)
		}
	}
	delete(m.Annotations, Annotation)
	return len(o), nil
}

func owner(m *v1alpha1.NodeMaintenance) string { return m.Namespace + "/" + m.Name }
