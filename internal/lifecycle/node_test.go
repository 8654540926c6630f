package lifecycle

import (
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

var now = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) *metav1.Time { return new(metav1.NewTime(now.Add(-d))) }

func byMaintenance(action v1alpha1.Action) []v1alpha1.DrainRequest {
	return []v1alpha1.DrainRequest{{Kind: v1alpha1.RequestNodeMaintenance, Name: "m", Action: action}}
}

func byMachine(exemption v1alpha1.Exemption) []v1alpha1.DrainRequest {
	return []v1alpha1.DrainRequest{{Kind: v1alpha1.RequestMachine, Name: "a", Action: v1alpha1.ActionDrain, Exemption: exemption}}
}

// stored returns a NodeDrain whose status is of its present spec.
func stored(requests []v1alpha1.DrainRequest, phase v1alpha1.NodePhase) *v1alpha1.NodeDrain {
	return &v1alpha1.NodeDrain{
		ObjectMeta: metav1.ObjectMeta{Generation: 1},
		Spec:       v1alpha1.NodeDrainSpec{Requests: requests, Action: Granted(requests)},
		Status:     v1alpha1.NodeDrainStatus{ObservedGeneration: 1, Phase: phase},
	}
}

func TestEachFindingFromEachPhase(t *testing.T) {
	phases := []v1alpha1.NodePhase{"Pending", "Cordoned", "Draining", "Drained"}
	all := func(s Step) [4]Step { return [4]Step{s, s, s, s} }
	for action, findings := range map[v1alpha1.Action]map[Finding][4]Step{
		"Wait": {
			NoFinding: all(Queued), Inconclusive: all(Queued), Uncordoned: all(Queued), Unshielded: all(Queued), Marked: all(Queued),
			PodsLeft: all(Queued), VolumesLeft: all(Queued), Empty: all(Queued), Missing: all(Out),
		},
		"Cordon": {
			NoFinding: {Queued, Cordoned, Cordoned, Cordoned}, Inconclusive: {Queued, Cordoned, Cordoned, Cordoned}, Uncordoned: all(Queued),
			Unshielded: all(Cordoned), Marked: all(Cordoned), PodsLeft: all(Cordoned), VolumesLeft: all(Cordoned), Empty: all(Cordoned), Missing: all(Out),
		},
		"Drain": {
			NoFinding: {Evicting, Evicting, Evicting, Out}, Inconclusive: {Evicting, Evicting, Evicting, Out}, Uncordoned: all(Evicting),
			Unshielded: all(Cordoned), Marked: all(Evicting), PodsLeft: all(Evicting), VolumesLeft: all(Detaching), Empty: all(Out), Missing: all(Out),
		},
	} {
		g := NewWithT(t)
		g.Expect(findings).To(HaveLen(int(Missing) + 1))
		for found, steps := range findings {
			for i, phase := range phases {
				requests := byMaintenance(action)
				s := Advance(Node{Drain: stored(requests, phase), Requests: requests, Found: found}, now)
				g.Expect(s.Step).To(Equal(steps[i]), "%s, finding %d, from %s", action, found, phase)
				g.Expect(s.Drained).To(Equal(s.Step == Out && found != Inconclusive), "%s, finding %d, from %s", action, found, phase)
			}
		}
	}
}

func TestWhatANodeCountsAs(t *testing.T) {
	type counts struct {
		maintenance                               v1alpha1.NodePhase
		shield, keepCordon, draining, unavailable bool
	}
	at := func(requests []v1alpha1.DrainRequest, phase v1alpha1.NodePhase, edits ...func(*v1alpha1.NodeDrain)) Node {
		n := Node{Drain: stored(requests, phase), Requests: requests, Health: Ready}
		for _, edit := range edits {
			edit(n.Drain)
		}
		return n
	}
	stale := func(d *v1alpha1.NodeDrain) { d.Generation++ }
	podLanded := func(d *v1alpha1.NodeDrain) { d.Status.Pods = &v1alpha1.PodCounts{Remaining: 1} }
	for name, tc := range map[string]struct {
		node Node
		want counts
	}{
		"in service":                {Node{Health: Ready}, counts{}},
		"not Ready":                 {Node{Health: NotReady}, counts{unavailable: true}},
		"queued":                    {at(byMaintenance("Wait"), "Pending"), counts{maintenance: "Pending"}},
		"cordoned":                  {at(byMaintenance("Cordon"), "Cordoned"), counts{maintenance: "Cordoned", shield: true, unavailable: true}},
		"cordoned by hand":          {Node{Health: Ready, Unschedulable: true}, counts{unavailable: true}},
		"updating in place":         {Node{Health: Ready, UpdatingInPlace: true}, counts{unavailable: true}},
		"draining":                  {at(byMaintenance("Drain"), "Draining"), counts{maintenance: "Draining", shield: true, draining: true, unavailable: true}},
		"drained":                   {at(byMaintenance("Drain"), "Drained"), counts{maintenance: "Drained", shield: true, unavailable: true}},
		"drained under an old spec": {at(byMaintenance("Drain"), "Drained", stale), counts{maintenance: "Drained", shield: true, draining: true, unavailable: true}},
		"called off, and not stopped": {
			Node{Health: Ready, Drain: stored(byMaintenance("Drain"), "Draining"), Marks: state.Marks{Action: "Drain"}},
			counts{maintenance: "Returning", shield: true, draining: true, unavailable: true},
		},
		"another tool's":           {Node{Health: Ready, Foreign: ForeignActive}, counts{maintenance: "Pending", shield: true, keepCordon: true, unavailable: true}},
		"another tool's, cordoned": {Node{Health: Ready, Foreign: ForeignCordoned}, counts{maintenance: "Cordoned", shield: true, keepCordon: true, unavailable: true}},
		"another tool's, drained":  {Node{Health: Gone, Foreign: ForeignDrained}, counts{maintenance: "Drained", shield: true, keepCordon: true, unavailable: true}},
		"its Machine waits":        {Node{Health: Ready, Machine: MachineWaiting}, counts{}},
		"its Machine is leaving":   {Node{Health: Ready, Machine: MachineLeaving}, counts{keepCordon: true, unavailable: true}},
		"Cluster API drains it":    {Node{Health: Ready, Machine: MachineDraining}, counts{keepCordon: true, draining: true, unavailable: true}},
		"drained for its Machine":  {at(byMachine(""), "Draining"), counts{draining: true, unavailable: true}},
		"exempt as unhealthy":      {at(byMachine("Unhealthy"), "Draining", podLanded), counts{unavailable: true}},
		"exempt as empty":          {at(byMachine("Empty"), "Draining"), counts{unavailable: true}},
		"no longer empty":          {at(byMachine("Empty"), "Draining", podLanded), counts{draining: true, unavailable: true}},
	} {
		s := Advance(tc.node, now)
		NewWithT(t).Expect(counts{s.Maintenance, s.Shield, s.KeepCordon, s.Draining, s.Unavailable}).To(Equal(tc.want), name)
	}
}

func TestWhenANodeIsBack(t *testing.T) {
	returning := func(since time.Duration) *v1alpha1.NodeDrain {
		return &v1alpha1.NodeDrain{Spec: v1alpha1.NodeDrainSpec{Action: "Wait", ReturningSince: ago(since)}}
	}
	for name, tc := range map[string]struct {
		node   Node
		step   Step
		shield bool
	}{
		"just handed back":            {Node{Drain: stored(byMaintenance("Drain"), "Drained"), Health: Ready}, Returning, true},
		"it never had its turn":       {Node{Drain: stored(byMaintenance("Wait"), "Pending"), Health: Ready}, InService, false},
		"its Machine's drain is over": {Node{Drain: stored(byMachine(""), "Drained"), Health: Gone}, InService, false},
		"Ready":                       {Node{Drain: returning(0), Health: Ready}, InService, false},
		"still cordoned":              {Node{Drain: returning(time.Hour), Health: Ready, Marks: state.Marks{Cordon: true}}, Returning, true},
		"still down":                  {Node{Drain: returning(9 * time.Minute), Health: NotReady}, Returning, true},
		"down for too long":           {Node{Drain: returning(10 * time.Minute), Health: NotReady}, InService, false},
		"down, and its Machine goes":  {Node{Drain: returning(0), Health: NotReady, Machine: MachineWaiting}, InService, false},
		"gone, with a Machine":        {Node{Drain: returning(0), Health: Gone, Machine: MachineLive}, Returning, true},
		"gone for good":               {Node{Drain: returning(0), Health: Gone}, InService, false},
		"unobserved":                  {Node{Drain: returning(0)}, Returning, true},
		"unobserved for too long":     {Node{Drain: returning(time.Hour)}, Returning, false},
		"left down by another tool":   {Node{Foreign: ForeignEnded, Health: NotReady, Machine: MachineLive}, Returning, true},
		"left up by another tool":     {Node{Foreign: ForeignEnded, Health: Ready, Machine: MachineLive}, InService, false},
		"asked for again":             {Node{Drain: returning(0), Health: NotReady, Requests: byMaintenance("Wait")}, Queued, true},
	} {
		NewWithT(t).Expect(Advance(tc.node, now)).To(And(HaveField("Step", tc.step), HaveField("Shield", tc.shield)), name)
	}
}

// TestRandomLives feeds each state back into the NodeDrain, as the controllers do, among random requests and findings.
func TestRandomLives(t *testing.T) {
	g, reached := NewWithT(t), map[Step]bool{}
	for seed := range uint64(300) {
		r, at := rand.New(rand.NewPCG(seed, 0)), now
		n := Node{Drain: &v1alpha1.NodeDrain{}, Machine: MachineLive}
		// confirmed is whether the last look that found anything found the node empty or missing.
		confirmed := false
		advance := func() State {
			s := Advance(n, at)
			n.Drain.Spec = v1alpha1.NodeDrainSpec{Requests: n.Requests, Action: s.Action, ReturningSince: s.ReturningSince}
			n.Drain.Status.Phase = s.Step.Phase()
			return s
		}
		for range 60 {
			if r.IntN(4) == 0 {
				n.Requests = [][]v1alpha1.DrainRequest{nil, byMaintenance("Wait"), byMaintenance("Cordon"), byMaintenance("Drain"), byMaintenance("Drain")}[r.IntN(5)]
			}
			n.Found, n.Health, at = Finding(r.IntN(int(Missing)+1)), Health(r.IntN(int(Ready)+1)), at.Add(time.Duration(r.IntN(200))*time.Second)
			if n.Found > Inconclusive {
				confirmed = n.Found == Empty || n.Found == Missing
			}
			wasOut := n.Drain.Spec.Action != "" && n.Drain.Spec.Action != v1alpha1.ActionWait
			s := advance()
			reached[s.Step] = true
			g.Expect(s.Step != Out || confirmed).To(BeTrue(), "seed %d: Out without a look that says so", seed)
			g.Expect(s.Action == v1alpha1.ActionWait || s.Shield && s.InMaintenance).To(BeTrue(), "seed %d: out of service without a shield", seed)
			g.Expect(!s.Draining || s.Unavailable && !s.Drained).To(BeTrue(), "seed %d: %+v", seed, s)
			g.Expect(!wasOut || s.OutForMaintenance()).To(BeTrue(), "seed %d: in service without having returned", seed)
			g.Expect(s.Step != InService || !s.Shield && !s.Draining).To(BeTrue(), "seed %d: in service with %+v", seed, s)
		}
		n.Requests, n.Found, n.Health = nil, NoFinding, Ready
		advance()
		g.Expect(advance()).To(Equal(State{Step: InService, Action: v1alpha1.ActionWait}), "seed %d: something is left", seed)
	}
	g.Expect(reached).To(HaveLen(int(Returning) + 1))
}
