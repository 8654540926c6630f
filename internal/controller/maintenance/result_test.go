package maintenance

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
)

func TestAMaintenanceThatNeverBeganKeepsItsNodes(t *testing.T) {
	cancel := func(s *scenario) { s.m.Spec.Stage, s.m.Generation = v1alpha1.StageComplete, s.m.Generation+1 }
	miss := func(s *scenario) { s.now = s.now.Add(2 * time.Hour) }
	planned := &answer{Plan: dryrun.Plan{Counts: v1alpha1.NodeCounts{Selected: 2}, Nodes: []v1alpha1.MaintenanceNode{
		{Name: "a", Phase: v1alpha1.NodePlanned, Blockers: []v1alpha1.Blocker{{Pod: "shop/db-0"}}}, {Name: "b", Phase: v1alpha1.NodePlanned},
	}}}
	for name, tc := range map[string]struct {
		names []string
		plan  *answer
		ends  []func(*scenario)
	}{
		"cancelled, by selector":      {nil, planned, []func(*scenario){cancel}},
		"cancelled before any plan":   {[]string{"a", "b"}, nil, []func(*scenario){cancel}},
		"missed, by selector":         {nil, planned, []func(*scenario){miss}},
		"missed, and then made final": {[]string{"a", "b"}, nil, []func(*scenario){miss, cancel}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, tc.names...)
			s.m.Spec.Schedule, s.plan = v1alpha1.Schedule{From: s.in(time.Hour), Until: s.in(2 * time.Hour)}, tc.plan
			s.step()
			for _, end := range tc.ends {
				end(s)
				s.Expect(s.step()).To(BeEmpty())
				s.Expect(s.m.Status.Counts).To(Equal(v1alpha1.NodeCounts{Selected: 2, Skipped: 2}))
				s.Expect(s.phases()).To(Equal(map[string]v1alpha1.NodePhase{"a": "Skipped", "b": "Skipped"}))
				s.Expect(s.m.Status.Nodes).To(HaveEach(HaveField("Blockers", BeEmpty())))
			}
			ended := *s.m.Status.DeepCopy()
			s.Expect(ended).To(And(HaveField("StartedAt", BeNil()), HaveField("EndedAt", Not(BeNil()))))
			s.now = s.now.Add(time.Minute)
			s.step()
			s.Expect(s.m.Status).To(Equal(ended))
		})
	}
}

func TestALostResultIsNotMadeUp(t *testing.T) {
	s := newScenario(t, "a")
	s.m.Spec.Stage = v1alpha1.StageComplete
	for range 2 {
		s.step()
		s.Expect(s.m.Status).To(And(HaveField("Nodes", BeEmpty()), HaveField("EndedAt", BeNil())), "after clusterctl move, it may well have drained the node")
	}
}
