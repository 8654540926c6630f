package lifecycle

import (
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/hold"
)

var (
	bothHooks       = Hooks{PreDrain: true, PreTerminate: true}
	lastHook        = Hooks{PreTerminate: true}
	freeze          = hold.Hold{Reason: "Freeze", ByRule: &v1alpha1.Wait{Reason: "Freeze"}}
	forMaintenance  = hold.Hold{Reason: "Maintenance", ForMaintenance: true}
	whileUnobserved = hold.Hold{Reason: "NotObserved"}
)

type edit func(*Machine)

func maintained(m *Machine) { m.Maintenances = []string{"NodeMaintenance rack"} }
func frozen(m *Machine)     { m.Hold = freeze }
func overridden(m *Machine) { m.Overridden = true }
func excluded(m *Machine)   { m.Excluded = true }
func started(m *Machine)    { m.DrainStartedAt = now.Add(-time.Minute) }
func timeout(m *Machine)    { m.DrainTimeout, m.UnobservedSince = time.Minute, now.Add(-time.Minute) }
func member(m *Machine) {
	m.Role, m.ControlPlane = ControlPlaneMember, ControlPlane{Members: 3, SameVersion: true, OthersHealthy: true, HasTurn: true}
}
func node(h Health) edit     { return func(m *Machine) { m.Node = h } }
func role(r Role) edit       { return func(m *Machine) { m.Role = r } }
func hooks(h Hooks) edit     { return func(m *Machine) { m.Hooks = h } }
func held(h hold.Hold) edit  { return func(m *Machine) { m.Hold = h } }
func edits(e ...edit) []edit { return e }
func drainedAt(hook v1alpha1.MachineHook) edit {
	return func(m *Machine) { started(m); m.DrainedAt = hook }
}

func TestGate(t *testing.T) {
	covered := map[Cause]bool{}
	for name, tc := range map[string]struct {
		edits []edit
		cause Cause
		// hooks are those that stay.
		hooks Hooks
	}{
		"a healthy worker of a rollout": {nil, NotDrained, bothHooks},
		"drained at pre-drain":          {edits(drainedAt("PreDrain")), NodeDrained, lastHook},
		"drained before pre-terminate":  {edits(drainedAt("PreDrain"), hooks(lastHook)), NodeDrained, lastHook},
		"drained at pre-terminate":      {edits(drainedAt("PreTerminate"), hooks(lastHook)), NodeDrained, Hooks{}},
		"drained, and out of sight":     {edits(drainedAt("PreTerminate"), hooks(lastHook), node(Unobserved)), NotDrained, lastHook},
		"past both hooks":               {edits(hooks(Hooks{})), HooksGone, Hooks{}},
		"without a node":                {edits(frozen, func(m *Machine) { m.NodeName = "" }), NoNode, Hooks{}},
		"its Node is gone":              {edits(frozen, node(Gone)), NodeGone, Hooks{}},
		"taken past pre-drain":          {edits(frozen, func(m *Machine) { m.AtPreTerminate = true }), SkippedByClusterAPI, Hooks{}},
		"paused":                        {edits(started, timeout, func(m *Machine) { m.Paused = true }), Paused, bothHooks},
		"another owner's hook":          {edits(excluded, func(m *Machine) { m.OtherHooks = []string{"theirs"} }), OtherHooks, bothHooks},
		"a hook that came later":        {edits(started, func(m *Machine) { m.OtherHooks = []string{"theirs"} }), NotDrained, bothHooks},
		"excluded":                      {edits(excluded), Excluded, Hooks{}},
		"an excluded member":            {edits(member, excluded), Excluded, Hooks{}},
		"one that is not next":          {edits(member, excluded, func(m *Machine) { m.ControlPlane.HasTurn = false }), ControlPlaneBusy, bothHooks},

		"timed out in its drain":        {edits(started, timeout), TimedOut, Hooks{}},
		"timed out unobserved":          {edits(timeout, node(Unobserved), held(whileUnobserved)), TimedOut, Hooks{}},
		"no timeout in the queue":       {edits(timeout), NotDrained, bothHooks},
		"no timeout in a hold, unseen":  {edits(timeout, node(Unobserved), frozen), ClusterHeld, bothHooks},
		"under maintenance":             {edits(maintained), UnderMaintenance, bothHooks},
		"and switched off":              {edits(maintained, node(NotReady), func(m *Machine) { m.Failed = true }), UnderMaintenance, bothHooks},
		"and its Node deleted":          {edits(maintained, node(Gone)), UnderMaintenance, bothHooks},
		"and timed out":                 {edits(maintained, started, timeout), UnderMaintenance, bothHooks},
		"and excluded":                  {edits(maintained, excluded), UnderMaintenance, bothHooks},
		"and scaled down":               {edits(maintained, func(m *Machine) { m.Rollout = false }), UnderMaintenance, bothHooks},
		"and at its last hook":          {edits(maintained, drainedAt("PreTerminate"), hooks(lastHook)), UnderMaintenance, lastHook},
		"and in the control plane":      {edits(maintained, member), UnderMaintenance, bothHooks},
		"and overridden":                {edits(maintained, overridden), NotDrained, bothHooks},
		"and its Cluster deleted":       {edits(maintained, func(m *Machine) { m.Managed = false }), Unmanaged, Hooks{}},
		"and its infrastructure gone":   {edits(maintained, func(m *Machine) { m.InfrastructureGone = true }), InfrastructureGone, Hooks{}},
		"a worker in a freeze":          {edits(frozen, excluded), ClusterHeld, bothHooks},
		"beside another's maintenance":  {edits(held(forMaintenance), role(FixedWorker)), ClusterHeld, bothHooks},
		"overridden in a freeze":        {edits(frozen, overridden), NotDrained, bothHooks},
		"unready in a freeze":           {edits(frozen, node(NotReady)), NotDrained, bothHooks},
		"draining before the freeze":    {edits(frozen, started), NotDrained, bothHooks},
		"scaled down in a freeze":       {edits(frozen, func(m *Machine) { m.Rollout = false }), NotDrained, bothHooks},
		"in a repair's way in a freeze": {edits(frozen, func(m *Machine) { m.BlocksRepair = true }), NotDrained, bothHooks},
		"in a pool in a freeze":         {edits(frozen, role(PoolMember)), NotDrained, bothHooks},

		"before its replacement":                    {edits(awaiting), BeingReplaced, bothHooks},
		"before its replacement, overridden":        {edits(awaiting, func(m *Machine) { m.Overridden = true }), NotDrained, bothHooks},
		"before its replacement, and down":          {edits(awaiting, func(m *Machine) { m.Node = NotReady }), NotDrained, bothHooks},
		"before a replacement that cannot come":     {edits(awaiting, role(FixedWorker)), NotDrained, bothHooks},
		"before its replacement, under maintenance": {edits(awaiting, maintained), UnderMaintenance, bothHooks},
		"excluded, before its maintenance's drain":  {edits(func(m *Machine) { m.Excluded, m.Replacement = true, Replacement{First: true, DrainedBy: "x"} }), BeingReplaced, bothHooks},

		"a member in a freeze":           {edits(member, frozen), ClusterHeld, bothHooks},
		"a member beside a maintenance":  {edits(member, held(forMaintenance)), NotDrained, bothHooks},
		"a member of two":                {edits(member, frozen, func(m *Machine) { m.ControlPlane.Members = 2 }), NotDrained, bothHooks},
		"a member in an upgrade":         {edits(member, frozen, func(m *Machine) { m.ControlPlane.SameVersion = false }), NotDrained, bothHooks},
		"a member beside a failed one":   {edits(member, frozen, func(m *Machine) { m.ControlPlane.OthersHealthy = false }), NotDrained, bothHooks},
		"a member with certificates due": {edits(member, frozen, func(m *Machine) { m.ControlPlane.CertificateDue = true }), NotDrained, bothHooks},
	} {
		m := Machine{Managed: true, Hooks: bothHooks, NodeName: "a", Node: Ready, Role: Worker, Rollout: true}
		for _, edit := range tc.edits {
			edit(&m)
		}
		d := Gate(m, now)
		covered[d.Cause] = true
		NewWithT(t).Expect(d).To(And(HaveField("Cause", tc.cause), HaveField("Hooks", tc.hooks)), name)
		NewWithT(t).Expect(d.Detach).To(Equal((tc.cause == UnderMaintenance || tc.cause == BeingReplaced) && m.Role == Worker), name)
	}
	NewWithT(t).Expect(covered).To(HaveLen(int(NodeDrained) + 1))
}

func awaiting(m *Machine) { m.Replacement = Replacement{First: true, Awaited: "no host"} }

func randomMachine(r *rand.Rand) Machine {
	oneIn := func(n int) bool { return r.IntN(n) == 0 }
	m := Machine{
		Managed: !oneIn(20), Hooks: []Hooks{bothHooks, bothHooks, bothHooks, lastHook, {}}[r.IntN(5)], NodeName: "a",
		AtPreTerminate: oneIn(8), InfrastructureGone: oneIn(20), Paused: oneIn(20), Excluded: oneIn(4), Overridden: oneIn(6),
		Node: []Health{Ready, Ready, Ready, NotReady, Gone, Unobserved}[r.IntN(6)], Failed: oneIn(8),
		Role: Role(r.IntN(int(ControlPlaneMember) + 1)), Rollout: !oneIn(4), BlocksRepair: oneIn(4),
		Hold:         []hold.Hold{{}, freeze, forMaintenance, whileUnobserved, {Reason: "Maintenance", ForMaintenance: true, ByRule: freeze.ByRule}}[r.IntN(5)],
		ControlPlane: ControlPlane{Members: 2 + r.IntN(3), SameVersion: !oneIn(4), OthersHealthy: !oneIn(4), CertificateDue: oneIn(6), HasTurn: oneIn(2)},
	}
	for _, edit := range edits(maintained, awaiting, started, timeout, drainedAt("PreDrain"), func(m *Machine) { m.OtherHooks = []string{"theirs"} }) {
		if oneIn(5) {
			edit(&m)
		}
	}
	return m
}

// TestNoHoldWaitsForWhatItBlocks lets happen, one after the other, whatever a Machine waits for and does not
// block. It must then go, and never while its node is out for maintenance.
func TestNoHoldWaitsForWhatItBlocks(t *testing.T) {
	g, holds := NewWithT(t), map[Cause]int{}
	for seed := range uint64(20000) {
		m := randomMachine(rand.New(rand.NewPCG(seed, 0)))
		for steps := 0; m.Hooks != (Hooks{}); steps++ {
			d := Gate(m, now)
			check := func(ok bool, what string) {
				if !ok {
					t.Fatalf("seed %d: %s\nMachine: %+v\nDecision: %+v", seed, what, m, d)
				}
			}
			check(steps < 12, "it never goes")
			check(!d.Blocks.Has(d.Awaits), "it waits for what it blocks")
			check((d.Action == Release) == (d.Awaits == 0), "it waits for nothing, or goes while it waits")
			check(d.Action == Release || d.Hooks == m.Hooks, "it loses a hook without being released")
			check(d.Action != Hold || d.Why != nil || m.Paused, "it is held without a reason")
			if len(m.Maintenances) > 0 && m.Managed && !m.Overridden && !m.InfrastructureGone {
				check(d.Action == Hold, "it goes under maintenance")
			}
			if d.Cause == ClusterHeld {
				needsRepair := m.Role == ControlPlaneMember && !m.ControlPlane.OthersHealthy || m.Role != ControlPlaneMember && m.BlocksRepair
				check(!needsRepair && !m.Unhealthy(), "a hold keeps a repair from happening")
			}
			if d.Action == Hold {
				holds[d.Cause]++
			}

			switch can := d.Awaits &^ d.Blocks; {
			case d.Action == Release:
				m.Hooks, m.AtPreTerminate, m.DrainedAt = d.Hooks, true, v1alpha1.HookPreTerminate
			case can.Has(Maintenance) && (len(m.Maintenances) > 0 || m.Hold.ForMaintenance || !m.ControlPlane.HasTurn):
				m.Maintenances, m.ControlPlane.HasTurn, m.Hold.ForMaintenance = nil, true, false
				if m.Hold.ByRule == nil {
					m.Hold = hold.Hold{}
				}
			case can.Has(Outside):
				m.Paused, m.OtherHooks, m.Hold.ByRule, m.Replacement = false, nil, nil, Replacement{}
				if !m.Hold.ForMaintenance {
					m.Hold = hold.Hold{}
				}
				if d.Action == Drain {
					m.Node = Ready
					drainedAt("PreDrain")(&m)
				}
			}
		}
	}
	g.Expect(holds).To(HaveLen(6), "the seeds must cover each kind of hold")
}
