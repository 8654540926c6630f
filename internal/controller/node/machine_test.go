package node

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
)

func TestAMachineWakesOnlyANodeThatIsAskedFor(t *testing.T) {
	g, r := NewWithT(t), &Reconciler{Desired: &desired.Store{}}
	m := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: "fleet", Name: "m", Labels: map[string]string{clusterv1.ClusterNameLabel: "prod"}}}
	m.Spec.ClusterName, m.Status.NodeRef.Name = "prod", "a"
	r.Desired.Publish(kube.ClusterOf(m), desired.Cluster{Nodes: map[string]desired.Node{"a": {Shield: true}}})
	g.Expect(r.nodeOfMachine(t.Context(), m)).To(BeEmpty())
	r.Desired.Publish(kube.ClusterOf(m), desired.Cluster{Nodes: map[string]desired.Node{"a": {Machine: "m"}}})
	g.Expect(r.nodeOfMachine(t.Context(), m)).To(ConsistOf(HaveField("Name", "a")))
}
