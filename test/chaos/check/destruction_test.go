package check_test

import (
	"testing"
	"time"

	"github.com/capi-drydock/drydock/test/chaos/check"
)

func TestMachinesUnderMaintenance(t *testing.T) {
	const letGo = "Machine a was let go while its node a was out for NodeMaintenance work"
	off := func(s *script) *script {
		return s.maintain("a").finish().condition("Node/a", "Ready", "Unknown").settle().startDeleting("Machine/a")
	}
	release := func(s *script) { s.unannotate("Machine/a", preDrain).unannotate("Machine/a", preTerminate) }
	othersHave := func(s *script, reason string) *script {
		return s.set("Node/a", `{"status": {"conditions": [{"type": "MaintenanceInProgress", "status": "True", "reason": %q}]}}`, reason).
			settle().startDeleting("Machine/a")
	}
	expect(t, check.Destruction, under(9, 9), []tale{
		{"one that waits", func(s *script) { off(s).settle() }, ""},
		{"one that is switched off", func(s *script) { release(off(s)) }, letGo},
		{"one that is Ready, and only cordoned", func(s *script) {
			release(s.maintain("a").grant("a", "Cordon", "NodeMaintenance", "work").settle().startDeleting("Machine/a"))
		}, letGo},
		{"one that loses only its last hook", func(s *script) { off(s).unannotate("Machine/a", preTerminate) }, letGo},
		{"one whose Node and NodeDrain are gone", func(s *script) { release(off(s).remove("Node/a").remove("NodeDrain/a").settle()) }, letGo},
		{"one that is granted a drain of its own first", func(s *script) { release(off(s).drainMachine("a").settle()) }, letGo},
		{"under the Cluster's override", func(s *script) { release(off(s).override("Cluster/prod", time.Hour)) }, letGo},
		{"under its own override", func(s *script) { release(off(s).override("Machine/a", time.Hour)) }, ""},
		{"under an override that has run out", func(s *script) { release(off(s).override("Machine/a", -time.Hour)) }, letGo},
		{"with its Cluster", func(s *script) {
			release(off(s).set("Machine/a", `{"spec": {"clusterName": "prod"}}`).startDeleting("Cluster/prod"))
		}, ""},
		{"after the maintenance", func(s *script) { release(off(s).set("NodeMaintenance/work", `{"spec": {"stage": "Complete"}}`)) }, ""},
		{"after it was handed back", func(s *script) {
			release(off(s).annotate("NodeDrain/a", "drydock.dev/done", "other, work").remove("NodeDrain/a").settle())
		}, ""},
		{"after another maintenance handed it back", func(s *script) { release(off(s).annotate("NodeDrain/a", "drydock.dev/done", "other")) }, letGo},
		{"after the maintenance gave up", func(s *script) {
			release(off(s).set("NodeMaintenance/work", `{"spec": {"drain": {"onTimeout": "GiveUp"}}}`).remove("NodeDrain/a"))
		}, ""},
		{"before its turn", func(s *script) {
			release(s.maintain("a").grant("a", "Wait", "NodeMaintenance", "work").settle().startDeleting("Machine/a"))
		}, ""},
		{"as its turn comes", func(s *script) { release(s.maintain("a").startDeleting("Machine/a")) }, ""},
		{"one whose own drain came first", func(s *script) { release(s.drainMachine("a").maintain("a").settle()) }, ""},
		{"under another tool's maintenance", func(s *script) { release(othersHave(s, "Reboot")) }, "out for another tool's maintenance"},
		{"under drydock's own Node condition", func(s *script) { release(othersHave(s, "DrydockMaintenance")) }, ""},
	})
}

func TestStaleForce(t *testing.T) {
	const finished, namesake = "the timeout of a drain that had finished", "meant for another pod"
	// After the first pod of node a has gone, the budget has no room.
	again := func(s *script) *script { return s.settle().condition("Pod/b", "Ready", "False").land() }
	name := func(s *script, suffix string) *script {
		return s.annotate("NodeDrain/a", "drydock.dev/force-pods", "/c,/a"+suffix)
	}
	uid := func(s *script) string { return "@" + string(s.objects["Pod/a"].GetUID()) }
	longDrained := func(s *script) *script { return again(s.maintain("a").force("a").finish().wait(time.Minute)) }
	forced := func(s *script) *script { return again(name(s.maintain("a"), "").remove("Pod/a")) }
	expect(t, check.Destruction, under(9, 9), []tale{
		{"a pod that lands on a drained node", func(s *script) { longDrained(s).remove("Pod/a") }, finished},
		{"before its own timeout", func(s *script) { longDrained(s).wait(25 * time.Second).remove("Pod/a") }, finished},
		{"after its own timeout", func(s *script) { longDrained(s).wait(30 * time.Second).remove("Pod/a") }, ""},
		{"a pod that lands in the middle of a drain", func(s *script) {
			again(s.maintain("a").force("a").wait(30 * time.Second).remove("Pod/a")).remove("Pod/a")
		}, ""},
		{"a pod that is named", func(s *script) { name(longDrained(s), "").remove("Pod/a") }, ""},
		{"a pod that is named with its UID", func(s *script) { name(longDrained(s), uid(s)).remove("Pod/a") }, ""},
		{"a name that drydock pins", func(s *script) { name(name(longDrained(s), "").settle(), uid(s)).settle().remove("Pod/a") }, ""},
		{"a namesake", func(s *script) { forced(s).remove("Pod/a") }, namesake},
		{"a namesake to which drydock pins the old name", func(s *script) { name(forced(s), uid(s)).remove("Pod/a") }, namesake},
		{"a namesake that is named anew", func(s *script) {
			name(forced(s).unannotate("NodeDrain/a", "drydock.dev/force-pods"), "").remove("Pod/a")
		}, ""},
	})
}

func TestLookAlikeRepair(t *testing.T) {
	frozen := func(s *script) *script { return s.roll().freeze().settle() }
	expect(t, check.Destruction, under(9, 9), []tale{
		{"for a sibling that is to be replaced", func(s *script) { frozen(s).condition("Machine/b", "OwnerRemediated", "False").drainMachine("a") }, ""},
		{"for one that only fails its check", func(s *script) {
			frozen(s).condition("Machine/b", "HealthCheckSucceeded", "False").drainMachine("a")
		}, "Machine a was let go while the cluster was held, for a failed one that nobody will repair"},
	})
}

func TestDrainedNodes(t *testing.T) {
	const attached = "volume disk of a pod that had left was attached"
	mount := func(s *script, pod string) *script {
		return s.set("Pod/"+pod, `{"spec": {"nodeName": "a", "volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}}`)
	}
	withVolume := func(s *script) *script {
		s.set("PersistentVolumeClaim/data", `{"spec": {"volumeName": "disk"}}`)
		s.set("VolumeAttachment/disk", `{"spec": {"nodeName": "a", "source": {"persistentVolumeName": "disk"}}, "status": {"attached": true}}`)
		return mount(s, "a").settle()
	}
	sayDrained := func(s *script) *script { return s.condition("NodeDrain/a", "Drained", "True") }
	expect(t, check.Destruction, under(9, 9), []tale{
		{"an empty node", func(s *script) { s.maintain("a").finish() }, ""},
		{"a pod is left", func(s *script) { sayDrained(s.maintain("a")) }, "while pod a was on it"},
		{"its end is seen a little late", func(s *script) { sayDrained(s.maintain("a")).wait(check.Skew / 2).remove("Pod/a") }, ""},
		{"a pod has just landed", func(s *script) { sayDrained(s.maintain("a").remove("Pod/a").land()) }, ""},
		{"a volume is attached", func(s *script) { withVolume(s).maintain("a").finish() }, attached},
		{"it has been detached", func(s *script) { withVolume(s).maintain("a").remove("VolumeAttachment/disk").finish() }, ""},
		{"a pod that stays has it too", func(s *script) {
			s.set("Pod/agent", `{"metadata": {"ownerReferences": [{"kind": "DaemonSet", "controller": true}]}}`)
			mount(withVolume(s), "agent").maintain("a").finish()
		}, ""},
		{"the node is unreachable", func(s *script) { withVolume(s).condition("Node/a", "Ready", "Unknown").maintain("a").finish() }, ""},
		{"a Machine's own drain", func(s *script) { withVolume(s).drainMachine("a").finish() }, ""},
		{"no shield", func(s *script) { s.drain("a").finish() }, "nothing kept a MachineHealthCheck"},
	})
}
