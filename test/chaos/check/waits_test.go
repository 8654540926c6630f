package check_test

import (
	"slices"
	"testing"
	"time"

	"github.com/capi-drydock/drydock/test/chaos/check"
)

const long = 61 * time.Second

// waits leaves out whether a wait says why, which is another rule.
func waits(s *script) ([]check.Violation, error) {
	violations, err := under(9, 9)(s)
	return slices.DeleteFunc(violations, func(v check.Violation) bool { return v.Rule == check.Explanations }), err
}

func holdMachine(s *script, machine, reason string) *script {
	return s.startDeleting("Machine/"+machine).
		set("Machine/"+machine, `{"status": {"conditions": [{"type": "drydock.dev/RolloutHeld", "status": "True", "reason": %q}]}}`, reason)
}

func TestFutileGrants(t *testing.T) {
	const gaveUp = "node a stays out for NodeMaintenance work, which has given up"
	giveUp := func(s *script) *script {
		return s.maintain("a").set("NodeMaintenance/work", `{"spec": {"drain": {"timeout": "10m", "onTimeout": "GiveUp"}}}`)
	}
	blocker := func(s *script, cause string) *script {
		return s.maintain("a").set("NodeDrain/a", `{"status": {"blockers": [{"pod": "/a", "cause": %q}]}}`, cause)
	}
	expect(t, check.Waits, waits, []tale{
		{"a maintenance that takes its time", func(s *script) { s.maintain("a").wait(time.Hour) }, ""},
		{"one that has ended", func(s *script) { s.maintain("a").remove("NodeMaintenance/work").wait(long) }, "which has ended"},
		{"one that has just ended", func(s *script) { s.maintain("a").wait(long).remove("NodeMaintenance/work").settle() }, ""},
		{"a Machine that is gone", func(s *script) { s.drainMachine("a").remove("Machine/a").wait(long) }, "which is gone"},
		{"before GiveUp", func(s *script) { giveUp(s).wait(10 * time.Minute) }, ""},
		{"after GiveUp", func(s *script) { giveUp(s).wait(10*time.Minute + long) }, gaveUp},
		{"given back after GiveUp", func(s *script) { giveUp(s).wait(10 * time.Minute).remove("NodeDrain/a").wait(long) }, ""},
		{"drained before GiveUp", func(s *script) { giveUp(s).finish().wait(time.Hour) }, ""},
		{"a new pod within its own timeout", func(s *script) { giveUp(s).finish().wait(time.Hour).land().wait(10 * time.Minute) }, ""},
		{"a new pod past it", func(s *script) { giveUp(s).finish().wait(time.Hour).land().wait(10*time.Minute + long) }, gaveUp},
		{"a blocker", func(s *script) { blocker(s, "BudgetExhausted").wait(long) }, ""},
		{"a blocker that has left", func(s *script) { blocker(s, "BudgetExhausted").remove("Pod/a").wait(long) }, "waits for pod /a, which has left"},
		{"the volume of a pod that has left", func(s *script) { blocker(s, "VolumeAttached").remove("Pod/a").wait(long) }, ""},
	})
}

func TestFutileHooks(t *testing.T) {
	expect(t, check.Waits, waits, []tale{
		{"a maintenance", func(s *script) { holdMachine(s.maintain("b"), "a", "Maintenance").wait(long) }, ""},
		{"a maintenance that is over", func(s *script) { holdMachine(s.hold(), "a", "Maintenance").wait(long) }, "a hold (Maintenance) that is over"},
		{"a freeze", func(s *script) { holdMachine(s.freeze(), "a", "Freeze").wait(long) }, ""},
		{"a freeze that is over", func(s *script) { holdMachine(s, "a", "Freeze").wait(long) }, "a hold (Freeze) that is over"},
		{"a manual hold", func(s *script) { holdMachine(s.hold(), "a", "Manual").wait(long) }, ""},
		{"a manual hold that is over", func(s *script) { holdMachine(s, "a", "Manual").wait(long) }, "a hold (Manual) that is over"},
		{"a Node that is gone", func(s *script) { s.startDeleting("Machine/a").remove("Node/a").wait(long) }, "has no Node"},
		{"a Node that is gone in a maintenance", func(s *script) { holdMachine(s.maintain("a"), "a", "Maintenance").remove("Node/a").wait(long) }, ""},
	})
}

func TestFutileQueues(t *testing.T) {
	const nobody = "no node will make room"
	queue := func(s *script, node, reason string) *script {
		return s.set("NodeMaintenance/work", `{"spec": {"stage": "Drain"}}`).grant(node, "Wait", "NodeMaintenance", "work").
			set("NodeDrain/"+node, `{"status": {"waitingFor": {"reason": %q}}}`, reason)
	}
	member := func(s *script) *script {
		return s.set("Machine/x", `{"metadata": {"labels": {"cluster.x-k8s.io/control-plane": ""}}}`)
	}
	expect(t, check.Waits, waits, []tale{
		{"behind a drain", func(s *script) { queue(s.maintain("a"), "b", "MaxDraining").wait(long) }, ""},
		{"behind a drain that has finished", func(s *script) { queue(s.maintain("a").finish(), "b", "MaxDraining").wait(long) }, nobody},
		{"behind a node that waits for another budget", func(s *script) {
			queue(queue(s.cordon("c", true), "a", "MaxUnavailable"), "b", "MaxDraining").wait(long)
		}, ""},
		{"behind a drained node", func(s *script) { queue(s.maintain("a").finish(), "b", "MaxUnavailable").wait(long) }, ""},
		{"behind an unready node", func(s *script) { queue(s.condition("Node/a", "Ready", "False"), "b", "MaxUnavailable").wait(long) }, ""},
		{"behind a missing node", func(s *script) { queue(s.remove("Node/a"), "b", "MaxUnavailable").wait(long) }, ""},
		{"behind nothing", func(s *script) { queue(s, "b", "MaxUnavailable").wait(long) }, nobody},
		{"behind a Machine that waits for this maintenance", func(s *script) { queue(holdMachine(s, "a", "Maintenance"), "b", "MaxUnavailable").wait(long) }, nobody},
		{"behind another member", func(s *script) { queue(s.maintain("x"), "y", "ControlPlane").wait(long) }, ""},
		{"behind a missing member", func(s *script) {
			queue(s.set("SomeControlPlane/cp", `{"spec": {"replicas": 3}}`), "y", "ControlPlane").wait(long)
		}, ""},
		{"behind a member that waits for this maintenance", func(s *script) { queue(holdMachine(s, "x", "Maintenance"), "y", "ControlPlane").wait(long) }, nobody},
		{"behind a control plane that rolls", func(s *script) { queue(member(s).startDeleting("Machine/x"), "b", "UpgradeRunning").wait(long) }, ""},
		{"behind one that waits for a maintenance", func(s *script) { queue(holdMachine(member(s), "x", "Maintenance"), "b", "UpgradeRunning").wait(long) }, nobody},
	})
}
