package maintenance

import (
	"fmt"
	"slices"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/scheduler/replacement"
	"github.com/capi-drydock/drydock/internal/state"
)

func (v view) replaces() bool { return v.m.Spec.DoneWhen == v1alpha1.DoneWhenReplaced }

// knowsMachines reports whether a Machine or node that is not seen is gone.
func (v view) knowsMachines() bool { return v.inv != nil && v.nodes != nil }

// isDeleted reports whether drydock has deleted the Machine of a node that the maintenance replaces.
func (v view) isDeleted(node string) bool {
	m := v.machine(node)
	return v.replaces() && m != nil && m.Deleting() && state.HasReplacement(m.Machine)
}

// isReplacing reports whether a node's Machine has been deleted, or may be at any moment.
func (v view) isReplacing(node string) bool {
	r := v.node(node).Request()
	return r != nil && r.ReplacingSince != nil || v.isDeleted(node)
}

// unreplaceable returns why a maintenance cannot replace all of some nodes, or nil.
func unreplaceable(v view, nodes []string) *dryrun.Problem {
	if !v.replaces() || v.inv == nil {
		return nil
	}
	var problem *dryrun.Problem
	more := 0
	for _, node := range nodes {
		switch why := replacement.Refusal(v.inv.Nodes[node], v.m.Spec.ReplacesFirst(), v.inv); {
		case why == "":
		case problem == nil:
			problem = dryrun.Problemf(v1alpha1.NotReplaceableReason, "Node %s cannot be replaced: %s", node, why)
		default:
			more++
		}
	}
	if more > 0 {
		problem.Message += fmt.Sprintf(". Nor can %d more", more)
	}
	return problem
}

// identify notes which node and Machine a name stands for now, if it has both.
func identify(v view, rec *state.Record, node string) {
	if n := v.inv.Nodes[node]; n.Exists() && n.Machine != nil {
		rec.SetIdentity(node, replacement.Identify(n, v.inv))
	}
}

// isNew reports whether a node has joined since the maintenance began, and so may be one of its replacements.
func isNew(v view, rec *state.Record, name string) bool {
	node := v.nodes.Node(name)
	return node != nil && !node.CreationTimestamp.Before(&rec.StartedAt)
}

// awaitReplacements lets go of the nodes whose Machines are gone and made up for, under doneWhen: Replaced.
func (s *step) awaitReplacements(v view) {
	if !v.replaces() || !v.knowsMachines() {
		return
	}
	rec := s.record
	for _, node := range rec.Wanted() {
		// These have come to match later, or their record has been rebuilt.
		switch _, known := rec.Identities[node]; {
		case known:
		case isNew(v, rec, node), v.isGone(node):
			s.letGo(node, false)
		default:
			identify(v, rec, node)
		}
	}
	destroyed := destroyedNodes(v, rec)
	for _, node := range rec.Wanted() {
		identity, known := rec.Identities[node]
		awaited, isDestroyed := destroyed[node]
		// A Machine's deletion drains its node, whoever has asked for it.
		if isDestroyed && !slices.Contains(rec.Drained, node) {
			rec.Drained = append(rec.Drained, node)
		}
		switch m := v.machine(node); {
		case isDestroyed && awaited == "":
			s.letGo(node, false)
		case isDestroyed, !known, m != nil && m.Deleting():
		case v.nodes.Node(node) != nil && replacement.NodeDigest(v.nodes.Node(node)) != identity.Node:
			// Another Node has registered under the name, and nobody has asked to replace that one.
			s.letGo(node, true)
			delete(rec.Identities, node)
		}
	}
}

// destroyedNodes returns the wanted nodes whose Machines are gone, each with what its replacement waits for, or "".
func destroyedNodes(v view, rec *state.Record) map[string]string {
	if !v.replaces() || !v.knowsMachines() {
		return nil
	}
	exists, deleting := map[state.Digest]bool{}, map[*inventory.Group]int{}
	for _, m := range v.inv.Machines {
		if exists[replacement.MachineDigest(m)] = true; m.Deleting() {
			deleting[replacement.GroupOf(m, v.inv)]++
		}
	}
	destroyed, groups := map[string]string{}, groupsOf(v)
	// The Machines that are still being deleted account for as many of those that a group lacks, and the last to go
	// for the rest.
	for _, node := range slices.Backward(rec.Wanted()) {
		identity, known := rec.Identities[node]
		if !known || exists[identity.Machine] {
			continue
		}
		g := groups[identity.Group]
		destroyed[node] = ""
		if lacking, why := replacement.Lacking(g, rec.StartedAt.Time); lacking > deleting[g] {
			destroyed[node] = "its Machine is gone, and its replacement is not Available: " + why
			deleting[g]++
		}
	}
	return destroyed
}

func groupsOf(v view) map[state.Digest]*inventory.Group {
	groups := map[state.Digest]*inventory.Group{}
	for _, g := range v.inv.Groups {
		groups[replacement.GroupDigest(g)] = g
	}
	return groups
}

// awaitedRollout returns the rollout or upgrade for which the first node waits, if each of them waits for one.
func awaitedRollout(v view, rec *state.Record) (wait *v1alpha1.Wait) {
	if !v.replaces() || v.inv == nil || v.m.Spec.Stage != v1alpha1.StageDrain {
		return nil
	}
	groups, asked := groupsOf(v), map[state.Digest]bool{}
	for _, node := range rec.Wanted() {
		group := rec.Identities[node].Group
		if asked[group] {
			continue
		}
		asked[group] = true
		why := replacement.Rolling(groups[group], v.inv)
		if why == "" {
			return nil
		}
		if wait == nil {
			wait = kube.Wait(v1alpha1.UpgradeRunningReason, why)
		}
	}
	return wait
}
