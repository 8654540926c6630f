package state

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// ReplacementAnnotation holds a Machine's Replacement as JSON.
const ReplacementAnnotation = "drydock.dev/replacement"

const replacementVersion = 1

// Replacement is why drydock deletes a Machine. It is written before the deletion, and has all that is needed
// to finish it when the maintenance is gone. By itself, it never has a Machine deleted.
type Replacement struct {
	Maintenance string `json:"maintenance"`
	// Since is when the maintenance began. Machines from before that are no replacements.
	Since metav1.Time `json:"since"`
	// First is whether its drain waits until the new Machine is Available.
	First bool `json:"first,omitempty"`
	// Drain is the maintenance's choices of what happens to pods.
	Drain v1alpha1.DrainOptions `json:"drain,omitzero"`
}

type storedReplacement struct {
	Version int `json:"version"`
	Replacement
}

// ReadReplacement returns a Machine's Replacement, or nil if it has none that can be read.
func ReadReplacement(m *clusterv1.Machine) *Replacement {
	value, ok := m.Annotations[ReplacementAnnotation]
	if !ok {
		return nil
	}
	var s storedReplacement
	if json.Unmarshal([]byte(value), &s) != nil || s.Version != replacementVersion || s.Maintenance == "" {
		return nil
	}
	return &s.Replacement
}

// Encode returns the value of the annotation.
func (r *Replacement) Encode() string {
	value, _ := json.Marshal(storedReplacement{Version: replacementVersion, Replacement: *r}) // These types cannot fail.
	return string(value)
}

// HasReplacement reports whether a Machine has the annotation, readable or not.
func HasReplacement(m *clusterv1.Machine) bool {
	return metav1.HasAnnotation(m.ObjectMeta, ReplacementAnnotation)
}
