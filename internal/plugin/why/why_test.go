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
		said += step.Message + "\n"
		for _, cause := range step.Causes {
			walk(cause)
		}
		for _, fix := range step.Fixes {
			way := fix.Description
			if fix.Command != "" {
				way = strings.TrimPrefix(fix.Command, "kubectl drydock ")
			}
			if fix.Cost != "" {
				way, said = "!"+way, said+fix.Cost+"\n"
			}
			ways = append(ways, way)
		}
	}
	walk(Explain(found, hint.Commands{}, now))
	return said, ways
}

func TestExplain(t *testing.T) {
	const (
		done            = "done a --cluster prod --maintenance disks"
		cancel          = "!cancel disks"
		overrideCluster = "!override cluster/prod --for 2h"
		overrideMachine = "!override machine/m --for 2h"
		medik8s         = "nodemaintenances.nodemaintenance.medik8s.io"
		ignore          = "!list " + medik8s + " in every policy's ignoredSources"
		freezeEnds      = "wait: it ends at 2027-03-01T13:00:00Z"
	)
	var (
		own     = v1alpha1.Hold{Reason: v1alpha1.MaintenanceReason, Source: v1alpha1.OwnSource, Name: "disks", Message: "disks is active"}
		foreign = v1alpha1.Hold{Reason: v1alpha1.MaintenanceReason, Source: medik8s, Name: "disks", Message: "theirs is active"}
		freeze  = v1alpha1.Hold{Reason: v1alpha1.FreezeReason, Name: "disks", Message: "frozen", Until: &metav1.Time{Time: now.Add(time.Hour)}}
		manual  = v1alpha1.Hold{Reason: v1alpha1.ManualReason, Message: "incident"}
	)
	keeping := func(h v1alpha1.Hold, stalls string) v1alpha1.Hold {
		h.Machine, h.Stalls = "m", stalls
		return h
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
			target: "prod", ways: []string{"cancel disks", overrideCluster},
			edits: []edit{func(c *snapshot.Cluster) {
				c.Drains, c.Maintenances[0].Status.Counts = nil, v1alpha1.NodeCounts{Selected: 1, Done: 1}
			}},
		},
		"a blocked drain": {
			target: "maintenance/disks", ways: []string{"relax it", "!force shop/db-0 --node a --cluster prod", cancel},
			edits: []edit{func(c *snapshot.Cluster) {
				c.Drains[0].Status = v1alpha1.NodeDrainStatus{Phase: v1alpha1.NodeDraining, Blockers: []v1alpha1.Blocker{
					{Pod: "shop/db-0", Cause: v1alpha1.BlockerBudgetNeverAllows, Remedy: "relax it"},
				}}
			}},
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
			ways: []string{"when the work is finished, end it in the workload cluster", overrideMachine}, says: []string{"theirs is active"},
		},
		"a worker that the cluster's holds keep": {
			target: "machine/m", edits: []edit{machineHeld, noMaintenance, reporting(foreign, freeze)},
			ways: []string{"when the work is finished, end it in the workload cluster", ignore, freezeEnds, overrideMachine},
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
			target: "prod", ways: []string{"make that API readable in the workload cluster", ignore, "correct that field", "release prod", overrideCluster},
			edits: []edit{noMaintenance, reporting(
				v1alpha1.Hold{Reason: v1alpha1.MaintenanceReason, Source: medik8s}, v1alpha1.Hold{Reason: v1alpha1.InvalidPolicyReason}, manual)},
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
			ways: []string{"drydock has not reported since that was due at 2027-03-01T11:00:00Z; if that lasts, check that it is running", overrideCluster},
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
	holds := slices.Repeat([]v1alpha1.Hold{{Reason: v1alpha1.InvalidPolicyReason}}, maxSiblings+2)
	said, ways := explain(g, "prod", noMaintenance, reporting(append(holds, v1alpha1.Hold{Reason: v1alpha1.ManualReason})...))
	g.Expect(said).To(ContainSubstring(fmt.Sprint("2 more of the holds for ", v1alpha1.InvalidPolicyReason)))
	g.Expect(ways).To(ContainElement("release prod"))
}
