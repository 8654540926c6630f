// Package notify tells a NodeMaintenance's receiver what has happened, as Standard Webhooks: at least
// once, in order and off the reconcile workers. Whoever writes a NodeMaintenance reaches through it only
// the hosts that drydock's flags allow, and only Secrets that are marked for this use.
package notify

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Type is what has happened.
type Type string

// The Types.
const (
	NodeDrained Type = "node.drained"
	NodeGaveUp  Type = "node.gave_up"
	Drained     Type = "maintenance.drained"
	// Cancelled is the end of a maintenance that was not drained, and Completed of one that was.
	Cancelled Type = "maintenance.cancelled"
	Completed Type = "maintenance.completed"
)

var allTypes = []Type{NodeDrained, NodeGaveUp, Drained, Cancelled, Completed}

// Event is one thing that a receiver is to be told.
type Event struct {
	ID      string      `json:"id"`
	Type    Type        `json:"type"`
	At      metav1.Time `json:"at"`
	Cluster string      `json:"cluster"`
	// Node is set for an event of one node, and Counts for one of the whole.
	Node   string  `json:"node,omitempty"`
	Counts *Counts `json:"counts,omitempty"`
}

// Counts are a maintenance's nodes by what has happened to them so far.
type Counts struct {
	Selected int `json:"selected"`
	Drained  int `json:"drained"`
	GaveUp   int `json:"gaveUp"`
}

// newID returns an id that no other event has, since each version of m stores an event once at most.
func newID(m *v1alpha1.NodeMaintenance, e Event) string {
	sum := sha256.Sum256(fmt.Appendln(nil, m.UID, m.ResourceVersion, e.Type, e.Node))
	return fmt.Sprintf("msg_%x", sum[:12])
}

type payload struct {
	Type      Type        `json:"type"`
	Timestamp metav1.Time `json:"timestamp"`
	Data      payloadData `json:"data"`
}

type payloadData struct {
	Namespace   string  `json:"namespace"`
	Maintenance string  `json:"maintenance"`
	Cluster     string  `json:"cluster"`
	Node        string  `json:"node,omitempty"`
	Counts      *Counts `json:"counts,omitempty"`
}

// body returns what is posted for an event. It is the same at every attempt.
func (e Event) body(t Target) ([]byte, error) {
	return json.Marshal(payload{Type: e.Type, Timestamp: e.At, Data: payloadData{
		Namespace: t.Maintenance.Namespace, Maintenance: t.Maintenance.Name, Cluster: e.Cluster, Node: e.Node, Counts: e.Counts,
	}})
}
