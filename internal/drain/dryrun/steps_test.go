package dryrun_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

func TestSteps(t *testing.T) {
	type spec = v1alpha1.NodeMaintenanceSpec
	amount := func(value string) *intstr.IntOrString { return new(intstr.Parse(value)) }
	all := v1alpha1.Budget{MaxDraining: amount("100%")}
	oneOut := v1alpha1.Budget{MaxDraining: amount("100%"), MaxUnavailable: amount("1")}
	for name, c := range map[string]struct {
		budget v1alpha1.Budget
		spec   spec
		edit   func(nodes []*corev1.Node)
		steps  []int32
		hold   string
	}{
		"no limit":                 {budget: all, steps: []int32{1, 1, 1, 1}},
		"the default budget":       {budget: v1alpha1.Budget{MaxUnavailable: amount("100%")}, steps: []int32{1, 2, 3, 4}},
		"its own maxUnavailable":   {budget: all, spec: spec{MaxUnavailable: amount("3")}, steps: []int32{1, 1, 1, 2}},
		"its own maxDraining":      {budget: all, spec: spec{MaxDraining: amount("50%")}, steps: []int32{1, 1, 2, 2}},
		"replacements":             {budget: all, spec: spec{DoneWhen: v1alpha1.DoneWhenReplaced}, steps: []int32{1, 2, 3, 4}},
		"one of each zone":         {budget: v1alpha1.Budget{MaxDraining: amount("1"), TopologyKey: corev1.LabelTopologyZone}, steps: []int32{1, 1, 2, 2}},
		"one zone at a time":       {budget: v1alpha1.Budget{MaxDraining: amount("1"), TopologyKey: corev1.LabelTopologyZone, MaxDomains: 1}, steps: []int32{1, 3, 2, 4}},
		"beside a cordoned node":   {budget: oneOut, edit: func(n []*corev1.Node) { n[4].Spec.Unschedulable = true }, steps: []int32{1, 2, 3, 4}, hold: v1alpha1.MaxUnavailableReason},
		"beside a broken node":     {budget: oneOut, edit: func(n []*corev1.Node) { n[4].Status.Conditions = nil }, steps: []int32{0, 0, 0, 0}, hold: v1alpha1.MaxUnavailableReason},
		"with its own broken node": {budget: oneOut, edit: func(n []*corev1.Node) { n[2].Status.Conditions = nil }, steps: []int32{2, 3, 1, 4}},
		"control-plane nodes": {budget: all, steps: []int32{1, 2, 1, 1}, edit: func(n []*corev1.Node) {
			n[0].Labels["node-role.kubernetes.io/control-plane"], n[1].Labels["node-role.kubernetes.io/control-plane"] = "", ""
		}},
	} {
		t.Run(name, func(t *testing.T) {
			g, cluster := NewWithT(t), newCluster()
			c.spec.NodeNames = on("a1", "b1", "a2", "b2")
			for _, node := range append(on("a1", "b1", "a2", "b2"), "c1") {
				cluster.node(node, node[:1])
			}
			if c.edit != nil {
				c.edit(cluster.Nodes)
			}
			cluster.Policies = policy.Set{{Budgets: []policy.Budget{{Budget: c.budget, Nodes: labels.Everything()}}}}
			plan := dryrun.Make(&cluster.Snapshot, &c.spec)
			var steps []int32
			for _, node := range plan.Nodes {
				steps = append(steps, node.Plan.Step)
			}
			g.Expect(steps).To(Equal(c.steps))
			g.Expect(plan.Stall != nil).To(Equal(c.steps[0] == 0))
			if c.hold == "" {
				g.Expect(plan.Hold).To(BeNil())
			} else {
				g.Expect(plan.Hold).To(And(HaveField("Reason", c.hold), HaveField("Message", ContainSubstring("c1"))))
			}
		})
	}
}
