package evict

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"

	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/workload"
)

// cluster is what the runs in one workload cluster share.
type cluster struct {
	conn    *workload.Connection
	self    Self
	clock   clock.PassiveClock
	limiter *rate.Limiter
	// nodeWatches is Engine.NodeWatches.
	nodeWatches int
	// Announcements have an outbox of their own, so that a long queue of nodes delays no other Event.
	notices, announcements *outbox

	// mu guards the rest, and the plans and histories of the runs: they all draw on the same budgets.
	mu          sync.Mutex
	runs        map[*Run]struct{}
	allPods     *allPods
	pdbs        *watch[*policyv1.PodDisruptionBudget]
	budgets     *drain.Budgets // Nil until pdbs has loaded.
	attachments *watch[*storagev1.VolumeAttachment]
	namespaces  *watch[*corev1.Namespace]
	selfHosted  *bool
}

// add registers a run, and watches its pods, and the budgets if it drains.
func (c *cluster) add(r *Run) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.pods, err = c.watchPods(r); err != nil {
		return err
	}
	if r.drains && c.pdbs == nil {
		q := query{client: c.conn.Client.PolicyV1().RESTClient(), resource: "poddisruptionbudgets"}
		if c.pdbs, err = startWatch(c.conn.Context(), &policyv1.PodDisruptionBudget{}, q, c.budgetChanged); err != nil {
			return err
		}
	}
	c.runs[r] = struct{}{}
	return nil
}

// remove forgets a run, and stops the watches that no other needs.
func (c *cluster) remove(r *Run) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.runs, r)
	c.unwatchPods(r)
	if len(c.runs) == 0 {
		c.namespaces.stop()
		c.namespaces = nil
	}
	for other := range c.runs {
		if other.drains {
			return
		}
	}
	c.pdbs.stop()
	c.attachments.stop()
	c.pdbs, c.budgets, c.attachments = nil, nil, nil
}

// budgetChanged reads the budget from the store, not from the event, which may be older than what
// currentBudgets has loaded.
func (c *cluster) budgetChanged(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if name == "" {
		c.wakeAll()
	}
	if name == "" || c.budgets == nil {
		return
	}
	pdb, exists := c.pdbs.get(name)
	if !exists {
		c.budgets.Delete(name)
	} else if isNew := c.budgets.Set(pdb, c.clock.Now()); isNew {
		c.wakeAll()
		return
	}
	c.wakeAwaiting(name)
}

func (c *cluster) wakeAll() {
	for r := range c.runs {
		r.wake()
	}
}

func (c *cluster) wakeAwaiting(budget string) {
	for r := range c.runs {
		if r.awaits.Has(budget) {
			r.wake()
		}
	}
}

// currentBudgets must be called with mu held, on behalf of a run that drains.
func (c *cluster) currentBudgets(now time.Time) (*drain.Budgets, error) {
	if err := c.pdbs.err(); err != nil {
		return nil, err
	}
	if c.budgets == nil {
		c.budgets = &drain.Budgets{}
		for _, pdb := range c.pdbs.list() {
			c.budgets.Set(pdb, now)
		}
	}
	return c.budgets, nil
}

// namespaceLabels starts to watch the namespaces, which few clusters' rules need.
func (c *cluster) namespaceLabels() (_ func(string) labels.Set, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.namespaces == nil {
		q := query{client: c.conn.Client.CoreV1().RESTClient(), resource: "namespaces"}
		c.namespaces, err = startWatch(c.conn.Context(), &corev1.Namespace{}, q, func(string) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.wakeAll()
		})
		if err != nil {
			return nil, err
		}
	}
	namespaces := c.namespaces
	return func(name string) labels.Set {
		if namespace, ok := namespaces.get(name); ok {
			return namespace.Labels
		}
		return labels.Set{corev1.LabelMetadataName: name}
	}, namespaces.err()
}
