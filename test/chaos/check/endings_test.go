package check_test

import (
	"testing"
	"time"

	"github.com/capi-drydock/drydock/test/chaos/check"
)

func (s *script) ask(format string, args ...any) *script {
	return s.set("NodeMaintenance/work", `{"spec": {"stage": "Drain", `+format+`}}`, args...)
}

func (s *script) schedule(from, until time.Duration) *script {
	return s.ask(`"schedule": {"from": %q, "until": %q}`, s.now.Add(from).Format(time.RFC3339), s.now.Add(until).Format(time.RFC3339))
}

// replace begins a maintenance that replaces nodes, and queues node a.
func (s *script) replace(order string) *script {
	return s.ask(`"doneWhen": "Replaced", "replacement": %q`, order).queue("a")
}

func (s *script) queue(node string) *script { return s.grant(node, "Wait", "NodeMaintenance", "work") }

// retire deletes a Machine as drydock does.
func (s *script) retire(machine string, first bool) *script {
	intent := `{"maintenance": "work"}`
	if first {
		intent = `{"maintenance": "work", "first": true}`
	}
	return s.annotate("Machine/"+machine, "drydock.dev/replacement", intent).
		set("Machine/"+machine, `{"metadata": {"deletionTimestamp": %q}}`, s.now.Format(time.RFC3339))
}

func (s *script) endByItself() *script {
	return s.set("NodeMaintenance/work", `{"metadata": {"finalizers": ["a"]}, "status": {"endedAt": %q}}`, s.now.Format(time.RFC3339))
}

func TestGivingBack(t *testing.T) {
	const early, outside = "gave node a back before the work on it was done", "outside the schedule"
	drained := func(s *script) *script { return s.maintain("a").finish().settle() }
	rebooting := func(s *script) *script { return s.ask(`"doneWhen": "Rebooted"`) }
	boot := func(s *script) *script { return s.set("Node/a", `{"status": {"nodeInfo": {"bootID": "new"}}}`) }
	off := func(s *script) *script { return s.condition("Node/a", "Ready", "Unknown").settle() }
	giveBack := func(s *script) { s.remove("NodeDrain/a") }
	expect(t, check.Endings, only(check.Endings, 9), []tale{
		{"handed back", func(s *script) { giveBack(drained(s).annotate("NodeDrain/a", "drydock.dev/done", "work")) }, ""},
		{"not handed back", func(s *script) { giveBack(drained(s)) }, early},
		{"a NodeDrain that is deleted by hand", func(s *script) {
			giveBack(drained(s).cordon("a", true).annotate("Node/a", "drydock.dev/marks", `{"action":"Drain"}`))
		}, ""},
		{"at the maintenance's end", func(s *script) { giveBack(drained(s).remove("NodeMaintenance/work")) }, ""},
		{"after a reboot that nobody waits for", func(s *script) { giveBack(boot(drained(s))) }, early},
		{"after a reboot", func(s *script) { giveBack(boot(drained(rebooting(s)))) }, ""},
		{"without a reboot", func(s *script) { giveBack(drained(rebooting(s))) }, early},
		{"after a reboot before the drain", func(s *script) { giveBack(drained(boot(rebooting(s)))) }, early},
		{"after a reboot, and not Ready", func(s *script) { giveBack(boot(off(drained(rebooting(s))))) }, early},
		{"before until", func(s *script) { giveBack(drained(s.schedule(0, time.Minute))) }, early},
		{"at until", func(s *script) { giveBack(drained(s.schedule(0, time.Minute)).wait(time.Minute)) }, ""},
		{"at until, and switched off", func(s *script) { giveBack(off(drained(s.schedule(0, time.Minute))).wait(time.Minute)) }, early},
		{"taken before from", func(s *script) { s.schedule(time.Minute, time.Hour).maintain("a") }, outside},
		{"taken after until", func(s *script) { s.schedule(0, time.Minute).wait(time.Minute).settle().maintain("a") }, outside},
	})
}

func TestReplacements(t *testing.T) {
	const early = "before its new Machine was Available"
	first := func(s *script) *script { return s.replace("First").retire("a", true).join("old").settle() }
	after := func(s *script) *script { return s.replace("After").maintain("a").finish().settle() }
	release := func(s *script) { s.unannotate("Machine/a", preDrain) }
	expect(t, check.Endings, under(9, 9), []tale{
		{"First", func(s *script) { release(first(s).available().maintain("a").finish().settle()) }, ""},
		{"First, before the new Machine is Available", func(s *script) { first(s).maintain("a") }, early},
		{"First, before the deletion", func(s *script) { s.replace("First").maintain("a") }, early},
		{"First, after a cancel", func(s *script) { first(s).remove("NodeMaintenance/work").grant("a", "Drain", "Machine", "a") }, early},
		{"First, and the node fails", func(s *script) { first(s).condition("Node/a", "Ready", "False").grant("a", "Drain", "Machine", "a") }, ""},
		{"First, and another maintenance", func(s *script) { first(s).grant("a", "Drain", "NodeMaintenance", "other") }, ""},
		{"First, with no drain", func(s *script) { release(first(s).available()) }, "its node had not been drained"},
		{"After", func(s *script) { release(after(s).retire("a", false)) }, ""},
		{"After, of an outdated Machine in a hold", func(s *script) { release(after(s).roll().hold().settle().retire("a", false)) }, ""},
		{"After, before the drain", func(s *script) { s.replace("After").maintain("a").retire("a", false) }, "before its drain"},
		{"a replacement's replacement", func(s *script) {
			first(s).available().remove("Machine/a").queue("d").retire("d", true)
		}, "may be a replacement itself"},
		{"two at once", func(s *script) { first(s).queue("b").retire("b", true) }, "past its limit of 1"},
		{"two at once, as asked", func(s *script) { first(s.ask(`"maxDraining": 2`)).queue("b").retire("b", true) }, ""},
		{"a Machine that leaves its set and stays", func(s *script) {
			s.set("Machine/a", `{"metadata": {"labels": null, "annotations": {"drydock.dev/group": "{}"}}}`)
		}, "one too many"},
		{"a node that nobody has asked for", func(s *script) { s.replace("First").retire("b", true) }, "did not ask for that"},
		{"after a cancel", func(s *script) { s.replace("First").remove("NodeMaintenance/work").settle().retire("a", true) }, "did not ask for that"},
	})
}

func TestTheOtherRulesKnowTheEndings(t *testing.T) {
	says := func(s *script, reason string) *script {
		return s.set("Machine/a", `{"status": {"conditions": [{"type": "drydock.dev/Drained", "status": "False", "reason": %q}]}}`, reason)
	}
	deleted := func(s *script) *script { return s.replace("First").retire("a", true) }
	expect(t, check.Waits, waits, []tale{
		{"a replacement that is on its way", func(s *script) { says(deleted(s).join("old"), "WaitingForReplacement").wait(long) }, ""},
		{"one that nobody makes", func(s *script) { says(deleted(s), "WaitingForReplacement").wait(long) }, "none is on its way"},
		{"one that has come", func(s *script) {
			says(deleted(s).join("old").available(), "WaitingForReplacement").wait(long)
		}, "none is on its way"},
		{"a Machine that waits for its maintenance", func(s *script) { says(deleted(s), "Held").wait(long) }, ""},
		{"one that waits for a cancelled one", func(s *script) { says(deleted(s), "Held").remove("NodeMaintenance/work").wait(long) }, "which has ended"},
		{"a hold for a maintenance that has ended by itself", func(s *script) {
			holdMachine(s.schedule(0, time.Second).endByItself(), "a", "Maintenance").wait(long)
		}, "that is over"},
	})
	expect(t, check.Holds, only(check.Holds, 9), []tale{
		{"an upgrade before a schedule begins", func(s *script) { s.schedule(time.Hour, 2*time.Hour).settle().upgrade() }, ""},
		{"one after it has begun", func(s *script) { s.schedule(0, time.Hour).queue("a").settle().upgrade() }, "began while the cluster was held"},
		{"one that a replacement waits for", func(s *script) { s.replace("After").settle().upgrade() }, ""},
		{"one beside a replacement", func(s *script) { s.replace("After").maintain("a").settle().upgrade() }, "began while the cluster was held"},
		{"another Machine beside a replacement", func(s *script) { s.replace("After").maintain("a").roll().settle().drainMachine("b") }, "Machine b was let go"},
	})
	expect(t, check.Destruction, only(check.Destruction, 9), []tale{
		{"a Machine whose node waits for its reboot", func(s *script) {
			s.ask(`"doneWhen": "Rebooted"`).maintain("a").finish().settle().startDeleting("Machine/a").unannotate("Machine/a", preDrain)
		}, "was out for NodeMaintenance work"},
		{"a replaced Machine whose node another maintenance has", func(s *script) {
			deleted(s).set("NodeMaintenance/other", `{"spec": {"stage": "Drain"}}`).grant("a", "Drain", "NodeMaintenance", "other").settle().unannotate("Machine/a", preDrain)
		}, "was out for NodeMaintenance other"},
	})
	expect(t, check.Leftovers, func(s *script) ([]check.Violation, error) { return check.Unfinished(s.events, s.now) }, []tale{
		{"a maintenance that has ended by itself", func(s *script) { s.ask(`"doneWhen": "Rebooted"`).endByItself() }, ""},
		{"one that has not", func(s *script) { s.ask(`"doneWhen": "Rebooted"`) }, "not been wound up"},
	})
}
