package state

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// PolicyCallbacksAnnotation on a ClusterMaintenance holds what the receivers of the cluster's policies have been told
// and are owed, as JSON.
const PolicyCallbacksAnnotation = "drydock.dev/policy-callbacks"

const (
	policyCallbacksVersion = 1
	// maxOwed is how many events one receiver is owed of one cluster.
	maxOwed = 50
	// maxOwedBytes is for all receivers together. It leaves room for 100 of them and 200 topics within the 256 KiB of
	// an object's annotations.
	maxOwedBytes = 96 << 10
)

// The CallbackTypes of a policy's callback.
const (
	CallbackRolloutStarted   CallbackType = "rollout.started"
	CallbackRolloutHeld      CallbackType = "rollout.held"
	CallbackRolloutCompleted CallbackType = "rollout.completed"
	CallbackCheckFailed      CallbackType = "check.failed"
	CallbackDrainBlocked     CallbackType = "drain.blocked"
)

var policyCallbackTypes = []CallbackType{CallbackRolloutStarted, CallbackRolloutHeld, CallbackRolloutCompleted, CallbackCheckFailed, CallbackDrainBlocked}

// CallbackDetail is what an event of a policy's callback says.
type CallbackDetail struct {
	FromVersion string `json:"fromVersion,omitempty"`
	ToVersion   string `json:"toVersion,omitempty"`
	// Reason is that of a hold, or the cause of a blocker.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Check is a check of the policy CheckPolicy.
	Check       string         `json:"check,omitempty"`
	CheckPolicy string         `json:"checkPolicy,omitempty"`
	Totals      *RolloutTotals `json:"totals,omitempty"`
}

// RolloutTotals are what a rollout has done.
type RolloutTotals struct {
	Nodes      int32 `json:"nodes"`
	Evictions  int32 `json:"evictions"`
	ForcedPods int32 `json:"forcedPods"`
}

// Topic is a hold, a failing check or a blocked drain. It is told once for as long as it lasts.
type Topic struct {
	Type        CallbackType `json:"type"`
	Reason      string       `json:"reason,omitempty"`
	Check       string       `json:"check,omitempty"`
	CheckPolicy string       `json:"checkPolicy,omitempty"`
	Node        string       `json:"node,omitempty"`
}

// Topic returns what an event is about.
func (e CallbackEvent) Topic() Topic {
	return Topic{Type: e.Type, Reason: e.Reason, Check: e.Check, CheckPolicy: e.CheckPolicy, Node: e.Node}
}

// PolicyCallbacks is how the callbacks of one cluster's policies stand.
type PolicyCallbacks struct {
	Receivers []Receiver `json:"receivers"`
	// Rollout is the last one whose start has been seen.
	Rollout ToldRollout `json:"rollout,omitzero"`
	// Told are the topics that have been told and are not over.
	Told []Topic `json:"told,omitempty"`
}

// ToldRollout is a rollout of the history.
type ToldRollout struct {
	StartedAt metav1.Time `json:"startedAt"`
	Ended     bool        `json:"ended,omitempty"`
}

// Receiver is one policy's callback.
type Receiver struct {
	// Policy is named as in the ClusterMaintenance's status.
	Policy string `json:"policy"`
	// Since is from when on it hears of the cluster.
	Since metav1.Time `json:"since"`
	Owed  Outbox      `json:"owed,omitempty"`
	// Failure is the reason for which the last attempt at Owed failed. The message would show a fleet's host to a tenant.
	Failure string `json:"failure,omitempty"`
}

type storedPolicyCallbacks struct {
	Version int `json:"version"`
	// For keeps a copied manifest from repeating the original's events.
	For             string `json:"for"`
	PolicyCallbacks `json:",inline"`
}

// ReadPolicyCallbacks returns what is stored. What cannot be read is not owed.
func ReadPolicyCallbacks(c *v1alpha1.ClusterMaintenance) PolicyCallbacks {
	var s storedPolicyCallbacks
	value, ok := c.Annotations[PolicyCallbacksAnnotation]
	if !ok || json.Unmarshal([]byte(value), &s) != nil || s.Version != policyCallbacksVersion || s.For != c.Namespace+"/"+c.Name {
		return PolicyCallbacks{}
	}
	for i := range s.Receivers {
		s.Receivers[i].Owed = slices.DeleteFunc(s.Receivers[i].Owed, func(e CallbackEvent) bool {
			return !validCallbackID.MatchString(e.ID) || !slices.Contains(policyCallbackTypes, e.Type) || e.Cluster != c.Name
		})
	}
	return s.PolicyCallbacks
}

// Add makes an event owed to each receiver that was there when it happened. Its ids are unique, since each version
// of c stores an event once at most.
func (p *PolicyCallbacks) Add(c *v1alpha1.ClusterMaintenance, e CallbackEvent) {
	e.Cluster = c.Name
	for i := range p.Receivers {
		if r := &p.Receivers[i]; !e.At.Before(&r.Since) {
			sum := sha256.Sum256(fmt.Appendln(nil, c.UID, c.ResourceVersion, r.Policy, e.Topic(), e.At.Unix()))
			e.ID = fmt.Sprintf("msg_%x", sum[:12])
			r.Owed = append(r.Owed, e)
		}
	}
}

// Write stores p in the ClusterMaintenance's annotations, and returns how many events there was no room for. The
// oldest of the receiver that is owed most go first, and are taken out of p too.
func (p *PolicyCallbacks) Write(c *v1alpha1.ClusterMaintenance) (dropped int, err error) {
	if len(p.Receivers) == 0 {
		delete(c.Annotations, PolicyCallbacksAnnotation)
		return 0, nil
	}
	size, sizes := 0, map[string]int{}
	for _, r := range p.Receivers {
		for _, e := range r.Owed {
			value, err := json.Marshal(e)
			if err != nil {
				return 0, fmt.Errorf("encoding annotation %s: %w", PolicyCallbacksAnnotation, err)
			}
			size, sizes[e.ID] = size+len(value), len(value)
		}
	}
	for {
		most := slices.MaxFunc(p.Receivers, func(a, b Receiver) int { return cmp.Compare(len(a.Owed), len(b.Owed)) })
		if len(most.Owed) == 0 || len(most.Owed) <= maxOwed && size <= maxOwedBytes {
			break
		}
		p.Receiver(most.Policy).Owed = most.Owed[1:]
		size -= sizes[most.Owed[0].ID]
		dropped++
	}
	value, err := json.Marshal(storedPolicyCallbacks{Version: policyCallbacksVersion, For: c.Namespace + "/" + c.Name, PolicyCallbacks: *p})
	if err != nil {
		return 0, fmt.Errorf("encoding annotation %s: %w", PolicyCallbacksAnnotation, err)
	}
	metav1.SetMetaDataAnnotation(&c.ObjectMeta, PolicyCallbacksAnnotation, string(value))
	return dropped, nil
}

// Receiver returns a policy's, or nil.
func (p *PolicyCallbacks) Receiver(policy string) *Receiver {
	if i := slices.IndexFunc(p.Receivers, func(r Receiver) bool { return r.Policy == policy }); i >= 0 {
		return &p.Receivers[i]
	}
	return nil
}
