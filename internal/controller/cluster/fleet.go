package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/scheduler/wave"
	"github.com/capi-drydock/drydock/internal/state"
)

// fleet is what the passes over a shard's clusters tell each other. It alone hands out slots under maxClusters, and
// wakes a cluster only for a change that it waits for.
type fleet struct {
	cache, live client.Reader
	shard       policy.Shard
	wake        func(types.NamespacedName)

	mu sync.Mutex
	// directory is nil when it must be worked out anew.
	directory *wave.Directory
	// standings and slots are replaced, never changed, because decisions share them.
	standings map[types.NamespacedName]wave.Standing
	slots     sets.Set[types.NamespacedName]
	// loaded is whether slots has those of earlier terms.
	loaded bool
	// inLine are the clusters that waves or maxClusters hold, and awaits the earlier ones that each depends on.
	inLine sets.Set[types.NamespacedName]
	awaits map[types.NamespacedName][]types.NamespacedName
	// waiters is the reverse of awaits.
	waiters map[types.NamespacedName]sets.Set[types.NamespacedName]
}

// position is what one pass tells the fleet. The zero value is that of a cluster which is gone.
type position struct {
	standing     wave.Standing
	awaits       []types.NamespacedName
	slot, inLine bool
}

func newFleet(cache, live client.Reader, shard policy.Shard, wake func(types.NamespacedName)) *fleet {
	return &fleet{
		cache: cache, live: live, shard: shard, wake: wake,
		standings: map[types.NamespacedName]wave.Standing{}, slots: sets.New[types.NamespacedName](), inLine: sets.New[types.NamespacedName](),
		awaits: map[types.NamespacedName][]types.NamespacedName{}, waiters: map[types.NamespacedName]sets.Set[types.NamespacedName]{},
	}
}

// view returns the fleet as one cluster's decision sees it.
func (f *fleet) view(ctx context.Context, key types.NamespacedName) (wave.Fleet, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.refresh(ctx)
	return f.viewOf(key), err
}

func (f *fleet) viewOf(key types.NamespacedName) wave.Fleet {
	return wave.Fleet{Directory: f.directory, Standings: f.standings, Slots: f.slots, Awaited: f.waiters[key].Len() > 0}
}

func (f *fleet) refresh(ctx context.Context) error {
	if f.directory != nil {
		return nil
	}
	objects, err := wave.Read(ctx, f.cache, f.shard)
	if err != nil {
		return fmt.Errorf("reading the fleet: %w", err)
	}
	f.directory = wave.NewDirectory(objects)
	return nil
}

// invalidate notes that policies or labels have changed, and with them perhaps who waits for whom.
func (f *fleet) invalidate() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.directory = nil
	for key := range f.inLine {
		f.wake(key)
	}
}

// take gives a cluster a slot if there is room, and returns the fleet as it is then.
func (f *fleet) take(ctx context.Context, key types.NamespacedName) (wave.Fleet, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.load(ctx); err != nil {
		return wave.Fleet{}, err
	}
	if err := f.refresh(ctx); err != nil {
		return wave.Fleet{}, err
	}
	if f.directory.HasRoom(key, f.slots) {
		f.slots = f.slots.Clone().Insert(key)
	}
	return f.viewOf(key), nil
}

// load reads the slots from the API server, once in a term. A cluster that has given its slot up since is looked at
// again, and says so.
func (f *fleet) load(ctx context.Context) error {
	if f.loaded {
		return nil
	}
	var reports v1alpha1.ClusterMaintenanceList
	if err := f.live.List(ctx, &reports, client.InNamespace(f.shard.Namespace)); err != nil {
		return fmt.Errorf("reading which clusters have a slot under maxClusters: %w", err)
	}
	f.slots, f.loaded = f.slots.Clone(), true
	for i := range reports.Items {
		if key := client.ObjectKeyFromObject(&reports.Items[i]); state.ReadProgress(&reports.Items[i]).HasSlot() && !f.slots.Has(key) {
			f.slots.Insert(key)
			f.wake(key)
		}
	}
	return nil
}

// publish notes a cluster's position, which was decided from seen, and wakes those whom that concerns.
func (f *fleet) publish(key types.NamespacedName, p position, seen wave.Fleet) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if p.standing != f.standings[key] {
		f.standings = maps.Clone(f.standings)
		if f.standings[key] = p.standing; p.standing == (wave.Standing{}) {
			delete(f.standings, key)
		}
		for waiter := range f.waiters[key] {
			f.wake(waiter)
		}
	}
	f.setSlot(key, p.slot)
	f.setAwaits(key, p.awaits)
	if f.inLine.Delete(key); !p.inLine {
		return
	}
	// What changed during the pass has woken nobody, if the cluster was not in line yet.
	if f.inLine.Insert(key); seen.Directory != f.directory || !seen.Slots.Equal(f.slots) ||
		slices.ContainsFunc(p.awaits, func(earlier types.NamespacedName) bool { return seen.Standings[earlier] != f.standings[earlier] }) {
		f.wake(key)
	}
}

func (f *fleet) setSlot(key types.NamespacedName, slot bool) {
	switch {
	case slot == f.slots.Has(key):
	case slot:
		f.slots = f.slots.Clone().Insert(key)
	default:
		f.slots = f.slots.Clone().Delete(key)
		for waiter := range f.inLine {
			if f.directory == nil || f.directory.ShareLimit(waiter, key) {
				f.wake(waiter)
			}
		}
	}
}

// setAwaits wakes an earlier cluster when it gets its first waiter or loses its last, because its checks run only for those.
func (f *fleet) setAwaits(key types.NamespacedName, awaits []types.NamespacedName) {
	if slices.Equal(awaits, f.awaits[key]) {
		return
	}
	for _, earlier := range f.awaits[key] {
		if f.waiters[earlier].Delete(key).Len() == 0 {
			delete(f.waiters, earlier)
			f.wake(earlier)
		}
	}
	for _, earlier := range awaits {
		if f.waiters[earlier] == nil {
			f.waiters[earlier] = sets.New[types.NamespacedName]()
			f.wake(earlier)
		}
		f.waiters[earlier].Insert(key)
	}
	if f.awaits[key] = awaits; len(awaits) == 0 {
		delete(f.awaits, key)
	}
}
