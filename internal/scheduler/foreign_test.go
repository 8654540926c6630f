package scheduler_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/workload/sources"
)

// withCondition gives a0 another tool's maintenance condition of some age.
func withCondition(state sources.State, age time.Duration) *world {
	w := newWorld(map[string]int{"a": 2})
	w.Foreign.Requests = []sources.Request{{Source: sources.NodeConditions, Name: "a0", Nodes: nodes("a0"), State: state, Since: w.Now.Add(-age)}}
	return w
}

func TestAForgottenConditionHoldsNothing(t *testing.T) {
	const month = 30 * 24 * time.Hour
	downFor := func(d time.Duration) func(*world) {
		return func(w *world) {
			w.setReady("a0", false)
			w.node("a0").Status.Conditions[0].LastTransitionTime = metav1.NewTime(w.Now.Add(-d))
		}
	}
	for name, tc := range map[string]struct {
		state  sources.State
		age    time.Duration
		change func(*world)
		counts bool
	}{
		"drained a month ago":           {state: sources.Drained, age: month},
		"in progress for a month":       {state: sources.Active, age: month},
		"drained just now":              {state: sources.Drained, age: time.Minute, counts: true},
		"hours of work with no cordon":  {state: sources.Active, age: 5 * time.Hour, counts: true},
		"cordoned for a month":          {state: sources.Drained, age: month, change: func(w *world) { w.node("a0").Spec.Unschedulable = true }, counts: true},
		"switched off for a month":      {state: sources.Drained, age: month, change: downFor(month), counts: true},
		"failed today, and is repaired": {state: sources.Drained, age: month, change: downFor(time.Hour)},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			w := withCondition(tc.state, tc.age)
			if w.lazy = true; tc.change != nil {
				tc.change(w)
			}
			w.settle()
			g.Expect(len(w.out.Status.Holds) > 0).To(Equal(tc.counts), "held")
			g.Expect(w.out.Desired.Nodes["a0"].Shield).To(Equal(tc.counts), "shielded")
		})
	}
}

func TestAConditionExpiresWithoutAnEvent(t *testing.T) {
	g := NewWithT(t)
	w := withCondition(sources.Drained, 0)
	w.settle()
	g.Expect(w.out.Status.Active).To(HaveLen(1))
	w.after(w.out.Next.Sub(w.Now))
	g.Expect(w.out.Status.Active).To(BeEmpty())
}

func TestOurCordonChangesNoConditionsMeaning(t *testing.T) {
	for age, live := range map[time.Duration]bool{time.Minute: true, 2 * time.Hour: false} {
		g := NewWithT(t)
		w := withCondition(sources.Drained, age)
		w.maintain("m", nodes("a0"))
		w.settle()
		w.after(3 * time.Hour)
		g.Expect(w.action("a0")).To(Equal(v1alpha1.ActionDrain))
		w.Maintenances = nil
		w.settle()
		g.Expect(w.node("a0").Spec.Unschedulable).To(Equal(live), "a condition of age %s", age)
	}
}
