package check_test

import (
	"fmt"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/capi-drydock/drydock/test/chaos/check"
)

const (
	preDrain        = "pre-drain.delete.hook.machine.cluster.x-k8s.io/drydock"
	preTerminate    = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/drydock"
	shield          = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	skipRemediation = "cluster.x-k8s.io/skip-remediation"
)

// script writes a recording by hand. Objects are named kind/name.
type script struct {
	now     time.Time
	objects map[string]*unstructured.Unstructured
	events  []check.Event
}

// newScript begins with a managed cluster at rest: the workers a, b and c with a pod of web each, which needs
// two, and the control-plane nodes x and y. Each Machine is named like its node.
func newScript() *script { return newCluster("prod") }

func newCluster(cluster string) *script {
	s := &script{now: time.Unix(1e9, 0), objects: map[string]*unstructured.Unstructured{}}
	s.set("MaintenancePolicy/rules", `{}`)
	s.set("Cluster/"+cluster, `{"metadata": {"annotations": {"drydock.dev/managed": ""}}, "spec": {"controlPlaneRef": {"name": "cp"}, "topology": {"version": "v1"}}}`)
	s.set("ClusterMaintenance/"+cluster, `{"status": {"observedBy": "one", "conditions": [{"type": "Observed", "status": "True"}, {"type": "RolloutHeld", "status": "False"}]}}`)
	s.set("SomeControlPlane/cp", `{"spec": {"version": "v1"}}`)
	s.set("MachineDeployment/workers", `{"spec": {"replicas": 3, "template": {"spec": {"version": "v1"}}}}`)
	s.set("MachineSet/old", `{"metadata": {"labels": {"cluster.x-k8s.io/deployment-name": "workers"}}, "spec": {"template": {"spec": {"version": "v1"}}}}`)
	s.set("PodDisruptionBudget/web", `{"spec": {"selector": {"matchLabels": {"app": "web"}}}, "status": {"desiredHealthy": 2}}`)
	for _, name := range []string{"a", "b", "c", "x", "y"} {
		s.condition("Node/"+name, "Ready", "True")
		s.set("Machine/"+name, `{"metadata": {"annotations": {%q: "drydock", %q: "drydock"}}, "status": {"nodeRef": {"name": %q}}}`, preDrain, preTerminate, name)
		s.condition("Machine/"+name, "Available", "True")
		if name >= "x" {
			s.set("Node/"+name, `{"metadata": {"labels": {"node-role.kubernetes.io/control-plane": ""}}}`)
			continue
		}
		s.set("Machine/"+name, `{"metadata": {"labels": {"cluster.x-k8s.io/deployment-name": "workers", "cluster.x-k8s.io/set-name": "old"}}}`)
		s.set("Pod/"+name, `{"metadata": {"labels": {"app": "web"}}, "spec": {"nodeName": %q}}`, name)
		s.condition("Pod/"+name, "Ready", "True")
	}
	return s.wait(time.Hour)
}

func (s *script) wait(d time.Duration) *script {
	s.now = s.now.Add(d)
	return s
}

// settle lets every tolerance pass.
func (s *script) settle() *script { return s.wait(check.Reaction + time.Second) }

// set applies a JSON merge patch to an object, which need not exist.
func (s *script) set(ref, format string, args ...any) *script {
	kind, name, _ := strings.Cut(ref, "/")
	object := s.objects[ref].DeepCopy()
	if object == nil {
		object = &unstructured.Unstructured{}
		object.SetKind(kind)
		object.SetName(name)
		object.SetUID(types.UID(fmt.Sprint(len(s.events))))
	}
	before, err := object.MarshalJSON()
	utilruntime.Must(err)
	after, err := jsonpatch.MergePatch(before, fmt.Appendf(nil, format, args...))
	utilruntime.Must(err)
	utilruntime.Must(object.UnmarshalJSON(after))
	s.objects[ref] = object
	return s.record(object, false)
}

func (s *script) remove(ref string) *script {
	s.record(s.objects[ref], true)
	delete(s.objects, ref)
	return s
}

func (s *script) record(object *unstructured.Unstructured, gone bool) *script {
	kind := object.GetKind()
	s.events = append(s.events, check.Event{
		At: s.now, Workload: kind == "Node" || kind == "ConfigMap" || strings.HasPrefix(kind, "Pod") || strings.Contains(kind, "Volume"), Revision: uint64(len(s.events)), Gone: gone, Object: object,
	})
	return s.wait(time.Millisecond)
}

func (s *script) condition(ref, conditionType, status string) *script {
	return s.set(ref, `{"status": {"conditions": [{"type": %q, "status": %q, "reason": "Because", "message": "that is why"}]}}`, conditionType, status)
}

func (s *script) annotate(ref, key, value string) *script {
	return s.set(ref, `{"metadata": {"annotations": {%q: %q}}}`, key, value)
}

func (s *script) unannotate(ref, key string) *script {
	return s.set(ref, `{"metadata": {"annotations": {%q: null}}}`, key)
}

func (s *script) startDeleting(ref string) *script {
	return s.set(ref, `{"metadata": {"deletionTimestamp": "2001-01-01T00:00:00Z"}}`)
}

func (s *script) evict(pod string) *script {
	return s.set("Pod/"+pod, `{"status": {"conditions": [{"type": "Ready", "status": "True"}, {"type": "DisruptionTarget", "reason": "EvictionByEvictionAPI"}]}}`).
		startDeleting("Pod/" + pod)
}

func (s *script) grant(node, action, kind, name string) *script {
	return s.set("NodeDrain/"+node, `{"spec": {"nodeName": %q, "action": %q, "requests": [{"kind": %q, "name": %q, "action": %[2]q}]}}`, node, action, kind, name)
}

func (s *script) drain(node string) *script { return s.grant(node, "Drain", "NodeMaintenance", "work") }

func (s *script) drainMachine(node string) *script {
	return s.startDeleting("Machine/"+node).grant(node, "Drain", "Machine", node)
}

func (s *script) hold() *script { return s.annotate("Cluster/prod", "drydock.dev/hold", "audit") }

func (s *script) roll() *script {
	return s.set("MachineDeployment/workers", `{"spec": {"template": {"spec": {"version": "v2"}}}}`)
}

func (s *script) upgrade() {
	s.set("SomeControlPlane/cp", `{"spec": {"version": "v2"}}`)
}

func (s *script) force(node string) *script {
	return s.set("NodeMaintenance/work", `{"spec": {"stage": "Drain", "nodeNames": [%q], "drain": {"timeout": "30s", "onTimeout": "Force"}}}`, node)
}

func (s *script) cordon(node string, on bool) *script {
	return s.set("Node/"+node, `{"spec": {"unschedulable": %t}}`, on)
}

// freeze begins one of an hour.
func (s *script) freeze() *script {
	return s.set("MaintenancePolicy/rules", `{"spec": {"freezes": [{"from": %q, "until": %q}]}}`, s.now.Format(time.RFC3339), s.now.Add(time.Hour).Format(time.RFC3339))
}

func (s *script) override(ref string, d time.Duration) *script {
	return s.annotate(ref, "drydock.dev/skip-hold-until", s.now.Add(d).Format(time.RFC3339))
}

// maintain begins the maintenance work, and gives a node its turn.
func (s *script) maintain(node string) *script {
	return s.set("NodeMaintenance/work", `{"spec": {"stage": "Drain", "nodeNames": [%q]}}`, node).
		condition("NodeMaintenance/work", "Drained", "False").drain(node).condition("NodeDrain/"+node, "Drained", "False").
		annotate("Machine/"+node, skipRemediation, "drydock")
}

// finish ends the drain of node a: its pod goes, and its NodeDrain says so.
func (s *script) finish() *script {
	return s.remove("Pod/a").condition("NodeDrain/a", "Drained", "True")
}

// land puts a new pod of web on node a, and names it like the node.
func (s *script) land() *script {
	return s.set("Pod/a", `{"metadata": {"labels": {"app": "web"}}, "spec": {"nodeName": "a"}}`).condition("Pod/a", "Ready", "True")
}

// checked gives the cluster a check on its lamp, which is lit, and a soak.
func (s *script) checked(soak string) *script {
	return s.lamp(true).set("MaintenancePolicy/rules", `{"spec": {"soak": %q, "checks": [{"objects": {"name": %q, "expression": %q}}]}}`,
		soak, check.Lamp, check.LampExpression).wait(time.Hour)
}

func (s *script) lamp(lit bool) *script {
	return s.set("ConfigMap/"+check.Lamp, `{"data": {%q: "%t"}}`, check.LampKey, lit)
}

// showFailure has a ClusterMaintenance show a check that fails.
func (s *script) showFailure(cluster string) *script {
	return s.set("ClusterMaintenance/"+cluster, `{"status": {"checks": [{"result": "Failed"}]}}`)
}

// join adds the worker d to a MachineSet. It has a Node, and is not Available yet.
func (s *script) join(set string) *script {
	const name = "d"
	return s.condition("Node/"+name, "Ready", "True").set("Machine/"+name, `{"metadata": {"creationTimestamp": %q, "annotations": {%q: "drydock", %q: "drydock"},
		"labels": {"cluster.x-k8s.io/deployment-name": "workers", "cluster.x-k8s.io/set-name": %q}}, "status": {"nodeRef": {"name": %q}}}`,
		s.now.Format(time.RFC3339), preDrain, preTerminate, set, name)
}

// available makes the worker that has joined Available.
func (s *script) available() *script {
	return s.condition("Machine/d", "Available", "True")
}
