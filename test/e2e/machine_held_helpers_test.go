package e2e_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

// beHeldAtPreDrain matches a deleting Machine that is held for the reason, and whose message has all the parts.
func beHeldAtPreDrain(reason string, parts ...string) types.GomegaMatcher {
	return And(haveOurHooks(), drainedCondition(v1alpha1.HeldReason, parts...),
		haveCondition(v1alpha1.CAPIRolloutHeldCondition, metav1.ConditionTrue, withReason(reason)))
}

// expectKept waits until a Machine matches, and expects it to stay so. It fails as soon as a hook is gone.
func (c rolloutCluster) expectKept(ctx context.Context, machine *clusterv1.Machine, matcher types.GomegaMatcher) {
	GinkgoHelper()
	hooked := func(ctx context.Context) (*clusterv1.Machine, error) {
		m, err := fetch(c.Scenario.Client, machine)(ctx)
		switch {
		case apierrors.IsNotFound(err):
			return nil, StopTrying("Machine " + machine.Name + " was destroyed")
		case err == nil && !must(haveOurHooks().Match(m)):
			return nil, StopTrying("Machine " + machine.Name + " was released")
		}
		return m, err
	}
	Eventually(ctx, hooked).Should(matcher)
	Consistently(ctx, hooked).Should(matcher)
}

// whileDown kills drydock, runs f, and waits until a new drydock observes the cluster.
func (c rolloutCluster) whileDown(ctx context.Context, f func()) {
	GinkgoHelper()
	before := must(c.report(ctx)).Status.ObservedBy
	c.Scenario.Drydock.Kill()
	f()
	Expect(c.Scenario.Drydock.Start(ctx)).To(Succeed())
	Eventually(ctx, c.report).Should(And(HaveField("Status.ObservedBy", Not(Equal(before))), haveCondition(v1alpha1.ObservedCondition, metav1.ConditionTrue)))
}

// switchOff stops a node's kubelet, and waits until Cluster API knows.
func (c rolloutCluster) switchOff(ctx context.Context, node string) {
	GinkgoHelper()
	Expect(c.SetNode(ctx, node, kubelet.Unreachable)).To(Succeed())
	Eventually(ctx, c.MachineOf).WithArguments(node).ShouldNot(haveCondition(clusterv1.MachineNodeHealthyCondition, metav1.ConditionTrue))
}

func (c rolloutCluster) machineNames(ctx context.Context) (names []string, _ error) {
	machines, err := c.Machines(ctx)
	for _, m := range machines {
		names = append(names, m.Name)
	}
	return names, err
}

// overrideForAnHour is an argument of kubectl annotate.
func overrideForAnHour() string {
	return v1alpha1.SkipHoldUntilAnnotation + "=" + time.Now().Add(time.Hour).Format(time.RFC3339)
}

func frozenNow() v1alpha1.MaintenanceRules {
	return v1alpha1.MaintenanceRules{Freezes: []v1alpha1.Freeze{
		{From: metav1.NewTime(time.Now().Add(-time.Hour)), Until: metav1.NewTime(time.Now().Add(time.Hour)), Reason: "year end"},
	}}
}
