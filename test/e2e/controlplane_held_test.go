package e2e_test

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

var _ = Describe("A control plane that a template change rolls", Label("rollout", "hold"), func() {
	Context("with three members", Ordered, func() {
		var (
			c    rolloutCluster
			desk maintenanceDesk
			// old are the first Machines that have yet to go, and member is the one that is held.
			old    []clusterv1.Machine
			member *clusterv1.Machine
		)
		expectNextHeld := func(ctx context.Context, reason string) {
			GinkgoHelper()
			var deleting []clusterv1.Machine
			Eventually(ctx, c.deleting).WithTimeout(rolloutTimeout).Should(ContainElement(HaveField("Name", Not(BeEmpty())), &deleting))
			member = &deleting[0]
			old = slices.DeleteFunc(old, func(m clusterv1.Machine) bool { return m.Name == member.Name })
			c.expectKept(ctx, member, beHeldAtPreDrain(reason))
			Expect(c.Nodes(ctx, lab.ControlPlane)).To(HaveEach(Not(beCordoned())))
		}
		// expectReleasedBy undoes the cause before the member is gone, so that it does not release the next one too.
		expectReleasedBy := func(ctx context.Context, cause, undo func()) {
			GinkgoHelper()
			const theirs = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/backup"
			c.annotate(ctx, "machine", member.Name, theirs+"=backup")
			cause()
			Eventually(ctx, fetch(c.Scenario.Client, member)).Should(HaveField("Annotations", Not(HaveKey(HaveSuffix("/drydock")))))
			undo()
			c.annotate(ctx, "machine", member.Name, theirs+"-")
			c.expectGone(ctx, member)
		}

		BeforeAll(func(ctx context.Context) {
			c = newRolloutCluster(ctx, "held-members", lab.ClusterSpec{
				KubeadmReplicas: 3, NoClusterClass: true, Groups: []lab.Group{{Name: "a", Replicas: 1}},
				Edit: func(o client.Object) {
					if controlPlane, ok := o.(*controlplanev1.KubeadmControlPlane); ok {
						controlPlane.Spec.Rollout.Before.CertificatesExpiryDays = 30
					}
				},
			}, v1alpha1.MaintenanceRules{})
			desk, old = maintenanceDesk{c.Scenario, c.Cluster}, must(c.Machines(ctx, lab.ControlPlane))
		})

		It("keeps a healthy member in service in a freeze, outside a window and in a manual hold", func(ctx context.Context) {
			c.setRules(ctx, frozenNow())
			Expect(c.ChangeTemplate(ctx, lab.ControlPlane)).To(Succeed())
			expectNextHeld(ctx, v1alpha1.FreezeReason)

			c.setRules(ctx, v1alpha1.MaintenanceRules{Windows: []v1alpha1.Window{
				{Schedule: fmt.Sprintf("0 8 * * %d", time.Now().AddDate(0, 0, 3).Weekday()), Duration: "2h"},
			}})
			Eventually(ctx, fetch(c.Scenario.Client, member)).Should(beHeldAtPreDrain(v1alpha1.OutsideWindowReason))
			c.hold(ctx)
			c.setRules(ctx, v1alpha1.MaintenanceRules{})
			Eventually(ctx, fetch(c.Scenario.Client, member)).Should(beHeldAtPreDrain(v1alpha1.ManualReason))
			Expect(c.Node(ctx, member.Status.NodeRef.Name)).NotTo(beCordoned())
		})

		It("neither keeps a worker's maintenance waiting, nor waits for it", func(ctx context.Context) {
			m := desk.file(ctx, "worker", v1alpha1.NodeMaintenanceSpec{NodeNames: must(c.NodeNames(ctx, "a"))})
			desk.await(ctx, m, maintenanceDrained())
			Expect(fetch(c.Scenario.Client, member)(ctx)).To(beHeldAtPreDrain(v1alpha1.ManualReason))
			expectReleasedBy(ctx, func() { c.release(ctx) }, func() { c.hold(ctx) })
		})

		It("goes on when another member's certificates are due", func(ctx context.Context) {
			expectNextHeld(ctx, v1alpha1.ManualReason)
			other := &old[0]
			expireIn := func(days int) {
				expiry := time.Now().AddDate(0, 0, days).Truncate(time.Second)
				c.annotate(ctx, "machine", other.Name, clusterv1.MachineCertificatesExpiryDateAnnotation+"="+expiry.Format(time.RFC3339))
				Eventually(ctx, fetch(c.Scenario.Client, other)).Should(HaveField("Status.CertificatesExpiryDate.Time", BeTemporally("==", expiry)))
			}
			expectReleasedBy(ctx, func() { expireIn(2) }, func() { expireIn(365) })
		})

		It("goes on when another member fails", func(ctx context.Context) {
			expectNextHeld(ctx, v1alpha1.ManualReason)
			other := slices.DeleteFunc(must(c.NodeNames(ctx, lab.ControlPlane)), func(name string) bool { return name == member.Status.NodeRef.Name })[0]
			expectReleasedBy(ctx,
				func() { Expect(c.SetNode(ctx, other, kubelet.NotReady("disk failure"))).To(Succeed()) },
				func() { Expect(c.SetNode(ctx, other, kubelet.Healthy)).To(Succeed()) })
		})

		It("keeps a deleted member that is out for maintenance, and says that it stalls the control plane", func(ctx context.Context) {
			c.release(ctx)
			Eventually(ctx, c.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
			member = &must(c.Machines(ctx, lab.ControlPlane))[0]
			node := member.Status.NodeRef.Name
			m := desk.file(ctx, "bios", v1alpha1.NodeMaintenanceSpec{NodeNames: []string{node}})
			desk.await(ctx, m, maintenanceDrained())
			c.switchOff(ctx, node)

			Expect(c.Scenario.Client.Delete(ctx, member)).To(Succeed())
			c.expectKept(ctx, member, beHeldAtPreDrain(v1alpha1.MaintenanceReason, m.Name))
			controlPlane := metav1.GetControllerOf(member)
			Eventually(ctx, c.report).Should(HaveField("Status.Holds", ContainElement(And(
				HaveField("Machine", member.Name), HaveField("Stalls", And(ContainSubstring(controlPlane.Kind), ContainSubstring(controlPlane.Name)))))))
			Expect(metav1.GetControllerOf(must(fetch(c.Scenario.Client, member)(ctx)))).To(Equal(controlPlane))

			desk.handBack(ctx, m, node)
			c.expectGone(ctx, member)
		})
	})

	It("is not held with a single member", func(ctx context.Context) {
		c := newRolloutCluster(ctx, "single-member", lab.ClusterSpec{KubeadmReplicas: 1, NoClusterClass: true}, frozenNow())
		member := &must(c.Machines(ctx))[0]
		Expect(c.ChangeTemplate(ctx, lab.ControlPlane)).To(Succeed())
		c.expectGone(ctx, member)
	})
})
