package scheduler_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler"
)

func TestWhatCountsAsUnavailable(t *testing.T) {
	cordon := func(names ...string) func(*world) {
		return func(w *world) {
			for _, name := range names {
				w.node(name).Spec.Unschedulable = true
			}
		}
	}
	taint := func(key string) func(*world) {
		return func(w *world) {
			w.node("a3").Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
		}
	}
	for name, tc := range map[string]struct {
		// staged are cordoned by a maintenance before anything else happens.
		staged    []string
		change    func(*world)
		ask, want []string
		// holders are named by the last of ask.
		holders []string
	}{
		"a node that an admin has drained": {change: cordon("a3"), ask: nodes("a0"), holders: nodes("a3")},
		"that node may go itself":          {change: cordon("a3"), ask: nodes("a3", "a0"), want: nodes("a3"), holders: nodes("a3")},
		"cordoned nodes go one by one":     {change: cordon("a0", "a1", "a2"), ask: nodes("a0", "a1"), want: nodes("a0"), holders: nodes("a0")},
		"so do those of the stage Cordon":  {staged: nodes("a0", "a1", "a2"), ask: nodes("a0", "a1"), want: nodes("a0"), holders: nodes("a0")},
		"but not beside an admin's":        {staged: nodes("a0"), change: cordon("a3"), ask: nodes("a0"), holders: nodes("a3")},
		"the two kinds do not deadlock":    {staged: nodes("a0"), change: cordon("a3"), ask: nodes("a0", "a3"), want: nodes("a3")},
		"a node in the stage Cordon":       {staged: nodes("a3"), ask: nodes("a0"), holders: nodes("a3")},
		"one that the autoscaler removes":  {change: taint("ToBeDeletedByClusterAutoscaler"), ask: nodes("a0"), holders: nodes("a3")},
		"not one that is reserved":         {change: taint("dedicated"), ask: nodes("a0"), want: nodes("a0")},
		"a Machine that updates in place": {
			change: func(w *world) { w.machine("a3").Annotations[clusterv1.UpdateInProgressAnnotation] = "" }, ask: nodes("a0"), holders: nodes("a3"),
		},
		"not controllers that run no kubelet": {
			change: func(w *world) {
				for _, name := range nodes("cp0", "cp1", "cp2") {
					w.removeNode(name)
					w.machine(name).Status.NodeRef.Name = ""
				}
			},
			ask: nodes("a0"), want: nodes("a0"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			w := newWorld(map[string]int{"a": 4, controlPlane: 3})
			w.rules().Budgets = []v1alpha1.Budget{{MaxDraining: amount("100%"), MaxUnavailable: amount("1")}}
			if tc.staged != nil {
				w.maintain("staged", tc.staged, func(m *v1alpha1.NodeMaintenance) { m.Spec.Stage = v1alpha1.StageCordon })
				w.settle()
			}
			w.maintain("m", tc.ask)
			w.lazy = true
			for _, name := range tc.ask {
				w.node(name).Spec.Taints = []corev1.Taint{{Key: v1alpha1.MaintenanceTaint, Effect: corev1.TaintEffectPreferNoSchedule}}
			}
			if tc.change != nil {
				tc.change(w)
			}
			w.settle()
			g.Expect(drainingIn(w.out)).To(ConsistOf(tc.want))
			if tc.holders != nil {
				g.Expect(w.out.Desired.Nodes[tc.ask[len(tc.ask)-1]].WaitingFor).To(
					HaveValue(And(HaveField("Reason", v1alpha1.MaxUnavailableReason), HaveField("SlotHolders", tc.holders))))
			}
		})
	}
}

func drainingIn(out scheduler.Output) (names []string) {
	for name, spec := range out.Drains {
		if spec.Action == v1alpha1.ActionDrain {
			names = append(names, name)
		}
	}
	return names
}

func TestACordonedControlPlaneNodeKeepsTheOthersInService(t *testing.T) {
	for want, cordoned := range map[string][]string{v1alpha1.ControlPlaneReason: {"cp2"}, "": {"cp0", "cp1", "cp2"}} {
		w := newWorld(map[string]int{controlPlane: 3})
		w.lazy = true
		for _, name := range cordoned {
			w.node(name).Spec.Unschedulable = true
		}
		w.maintain("m", nodes("cp0"))
		w.settle()
		NewWithT(t).Expect(w.waitingFor("cp0")).To(Equal(want), "with %v cordoned", cordoned)
	}
}
