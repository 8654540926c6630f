package notify

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// released is what a running drydock has stored. Every later release must read it alike.
const released = `{"version":1,"for":"fleet/rewire","owed":[` +
	`{"id":"msg_000000000000000000000001","type":"node.drained","at":"2027-03-01T08:00:00Z","cluster":"prod","node":"a"},` +
	`{"id":"msg_000000000000000000000002","type":"maintenance.drained","at":"2027-03-01T08:00:00Z","cluster":"prod","counts":{"selected":1,"drained":1,"gaveUp":0}}]}`

func maintenance(annotation string) *v1alpha1.NodeMaintenance {
	return &v1alpha1.NodeMaintenance{
		ObjectMeta: metav1.ObjectMeta{Namespace: "fleet", Name: "rewire", Annotations: map[string]string{Annotation: annotation}},
		Spec:       v1alpha1.NodeMaintenanceSpec{Callback: &v1alpha1.Callback{}},
	}
}

func TestStoredAndSentFormats(t *testing.T) {
	g := NewWithT(t)
	outbox, m := Read(maintenance(released)), maintenance("")
	g.Expect(outbox.Write(m, 1000)).To(BeZero())
	g.Expect(m.Annotations[Annotation]).To(Equal(released))

	target := Target{Maintenance: types.NamespacedName{Namespace: "fleet", Name: "rewire"}}
	g.Expect(outbox[0].body(target)).To(MatchJSON(`{"type":"node.drained","timestamp":"2027-03-01T08:00:00Z",
		"data":{"namespace":"fleet","maintenance":"rewire","cluster":"prod","node":"a"}}`))
	g.Expect(outbox[1].body(target)).To(MatchJSON(`{"type":"maintenance.drained","timestamp":"2027-03-01T08:00:00Z",
		"data":{"namespace":"fleet","maintenance":"rewire","cluster":"prod","counts":{"selected":1,"drained":1,"gaveUp":0}}}`))

	m.Name = "copy"
	g.Expect(Read(m)).To(BeEmpty())
}

func TestFullOutboxDropsTheOldestNodesFirst(t *testing.T) {
	g := NewWithT(t)
	m, at := maintenance(""), metav1.NewTime(time.Now())
	outbox := Outbox{}.Add(m, Event{Type: Cancelled, At: at})
	for i := range 100 {
		outbox = outbox.Add(m, Event{Type: NodeDrained, At: at, Node: fmt.Sprint("node-", i)})
	}
	dropped, err := outbox.Write(m, 4000)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(len(Annotation + m.Annotations[Annotation])).To(BeNumerically("~", 3800, 200))
	kept := Read(m)
	g.Expect(kept).To(HaveLen(101 - dropped))
	g.Expect(kept[0].Type).To(Equal(Cancelled))
	g.Expect(kept[len(kept)-1].Node).To(Equal("node-99"))

	g.Expect(outbox.Write(m, -1)).To(Equal(101))
	g.Expect(m.Annotations).To(BeEmpty())
}

func FuzzRead(f *testing.F) {
	f.Add(released, 300)
	f.Add(`{"version":1,"for":"fleet/rewire","owed":[{"id":"x\r\nHost: other","type":"node.drained"}]}`, 1000)
	f.Fuzz(func(t *testing.T, annotation string, limit int) {
		g := NewWithT(t)
		m := maintenance(annotation)
		outbox := Read(m)
		for _, e := range outbox {
			g.Expect(e.ID).To(MatchRegexp(`^\w+$`))
		}
		dropped, err := outbox.Write(m, limit)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(Read(m)).To(HaveLen(len(outbox) - dropped))
		g.Expect(len(m.Annotations[Annotation])).To(BeNumerically("<=", max(limit, 0)))
	})
}
