package scheduler_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// shown decides once, writes a Machine's conditions, and returns the phase that they show.
func (w *world) shown(machine string) v1alpha1.NodePhase {
	w.step()
	w.machine(machine).Status.Conditions = w.out.Desired.Machines[machine].Conditions
	return v1alpha1.NodePhase(w.reason(machine, v1alpha1.CAPIUnderMaintenanceCondition))
}

func TestAMachineShowsDrainingOnceItsNodeDrainDoes(t *testing.T) {
	for pods, phase := range map[int32]v1alpha1.NodePhase{0: v1alpha1.NodeDrained, 1: v1alpha1.NodeDraining} {
		g := NewWithT(t)
		w := newWorld(map[string]int{"a": 3})
		w.maintain("m", nodes("a0", "a1"))
		w.settle()
		w.report("a1", pods)
		g.Expect(w.shown("a1")).To(Equal(v1alpha1.NodePending))

		w.report("a0", 0)
		w.settle()
		g.Expect(w.action("a1")).To(Equal(v1alpha1.ActionDrain))
		g.Expect(w.shown("a1")).To(Equal(v1alpha1.NodePending))
		w.report("a1", pods)
		g.Expect(w.shown("a1")).To(Equal(phase))
	}
}

func TestAMachineShowsReturningUnlessThatPassesAtOnce(t *testing.T) {
	handedBack := func(ready bool) *world {
		w := newWorld(map[string]int{"a": 3})
		w.maintain("m", nodes("a0"))
		w.settle()
		w.report("a0", 0)
		w.shown("a0")
		w.setReady("a0", ready)
		w.handBack("m", "a0")
		w.lazy = true
		return w
	}
	g := NewWithT(t)
	w := handedBack(false)
	g.Expect(w.shown("a0")).To(Equal(v1alpha1.NodeReturning))
	g.Expect(w.out.Desired.Nodes["a0"].Shield).To(BeTrue())

	w = handedBack(true)
	g.Expect(w.shown("a0")).To(Equal(v1alpha1.NodeDrained))
	g.Expect(w.out.Desired.Nodes["a0"].Shield).To(BeFalse(), "it goes with the cordon")
	g.Expect(w.has("a0", clusterv1.MachineSkipRemediationAnnotation)).To(BeTrue())
	g.Expect(w.out.Next).To(BeTemporally("~", w.Now, 3*time.Second))
	w.Now = w.out.Next
	g.Expect(w.shown("a0")).To(Equal(v1alpha1.NodeReturning), "the Node has not been uncordoned")
}
