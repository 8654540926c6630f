package state

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// RecordAnnotation holds a Record as JSON.
const RecordAnnotation = "drydock.dev/record"

// Record is one activation of a NodeMaintenance.
type Record struct {
	// Selection ties the record to the request that it was made for. A copied manifest, or one whose
	// nodes were edited while drydock was down, has another.
	Selection string
	Cluster   string
	StartedAt metav1.Time
	// Nodes are the chosen nodes, in the order in which they go. The other lists are parts of it.
	Nodes []string
	// Done and GaveUp are no longer wanted.
	Done, GaveUp []string
	// Skipped are those of Done that were let go of before the work on them.
	Skipped []string
	// Missed are not wanted for as long as schedule.until has passed.
	Missed []string
	// Drained have been empty at some time. Their timeout is over for good, and they have been reported.
	Drained []string
	// Unseen were taken by name and have not been found in the cluster yet. That tells a misspelt name
	// from a node that has been removed.
	Unseen []string
	// Reported is how many Nodes there were when the whole was last reported as drained.
	Reported int

	// Suspended is whether it has no node out and can start none, and so holds nothing for now.
	Suspended bool
	// EndedAt is when it ended by itself.
	EndedAt *metav1.Time
	// Boots are the nodes' boot ids once they were drained, under doneWhen: Rebooted.
	Boots map[string]Digest
	// Identities are those of the nodes when they were chosen, under doneWhen: Replaced.
	Identities map[string]Identity
}

// NewRecord returns the record of a maintenance that begins now with the given nodes.
func NewRecord(m *v1alpha1.NodeMaintenance, nodes []string, now metav1.Time) Record {
	return Record{Selection: selection(m), Cluster: m.Spec.ClusterName, StartedAt: now.Rfc3339Copy(), Nodes: nodes}
}

// ReadRecord returns a maintenance's record, and whether it has one that fits its spec.
func ReadRecord(m *v1alpha1.NodeMaintenance) (Record, bool) {
	if r, ok := LastRecord(m); ok && r.Selection == selection(m) {
		return r, true
	}
	return Record{}, false
}

// LastRecord is ReadRecord for a record of any selection: the edit that ends a maintenance may also change its nodes.
func LastRecord(m *v1alpha1.NodeMaintenance) (Record, bool) {
	return decodeRecord(m.Annotations[RecordAnnotation])
}

// Write stores r in the maintenance's annotations.
func (r Record) Write(m *v1alpha1.NodeMaintenance) error {
	value, err := encodeRecord(r)
	if err != nil {
		return fmt.Errorf("encoding annotation %s: %w", RecordAnnotation, err)
	}
	metav1.SetMetaDataAnnotation(&m.ObjectMeta, RecordAnnotation, value)
	return nil
}

// Wanted returns the nodes that the maintenance has not let go of, in order.
func (r Record) Wanted() []string {
	released := sets.New(r.Done...).Insert(r.GaveUp...).Insert(r.Missed...)
	return slices.DeleteFunc(slices.Clone(r.Nodes), released.Has)
}

// SetBoot notes a node's boot id.
func (r *Record) SetBoot(node string, boot Digest) {
	if r.Boots == nil {
		r.Boots = map[string]Digest{}
	}
	r.Boots[node] = boot
}

// SetIdentity notes a node's Identity.
func (r *Record) SetIdentity(node string, identity Identity) {
	if r.Identities == nil {
		r.Identities = map[string]Identity{}
	}
	r.Identities[node] = identity
}

// selection hashes the fields that choose the nodes. It is part of the stored format.
func selection(m *v1alpha1.NodeMaintenance) string {
	hash := sha256.New()
	// Neither a hash nor these types can fail to be written.
	_, _ = fmt.Fprintln(hash, m.Name, m.Spec.ClusterName, m.Spec.Count, slices.Sorted(slices.Values(m.Spec.NodeNames)))
	_ = json.NewEncoder(hash).Encode(m.Spec.NodeSelector)
	if m.Spec.DoneWhen == v1alpha1.DoneWhenRebooted || m.Spec.DoneWhen == v1alpha1.DoneWhenReplaced {
		_, _ = fmt.Fprintln(hash, m.Spec.DoneWhen)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
