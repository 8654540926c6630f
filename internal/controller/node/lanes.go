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

// lanes keep a cluster that hangs from occupying every worker. The zero value is ready for use.
type lanes struct {
	mu      sync.Mutex
	traffic map[lane]*traffic
}

type traffic struct {
	inside int
	queue  []desired.Key
	queued sets.Set[desired.Key]
}

// enter reports whether the lane has room. If not, key is woken when it has.
func (ls *lanes) enter(l lane, key desired.Key) bool {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.traffic == nil {
		ls.traffic = map[lane]*traffic{}
	}
	t := ls.traffic[l]
	if t == nil {
		t = &traffic{queued: sets.New[desired.Key]()}
		ls.traffic[l] = t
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
func (ls *lanes) leave(l lane, wake func(desired.Key)) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	t := ls.traffic[l]
	next := min(1, len(t.queue))
	if t.inside--; t.inside == 0 {
		next = len(t.queue)
		delete(ls.traffic, l)
	}
	for _, key := range t.queue[:next] {
		t.queued.Delete(key)
		wake(key)
	}
	t.queue = t.queue[next:]
}
