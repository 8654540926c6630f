package e2e_test

import (
	"context"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/chaos"
	"github.com/capi-drydock/drydock/test/chaos/check"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

// releasedBinary is the manager of the last release, if the specs that capture fixtures are to run that.
var releasedBinary = os.Getenv("DRYDOCK_RELEASED_BIN")

// judgedCluster is a managed cluster of two workers that the chaos run's checker records.
type judgedCluster struct {
	rolloutCluster
	desk     maintenanceDesk
	nodes    []string
	recorder *check.Recorder
}

func newJudgedCluster(ctx context.Context, spec lab.ClusterSpec, rules v1alpha1.MaintenanceRules) *judgedCluster {
	GinkgoHelper()
	scenario := newScenario(ctx, "judged")
	if releasedBinary != "" {
		Expect(scenario.Drydock.Replace(ctx, releasedBinary)).To(Succeed())
	}
	spec.NoClusterClass, spec.Groups = true, []lab.Group{{Name: "a", Replicas: 2}}
	c := &judgedCluster{rolloutCluster: rolloutCluster{must(scenario.NewCluster(ctx, spec))}}
	c.manage(ctx, rules)
	c.desk, c.nodes, c.recorder = maintenanceDesk{scenario, c.Cluster}, must(c.NodeNames(ctx)), must(chaos.Record(ctx, c.Cluster))
	return c
}

func (c *judgedCluster) violations() ([]check.Violation, error) {
	verdict, err := check.Judge(c.recorder.Events(), time.Now(), check.Limits{MaxDraining: 1, MaxUnavailable: 2, Patience: 30 * time.Second})
	return verdict.Violations, err
}

// drainFirst drains the first node, and then watches it stay so for longer than d and the checker's tolerances.
func (c *judgedCluster) drainFirst(ctx context.Context, d time.Duration, spec v1alpha1.NodeMaintenanceSpec) {
	GinkgoHelper()
	if spec.NodeNames == nil {
		spec.NodeNames = c.nodes[:1]
	}
	c.desk.file(ctx, "work", spec)
	Eventually(ctx, c.drainOf(c.nodes[0])).Should(drainDone())
	Consistently(ctx, c.drainOf(c.nodes[0])).WithTimeout(max(d, check.Reaction) + check.Skew).Should(drainDone())
}

// landGuardedPod puts db-0 on the first node, under a budget with no room by the time that drydock sees it.
func (c *judgedCluster) landGuardedPod(ctx context.Context) {
	GinkgoHelper()
	Expect(c.Scenario.Drydock.Freeze()).To(Succeed())
	defer func() { Expect(c.Scenario.Drydock.Thaw()).To(Succeed()) }()
	Expect(c.Deploy(ctx, lab.App{Name: "db", Kind: lab.StatefulSet, On: c.nodes[:1], MinAvailable: "1"})).To(Succeed())
}

// conclude wants the outcome and no violation. Of the released manager it wants a violation, and stores the recording.
func (c *judgedCluster) conclude(ctx context.Context, fixture string, read any, outcome types.GomegaMatcher) {
	GinkgoHelper()
	if releasedBinary == "" {
		Eventually(ctx, read).Should(outcome)
		Consistently(ctx, c.violations).WithTimeout(check.Reaction).Should(BeEmpty())
		return
	}
	Eventually(ctx, c.violations).MustPassRepeatedly(5).ShouldNot(BeEmpty())
	recording := must(check.Encode(chaos.Trim(c.recorder.Events(), c.Cluster), time.Now()))
	Expect(os.WriteFile(filepath.Join(theLab.Root, "test", "chaos", "check", "testdata", fixture+".jsonl"), recording, 0o600)).To(Succeed())
}

var _ = Describe("The chaos run's checker judges", Label("chaos", "fixtures"), func() {
	blockedBy := func(cause v1alpha1.BlockerCause) types.GomegaMatcher {
		return HaveField("Status.Blockers", ContainElement(HaveField("Cause", cause)))
	}
	held := ConsistOf(haveCondition(v1alpha1.CAPIDrainedCondition, metav1.ConditionFalse, withReason(v1alpha1.HeldReason)))

	It("a scale-down that picks a node which is switched off for maintenance", func(ctx context.Context) {
		c := newJudgedCluster(ctx, lab.ClusterSpec{}, v1alpha1.MaintenanceRules{})
		c.drainFirst(ctx, 0, v1alpha1.NodeMaintenanceSpec{})
		Expect(c.SetNode(ctx, c.nodes[0], kubelet.NotReady("node is shutting down"))).To(Succeed())
		Eventually(ctx, c.MachineOf).WithArguments(c.nodes[0]).Should(haveCondition(clusterv1.MachineNodeHealthyCondition, metav1.ConditionFalse))
		Expect(c.Scale(ctx, "a", 1)).To(Succeed())
		c.conclude(ctx, "switched-off", c.deleting, held)
	})

	It("a pod that lands on a node which has been drained for longer than Force waits", func(ctx context.Context) {
		c := newJudgedCluster(ctx, lab.ClusterSpec{}, v1alpha1.MaintenanceRules{})
		c.drainFirst(ctx, 20*time.Second, v1alpha1.NodeMaintenanceSpec{Drain: v1alpha1.DrainOptions{Timeout: "20s", OnTimeout: v1alpha1.TimeoutForce}})
		c.landGuardedPod(ctx)
		c.conclude(ctx, "late-pod-forced", func() ([]string, error) {
			pods, err := c.Pods(ctx, "db")
			var nodes []string
			for _, pod := range pods {
				nodes = append(nodes, pod.Spec.NodeName)
			}
			return nodes, err
		}, ConsistOf(c.nodes[1]))
	})

	It("one that lands on a node which has been drained for longer than GiveUp waits", func(ctx context.Context) {
		c := newJudgedCluster(ctx, lab.ClusterSpec{}, v1alpha1.MaintenanceRules{})
		c.drainFirst(ctx, 10*time.Second, v1alpha1.NodeMaintenanceSpec{
			NodeNames: c.nodes, MaxUnavailable: new(intstr.FromInt32(1)), Drain: v1alpha1.DrainOptions{Timeout: "10s", OnTimeout: v1alpha1.TimeoutGiveUp},
		})
		c.landGuardedPod(ctx)
		c.conclude(ctx, "late-pod-given-up", c.drainOf(c.nodes[1]), drainDone())
	})

	It("a volume that stays attached after its pod has left", func(ctx context.Context) {
		c := newJudgedCluster(ctx, lab.ClusterSpec{}, v1alpha1.MaintenanceRules{})
		must(c.AttachVolume(ctx, "data", c.nodes[0]))
		Expect(c.Deploy(ctx, lab.App{Name: "db", Kind: lab.StatefulSet, On: c.nodes[:1], Edit: lab.Mount("data")})).To(Succeed())
		Consistently(ctx, c.violations).WithTimeout(check.Reaction).Should(BeEmpty())
		c.desk.file(ctx, "work", v1alpha1.NodeMaintenanceSpec{NodeNames: c.nodes[:1]})
		c.conclude(ctx, "volume-attached", c.drainOf(c.nodes[0]), blockedBy("VolumeAttached"))
	})

	It("a pod with the name of one that was forced", func(ctx context.Context) {
		c := newJudgedCluster(ctx, lab.ClusterSpec{}, v1alpha1.MaintenanceRules{})
		c.landGuardedPod(ctx)
		c.desk.file(ctx, "work", v1alpha1.NodeMaintenanceSpec{NodeNames: c.nodes[:1]})
		Eventually(ctx, c.drainOf(c.nodes[0])).Should(blockedBy(v1alpha1.BlockerBudgetNeverAllows))
		c.annotate(ctx, "nodedrain", v1alpha1.NodeDrainName(c.Name, c.nodes[0]), v1alpha1.ForcePodsAnnotation+"="+c.Namespace+"/db-0")
		Eventually(ctx, c.drainOf(c.nodes[0])).Should(drainDone())
		// A budget that is deleted in the foreground stays for a moment, and may then see its pod go.
		must(c.Kubectl(ctx, "delete", "poddisruptionbudget/db"))
		must(c.Kubectl(ctx, "delete", "statefulset/db", "--cascade=foreground"))
		Consistently(ctx, c.violations).Should(BeEmpty())
		c.landGuardedPod(ctx)
		c.conclude(ctx, "namesake-forced", c.drainOf(c.nodes[0]), blockedBy(v1alpha1.BlockerBudgetNeverAllows))
	})

	It("a rollout in a freeze, beside a failed Machine that may not be remediated", func(ctx context.Context) {
		c := newJudgedCluster(ctx, lab.ClusterSpec{HealthCheckSeconds: 1, Edit: func(o client.Object) {
			if healthCheck, ok := o.(*clusterv1.MachineHealthCheck); ok {
				healthCheck.Spec.Remediation.TriggerIf.UnhealthyLessThanOrEqualTo = new(intstr.FromInt32(0))
			}
		}}, v1alpha1.MaintenanceRules{Freezes: []v1alpha1.Freeze{{From: metav1.Now(), Until: metav1.NewTime(time.Now().Add(time.Hour))}}})
		Expect(c.ChangeTemplate(ctx)).To(Succeed())
		failed := c.nodes[0]
		if c.heldMachine(ctx).Status.NodeRef.Name == failed {
			failed = c.nodes[1]
		}
		Expect(c.SetNode(ctx, failed, kubelet.Unreachable)).To(Succeed())
		// A held Machine gives way to a repair 15 s after the failure.
		c.conclude(ctx, "unrepaired-sibling", func() (*clusterv1.Machine, error) { return c.MachineOf(ctx, failed) },
			haveCondition(clusterv1.MachineHealthCheckSucceededCondition, metav1.ConditionFalse, Satisfy(func(c metav1.Condition) bool {
				return time.Since(c.LastTransitionTime.Time) > 15*time.Second
			})))
	})
})
