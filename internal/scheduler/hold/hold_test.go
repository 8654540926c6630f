package hold

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
)

func TestUpgrade(t *testing.T) {
	now := time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	maintain := func(v *View) {
		v.Maintenances = []v1alpha1.NodeMaintenance{{
			ObjectMeta: metav1.ObjectMeta{Name: "rewire"},
			Spec:       v1alpha1.NodeMaintenanceSpec{ClusterName: "prod", Stage: v1alpha1.StageDrain, Reason: "new\x1b[2J switches"},
		}}
	}
	theirs := v1alpha1.ActiveMaintenance{Source: "nodemaintenances.example", Name: "x"}
	for name, tc := range map[string]struct {
		change          func(*View)
		reason, message string
	}{
		"nothing going on":   {change: func(*View) {}},
		"an active request":  {maintain, "Maintenance", `NodeMaintenance rewire (new\x1b[2J switches) is active`},
		"one without policy": {func(v *View) { maintain(v); v.Policies = nil }, "Maintenance", "rewire"},
		"an idle request":    {change: func(v *View) { maintain(v); v.Maintenances[0].Spec.Stage = v1alpha1.StageIdle }},
		"another cluster's":  {change: func(v *View) { maintain(v); v.Maintenances[0].Spec.ClusterName = "test" }},
		"one that has ended": {change: func(v *View) {
			v.Status.Active = []v1alpha1.ActiveMaintenance{{Source: v1alpha1.OwnSource, Name: "rewire"}}
		}},
		"told to proceed": {change: func(v *View) {
			maintain(v)
			v.Policies[0].Spec.Rollout.DuringMaintenance = v1alpha1.DuringMaintenanceProceed
		}},
		"another tool's":      {func(v *View) { v.Status.Active = []v1alpha1.ActiveMaintenance{theirs} }, "Maintenance", "nodemaintenances.example/x"},
		"a source unread":     {func(v *View) { v.Status.Active = []v1alpha1.ActiveMaintenance{{Source: "things.example"}} }, "Maintenance", "ignoredSources"},
		"an empty annotation": {func(v *View) { v.Cluster.Annotations[v1alpha1.HoldAnnotation] = "" }, "Manual", v1alpha1.HoldAnnotation},
		"no leader":           {func(v *View) { v.Term = "" }, "NotObserved", "no leader"},
		"another term":        {func(v *View) { v.Term = "a_2" }, "NotObserved", "not looked at it yet"},
		"no report":           {func(v *View) { v.Status = v1alpha1.ClusterMaintenanceStatus{} }, "NotObserved", "not looked at it yet"},
		"unreachable":         {func(v *View) { v.Status.Conditions[0].Status = metav1.ConditionFalse }, "NotObserved", "not observed"},
		"unmanaged":           {change: func(v *View) { v.Policies, v.Term, v.Cluster.Annotations[v1alpha1.HoldAnnotation] = nil, "", "" }},
		"only observed":       {change: func(v *View) { v.Policies[0].Spec.Mode, v.Term = v1alpha1.ModeObserve, "" }},
		"overridden": {change: func(v *View) {
			maintain(v)
			v.Term, v.Cluster.Annotations[v1alpha1.SkipHoldUntilAnnotation] = "", "2027-03-01T14:00:00+01:00"
		}},
		"an override that is over": {func(v *View) {
			maintain(v)
			v.Cluster.Annotations[v1alpha1.SkipHoldUntilAnnotation] = "2027-03-01T13:00:00+01:00"
		}, "Maintenance", "rewire"},
		"yielding": {change: func(v *View) { maintain(v); v.Status.Yields = []v1alpha1.UpgradeHook{v1alpha1.BeforeClusterUpgrade} }},
		"yielding at another hook": {
			func(v *View) { maintain(v); v.Status.Yields = []v1alpha1.UpgradeHook{v1alpha1.BeforeWorkersUpgrade} }, "Maintenance", "rewire",
		},
		"yielding in another term": {
			func(v *View) { v.Term, v.Status.Yields = "a_2", []v1alpha1.UpgradeHook{v1alpha1.BeforeClusterUpgrade} }, "NotObserved", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			v := View{
				Cluster:  &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "prod", Annotations: map[string]string{}}},
				Policies: []v1alpha1.MaintenancePolicy{{}},
				Term:     "a_1",
				Status: v1alpha1.ClusterMaintenanceStatus{
					ObservedBy: "a_1", Conditions: []metav1.Condition{{Type: v1alpha1.ObservedCondition, Status: metav1.ConditionTrue}},
				},
			}
			tc.change(&v)
			NewWithT(t).Expect(Upgrade(v1alpha1.BeforeClusterUpgrade, v, now)).To(And(HaveField("Reason", tc.reason), HaveField("Message", ContainSubstring(tc.message))))
		})
	}
}

func TestRepair(t *testing.T) {
	const old, next = "v1.33.0", "v1.34.0"
	at := func(o *inventory.Objects, controlPlane, pending string) {
		o.ControlPlane = inventory.ControlPlane{Version: controlPlane, RunningVersion: controlPlane}
		o.Cluster.Annotations = map[string]string{runtimev1.PendingHooksAnnotation: pending}
	}
	beforeWorkers := func(o *inventory.Objects) {
		at(o, next, "AfterClusterUpgrade,AfterWorkersUpgrade,BeforeWorkersUpgrade")
	}
	for name, tc := range map[string]struct {
		change func(*inventory.Objects)
		yields v1alpha1.UpgradeHook
		stuck  string
	}{
		"a short MachineSet at the first hook": {change: func(*inventory.Objects) {}, yields: v1alpha1.BeforeClusterUpgrade},
		"nothing needed":                       {change: func(o *inventory.Objects) { o.Sets[0].Spec.Replicas = new(int32(0)) }},
		"no upgrade asked for":                 {change: func(o *inventory.Objects) { o.Cluster.Spec.Topology.Version = old }},
		"the control plane's hook lets it be":  {change: func(o *inventory.Objects) { at(o, old, "AfterClusterUpgrade") }},
		"before the workers":                   {change: beforeWorkers, yields: v1alpha1.BeforeWorkersUpgrade},
		"not where a pool would roll": {
			change: func(o *inventory.Objects) {
				beforeWorkers(o)
				o.Cluster.Spec.Topology.Workers.MachinePools = []clusterv1.MachinePoolTopology{{}}
			},
			stuck: "MachineSet a has 0 of 1 Machine",
		},
		"past the hook, and not its turn": {change: func(o *inventory.Objects) { at(o, next, "AfterClusterUpgrade") }, stuck: "until its turn"},
		"a scaling control plane": {
			change: func(o *inventory.Objects) {
				o.Sets = nil
				o.Cluster.Status.ControlPlane = &clusterv1.ClusterControlPlaneStatus{DesiredReplicas: new(int32(3))}
				o.Machines = []clusterv1.Machine{{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{clusterv1.MachineControlPlaneLabel: ""}}}}
			},
			yields: v1alpha1.BeforeClusterUpgrade,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			o := inventory.Objects{Cluster: &clusterv1.Cluster{}, Sets: []clusterv1.MachineSet{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}}}
			o.Cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{APIGroup: "example", Kind: "ControlPlane", Name: "cp"}
			o.Cluster.Spec.Topology = clusterv1.Topology{Version: next, ClassRef: clusterv1.ClusterClassRef{Name: "class"}}
			o.Sets[0].Spec.Replicas, o.Sets[0].Spec.Template.Spec.Version = new(int32(1)), old
			at(&o, old, "")
			tc.change(&o)

			repair := RepairOf(inventory.New(o), true)
			g.Expect(sets.New(repair.Yields...)).To(Equal(sets.New(tc.yields).Delete("")))
			g.Expect(repair.Stuck).To(ContainSubstring(tc.stuck))
			g.Expect(repair.Stuck == "").To(Equal(tc.stuck == ""))
			g.Expect(RepairOf(inventory.New(o), false).Yields).To(BeEmpty(), "never on a view that is not current")
		})
	}
}
