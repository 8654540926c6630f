package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/wave"
	"github.com/capi-drydock/drydock/internal/workload/checks"
)

// checkedWorld has one check, which is evaluated only when a test says so.
func checkedWorld(groups map[string]int, soak v1alpha1.Duration) *world {
	w := newWorld(groups)
	w.rules().Soak, w.rules().Checks = soak, []v1alpha1.Check{{Name: "db", Objects: &v1alpha1.ObjectsCheck{}}}
	return w
}

// evaluate answers the last decision's order a second later, as the runner would.
func (w *world) evaluate(result v1alpha1.CheckResult) {
	w.Now = w.Now.Add(time.Second)
	last := w.Checks.Results
	w.Checks.Results = nil
	for i, check := range w.out.Order.Checks {
		r := checks.Result{Check: check, Result: result, At: w.Now, Since: w.Now}
		if i < len(last) && last[i].Result == result {
			r.Since = last[i].Since
		}
		w.Checks.Results = append(w.Checks.Results, r)
	}
	w.settle()
}

func (w *world) drain(node string) {
	w.Now = w.Now.Add(time.Second)
	w.report(node, 0)
	w.settle()
}

func TestAStepNeedsAResultFromAfterTheLastAndItsSoak(t *testing.T) {
	g, w := NewWithT(t), checkedWorld(map[string]int{"a": 3}, "10m")
	w.settle()
	g.Expect(w.out.Order.Checks).To(BeEmpty(), "nothing waits")

	w.maintain("rack", nodes("a0", "a1"))
	w.settle()
	g.Expect(w.waitingFor("a0")).To(Equal(v1alpha1.CheckingReason))
	w.evaluate(v1alpha1.CheckUnknown)
	g.Expect(w.waitingFor("a0")).To(Equal(v1alpha1.CheckUnknownReason))
	w.evaluate(v1alpha1.CheckPassed)
	g.Expect(w.granted()).To(ConsistOf("a0"), "the first step needs no soak")

	w.after(time.Hour)
	g.Expect(w.waitingFor("a1")).To(Equal(v1alpha1.StepRunningReason))
	w.drain("a0")
	g.Expect(w.waitingFor("a1")).To(Equal(v1alpha1.CheckingReason), "the old result proves nothing")
	w.evaluate(v1alpha1.CheckPassed)
	w.after(9 * time.Minute)
	w.evaluate(v1alpha1.CheckFailed)
	w.evaluate(v1alpha1.CheckPassed)
	w.after(9 * time.Minute)
	w.evaluate(v1alpha1.CheckPassed)
	g.Expect(w.waitingFor("a1")).To(Equal(v1alpha1.SoakingReason), "a flap starts the soak again")
	w.after(time.Minute)
	g.Expect(w.granted()).To(ConsistOf("a0"), "it takes a result from the end of the soak")
	w.evaluate(v1alpha1.CheckPassed)
	g.Expect(w.granted()).To(ConsistOf("a0", "a1"))
}

func TestWhatAFailingCheckHolds(t *testing.T) {
	override := func(w *world, object *metav1.ObjectMeta) {
		metav1.SetMetaDataAnnotation(object, v1alpha1.SkipHoldUntilAnnotation, w.Now.Add(time.Hour).Format(time.RFC3339))
	}
	roll := func(w *world) { w.outdate("a0"); w.delete("a0") }
	maintain := func(w *world) { w.maintain("rack", nodes("a0")) }
	for _, c := range []struct {
		name string
		do   func(*world)
		goes bool
	}{
		{"a rollout", roll, false},
		{"a maintenance", maintain, false},
		{"no repair", func(w *world) { w.fail("a0"); roll(w) }, true},
		{"no scale-down", func(w *world) { w.delete("a0") }, true},
		{"no overridden Cluster", func(w *world) { roll(w); override(w, &w.Cluster.ObjectMeta) }, true},
		{"no overridden Machine", func(w *world) { roll(w); override(w, &w.machine("a0").ObjectMeta) }, true},
		{"no overridden maintenance", func(w *world) { maintain(w); override(w, &w.maintenance("rack").ObjectMeta) }, true},
		{"no node that it does not select", func(w *world) {
			roll(w)
			w.rules().Checks[0].NodeSelector = &v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{zoneLabel: "b"}}
		}, true},
		{"nothing in mode Observe", func(w *world) { maintain(w); w.rules().Mode = v1alpha1.ModeObserve }, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := checkedWorld(map[string]int{"a": 2, "b": 1}, "")
			c.do(w)
			w.settle()
			w.evaluate(v1alpha1.CheckFailed)
			NewWithT(t).Expect(slices.Contains(w.granted(), "a0")).To(Equal(c.goes))
		})
	}
}

// Whatever the checks say and whenever drains end, a node begins only beside a step that has just begun, or on a
// pass that is newer than the end of every drain before it. And once the checks pass, every node has its turn.
func TestStepsUnderRandomResults(t *testing.T) {
	for seed := range uint64(100) {
		g, random := NewWithT(t), rand.New(rand.NewPCG(seed, 0))
		w := checkedWorld(map[string]int{"a": 3, "b": 3}, v1alpha1.Duration(fmt.Sprint(random.IntN(4), "s")))
		w.rules().Budgets = []v1alpha1.Budget{{MaxDraining: amount(fmt.Sprint(1 + random.IntN(3)))}}
		w.maintain("all", nodes("a0", "b0", "a1", "b1", "a2", "b2"))
		var lastEnd time.Time
		for turn := 0; len(w.granted()) < 6; turn++ {
			g.Expect(turn).To(BeNumerically("<", 300), "seed %d", seed)
			before := w.granted()
			draining := slices.DeleteFunc(w.granted(), func(n string) bool { return w.Drains[n].Status.Phase == v1alpha1.NodeDrained })
			switch roll := random.IntN(6); {
			case roll < 2 && len(draining) > 0:
				w.drain(draining[random.IntN(len(draining))])
				lastEnd = w.Now
			case roll == 2:
				w.Checks = checks.Report{} // A restart.
				w.settle()
			case roll == 3 && turn < 40:
				w.evaluate(v1alpha1.CheckFailed)
			default:
				w.evaluate(v1alpha1.CheckPassed)
			}
			if len(w.granted()) > len(before) {
				soak, _ := w.rules().Soak.Value()
				g.Expect(w.Checks.Results).To(ConsistOf(And(HaveField("Result", v1alpha1.CheckPassed), HaveField("At", BeTemporally(">", lastEnd)))), "seed %d", seed)
				g.Expect(w.Now.Sub(lastEnd)).To(BeNumerically(">=", soak), "seed %d", seed)
			}
			if turn == 40 {
				w.rules().Soak = "1s"
			}
		}
	}
}

func TestWorkStaysInOneZone(t *testing.T) {
	g, w := NewWithT(t), newWorld(map[string]int{"a": 2, "b": 2})
	w.rules().Budgets = []v1alpha1.Budget{{TopologyKey: zoneLabel, MaxDomains: 1}}
	w.maintain("all", nodes("a0", "b0", "a1", "b1"), func(m *v1alpha1.NodeMaintenance) { m.Spec.MaxUnavailable = amount("1") })
	var order []string
	for range 4 {
		w.settle()
		g.Expect(w.granted()).To(HaveLen(1))
		order = append(order, w.granted()[0])
		w.drain(w.granted()[0])
		w.handBack("all", w.granted()[0])
		w.settle()
	}
	g.Expect(order).To(Equal(nodes("a0", "a1", "b0", "b1")))
}

func TestANodeIsPassedOverForAtMostMaxDelay(t *testing.T) {
	g, w := NewWithT(t), newWorld(map[string]int{"a": 2})
	w.maintain("rack", nodes("a0", "a1"), func(m *v1alpha1.NodeMaintenance) { m.Spec.Drain.MaxDelay = "1h" })
	w.maintain("impatient", nodes("a0"))
	w.settle()
	g.Expect(w.granted()).To(BeEmpty(), "the pods have not been looked at")
	w.report("a0", 1)
	w.Drains["a0"].Status.DoNotDisrupt = v1alpha1.PodSample{Count: 1, Pods: []string{"shop/batch"}}
	w.report("a1", 1)
	w.settle()
	w.drain("a1")
	g.Expect(w.waitingFor("a0")).To(Equal(v1alpha1.DoNotDisruptReason))
	w.after(time.Hour)
	g.Expect(w.granted()).To(ConsistOf("a0", "a1"))
}

func TestADrainableCheckHoldsOnlyTheStartOfAnUpgrade(t *testing.T) {
	g, w := NewWithT(t), checkedWorld(map[string]int{"a": 2, "b": 1}, "")
	w.rules().Checks = []v1alpha1.Check{{Name: "preflight", Drainable: &v1alpha1.DrainableCheck{}}}
	w.rules().Rollout.DuringMaintenance = v1alpha1.DuringMaintenanceProceed
	w.Deployments[slices.IndexFunc(w.Deployments, func(d clusterv1.MachineDeployment) bool { return d.Name == "a" })].Spec.Template.Spec.Version = "v1.34.0"
	w.machine("a0").Spec.Version = "v1.33.0"
	w.delete("a0")
	w.settle()
	w.evaluate(v1alpha1.CheckFailed)
	g.Expect(w.reason("a0", v1alpha1.CAPIRolloutHeldCondition)).To(Equal(v1alpha1.CheckFailedReason))
	w.maintain("rack", nodes("b0"))
	w.settle()
	g.Expect(w.granted()).To(ConsistOf("b0"))
}

func TestAMachineNamesTheCheckThatKeepsItsClusterFromAskingForASlot(t *testing.T) {
	w := checkedWorld(map[string]int{"a": 2}, "")
	w.rules().Rollout.MaxClusters = amount("1")
	w.Fleet.Directory = wave.NewDirectory(wave.Objects{Clusters: []clusterv1.Cluster{*w.Cluster}, Policies: w.Policies})
	w.outdate("a0")
	w.delete("a0")
	w.settle()
	w.evaluate(v1alpha1.CheckFailed)
	NewWithT(t).Expect(w.reason("a0", v1alpha1.CAPIRolloutHeldCondition)).To(Equal(v1alpha1.CheckFailedReason))
}
