package e2e_test

import (
	"context"
	"errors"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimehooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

// rolloutCluster is a cluster as these specs look at it.
type rolloutCluster struct{ *lab.Cluster }

// newRolloutCluster returns a running cluster of its own scenario, managed by a policy with the given rules.
func newRolloutCluster(ctx context.Context, name string, spec lab.ClusterSpec, rules v1alpha1.MaintenanceRules) rolloutCluster {
	GinkgoHelper()
	c := rolloutCluster{must(newScenario(ctx, name).NewCluster(ctx, spec))}
	c.manage(ctx, rules)
	return c
}

func (c rolloutCluster) manage(ctx context.Context, rules v1alpha1.MaintenanceRules) {
	GinkgoHelper()
	policy := c.policy()
	policy.Spec.MaintenanceRules = rules
	Expect(c.Scenario.Client.Create(ctx, policy)).To(Succeed())
	Eventually(ctx, c.report).Should(haveCondition(v1alpha1.ObservedCondition, metav1.ConditionTrue))
	Eventually(ctx, c.Machines).Should(HaveEach(haveOurHooks()))
}

func (c rolloutCluster) policy() *v1alpha1.MaintenancePolicy {
	return &v1alpha1.MaintenancePolicy{ObjectMeta: c.Scenario.Meta("rules")}
}

func (c rolloutCluster) setRules(ctx context.Context, rules v1alpha1.MaintenanceRules) {
	GinkgoHelper()
	Expect(lab.Update(ctx, c.Scenario.Client, c.policy(), func(p *v1alpha1.MaintenancePolicy) { p.Spec.MaintenanceRules = rules })).To(Succeed())
}

func (c rolloutCluster) report(ctx context.Context) (*v1alpha1.ClusterMaintenance, error) {
	return fetch(c.Scenario.Client, &v1alpha1.ClusterMaintenance{ObjectMeta: c.Scenario.Meta(c.Name)})(ctx)
}

// annotate runs kubectl annotate in the management cluster.
func (c rolloutCluster) annotate(ctx context.Context, kind, name, annotation string) {
	GinkgoHelper()
	must(c.Scenario.Kubectl(ctx, "annotate", "--overwrite", kind, name, annotation))
}

func (c rolloutCluster) hold(ctx context.Context) {
	GinkgoHelper()
	c.annotate(ctx, "cluster", c.Name, v1alpha1.HoldAnnotation+"=audit")
	Eventually(ctx, c.Get).Should(haveCondition(v1alpha1.CAPIRolloutHeldCondition, metav1.ConditionTrue, withMessage("audit")))
}

func (c rolloutCluster) release(ctx context.Context) {
	GinkgoHelper()
	c.annotate(ctx, "cluster", c.Name, v1alpha1.HoldAnnotation+"-")
}

// cordon starts a maintenance, and waits until it has its node.
func (c rolloutCluster) cordon(ctx context.Context, name, node string) *v1alpha1.NodeMaintenance {
	GinkgoHelper()
	m := c.maintain(ctx, name, v1alpha1.StageCordon, node)
	Eventually(ctx, c.Node).WithArguments(node).Should(beCordoned())
	return m
}

func (c rolloutCluster) maintain(ctx context.Context, name string, stage v1alpha1.Stage, nodes ...string) *v1alpha1.NodeMaintenance {
	GinkgoHelper()
	m := &v1alpha1.NodeMaintenance{ObjectMeta: c.Scenario.Meta(name), Spec: v1alpha1.NodeMaintenanceSpec{ClusterName: c.Name, NodeNames: nodes, Stage: stage}}
	Expect(c.Scenario.Client.Create(ctx, m)).To(Succeed())
	return m
}

func (c rolloutCluster) drainOf(node string) func(context.Context) (*v1alpha1.NodeDrain, error) {
	return fetch(c.Scenario.Client, &v1alpha1.NodeDrain{ObjectMeta: c.Scenario.Meta(v1alpha1.NodeDrainName(c.Name, node))})
}

func (c rolloutCluster) deleting(ctx context.Context) ([]clusterv1.Machine, error) {
	machines, err := c.Machines(ctx)
	return slices.DeleteFunc(machines, func(m clusterv1.Machine) bool { return m.DeletionTimestamp.IsZero() }), err
}

// heldMachine waits until exactly one Machine is deleting and is held, and returns it.
func (c rolloutCluster) heldMachine(ctx context.Context) *clusterv1.Machine {
	GinkgoHelper()
	Eventually(ctx, c.deleting).Should(ConsistOf(haveCondition(v1alpha1.CAPIRolloutHeldCondition, metav1.ConditionTrue)))
	return &must(c.deleting(ctx))[0]
}

func (c rolloutCluster) expectGone(ctx context.Context, object client.Object) {
	GinkgoHelper()
	Eventually(ctx, func(ctx context.Context) error {
		err := c.Scenario.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
		if err == nil {
			return errors.New(object.GetName() + " is still there")
		}
		return client.IgnoreNotFound(err)
	}).Should(Succeed())
}

func (c rolloutCluster) controlPlaneVersion(ctx context.Context) (string, error) {
	controlPlane, err := c.ControlPlane(ctx)
	if err != nil {
		return "", err
	}
	version, _, err := unstructured.NestedString(controlPlane.Object, "spec", "version")
	return version, err
}

// ask calls BeforeClusterUpgrade as Cluster API would.
func (c rolloutCluster) ask(ctx context.Context) (*runtimehooksv1.BeforeClusterUpgradeResponse, error) {
	request := &runtimehooksv1.BeforeClusterUpgradeRequest{Cluster: clusterv1.Cluster{ObjectMeta: c.Scenario.Meta(c.Name)}}
	response := &runtimehooksv1.BeforeClusterUpgradeResponse{}
	return response, c.Scenario.Drydock.CallHook(ctx, "BeforeClusterUpgrade", request, response)
}

// beHeld matches a hook's answer, which is the same whatever holds the cluster.
func beHeld() types.GomegaMatcher {
	return And(HaveField("Status", runtimehooksv1.ResponseStatusSuccess), HaveField("RetryAfterSeconds", int32(5)),
		HaveField("Message", "held by drydock: see the Cluster's condition drydock.dev/RolloutHeld"))
}

func beLetThrough() types.GomegaMatcher {
	return And(HaveField("Status", runtimehooksv1.ResponseStatusSuccess), HaveField("RetryAfterSeconds", BeZero()))
}

// beBlockedAt matches a Cluster whose upgrade Cluster API reports as waiting at a hook, and whose hold has all the parts.
func beBlockedAt(hook string, parts ...string) types.GomegaMatcher {
	return And(haveCondition(v1alpha1.CAPIRolloutHeldCondition, metav1.ConditionTrue, withMessage(parts...)),
		haveCondition(clusterv1.ClusterTopologyReconciledCondition, metav1.ConditionFalse, withMessage(hook, v1alpha1.CAPIRolloutHeldCondition)))
}

func haveOurHooks() types.GomegaMatcher {
	return HaveField("Annotations", And(HaveKey(v1alpha1.PreDrainHookAnnotation), HaveKey(v1alpha1.PreTerminateHookAnnotation)))
}

// haveNothingOfOurs matches a Cluster API object.
func haveNothingOfOurs() types.GomegaMatcher {
	return And(HaveField("Annotations", Not(HaveKey(ContainSubstring("drydock")))),
		HaveField("Status.Conditions", Not(ContainElement(HaveField("Type", ContainSubstring("drydock"))))))
}

func beOutdated(effect corev1.TaintEffect) types.GomegaMatcher {
	taints := []corev1.Taint{{Key: v1alpha1.OutdatedTaint, Effect: corev1.TaintEffectPreferNoSchedule}}
	if effect == corev1.TaintEffectNoSchedule {
		taints = append(taints, corev1.Taint{Key: v1alpha1.OutdatedNoScheduleTaint, Effect: effect})
	}
	return HaveField("Spec.Taints", ContainElements(taints))
}
