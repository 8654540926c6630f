// Package specs has the steps and specs that run unchanged in both labs. test/e2e and test/real each bring a cluster.
package specs

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

// MaintainOneNode is the body of a spec. It needs a group of two workers or more, and leaves them in service.
func MaintainOneNode(ctx context.Context, cluster *lab.Cluster, group string) {
	workers, err := cluster.NodeNames(ctx, group)
	Expect(err).NotTo(HaveOccurred())
	node := workers[0]
	Expect(cluster.Deploy(ctx, lab.App{Name: "pair", Replicas: 2, MaxUnavailable: "1", On: []string{node}})).To(Succeed())
	recorder, err := cluster.Record(ctx)
	Expect(err).NotTo(HaveOccurred())
	skipRemediation := HaveField("Annotations", HaveKey(clusterv1.MachineSkipRemediationAnnotation))

	maintenance := StartMaintenance(ctx, cluster, "one-node", node)
	WaitUntilDrained(ctx, cluster, maintenance)
	Expect(cluster.Pods(ctx, "pair")).To(And(HaveLen(2), HaveEach(HaveField("Spec.NodeName", Not(Equal(node))))))
	Eventually(ctx, recorder.Evictions).WithArguments("pair").Should(HaveLen(2))
	Expect(recorder.Violations()).To(BeEmpty())
	Expect(cluster.Node(ctx, node)).To(HaveField("Spec.Unschedulable", true))
	Expect(cluster.MachineOf(ctx, node)).To(skipRemediation)

	GiveBack(ctx, cluster, maintenance)
	Eventually(ctx, cluster.MachineOf).WithArguments(node).ShouldNot(skipRemediation)
	Expect(cluster.Kubectl(ctx, "delete", "deployment/pair", "poddisruptionbudget/pair")).Error().NotTo(HaveOccurred())
}

// StartMaintenance asks for nodes to be drained.
func StartMaintenance(ctx context.Context, cluster *lab.Cluster, name string, nodes ...string) *v1alpha1.NodeMaintenance {
	GinkgoHelper()
	maintenance := &v1alpha1.NodeMaintenance{ObjectMeta: cluster.Scenario.Meta(name), Spec: v1alpha1.NodeMaintenanceSpec{
		ClusterName: cluster.Name, NodeNames: nodes, Stage: v1alpha1.StageDrain,
	}}
	Expect(cluster.Scenario.Client.Create(ctx, maintenance)).To(Succeed())
	return maintenance
}

// WaitUntilDrained waits as an operator's script does.
func WaitUntilDrained(ctx context.Context, cluster *lab.Cluster, maintenance *v1alpha1.NodeMaintenance) {
	GinkgoHelper()
	Expect(cluster.Scenario.Kubectl(ctx, "wait", "--for=condition=Drained", "--timeout=3m", "nodemaintenance/"+maintenance.Name)).Error().NotTo(HaveOccurred())
}

// GiveBack ends the scenario's only maintenance, and waits until its nodes are in service.
func GiveBack(ctx context.Context, cluster *lab.Cluster, maintenance *v1alpha1.NodeMaintenance) {
	GinkgoHelper()
	Expect(cluster.Scenario.Client.Delete(ctx, maintenance)).To(Succeed())
	for _, node := range maintenance.Spec.NodeNames {
		Eventually(ctx, cluster.Node).WithArguments(node).Should(And(HaveField("Spec.Unschedulable", false), HaveReady(corev1.ConditionTrue)))
	}
	Eventually(ctx, cluster.Scenario.Kubectl).WithArguments("get", "nodedrains", "--output=name").Should(BeEmpty())
}

// HaveReady matches a Node by the status of its Ready condition.
func HaveReady(status corev1.ConditionStatus) OmegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(HaveField("Type", corev1.NodeReady), HaveField("Status", status))))
}
