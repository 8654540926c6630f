package e2e_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

// oneNodeAtATime are rules under which anything that wrongly counts as unavailable stops a maintenance.
func oneNodeAtATime() v1alpha1.MaintenanceRules {
	return v1alpha1.MaintenanceRules{Budgets: []v1alpha1.Budget{{MaxUnavailable: new(intstr.FromInt32(1))}}}
}

// newVendorCluster returns an observed cluster with one worker, under the policy that the scenario has already.
func newVendorCluster(ctx context.Context, scenario *lab.Scenario, name string, vendor lab.Vendor) (c rolloutCluster, worker string) {
	GinkgoHelper()
	c = rolloutCluster{must(scenario.CreateVendorCluster(ctx, vendor, lab.ClusterSpec{Name: name, Groups: []lab.Group{{Name: "a", Replicas: 1}}}))}
	Expect(c.WaitSettled(ctx)).To(Succeed())
	Eventually(ctx, c.report).Should(haveCondition(v1alpha1.ObservedCondition, metav1.ConditionTrue))
	return c, must(c.NodeNames(ctx))[0]
}

// askFor starts a maintenance that drains one node.
func (c rolloutCluster) askFor(ctx context.Context, node string) *v1alpha1.NodeMaintenance {
	GinkgoHelper()
	return c.maintain(ctx, c.Name+"-"+rand.String(5), v1alpha1.StageDrain, node)
}

// expectWaiting waits until a node's drain waits for a reason.
func (c rolloutCluster) expectWaiting(ctx context.Context, node, reason string, more ...types.GomegaMatcher) {
	GinkgoHelper()
	Eventually(ctx, c.drainOf(node)).Should(HaveField("Status.WaitingFor", HaveValue(And(append(more, withReason(reason))...))))
	Expect(c.Node(ctx, node)).NotTo(beCordoned())
}

// expectServed waits until a maintenance has drained its node, ends it, and waits until the node is back.
func (c rolloutCluster) expectServed(ctx context.Context, m *v1alpha1.NodeMaintenance) {
	GinkgoHelper()
	node := m.Spec.NodeNames[0]
	Eventually(ctx, c.drainOf(node)).Should(HaveField("Status.Phase", v1alpha1.NodeDrained))
	drain := must(c.drainOf(node)(ctx))
	Expect(c.Scenario.Client.Delete(ctx, m)).To(Succeed())
	c.expectGone(ctx, drain)
	Expect(c.Node(ctx, node)).NotTo(beCordoned())
}

// haveGroupOfKind matches a ClusterMaintenance by one of its groups.
func haveGroupOfKind(kind string, matchers ...types.GomegaMatcher) types.GomegaMatcher {
	return HaveField("Status.Groups", ContainElement(And(append(matchers, HaveField("Kind", kind))...)))
}
