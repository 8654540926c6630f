package e2e_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// newDeletionCluster returns a cluster, and a function that hands out its first Machines with their nodes.
func newDeletionCluster(ctx context.Context, name string, machines int32) (rolloutCluster, func(context.Context) (*clusterv1.Machine, string)) {
	GinkgoHelper()
	c := newRolloutCluster(ctx, name, lab.ClusterSpec{NoClusterClass: true, Groups: []lab.Group{{Name: "a", Replicas: machines}}}, v1alpha1.MaintenanceRules{})
	nodes := must(c.NodeNames(ctx))
	return c, func(ctx context.Context) (*clusterv1.Machine, string) {
		node := nodes[0]
		nodes = nodes[1:]
		return must(c.MachineOf(ctx, node)), node
	}
}

func drainedCondition(reason string, parts ...string) OmegaMatcher {
	return haveCondition(v1alpha1.CAPIDrainedCondition, metav1.ConditionFalse, withReason(reason), withMessage(parts...))
}

var _ = Describe("A deleted Machine", Label("machine"), func() {
	const theirPreDrain = clusterv1.PreDrainDeleteHookAnnotationPrefix + "/storage"

	Context("in a healthy cluster", Ordered, func() {
		var c rolloutCluster
		var next func(context.Context) (*clusterv1.Machine, string)
		var recorder *lab.Recorder
		BeforeAll(func(ctx context.Context) {
			c, next = newDeletionCluster(ctx, "deletions", 5)
			recorder = must(c.Record(ctx))
		})

		It("is drained after other owners' pre-drain hooks, and names its blockers", func(ctx context.Context) {
			machine, node := next(ctx)
			Expect(c.Deploy(ctx, lab.App{Name: "db", MinAvailable: "1", On: []string{node}})).To(Succeed())
			c.annotate(ctx, "machine", machine.Name, theirPreDrain+"=storage")
			Expect(c.Scenario.Client.Delete(ctx, machine)).To(Succeed())
			Eventually(ctx, fetch(c.Scenario.Client, machine)).Should(drainedCondition(v1alpha1.WaitingForHookReason, theirPreDrain))
			Expect(c.Node(ctx, node)).NotTo(beCordoned())

			c.annotate(ctx, "machine", machine.Name, theirPreDrain+"-")
			Eventually(ctx, fetch(c.Scenario.Client, machine)).Should(drainedCondition(v1alpha1.BlockedReason, "db-0", "PodDisruptionBudget"))
			must(c.Kubectl(ctx, "delete", "pdb", "db"))
			c.expectGone(ctx, machine)
			Expect(recorder.Evictions("db")).To(HaveLen(1))
		})

		It("has its nodeDrainTimeoutSeconds counted once", func(ctx context.Context) {
			const theirs = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/keep"
			machine, node := next(ctx)
			Expect(c.Deploy(ctx, lab.App{Name: "stuck", MinAvailable: "1", On: []string{node}})).To(Succeed())
			c.annotate(ctx, "machine", machine.Name, theirs+"=keep")
			Expect(lab.Update(ctx, c.Scenario.Client, must(c.MachineDeployment(ctx, "a")), func(d *clusterv1.MachineDeployment) {
				d.Spec.Template.Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(3))
			})).To(Succeed())
			Eventually(ctx, fetch(c.Scenario.Client, machine)).Should(HaveField("Spec.Deletion.NodeDrainTimeoutSeconds", HaveValue(BeEquivalentTo(3))))

			Expect(c.Scenario.Client.Delete(ctx, machine)).To(Succeed())
			Eventually(ctx, fetch(c.Scenario.Client, machine)).Should(And(drainedCondition(v1alpha1.TimedOutReason),
				haveCondition(clusterv1.MachineDeletingCondition, metav1.ConditionTrue, withReason(clusterv1.MachineDeletingWaitingForPreTerminateHookReason))))
			Expect(fetch(c.Scenario.Client, machine)(ctx)).To(HaveField("Status.Deletion.NodeDrainStartTime", BeZero()), "Cluster API began no drain of its own")
			Expect(c.Node(ctx, node)).To(beCordoned())
			Expect(recorder.Removals("stuck")).To(BeEmpty())

			must(c.Kubectl(ctx, "delete", "pdb", "stuck"))
			c.annotate(ctx, "machine", machine.Name, theirs+"-")
			Expect(lab.Update(ctx, c.Scenario.Client, must(c.MachineDeployment(ctx, "a")), func(d *clusterv1.MachineDeployment) {
				d.Spec.Template.Spec.Deletion.NodeDrainTimeoutSeconds = nil
			})).To(Succeed())
			Eventually(ctx, c.Machines).Should(HaveEach(HaveField("Spec.Deletion.NodeDrainTimeoutSeconds", BeNil())))
		})

		It("is not drained if its owner excluded it", func(ctx context.Context) {
			machine, node := next(ctx)
			Expect(c.Deploy(ctx, lab.App{Name: "left", On: []string{node}})).To(Succeed())
			c.annotate(ctx, "machine", machine.Name, clusterv1.ExcludeNodeDrainingAnnotation+"=")
			Expect(c.Scenario.Client.Delete(ctx, machine)).To(Succeed())
			c.expectGone(ctx, machine)
			Expect(recorder.Evictions("left")).To(BeEmpty())
		})

		It("waits for its volumes, and then for a pod that arrived meanwhile, before it is destroyed", func(ctx context.Context) {
			machine, node := next(ctx)
			must(c.Apply(ctx, `
apiVersion: v1
kind: PersistentVolume
metadata: {name: `+c.Namespace+`, finalizers: [disks.example/attached]}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], csi: {driver: disks.example, volumeHandle: `+c.Namespace+`}}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: `+c.Namespace+`, finalizers: [disks.example/attached]}
spec: {attacher: disks.example, nodeName: `+node+`, source: {persistentVolumeName: `+c.Namespace+`}}`))
			must(c.Kubectl(ctx, "patch", "volumeattachment", c.Namespace, "--subresource=status", "--type=merge", "-p", `{"status":{"attached":true}}`))
			Expect(c.Scenario.Client.Delete(ctx, machine)).To(Succeed())
			Eventually(ctx, fetch(c.Scenario.Client, machine)).Should(haveCondition(clusterv1.MachineDeletingCondition, metav1.ConditionTrue,
				withReason(clusterv1.MachineDeletingWaitingForVolumeDetachReason)))
			Expect(fetch(c.Scenario.Client, machine)(ctx)).To(HaveField("Annotations", And(
				HaveKey(v1alpha1.PreTerminateHookAnnotation), Not(HaveKey(clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation)))))

			By("letting Cluster API reach the last gate, and a pod arrive, while drydock is down")
			c.setRules(ctx, v1alpha1.MaintenanceRules{Drain: v1alpha1.DrainOptions{Jobs: v1alpha1.JobsWait}})
			Eventually(ctx, c.drainOf(node)).Should(Satisfy(func(d *v1alpha1.NodeDrain) bool {
				return d.IsDrained() && d.Spec.Requests[0].Drain.Jobs == v1alpha1.JobsWait
			}))
			c.Scenario.Drydock.Kill()
			for _, object := range []string{"volumeattachment/" + c.Namespace, "pv/" + c.Namespace} {
				must(c.Kubectl(ctx, "delete", "--wait=false", object))
				must(c.Kubectl(ctx, "patch", object, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`))
			}
			Eventually(ctx, fetch(c.Scenario.Client, machine)).Should(HaveField("Status.Deletion.WaitForPreTerminateHookStartTime", Not(BeZero())))
			// Cluster API drains on every pass until its cache has that time. Naming a later hook shows that it has.
			const probe = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/probe"
			c.annotate(ctx, "machine", machine.Name, probe+"=spec")
			Eventually(ctx, fetch(c.Scenario.Client, machine)).Should(haveCondition(clusterv1.MachineDeletingCondition, metav1.ConditionTrue,
				withReason(clusterv1.MachineDeletingWaitingForPreTerminateHookReason), withMessage(probe)))
			c.annotate(ctx, "machine", machine.Name, probe+"-")
			Expect(c.Deploy(ctx, lab.App{Name: "late", Kind: lab.Job, On: []string{node}})).To(Succeed())
			Expect(c.Scenario.Drydock.Start(ctx)).To(Succeed())
			Eventually(ctx, c.drainOf(node)).Should(HaveField("Status.Blockers", ConsistOf(HaveField("Pod", HaveSuffix("/late-0")))))
			Consistently(ctx, fetch(c.Scenario.Client, machine)).Should(HaveField("Annotations", HaveKey(v1alpha1.PreTerminateHookAnnotation)))

			Expect(c.SetPod(ctx, "late-0", kubelet.Succeed)).To(Succeed())
			c.expectGone(ctx, machine)
		})

		It("is drained as well without a MachineDeployment or any owner", func(ctx context.Context) {
			deleteAndExpectDrain := func(app string, machine *clusterv1.Machine) {
				Expect(c.Deploy(ctx, lab.App{Name: app, On: []string{machine.Status.NodeRef.Name}})).To(Succeed())
				Expect(c.Scenario.Client.Delete(ctx, machine)).To(Succeed())
				c.expectGone(ctx, machine)
				Expect(c.Proxy.Requests(proxy.Match{Subresource: "eviction", Name: app + "-0"})).To(ConsistOf(HaveField("UserAgent", HavePrefix("drydock"))))
			}
			machine, _ := next(ctx)
			Eventually(ctx, c.Settled).WithTimeout(rolloutTimeout).Should(Succeed())
			c.hold(ctx)

			// Cluster API deletes a deleting owner's children itself, unless the owner is paused.
			orphan := func(kind, name string) {
				c.annotate(ctx, kind, name, clusterv1.PausedAnnotation+"=true")
				must(c.Scenario.Kubectl(ctx, "delete", kind, name, "--cascade=orphan", "--wait=false"))
				Eventually(ctx, c.Scenario.Kubectl).WithArguments("get", kind, name, "-o", "jsonpath={.metadata.finalizers}").ShouldNot(ContainSubstring("orphan"))
				must(c.Scenario.Kubectl(ctx, "patch", kind, name, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`))
			}
			set := metav1.GetControllerOf(machine).Name
			orphan("machinedeployment", must(c.MachineDeployment(ctx, "a")).Name)
			must(c.Scenario.Kubectl(ctx, "label", "machineset", set, clusterv1.MachineDeploymentNameLabel+"-"))
			deleteAndExpectDrain("of-a-set", machine)

			// The garbage collector deletes a child that it had not yet seen when its owner was orphaned.
			Eventually(ctx, c.Machines).WithTimeout(rolloutTimeout).Should(And(HaveLen(5), HaveEach(HaveField("Status.NodeRef.Name", Not(BeEmpty())))))
			orphan("machineset", set)
			bare := &must(c.Machines(ctx))[0]
			Expect(metav1.GetControllerOf(bare)).To(BeNil())
			deleteAndExpectDrain("of-nobody", bare)
		})
	})

	Context("in a broken cluster", Ordered, func() {
		var c rolloutCluster
		var next func(context.Context) (*clusterv1.Machine, string)
		BeforeAll(func(ctx context.Context) {
			c, next = newDeletionCluster(ctx, "broken", 3)
			c.OnNewNode(func(*corev1.Node) bool { return false })
		})

		It("goes promptly if its Node is gone", func(ctx context.Context) {
			machine, node := next(ctx)
			must(c.Kubectl(ctx, "delete", "node", node))
			Expect(c.Scenario.Client.Delete(ctx, machine)).To(Succeed())
			c.expectGone(ctx, machine)
		})

		It("goes promptly if it never had a Node", func(ctx context.Context) {
			var nodeless []clusterv1.Machine
			Eventually(ctx, c.Machines).Should(ContainElement(And(HaveField("Status.NodeRef.Name", ""), haveOurHooks()), &nodeless))
			Expect(c.Scenario.Client.Delete(ctx, &nodeless[0])).To(Succeed())
			c.expectGone(ctx, &nodeless[0])
		})

		var waiting, withTimeout *clusterv1.Machine
		It("does not take a refused connection for a Node that is gone", func(ctx context.Context) {
			waiting, _ = next(ctx)
			c.Proxy.Close()
			Eventually(ctx, c.report).Should(haveCondition(v1alpha1.ObservedCondition, metav1.ConditionFalse, withReason(v1alpha1.UnreachableReason)))
			Expect(c.Scenario.Client.Delete(ctx, waiting)).To(Succeed())
			Eventually(ctx, fetch(c.Scenario.Client, waiting)).Should(drainedCondition(v1alpha1.NotObservedReason, clusterv1.ExcludeNodeDrainingAnnotation))
			Consistently(ctx, fetch(c.Scenario.Client, waiting)).Should(haveOurHooks())
		})

		It("has its nodeDrainTimeoutSeconds run while the cluster cannot be reached", func(ctx context.Context) {
			withTimeout, _ = next(ctx)
			set := &clusterv1.MachineSet{ObjectMeta: c.Scenario.Meta(metav1.GetControllerOf(withTimeout).Name)}
			c.annotate(ctx, "machineset", set.Name, clusterv1.PausedAnnotation+"=true")
			Eventually(ctx, fetch(c.Scenario.Client, set)).Should(haveCondition(clusterv1.PausedCondition, metav1.ConditionTrue), "or it would undo the edit")
			Expect(lab.Update(ctx, c.Scenario.Client, withTimeout, func(m *clusterv1.Machine) { m.Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(2)) })).To(Succeed())
			Expect(c.Scenario.Client.Delete(ctx, withTimeout)).To(Succeed())
			Eventually(ctx, c.Machines).WithPolling(time.Second).ShouldNot(ContainElement(And(HaveField("Name", withTimeout.Name), haveOurHooks())))
			Expect(fetch(c.Scenario.Client, waiting)(ctx)).To(haveOurHooks())
		})

		It("loses our hooks at once when its Cluster is deleted, and keeps other owners'", func(ctx context.Context) {
			const theirs = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/backup"
			c.annotate(ctx, "machine", waiting.Name, theirs+"=backup")
			Expect(c.Scenario.Client.Delete(ctx, must(c.Get(ctx)))).To(Succeed())
			Eventually(ctx, c.Machines).Should(HaveEach(HaveField("Annotations", Not(HaveKey(HaveSuffix("/drydock"))))))
			Expect(fetch(c.Scenario.Client, waiting)(ctx)).To(HaveField("Annotations", HaveKey(theirs)))
		})
	})
})
