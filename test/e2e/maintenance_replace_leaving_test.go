package e2e_test

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/tools"
	"github.com/capi-drydock/drydock/test/release"
)

// halfReplaced is a cluster of two workers, whose first a spec leaves in the middle of its replacement.
type halfReplaced struct {
	maintenanceDesk
	old []string
	// machine is that of old[0].
	machine *clusterv1.Machine
	// made counts the new nodes. While hostless is set, a new Machine gets none.
	made     atomic.Int32
	hostless atomic.Bool
}

const backupHook = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/backup"

func newHalfReplaced(ctx context.Context, name string) *halfReplaced {
	GinkgoHelper()
	h := &halfReplaced{}
	h.scenario = newScenario(ctx, name)
	h.cluster = must(h.scenario.NewCluster(ctx, lab.ClusterSpec{NoClusterClass: true, Groups: []lab.Group{{Name: "a", Replicas: 2}}}))
	h.old = must(h.cluster.NodeNames(ctx, "a"))
	h.machine = must(h.cluster.MachineOf(ctx, h.old[0]))
	Expect(h.cluster.Deploy(ctx, lab.App{Name: "db", On: h.old[:1], MinAvailable: "1"})).To(Succeed())
	// After a move, the provider offers each Machine's node again.
	var seen sync.Map
	h.cluster.OnNewNode(func(node *corev1.Node) bool {
		if h.hostless.Load() {
			return false
		}
		if _, again := seen.LoadOrStore(node.Name, true); !again && !slices.Contains(h.old, node.Name) {
			h.made.Add(1)
		}
		return true
	})
	return h
}

func (h *halfReplaced) replace(ctx context.Context, order v1alpha1.Replacement, nodes ...string) *v1alpha1.NodeMaintenance {
	GinkgoHelper()
	m := &v1alpha1.NodeMaintenance{ObjectMeta: h.scenario.Meta("retire"), Spec: v1alpha1.NodeMaintenanceSpec{
		ClusterName: h.cluster.Name, NodeNames: nodes, Stage: v1alpha1.StageDrain, DoneWhen: v1alpha1.DoneWhenReplaced, Replacement: order,
	}}
	Expect(h.scenario.Client.Create(ctx, m)).To(Succeed())
	return m
}

func (h *halfReplaced) awaitBlockedDrain(ctx context.Context, m *v1alpha1.NodeMaintenance) {
	GinkgoHelper()
	h.await(ctx, m, maintenanceBlocked(v1alpha1.DrainBlockedReason))
}

func (h *halfReplaced) unblock(ctx context.Context) {
	GinkgoHelper()
	Expect(h.cluster.Client.Delete(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: h.cluster.Meta("db")})).To(Succeed())
}

func (h *halfReplaced) annotate(ctx context.Context, change string) {
	GinkgoHelper()
	must(h.scenario.Kubectl(ctx, "annotate", "machine", h.machine.Name, change))
}

// oldMachine finds it by name, which is all that a move keeps.
func (h *halfReplaced) oldMachine(ctx context.Context) (*clusterv1.Machine, error) {
	return fetch(h.scenario.Client, &clusterv1.Machine{ObjectMeta: h.scenario.Meta(h.machine.Name)})(ctx)
}

func (h *halfReplaced) awaitBackup(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, h.oldMachine).Should(And(HaveField("DeletionTimestamp", Not(BeNil())), HaveField("Annotations", Not(HaveKey(v1alpha1.PreDrainHookAnnotation)))))
}

// expectReplaced wants one new Machine for each of some nodes, and no other Machine left over.
func (h *halfReplaced) expectReplaced(ctx context.Context, nodes ...string) {
	GinkgoHelper()
	Eventually(ctx, h.cluster.NodeNames).Should(And(HaveLen(2), Not(ContainElement(BeElementOf(nodes)))))
	Expect(h.cluster.WaitSettled(ctx)).To(Succeed())
	Consistently(ctx, h.cluster.Machines).Should(And(HaveLen(2), HaveEach(HaveField("DeletionTimestamp", BeNil()))))
	Expect(h.made.Load()).To(BeEquivalentTo(len(nodes)))
	Eventually(ctx, h.cordoned).Should(BeEmpty())
}

var _ = Describe("clusterctl move in the middle of a replacement", Label("move", "long"), func() {
	var (
		h         *halfReplaced
		elsewhere lab.API
	)
	BeforeEach(func(ctx context.Context) {
		h, elsewhere = newHalfReplaced(ctx, "replace-move"), spareManagementAPI(ctx)
	})
	arguments := func(from, to lab.API) []string {
		return []string{"move", "--namespace", h.scenario.Namespace, "--kubeconfig", from.Kubeconfig, "--to-kubeconfig", to.Kubeconfig}
	}
	// thereAndBack makes the lab's Cluster API the target too, with another drydock process.
	thereAndBack := func(ctx context.Context) {
		GinkgoHelper()
		must(release.Run(ctx, "clusterctl", arguments(h.scenario.API, elsewhere)...))
		h.scenario.Drydock.Stop()
		Expect(h.scenario.Drydock.Start(ctx)).To(Succeed())
		moveMarkProvisioned(ctx, elsewhere, h.scenario.Namespace)
		must(release.Run(ctx, "clusterctl", arguments(elsewhere, h.scenario.API)...))
	}

	It("is refused while the new Machine has no node, and leaves the replacement running", func(ctx context.Context) {
		h.hostless.Store(true)
		m := h.replace(ctx, v1alpha1.ReplaceFirst, h.old[0])
		h.await(ctx, m, maintenanceNode(h.old[0], v1alpha1.NodePending, "has no Node yet"))

		Expect(release.Run(ctx, "clusterctl", arguments(h.scenario.API, elsewhere)...)).Error().To(MatchError(ContainSubstring("still provisioning the node")))
		Expect(h.cluster.Get(ctx)).To(HaveField("Spec.Paused", BeNil()))
	})

	It("pauses the cluster and waits in vain for a Machine that is held under First, which goes on when it is resumed", func(ctx context.Context) {
		m := h.replace(ctx, v1alpha1.ReplaceFirst, h.old[0])
		h.awaitBlockedDrain(ctx, m)

		// It would give up after six minutes.
		cmd := exec.CommandContext(ctx, must(tools.Path(ctx, "clusterctl")), arguments(h.scenario.API, elsewhere)...)
		cmd.Env = append(os.Environ(), "CLUSTERCTL_DISABLE_VERSIONCHECK=true")
		move := must(gexec.Start(cmd, GinkgoWriter, GinkgoWriter))
		Eventually(ctx, move.Err).Should(gbytes.Say("Move blocked by " + clusterctlv1.BlockMoveAnnotation))
		Eventually(ctx, move.Kill().Exited).Should(BeClosed())
		Expect(elsewhere.Kubectl(ctx, "get", "machines", "--all-namespaces", "--output=name")).To(BeEmpty())

		admin := pluginUser{kubeconfig: h.scenario.Kubeconfig}
		admin.paste(ctx, admin.run(ctx, 0, "why", m.Name), `"paused":false`)
		h.unblock(ctx)
		h.await(ctx, m, maintenanceEnded(), maintenanceDrained())
		h.expectReplaced(ctx, h.old[0])
	})

	It("copies that Machine without its deletion if the block is taken off, and the target deletes it again", func(ctx context.Context) {
		m := h.replace(ctx, v1alpha1.ReplaceFirst, h.old...)
		h.awaitBlockedDrain(ctx, m)
		h.annotate(ctx, clusterctlv1.BlockMoveAnnotation+"-")
		thereAndBack(ctx)

		h.awaitBlockedDrain(ctx, m)
		h.unblock(ctx)
		h.await(ctx, m, maintenanceEnded(), maintenanceDrained())
		h.expectReplaced(ctx, h.old...)
	})

	It("takes a replacement under After along, in its drain and again in its deletion", func(ctx context.Context) {
		h.annotate(ctx, backupHook+"=backup")
		m := h.replace(ctx, v1alpha1.ReplaceAfter, h.old...)
		h.awaitBlockedDrain(ctx, m)
		history := watchMoveHistory(ctx, h.cluster)
		thereAndBack(ctx)
		h.awaitBlockedDrain(ctx, m)
		h.unblock(ctx)

		h.awaitBackup(ctx)
		thereAndBack(ctx)
		h.awaitBackup(ctx)
		Expect(history.Changes()).To(BeEmpty())
		h.annotate(ctx, backupHook+"-")
		h.await(ctx, m, maintenanceEnded(), maintenanceDrained())
		h.expectReplaced(ctx, h.old...)
	})
})

var _ = Describe("kubectl drydock uninstall in the middle of a replacement", Label("uninstall", "long"), func() {
	var h *halfReplaced
	BeforeEach(func(ctx context.Context) { h = newHalfReplaced(ctx, "replace-uninstall") })
	uninstall := func(ctx context.Context, maintenances string) string {
		GinkgoHelper()
		h.scenario.Drydock.Kill()
		return pluginUser{kubeconfig: h.scenario.Kubeconfig}.run(ctx, 0, "uninstall", "--namespace", h.scenario.Namespace, "--maintenances="+maintenances)
	}
	// A later installation must not take the work up again.
	expectNoMore := func(ctx context.Context, m *v1alpha1.NodeMaintenance) {
		GinkgoHelper()
		h.expectReplaced(ctx, h.old[0])
		Expect(h.scenario.Drydock.Start(ctx)).To(Succeed())
		h.await(ctx, must(fetch(h.scenario.Client, m)(ctx)), HaveField("Status.Phase", v1alpha1.MaintenanceComplete))
		h.expectReplaced(ctx, h.old[0])
	}

	It("leaves a Machine that is held under First to Cluster API, which keeps to the budget", func(ctx context.Context) {
		m := h.replace(ctx, v1alpha1.ReplaceFirst, h.old...)
		h.awaitBlockedDrain(ctx, m)
		Expect(uninstall(ctx, "Cancel")).To(pluginSays(h.machine.Name + " is being replaced"))

		Eventually(ctx, h.oldMachine).Should(haveCondition(clusterv1.MachineDeletingCondition, metav1.ConditionTrue, withReason(clusterv1.MachineDeletingDrainingNodeReason)))
		Expect(h.cordoned(ctx)).To(ConsistOf(h.old[0]))
		Expect(h.cluster.Pods(ctx, "db")).To(ConsistOf(HaveField("Spec.NodeName", h.old[0])))
		h.unblock(ctx)
		expectNoMore(ctx, m)
	})

	It("keeps the node of a Machine that is deleted under After cordoned until it is gone", func(ctx context.Context) {
		h.annotate(ctx, backupHook+"=backup")
		h.unblock(ctx)
		m := h.replace(ctx, v1alpha1.ReplaceAfter, h.old...)
		h.awaitBackup(ctx)
		history := watchMoveHistory(ctx, h.cluster)
		uninstall(ctx, "KeepCordoned")

		h.annotate(ctx, backupHook+"-")
		expectNoMore(ctx, m)
		Expect(history.Changes()).To(BeEmpty())
		Expect(h.cluster.Machines(ctx)).NotTo(ContainElement(HaveField("Annotations", HaveKey(clusterv1.MachineSkipRemediationAnnotation))))
	})
})
