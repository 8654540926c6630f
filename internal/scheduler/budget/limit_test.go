package budget

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func TestSlots(t *testing.T) {
	for _, tc := range []struct {
		value      string
		size, want int
	}{{"10%", 1, 1}, {"10%", 10, 1}, {"10%", 11, 2}, {"0%", 5, 0}, {"100%", 5, 5}, {"3", 1, 3}, {"many", 5, 0}} {
		NewWithT(t).Expect(MaxDraining("", intstr.Parse(tc.value), tc.size).slots).To(Equal(tc.want), "%s of %d", tc.value, tc.size)
	}
}

func TestARefusedRequestDoesNotHoldUpOthers(t *testing.T) {
	g := NewWithT(t)
	zone, cluster := MaxDraining("zone", intstr.FromInt32(1), 0), MaxDraining("cluster", intstr.FromInt32(2), 0)
	var q Queue
	g.Expect(q.Admit(Request{Node: "a0", QueuedAt: time.Unix(1, 0), Limits: []*Limit{zone, cluster}})).To(BeNil())
	g.Expect(q.Admit(Request{Node: "a1", QueuedAt: time.Unix(2, 0), Limits: []*Limit{zone, cluster}})).To(Equal(zone))
	g.Expect(q.Admit(Request{Node: "b0", QueuedAt: time.Unix(3, 0), Limits: []*Limit{cluster}})).To(BeNil())
	g.Expect(cluster.Holders()).To(Equal([]string{"a0", "b0"}))
}

// Two streams of later requests keep two limits full by turns, so that the two are never free together.
func TestARequestThatNeedsTwoLimitsDoesNotStarve(t *testing.T) {
	holders := [2]string{"x", "y"}
	for round := range 4 {
		holders[round%2] = ""
		var limits []*Limit
		for _, holder := range holders {
			limits = append(limits, MaxDraining("", intstr.FromInt32(1), 0))
			if holder != "" {
				limits[len(limits)-1].Take(holder, time.Unix(2, 0))
			}
		}
		var q Queue
		if q.Admit(Request{Node: "patient", QueuedAt: time.Unix(1, 0), Limits: limits}) == nil {
			return
		}
		if q.Admit(Request{Node: "later", QueuedAt: time.Unix(2, 0), Limits: limits[round%2:][:1]}) == nil {
			holders[round%2] = "later"
		}
	}
	t.Error("the oldest request never went")
}
