package node

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/internal/scheduler/desired"
)

// laneWidth is how many workers one lane may occupy.
const laneWidth = 8

// lane is a cluster's nodes that drain, or its others: an eviction never waits behind a thousand taints.
type lane struct {
	cluster types.NamespacedName
	drains  bool
}

// gate keeps a cluster that hangs from occupying every worker. The zero value is ready for use.
type gate struct {
	mu    sync.Mutex
	lanes map[lane]*traffic
}

type traffic struct {
	inside int
	queue  []desired.Key
	queued sets.Set[desired.Key]
}

// enter reports whether the lane has room. If not, key is woken when it has.
func (g *gate) enter(l lane, key desired.Key) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lanes == nil {
		g.lanes = map[lane]*traffic{}
	}
	t := g.lanes[l]
	if t == nil {
		t = &traffic{queued: sets.New[desired.Key]()}
		g.lanes[l] = t
	}
	if t.inside < laneWidth {
		t.inside++
		return true
	}
	if !t.queued.Has(key) {
		t.queued.Insert(key)
		t.queue = append(t.queue, key)
	}
	return false
}

// leave wakes the next key. The last to leave wakes them all, since one that is woken may take another lane.
func (g *gate) leave(l lane, wake func(desired.Key)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	t := g.lanes[l]
	next := min(1, len(t.queue))
	if t.inside--; t.inside == 0 {
		next = len(t.queue)
		delete(g.lanes, l)
	}
	for _, key := range t.queue[:next] {
		t.queued.Delete(key)
		wake(key)
	}
	t.queue = t.queue[next:]
}
