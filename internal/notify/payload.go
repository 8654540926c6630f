// Package notify tells the receiver of a NodeMaintenance or MaintenancePolicy what has happened, as Standard Webhooks:
// at least once, in order and off the reconcile workers. Whoever writes such an object reaches through it only
// the hosts that drydock's flags allow, and only Secrets that are marked for this use.
package notify

import (
	"cmp"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/internal/state"
)

type payload struct {
	Type      state.CallbackType `json:"type"`
	Timestamp metav1.Time        `json:"timestamp"`
	// Text is what Slack and the chats that imitate it show.
	Text string      `json:"text"`
	Data payloadData `json:"data"`
}

type payloadData struct {
	Namespace            string                `json:"namespace"`
	Maintenance          string                `json:"maintenance,omitempty"`
	Policy               string                `json:"policy,omitempty"`
	Cluster              string                `json:"cluster"`
	Node                 string                `json:"node,omitempty"`
	Counts               *state.CallbackCounts `json:"counts,omitempty"`
	state.CallbackDetail `json:",inline"`
}

// encode returns what is posted for an event. It is the same at every attempt.
func encode(t Target, e state.CallbackEvent) ([]byte, error) {
	data := payloadData{
		Namespace: cmp.Or(t.Maintenance, t.Cluster).Namespace, Maintenance: t.Maintenance.Name, Policy: t.Policy.Name,
		Cluster: e.Cluster, Node: e.Node, Counts: e.Counts, CallbackDetail: e.CallbackDetail,
	}
	if t.Policy.Namespace != t.Cluster.Namespace {
		data.Policy = t.Policy.String()
	}
	return json.Marshal(payload{Type: e.Type, Timestamp: e.At, Text: chatText(e.Type, data), Data: data})
}
