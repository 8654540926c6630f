package why

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/hint"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
	"github.com/capi-drydock/drydock/internal/state"
)

// option is a way out that lies in the drain options.
type option struct {
	Fix
	set v1alpha1.DrainOptions
	// lacks reports whether some options say otherwise.
	lacks func(v1alpha1.DrainOptions) bool
}

// optionFor returns the drain option that would clear a blocker, if there is one.
func optionFor(b v1alpha1.Blocker) (option, bool) {
	type options = v1alpha1.DrainOptions
	switch {
	case b.Surgeable:
		return option{
			Fix{Description: "to start a replacement before the pod is evicted"},
			options{SingleReplicas: v1alpha1.SingleReplicasSurge}, func(o options) bool { return o.SingleReplicas != v1alpha1.SingleReplicasSurge },
		}, true
	case b.Cause == v1alpha1.BlockerBarePod:
		return option{
			Fix{Description: "to evict all pods without a controller, as --force would", Cost: "nothing starts them again"},
			options{BarePods: v1alpha1.LossEvict}, func(o options) bool { return o.BarePods == v1alpha1.LossBlock },
		}, true
	case b.Cause == v1alpha1.BlockerEmptyDirData:
		return option{
			Fix{Description: "to evict all pods with emptyDir data, as --delete-emptydir-data would", Cost: "that data is lost"},
			options{EmptyDirData: v1alpha1.LossEvict}, func(o options) bool { return o.EmptyDirData == v1alpha1.LossBlock },
		}, true
	case b.Cause == v1alpha1.BlockerJobRunning:
		return option{
			Fix{Description: "to evict running Jobs' pods", Cost: "their work starts again, or their Job fails"},
			options{Jobs: v1alpha1.JobsEvict}, func(o options) bool { return o.Jobs == v1alpha1.JobsWait },
		}, true
	}
	return option{}, false
}

var noDelay = option{
	Fix{Description: "to drain the node although its pods say not now", Cost: "it interrupts whatever they are in the middle of"},
	v1alpha1.DrainOptions{MaxDelay: "0s"}, func(o v1alpha1.DrainOptions) bool { return o.MaxDelay != "" && o.MaxDelay != "0s" },
}

// specPatch returns the merge patch that sets those fields of a spec which are set in rules.
func specPatch(rules v1alpha1.MaintenanceRules) string {
	patch, _ := json.Marshal(map[string]v1alpha1.MaintenanceRules{"spec": rules}) // The type cannot fail to be written.
	return string(patch)
}

func (o option) onMaintenance(commands hint.Commands, name string) string {
	return commands.Patch(v1alpha1.OwnSource, name, specPatch(v1alpha1.MaintenanceRules{Drain: o.set}))
}

// setOption returns the way to set an option for every request of a node, since the most cautious one wins.
// A deleting Machine has its policies' options.
func (e *explainer) setOption(d *v1alpha1.NodeDrain, o option) []Fix {
	var commands []string
	for _, name := range snapshot.Claims(d) {
		commands = append(commands, o.onMaintenance(e.commands, name))
	}
	// A Machine that is deleted for a maintenance follows that maintenance's options.
	m := e.c.MachineOf(d.Spec.NodeName)
	if len(commands) < len(d.Spec.Requests) && (len(commands) == 0 || m == nil || !state.HasReplacement(m)) {
		if command := e.patchPolicies(func(rules v1alpha1.MaintenanceRules) (v1alpha1.MaintenanceRules, bool) {
			return v1alpha1.MaintenanceRules{Drain: o.set}, o.lacks(rules.Drain)
		}); command != "" {
			commands = append(commands, command)
			o.Cost = strings.TrimPrefix(o.Cost+"; the policy changes for all its clusters and later drains", "; ")
		}
	}
	if o.Command = strings.Join(commands, " && "); o.Command == "" {
		return nil
	}
	return []Fix{o.Fix}
}

// patchPolicies returns one command line that changes each of the cluster's enforced policies that needs it.
func (e *explainer) patchPolicies(change func(v1alpha1.MaintenanceRules) (fields v1alpha1.MaintenanceRules, needed bool)) string {
	var commands []string
	for _, p := range policy.For(e.c.Cluster, e.c.Policies).Enforced() {
		switch fields, needed := change(p.Rules); {
		case !needed:
		case p.Object == nil:
			commands = append(commands, e.editPolicy(p.Name))
		default:
			commands = append(commands, e.commands.In(p.Object.Namespace).Patch(policies, p.Object.Name, specPatch(fields)))
		}
	}
	return strings.Join(commands, " && ")
}

// editPolicy returns the command that opens a policy, by its name in the cluster's status.
func (e *explainer) editPolicy(name string) string {
	switch name {
	case "":
		return ""
	case policy.VariablePolicy:
		return e.commands.Kubectl("edit", clusters, e.c.Name)
	}
	key := snapshot.Key(name, e.c.Namespace)
	return e.commands.In(key.Namespace).Kubectl("edit", policies, key.Name)
}

// force returns the way past a pod's budget, once nothing else can be expected to move the pod.
func force(commands hint.Commands, d *v1alpha1.NodeDrain, b v1alpha1.Blocker) []Fix {
	if !snapshot.Forceable(b) || !snapshot.IsBlocked(d) || b.WaitUntil != nil {
		return nil
	}
	return []Fix{{
		Description: "to delete this one pod anyway",
		Command:     commands.Drydock("force", b.Pod, "--node", d.Spec.NodeName, "--cluster", d.Spec.ClusterName),
		Cost:        "it goes past its PodDisruptionBudget and every check on evictions, so its application may go down",
	}}
}

func waitsForSlot(d *v1alpha1.NodeDrain) bool {
	return d != nil && d.Status.WaitingFor != nil &&
		slices.Contains([]string{v1alpha1.MaxUnavailableReason, v1alpha1.ControlPlaneReason, v1alpha1.MaxDomainsReason}, d.Status.WaitingFor.Reason)
}

// WaysOut returns the commands that would clear what keeps a maintenance from going on. drains are by node, and may be missing.
func WaysOut(m *v1alpha1.NodeMaintenance, drains map[string]*v1alpha1.NodeDrain, commands hint.Commands) []Fix {
	var fixes, forces []Fix
	// Under maxDraining alone, the next node goes without that.
	waitsForHandBack := cmp.Or(m.Spec.DoneWhen, v1alpha1.DoneWhenHandedBack) == v1alpha1.DoneWhenHandedBack && m.Status.Counts.Pending > 0 &&
		(m.Spec.MaxUnavailable != nil || m.Status.Counts.Draining == 0 && slices.ContainsFunc(slices.Collect(maps.Values(drains)), waitsForSlot))
	for _, n := range m.Status.Nodes {
		if n.Phase == v1alpha1.NodeDrained && waitsForHandBack {
			fixes = append(fixes, Fix{
				Description: "when the work on it is finished, to hand it back",
				Command:     commands.Drydock("done", n.Name, "--maintenance", m.Name),
			})
		}
		if n.Phase != v1alpha1.NodeDraining {
			continue
		}
		for _, b := range n.Blockers {
			if o, ok := optionFor(b); ok {
				o.Command = o.onMaintenance(commands, m.Name)
				fixes = append(fixes, o.Fix)
			}
			if d := drains[n.Name]; d != nil {
				forces = append(forces, force(commands, d, b)...)
			}
		}
	}
	if blocked := snapshot.Condition(m, v1alpha1.BlockedCondition); failsCheck(blocked.Reason) {
		fixes = append(fixes, Fix{Description: "to see the check and the ways on", Command: commands.Drydock("why", "maintenance/"+m.Name)})
	}
	return slices.Concat(fixes, forces)
}
