package e2e_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/provider"
)

// Each spec writes what the provider's controller would. docs/compatibility.md names the sources.
var _ = Describe("Another provider", Ordered, ContinueOnFailure, Label("providers"), func() {
	const condition = `status: {conditions: [{type: %s, status: %q, reason: Lab, lastTransitionTime: "2027-01-01T00:00:00Z"}]}`
	var scenario *lab.Scenario
	BeforeAll(func(ctx context.Context) {
		scenario = newScenario(ctx, "providers")
		policy := &v1alpha1.MaintenancePolicy{ObjectMeta: scenario.Meta("rules")}
		policy.Spec.MaintenanceRules = oneNodeAtATime()
		Expect(scenario.Client.Create(ctx, policy)).To(Succeed())
	})
	untainted := HaveEach(Not(haveTaint(v1alpha1.OutdatedTaint)))

	It("k0s: a controller with a suffix and no Node is neither a rollout nor unavailable", func(ctx context.Context) {
		c, worker := newVendorCluster(ctx, scenario, "k0s", lab.K0s)
		c.OnNewNode(func(*corev1.Node) bool { return false })
		Expect(c.PatchControlPlane(ctx, `{spec: {replicas: 1}, status: {externalManagedControlPlane: true}}`)).To(Succeed())
		Expect(c.AddMember(ctx, "0", lab.Version+"+k0s.0")).To(Succeed())
		Eventually(ctx, c.Machines).WithArguments(lab.ControlPlane).Should(ConsistOf(haveOurHooks()))
		Eventually(ctx, c.report).Should(haveGroupOfKind(lab.K0s.Kind, HaveField("Replicas", int32(1)), HaveField("Waiting", BeZero()),
			HaveField("Protection", v1alpha1.ProtectionUpgradeOnly), withMessage("without waiting for Machine hooks")))
		c.expectServed(ctx, c.askFor(ctx, worker))

		By("replacing the controller at the same version")
		Expect(c.PatchControlPlane(ctx, condition, clusterv1.ScalingUpCondition, "True")).To(Succeed())
		c.askFor(ctx, worker)
		c.expectWaiting(ctx, worker, v1alpha1.UpgradeRunningReason)
	})

	DescribeTable("a control plane without UpToDate rolls at the same version, and maintenance waits",
		func(ctx context.Context, name string, vendor lab.Vendor, protection v1alpha1.Protection, caveat string) {
			c, worker := newVendorCluster(ctx, scenario, name, vendor)
			Expect(c.AddMember(ctx, "0", lab.Version)).To(Succeed())
			Expect(c.PatchControlPlane(ctx, condition, "MachinesSpecUpToDate", "False")).To(Succeed())
			Eventually(ctx, c.Machines).WithArguments(lab.ControlPlane).Should(ConsistOf(haveCondition(clusterv1.MachineReadyCondition, metav1.ConditionTrue)))
			Eventually(ctx, c.report).Should(haveGroupOfKind(vendor.Kind, HaveField("Protection", protection), withMessage(caveat)))

			m := c.askFor(ctx, worker)
			c.expectWaiting(ctx, worker, v1alpha1.UpgradeRunningReason, withMessage(vendor.Kind))
			Expect(c.PatchControlPlane(ctx, condition, "MachinesSpecUpToDate", "True")).To(Succeed())
			c.expectServed(ctx, m)
		},
		Entry("k3s", "k3s", lab.K3s, v1alpha1.ProtectionFull, "seen but not held"),
		Entry("Talos", "talos", lab.Talos, v1alpha1.ProtectionUpgradeOnly, "without waiting for Machine hooks"),
	)

	It("AKS: is read under the shipped role, and its own patch level is no upgrade", func(ctx context.Context) {
		c, worker := newVendorCluster(ctx, scenario, "aks", lab.AKS)
		Expect(c.PatchControlPlane(ctx, `spec: {version: %s}`, lab.NextVersion)).To(Succeed())
		m := c.askFor(ctx, worker)
		c.expectWaiting(ctx, worker, v1alpha1.UpgradeRunningReason, withMessage(lab.AKS.Kind))

		Expect(c.PatchControlPlane(ctx, `{spec: {version: v1.34.5}, status: {version: v1.34.0}}`)).To(Succeed())
		c.expectServed(ctx, m)
		Expect(c.Nodes(ctx)).To(untainted)
	})

	It("EKS: kubelets behind their pool's version are no rollout, and a node too many is one", func(ctx context.Context) {
		const kubelet = "v1.33.2-eks-1"
		c := rolloutCluster{must(scenario.CreateVendorCluster(ctx, lab.EKS, lab.ClusterSpec{
			Name: "eks", Version: "v1.33.3", Groups: []lab.Group{{Name: "a", Kind: lab.PoolWithoutMachines}},
		}))}
		c.OnNewNode(func(n *corev1.Node) bool {
			n.Status.NodeInfo.KubeletVersion = kubelet
			return true
		})
		poolHas := func(nodes int) {
			GinkgoHelper()
			Eventually(ctx, c.MachinePool).WithArguments("a").Should(HaveField("Status.NodeRefs", HaveLen(nodes)))
		}
		Eventually(ctx, c.Scale).WithArguments("a", int32(1)).Should(Succeed())
		poolHas(1)
		old := must(c.NodeNames(ctx))[0]
		c.expectServed(ctx, c.askFor(ctx, old))
		Expect(c.Nodes(ctx)).To(And(untainted, HaveEach(HaveField("Status.NodeInfo.KubeletVersion", kubelet))))
		Expect(c.report(ctx)).To(haveGroupOfKind("MachinePool", HaveField("Protection", v1alpha1.ProtectionUpgradeOnly), withMessage("same version")))

		By("rolling the pool to another image")
		c.PauseProvider(true)
		Expect(c.ChangeTemplate(ctx)).To(Succeed())
		poolHas(2)
		c.askFor(ctx, old)
		c.expectWaiting(ctx, old, v1alpha1.UpgradeRunningReason, withMessage("more nodes than replicas"))
	})
})

var _ = Describe("A kind of control plane that drydock cannot read", Ordered, Label("providers"), func() {
	var (
		scenario     *lab.Scenario
		vendor       lab.Vendor
		other, plain rolloutCluster
		worker       string
	)
	BeforeAll(func(ctx context.Context) {
		plain = newRolloutCluster(ctx, "unreadable", lab.ClusterSpec{NoClusterClass: true, Groups: []lab.Group{{Name: "a", Replicas: 1}}}, v1alpha1.MaintenanceRules{})
		scenario, vendor.GroupVersionKind = plain.Scenario, lab.AKS.GroupVersion().WithKind("Unknown"+strings.ToUpper(rand.String(5))+"ControlPlane")
		crd := must(vendor.CRD(ctx))
		DeferCleanup(func(ctx context.Context) {
			Expect(client.IgnoreNotFound(scenario.Client.Delete(ctx, crd))).To(Succeed())
		})
		other, worker = newVendorCluster(ctx, scenario, "other", vendor)
	})
	says := func(parts ...string) OmegaMatcher { return haveGroupOfKind(vendor.Kind, withMessage(parts...)) }

	It("is named in that cluster's status with the missing right, and stops nothing, also after a restart", func(ctx context.Context) {
		scenario.Drydock.Kill()
		Expect(scenario.Drydock.Start(ctx)).To(Succeed())
		plain.expectServed(ctx, plain.askFor(ctx, must(plain.NodeNames(ctx))[0]))
		other.expectServed(ctx, other.askFor(ctx, worker))
		Expect(other.report(ctx)).To(says("list and watch on " + must(vendor.CRD(ctx)).Name))
		Expect(plain.report(ctx)).To(haveGroupOfKind(provider.ControlPlane.Kind, Not(withMessage("may not read"))))
	})

	It("is read once the right is granted", func(ctx context.Context) {
		role := &rbacv1.Role{ObjectMeta: scenario.Meta("more"), Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{vendor.Group}, Resources: []string{must(vendor.CRD(ctx)).Spec.Names.Plural}, Verbs: []string{"list", "watch"}},
		}}
		Expect(scenario.Client.Create(ctx, role)).To(Succeed())
		must(scenario.Kubectl(ctx, "create", "rolebinding", "more", "--role=more", "--user=drydock-"+scenario.Drydock.Name))
		Eventually(ctx, other.report).Should(Not(says("may not read")))
		scenario.Drydock.Proxy.Reset() // The refusals so far were the point.
	})

	It("may lose its CRD and get it back in another version", func(ctx context.Context) {
		crd := must(vendor.CRD(ctx))
		Expect(scenario.Client.Delete(ctx, crd)).To(Succeed())
		other.expectGone(ctx, crd)
		Eventually(ctx, other.report).Should(says("is not served"))
		plain.expectServed(ctx, plain.askFor(ctx, must(plain.NodeNames(ctx))[0]))

		vendor.Version = "v2"
		Expect(scenario.ApplyCRDs(ctx, must(vendor.CRD(ctx)))).To(Succeed())
		must(scenario.Apply(ctx, fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: other}}`, vendor.GroupVersion(), vendor.Kind),
			"--cache-dir="+GinkgoT().TempDir()))
		Eventually(ctx, other.report).Should(haveGroupOfKind(vendor.Kind, HaveField("Message", HavePrefix("It has no Machines"))))
	})
})
