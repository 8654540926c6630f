package simulation

import (
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

// crashWithin is how long a crash waits for a write to strike on.
const crashWithin = 10 * time.Second

func crashLeader(w *world, _ *cluster, e Event) {
	if w.leader != nil {
		w.crash = &crash{by: time.Now().Add(crashWithin), down: e.For.duration()}
		w.after(crashWithin+time.Second, func() {}) // The run does not end before it.
	}
}

// lag stops the leader's cache of one kind. The kinds that change most are picked most.
func lag(w *world, _ *cluster, e Event) {
	k := []kind{
		clusterKind, policyKind, maintenanceKind, drainKind, reportKind, deploymentKind, setKind, machineKind, nodeKind, drainKind, machineKind, maintenanceKind,
	}[e.Pick%12]
	w.logf("the cache of each %s stands still for %ds", k, e.For)
	w.counts[lags]++
	w.lagUntil[k] = w.trouble(e.For.duration())
}

func loseWrites(w *world, _ *cluster, e Event) {
	w.logf("writes are lost and repeated for %ds", e.For)
	w.lossyUntil = w.trouble(e.For.duration())
}

func outage(w *world, c *cluster, e Event) {
	add := func(outages int) {
		c.outages += outages
		w.leader.reconnect(c)
	}
	w.logf("%s does not answer for %ds", c.name, e.For)
	w.trouble(e.For.duration())
	add(1)
	w.after(e.For.duration(), func() { add(-1) })
}

// move is what clusterctl move does to drydock: a new leader finds its objects without their status.
func move(w *world, _ *cluster, e Event) {
	w.logf("every status of drydock's is dropped")
	w.stopLeader(e.For.duration())
	for _, o := range slices.Concat(w.tables[maintenanceKind], w.tables[drainKind], w.tables[reportKind]) {
		edit(&w.store, o, func(o client.Object) { field(o, "Status").SetZero() })
	}
}

// deleteDrains spares a NodeDrain whose grant is not on its Node yet. That could be lost, and be granted anew.
func deleteDrains(w *world, c *cluster, _ Event) {
	for _, d := range list[*v1alpha1.NodeDrain](&w.tables, c.name) {
		if h := c.host(d.Spec.NodeName); h != nil && h.joined && state.ReadMarks(h.node()).Action == d.Spec.Action {
			w.logf("a person deletes the NodeDrain of %s", h.name)
			w.trouble(crashWithin)
			w.remove(d)
		}
	}
}
