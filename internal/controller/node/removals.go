package node

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
)

// maxNamedPods is how many pods a PodSample names.
const maxNamedPods = 10

// removals counts the pods that have been evicted and forced for one NodeDrain. It holds totals, so that a write
// of the status that is tried again counts nothing twice.
type removals struct {
	mu        sync.Mutex
	evictions int32
	forced    v1alpha1.PodSample
	// counted has the pods that have been counted. A webhook can have the same eviction accepted many times.
	counted sets.Set[types.UID]
}

// resume goes on from what a status says, unless more is known already.
func (r *removals) resume(status *v1alpha1.NodeDrainStatus) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.evictions = max(r.evictions, status.Evictions)
	if status.ForcedPods.Count > r.forced.Count {
		r.forced = *status.ForcedPods.DeepCopy()
	}
}

func (r *removals) add(step drain.Step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.counted == nil {
		r.counted = sets.New[types.UID]()
	}
	switch {
	case step.Op == drain.OpForce:
		r.forced = withPod(r.forced, drain.Name(step.Pod))
	case !r.counted.Has(step.Pod.UID):
		r.evictions++
	}
	r.counted.Insert(step.Pod.UID)
}

func (r *removals) writeTo(status *v1alpha1.NodeDrainStatus) {
	r.mu.Lock()
	defer r.mu.Unlock()
	status.Evictions, status.ForcedPods = r.evictions, r.forced
}

// withPod returns a sample that counts one more pod. It does not change the one it is given.
func withPod(sample v1alpha1.PodSample, name string) v1alpha1.PodSample {
	if sample.Count++; len(sample.Pods) < maxNamedPods {
		sample.Pods = append(slices.Clip(sample.Pods), name)
	}
	return sample
}
