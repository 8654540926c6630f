package simulation

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Generate returns a seed's scenario. Each is small, so that its faults meet its work, and many can be run.
func Generate(seed uint64) Scenario {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	s := Scenario{Seed: seed, Rules: d.rules()}
	if d.oneIn(5) {
		d.fleet(&s)
	} else {
		d.cluster(&s)
	}
	// A seed has only some kinds of trouble, so that one kind can strike several times.
	kinds := []Action{Crash, pick(d, faults...), pick(d, faults...), pick(d, mishaps...), pick(d, mishaps...), pick(d, mishaps...)}
	work := slices.Clone(s.Events)
	for range 2 + d.IntN(7) {
		e := Event{At: pick(d, work...).At + d.seconds(0, pick[Seconds](d, 10, 60, 150)), Do: pick(d, kinds...), Pick: d.IntN(12), For: d.seconds(5, 120)}
		if e.Cluster = d.IntN(len(s.Clusters)); slices.Contains(faults, e.Do) {
			e.For = d.seconds(2, 30)
		}
		s.Events = append(s.Events, e)
	}
	slices.SortStableFunc(s.Events, func(a, b Event) int { return cmp.Compare(a.At, b.At) })
	return s
}

var (
	faults  = []Action{Crash, Lag, Lag, Lag, LoseWrites, LoseWrites, Outage, Move, DeleteDrains}
	mishaps = []Action{
		FailNode, FailNode, FailCheck, FailCheck, Hold, Hold, Freeze, Override, Pause, DeleteMachine, Scale, BlockDrain, LatePod, OtherTool, OtherMarks,
	}
)

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool                    { return d.IntN(n) == 0 }
func (d dice) seconds(least, most Seconds) Seconds { return least + Seconds(d.IntN(int(most-least)+1)) }
func pick[T any](d dice, among ...T) T             { return among[d.IntN(len(among))] }

func (d dice) rules() Rules {
	r := Rules{
		MaxDraining: pick(d, 1, 1, 2, 3), ZoneDraining: pick(d, 0, 0, 1), MaxUnavailable: pick(d, 0, 1, 2, 2),
		OneZone: d.oneIn(4), Windows: d.oneIn(6), CheckEvery: pick[Seconds](d, 0, 0, 2, 8), Soak: pick[Seconds](d, 0, 0, 0, 20),
	}
	if r.CheckEvery > 0 {
		r.Workloads, r.Soak = d.oneIn(3), pick[Seconds](d, 0, 20)
	}
	return r
}

func (d dice) cluster(s *Scenario) {
	c := ClusterSpec{Workers: slices.Clone(pick(d, []int32{2}, []int32{3}, []int32{2, 1}, []int32{2, 2})), MaxSurge: pick[int32](d, 0, 1, 1, 2)}
	if d.oneIn(5) {
		c.Members, c.Workers = 3, []int32{pick[int32](d, 1, 2)}
	}
	s.Clusters = []ClusterSpec{c}
	for i := range pick(d, 1, 2, 2, 3) {
		e := Event{At: d.seconds(5, Seconds(10+40*i)), Do: pick(d, Maintain, Maintain, Maintain, Maintain, NewImage, NewImage, Upgrade, BadImage), Pick: d.IntN(12)}
		switch e.Do {
		case Maintain:
			if e.Job = d.job(); d.oneIn(4) {
				e.For = d.seconds(1, 60)
			}
		case BadImage:
			e.For = d.seconds(10, 120)
		default:
		}
		s.Events = append(s.Events, e)
	}
}

func (d dice) job() Job {
	j := Job{Nodes: 1 + d.IntN(3), MaxUnavailable: pick(d, 0, 1, 1, 2), CordonFirst: d.oneIn(8), RespectWindows: d.oneIn(6)}
	switch d.IntN(4) {
	case 0:
		j.DoneWhen = v1alpha1.DoneWhenRebooted
	case 1, 2:
		j.DoneWhen, j.Replacement = v1alpha1.DoneWhenReplaced, pick(d, v1alpha1.ReplaceFirst, v1alpha1.ReplaceAfter)
	}
	if d.oneIn(4) {
		j.From = d.seconds(0, 40)
		j.Until = j.From + d.seconds(5, 120)
	}
	if d.oneIn(6) {
		j.GiveUpAfter = 30
	}
	return j
}

// fleet gives each cluster the same change, in any order.
func (d dice) fleet(s *Scenario) {
	s.Rules.WaveSoak, s.Rules.MaxClusters = pick[Seconds](d, 0, 30, 90), pick(d, 1, 1, 1, 0)
	change := pick(d, Upgrade, NewImage)
	for i := range 3 {
		s.Clusters = append(s.Clusters, ClusterSpec{Workers: []int32{pick[int32](d, 1, 1, 2)}, MaxSurge: 1})
		s.Events = append(s.Events, Event{At: d.seconds(5, 30), Do: change, Cluster: i})
	}
	// The later wave moves long after it was changed, and this also draws trouble to that time.
	late := Event{At: d.seconds(40, 100) + s.Rules.WaveSoak, Do: pick(d, Hold, Hold, NewImage, Maintain), Cluster: d.IntN(3), For: d.seconds(5, 40)}
	if late.Do == Maintain {
		late.Job = d.job()
	}
	s.Events = append(s.Events, late)
}
