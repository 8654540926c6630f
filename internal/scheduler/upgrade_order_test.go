package scheduler_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// upgradeFirstGroup gives the control plane and the group a a new version. The other groups make no Machine until a has it.
func (w *world) upgradeFirstGroup() {
	w.Cluster.Spec.Topology = clusterv1.Topology{ClassRef: clusterv1.ClusterClassRef{Name: "class"}, Version: "v1.34.0"}
	w.Cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{APIGroup: "example", Kind: "ControlPlane", Name: controlPlane}
	w.ControlPlane.Version, w.ControlPlane.RunningVersion = "v1.34.0", "v1.34.0"
	for i := range w.Deployments {
		d := &w.Deployments[i]
		d.Labels, d.Spec.Template.Spec.Version, w.Sets[i].Spec.Template.Spec.Version = map[string]string{clusterv1.ClusterTopologyOwnedLabel: ""}, "v1.33.0", "v1.33.0"
		if d.Name == "a" {
			d.Spec.Template.Spec.Version = "v1.34.0"
		}
	}
	for i := range w.Machines {
		w.Machines[i].Spec.Version = "v1.33.0"
	}
}

func TestAnUpgradeDoesNotWaitForAGroupThatComesAfter(t *testing.T) {
	oneUnavailable := func(r *v1alpha1.MaintenanceRules) {
		r.Budgets = []v1alpha1.Budget{{MaxUnavailable: amount("1"), MaxDraining: amount("3")}}
	}
	roll := func(w *world) {
		w.outdate("b0", "b1")
		w.delete("b0")
		w.settle()
		w.drain("b0")
		w.remove("b0")
	}
	for _, c := range []struct {
		name    string
		rules   func(*v1alpha1.MaintenanceRules)
		inB     func(*world)
		granted []string
	}{
		{"its missing node fills maxUnavailable", oneUnavailable, func(w *world) { w.remove("b0") }, nodes("a0")},
		{"its failed node fills maxUnavailable", oneUnavailable, func(w *world) { w.fail("b0") }, nodes("a0")},
		{"but for its node that nobody will repair", oneUnavailable, func(w *world) { w.setReady("b0", false) }, nil},
		{"its step lacks a Machine", func(r *v1alpha1.MaintenanceRules) { r.Soak = "1s" }, roll, nodes("a0")},
		{"its zone is unfinished", func(r *v1alpha1.MaintenanceRules) {
			r.Budgets = []v1alpha1.Budget{{TopologyKey: zoneLabel, MaxDomains: 1}}
		}, roll, nodes("a0")},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(map[string]int{"a": 3, "b": 2})
			c.rules(w.rules())
			c.inB(w)
			w.upgradeFirstGroup()
			w.delete("a0", "a1")
			w.after(time.Minute)
			w.after(time.Minute)
			NewWithT(t).Expect(w.granted()).To(Equal(c.granted))
		})
	}
}
