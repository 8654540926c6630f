package metrics

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	testingclock "k8s.io/utils/clock/testing"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
)

var now = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "fleet", Name: name} }

func is(conditionType, reason string) metav1.Condition {
	return kube.Condition(conditionType, true, reason, "")
}

func not(conditionType, reason string) metav1.Condition {
	return kube.Condition(conditionType, false, reason, "")
}

func held(reason string, age time.Duration) metav1.Condition {
	c := is(v1alpha1.RolloutHeldCondition, reason)
	c.LastTransitionTime = metav1.NewTime(now.Add(-age))
	return c
}

func cluster(name string, conditions ...metav1.Condition) client.Object {
	return &v1alpha1.ClusterMaintenance{ObjectMeta: named(name), Status: v1alpha1.ClusterMaintenanceStatus{Conditions: conditions}}
}

func drain(cluster, node string, blocked bool, causes ...v1alpha1.BlockerCause) client.Object {
	d := &v1alpha1.NodeDrain{ObjectMeta: named(node), Spec: v1alpha1.NodeDrainSpec{ClusterName: cluster}}
	d.Status.Phase = v1alpha1.NodeDraining
	d.Status.Conditions = []metav1.Condition{kube.Condition(v1alpha1.BlockedCondition, blocked, "", "")}
	for _, cause := range causes {
		d.Status.Blockers = append(d.Status.Blockers, v1alpha1.Blocker{Cause: cause})
	}
	return d
}

func maintenance(cluster, name string, stage v1alpha1.Stage, conditions ...metav1.Condition) client.Object {
	return &v1alpha1.NodeMaintenance{
		ObjectMeta: named(name),
		Spec:       v1alpha1.NodeMaintenanceSpec{ClusterName: cluster, Stage: stage},
		Status:     v1alpha1.NodeMaintenanceStatus{Conditions: conditions},
	}
}

func unregisteredPolicy(name string, mode v1alpha1.Mode, clusters int32) client.Object {
	p := &v1alpha1.MaintenancePolicy{ObjectMeta: named(name)}
	p.Spec.Mode, p.Status.ClusterCount = mode, clusters
	p.Status.Conditions = []metav1.Condition{not(v1alpha1.HooksRegisteredCondition, v1alpha1.NotRegisteredReason)}
	return p
}

func newCollector(g Gomega, funcs interceptor.Funcs, objects ...client.Object) *Collector {
	scheme := runtime.NewScheme()
	g.Expect(errors.Join(v1alpha1.AddToScheme(scheme), clusterv1.AddToScheme(scheme))).To(Succeed())
	return &Collector{
		Client: fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).WithInterceptorFuncs(funcs).Build(),
		Shard:  policy.Shard{WatchFilter: "ours"},
		Clock:  testingclock.NewFakePassiveClock(now),
	}
}

// scrape returns the series that are not zero.
func scrape(g Gomega, c *Collector) map[string]float64 {
	registry := prometheus.NewPedanticRegistry()
	g.Expect(registry.Register(c)).To(Succeed())
	families, err := registry.Gather()
	g.Expect(err).NotTo(HaveOccurred())
	values := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			name := family.GetName()
			for _, label := range metric.GetLabel() {
				name += " " + label.GetName() + "=" + label.GetValue()
			}
			if value := metric.GetGauge().GetValue(); value != 0 {
				values[name] = value
			}
		}
	}
	return values
}

func TestGauges(t *testing.T) {
	g := NewWithT(t)
	unregistered := not(v1alpha1.HooksRegisteredCondition, v1alpha1.NotRegisteredReason)
	c := newCollector(g, interceptor.Funcs{},
		cluster("calm", is(v1alpha1.ObservedCondition, ""), not(v1alpha1.RolloutHeldCondition, v1alpha1.NotHeldReason)),
		cluster("long", held(v1alpha1.MaintenanceReason, time.Hour), is(v1alpha1.ScaleBlockedCondition, "")),
		cluster("short", held(v1alpha1.MaintenanceReason, time.Minute)),
		cluster("unseen", held(v1alpha1.NotObservedReason, time.Second), not(v1alpha1.ObservedCondition, v1alpha1.UnreachableReason)),
		drain("long", "a", true, v1alpha1.BlockerBudgetNeverAllows, v1alpha1.BlockerBarePod),
		drain("long", "b", false, v1alpha1.BlockerTerminating),
		drain("long", "c", true, "NoCauseOfOurs"),
		&v1alpha1.NodeDrain{ObjectMeta: named("new")},
		maintenance("long", "late", v1alpha1.StageDrain, is(v1alpha1.OverdueCondition, ""), unregistered),
		maintenance("long", "over", v1alpha1.StageComplete, not(v1alpha1.CallbackDeliveredCondition, v1alpha1.DeliveryFailedReason), unregistered),
		unregisteredPolicy("enforcing", v1alpha1.ModeEnforce, 1),
		unregisteredPolicy("observing", v1alpha1.ModeObserve, 1),
		unregisteredPolicy("unused", v1alpha1.ModeEnforce, 0),

		&clusterv1.Cluster{ObjectMeta: named("of-another-shard")},
		cluster("of-another-shard", held(v1alpha1.ManualReason, time.Hour)),
		drain("of-another-shard", "d", true, v1alpha1.BlockerBarePod),
		maintenance("of-another-shard", "theirs", v1alpha1.StageDrain),
	)
	g.Expect(scrape(g, c)).To(Equal(map[string]float64{
		"drydock_managed_clusters":                            4,
		"drydock_scale_blocked_clusters":                      1,
		"drydock_held_clusters reason=Maintenance":            2,
		"drydock_held_clusters reason=NotObserved":            1,
		"drydock_oldest_hold_age_seconds reason=Maintenance":  3600,
		"drydock_oldest_hold_age_seconds reason=NotObserved":  1,
		"drydock_unobserved_clusters reason=Unreachable":      1,
		"drydock_node_drains phase=Pending":                   1,
		"drydock_node_drains phase=Draining":                  3,
		"drydock_blocked_drains cause=BudgetNeverAllows":      1,
		"drydock_blocked_drains cause=Other":                  1,
		"drydock_active_maintenances":                         1,
		"drydock_overdue_maintenances":                        1,
		"drydock_undelivered_callbacks reason=DeliveryFailed": 1,
		"drydock_unregistered_objects reason=NotRegistered":   2,
	}))
	g.Expect(testutil.CollectAndLint(c)).To(BeEmpty())
	g.Expect(testutil.CollectAndCount(c)).To(Equal(testutil.CollectAndCount(newCollector(g, interceptor.Funcs{}))), "as many series as with no objects")
}

func TestGaugesOfUnattendedWork(t *testing.T) {
	g := NewWithT(t)
	ago := func(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }
	checked := func(name string, result v1alpha1.CheckResult, age time.Duration, conditions ...metav1.Condition) *v1alpha1.ClusterMaintenance {
		return &v1alpha1.ClusterMaintenance{ObjectMeta: named(name), Status: v1alpha1.ClusterMaintenanceStatus{
			Conditions: append(conditions, is(v1alpha1.ObservedCondition, "")),
			Checks:     []v1alpha1.CheckStatus{{Name: "db", Policy: "p", Result: result, Since: ago(age)}},
		}}
	}
	failing := checked("failing", v1alpha1.CheckFailed, time.Minute, held(v1alpha1.CheckFailedReason, time.Minute))
	failing.Status.Holds = []v1alpha1.Hold{{Reason: v1alpha1.CheckFailedReason, Name: "p", Check: "db"}}
	failing.Status.Rollout = &v1alpha1.RolloutStatus{StartedAt: new(ago(time.Hour)), Total: 5, Replaced: 2}
	callbacks := state.PolicyCallbacks{Receivers: []state.Receiver{{Policy: "p", Failure: v1alpha1.InvalidSecretReason}, {Policy: "q"}}}
	callbacks.Add(failing, state.CallbackEvent{Type: state.CallbackRolloutStarted, At: ago(time.Hour)})
	g.Expect(callbacks.Write(failing)).To(BeZero())
	waiting := checked("waiting", v1alpha1.CheckPassed, time.Hour, held(v1alpha1.WaitingForWaveReason, time.Hour))
	waiting.Status.Rollout = &v1alpha1.RolloutStatus{Total: 4}

	p := &v1alpha1.MaintenancePolicy{ObjectMeta: named("p")}
	p.Status.EarlierClusters, p.Status.Conditions = []string{"earlier"}, []metav1.Condition{not(v1alpha1.ValidCondition, v1alpha1.InvalidWaveReason)}
	scheduled := &v1alpha1.NodeMaintenance{ObjectMeta: named("tuesday"), Spec: v1alpha1.NodeMaintenanceSpec{Stage: v1alpha1.StageDrain}}
	scheduled.Spec.Schedule.From, scheduled.Status.Phase = new(ago(-time.Hour)), v1alpha1.MaintenanceScheduled
	missed := &v1alpha1.NodeMaintenance{ObjectMeta: named("monday"), Spec: scheduled.Spec}
	missed.Spec.Schedule = v1alpha1.Schedule{Until: new(ago(time.Hour))}
	missed.Status.Conditions = []metav1.Condition{is(v1alpha1.BlockedCondition, v1alpha1.MissedReason), is(v1alpha1.OverdueCondition, "")}

	c := newCollector(g, interceptor.Funcs{}, failing, waiting, p, scheduled, missed,
		checked("earlier", v1alpha1.CheckUnknown, time.Second), checked("not-renewed", v1alpha1.CheckFailed, 24*time.Hour))
	g.Expect(scrape(g, c)).To(Equal(map[string]float64{
		"drydock_managed_clusters":                                  4,
		"drydock_held_clusters reason=CheckFailed":                  1,
		"drydock_held_clusters reason=WaitingForWave":               1,
		"drydock_oldest_hold_age_seconds reason=CheckFailed":        60,
		"drydock_oldest_hold_age_seconds reason=WaitingForWave":     3600,
		"drydock_rollouts state=Pending":                            1,
		"drydock_rollouts state=Running":                            1,
		"drydock_rollout_remaining_machines":                        7,
		"drydock_checks result=Passed":                              1,
		"drydock_checks result=Failed":                              2,
		"drydock_checks result=Unknown":                             1,
		"drydock_oldest_check_failure_age_seconds result=Failed":    60,
		"drydock_oldest_check_failure_age_seconds result=Unknown":   1,
		"drydock_undelivered_policy_callbacks reason=InvalidSecret": 1,
		"drydock_undelivered_policy_callbacks reason=Delivering":    1,
		"drydock_invalid_policies reason=InvalidWave":               1,
		"drydock_scheduled_maintenances":                            1,
		"drydock_overdue_maintenances":                              1,
		"drydock_blocked_maintenances reason=Missed":                1,
	}))
}

func TestNoZerosForWhatCannotBeRead(t *testing.T) {
	g := NewWithT(t)
	c := newCollector(g, interceptor.Funcs{List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error {
		return errors.New("not synced")
	}})
	g.Expect(testutil.CollectAndCount(c)).To(BeZero())
}
