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

// released is what a running drydock has stored. Every later release must read it alike.
const released = `{"version":1,"selection":"c25cb23f21557fdb","cluster":"prod","startedAt":"2027-03-01T08:00:00Z",` +
	`"nodes":["d","c","b","a"],"done":[0],"gaveUp":[1],"drained":[0,2],"unseen":[3],"reported":4}`

var start = metav1.NewTime(time.Date(2027, 3, 1, 8, 0, 0, 0, time.UTC))

func maintenance(annotation string) *v1alpha1.NodeMaintenance {
	return &v1alpha1.NodeMaintenance{
		ObjectMeta: metav1.ObjectMeta{Name: "rewire", Annotations: map[string]string{state.RecordAnnotation: annotation}},
		Spec: v1alpha1.NodeMaintenanceSpec{ClusterName: "prod", Count: 4, NodeSelector: &v1alpha1.LabelSelector{
			MatchLabels:      map[string]v1alpha1.LabelValue{"zone": "c", "pool": "db"},
			MatchExpressions: []v1alpha1.LabelRequirement{{Key: "rack", Operator: metav1.LabelSelectorOpIn, Values: []v1alpha1.LabelValue{"1"}}},
		}},
	}
}

func TestStoredFormat(t *testing.T) {
	g := NewWithT(t)
	m := maintenance("")
	r := state.NewRecord(m, []string{"d", "c", "b", "a"}, start)
	r.Done, r.GaveUp, r.Drained, r.Unseen, r.Reported = []string{"d"}, []string{"c"}, []string{"d", "b"}, []string{"a"}, 4
	g.Expect(r.Write(m)).To(Succeed())
	g.Expect(m.Annotations[state.RecordAnnotation]).To(Equal(released))

	read, ok := state.ReadRecord(maintenance(released))
	g.Expect(ok).To(BeTrue())
	g.Expect(read).To(BeComparableTo(r))
	g.Expect(read.Wanted()).To(Equal([]string{"b", "a"}))

	m.Spec = v1alpha1.NodeMaintenanceSpec{ClusterName: "prod", NodeNames: []string{"b", "a"}}
	g.Expect(state.NewRecord(m, nil, start).Selection).To(Equal("5f4e22018f17c804"))
}

func TestRecordBelongsToItsSelection(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*v1alpha1.NodeMaintenance)
		fits bool
	}{
		"copied":           {func(m *v1alpha1.NodeMaintenance) { m.Name = "copy" }, false},
		"another cluster":  {func(m *v1alpha1.NodeMaintenance) { m.Spec.ClusterName = "test" }, false},
		"another count":    {func(m *v1alpha1.NodeMaintenance) { m.Spec.Count = 3 }, false},
		"another selector": {func(m *v1alpha1.NodeMaintenance) { m.Spec.NodeSelector.MatchLabels["zone"] = "a" }, false},
		"moved":            {func(m *v1alpha1.NodeMaintenance) { m.UID, m.Generation = "new", 1 }, true},
		"another stage":    {func(m *v1alpha1.NodeMaintenance) { m.Spec.Stage, m.Spec.Reason = v1alpha1.StageCordon, "why" }, true},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			m := maintenance(released)
			c.edit(m)
			_, ok := state.ReadRecord(m)
			g.Expect(ok).To(Equal(c.fits))
			_, ok = state.LastRecord(m)
			g.Expect(ok).To(BeTrue())
		})
	}
}

func TestDamagedRecordIsNone(t *testing.T) {
	for _, edit := range [][2]string{
		{`"version":1`, `"version":2`}, {`"done":[0]`, `"done":[4]`}, {`"done":[0]`, `"done":[-1]`}, {`"d","c"`, `"c","c"`},
		{`"d"`, `"not a node"`}, {`"2027-03-01T08:00:00Z"`, `null`}, {`}`, ``},
	} {
		_, ok := state.ReadRecord(maintenance(strings.Replace(released, edit[0], edit[1], 1)))
		NewWithT(t).Expect(ok).To(BeFalse(), edit[1])
	}
}

func TestMaxSizeCoversTheLargestRecord(t *testing.T) {
	g := NewWithT(t)
	m := maintenance("")
	m.Spec.ClusterName = strings.Repeat("c", 63)
	r := state.NewRecord(m, nil, start)
	for i := range v1alpha1.MaxNodes {
		r.Nodes = append(r.Nodes, fmt.Sprint("node-", i))
	}
	r.Done, r.Drained, r.Unseen, r.Reported = r.Nodes, r.Nodes, r.Nodes, len(r.Nodes)
	g.Expect(r.Write(m)).To(Succeed())
	g.Expect(len(state.RecordAnnotation + m.Annotations[state.RecordAnnotation])).To(BeNumerically("<=", state.MaxRecordSize(r.Nodes)))
}

func FuzzRead(f *testing.F) {
	f.Add(released)
	f.Add(strings.Replace(released, `[0,2]`, `[2,0,2]`, 1))
	f.Fuzz(func(t *testing.T, annotation string) {
		m := maintenance(annotation)
		first, ok := state.LastRecord(m)
		if !ok {
			return
		}
		g := NewWithT(t)
		g.Expect(first.Write(m)).To(Succeed())
		second, _ := state.LastRecord(m)
		g.Expect(second.Wanted()).To(Equal(first.Wanted()))
		g.Expect(second.Drained).To(Equal(first.Drained))
	})
}
