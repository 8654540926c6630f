package main

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

func TestExtraReplicas(t *testing.T) {
	var zones []clusterv1.MachineDeployment
	for _, name := range []string{"c", "b", "a"} {
		zones = append(zones, clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	out := func(name string, n int32) v1alpha1.Group {
		return v1alpha1.Group{Kind: "MachineDeployment", Name: name, UnderMaintenance: n}
	}
	soon := v1alpha1.Group{Kind: "MachineDeployment", Name: "a", Planned: 2}
	for _, tc := range []struct {
		name    string
		planned bool
		groups  []v1alpha1.Group
		want    map[string]int32
	}{
		{"one zone", false, []v1alpha1.Group{out("c", 3)}, map[string]int32{"a": 2, "b": 1}},
		{"two zones", false, []v1alpha1.Group{out("a", 1), out("c", 3)}, map[string]int32{"b": 4}},
		{"every zone", false, []v1alpha1.Group{out("a", 1), out("b", 1), out("c", 1)}, map[string]int32{}},
		{"other groups", false, []v1alpha1.Group{out("gpu", 1), {Kind: "MachinePool", Name: "a", UnderMaintenance: 1}}, map[string]int32{}},
		{"planned", false, []v1alpha1.Group{soon}, map[string]int32{}},
		{"planned, with the flag", true, []v1alpha1.Group{soon}, map[string]int32{"b": 1, "c": 1}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			NewWithT(t).Expect((&scaler{planned: tc.planned}).extraReplicas(zones, tc.groups)).To(Equal(tc.want))
		})
	}
}
