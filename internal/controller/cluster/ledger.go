package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
)

const (
	// cacheLag is how long a NodeDrain that was just created may be missing from the cache.
	cacheLag = 5 * time.Second
	// concurrentWrites is how many NodeDrains of one cluster are written at once.
	concurrentWrites = 16
)

// ledger is one cluster's NodeDrains as this reconciler, their only writer, last wrote them. Slots are
// granted from it, never from the cache, so a lagging cache cannot hand one out twice, and a NodeDrain
// that is edited or deleted by hand is put back.
type ledger struct {
	clock clock.PassiveClock
	// current is whether entries has been compared with the API server since the last doubt.
	current bool
	entries map[string]*entry
	// deleted are the NodeDrains that are gone and that the cache may still have.
	deleted sets.Set[types.UID]
}

type entry struct {
	// drain has a NodeDrain's identity, generation and spec. It is shared with the desired state, and never changed.
	drain *v1alpha1.NodeDrain
	// expectedBy is when the cache must have it. It is zero once it has.
	expectedBy time.Time
	// missing and edited are whether someone else has deleted it, or changed its spec.
	missing, edited bool
}

func (l *ledger) newEntry(d *v1alpha1.NodeDrain) *entry {
	return &entry{expectedBy: l.clock.Now().Add(cacheLag), drain: &v1alpha1.NodeDrain{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name, UID: d.UID, Generation: d.Generation},
		Spec:       d.Spec,
	}}
}

func (e *entry) requests() []v1alpha1.DrainRequest {
	if e == nil {
		return nil
	}
	return e.drain.Spec.Requests
}

// load reads the NodeDrains from the API server: once in a term, and after a write whose outcome is unknown.
func (l *ledger) load(ctx context.Context, live client.Reader, cluster *clusterv1.Cluster) error {
	if l.current {
		return nil
	}
	list := &v1alpha1.NodeDrainList{}
	if err := live.List(ctx, list, client.InNamespace(cluster.Namespace), client.MatchingFields{"spec.clusterName": cluster.Name}); err != nil {
		return fmt.Errorf("listing NodeDrains: %w", err)
	}
	if l.entries == nil {
		l.entries, l.deleted = map[string]*entry{}, sets.New[types.UID]()
	}
	for _, e := range l.entries {
		e.missing = true
	}
	for i := range list.Items {
		if d := &list.Items[i]; isDrainOf(cluster, d) {
			l.entries[d.Spec.NodeName] = l.newEntry(d)
		}
	}
	l.current = true
	return nil
}

// view returns the NodeDrains with the ledger's specs and the cache's status, and notes where someone
// else has been at work.
func (l *ledger) view(cached map[string]*v1alpha1.NodeDrain) map[string]*v1alpha1.NodeDrain {
	drains := make(map[string]*v1alpha1.NodeDrain, len(l.entries))
	for node, e := range l.entries {
		d := *e.drain
		drains[node] = &d
		c := cached[node]
		if c == nil || c.UID != d.UID {
			e.missing = e.missing || l.clock.Now().After(e.expectedBy)
			continue
		}
		e.expectedBy, e.edited = time.Time{}, c.Generation > d.Generation
		d.Annotations, d.ResourceVersion = c.Annotations, c.ResourceVersion
		if !e.edited {
			d.Status = c.Status
		}
	}
	stillCached := sets.New[types.UID]()
	for node, c := range cached {
		if l.deleted.Has(c.UID) {
			stillCached.Insert(c.UID)
		} else if l.entries[node] == nil {
			l.entries[node] = l.newEntry(&v1alpha1.NodeDrain{ObjectMeta: c.ObjectMeta, Spec: v1alpha1.NodeDrainSpec{Action: v1alpha1.ActionWait}})
		}
	}
	l.deleted = stillCached
	return drains
}

// recheck returns when a NodeDrain that has not reached the cache must be taken for deleted, or zero.
func (l *ledger) recheck() time.Time {
	for _, e := range l.entries {
		if !e.expectedBy.IsZero() {
			return e.expectedBy
		}
	}
	return time.Time{}
}

// write makes the NodeDrains what is wanted. Grants come last, and only if all else was written, because
// they may use the slots that the other writes free.
func (l *ledger) write(ctx context.Context, c client.Client, cluster *clusterv1.Cluster, wanted map[string]v1alpha1.NodeDrainSpec) failures {
	var others, grants []string
	for node := range l.entries {
		if _, keep := wanted[node]; !keep {
			others = append(others, node)
		}
	}
	for node, spec := range wanted {
		switch e := l.entries[node]; {
		case e != nil && !e.missing && !e.edited && equality.Semantic.DeepEqual(e.drain.Spec, spec):
		case spec.Action != v1alpha1.ActionWait && (e == nil || e.drain.Spec.Action != spec.Action):
			grants = append(grants, node)
		default:
			others = append(others, node)
		}
	}

	failed := l.writeAll(ctx, c, cluster, wanted, others)
	if cause := failed.err(); cause != nil {
		for _, node := range grants {
			failed[node] = cause
		}
	} else {
		failed = l.writeAll(ctx, c, cluster, wanted, grants)
	}
	l.current = len(failed) == 0
	return failed
}

func (l *ledger) writeAll(ctx context.Context, c client.Client, cluster *clusterv1.Cluster, wanted map[string]v1alpha1.NodeDrainSpec, nodes []string) failures {
	var (
		mu     sync.Mutex
		writes errgroup.Group
	)
	failed := failures{}
	writes.SetLimit(concurrentWrites)
	for _, node := range nodes {
		mu.Lock()
		e := l.entries[node]
		mu.Unlock()
		spec, keep := wanted[node]
		writes.Go(func() error {
			var written *v1alpha1.NodeDrain
			var err error
			switch {
			case !keep:
				err = deleteDrain(ctx, c, e.drain)
			case e == nil || e.missing:
				written, err = createDrain(ctx, c, cluster, spec)
			default:
				written, err = patchDrain(ctx, c, e.drain, spec)
			}
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err != nil:
				failed[node] = err
			case written != nil:
				logRequests(ctrl.LoggerFrom(ctx), node, e.requests(), spec.Requests)
				l.entries[node] = l.newEntry(written)
			default:
				logRequests(ctrl.LoggerFrom(ctx), node, e.requests(), nil)
				l.deleted.Insert(e.drain.UID)
				delete(l.entries, node)
			}
			return nil
		})
	}
	_ = writes.Wait() // The errors are in failed.
	return failed
}

// complete adds each node's NodeDrain to its desired state.
func (l *ledger) complete(wanted desired.Cluster, failed failures) {
	for node, v := range wanted.Nodes {
		if e := l.entries[node]; e != nil {
			v.Drain = e.drain
		}
		if err := failed[node]; err != nil {
			v = desired.Node{Drain: v.Drain, Suspended: kube.Wait(v1alpha1.WriteFailedReason, "drydock cannot write this NodeDrain: "+err.Error())}
		}
		wanted.Nodes[node] = v
	}
}

// failures are the errors of writing NodeDrains, by node.
type failures map[string]error

func (f failures) err() error {
	if len(f) == 0 {
		return nil
	}
	node := slices.Min(slices.Collect(maps.Keys(f)))
	return fmt.Errorf("writing %d NodeDrains, the first for node %s: %w", len(f), node, f[node])
}
