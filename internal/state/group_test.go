package state_test

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/internal/state"
)

func TestStoredFormatOfMachines(t *testing.T) {
	const stored = `{"version":1,"machineSet":"a-1","machineDeployment":"a","outdated":true,"labels":{` +
		`"cluster.x-k8s.io/deployment-name":"a","cluster.x-k8s.io/set-name":"a-1","machine-template-hash":"1",` +
		`"topology.cluster.x-k8s.io/deployment-name":"pool","topology.cluster.x-k8s.io/owned":""}}`
	g := NewWithT(t)
	before := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{
		OwnerReferences: []metav1.OwnerReference{{Kind: "MachineSet", Name: "a-1"}, {Kind: "Host", Name: "a-1"}},
		Labels: map[string]string{
			"cluster.x-k8s.io/cluster-name": "prod", "cluster.x-k8s.io/deployment-name": "a", "cluster.x-k8s.io/set-name": "a-1", "machine-template-hash": "1",
			"topology.cluster.x-k8s.io/deployment-name": "pool", "topology.cluster.x-k8s.io/owned": "",
		},
	}}
	m := before.DeepCopy()
	state.Detach(m, state.Group{MachineSet: "a-1", MachineDeployment: "a", Outdated: true})
	g.Expect(m.ObjectMeta).To(Equal(metav1.ObjectMeta{
		OwnerReferences: []metav1.OwnerReference{{Kind: "Host", Name: "a-1"}},
		Labels:          map[string]string{"cluster.x-k8s.io/cluster-name": "prod"},
		Annotations:     map[string]string{"drydock.dev/group": stored},
	}))
	g.Expect(state.OriginalLabels(m)).To(BeEquivalentTo(before.Labels))
	group, ok := state.ReadGroup(m)
	g.Expect(ok).To(BeTrue())
	g.Expect(group).To(And(HaveField("MachineDeployment", "a"), HaveField("Outdated", true)))
}
