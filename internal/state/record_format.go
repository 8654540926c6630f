package state

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// recordVersion is the format of the annotation.
const recordVersion = 1

// storedRecord is a Record in its annotation. Each name is there once, and the other lists hold positions in
// Nodes, so that a record which fits when it is made still fits when it ends.
type storedRecord struct {
	Version   int         `json:"version"`
	Selection string      `json:"selection"`
	Cluster   string      `json:"cluster"`
	StartedAt metav1.Time `json:"startedAt"`
	Nodes     []string    `json:"nodes"`
	Done      []int       `json:"done,omitempty"`
	GaveUp    []int       `json:"gaveUp,omitempty"`
	Drained   []int       `json:"drained,omitempty"`
	Unseen    []int       `json:"unseen,omitempty"`
	Reported  int         `json:"reported,omitempty"`

	Skipped   []int        `json:"skipped,omitempty"`
	Missed    []int        `json:"missed,omitempty"`
	Suspended bool         `json:"suspended,omitempty"`
	EndedAt   *metav1.Time `json:"endedAt,omitempty"`
	// These are by position.
	Boots      map[int]Digest `json:"boots,omitempty"`
	Identities map[int]string `json:"identities,omitempty"`
}

// MaxRecordSize returns how many bytes a maintenance's record of the given nodes can come to, with its key.
func MaxRecordSize(m *v1alpha1.NodeMaintenance, nodes []string) int {
	// A node is in three of the lists at most.
	size, each := 512, len(`"",`)+3*len("1999,")
	if m.Spec.DoneWhen == v1alpha1.DoneWhenRebooted || m.Spec.DoneWhen == v1alpha1.DoneWhenReplaced {
		each += len(`"1999":"",`) + 3*digestLength
	}
	for _, name := range nodes {
		size += len(name) + each
	}
	return size
}

func encodeRecord(r Record) (string, error) {
	positions := func(names []string) []int {
		var out []int
		listed := sets.New(names...)
		for i, name := range r.Nodes {
			if listed.Has(name) {
				out = append(out, i)
			}
		}
		return out
	}
	boots, identities := map[int]Digest{}, map[int]string{}
	for i, name := range r.Nodes {
		if boot, ok := r.Boots[name]; ok {
			boots[i] = boot
		}
		if identity, ok := r.Identities[name]; ok {
			identities[i] = identity.encode()
		}
	}
	value, err := json.Marshal(storedRecord{
		Version: recordVersion, Selection: r.Selection, Cluster: r.Cluster, StartedAt: r.StartedAt, Nodes: r.Nodes, Reported: r.Reported,
		Done: positions(r.Done), GaveUp: positions(r.GaveUp), Drained: positions(r.Drained), Unseen: positions(r.Unseen),
		Skipped: positions(r.Skipped), Missed: positions(r.Missed), Suspended: r.Suspended, EndedAt: r.EndedAt, Boots: boots, Identities: identities,
	})
	return string(value), err
}

// decodeRecord trusts nothing: whoever may write a NodeMaintenance may write its annotations.
func decodeRecord(value string) (Record, bool) {
	var s storedRecord
	if json.Unmarshal([]byte(value), &s) != nil || s.Version != recordVersion || s.StartedAt.IsZero() ||
		len(s.Nodes) > v1alpha1.MaxNodes || sets.New(s.Nodes...).Len() != len(s.Nodes) ||
		slices.ContainsFunc(s.Nodes, func(name string) bool { return len(validation.IsDNS1123Subdomain(name)) > 0 }) ||
		slices.ContainsFunc(slices.Concat(s.Done, s.GaveUp, s.Drained, s.Unseen, s.Skipped, s.Missed), func(i int) bool { return i < 0 || i >= len(s.Nodes) }) {
		return Record{}, false
	}
	names := func(positions []int) []string {
		var out []string
		for _, i := range slices.Compact(slices.Sorted(slices.Values(positions))) {
			out = append(out, s.Nodes[i])
		}
		return out
	}
	r := Record{
		Selection: s.Selection, Cluster: s.Cluster, StartedAt: s.StartedAt, Nodes: s.Nodes, Reported: s.Reported,
		Done: names(s.Done), GaveUp: names(s.GaveUp), Drained: names(s.Drained), Unseen: names(s.Unseen),
		Skipped: names(s.Skipped), Missed: names(s.Missed), Suspended: s.Suspended, EndedAt: s.EndedAt,
	}
	for i, name := range s.Nodes {
		if boot := s.Boots[i]; len(boot) == digestLength {
			r.SetBoot(name, boot)
		}
		if identity, ok := decodeIdentity(s.Identities[i]); ok {
			r.SetIdentity(name, identity)
		}
	}
	return r, true
}
