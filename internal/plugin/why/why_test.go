package why

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/hint"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
)

var now = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

// heldCluster has an upgrade that waits for a maintenance. Its node a is drained, and has not been handed back.
const heldCluster = `
clusters:
- metadata: {name: prod}
  spec: {topology: {version: v1.34.0}}
  status:
    conditions: [{type: TopologyReconciled, status: "False", message: "Following hooks are blocking upgrade: BeforeClusterUpgrade: last words"}]
summaries:
- metadata: {name: prod}
  status:
    conditions: [{type: RolloutHeld, status: "True", reason: Maintenance, message: the condition's words}]
    holds: [{reason: Maintenance, source: nodemaintenances.drydock.dev, name: disks, message: NodeMaintenance disks is active}]
maintenances:
- metadata: {name: disks}
  spec: {clusterName: prod, stage: Drain}
  status: {phase: Drained, counts: {selected: 1, drained: 1}}
machines:
- {metadata: {name: m}, spec: {clusterName: prod}, status: {nodeRef: {name: a}}}
drains:
- metadata: {name: prod.a}
  spec: {clusterName: prod, nodeName: a, action: Drain, requests: [{kind: NodeMaintenance, name: disks}]}
  status: {phase: Drained}`

type edit func(*snapshot.Cluster)

func reporting(holds ...v1alpha1.Hold) edit {
	return func(c *snapshot.Cluster) { c.Summary.Status.Holds = holds }
}

func noMaintenance(c *snapshot.Cluster) { c.Maintenances, c.Drains = nil, nil }

func blocked(c *snapshot.Cluster) {
	c.Drains[0].Status.Conditions = []metav1.Condition{{Type: v1alpha1.BlockedCondition, Status: metav1.ConditionTrue}}
}

func blockedBy(blockers ...v1alpha1.Blocker) edit {
	return func(c *snapshot.Cluster) {
		c.Drains[0].Status = v1alpha1.NodeDrainStatus{Phase: v1alpha1.NodeDraining, Blockers: blockers}
	}
}

// waiting adds node b to the maintenance.
func waiting(reason string, slotHolders ...string) edit {
	return func(c *snapshot.Cluster) {
		b := c.Drains[0].DeepCopy()
		b.Spec.NodeName, b.Spec.Action = "b", v1alpha1.ActionWait
		b.Status = v1alpha1.NodeDrainStatus{Phase: v1alpha1.NodePending, WaitingFor: &v1alpha1.Wait{Reason: reason, SlotHolders: slotHolders}}
		c.Drains = append(c.Drains, *b)
	}
}

func failingCheck(c *snapshot.Cluster) {
	c.Summary.Status.Checks = []v1alpha1.CheckStatus{
		{Name: "fine", Policy: "all", Result: v1alpha1.CheckPassed}, {Name: "etcd", Policy: "all", Result: v1alpha1.CheckFailed, Message: "not true of StatefulSet db/etcd"},
	}
}

func overridden(c *snapshot.Cluster) {
	c.Status.Conditions = nil
	c.Summary.Status.Conditions = []metav1.Condition{{Type: v1alpha1.RolloutHeldCondition, Status: metav1.ConditionFalse, Reason: v1alpha1.OverriddenReason}}
}

func machineHeld(c *snapshot.Cluster) {
	m := c.Machine("m")
	m.DeletionTimestamp, m.Annotations = &metav1.Time{Time: now}, map[string]string{v1alpha1.PreDrainHookAnnotation: v1alpha1.OwnerValue}
	m.Status.Conditions = []metav1.Condition{{Type: v1alpha1.CAPIRolloutHeldCondition, Status: metav1.ConditionTrue}}
}

// explain returns a chain's messages and its ways out, in the order in which they are shown. A way that has a
// cost begins with "!".
func explain(g Gomega, target string, edits ...edit) (said string, ways []string) {
	var s snapshot.Snapshot
	g.Expect(yaml.UnmarshalStrict([]byte(heldCluster), &s)).To(Succeed())
	clusters := s.All()
	for _, edit := range edits {
		edit(&clusters[0])
	}
	found, err := snapshot.Find(clusters, target, snapshot.KindCluster, snapshot.KindMaintenance, snapshot.KindMachine, snapshot.KindNode)
	g.Expect(err).NotTo(HaveOccurred())
	var walk func(Step)
	walk = func(step Step) {
		said += step.Kind + " " + step.Name + ": " + step.Message + "\n"
		for _, cause := range step.Causes {
			walk(cause)
		}
		for _, fix := range step.Fixes {
			way := fix.Description
			if fix.Command != "" {
				way = strings.TrimPrefix(fix.Command, "kubectl drydock ")
			} else if !strings.Contains(way, "ignoredSources") { // These clusters have no policy to patch.
				g.Expect(way).To(MatchRegexp(`^(wait|reboot it): `), "any other advice has a command")
			}
			if fix.Cost != "" {
				way, said = "!"+way, said+fix.Cost+"\n"
			}
			ways = append(ways, way)
		}
	}
	walk(Explain(found, nil, hint.Commands{}, now))
	return said, ways
}

func TestExplain(t *testing.T) {
	const (
		done            = "done a --cluster prod --maintenance disks"
		cancel          = "!cancel disks"
		overrideCluster = "!override cluster/prod --for 2h"
		overrideMachine = "!override machine/m --for 2h"
		medik8s         = "nodemaintenances.nodemaintenance.medik8s.io"
		ignore          = "!to list " + medik8s + " in every policy's ignoredSources"
		budgets         = "workload prod -- get poddisruptionbudgets.policy -n shop"
		endForeign      = "workload prod -- delete " + medik8s + " disks"
		soakEnds        = "wait: the soak ends at 2027-03-01T13:00:00Z"
		freezeEnds      = "wait: it ends at 2027-03-01T13:00:00Z"
	)
	var (
		own     = v1alpha1.Hold{Reason: v1alpha1.MaintenanceReason, Source: v1alpha1.OwnSource, Name: "disks", Message: "disks is active"}
		foreign = v1alpha1.Hold{Reason: v1alpha1.MaintenanceReason, Source: medik8s, Name: "disks", Message: "theirs is active"}
		freeze  = v1alpha1.Hold{Reason: v1alpha1.FreezeReason, Name: "disks", Message: "frozen", Until: &metav1.Time{Time: now.Add(time.Hour)}}
		soaking = v1alpha1.Hold{Reason: v1alpha1.SoakingReason, Until: freeze.Until}
		manual  = v1alpha1.Hold{Reason: v1alpha1.ManualReason, Message: "incident"}
	)
	keeping := func(h v1alpha1.Hold, stalls string) v1alpha1.Hold {
		h.Machine, h.Stalls = "m", stalls
		return h
	}
	set := func(option string) string {
		return `kubectl patch nodemaintenances.drydock.dev disks --type=merge -p '{"spec":{"drain":{` + option + `}}}'`
	}
	opening := func(after time.Duration) edit {
		return func(c *snapshot.Cluster) { c.Summary.Status.NextOpening = &metav1.Time{Time: now.Add(after)} }
	}
	silent := func(c *snapshot.Cluster) { c.Silent = "drydock seems to have stopped" }

	for name, tc := range map[string]struct {
		target      string
		edits       []edit
		ways        []string
		says, omits []string
	}{
		"a node that has not been handed back": {
			target: "prod", ways: []string{done, cancel, overrideCluster},
			says: []string{"waits at BeforeClusterUpgrade", "may destroy its Machine", "cannot be taken back", "out for maintenance still stays"},
		},
		"every node has been handed back": {
			target: "prod", ways: []string{"complete disks", overrideCluster},
			edits: []edit{func(c *snapshot.Cluster) {
				c.Maintenances[0].Status.StartedAt = &metav1.Time{Time: now}
				c.Drains, c.Maintenances[0].Status.Counts = nil, v1alpha1.NodeCounts{Selected: 1, Done: 1}
			}},
		},
		"a blocked drain": {
			target: "maintenance/disks", ways: []string{budgets, "!force shop/db-0 --node a --cluster prod", cancel},
			edits: []edit{func(c *snapshot.Cluster) {
				c.Drains[0].Status = v1alpha1.NodeDrainStatus{Phase: v1alpha1.NodeDraining, Blockers: []v1alpha1.Blocker{
					{Pod: "shop/db-0", Cause: v1alpha1.BlockerBudgetNeverAllows, Remedy: "relax it"},
				}}
			}, blocked},
		},
		"the same, while an operator may still move the pod": {
			target: "node/a", ways: []string{budgets}, edits: []edit{blockedBy(v1alpha1.Blocker{Pod: "shop/db-0", Cause: v1alpha1.BlockerBudgetNeverAllows, Remedy: "relax it"})},
		},
		"an operator's pod, in a drain that another pod blocks": {
			target: "node/a", ways: []string{"wait: an operator has until 2027-03-01T12:00:00Z to move the pod"},
			edits: []edit{blockedBy(v1alpha1.Blocker{Pod: "shop/db-0", Cause: v1alpha1.BlockerWaitingForOperator, WaitUntil: &metav1.Time{Time: now}}), blocked},
		},
		"pods that a drain option lets go": {
			target: "node/a",
			edits: []edit{blockedBy(v1alpha1.Blocker{Cause: v1alpha1.BlockerBudgetNeverAllows, Surgeable: true}, v1alpha1.Blocker{Cause: v1alpha1.BlockerBarePod},
				v1alpha1.Blocker{Cause: v1alpha1.BlockerEmptyDirData}, v1alpha1.Blocker{Cause: v1alpha1.BlockerJobRunning})},
			ways: []string{set(`"singleReplicas":"Surge"`), "!" + set(`"barePods":"Evict"`), "!" + set(`"emptyDirData":"Evict"`), "!" + set(`"jobs":"Evict"`)},
		},
		"the same, for a deleted Machine": {
			target: "node/a", says: []string{"changes for all its clusters"},
			edits: []edit{blockedBy(v1alpha1.Blocker{Cause: v1alpha1.BlockerBarePod}), func(c *snapshot.Cluster) {
				c.Drains[0].Spec.Requests = []v1alpha1.DrainRequest{{Kind: v1alpha1.RequestMachine, Name: "m"}}
				c.Policies = []v1alpha1.MaintenancePolicy{{ObjectMeta: metav1.ObjectMeta{Name: "lax"}}, {ObjectMeta: metav1.ObjectMeta{Name: "strict"}}}
				c.Policies[1].Spec.Drain.BarePods = v1alpha1.LossBlock
			}},
			ways: []string{`!kubectl patch maintenancepolicies.drydock.dev strict --type=merge -p '{"spec":{"drain":{"barePods":"Evict"}}}'`},
		},
		"a node that someone else has cordoned": {
			target: "node/b", edits: []edit{waiting(v1alpha1.MaxUnavailableReason, "other", "1 node missing from MachineDeployment x")},
			says: []string{"Node other: holds a slot, because it is out of service", "a slot is held by 1 node missing"},
		},
		"a check that fails while a node is out for the same maintenance": {
			target: "node/b", edits: []edit{waiting(v1alpha1.CheckFailedReason), failingCheck},
			ways: []string{"check prod", done, "!override maintenance/disks --for 2h"},
			says: []string{"Check etcd: has failed since", "StatefulSet db/etcd", "Node a: is out for this very maintenance"}, omits: []string{"Check fine"},
		},
		"a pod that says not now": {
			target: "node/b", says: []string{"Pod ml/train: has the annotation"},
			edits: []edit{waiting(v1alpha1.DoNotDisruptReason), func(c *snapshot.Cluster) { c.Drains[1].Status.DoNotDisrupt.Pods = []string{"ml/train"} }},
			ways:  []string{"!workload prod -- annotate pod train " + v1alpha1.DoNotDisruptAnnotation + "- -n ml", "wait: the node goes when the pods end or drop the annotation, and after maxDelay at the latest", "!" + set(`"maxDelay":"0s"`)},
		},
		"another zone goes first": {
			target: "node/b", edits: []edit{waiting(v1alpha1.MaxDomainsReason, "a")}, ways: []string{done, "wait: its turn comes when the work in the other domains is finished"},
		},
		"a maintenance that soaks": {
			target: "node/b", edits: []edit{waiting(v1alpha1.SoakingReason), reporting(soaking)}, ways: []string{soakEnds, "!override maintenance/disks --for 2h"},
		},
		"a rollout that soaks": {
			target: "prod", edits: []edit{noMaintenance, reporting(soaking)}, ways: []string{soakEnds, overrideCluster}, says: []string{"goes on by itself"},
		},
		"a step that is running": {
			target: "prod", says: []string{"goes on by itself", "Node a: Draining"},
			edits: []edit{blockedBy(), func(c *snapshot.Cluster) { c.Maintenances = nil }, reporting(v1alpha1.Hold{Reason: v1alpha1.StepRunningReason})},
		},
		"a Machine that a check holds": {
			target: "machine/m", ways: []string{"check prod", overrideMachine}, says: []string{"StatefulSet db/etcd"},
			edits: []edit{machineHeld, noMaintenance, failingCheck, reporting(v1alpha1.Hold{Reason: v1alpha1.CheckFailedReason, Name: "all", Check: "etcd"})},
		},
		"blockers that no force clears": {
			target: "node/a", says: []string{"still attached", "no shield"},
			edits: []edit{func(c *snapshot.Cluster) {
				c.Drains[0].Status = v1alpha1.NodeDrainStatus{Phase: v1alpha1.NodeDraining, Blockers: []v1alpha1.Blocker{
					{Pod: "shop/db-0", Cause: v1alpha1.BlockerVolumeAttached, Message: "still attached"}, {Cause: v1alpha1.BlockerNotShielded, Message: "no shield"},
				}}
			}},
		},

		"a Machine that a maintenance keeps": {
			target: "machine/m", edits: []edit{machineHeld, reporting(own, freeze, keeping(own, ""))},
			ways: []string{done, cancel, overrideMachine}, says: []string{"someone may be working on it"}, omits: []string{"frozen", "neither replace"},
		},
		"the same, past the Cluster's override": {
			target: "prod", edits: []edit{machineHeld, overridden, reporting(keeping(own, "MachinePool gpu"))},
			ways: []string{done, cancel, overrideMachine}, says: []string{"whatever the Cluster's override", "MachinePool gpu can neither replace it"},
		},
		"the same, in a cluster that is held": {
			target: "prod", edits: []edit{machineHeld, reporting(own, keeping(own, ""))}, ways: []string{done, cancel, overrideCluster, overrideMachine},
		},
		"a Machine that another tool's maintenance of the same name keeps": {
			target: "machine/m", edits: []edit{machineHeld, func(c *snapshot.Cluster) { c.Drains = nil }, reporting(keeping(foreign, ""))},
			ways: []string{endForeign, overrideMachine}, says: []string{"theirs is active"},
		},
		"a worker that the cluster's holds keep": {
			target: "machine/m", edits: []edit{machineHeld, noMaintenance, reporting(foreign, freeze)},
			ways: []string{endForeign, ignore, freezeEnds, overrideMachine},
		},
		"a control-plane Machine in a freeze": {
			target: "machine/m", ways: []string{freezeEnds, overrideMachine}, omits: []string{"theirs"},
			edits: []edit{machineHeld, noMaintenance, reporting(foreign, freeze), func(c *snapshot.Cluster) {
				c.Machine("m").Labels = map[string]string{clusterv1.MachineControlPlaneLabel: ""}
			}},
		},

		"a freeze": {
			target: "prod", edits: []edit{noMaintenance, reporting(freeze), opening(time.Hour)},
			ways: []string{freezeEnds, overrideCluster}, omits: []string{"still stays"},
		},
		"a freeze that ends outside the windows": {
			target: "prod", edits: []edit{noMaintenance, reporting(freeze), opening(10 * time.Hour)},
			ways: []string{freezeEnds, "wait: all windows and freezes let rollouts go on at 2027-03-01T22:00:00Z", overrideCluster},
		},
		"a source that cannot be read, a policy and a person": {
			target: "prod", ways: []string{"workload prod -- get " + medik8s + " -A", ignore, "kubectl edit maintenancepolicies.drydock.dev all", "release prod", overrideCluster},
			edits: []edit{noMaintenance, reporting(
				v1alpha1.Hold{Reason: v1alpha1.MaintenanceReason, Source: medik8s}, v1alpha1.Hold{Reason: v1alpha1.InvalidPolicyReason, Name: "all"}, manual)},
		},
		"a reason of a later release": {
			target: "prod", edits: []edit{noMaintenance, reporting(v1alpha1.Hold{Reason: "Later", Message: "its own words"})},
			ways: []string{overrideCluster}, says: []string{"its own words"},
		},
		"an annotation that drydock has not reported": {
			target: "prod", ways: []string{done, cancel, overrideCluster}, omits: []string{"incident"},
			edits: []edit{func(c *snapshot.Cluster) { c.Annotations = map[string]string{v1alpha1.HoldAnnotation: "incident"} }},
		},
		"a maintenance that holds nothing": {target: "prod", edits: []edit{overridden, reporting()}, ways: []string{done, cancel}, says: []string{"are not held"}},

		"a report of an older drydock": {
			target: "prod", edits: []edit{noMaintenance, reporting()}, ways: []string{overrideCluster},
			says: []string{"the condition's words", "older than this plugin", "also gives up a Machine"}, omits: []string{"still stays"},
		},
		"no report": {
			target: "prod", edits: []edit{noMaintenance, func(c *snapshot.Cluster) { c.Summary = nil }},
			says: []string{"no current report", "last words"}, omits: []string{"reports no hold"},
		},
		"an empty report": {
			target: "prod", says: []string{"has not reported"}, omits: []string{"not held"},
			edits: []edit{noMaintenance, func(c *snapshot.Cluster) { c.Status.Conditions, c.Summary = nil, &v1alpha1.ClusterMaintenance{} }},
		},
		"a held Machine and no report": {
			target: "machine/m", edits: []edit{machineHeld, noMaintenance, func(c *snapshot.Cluster) { c.Summary = nil }},
			ways: []string{overrideMachine}, says: []string{"lists no cause"},
		},
		"a report whose leader has stopped": {
			target: "prod", edits: []edit{silent}, ways: []string{done, cancel, overrideCluster},
			says: []string{"seems to have stopped", "when it last reported"}, omits: []string{"drydock holds"},
		},
		"a hold that should have ended": {
			target: "prod", edits: []edit{noMaintenance, reporting(v1alpha1.Hold{Reason: v1alpha1.FreezeReason, Until: &metav1.Time{Time: now.Add(-time.Hour)}})},
			ways: []string{"doctor prod", overrideCluster},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			said, ways := explain(g, tc.target, tc.edits...)
			g.Expect(ways).To(Equal(tc.ways))
			for _, words := range tc.says {
				g.Expect(said).To(ContainSubstring(words))
			}
			for _, words := range tc.omits {
				g.Expect(said).NotTo(ContainSubstring(words))
			}
		})
	}
}

func TestManyHoldsOfOneReasonHideNoOther(t *testing.T) {
	g := NewWithT(t)
	holds := slices.Repeat([]v1alpha1.Hold{{Reason: v1alpha1.InvalidPolicyReason, Name: "all"}}, maxSiblings+2)
	said, ways := explain(g, "prod", noMaintenance, reporting(append(holds, v1alpha1.Hold{Reason: v1alpha1.ManualReason})...))
	g.Expect(said).To(ContainSubstring(fmt.Sprint("2 more of the holds for ", v1alpha1.InvalidPolicyReason)))
	g.Expect(ways).To(ContainElement("release prod"))
}

func TestWaysOutOfARunningDrain(t *testing.T) {
	g := NewWithT(t)
	m := &v1alpha1.NodeMaintenance{ObjectMeta: metav1.ObjectMeta{Name: "disks"}, Status: v1alpha1.NodeMaintenanceStatus{
		Counts: v1alpha1.NodeCounts{Pending: 1, Draining: 1},
		Nodes: []v1alpha1.MaintenanceNode{
			{Name: "a", Phase: v1alpha1.NodeDraining, Blockers: []v1alpha1.Blocker{{Pod: "shop/db-0", Cause: v1alpha1.BlockerBudgetNeverAllows}}},
			{Name: "b", Phase: v1alpha1.NodeDrained},
		},
	}}
	a := &v1alpha1.NodeDrain{Spec: v1alpha1.NodeDrainSpec{ClusterName: "prod", NodeName: "a"}}
	c := &v1alpha1.NodeDrain{Status: v1alpha1.NodeDrainStatus{WaitingFor: &v1alpha1.Wait{Reason: v1alpha1.MaxUnavailableReason}}}
	ways := func() []Fix { return WaysOut(m, map[string]*v1alpha1.NodeDrain{"a": a, "c": c}, hint.Commands{}) }
	g.Expect(ways()).To(BeEmpty())

	a.Status.Conditions = []metav1.Condition{{Type: v1alpha1.BlockedCondition, Status: metav1.ConditionTrue}}
	g.Expect(ways()).To(ConsistOf(HaveField("Command", "kubectl drydock force shop/db-0 --node a --cluster prod")))

	m.Status.Nodes, m.Status.Counts.Draining = m.Status.Nodes[1:], 0
	g.Expect(ways()).To(ConsistOf(HaveField("Command", "kubectl drydock done b --maintenance disks")))
	m.Spec.DoneWhen = v1alpha1.DoneWhenRebooted
	g.Expect(ways()).To(BeEmpty())
}
