package e2e_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

var _ = Describe("A KubeadmControlPlane of three", Ordered, Label("rollout"), func() {
	var c rolloutCluster
	var old []string
	var recorder *lab.Recorder
	var maintenance *v1alpha1.NodeMaintenance
	BeforeAll(func(ctx context.Context) {
		// The budget allows all three at once, so only the built-in rule stands in the way.
		c = newRolloutCluster(ctx, "control-plane", lab.ClusterSpec{KubeadmReplicas: 3, NoClusterClass: true}, v1alpha1.MaintenanceRules{
			Budgets: []v1alpha1.Budget{{MaxDraining: new(intstr.FromString("100%"))}},
		})
		old = must(c.NodeNames(ctx, lab.ControlPlane))
		Expect(c.Deploy(ctx, lab.App{Name: "dns", Replicas: 3, MaxUnavailable: "1", On: old, Edit: func(p *corev1.PodTemplateSpec) {
			p.Spec.Tolerations = append(p.Spec.Tolerations, corev1.Toleration{Key: "node-role.kubernetes.io/control-plane", Operator: corev1.TolerationOpExists})
		}})).To(Succeed())
		recorder = must(c.Record(ctx))
	})

	It("gives a maintenance one node at a time", func(ctx context.Context) {
		machines := must(c.Machines(ctx, lab.ControlPlane))
		// Left to its failure domains, the rollout below could begin with the node that is out, and need not wait.
		c.annotate(ctx, "machine", machines[2].Name, clusterv1.DeleteMachineAnnotation+"=")
		out, other := machines[0].Status.NodeRef.Name, machines[1].Status.NodeRef.Name
		maintenance = c.maintain(ctx, "bios", v1alpha1.StageDrain, out)
		Eventually(ctx, fetch(c.Scenario.Client, maintenance)).Should(haveCondition(v1alpha1.DrainedCondition, metav1.ConditionTrue))

		second := c.maintain(ctx, "disks", v1alpha1.StageDrain, other)
		Eventually(ctx, c.drainOf(other)).Should(HaveField("Status.WaitingFor",
			HaveValue(And(withReason(v1alpha1.ControlPlaneReason), HaveField("SlotHolders", ContainElement(out))))))
		Expect(c.Scenario.Client.Delete(ctx, second)).To(Succeed())
		Expect(recorder.MaxCordoned()).To(Equal(1))
	})

	It("taints its outdated nodes, and waits while one is out for maintenance", func(ctx context.Context) {
		Expect(c.Upgrade(ctx, lab.NextVersion)).To(Succeed())
		Eventually(ctx, c.deleting).WithTimeout(rolloutTimeout).Should(ConsistOf(
			haveCondition(v1alpha1.CAPIDrainedCondition, metav1.ConditionFalse, withReason(v1alpha1.ControlPlaneReason))))
		Expect(recorder.EverTainted(v1alpha1.OutdatedTaint)).To(ConsistOf(old))
		Expect(recorder.MaxCordoned()).To(Equal(1))
	})

	It("repeats nothing when API access is cut, and leaves the last word to the control plane's own hook", func(ctx context.Context) {
		const theirs = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/backup"
		machine := &must(c.deleting(ctx))[0]
		c.annotate(ctx, "machine", machine.Name, theirs+"=backup")
		Expect(c.Scenario.Client.Delete(ctx, maintenance)).To(Succeed())
		Eventually(ctx, fetch(c.Scenario.Client, machine)).Should(HaveField("Annotations", And(
			Not(HaveKey(HaveSuffix("/drydock"))), HaveKey(HaveSuffix("/kcp-cleanup")), HaveKey(theirs))))

		evictions := len(recorder.Evictions())
		lift := c.Proxy.Inject(proxy.Fault{Match: proxy.Match{UserAgent: "drydock"}, Drop: true})
		c.Proxy.CutWatches(proxy.Match{UserAgent: "drydock"})
		Eventually(ctx, c.report).Should(haveCondition(v1alpha1.ObservedCondition, metav1.ConditionFalse))
		lift()
		Eventually(ctx, c.report).Should(haveCondition(v1alpha1.ObservedCondition, metav1.ConditionTrue))
		Expect(fetch(c.Scenario.Client, machine)(ctx)).To(HaveField("Annotations", Not(HaveKey(HaveSuffix("/drydock")))))
		Expect(c.Node(ctx, machine.Status.NodeRef.Name)).To(beCordoned())
		Expect(recorder.Evictions()).To(HaveLen(evictions))
		c.annotate(ctx, "machine", machine.Name, theirs+"-")
	})

	It("finishes the step that it has begun, one node at a time, though the cluster is held", func(ctx context.Context) {
		c.hold(ctx)
		Eventually(ctx, c.Settled).WithTimeout(rolloutTimeout).WithPolling(time.Second).Should(Succeed())
		Expect(recorder.MaxCordoned()).To(Equal(1))
		Expect(recorder.Violations()).To(BeEmpty())
		Eventually(ctx, func(ctx context.Context) ([]v1alpha1.NodeDrain, error) {
			drains := &v1alpha1.NodeDrainList{}
			err := c.Scenario.Client.List(ctx, drains, client.InNamespace(c.Scenario.Namespace))
			return drains.Items, err
		}).Should(BeEmpty())
	})
})
