package state_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

// releasedOutbox is what a running drydock has stored. Every later release must read it alike.
const releasedOutbox = `{"version":1,"for":"fleet/rewire","owed":[` +
	`{"id":"msg_000000000000000000000001","type":"node.drained","at":"2027-03-01T08:00:00Z","cluster":"prod","node":"a"},` +
	`{"id":"msg_000000000000000000000002","type":"maintenance.drained","at":"2027-03-01T08:00:00Z","cluster":"prod","counts":{"selected":1,"drained":1,"gaveUp":0}}]}`

func withOutbox(annotation string) *v1alpha1.NodeMaintenance {
	return &v1alpha1.NodeMaintenance{
		ObjectMeta: metav1.ObjectMeta{Namespace: "fleet", Name: "rewire", Annotations: map[string]string{state.CallbacksAnnotation: annotation}},
		Spec:       v1alpha1.NodeMaintenanceSpec{Callback: &v1alpha1.Callback{}},
	}
}

func TestOutboxFormat(t *testing.T) {
	g := NewWithT(t)
	outbox, m := state.ReadOutbox(withOutbox(releasedOutbox)), withOutbox("")
	g.Expect(outbox.Write(m, 1000)).To(BeZero())
	g.Expect(m.Annotations[state.CallbacksAnnotation]).To(Equal(releasedOutbox))

	at := metav1.NewTime(time.Date(2027, time.March, 1, 8, 0, 0, 0, time.UTC).Local())
	g.Expect(outbox).To(Equal(state.Outbox{
		{ID: "msg_000000000000000000000001", Type: state.CallbackNodeDrained, At: at, Cluster: "prod", Node: "a"},
		{ID: "msg_000000000000000000000002", Type: state.CallbackDrained, At: at, Cluster: "prod", Counts: &state.CallbackCounts{Selected: 1, Drained: 1}},
	}))

	m.Name = "copy"
	g.Expect(state.ReadOutbox(m)).To(BeEmpty())
}

func TestOutboxReadsEveryTypeOfVersion1(t *testing.T) {
	for _, name := range []string{"node.drained", "node.gave_up", "maintenance.drained", "maintenance.cancelled", "maintenance.completed"} {
		m := withOutbox(strings.Replace(releasedOutbox, "node.drained", name, 1))
		NewWithT(t).Expect(state.ReadOutbox(m)).To(HaveExactElements(HaveField("Type", BeEquivalentTo(name)), HaveField("Type", state.CallbackDrained)))
	}
}

func TestFullOutboxDropsTheOldestNodesFirst(t *testing.T) {
	g := NewWithT(t)
	m, at := withOutbox(""), metav1.NewTime(time.Now())
	outbox := state.Outbox{}.Add(m, state.CallbackEvent{Type: state.CallbackCancelled, At: at})
	for i := range 100 {
		outbox = outbox.Add(m, state.CallbackEvent{Type: state.CallbackNodeDrained, At: at, Node: fmt.Sprint("node-", i)})
	}
	dropped, err := outbox.Write(m, 4000)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(len(state.CallbacksAnnotation + m.Annotations[state.CallbacksAnnotation])).To(BeNumerically("~", 3800, 200))
	kept := state.ReadOutbox(m)
	g.Expect(kept).To(HaveLen(101 - dropped))
	g.Expect(kept[0].Type).To(Equal(state.CallbackCancelled))
	g.Expect(kept[len(kept)-1].Node).To(Equal("node-99"))

	g.Expect(outbox.Write(m, -1)).To(Equal(101))
	g.Expect(m.Annotations).To(BeEmpty())
}

func FuzzReadOutbox(f *testing.F) {
	f.Add(releasedOutbox, 300)
	f.Add(`{"version":1,"for":"fleet/rewire","owed":[{"id":"x\r\nHost: other","type":"node.drained"}]}`, 1000)
	f.Fuzz(func(t *testing.T, annotation string, limit int) {
		g := NewWithT(t)
		m := withOutbox(annotation)
		outbox := state.ReadOutbox(m)
		for _, e := range outbox {
			g.Expect(e.ID).To(MatchRegexp(`^\w+$`))
		}
		dropped, err := outbox.Write(m, limit)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(state.ReadOutbox(m)).To(HaveLen(len(outbox) - dropped))
		g.Expect(len(m.Annotations[state.CallbacksAnnotation])).To(BeNumerically("<=", max(limit, 0)))
	})
}
