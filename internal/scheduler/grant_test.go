package scheduler_test

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler"
	"github.com/capi-drydock/drydock/internal/workload/sources"
)

func foreign(nodes ...string) sources.Snapshot {
	return sources.Snapshot{Requests: []sources.Request{{Source: "nodemaintenances.example", Name: "theirs", Nodes: nodes, State: sources.Active}}}
}

func TestWhoGoesFirst(t *testing.T) {
	all := v1alpha1.Budget{MaxDraining: amount("100%")}
	unavailable := func(n string) []v1alpha1.Budget { return []v1alpha1.Budget{all, {MaxUnavailable: amount(n)}} }
	inZoneA := &v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{zoneLabel: "a"}}
	workers := nodes("a0", "a1", "a2", "b0", "b1", "b2")
	for name, tc := range map[string]struct {
		budgets []v1alpha1.Budget
		before  func(*world)
		edit    func(*v1alpha1.NodeMaintenance)
		ask     []string
		want    []string
		// lastWaitsFor is why the last of ask waits.
		lastWaitsFor string
	}{
		"10% of 11 nodes rounds up to 2": {ask: workers, want: nodes("a0", "a1"), lastWaitsFor: "MaxDraining"},
		"in the request's order":         {ask: nodes("b2", "a1", "a0"), want: nodes("a1", "b2"), lastWaitsFor: "MaxDraining"},
		"a budget replaces the default":  {budgets: []v1alpha1.Budget{all}, ask: workers, want: workers},
		"all budgets must allow it":      {budgets: []v1alpha1.Budget{all, {MaxDraining: amount("1")}}, ask: workers, want: nodes("a0"), lastWaitsFor: "MaxDraining"},
		"zero stops everything":          {budgets: []v1alpha1.Budget{{MaxDraining: amount("0")}}, ask: workers, lastWaitsFor: "MaxDraining"},
		"each zone apart": {
			budgets: []v1alpha1.Budget{{MaxDraining: amount("1"), TopologyKey: zoneLabel}}, ask: workers, want: nodes("a0", "b0"), lastWaitsFor: "MaxDraining",
		},
		"the default stays for nodes that no budget selects": {
			budgets: []v1alpha1.Budget{{MaxDraining: amount("3"), NodeSelector: inZoneA}}, ask: workers, want: nodes("a0", "a1", "a2", "b0"), lastWaitsFor: "MaxDraining",
		},
		"a request tightens": {
			budgets: []v1alpha1.Budget{all}, edit: func(m *v1alpha1.NodeMaintenance) { m.Spec.MaxDraining = amount("50%") },
			ask: workers, want: nodes("a0", "a1", "a2"), lastWaitsFor: "MaxDraining",
		},
		"a request never loosens": {
			edit: func(m *v1alpha1.NodeMaintenance) { m.Spec.MaxDraining = amount("6") }, ask: workers, want: nodes("a0", "a1"), lastWaitsFor: "MaxDraining",
		},
		"Cordon needs no slot": {edit: func(m *v1alpha1.NodeMaintenance) { m.Spec.Stage = v1alpha1.StageCordon }, ask: workers, want: workers},
		"an unready node counts": {
			budgets: unavailable("2"), before: func(w *world) { w.setReady("b3", false) }, ask: workers, want: nodes("a0"), lastWaitsFor: "MaxUnavailable",
		},
		"an unready node may itself go": {
			budgets: unavailable("1"), before: func(w *world) { w.setReady("a1", false) }, ask: workers, want: nodes("a1"), lastWaitsFor: "MaxUnavailable",
		},
		"another tool's node counts": {
			budgets: unavailable("2"), before: func(w *world) { w.Foreign = foreign("b3") }, ask: workers, want: nodes("a0"), lastWaitsFor: "MaxUnavailable",
		},
		"an ignored tool's node does not": {
			budgets: unavailable("2"), ask: workers, want: nodes("a0", "a1"), lastWaitsFor: "MaxUnavailable",
			before: func(w *world) {
				w.Foreign, w.rules().IgnoredSources = foreign("b3"), []string{"nodemaintenances.example"}
			},
		},
		"missing replicas count": {
			budgets: unavailable("3"), before: func(w *world) { w.remove("a3"); w.removeNode("a2") }, ask: nodes("b0", "b1"), want: nodes("b0"), lastWaitsFor: "MaxUnavailable",
		},
		"missing replicas count in their own zone": {
			budgets: []v1alpha1.Budget{all, {MaxUnavailable: amount("1"), TopologyKey: zoneLabel}}, before: func(w *world) { w.remove("a3") },
			ask: nodes("b0", "a0"), want: nodes("b0"), lastWaitsFor: "MaxUnavailable",
		},
		"one control-plane node": {budgets: []v1alpha1.Budget{all}, ask: nodes("cp0", "a0", "cp1"), want: nodes("a0", "cp0"), lastWaitsFor: "ControlPlane"},
		"none while another is unready": {
			before: func(w *world) { w.setReady("cp2", false) }, ask: nodes("cp0"), lastWaitsFor: "ControlPlane",
		},
		"none while another's etcd member is unwell": {
			before: func(w *world) {
				w.setCondition("cp2", clusterv1.MachineReadyCondition, metav1.ConditionFalse, "NotReady")
			}, ask: nodes("cp0"), lastWaitsFor: "ControlPlane",
		},
		"none while another is missing":   {before: func(w *world) { w.remove("cp2") }, ask: nodes("cp0"), lastWaitsFor: "ControlPlane"},
		"none while another tool has one": {before: func(w *world) { w.Foreign = foreign("cp2") }, ask: nodes("cp0"), lastWaitsFor: "ControlPlane"},
		"the one that is unready":         {before: func(w *world) { w.setReady("cp2", false) }, ask: nodes("cp2"), want: nodes("cp2")},
		"none while the control plane rolls": {
			before: func(w *world) { w.outdate("cp0") }, ask: nodes("a0"), lastWaitsFor: "UpgradeRunning",
		},
		"none in a freeze": {
			before: func(w *world) {
				w.rules().Freezes = []v1alpha1.Freeze{{From: metav1.NewTime(w.Now), Until: metav1.NewTime(w.Now.Add(time.Hour))}}
			},
			ask: nodes("a0"), lastWaitsFor: "Freeze",
		},
		"a window does not hold maintenance": {
			before: func(w *world) { w.rules().Windows = []v1alpha1.Window{{Schedule: "0 3 * * *", Duration: "1h"}} }, ask: nodes("a0"), want: nodes("a0"),
		},
		"a policy that only observes limits nothing": {
			budgets: []v1alpha1.Budget{{MaxDraining: amount("0")}}, before: func(w *world) { w.rules().Mode = v1alpha1.ModeObserve }, ask: nodes("a0"), want: nodes("a0"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			w := newWorld(map[string]int{"a": 4, "b": 4, controlPlane: 3})
			w.rules().Budgets = tc.budgets
			if tc.before != nil {
				tc.before(w)
			}
			w.maintain("m", tc.ask, func(m *v1alpha1.NodeMaintenance) {
				if tc.edit != nil {
					tc.edit(m)
				}
			})
			w.settle()
			g.Expect(w.granted()).To(Equal(tc.want))
			g.Expect(w.waitingFor(tc.ask[len(tc.ask)-1])).To(Equal(tc.lastWaitsFor))
		})
	}
}

func TestNoDrainBeforeTheOthersAreTainted(t *testing.T) {
	g := NewWithT(t)
	w := newWorld(map[string]int{"a": 3})
	w.lazy = true
	w.maintain("m", nodes("a0", "a1"))
	w.settle()
	g.Expect(w.granted()).To(BeEmpty())
	g.Expect(w.waitingFor("a0")).To(Equal(v1alpha1.TaintingReason))

	w.after(w.out.Next.Sub(w.Now))
	g.Expect(w.granted()).To(Equal(nodes("a0")), "a Node that refuses its taint does not stop the drain for good")
}

func TestAStaleStatusFreesNoSlot(t *testing.T) {
	g := NewWithT(t)
	w := newWorld(map[string]int{"a": 3})
	w.maintain("m", nodes("a0", "a1"))
	w.settle()
	w.report("a0", 0)
	w.Drains["a0"].Status.ObservedGeneration--
	w.settle()
	g.Expect(w.granted()).To(Equal(nodes("a0")))
	w.report("a0", 0)
	w.settle()
	g.Expect(w.granted()).To(Equal(nodes("a0", "a1")))
}

func TestRollingMaintenanceStopsAtABrokenNode(t *testing.T) {
	g := NewWithT(t)
	w := newWorld(map[string]int{"a": 3})
	w.maintain("m", nodes("a0", "a1"), func(m *v1alpha1.NodeMaintenance) { m.Spec.MaxUnavailable = amount("1") })
	w.settle()
	w.report("a0", 0)
	w.setReady("a0", false)
	w.handBack("m", "a0")
	w.settle()
	g.Expect(w.granted()).To(BeEmpty())
	g.Expect(w.reason("a0", v1alpha1.CAPIUnderMaintenanceCondition)).To(Equal("Returning"))
	g.Expect(w.has("a0", clusterv1.MachineSkipRemediationAnnotation)).To(BeTrue())
	g.Expect(w.has("a1", clusterv1.MachineSkipRemediationAnnotation)).To(BeFalse(), "a node that waits is repaired like any other")

	w.after(10 * time.Minute)
	g.Expect(w.has("a0", clusterv1.MachineSkipRemediationAnnotation)).To(BeFalse())
	g.Expect(w.Drains).NotTo(HaveKey("a0"))
	g.Expect(w.granted()).To(BeEmpty())

	w.setReady("a0", true)
	w.settle()
	g.Expect(w.granted()).To(Equal(nodes("a1")))
}

func TestANodeStaysOutWhileAnyoneWantsIt(t *testing.T) {
	g := NewWithT(t)
	w := newWorld(map[string]int{"a": 3})
	w.Policies = nil
	w.maintain("first", nodes("a0"))
	w.settle()
	w.maintain("second", nodes("a0"), func(m *v1alpha1.NodeMaintenance) { m.Spec.MaxDraining = amount("0") })
	w.maintenance("first").Spec.Stage = v1alpha1.StageComplete
	w.step()
	g.Expect(w.action("a0")).To(Equal(v1alpha1.ActionDrain))

	// Neither a lost record nor a lost NodeDrain gives the node back.
	annotations := w.maintenance("second").Annotations
	w.maintenance("second").Annotations = nil
	w.step()
	g.Expect(w.action("a0")).To(Equal(v1alpha1.ActionDrain))
	w.maintenance("second").Annotations, w.Drains = annotations, nil
	w.step()
	g.Expect(w.action("a0")).To(Equal(v1alpha1.ActionDrain))

	w.Foreign = foreign("a0")
	w.maintenance("second").Spec.Stage = v1alpha1.StageIdle
	w.settle()
	g.Expect(w.node("a0").Spec.Unschedulable).To(BeTrue())
	g.Expect(w.waitingFor("a0")).To(Equal(v1alpha1.OtherMaintenanceReason))
	g.Expect(w.out.Finished).To(BeFalse())

	w.Foreign = sources.Snapshot{}
	w.settle()
	g.Expect(w.node("a0").Spec.Unschedulable).To(BeFalse())
	g.Expect(w.out.Finished).To(BeTrue())
}

func TestANodeThatVanishesKeepsItsShield(t *testing.T) {
	g := NewWithT(t)
	w := newWorld(map[string]int{"a": 3})
	w.maintain("m", nodes("a0", "unknown"))
	w.settle()
	w.removeNode("a0")
	w.settle()
	g.Expect(w.Drains).To(And(HaveLen(1), HaveKey("a0")))
	g.Expect(w.has("a0", clusterv1.MachineSkipRemediationAnnotation)).To(BeTrue())
}

func TestMaintenanceDoesNotWaitForAControlPlaneThatWaitsForIt(t *testing.T) {
	g := NewWithT(t)
	w := newWorld(map[string]int{"a": 1, controlPlane: 3})
	w.maintain("m", nodes("cp0", "a0"))
	w.settle()
	w.outdate("cp0", "cp1", "cp2")
	w.delete("cp1")
	w.settle()
	w.report("cp0", 0)
	w.settle()
	g.Expect(w.granted()).To(Equal(nodes("a0", "cp0")))
	g.Expect(w.waitingFor("cp1")).To(Equal(v1alpha1.ControlPlaneReason))
}

func TestALongQueueIsNotRewrittenAtEachStep(t *testing.T) {
	changes := func(size int) (total int) {
		w := newWorld(map[string]int{"a": size})
		w.rules().Budgets = []v1alpha1.Budget{{MaxDraining: amount("1")}}
		var names []string
		for i := range size {
			names = append(names, fmt.Sprint("a", i))
		}
		w.maintain("m", names)
		w.settle()
		for _, name := range names {
			before := w.out.Desired.Nodes
			w.report(name, 0)
			w.step()
			for node, v := range w.out.Desired.Nodes {
				if !reflect.DeepEqual(v, before[node]) {
					total++
				}
			}
		}
		return total
	}
	NewWithT(t).Expect(changes(100)).To(BeNumerically("<=", 6*100))
}

func BenchmarkDecide(b *testing.B) {
	for _, size := range []int{100, 1000} {
		b.Run(fmt.Sprint(size, "nodes"), func(b *testing.B) {
			w := newWorld(map[string]int{"a": size})
			var names []string
			for i := range size / 3 {
				names = append(names, fmt.Sprint("a", i))
			}
			w.maintain("m", names)
			w.settle()
			for b.Loop() {
				scheduler.Decide(w.Input)
			}
		})
	}
}
