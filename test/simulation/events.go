package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Action is what an Event does. All trouble ends by itself, so that every run must come to rest.
type Action string

// The Actions.
const (
	// Work.
	Maintain Action = "maintain"
	Upgrade  Action = "upgrade"
	NewImage Action = "newImage"
	// BadImage fails the check for as long as any node has it. It is taken back, or followed by another.
	BadImage Action = "badImage"

	// What people do to a cluster.
	Hold          Action = "hold"
	Freeze        Action = "freeze"
	Override      Action = "override"
	Pause         Action = "pause"
	Scale         Action = "scale"
	DeleteMachine Action = "deleteMachine"

	// What happens in it.
	FailNode   Action = "failNode"
	FailCheck  Action = "failCheck"
	BlockDrain Action = "blockDrain"
	LatePod    Action = "latePod"
	OtherTool  Action = "otherTool"
	OtherMarks Action = "otherMarks"

	// What happens to drydock.
	Crash        Action = "crash"
	Lag          Action = "lag"
	LoseWrites   Action = "loseWrites"
	Outage       Action = "outage"
	Move         Action = "move"
	DeleteDrains Action = "deleteDrains"
)

var actions = map[Action]func(*world, *cluster, Event){
	Maintain: maintain, Upgrade: upgradeCluster, NewImage: changeImage, BadImage: changeImage,
	Hold: holdCluster, Freeze: freeze, Override: override, Pause: pause, Scale: scale, DeleteMachine: onHost(deleteMachine),
	FailNode: onHost(failNode), FailCheck: failCheck, BlockDrain: onHost(blockDrain), LatePod: latePod,
	OtherTool: onHost(otherTool), OtherMarks: onHost(otherMarks),
	Crash: crashLeader, Lag: lag, LoseWrites: loseWrites, Outage: outage, Move: move, DeleteDrains: deleteDrains,
}

func upgradeCluster(w *world, c *cluster, _ Event) {
	// Cluster API refuses a new version until the last has reached every Machine.
	if c.upgrade.running {
		return
	}
	c.upgrade.minor++
	c.upgrade.running, c.upgrade.hook = true, v1alpha1.BeforeClusterUpgrade
	c.noteChange()
	w.logf("%s is given %s", c.name, version(c.upgrade.minor))
	edit(&w.store, c.object(), func(object *clusterv1.Cluster) { object.Spec.Topology.Version = version(c.upgrade.minor) })
}

func isBad(image string) bool { return strings.HasPrefix(image, "bad") }

func changeImage(w *world, c *cluster, e Event) {
	name, image, apply := "the control plane of "+c.name, &c.memberImage, func() { c.lastEdit = time.Now() }
	if c.Members == 0 || e.Pick%2 == 0 {
		g := c.groups[e.Pick/2%len(c.groups)]
		name, image, apply = g.name, &g.image, g.apply
	}
	set := func(next string) {
		w.logf("%s is given %s", name, next)
		*image = next
		c.noteChange()
		apply()
	}
	before, good := *image, fmt.Sprint("image", e.At)
	if e.Do == NewImage {
		set(good)
		return
	}
	bad := fmt.Sprint("bad", e.At)
	set(bad)
	w.after(e.For.duration(), func() {
		if e.Pick%3 == 0 && !isBad(before) {
			good = before
		}
		// A control plane has a way back only to an image that it still runs.
		owed := *image == bad && c.showsFailure() && (image != &c.memberImage || slices.ContainsFunc(c.hosts, func(h *host) bool {
			return h.isMember() && h.image == good && !h.deleted.now
		}))
		c.rescues = append(c.rescues, &rescue{image: bad, at: time.Now().Add(rescueAfter), owed: owed})
		if *image == bad {
			set(good)
		}
	})
}

// annotate sets an annotation on a Cluster for some time, unless it has that already.
func (c *cluster) annotate(key, value string, e Event) {
	if has(c.object(), key) {
		return
	}
	c.logf("%s gets %s for %ds", c.name, key, e.For)
	edit(&c.store, c.object(), func(object *clusterv1.Cluster) { metav1.SetMetaDataAnnotation(&object.ObjectMeta, key, value) })
	c.after(e.For.duration(), func() {
		edit(&c.store, c.object(), func(object *clusterv1.Cluster) { delete(object.Annotations, key) })
	})
}

func holdCluster(_ *world, c *cluster, e Event) { c.annotate(v1alpha1.HoldAnnotation, "not now", e) }

func override(_ *world, c *cluster, e Event) {
	c.annotate(v1alpha1.SkipHoldUntilAnnotation, time.Now().Add(e.For.duration()).UTC().Format(time.RFC3339), e)
}

func freeze(w *world, c *cluster, e Event) {
	f := v1alpha1.Freeze{From: stamp(), Until: metav1.NewTime(stamp().Add(e.For.duration()))}
	w.logf("the %s wave is frozen for %ds", c.wave, e.For)
	edit(&w.store, get[*v1alpha1.MaintenancePolicy](&w.tables, c.wave), func(p *v1alpha1.MaintenancePolicy) { p.Spec.Freezes = append(p.Spec.Freezes, f) })
}

func pause(w *world, c *cluster, e Event) {
	set := func(paused bool) {
		edit(&w.store, c.object(), func(object *clusterv1.Cluster) { object.Spec.Paused = &paused })
	}
	w.logf("%s is paused for %ds", c.name, e.For)
	w.trouble(e.For.duration())
	set(true)
	w.after(e.For.duration(), func() { set(false) })
}

func scale(w *world, c *cluster, e Event) {
	g := c.groups[e.Pick/2%len(c.groups)]
	g.replicas = max(g.replicas+int32(e.Pick%2*2-1), 1)
	w.logf("%s is scaled to %d", g.name, g.replicas)
	g.apply()
}

func failCheck(w *world, c *cluster, e Event) {
	w.logf("an app of %s is down for %ds", c.name, e.For)
	c.checkFaults++
	w.after(e.For.duration(), func() { c.checkFaults-- })
}

// nodes returns the hosts that have joined and are not being destroyed.
func (c *cluster) nodes() []*host {
	return c.where(func(h *host) bool { return h.joined && h.goneAt.IsZero() })
}

func (h *host) exists() bool { return slices.Contains(h.hosts, h) }
