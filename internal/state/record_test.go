package state_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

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

func TestStoredFormatOfAnUnattendedMaintenance(t *testing.T) {
	g := NewWithT(t)
	m := maintenance("")
	r := state.NewRecord(m, []string{"b", "a"}, start)
	r.Done, r.Skipped, r.Missed, r.Suspended, r.EndedAt = []string{"b"}, []string{"b"}, []string{"a"}, true, &start
	r.SetBoot("a", state.DigestOf("boot"))
	r.SetIdentity("b", state.Identity{Machine: "11111111", Node: "22222222", Group: "33333333"})
	g.Expect(r.Write(m)).To(Succeed())
	g.Expect(m.Annotations[state.RecordAnnotation]).To(HaveSuffix(`"nodes":["b","a"],"done":[0],"skipped":[0],"missed":[1],"suspended":true,` +
		`"endedAt":"2027-03-01T08:00:00Z","boots":{"1":"cd9428cf"},"identities":{"0":"111111112222222233333333"}}`))
	read, _ := state.ReadRecord(m)
	g.Expect(read).To(BeComparableTo(r))
	g.Expect(read.Wanted()).To(BeEmpty())
}

func TestStoredFormatOfAReplacement(t *testing.T) {
	const stored = `{"version":1,"maintenance":"retire","since":"2027-03-01T08:00:00Z","first":true,"drain":{"jobs":"Wait"}}`
	g := NewWithT(t)
	r := &state.Replacement{Maintenance: "retire", Since: start, First: true, Drain: v1alpha1.DrainOptions{Jobs: v1alpha1.JobsWait}}
	g.Expect(r.Encode()).To(Equal(stored))
	m := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{state.ReplacementAnnotation: stored}}}
	g.Expect(state.ReadReplacement(m)).To(BeComparableTo(r))
	m.Annotations[state.ReplacementAnnotation] = strings.Replace(stored, "1", "2", 1)
	g.Expect(state.ReadReplacement(m)).To(BeNil())
}

func TestActivity(t *testing.T) {
	before, after := new(metav1.NewTime(start.Add(-time.Hour))), new(metav1.NewTime(start.Add(time.Hour)))
	respect := v1alpha1.Schedule{Windows: v1alpha1.WindowsRespect}
	for name, c := range map[string]struct {
		schedule     v1alpha1.Schedule
		record       *state.Record
		active, open bool
	}{
		"ordinary":                   {v1alpha1.Schedule{}, nil, true, true},
		"announced":                  {v1alpha1.Schedule{From: after}, nil, false, true},
		"due":                        {v1alpha1.Schedule{From: &start, Until: after}, nil, true, true},
		"missed":                     {v1alpha1.Schedule{Until: &start}, nil, false, false},
		"before its first window":    {respect, nil, false, true},
		"in a window":                {respect, &state.Record{}, true, true},
		"between two windows":        {respect, &state.Record{Suspended: true}, false, true},
		"with a node down at until":  {v1alpha1.Schedule{Until: before}, &state.Record{}, true, true},
		"postponed, with a node out": {v1alpha1.Schedule{From: after}, &state.Record{}, true, true},
		"ended":                      {v1alpha1.Schedule{Until: after}, &state.Record{EndedAt: before}, false, false},
	} {
		g, m := NewWithT(t), maintenance("")
		m.Spec.Stage, m.Spec.Schedule = v1alpha1.StageDrain, c.schedule
		if c.record != nil {
			r := state.NewRecord(m, []string{"a"}, *before)
			r.Suspended, r.EndedAt = c.record.Suspended, c.record.EndedAt
			g.Expect(r.Write(m)).To(Succeed())
		}
		g.Expect([]bool{state.IsActive(m, start.Time), state.IsOpen(m, start.Time)}).To(Equal([]bool{c.active, c.open}), name)
		m.Spec.Stage = v1alpha1.StageComplete
		g.Expect(state.IsActive(m, start.Time) || state.IsOpen(m, start.Time)).To(BeFalse(), name)
	}
}

func TestALostRecordGivesNoNodeBack(t *testing.T) {
	m := maintenance("")
	m.Spec.Stage, m.Spec.Schedule = v1alpha1.StageDrain, v1alpha1.Schedule{Windows: v1alpha1.WindowsRespect, Until: &start}
	m.Status = v1alpha1.NodeMaintenanceStatus{Phase: v1alpha1.MaintenanceDrained, StartedAt: &start}
	NewWithT(t).Expect(state.IsActive(m, start.Time) && state.IsOpen(m, start.Time)).To(BeTrue())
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
	m.Spec.DoneWhen = v1alpha1.DoneWhenReplaced
	r := state.NewRecord(m, nil, start)
	r.Suspended, r.EndedAt = true, &start
	for i := range v1alpha1.MaxNodes {
		r.Nodes = append(r.Nodes, fmt.Sprint("node-", i))
		r.SetIdentity(r.Nodes[i], state.Identity{Machine: state.DigestOf("m"), Node: state.DigestOf("n"), Group: state.DigestOf("g")})
	}
	r.Done, r.Drained, r.Unseen, r.Reported = r.Nodes, r.Nodes, r.Nodes, len(r.Nodes)
	g.Expect(r.Write(m)).To(Succeed())
	g.Expect(len(state.RecordAnnotation + m.Annotations[state.RecordAnnotation])).To(BeNumerically("<=", state.MaxRecordSize(m, r.Nodes)))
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
