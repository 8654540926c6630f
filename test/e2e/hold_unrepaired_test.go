package e2e_test

import (
	"context"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/provider"
)

var _ = DescribeTable("A rollout in a freeze gives up no healthy Machine for a failed one", Label("hold"),
	func(ctx context.Context, remediation func(context.Context, *lab.Scenario) clusterv1.MachineHealthCheckRemediation) {
		scenario := newScenario(ctx, "unrepaired")
		c := rolloutCluster{must(scenario.NewCluster(ctx, lab.ClusterSpec{
			NoClusterClass: true, HealthCheckSeconds: 1, Groups: []lab.Group{{Name: "a", Replicas: 2}},
			Edit: func(o client.Object) {
				if check, ok := o.(*clusterv1.MachineHealthCheck); ok {
					check.Spec.Remediation = remediation(ctx, scenario)
				}
			},
		}))}
		c.manage(ctx, frozenNow())
		old := must(c.NodeNames(ctx))
		Expect(c.ChangeTemplate(ctx)).To(Succeed())
		healthy := c.heldMachine(ctx)
		failed := slices.DeleteFunc(old, func(name string) bool { return name == healthy.Status.NodeRef.Name })[0]

		c.switchOff(ctx, failed)
		Eventually(ctx, c.MachineOf).WithArguments(failed).Should(haveCondition(clusterv1.MachineHealthCheckSucceededCondition, metav1.ConditionFalse))

		By("dating the failure back, past any time that Cluster API is given to repair it")
		anHourAgo := metav1.NewTime(time.Now().Add(-time.Hour))
		Eventually(ctx, func() error {
			machine := must(c.MachineOf(ctx, failed))
			for i := range machine.Status.Conditions {
				machine.Status.Conditions[i].LastTransitionTime = anHourAgo
			}
			return scenario.Client.Status().Update(ctx, machine)
		}).Should(Succeed())

		c.expectKept(ctx, healthy, beHeldAtPreDrain(v1alpha1.FreezeReason))
		Expect(c.Node(ctx, healthy.Status.NodeRef.Name)).NotTo(beCordoned())
		Expect(c.deleting(ctx)).To(HaveLen(1))
	},
	Entry("that its MachineHealthCheck may not remediate", func(context.Context, *lab.Scenario) clusterv1.MachineHealthCheckRemediation {
		return clusterv1.MachineHealthCheckRemediation{TriggerIf: clusterv1.MachineHealthCheckRemediationTriggerIf{UnhealthyLessThanOrEqualTo: new(intstr.FromInt32(0))}}
	}),
	Entry("that is remediated externally, without being deleted", func(ctx context.Context, scenario *lab.Scenario) clusterv1.MachineHealthCheckRemediation {
		// Cluster API makes its request from any template. Nothing acts on one of this kind.
		template := provider.Cluster.Template().New(scenario.Namespace, "reboot", provider.Spec{Template: &provider.Template{}})
		Expect(scenario.Client.Create(ctx, template)).To(Succeed())
		return clusterv1.MachineHealthCheckRemediation{TemplateRef: clusterv1.MachineHealthCheckRemediationTemplateReference{
			APIVersion: template.GetAPIVersion(), Kind: template.GetKind(), Name: template.GetName(),
		}}
	}),
)
