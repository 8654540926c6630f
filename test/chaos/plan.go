// Package chaos tells seeded scenarios in the lab: planned work and failing nodes on a small cluster, while
// drydock and its API servers suffer every fault. Package check says whether drydock kept its promises.
package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/chaos/check"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

// plan is all that a seed decides. Nodes get their names at random, so a step picks one by its position.
type plan struct {
	limits check.Limits
	// kubeadm is whether there is a real control plane of three Machines.
	kubeadm bool
	// stubborn adds a pod whose budget allows nothing until the faults stop, and surge one that is the only replica.
	stubborn, surge bool
	// upgrades is whether the change is a new version, and not a new image.
	upgrades bool
	// checked adds a check that fails from time to time, and a soak.
	checked bool
	ending  ending
	wave    wave
	// The tracks run side by side, and the steps of each in turn.
	tracks [][]step
	cued   [][]cued
	// The companions run beside them, and on until the cluster has come to rest.
	companions []action
}

// ending is how the first maintenance ends.
type ending string

const (
	handedBack    ending = "HandedBack"
	rebooted      ending = "Rebooted"
	replacedFirst ending = "Replaced, First"
	replacedAfter ending = "Replaced, After"
	scheduled     ending = "HandedBack, or at schedule.until"
)

func (e ending) replaces() bool { return e == replacedFirst || e == replacedAfter }

// step is one thing that is done to a scenario, no sooner than at. It is tried until it succeeds.
type step struct {
	at   time.Duration
	what string
	do   action
}

// cued is a step that is taken when its cue returns, and not at a time.
type cued struct {
	cue  action
	what string
	do   action
}

type action func(context.Context, *scenario) error

// dice draws a plan.
type dice struct {
	*rand.Rand
	storm time.Duration
}

// between returns a time between two percentages of the storm.
func (d dice) between(from, to int) time.Duration {
	return (d.storm * time.Duration(from*100+d.IntN((to-from)*100)) / 10000).Round(100 * time.Millisecond)
}

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// spread shuffles the steps, and gives each an equal share of the storm.
func (d dice) spread(steps ...step) []step {
	d.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	share := 100 / len(steps)
	for i := range steps {
		steps[i].at = d.between(i*share, i*share+share/2)
	}
	return steps
}

func newPlan(seed uint64, o Options) plan {
	d := dice{Rand: rand.New(rand.NewPCG(seed, 0)), storm: o.Storm}
	p := plan{kubeadm: seed%4 == 0, stubborn: seed%3 == 0, surge: d.IntN(2) == 0}
	p.upgrades = seed%2 == 1 || seed%8 == 0
	p.ending = []ending{handedBack, rebooted, replacedFirst, replacedAfter, scheduled}[seed%5]
	// No seed has both the Machines of a control plane and those of other clusters.
	p.wave = map[uint64]wave{5: laterWave, 10: laterWave, 11: earlierWave}[seed%12]
	p.checked = seed%7 < 3 || p.wave == earlierWave
	p.limits = check.Limits{MaxDraining: oneOf(d, 1, 1, 2), MaxUnavailable: oneOf(d, 2, 3), Patience: time.Minute}
	p.tracks = append(p.work(d), processFaults(d), apiFaults(d, o.Restarts), handDeletions(d))
	if p.checked {
		p.companions = append(p.companions, flicker(d))
	}
	if p.ending == rebooted {
		p.companions = append(p.companions, reboot)
	}
	if p.wave == laterWave {
		p.companions = append(p.companions, changeStaging(d, p.upgrades))
	}
	return p
}

// work overlaps so that a rollout is asked for near a maintenance, and later holds meet it half done.
func (p plan) work(d dice) [][]step {
	group, other := "a", "b"
	if d.IntN(2) == 0 {
		group, other = other, group
	}
	first := oneOf(d, group, other)
	if p.kubeadm && !p.ending.replaces() {
		first = controlPlane
	}
	// An upgrade replaces every node, and with them whatever drydock might have left on one.
	change := step{d.between(0, 25), "roll group " + group, roll(group)}
	if p.upgrades {
		change.what, change.do = "upgrade", upgrade
	}
	end := oneOf(d, v1alpha1.StageComplete, v1alpha1.StageIdle, deleted)
	stage, size := oneOf(d, v1alpha1.StageDrain, v1alpha1.StageDrain, v1alpha1.StageCordon), oneOf[int32](d, 1, 3)
	failure := oneOf(d, kubelet.Unreachable, kubelet.NotReady("the disk is full"))
	failsAt := d.between(5, 70)

	tracks := [][]step{
		{change, {d.between(25, 90), fmt.Sprintf("scale group %s to %d", other, size), scale(other, size)}},
		p.firstMaintenance(d, first, end),
		{{d.between(50, 65), "hold", hold(true)}, {d.between(70, 80), "end the hold", hold(false)}},
		{
			{d.between(70, 85), "maintain two nodes: " + string(stage), maintainNodes("second", stage, d.Int(), d.Int())},
			switchOff(oneOf(d, true, false)),
			{d.between(95, 100), "switch the nodes on", healNodes},
		},
		{
			{failsAt, "a node fails: " + failure.Reason, failNode(d.Int(), failure)},
			{failsAt + d.between(10, 40), "it recovers, if it is still there", healNodes},
		},
		d.spread(
			mark(check.Taint, d.Int()), mark(check.Taint, d.Int()), mark(check.Exclusion, d.Int()), mark(check.Shield, d.Int()),
			mark(check.DisabledShield, d.Int()), step{what: "someone else shields a Machine", do: shieldMachine(d.Int())},
		),
	}
	if p.stubborn {
		// This maintenance holds the cluster for the whole storm, which makes for long waits.
		tracks = append(tracks, []step{
			{0, "drain the node of the stubborn pod", maintainStubborn},
			{d.between(50, 70), "force the stubborn pod out", forceStubborn},
		})
	}
	if p.wave != "" {
		tracks = append(tracks, changeTwins(p.upgrades))
	}
	return tracks
}

// firstMaintenance takes a whole group. Half of those that can end by themselves are left to.
func (p plan) firstMaintenance(d dice, group string, end v1alpha1.Stage) []step {
	begin := d.between(0, 10)
	steps := []step{{begin, fmt.Sprintf("drain group %s until: %s", group, p.ending), maintainGroup("first", group, oneOf(d, 1, 2), p.ending, d.storm)}}
	power, back := switchOff(oneOf(d, true, false)), step{d.between(15, 30), "hand back its drained nodes", handBack("first")}
	if p.ending == handedBack || p.ending == scheduled {
		steps = append(steps, power, back)
	}
	if at := d.between(30, 45); p.ending == handedBack || d.IntN(2) == 0 {
		steps = append(steps, step{at, "end that maintenance: " + string(end), endMaintenance("first", end)})
	}
	return append(steps, step{d.between(45, 55), "switch the nodes on", healNodes})
}
