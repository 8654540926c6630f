package check

import (
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// Unfinished returns what is wrong with the end of a recording, for a cluster of which nothing is asked any
// more. While it has a policy it keeps its hooks and its conditions. Without one nothing of drydock's stays.
func Unfinished(events []Event, end time.Time) ([]Violation, error) {
	latest := map[types.UID]Event{}
	for _, e := range events {
		latest[e.Object.GetUID()] = e
	}
	h, err := replay(slices.Collect(maps.Values(latest)), end)
	if err != nil {
		return nil, err
	}
	r := &ending{world: h[len(h)-1]}
	r.managed = len(r.policies) > 0
	r.work()
	r.workloadCluster()
	r.managementCluster()
	slices.SortFunc(r.Violations, func(a, b Violation) int { return strings.Compare(a.What, b.What) })
	return r.Violations, nil
}

type ending struct {
	*world
	Verdict
	managed bool
}

func (r *ending) unless(ok bool, format string, args ...any) {
	if !ok {
		r.report(Leftovers, r.at, format, args...)
	}
}

func (r *ending) work() {
	for name := range r.drains {
		r.report(Leftovers, r.at, "NodeDrain %s is still there", name)
	}
	for name, m := range r.maintenances {
		// One that has ended by itself keeps its finalizer, with the record of what it has done.
		r.unless(m.endedByItself() && m.DeletionTimestamp == nil && m.Spec.Stage == drain || !m.active() && len(m.Finalizers) == 0, "NodeMaintenance %s has not been wound up", name)
	}
	for name, m := range r.machines {
		r.unless(m.DeletionTimestamp == nil && !r.outdated(m), "Machine %s has not gone", name)
	}
	for name, c := range r.clusters {
		r.unless(!r.upgradePending(c), "the upgrade of Cluster %s has not begun", name)
		if report := r.reports[name]; r.managed {
			r.unless(report != nil && meta.IsStatusConditionTrue(report.Status.Conditions, "Observed") &&
				meta.IsStatusConditionFalse(report.Status.Conditions, "RolloutHeld"), "no ClusterMaintenance says that %s is observed and not held", name)
		} else {
			r.unless(report == nil, "ClusterMaintenance %s is still there", name)
		}
	}
}

func (r *ending) workloadCluster() {
	for name, node := range r.nodes {
		for _, m := range allMarks {
			r.unless(m.has(node) || !m.isOthers(node), "node %s lacks someone else's %s", name, m.Name)
			r.unless(m.isOthers(node) || !m.has(node) || m.final && r.machineOf(name) == nil, "node %s still has a %s", name, m.Name)
		}
		r.metadata("node", &node.ObjectMeta)
		for _, taint := range node.Spec.Taints {
			r.unless(!isOurs(taint.Key), "node %s still has the taint %s", name, taint.Key)
		}
		for _, c := range node.Status.Conditions {
			r.unless(!isOurs(c.Reason), "node %s still has the condition %s", name, c.Type)
		}
	}
	for _, pod := range r.pods {
		r.metadata("pod", &pod.ObjectMeta)
	}
}

func (r *ending) managementCluster() {
	for name, m := range r.machines {
		r.metadata("Machine", &m.ObjectMeta, preDrainHook, preTerminateHook)
		r.conditions("Machine", name, m.Status.Conditions)
		r.unless(m.Annotations[clusterv1.MachineSkipRemediationAnnotation] != ownValue, "Machine %s is still shielded from remediation", name)
	}
	for name, c := range r.clusters {
		r.metadata("Cluster", &c.ObjectMeta, domain+"managed")
		r.conditions("Cluster", name, c.Status.Conditions)
	}
	for name, d := range r.deployments {
		r.conditions("MachineDeployment", name, d.Status.Conditions)
	}
	for name, s := range r.sets {
		r.conditions("MachineSet", name, s.Status.Conditions)
	}
}

// metadata wants no label or annotation of drydock's, but for those that a managed cluster must have.
func (r *ending) metadata(kind string, o *metav1.ObjectMeta, whileManaged ...string) {
	for _, key := range whileManaged {
		r.unless(!r.managed || metav1.HasAnnotation(*o, key), "%s %s lacks %s", kind, o.Name, key)
	}
	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(o.Labels)), maps.Keys(o.Annotations)) {
		r.unless(!isOurs(key) || r.managed && slices.Contains(whileManaged, key), "%s %s still has %s", kind, o.Name, key)
	}
}

// conditions wants none of drydock's to be true, but for the one that says that all is well.
func (r *ending) conditions(kind, name string, conditions []metav1.Condition) {
	for _, c := range conditions {
		atRest := (c.Status == metav1.ConditionTrue) == (c.Type == domain+"NodeOperational")
		r.unless(!isOurs(c.Type) || r.managed && atRest, "%s %s still has the condition %s=%s", kind, name, c.Type, c.Status)
	}
}
