package e2e_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

func scheduleIn(d time.Duration) *metav1.Time {
	return new(metav1.NewTime(time.Now().Add(d)).Rfc3339Copy())
}

func maintenanceEnded() types.GomegaMatcher {
	return And(maintenanceIn(v1alpha1.MaintenanceDone), HaveField("Status.EndedAt", Not(BeNil())))
}

// The cluster has no policy until the last spec, so that only the maintenance makes drydock manage it.
var _ = Describe("A NodeMaintenance that runs itself", Ordered, ContinueOnFailure, Label("maintenance"), func() {
	var (
		desk    maintenanceDesk
		cluster rolloutCluster
		a       []string
	)
	BeforeAll(func(ctx context.Context) {
		desk.scenario = newScenario(ctx, "schedule")
		desk.cluster = must(desk.scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 2}}}))
		cluster, a = rolloutCluster{desk.cluster}, must(desk.cluster.NodeNames(ctx, "a"))
	})
	BeforeEach(func(ctx context.Context) { Eventually(ctx, desk.drains).Should(BeEmpty()) })
	apply := func(ctx context.Context, fields string) error {
		_, err := desk.scenario.Apply(ctx, fmt.Sprintf(`{apiVersion: drydock.dev/v1alpha1, kind: NodeMaintenance, metadata: {name: gitops},
			spec: {clusterName: %s, nodeNames: [%s, %s], stage: Drain, %s}}`, cluster.Name, a[0], a[1], fields))
		return err
	}

	DescribeTable("is refused", func(ctx context.Context, fields, message string) {
		Expect(apply(ctx, fields)).To(MatchError(ContainSubstring(message)))
	},
		Entry("with until before from", `schedule: {from: "2027-03-02T02:00:00Z", until: "2027-03-02T02:30:00+01:00"}`, "until must be later than from"),
		Entry("with a time that has no zone", `schedule: {from: "2027-03-02T02:00:00"}`, "such as '2027-03-02T02:00:00+01:00'"),
		Entry("with a day that does not exist", `schedule: {until: "2100-02-29T02:00:00Z"}`, "such as '2027-03-02T02:00:00+01:00'"),
		Entry("with a replacement that nothing asks for", `replacement: After`, "needs doneWhen: Replaced"),
	)

	It("holds nothing while it is announced, warns of what would block it, and starts at its time", func(ctx context.Context) {
		Expect(cluster.Deploy(ctx, lab.App{Name: "db", On: a[:1], MinAvailable: "1"})).To(Succeed())
		from := scheduleIn(time.Hour)
		m := desk.file(ctx, "announced", v1alpha1.NodeMaintenanceSpec{NodeNames: a[:1], Schedule: v1alpha1.Schedule{From: from}})
		status := desk.await(ctx, m, maintenanceIn(v1alpha1.MaintenanceScheduled), maintenanceBlocked(v1alpha1.DrainBlockedReason, a[0], "PodDisruptionBudget"))
		Expect(status.Plan.StartsAt).To(BeComparableTo(from))
		Eventually(ctx, cluster.MachineOf).WithArguments(a[0]).Should(And(Not(haveOurHooks()),
			haveCondition(v1alpha1.CAPIUnderMaintenanceCondition, metav1.ConditionFalse, withReason(v1alpha1.PlannedReason))))
		Expect(cluster.report(ctx)).To(haveCondition(v1alpha1.RolloutHeldCondition, metav1.ConditionFalse))
		Expect(desk.drains(ctx)).To(BeEmpty())

		Expect(cluster.Client.Delete(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: cluster.Meta("db")})).To(Succeed())
		from = scheduleIn(3 * time.Second)
		Expect(desk.edit(ctx, m, func(spec *v1alpha1.NodeMaintenanceSpec) { spec.Schedule.From = from })).To(Succeed())
		Expect(desk.await(ctx, m, maintenanceDrained()).StartedAt.Time).To(BeTemporally(">=", from.Time))
	})

	It("starts late if drydock was down at from, and touches nothing if it was down past until", func(ctx context.Context) {
		desk.scenario.Drydock.Kill()
		late := desk.file(ctx, "late", v1alpha1.NodeMaintenanceSpec{NodeNames: a[:1], Schedule: v1alpha1.Schedule{From: scheduleIn(-time.Minute), Until: scheduleIn(time.Hour)}})
		missed := desk.file(ctx, "missed", v1alpha1.NodeMaintenanceSpec{NodeNames: a[1:], Schedule: v1alpha1.Schedule{From: scheduleIn(-time.Minute), Until: scheduleIn(0)}})
		recorder := must(cluster.Record(ctx))
		Expect(desk.scenario.Drydock.Start(ctx)).To(Succeed())

		desk.await(ctx, late, maintenanceDrained())
		desk.await(ctx, missed, maintenanceEnded(), maintenanceBlocked(v1alpha1.MissedReason, "missed", "touched no node"))
		Expect(desk.cordoned(ctx)).To(ConsistOf(a[0]))
		Expect(recorder.EverTainted(v1alpha1.MaintenanceTaint)).NotTo(ContainElement(a[1]))
		Expect(cluster.report(ctx)).To(HaveField("Status.Active", ConsistOf(HaveField("Name", "late"))))
	})

	It("keeps a node that is still off at until, and gives it back when it is Ready", func(ctx context.Context) {
		m := desk.file(ctx, "slow", v1alpha1.NodeMaintenanceSpec{NodeNames: a, MaxUnavailable: new(intstr.FromInt32(1)), Schedule: v1alpha1.Schedule{Until: scheduleIn(time.Hour)}})
		desk.await(ctx, m, maintenanceNode(a[0], v1alpha1.NodeDrained))
		cluster.switchOff(ctx, a[0])
		Expect(desk.edit(ctx, m, func(spec *v1alpha1.NodeMaintenanceSpec) { spec.Schedule.Until = scheduleIn(2 * time.Second) })).To(Succeed())
		desk.await(ctx, m, haveCondition(v1alpha1.OverdueCondition, metav1.ConditionTrue, withMessage(a[0])), maintenanceNode(a[1], v1alpha1.NodeSkipped))
		Consistently(ctx, desk.cordoned, "1s").Should(ConsistOf(a[0]))
		Expect(cluster.MachineOf(ctx, a[0])).To(HaveField("Annotations", HaveKey(clusterv1.MachineSkipRemediationAnnotation)))

		Expect(cluster.SetNode(ctx, a[0], kubelet.Healthy)).To(Succeed())
		desk.await(ctx, m, maintenanceEnded(), maintenanceBlocked(v1alpha1.MissedReason, a[1]), haveCondition(v1alpha1.OverdueCondition, metav1.ConditionFalse))
		Expect(desk.cordoned(ctx)).To(BeEmpty())
	})

	It("goes on after each reboot but an early one, ends, and stays ended when it is applied again", func(ctx context.Context) {
		const fields = `doneWhen: Rebooted, maxUnavailable: 1`
		Expect(apply(ctx, fields)).To(Succeed())
		m := must(fetch(desk.scenario.Client, &v1alpha1.NodeMaintenance{ObjectMeta: desk.scenario.Meta("gitops")})(ctx))
		DeferCleanup(desk.remove, m)
		desk.await(ctx, m, maintenanceNode(a[0], v1alpha1.NodeDrained), maintenanceGoesOn("reboot of "+a[0]))
		Expect(apply(ctx, `doneWhen: Replaced`)).To(MatchError(ContainSubstring("set stage to Idle first")))
		Expect(kubelet.Boot(ctx, cluster.Client, a[1])).To(Succeed())
		Expect(kubelet.Boot(ctx, cluster.Client, a[0])).To(Succeed())
		desk.await(ctx, m, maintenanceNode(a[0], v1alpha1.NodeDone), maintenanceNode(a[1], v1alpha1.NodeDrained))
		Consistently(ctx, desk.cordoned, "1s").Should(ConsistOf(a[1]))

		Expect(kubelet.Boot(ctx, cluster.Client, a[1])).To(Succeed())
		ended := desk.await(ctx, m, maintenanceEnded(), maintenanceDrained())
		Eventually(ctx, cluster.Get).ShouldNot(HaveField("Annotations", HaveKey(v1alpha1.ManagedAnnotation)))

		Expect(apply(ctx, fields)).To(Succeed())
		By("replacing the whole object, as Argo CD can")
		Expect(lab.Update(ctx, desk.scenario.Client, m, func(m *v1alpha1.NodeMaintenance) { m.Annotations, m.Finalizers = nil, nil })).To(Succeed())
		Expect(desk.await(ctx, m, HaveField("Annotations", HaveKey(state.RecordAnnotation)))).To(BeComparableTo(ended))
		Consistently(ctx, desk.drains, "1s").Should(BeEmpty())
		Expect(cluster.Get(ctx)).NotTo(HaveField("Annotations", HaveKey(v1alpha1.ManagedAnnotation)))
	})

	It("starts nodes only in a window, and holds nothing between two", func(ctx context.Context) {
		closed := v1alpha1.MaintenanceRules{Windows: []v1alpha1.Window{{Schedule: fmt.Sprintf("0 %d * * *", time.Now().UTC().Add(12*time.Hour).Hour()), Duration: "1h"}}}
		open := v1alpha1.MaintenanceRules{Windows: []v1alpha1.Window{{Schedule: "@hourly", Duration: "2h"}}}
		cluster.manage(ctx, closed)
		m := desk.file(ctx, "nightly", v1alpha1.NodeMaintenanceSpec{
			NodeNames: a, MaxUnavailable: new(intstr.FromInt32(1)), Schedule: v1alpha1.Schedule{Windows: v1alpha1.WindowsRespect, Until: scheduleIn(time.Hour)},
		})
		desk.await(ctx, m, maintenanceIn(v1alpha1.MaintenanceScheduled), maintenanceBlocked(v1alpha1.NoOpeningReason, "the next opening is"))
		Expect(desk.edit(ctx, m, func(spec *v1alpha1.NodeMaintenanceSpec) { spec.Schedule.Until = nil })).To(Succeed())

		cluster.setRules(ctx, open)
		desk.await(ctx, m, maintenanceNode(a[0], v1alpha1.NodeDrained))
		cluster.setRules(ctx, closed)
		desk.await(ctx, m, maintenanceNode(a[1], v1alpha1.NodePending, "outside the windows"))
		desk.handBack(ctx, m, a[0])
		desk.await(ctx, m, maintenanceIn(v1alpha1.MaintenanceScheduled), HaveField("Status.Plan.Holds", ConsistOf(withReason(v1alpha1.OutsideWindowReason))))
		Eventually(ctx, desk.drains).Should(BeEmpty())
		Eventually(ctx, cluster.report).Should(HaveField("Status.Active", BeEmpty()))

		cluster.setRules(ctx, open)
		desk.await(ctx, m, maintenanceNode(a[1], v1alpha1.NodeDrained))
		desk.handBack(ctx, m, a[1])
		desk.await(ctx, m, maintenanceEnded(), maintenanceDrained())
	})
})
