package scheduler_test

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler"
	"github.com/capi-drydock/drydock/internal/state"
)

const (
	controlPlane = "cp"
	zoneLabel    = "zone"
)

// world is a cluster in which the other reconcilers act at once. A node has its Machine's name, and a
// MachineDeployment, its one MachineSet and its zone share theirs.
type world struct {
	scheduler.Input
	out scheduler.Output
	// lazy keeps the node reconciler from acting.
	lazy    bool
	serials map[string]int
}

// newWorld returns a cluster under an empty policy, with so many nodes in each group: a0, a1 and so on.
func newWorld(groups map[string]int) *world {
	w := &world{serials: map[string]int{}}
	w.Now = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	w.Drains = map[string]*v1alpha1.NodeDrain{}
	w.Cluster = &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "prod", Annotations: map[string]string{}}}
	w.Policies = []v1alpha1.MaintenancePolicy{{ObjectMeta: metav1.ObjectMeta{Name: "rules"}}}
	w.observe(true)
	for name, size := range groups {
		replicas := new(int32(size))
		if name == controlPlane {
			w.Cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{APIGroup: "example", Kind: "ControlPlane", Name: name}
			w.Cluster.Status.ControlPlane = &clusterv1.ClusterControlPlaneStatus{DesiredReplicas: replicas}
		} else {
			w.Deployments = append(w.Deployments, clusterv1.MachineDeployment{
				ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: clusterv1.MachineDeploymentSpec{Replicas: replicas},
			})
			w.Sets = append(w.Sets, clusterv1.MachineSet{
				ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{{Kind: "MachineDeployment", Name: name}}},
				Spec:       clusterv1.MachineSetSpec{Replicas: replicas},
			})
		}
		for range size {
			w.addMachine(name)
		}
	}
	w.settle()
	return w
}

func (w *world) addMachine(group string) {
	name := fmt.Sprint(group, w.serials[group])
	w.serials[group]++
	m := clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{zoneLabel: group}, Annotations: map[string]string{}}}
	m.Status.NodeRef.Name = name
	if group == controlPlane {
		m.Labels[clusterv1.MachineControlPlaneLabel] = ""
	} else {
		m.OwnerReferences = []metav1.OwnerReference{{Kind: "MachineSet", Name: group}}
	}
	w.Machines = append(w.Machines, m)
	w.Nodes = append(w.Nodes, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{zoneLabel: group}}})
	w.setReady(name, true)
}

func (w *world) remove(name string) {
	w.Machines = slices.DeleteFunc(w.Machines, func(m clusterv1.Machine) bool { return m.Name == name })
	w.removeNode(name)
}

func (w *world) removeNode(name string) {
	w.Nodes = slices.DeleteFunc(w.Nodes, func(n *corev1.Node) bool { return n.Name == name })
}

func (w *world) machine(name string) *clusterv1.Machine {
	if i := slices.IndexFunc(w.Machines, func(m clusterv1.Machine) bool { return m.Name == name }); i >= 0 {
		return &w.Machines[i]
	}
	return nil
}

func (w *world) node(name string) *corev1.Node {
	if i := slices.IndexFunc(w.Nodes, func(n *corev1.Node) bool { return n.Name == name }); i >= 0 {
		return w.Nodes[i]
	}
	return nil
}

func (w *world) rules() *v1alpha1.MaintenanceRules { return &w.Policies[0].Spec.MaintenanceRules }

func (w *world) observe(observed bool) {
	w.Observed = metav1.Condition{Type: v1alpha1.ObservedCondition, Status: metav1.ConditionTrue, LastTransitionTime: metav1.NewTime(w.Now)}
	if !observed {
		w.Observed.Status, w.Observed.Message = metav1.ConditionFalse, "it does not answer"
	}
}

func (w *world) setReady(name string, ready bool) {
	state := corev1.ConditionFalse
	if ready {
		state = corev1.ConditionTrue
	}
	w.node(name).Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: state}}
}

func (w *world) setCondition(machine, conditionType string, state metav1.ConditionStatus, reason string) {
	meta.SetStatusCondition(&w.machine(machine).Status.Conditions,
		metav1.Condition{Type: conditionType, Status: state, Reason: reason, LastTransitionTime: metav1.NewTime(w.Now)})
}

func (w *world) outdate(machines ...string) {
	for _, name := range machines {
		w.setCondition(name, clusterv1.MachineUpToDateCondition, metav1.ConditionFalse, clusterv1.MachineNotUpToDateReason)
	}
}

func (w *world) fail(machine string) {
	w.setReady(machine, false)
	w.setCondition(machine, clusterv1.MachineHealthCheckSucceededCondition, metav1.ConditionFalse, "UnhealthyNode")
	w.setCondition(machine, clusterv1.MachineOwnerRemediatedCondition, metav1.ConditionFalse, "WaitingForRemediation")
}

func (w *world) delete(machines ...string) {
	for _, name := range machines {
		w.machine(name).DeletionTimestamp = new(metav1.NewTime(w.Now))
	}
}

// maintain starts a maintenance, which edit may change first.
func (w *world) maintain(name string, nodes []string, edit ...func(*v1alpha1.NodeMaintenance)) {
	m := v1alpha1.NodeMaintenance{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.NodeMaintenanceSpec{ClusterName: w.Cluster.Name, NodeNames: nodes, Stage: v1alpha1.StageDrain},
	}
	for _, f := range edit {
		f(&m)
	}
	if err := state.NewRecord(&m, nodes, metav1.NewTime(w.Now)).Write(&m); err != nil {
		panic(err)
	}
	w.Maintenances = append(w.Maintenances, m)
}

func (w *world) maintenance(name string) *v1alpha1.NodeMaintenance {
	return &w.Maintenances[slices.IndexFunc(w.Maintenances, func(m v1alpha1.NodeMaintenance) bool { return m.Name == name })]
}

func (w *world) handBack(maintenance, node string) {
	m := w.maintenance(maintenance)
	r, _ := state.ReadRecord(m)
	r.Done = append(r.Done, node)
	if err := r.Write(m); err != nil {
		panic(err)
	}
}

// report writes a NodeDrain's status, as the node reconciler would with so many pods left.
func (w *world) report(node string, pods int32) {
	d := w.Drains[node]
	d.Status = v1alpha1.NodeDrainStatus{ObservedGeneration: d.Generation, Phase: v1alpha1.NodePending, Pods: &v1alpha1.PodCounts{Remaining: pods}}
	if d.Spec.Action == v1alpha1.ActionDrain {
		d.Status.Phase = v1alpha1.NodeDraining
		if pods == 0 {
			d.Status.Phase = v1alpha1.NodeDrained
		}
	}
}

// settle decides until taints and marks have had their effect.
func (w *world) settle() {
	for range 3 {
		w.step()
	}
}

func (w *world) after(d time.Duration) {
	w.Now = w.Now.Add(d)
	w.settle()
}

func (w *world) step() {
	in := w.Input
	if in.Observed.Status != metav1.ConditionTrue {
		in.Nodes = nil
	}
	w.out = scheduler.Decide(in)
	w.Previous, w.Progress = w.out.Status, w.out.Progress

	drains := map[string]*v1alpha1.NodeDrain{}
	for name, spec := range w.out.Drains {
		d := &v1alpha1.NodeDrain{}
		if old := w.Drains[name]; old != nil {
			d = old.DeepCopy()
		}
		if !equality.Semantic.DeepEqual(d.Spec, spec) {
			d.Spec, d.Generation = spec, d.Generation+1
		}
		drains[name] = d
	}
	w.Drains = drains
	for _, n := range w.Nodes {
		if v := w.out.Desired.Nodes[n.Name]; v.Suspended == nil && !w.lazy {
			n.Spec.Taints = v.Taints
			w.mark(n, v.KeepCordon)
		}
	}
	for name, v := range w.out.Desired.Machines {
		m := w.machine(name)
		set := func(key string, wanted, mayAdd bool) {
			if !wanted {
				delete(m.Annotations, key)
			} else if mayAdd {
				m.Annotations[key] = v1alpha1.OwnerValue
			}
		}
		set(v1alpha1.PreDrainHookAnnotation, v.PreDrain, m.DeletionTimestamp == nil)
		set(v1alpha1.PreTerminateHookAnnotation, v.PreTerminate, m.DeletionTimestamp == nil)
		set(clusterv1.MachineSkipRemediationAnnotation, v.Shield, true)
		if v.SkipDrain {
			set(clusterv1.ExcludeNodeDrainingAnnotation, true, true)
		}
		if v.Detach != nil {
			state.Detach(m, *v.Detach)
		}
	}
}

func (w *world) mark(n *corev1.Node, keepCordon bool) {
	action := w.action(n.Name)
	n.Spec.Unschedulable = action != v1alpha1.ActionWait || keepCordon && state.ReadMarks(n).Cordon
	n.Annotations = nil
	switch {
	case action != v1alpha1.ActionWait:
		n.Annotations = map[string]string{state.MarksAnnotation: fmt.Sprintf(`{"version":1,"cordon":true,"action":%q}`, action)}
	case n.Spec.Unschedulable:
		n.Annotations = map[string]string{state.MarksAnnotation: `{"version":1,"cordon":true}`}
	}
}

func (w *world) action(node string) v1alpha1.Action {
	if d := w.Drains[node]; d != nil {
		return d.Spec.Action
	}
	return v1alpha1.ActionWait
}

// granted returns the nodes that have been granted something, sorted.
func (w *world) granted() []string {
	var names []string
	for name := range w.Drains {
		if w.action(name) != v1alpha1.ActionWait {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// waitingFor returns the reason for which a node waits, or "".
func (w *world) waitingFor(node string) string {
	if wait := w.out.Desired.Nodes[node].WaitingFor; wait != nil {
		return wait.Reason
	}
	return ""
}

// reason returns the reason of one of the conditions wanted on a Machine, or "".
func (w *world) reason(machine, conditionType string) string {
	if c := meta.FindStatusCondition(w.out.Desired.Machines[machine].Conditions, conditionType); c != nil {
		return c.Reason
	}
	return ""
}

func (w *world) has(machine, annotation string) bool {
	_, found := w.machine(machine).Annotations[annotation]
	return found
}

func amount(value string) *intstr.IntOrString { return new(intstr.Parse(value)) }

func nodes(names ...string) []string { return names }
