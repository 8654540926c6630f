package scheduler_test

import (
	"maps"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

func TestWhatAHoldKeeps(t *testing.T) {
	annotate := func(key, value string) func(*world) {
		return func(w *world) { w.machine("a0").Annotations[key] = value }
	}
	for name, tc := range map[string]struct {
		change func(*world)
		// want is the reason of the Machine's drydock.dev/Drained.
		want     string
		released bool
	}{
		"a healthy, outdated worker":      {change: func(*world) {}, want: "Held"},
		"also one that wants no drain":    {change: annotate(clusterv1.ExcludeNodeDrainingAnnotation, ""), want: "Held"},
		"also after its override's end":   {change: annotate(v1alpha1.SkipHoldUntilAnnotation, "2027-03-01T11:00:00Z"), want: "Held"},
		"not one that is overridden":      {change: annotate(v1alpha1.SkipHoldUntilAnnotation, "2027-03-01T13:00:00Z"), want: "Draining"},
		"not one marked for deletion":     {change: annotate(clusterv1.DeleteMachineAnnotation, ""), want: "Draining"},
		"not one marked for remediation":  {change: annotate(clusterv1.RemediateMachineAnnotation, ""), want: "Draining"},
		"not an unready one":              {change: func(w *world) { w.setReady("a0", false) }, want: "Draining"},
		"not a current one":               {change: func(w *world) { w.machine("a0").Status.Conditions = nil }, want: "Draining"},
		"not one of a deleting owner":     {change: func(w *world) { w.Deployments[0].DeletionTimestamp = new(metav1.NewTime(w.Now)) }, want: "Draining"},
		"not one whose Node is gone":      {change: func(w *world) { w.removeNode("a0") }, want: "NodeGone", released: true},
		"not one that never had a Node":   {change: func(w *world) { w.machine("a0").Status.NodeRef.Name = "" }, want: "Skipped", released: true},
		"nothing in a deleting cluster":   {change: func(w *world) { w.observe(false); w.Cluster.DeletionTimestamp = new(metav1.NewTime(w.Now)) }, released: true},
		"nothing in an unmanaged cluster": {change: func(w *world) { w.Policies = nil }, released: true},
		"one whose condition lags behind its MachineDeployment": {
			change: func(w *world) {
				w.machine("a0").Status.Conditions, w.Deployments[0].Spec.Template.Spec.Version = nil, "v1.34.0"
			}, want: "Held",
		},
		"not one whose Node's name another machine has taken": {
			change: func(w *world) { w.machine("a0").Spec.ProviderID, w.node("a0").Spec.ProviderID = "old", "new" }, want: "NodeGone", released: true,
		},
		"not one that Cluster API took past pre-drain": {
			change: func(w *world) {
				w.setCondition("a0", clusterv1.MachineDeletingCondition, metav1.ConditionTrue, clusterv1.MachineDeletingWaitingForPreTerminateHookReason)
			},
			want: "Skipped", released: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			w := newWorld(map[string]int{"a": 2})
			w.Cluster.Annotations[v1alpha1.HoldAnnotation] = "audit"
			w.rules().Rollout.OutdatedNodes = v1alpha1.OutdatedIgnore
			w.outdate("a0")
			w.delete("a0")
			tc.change(w)
			w.step()
			g.Expect(w.reason("a0", v1alpha1.CAPIDrainedCondition)).To(Equal(tc.want))
			g.Expect(w.has("a0", v1alpha1.PreDrainHookAnnotation)).To(Equal(!tc.released))
			g.Expect(w.has("a0", v1alpha1.PreTerminateHookAnnotation)).To(Equal(!tc.released))
			g.Expect(w.Drains["a0"] != nil).To(Equal(tc.want == "Draining"), "a held Machine has no slot in the queue")
		})
	}
}

func TestADeletionFromStartToEnd(t *testing.T) {
	g := NewWithT(t)
	w := newWorld(map[string]int{"a": 2})
	hooks := func() []bool {
		return []bool{w.has("a0", v1alpha1.PreDrainHookAnnotation), w.has("a0", v1alpha1.PreTerminateHookAnnotation)}
	}
	w.rules().Drain = v1alpha1.DrainOptions{OnTimeout: v1alpha1.TimeoutGiveUp}
	w.outdate("a0")
	w.delete("a0")
	w.settle()
	g.Expect(w.Drains["a0"].Spec.Requests[0].Drain.OnTimeout).To(Equal(v1alpha1.TimeoutWait))

	w.Cluster.Annotations[v1alpha1.HoldAnnotation] = "too late for this one"
	w.report("a0", 1)
	w.settle()
	g.Expect(w.action("a0")).To(Equal(v1alpha1.ActionDrain))
	g.Expect(hooks()).To(Equal([]bool{true, true}))

	w.report("a0", 0)
	w.settle()
	g.Expect(hooks()).To(Equal([]bool{false, true}))

	w.setCondition("a0", clusterv1.MachineDeletingCondition, metav1.ConditionTrue, clusterv1.MachineDeletingWaitingForPreTerminateHookReason)
	w.settle()
	g.Expect(hooks()).To(Equal([]bool{false, true}), "the node has not been checked again")

	w.report("a0", 1)
	w.settle()
	g.Expect(hooks()).To(Equal([]bool{false, true}), "a pod has arrived")

	w.report("a0", 0)
	w.settle()
	g.Expect(hooks()).To(Equal([]bool{false, false}))
	g.Expect(w.action("a0")).To(Equal(v1alpha1.ActionDrain), "the node stays out")

	w.remove("a0")
	w.step()
	g.Expect(w.Drains).To(BeEmpty())
}

func TestUnhealthyAndEmptyNodesNeedNoSlot(t *testing.T) {
	g := NewWithT(t)
	w := newWorld(map[string]int{"a": 5})
	w.delete("a0", "a1", "a2", "a3")
	w.settle()
	g.Expect(w.granted()).To(Equal(nodes("a0")))

	w.report("a1", 1)
	w.report("a2", 0)
	w.setReady("a3", false)
	w.settle()
	g.Expect(w.granted()).To(Equal(nodes("a0", "a2", "a3")))

	w.report("a0", 0)
	w.settle()
	g.Expect(w.granted()).To(ContainElement("a1"), "nor do they take one")
}

func TestANodeThatGoesRegardlessIsCountedBeforeOneThatAsks(t *testing.T) {
	w := newWorld(map[string]int{"a": 3})
	w.rules().Budgets = []v1alpha1.Budget{{MaxUnavailable: amount("1"), MaxDraining: amount("3")}}
	// Its node is Ready again, and so takes no slot until it is granted.
	w.setCondition("a1", clusterv1.MachineHealthCheckSucceededCondition, metav1.ConditionFalse, "Failed")
	w.setCondition("a1", clusterv1.MachineOwnerRemediatedCondition, metav1.ConditionFalse, "Waiting")
	w.delete("a0", "a1")
	w.settle()
	NewWithT(t).Expect(w.granted()).To(Equal(nodes("a1")))
}

func TestWhenTheDrainTimeoutRuns(t *testing.T) {
	for name, tc := range map[string]struct {
		change   func(*world)
		timesOut bool
	}{
		"while it drains":                     {func(*world) {}, true},
		"while the cluster cannot be reached": {func(w *world) { w.observe(false) }, true},
		"not while it queues":                 {func(w *world) { w.rules().Budgets = []v1alpha1.Budget{{MaxDraining: amount("0")}} }, false},
		"not while it is held":                {func(w *world) { w.Cluster.Annotations[v1alpha1.HoldAnnotation] = "" }, false},
		"not while it is held and unreachable": {
			func(w *world) { w.observe(false); w.Cluster.Annotations[v1alpha1.HoldAnnotation] = "" }, false,
		},
		"not before other owners' hooks": {
			func(w *world) {
				w.machine("a0").Annotations[clusterv1.PreDrainDeleteHookAnnotationPrefix+"/theirs"] = ""
			}, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			w := newWorld(map[string]int{"a": 2})
			w.machine("a0").Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(60))
			w.outdate("a0")
			w.delete("a0")
			tc.change(w)
			w.settle()
			w.after(59 * time.Second)
			g.Expect(w.has("a0", v1alpha1.PreDrainHookAnnotation)).To(BeTrue())
			w.after(time.Second)
			g.Expect(w.has("a0", v1alpha1.PreDrainHookAnnotation)).To(Equal(!tc.timesOut))
			g.Expect(w.has("a0", clusterv1.ExcludeNodeDrainingAnnotation)).To(Equal(tc.timesOut))
		})
	}
}

func TestOneHeldMachineGoesForAFailedSibling(t *testing.T) {
	g := NewWithT(t)
	w := newWorld(map[string]int{"a": 4})
	w.rules().Budgets = []v1alpha1.Budget{{MaxDraining: amount("100%")}}
	w.Cluster.Annotations[v1alpha1.HoldAnnotation] = ""
	w.outdate("a0", "a1", "a2")
	w.delete("a0", "a1")

	w.fail("a3")
	w.after(time.Minute)
	g.Expect(w.granted()).To(BeEmpty(), "a current Machine is remediated by its own MachineSet")

	w.fail("a2")
	w.settle()
	g.Expect(w.granted()).To(BeEmpty(), "Cluster API may yet remove it by itself")
	w.after(w.out.Next.Sub(w.Now))
	g.Expect(w.granted()).To(Equal(nodes("a0")))
}

// A failed worker fills maxUnavailable, and Cluster API does not replace it while these wait.
func TestRepairBeatsMaxUnavailable(t *testing.T) {
	for deleted, want := range map[string][]string{"cp0": nodes("cp0"), "a0": nodes("a0"), "b0": nil} {
		w := newWorld(map[string]int{"a": 3, "b": 2, controlPlane: 3})
		w.rules().Budgets = []v1alpha1.Budget{{MaxUnavailable: amount("1")}}
		w.outdate("a1", deleted)
		w.fail("a1")
		w.delete(deleted)
		w.after(time.Minute)
		NewWithT(t).Expect(w.granted()).To(Equal(want))
	}
}

func TestATimeoutStaysPassedUntilTheMachineSaysSo(t *testing.T) {
	g := NewWithT(t)
	w := newWorld(map[string]int{"a": 2})
	w.machine("a0").Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(60))
	w.delete("a0")
	w.settle()
	w.Now = w.Now.Add(time.Minute)
	unwritten := maps.Clone(w.machine("a0").Annotations)
	w.step()
	w.machine("a0").Annotations = unwritten
	w.step()
	g.Expect(w.reason("a0", v1alpha1.CAPIDrainedCondition)).To(Equal(v1alpha1.TimedOutReason))
}

func TestTheNodeOfAReleasedMachineIsNotUncordoned(t *testing.T) {
	g := NewWithT(t)
	w := newWorld(map[string]int{"a": 2})
	w.Policies = nil
	w.maintain("m", nodes("a0"))
	w.settle()
	w.outdate("a0")
	w.delete("a0")
	w.settle()
	w.Maintenances = nil
	w.settle()
	g.Expect(w.has("a0", v1alpha1.PreDrainHookAnnotation)).To(BeFalse())
	g.Expect(w.node("a0").Spec.Unschedulable).To(BeTrue())
}

func TestAShieldOutlastsAMove(t *testing.T) {
	w := newWorld(map[string]int{"a": 2})
	w.maintain("m", nodes("a0"))
	w.settle()
	w.machine("a0").Status = clusterv1.MachineStatus{}
	w.settle()
	NewWithT(t).Expect(w.has("a0", clusterv1.MachineSkipRemediationAnnotation)).To(BeTrue())
}

func TestControlPlaneMachines(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*world)
		want   []string
	}{
		"are not held where the version is not known":                         {func(w *world) { w.Cluster.Annotations[v1alpha1.HoldAnnotation] = "" }, nodes("cp1")},
		"go one at a time, by age":                                            {func(w *world) { w.Now = w.Now.Add(time.Second); w.delete("cp0") }, nodes("cp1")},
		"do not wait for an unready one, which they keep from being repaired": {func(w *world) { w.setReady("cp0", false) }, nodes("cp1")},
		"do not wait for a younger, failed deletion":                          {func(w *world) { w.Now = w.Now.Add(time.Second); w.fail("cp0"); w.delete("cp0") }, nodes("cp0", "cp1")},
		"wait for one that Cluster API is removing unasked": {
			func(w *world) { w.delete("cp0"); clear(w.machine("cp0").Annotations) }, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(map[string]int{controlPlane: 3})
			w.rules().Budgets = []v1alpha1.Budget{{MaxDraining: amount("100%")}}
			w.outdate("cp1")
			w.delete("cp1")
			tc.change(w)
			w.settle()
			NewWithT(t).Expect(w.granted()).To(Equal(tc.want))
		})
	}
}

func TestAnExcludedControlPlaneMachineStillWaitsItsTurn(t *testing.T) {
	g := NewWithT(t)
	w := newWorld(map[string]int{controlPlane: 3})
	for _, name := range nodes("cp0", "cp1") {
		w.machine(name).Annotations[clusterv1.ExcludeNodeDrainingAnnotation] = ""
		w.delete(name)
	}
	w.settle()
	g.Expect(w.has("cp0", v1alpha1.PreDrainHookAnnotation)).To(BeFalse())
	g.Expect(w.reason("cp1", v1alpha1.CAPIDrainedCondition)).To(Equal(v1alpha1.ControlPlaneReason))
	g.Expect(w.Drains).To(BeEmpty())

	w.remove("cp0")
	w.settle()
	g.Expect(w.has("cp1", v1alpha1.PreDrainHookAnnotation)).To(BeFalse())
}
