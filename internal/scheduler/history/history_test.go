package history_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/history"
)

func at(seconds int) metav1.Time {
	return metav1.NewTime(time.Date(2027, 3, 1, 12, 0, seconds, 0, time.UTC))
}

func maintenance(name string, nodes ...string) history.Activity {
	return history.Activity{Entry: v1alpha1.HistoryEntry{Kind: v1alpha1.HistoryMaintenance, Name: name, StartedAt: at(0)}, Nodes: nodes}
}

func TestEachEvictionIsCountedOnce(t *testing.T) {
	g := NewWithT(t)
	var record []v1alpha1.HistoryEntry
	pass := func(phase v1alpha1.NodePhase, evictions int32, forced []string, running ...history.Activity) {
		drains := map[string]*v1alpha1.NodeDrain{"a": {Status: v1alpha1.NodeDrainStatus{
			Phase: phase, Evictions: evictions, ForcedPods: v1alpha1.PodSample{Count: int32(len(forced)), Pods: forced},
		}}}
		for range 2 {
			record = history.Next(record, running, drains, at(1))
		}
	}
	rack := maintenance("rack", "a")
	pass(v1alpha1.NodePending, 0, nil, rack)
	pass(v1alpha1.NodeDrained, 5, []string{"shop/db-0"}, rack)
	// A pod lands, and the maintenance ends while that is being drained.
	pass(v1alpha1.NodeDraining, 5, []string{"shop/db-0"}, rack)
	pass(v1alpha1.NodeDraining, 6, []string{"shop/db-0", "shop/db-1"})
	g.Expect(record).To(Equal([]v1alpha1.HistoryEntry{{
		Kind: v1alpha1.HistoryMaintenance, Name: "rack", StartedAt: at(0), EndedAt: new(at(1)), NodeCount: 1, Nodes: []string{"a"},
		Evictions: 6, ForcedPods: v1alpha1.PodSample{Count: 2, Pods: []string{"shop/db-0", "shop/db-1"}}, Draining: []v1alpha1.DrainTally{},
	}}))
}

func TestTheRecordIsBoundedAndStable(t *testing.T) {
	g := NewWithT(t)
	var running []history.Activity
	var nodes []string
	for i := range 200 {
		nodes = append(nodes, fmt.Sprint("node-", i))
	}
	for i := range 30 {
		running = append(running, maintenance(fmt.Sprint("m", i), nodes...))
	}
	running = append(running, history.Activity{Entry: v1alpha1.HistoryEntry{Kind: v1alpha1.HistoryRollout, StartedAt: at(0)}})
	record := history.Next(nil, running, nil, at(1))
	g.Expect(record).To(And(HaveLen(20), ContainElement(HaveField("Kind", v1alpha1.HistoryRollout))))
	g.Expect(record[0]).To(And(HaveField("NodeCount", int32(200)), HaveField("Nodes", HaveLen(50))))
	g.Expect(history.Next(record, running, nil, at(2))).To(Equal(record))

	record = history.Next(record, []history.Activity{maintenance("next")}, nil, at(3))
	g.Expect(record).To(HaveLen(20))
	g.Expect([]string{record[0].Name, record[19].Name}).To(Equal([]string{"m1", "next"}))
}

func TestOnlyTheLongestWaitsAreKept(t *testing.T) {
	g := NewWithT(t)
	var holds []v1alpha1.HistoryHold
	clock := 0
	wait := func(reason string, seconds int) {
		holds = history.Holds(holds, &v1alpha1.Wait{Reason: reason}, at(clock))
		clock += seconds
		holds = history.Holds(holds, nil, at(clock))
	}
	wait(v1alpha1.CheckFailedReason, 2)
	g.Expect(holds).To(BeEmpty())
	wait(v1alpha1.FreezeReason, 3600)
	for range 15 {
		wait(v1alpha1.CheckFailedReason, 10)
	}
	g.Expect(holds).To(And(HaveLen(10), ContainElement(HaveField("Reason", v1alpha1.FreezeReason))))
}
