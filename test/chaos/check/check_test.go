package check_test

import (
	"go/build"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/test/chaos/check"
)

// tale is a recording, and part of the one violation in it, or "" for none.
type tale struct {
	name string
	tell func(*script)
	want string
}

func expect(t *testing.T, rule check.Rule, judge func(*script) ([]check.Violation, error), tales []tale) {
	t.Helper()
	for _, tale := range tales {
		t.Run(tale.name, func(t *testing.T) {
			g, s := NewWithT(t), newScript()
			tale.tell(s)
			if tale.want == "" {
				g.Expect(judge(s)).To(BeEmpty())
			} else {
				g.Expect(judge(s)).To(ConsistOf(And(HaveField("Rule", rule), HaveField("What", ContainSubstring(tale.want)))))
			}
		})
	}
}

func under(maxDraining, maxUnavailable int) func(*script) ([]check.Violation, error) {
	return func(s *script) ([]check.Violation, error) {
		verdict, err := check.Judge(s.events, s.now, check.Limits{MaxDraining: maxDraining, MaxUnavailable: maxUnavailable, Patience: time.Minute})
		return verdict.Violations, err
	}
}

func TestDisruption(t *testing.T) {
	const past = "left PodDisruptionBudget web with 1 healthy"
	oneDown := func(s *script) *script { return s.condition("Pod/b", "Ready", "False") }
	expect(t, check.Disruption, under(9, 9), []tale{
		{"one eviction", func(s *script) { s.drain("a").evict("a") }, ""},
		{"two evictions", func(s *script) { s.drain("a").drain("b").evict("a").evict("b") }, past},
		{"two deletions", func(s *script) { s.startDeleting("Pod/a").remove("Pod/b") }, past},
		{"a Node that goes with its pod", func(s *script) { oneDown(s).remove("Node/a") }, past},
		{"an unready pod", func(s *script) { oneDown(s).condition("Pod/a", "Ready", "False").remove("Pod/a") }, ""},
		{"an eviction just after a failure", func(s *script) { oneDown(s).drain("a").evict("a") }, ""},
		{"an eviction well after a failure", func(s *script) { oneDown(s).settle().drain("a").evict("a") }, past},
		{"a deletion just after a failure", func(s *script) { oneDown(s).startDeleting("Pod/a") }, past},
		{"force after its timeout", func(s *script) { oneDown(s).force("a").wait(30 * time.Second).remove("Pod/a") }, ""},
		{"force before its timeout", func(s *script) { oneDown(s).force("a").wait(25 * time.Second).remove("Pod/a") }, past},
		{"force on another node", func(s *script) { oneDown(s).force("c").wait(30 * time.Second).remove("Pod/a") }, past},
		{"a recovery that is seen after the removal that it allowed", func(s *script) {
			oneDown(s).settle().condition("Pod/b", "Ready", "True").remove("Pod/a")
			s.events[len(s.events)-2].At = s.now.Add(time.Minute)
		}, ""},
	})
}

func TestMaxDraining(t *testing.T) {
	const past = "beside [a], past maxDraining 1"
	expect(t, check.Budgets, under(1, 9), []tale{
		{"two at once", func(s *script) { s.drain("a").drain("b") }, past},
		{"one after the other", func(s *script) { s.drain("a").evict("a").remove("Pod/a").drain("b") }, ""},
		{"while a pod is still stopping", func(s *script) { s.drain("a").evict("a").drain("b").settle().remove("Pod/a") }, past},
		{"the pod's end is seen a little late", func(s *script) { s.drain("a").evict("a").drain("b").wait(check.Skew / 2).remove("Pod/a") }, ""},
		{"a pod that a dead kubelet keeps", func(s *script) { s.drain("a").evict("a").condition("Node/a", "Ready", "Unknown").drain("b") }, ""},
		{"after a cancelled one", func(s *script) { s.drain("a").grant("a", "Wait", "Machine", "a").drain("b") }, ""},
		{"beside one whose NodeDrain was deleted", func(s *script) {
			s.drain("a").cordon("a", true).annotate("Node/a", "drydock.dev/marks", `{"action":"Drain"}`).remove("NodeDrain/a").drain("b")
		}, past},
		{"beside one that was given back under someone else's cordon", func(s *script) {
			s.drain("a").cordon("a", true).annotate("Node/a", "drydock.dev/marks", `{"shield":{}}`).remove("NodeDrain/a").drain("b")
		}, ""},
		{"a node that is gone", func(s *script) { s.drain("a").remove("Node/b").drain("b") }, ""},
		{"a healthy Machine", func(s *script) { s.drain("a").drainMachine("b") }, past},
		{"an unhealthy Machine", func(s *script) { s.drain("a").condition("Node/b", "Ready", "False").drainMachine("b") }, ""},
		{"an empty Machine", func(s *script) { s.drain("a").remove("Pod/b").drainMachine("b") }, ""},
		{"an unready node in a maintenance", func(s *script) { s.drain("a").condition("Node/b", "Ready", "False").drain("b") }, past},
		{"an eviction without a grant", func(s *script) { s.evict("a") }, "had not been granted"},
	})
	expect(t, check.Budgets, under(2, 9), []tale{
		{"a maintenance's own limit", func(s *script) {
			s.set("NodeMaintenance/work", `{"spec": {"maxDraining": 1}}`).drain("a").drain("b")
		}, "of NodeMaintenance work"},
	})
}

func TestMaxUnavailable(t *testing.T) {
	const past = "past maxUnavailable 1"
	expect(t, check.Budgets, under(9, 1), []tale{
		{"beside a drained node", func(s *script) { s.drain("a").remove("Pod/a").drain("b") }, past},
		{"beside an unready node", func(s *script) { s.condition("Node/a", "Ready", "False").settle().drain("b") }, past},
		{"a Machine beside one", func(s *script) {
			s.condition("Node/a", "Ready", "False").settle().roll().startDeleting("Machine/b").drainMachine("b")
		}, past},
		{"a Machine that keeps it from being replaced", func(s *script) {
			s.condition("Node/a", "Ready", "False").condition("Machine/a", "OwnerRemediated", "False").settle().roll().startDeleting("Machine/b").drainMachine("b")
		}, ""},
		{"a Machine beside one that nobody will replace", func(s *script) {
			s.condition("Node/a", "Ready", "False").condition("Machine/a", "HealthCheckSucceeded", "False").settle().roll().startDeleting("Machine/b").drainMachine("b")
		}, past},
		{"a control-plane Machine beside one", func(s *script) {
			s.set("Machine/x", `{"metadata": {"labels": {"cluster.x-k8s.io/control-plane": ""}}}`).set("Pod/x", `{"spec": {"nodeName": "x"}}`)
			s.condition("Node/a", "Ready", "False").settle().startDeleting("Machine/x").drainMachine("x")
		}, ""},
		{"a Machine whose upgrade keeps a later group short", func(s *script) {
			s.set("MachineDeployment/later", `{"spec": {"replicas": 1, "template": {"spec": {"version": "v1"}}}}`).roll().settle().drainMachine("b")
		}, ""},
		{"a Machine beside a short group that does not wait for it", func(s *script) {
			s.set("MachineDeployment/later", `{"spec": {"replicas": 1, "template": {"spec": {"version": "v2"}}}}`).roll().settle().drainMachine("b")
		}, past},
		{"beside a missing node", func(s *script) { s.remove("Node/a").settle().drain("b") }, past},
		{"beside a node that has just failed", func(s *script) { s.condition("Node/a", "Ready", "False").drain("b") }, ""},
		{"a failure during a drain", func(s *script) { s.drain("b").condition("Node/a", "Ready", "False").settle() }, ""},
		{"beside one that has left its MachineSet, which counts once", func(s *script) {
			s.set("Machine/a", `{"metadata": {"labels": null}}`).settle().drain("b")
		}, ""},
		{"a node that is unavailable already", func(s *script) { s.drain("a").condition("Node/b", "Ready", "False").settle().drain("b") }, ""},
	})
}

func TestControlPlane(t *testing.T) {
	expect(t, check.Budgets, under(9, 9), []tale{
		{"one node and a worker", func(s *script) { s.drain("x").drain("a") }, ""},
		{"two nodes", func(s *script) { s.grant("x", "Cordon", "NodeMaintenance", "work").drainMachine("y") }, "y was taken out beside x"},
		{"beside one that is still cordoned", func(s *script) { s.cordon("x", true).drain("y") }, "y was taken out beside x"},
		{"a repair", func(s *script) { s.drain("x").condition("Node/y", "Ready", "False").drainMachine("y") }, ""},
		{"a maintenance beside an unready node", func(s *script) { s.condition("Node/x", "Ready", "False").settle().drain("y") }, "x was not Ready"},
		{"a deletion beside an unready node", func(s *script) { s.condition("Node/x", "Ready", "False").settle().drainMachine("y") }, ""},
	})
}

func TestHolds(t *testing.T) {
	const letGo = "Machine a was let go"
	held := func(s *script) *script { return s.roll().hold().settle() }
	expect(t, check.Holds, under(9, 9), []tale{
		{"an upgrade under a hold", func(s *script) { s.hold().settle().upgrade() }, "the upgrade of cp to v2 began"},
		{"an upgrade under a maintenance", func(s *script) {
			s.set("NodeMaintenance/work", `{"spec": {"stage": "Cordon"}}`).settle().upgrade()
		}, "the upgrade of cp to v2 began"},
		{"an upgrade under a dry run", func(s *script) { s.set("NodeMaintenance/work", `{"spec": {"stage": "Idle"}}`).settle().upgrade() }, ""},
		{"an upgrade as the hold begins", func(s *script) { s.hold().upgrade() }, ""},
		{"an upgrade after the hold", func(s *script) { s.hold().settle().unannotate("Cluster/prod", "drydock.dev/hold").upgrade() }, ""},
		{"a Machine that waits", func(s *script) { held(s).startDeleting("Machine/a") }, ""},
		{"a Machine that is drained", func(s *script) { held(s).drainMachine("a") }, letGo},
		{"a Machine that loses its hook", func(s *script) { held(s).startDeleting("Machine/a").unannotate("Machine/a", preDrain) }, letGo},
		{"a drain that was running", func(s *script) { s.roll().drainMachine("a").hold().settle().unannotate("Machine/a", preDrain) }, ""},
		{"an up-to-date Machine", func(s *script) { s.hold().settle().drainMachine("a") }, ""},
		{"an unhealthy Machine", func(s *script) { held(s).condition("Node/a", "Ready", "False").drainMachine("a") }, ""},
		{"a failed sibling waits for it", func(s *script) { held(s).condition("Machine/b", "OwnerRemediated", "False").drainMachine("a") }, ""},
		{"a Machine in a freeze", func(s *script) { s.roll().freeze().settle().drainMachine("a") }, letGo},
		{"a Machine after a freeze", func(s *script) { s.roll().freeze().wait(time.Hour).drainMachine("a") }, ""},
		{"an overridden Cluster", func(s *script) { held(s).override("Cluster/prod", time.Hour).drainMachine("a") }, ""},
		{"an overridden Machine", func(s *script) { held(s).override("Machine/a", time.Hour).drainMachine("a") }, ""},
		{"an override that has run out", func(s *script) { held(s).override("Cluster/prod", -time.Hour).drainMachine("a") }, letGo},
	})
}

func TestExplanations(t *testing.T) {
	explained := func(s *script) *script {
		return s.startDeleting("Machine/a").condition("Machine/a", "drydock.dev/Drained", "False").wait(long)
	}
	expect(t, check.Explanations, under(9, 9), []tale{
		{"a short wait", func(s *script) { s.startDeleting("Machine/a").wait(59 * time.Second) }, ""},
		{"a silent Machine", func(s *script) { s.startDeleting("Machine/a").wait(long) }, "the deletion of Machine a"},
		{"a Machine that says why", func(s *script) { explained(s) }, ""},
		{"one that falls silent", func(s *script) { explained(s).set("Machine/a", `{"status": {"conditions": null}}`).settle() }, "the deletion of Machine a"},
		{"one that says why too late", func(s *script) { explained(s.startDeleting("Machine/a").wait(long)) }, "the deletion of Machine a"},
		{"one that is drained and keeps its hook", func(s *script) {
			explained(s).condition("Machine/a", "drydock.dev/Drained", "True").settle()
		}, "the deletion of Machine a"},
		{"a silent maintenance", func(s *script) { s.force("a").wait(long) }, "NodeMaintenance work"},
		{"a blocked maintenance", func(s *script) { s.force("a").condition("NodeMaintenance/work", "Blocked", "True").wait(long) }, ""},
		{"a silent NodeDrain", func(s *script) { s.maintain("a").set("NodeDrain/a", `{"status": null}`).wait(long) }, "NodeDrain a"},
		{"a finished NodeDrain", func(s *script) { s.maintain("a").finish().wait(long) }, ""},
		{"a silent upgrade", func(s *script) { s.set("Cluster/prod", `{"spec": {"topology": {"version": "v2"}}}`).wait(long) }, "the upgrade of Cluster prod"},
	})
}

func TestOthersMarks(t *testing.T) {
	expect(t, check.Leftovers, under(9, 9), []tale{
		{"our own cordon", func(s *script) { s.cordon("a", true).cordon("a", false) }, ""},
		{"another's cordon, on a node that then goes", func(s *script) {
			s.cordon("a", true).annotate("Node/a", "chaos.example/cordon", "").cordon("a", false).remove("Node/a")
		}, "lost someone else's cordon"},
		{"our own shield", func(s *script) {
			s.annotate("Machine/a", skipRemediation, "drydock").unannotate("Machine/a", skipRemediation)
		}, ""},
		{"another's shield", func(s *script) {
			s.annotate("Machine/a", skipRemediation, "").annotate("Machine/a", skipRemediation, "drydock")
		}, "Machine a lost"},
	})
}

func TestUnfinished(t *testing.T) {
	unmanage := func(s *script) *script {
		s.remove("MaintenancePolicy/rules").remove("ClusterMaintenance/prod").unannotate("Cluster/prod", "drydock.dev/managed")
		for _, name := range []string{"a", "b", "c", "x", "y"} {
			s.unannotate("Machine/"+name, preDrain).unannotate("Machine/"+name, preTerminate)
		}
		return s
	}
	expect(t, check.Leftovers, func(s *script) ([]check.Violation, error) { return check.Unfinished(s.events, s.now) }, []tale{
		{"at rest", func(s *script) { s.drain("a").cordon("a", true).cordon("a", false).remove("NodeDrain/a") }, ""},
		{"a NodeDrain", func(s *script) { s.drain("a") }, "NodeDrain a is still there"},
		{"a deletion", func(s *script) { s.startDeleting("Machine/a") }, "Machine a has not gone"},
		{"a finalizer", func(s *script) { s.set("NodeMaintenance/work", `{"metadata": {"finalizers": ["a"]}}`) }, "not been wound up"},
		{"no report", func(s *script) { s.remove("ClusterMaintenance/prod") }, "no ClusterMaintenance"},
		{"a cordon", func(s *script) { s.cordon("a", true) }, "still has a cordon"},
		{"another's cordon", func(s *script) { s.cordon("a", true).annotate("Node/a", "chaos.example/cordon", "") }, ""},
		{"the cordon of a Node that has outlived its Machine", func(s *script) { s.cordon("a", true).remove("Machine/a") }, ""},
		{"the shield of such a Node", func(s *script) { s.annotate("Node/a", shield, "true").remove("Machine/a") }, "autoscaler-shield"},
		{"a taint", func(s *script) { s.set("Node/a", `{"spec": {"taints": [{"key": "drydock.dev/outdated"}]}}`) }, "the taint"},
		{"a shield", func(s *script) { s.annotate("Node/a", shield, "true") }, "autoscaler-shield"},
		{"a value that was not put back", func(s *script) { s.annotate("Node/a", "chaos.example/disabled-autoscaler-shield", "") }, "lacks someone else's"},
		{"a pod's annotation", func(s *script) { s.annotate("Pod/a", "drydock.dev/anything", "") }, "pod a still has"},
		{"a true condition", func(s *script) { s.condition("Machine/a", "drydock.dev/UnderMaintenance", "True") }, "UnderMaintenance=True"},
		{"a missing hook", func(s *script) { s.unannotate("Machine/a", preDrain) }, "Machine a lacks"},
		{"an upgrade", func(s *script) { s.set("Cluster/prod", `{"spec": {"topology": {"version": "v2"}}}`) }, "has not begun"},
		{"an outdated Machine", func(s *script) { s.remove("Machine/b").remove("Machine/c").roll() }, "Machine a has not gone"},
		{"a node's condition", func(s *script) {
			s.set("Node/a", `{"status": {"conditions": [{"type": "Drained", "status": "True", "reason": "DrydockDrained"}]}}`)
		}, "the condition Drained"},
		{"a Machine's shield", func(s *script) { s.annotate("Machine/a", skipRemediation, "drydock") }, "still shielded"},
		{"no longer managed, with a report", func(s *script) { unmanage(s).set("ClusterMaintenance/prod", `{}`) }, "ClusterMaintenance prod is still there"},
		{"no longer managed", func(s *script) { unmanage(s) }, ""},
		{"no longer managed, with a hook", func(s *script) { unmanage(s).annotate("Machine/a", preDrain, "drydock") }, "Machine a still has"},
		{"no longer managed, with a condition", func(s *script) {
			unmanage(s).condition("Machine/a", "drydock.dev/UnderMaintenance", "False")
		}, "UnderMaintenance=False"},
	})
}

func TestSharesNoCodeWithDrydock(t *testing.T) {
	NewWithT(t).Expect(build.ImportDir(".", 0)).To(HaveField("Imports", HaveEach(Not(ContainSubstring("drydock")))))
}
