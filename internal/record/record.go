// Package record is what an active NodeMaintenance has decided: when it began, which nodes it chose and
// which it has let go of. That is kept in an annotation, by name, so that it survives a restart, a
// deleted NodeDrain and clusterctl move.
package record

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

// Annotation holds a Record as JSON.
const Annotation = "drydock.dev/record"

// version is the format of the annotation.
const version = 1

// Record is one activation of a NodeMaintenance.
type Record struct {
	Version int `json:"version"`
	// Selection ties the record to the request that it was made for. A copied manifest, or one whose
	// nodes were edited while drydock was down, has another.
	Selection string      `json:"selection"`
	StartedAt metav1.Time `json:"startedAt"`
	// Nodes are the chosen nodes, in the order in which they go.
	Nodes []string `json:"nodes"`
	// Done and GaveUp are those of Nodes that are no longer wanted.
	Done   []string `json:"done,omitempty"`
	GaveUp []string `json:"gaveUp,omitempty"`
}

// New returns the record of a maintenance that begins now with the given nodes.
func New(m *v1alpha1.NodeMaintenance, nodes []string, now metav1.Time) Record {
	return Record{Version: version, Selection: selection(m), StartedAt: now.Rfc3339Copy(), Nodes: nodes}
}

// Read returns a maintenance's record, and whether it has one that fits its spec.
func Read(m *v1alpha1.NodeMaintenance) (Record, bool) {
	var r Record
	if err := json.Unmarshal([]byte(m.Annotations[Annotation]), &r); err != nil || r.Version != version || r.Selection != selection(m) {
		return Record{}, false
	}
	return r, true
}

// Write stores r in the maintenance's annotations.
func (r Record) Write(m *v1alpha1.NodeMaintenance) error {
	value, err := json.Marshal(r)
	if err != nil {
		return fmt.Errorf("encoding annotation %s: %w", Annotation, err)
	}
	metav1.SetMetaDataAnnotation(&m.ObjectMeta, Annotation, string(value))
	return nil
}

// Wanted returns the nodes that the maintenance has not let go of, in order.
func (r Record) Wanted() []string {
	released := sets.New(r.Done...).Insert(r.GaveUp...)
	return slices.DeleteFunc(slices.Clone(r.Nodes), released.Has)
}

// selection hashes the fields that choose the nodes. It is part of the stored format.
func selection(m *v1alpha1.NodeMaintenance) string {
	hash := sha256.New()
	// Neither a hash nor these types can fail to be written.
	_, _ = fmt.Fprintln(hash, m.Name, m.Spec.ClusterName, m.Spec.Count, slices.Sorted(slices.Values(m.Spec.NodeNames)))
	_ = json.NewEncoder(hash).Encode(m.Spec.NodeSelector)
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
