package simulation

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Invariant is a promise of drydock's. Each is judged from drydock's writes and the state of the world, never from
// drydock's own counts, steps or records.
type Invariant string

// The Invariants.
const (
	Budgets     Invariant = "budgets"
	Holds       Invariant = "holds"
	Destruction Invariant = "destruction"
	Waits       Invariant = "waits"
	Finishes    Invariant = "finishes"
	Marks       Invariant = "marks"
	Steps       Invariant = "steps"
	Waves       Invariant = "waves"
	Endings     Invariant = "endings"
)

func (w *world) violate(invariant Invariant, format string, args ...any) {
	if w.violation == nil {
		w.logf("VIOLATION of %s: %s", invariant, fmt.Sprintf(format, args...))
		w.violation = &Violation{Invariant: invariant, At: time.Since(w.start), Message: fmt.Sprintf(format, args...)}
	}
}

// reaction is how long news takes to reach a decision while there is no fault.
const reaction = 3 * time.Second

// trouble notes a fault that keeps drydock from seeing or acting for some time, and returns its end.
func (w *world) trouble(lasts time.Duration) time.Time {
	now := time.Now()
	if now.After(w.troubled.until.Add(2 * reaction)) {
		w.troubled.from = now
	}
	if now.Add(lasts).After(w.troubled.until) {
		w.troubled.until = now.Add(lasts)
	}
	return now.Add(lasts)
}

func (w *world) isTroubled() bool { return time.Now().Before(w.troubled.until.Add(2 * reaction)) }

// horizon is the time up to which drydock must know what it learns through a cache. What it promises to read live,
// and what it has written itself, is judged without any such tolerance.
func (w *world) horizon() time.Time {
	if w.isTroubled() {
		return w.troubled.from.Add(-reaction)
	}
	return time.Now().Add(-reaction)
}

// judgeWrites takes the writes of one reconcile. Grants are judged together, once all of them are known.
func (w *world) judgeWrites(written []change) {
	var granted []grant
	for _, c := range written {
		cluster := w.cluster(clusterOf(c.object()))
		switch before := c.before; o := c.object().(type) {
		case *v1alpha1.NodeDrain:
			if h := cluster.host(o.Spec.NodeName); h != nil {
				after, _ := c.after.(*v1alpha1.NodeDrain)
				granted = append(granted, h.noteDrain(after)...)
			}
		case *clusterv1.Machine:
			cluster.host(o.Name).judgeMachine(before.(*clusterv1.Machine), o)
		case *corev1.Node:
			cluster.host(o.Name).judgeNode(before.(*corev1.Node), o)
		case *v1alpha1.NodeMaintenance:
			if c.after != nil {
				cluster.judgeDrained(before.(*v1alpha1.NodeMaintenance), o)
			}
		case *clusterv1.MachineSet:
			if o.Generation != before.GetGeneration() {
				w.logf("drydock scales %s to %d", o.Name, *o.Spec.Replicas)
				w.counts[waysBack]++
			}
		}
	}
	for _, g := range granted {
		g.judgeBudgets()
		g.judgeHolds()
		g.judgeStart()
		g.judgeStep()
		g.judgeWave()
	}
}

// history is what the invariants remember of a cluster.
type history struct {
	// failing is whether its check is false, and failures are the times in which it was.
	failing  fact
	failures []period
	// rolling is whether an upgrade or an outdated Machine is left, and short whether a group lacks a node.
	rolling, short fact
	// lastEdit is the last change of a group's replicas or template, and lastDeletion that of a Machine.
	lastEdit, lastDeletion time.Time
	overridden             fact
	// falseSince is since when each of the reasons has been false. It is zero for one that is true.
	falseSince map[string]time.Time
	said       map[string]saying
	lastStep   *step
	rollout
}

type period struct{ from, until time.Time }

// takeStock notes what has changed in the world, before drydock gets to act on it.
func (c *cluster) takeStock() {
	failing := c.checkFaults > 0 || slices.ContainsFunc(c.hosts, func(h *host) bool { return h.joined && isBad(h.image) })
	if c.failing.now && !failing {
		c.failures = append(c.failures, period{c.failing.since, time.Now()})
	}
	c.failing.set(failing)
	c.overridden.set(has(c.object(), v1alpha1.SkipHoldUntilAnnotation))
	c.short.set(slices.ContainsFunc(c.groups, func(g *group) bool {
		return len(c.where(func(h *host) bool { return h.group == g && h.joined })) < int(g.replicas)
	}))
	target := version(c.upgrade.minor)
	behind := c.controlPlane.RunningVersion != target || slices.ContainsFunc(c.groups, func(g *group) bool { return g.version != target })
	if c.rolling.set(behind || slices.ContainsFunc(c.hosts, (*host).isOutdated)); !c.rolling.now {
		c.rollout = rollout{}
	}
	for _, h := range c.hosts {
		h.reviewClaims()
	}
	c.reviewStep()
}
