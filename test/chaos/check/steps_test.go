package check_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/test/chaos/check"
)

// only leaves out what the other rules say.
func only(rule check.Rule, maxDraining int) func(*script) ([]check.Violation, error) {
	return func(s *script) (kept []check.Violation, err error) {
		violations, err := under(maxDraining, 9)(s)
		for _, v := range violations {
			if v.Rule == rule {
				kept = append(kept, v)
			}
		}
		return kept, err
	}
}

func TestSteps(t *testing.T) {
	const (
		soak    = 20 * time.Second
		stale   = "node b began a step, and the checks had not passed for 20s since that of [a] ended"
		running = "node b began a step before that of [a] had ended"
	)
	began := func(s *script) *script { return s.checked("20s").maintain("a") }
	ended := func(s *script) *script { return began(s).wait(time.Minute).finish() }
	rolled := func(s *script) *script {
		return s.checked("20s").roll().set("MachineSet/new", `{"metadata": {"labels": {"cluster.x-k8s.io/deployment-name": "workers"}}, "spec": {"template": {"spec": {"version": "v2"}}}}`).
			settle().drainMachine("a").settle().finish().join("new")
	}
	replaced := func(s *script) *script {
		return ended(s.replace("After")).retire("a", false).remove("Machine/a").join("old").wait(time.Minute).available()
	}
	failing := func(s *script) *script { return s.checked("20s").roll().lamp(false).wait(time.Minute) }
	recreate := func(s *script, leader string) *script {
		return s.remove("ClusterMaintenance/prod").set("ClusterMaintenance/prod", `{"status": {"observedBy": %q}}`, leader)
	}
	expect(t, check.Steps, only(check.Steps, 2), []tale{
		{"without checks", func(s *script) { s.maintain("a").wait(time.Minute).drain("b") }, ""},
		{"a first step needs no soak", func(s *script) { s.checked("20s").lamp(false).wait(time.Minute).lamp(true).maintain("a") }, ""},
		{"a first step while a check fails", func(s *script) { failing(s).maintain("a") }, "began the first step while a check failed"},
		{"after the soak", func(s *script) { ended(s).wait(soak).drain("b") }, ""},
		{"during the soak", func(s *script) { ended(s).wait(soak / 2).drain("b") }, stale},
		{"on a result from during the step", func(s *script) { began(s).wait(time.Minute).lamp(false).finish().wait(soak).drain("b") }, stale},
		{"on one from during the soak", func(s *script) { ended(s).wait(soak / 2).lamp(false).wait(soak / 2).drain("b") }, stale},
		{"as a check begins to fail", func(s *script) { ended(s).wait(soak).lamp(false).showFailure("prod").drain("b") }, ""},
		{"well after it was shown to fail", func(s *script) { ended(s).wait(soak).lamp(false).showFailure("prod").settle().drain("b") }, stale},
		{"long after it began to fail unseen", func(s *script) { ended(s).wait(soak).lamp(false).wait(time.Minute).drain("b") }, stale},
		{"after a flap that nobody saw", func(s *script) { ended(s).wait(soak / 2).lamp(false).lamp(true).wait(soak / 2).drain("b") }, ""},
		{"after a flap that was shown", func(s *script) {
			ended(s).wait(soak / 2).lamp(false).showFailure("prod").lamp(true).wait(soak / 2).drain("b")
		}, stale},
		{"a soak after that flap", func(s *script) { ended(s).lamp(false).showFailure("prod").lamp(true).wait(soak).drain("b") }, ""},
		{"two nodes together", func(s *script) { began(s).wait(4 * time.Second).drain("b") }, ""},
		{"one that is too late to join", func(s *script) { began(s).wait(11 * time.Second).drain("b") }, running},
		{"one that joins as the first is drained", func(s *script) { began(s).finish().drain("b") }, ""},
		{"one that joins well after that", func(s *script) { began(s).finish().settle().drain("b") }, stale},
		{"one that joins in spite of a failure", func(s *script) { began(s).lamp(false).showFailure("prod").settle().drain("b") }, "joined the step of [a]"},
		{"a NodeDrain that is put back", func(s *script) { began(s).remove("NodeDrain/a").wait(11 * time.Second).drain("a") }, ""},
		{"before the new Machine is Available", func(s *script) { rolled(s).wait(time.Minute).drainMachine("b") }, running},
		{"just after it is", func(s *script) { rolled(s).wait(time.Minute).available().drainMachine("b") }, stale},
		{"a soak after it is", func(s *script) { rolled(s).available().wait(soak).drainMachine("b") }, ""},
		{"under After, on a soak that ran before the new Machine came", func(s *script) { replaced(s).drain("b") }, stale},
		{"under After, a soak after it came", func(s *script) { replaced(s).wait(soak).drain("b") }, ""},
		{"a rollout while a check fails", func(s *script) { failing(s).drainMachine("a") }, "while a check failed"},
		{"a repair", func(s *script) { failing(s).condition("Node/a", "Ready", "False").drainMachine("a") }, ""},
		{"a scale-down", func(s *script) { s.checked("20s").lamp(false).wait(time.Minute).drainMachine("a") }, ""},
		{"an overridden Cluster", func(s *script) { failing(s).override("Cluster/prod", time.Hour).drainMachine("a") }, ""},
		{"an overridden maintenance", func(s *script) { failing(s).override("NodeMaintenance/work", time.Hour).maintain("a") }, ""},
		{"a control plane's upgrade", func(s *script) { failing(s).drainMachine("x").upgrade() }, ""},
		{"the way back", func(s *script) {
			rolled(s).lamp(false).set("MachineDeployment/workers", `{"spec": {"template": {"spec": {"version": "v3"}}}}`).wait(time.Minute).drainMachine("d")
		}, ""},
		{"a healthy Machine on the way back", func(s *script) {
			rolled(s).available().lamp(false).set("MachineDeployment/workers", `{"spec": {"template": {"spec": {"version": "v3"}}}}`).wait(time.Minute).drainMachine("b")
		}, stale},
		{"after the ClusterMaintenance was deleted", func(s *script) { recreate(ended(s), "one").drain("b") }, stale},
		{"after it was deleted with no leader", func(s *script) { recreate(ended(s), "two").drain("b") }, ""},
	})
	expect(t, check.Steps, only(check.Steps, 1), []tale{
		{"one that takes the slot of a quick drain", func(s *script) { began(s).finish().drain("b") }, stale},
	})
}

func TestStepsAreCounted(t *testing.T) {
	s := newScript().checked("2s").maintain("a").lamp(false).finish().wait(time.Minute).lamp(true).settle().drain("b")
	NewWithT(t).Expect(check.Judge(s.events, s.now, check.Limits{MaxDraining: 1})).To(And(HaveField("Tally.Steps", 1), HaveField("Tally.FailedSteps", 1)))
}

func TestFutileChecks(t *testing.T) {
	const over = "that is over"
	queue := func(s *script, node, reason string) *script {
		return s.set("NodeMaintenance/work", `{"spec": {"stage": "Drain"}}`).grant(node, "Wait", "NodeMaintenance", "work").
			set("NodeDrain/"+node, `{"status": {"waitingFor": {"reason": %q}}}`, reason)
	}
	expect(t, check.Waits, waits, []tale{
		{"a check that fails", func(s *script) { holdMachine(s.checked("1s").lamp(false), "a", "CheckFailed").wait(long) }, ""},
		{"a check that passes", func(s *script) { holdMachine(s.checked("1s"), "a", "CheckFailed").wait(long) }, over},
		{"a node behind a check that passes", func(s *script) { queue(s.checked("1s"), "a", "CheckFailed").wait(long) }, over},
		{"a check whose truth is not known", func(s *script) {
			queue(s.set("MaintenancePolicy/rules", `{"spec": {"checks": [{"workloads": {}}]}}`), "a", "CheckFailed").wait(long)
		}, ""},
		{"a soak", func(s *script) { queue(s.checked("1h"), "a", "Soaking").wait(long) }, ""},
		{"no soak", func(s *script) { queue(s, "a", "Soaking").wait(long) }, over},
		{"a step that drains", func(s *script) { queue(s.maintain("a"), "b", "StepRunning").wait(long) }, ""},
		{"a step that waits for a Machine", func(s *script) { queue(s.join("old"), "b", "StepRunning").wait(long) }, ""},
		{"a step that has ended", func(s *script) { queue(s.maintain("a").finish(), "b", "StepRunning").wait(long) }, over},
		{"a wave", func(s *script) { holdMachine(s, "a", "WaitingForWave").wait(long) }, ""},
		{"a slot behind a node that only soaks", func(s *script) {
			queue(queue(s.checked("1h"), "a", "Soaking"), "b", "MaxDraining").wait(long)
		}, "no node will make room"},
	})
}
