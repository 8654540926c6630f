// Package notify tells a NodeMaintenance's receiver what has happened, as Standard Webhooks: at least
// once, in order and off the reconcile workers. Whoever writes a NodeMaintenance reaches through it only
// the hosts that drydock's flags allow, and only Secrets that are marked for this use.
package notify

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/internal/state"
)

type payload struct {
	Type      state.CallbackType `json:"type"`
	Timestamp metav1.Time        `json:"timestamp"`
	Data      payloadData        `json:"data"`
}

type payloadData struct {
	Namespace   string                `json:"namespace"`
	Maintenance string                `json:"maintenance"`
	Cluster     string                `json:"cluster"`
	Node        string                `json:"node,omitempty"`
	Counts      *state.CallbackCounts `json:"counts,omitempty"`
}

// encode returns what is posted for an event. It is the same at every attempt.
func encode(t Target, e state.CallbackEvent) ([]byte, error) {
	return json.Marshal(payload{Type: e.Type, Timestamp: e.At, Data: payloadData{
		Namespace: t.Maintenance.Namespace, Maintenance: t.Maintenance.Name, Cluster: e.Cluster, Node: e.Node, Counts: e.Counts,
	}})
}
