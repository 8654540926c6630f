package cluster

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

// memory is what is kept of a cluster between passes. All of it can be lost.
type memory struct {
	// since is when this term first looked at the cluster.
	since  time.Time
	drains ledger
	// report is the ClusterMaintenance as last written.
	report *v1alpha1.ClusterMaintenance
	// progress is what that last had stored. It is put back if someone deletes the ClusterMaintenance.
	progress state.Progress
	// checkID is the value of the Cluster's annotation drydock.dev/check, and checkAskedAt when that was first seen.
	checkID      string
	checkAskedAt time.Time
	// countedAt is when conditions were last written for their counts alone.
	countedAt time.Time
	// notBefore spaces the passes over a large cluster.
	notBefore time.Time
	// finishedSince is since when nothing of drydock's has been seen in a cluster that is no longer managed.
	finishedSince time.Time
}

func (r *Reconciler) remember(key types.NamespacedName) *memory {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.memory[key] == nil {
		r.memory[key] = &memory{since: r.Clock.Now(), drains: ledger{clock: r.Clock}}
	}
	return r.memory[key]
}

// rest puts the next pass off, by up to a second. A pass costs in proportion to the nodes and so does the
// rest, so a storm of events takes the same small share of the processor in a cluster of any size.
func (m *memory) rest(now time.Time, nodes int) {
	m.notBefore = now.Add(min(time.Duration(nodes)*time.Millisecond, time.Second))
}

// pace returns how long the next pass over a cluster must wait.
func (r *Reconciler) pace(key types.NamespacedName) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if mem := r.memory[key]; mem != nil {
		return mem.notBefore.Sub(r.Clock.Now())
	}
	return 0
}

// forget stops all work on a cluster, and undoes nothing.
func (r *Reconciler) forget(key types.NamespacedName) {
	r.Desired.Withdraw(key)
	r.observer.Disconnect(key)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.memory, key)
}
