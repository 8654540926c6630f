package scheduler

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/lifecycle"
	"github.com/capi-drydock/drydock/internal/scheduler/inventory"
	"github.com/capi-drydock/drydock/internal/state"
)

// node is a node and all that is wanted of it.
type node struct {
	*inventory.Node
	// facts are the input of its state machine, and life the output.
	facts lifecycle.Node
	life  lifecycle.State
	// requests match facts.Requests, one for one.
	requests []*request

	// foreign are other tools' active maintenances, and plannedBy names the planned ones of any tool.
	foreign   []v1alpha1.ActiveMaintenance
	plannedBy []string
	// planned is whether one of drydock's is among plannedBy.
	planned bool
	// scheduledAt is when the first Scheduled maintenance that will drain it starts, and scheduledBy its name.
	scheduledAt time.Time
	scheduledBy string
	// spared is whether it goes without the taint of an outdated node, because a wave or a check holds its rollout.
	spared bool
}

// nodeSet is a cluster's nodes by name.
type nodeSet map[string]*node

// joinNodes returns the nodes that exist, that a Machine refers to, or that have a NodeDrain.
func joinNodes(inv *inventory.Inventory, drains map[string]*v1alpha1.NodeDrain, s *scope) nodeSet {
	nodes := make(nodeSet, len(inv.Nodes))
	add := func(in *inventory.Node) {
		n := &node{Node: in, facts: lifecycle.Node{Drain: drains[in.Name], Health: health(in, s)}}
		if in.Exists() {
			n.facts.Marks, n.facts.Unschedulable = state.ReadMarks(in.Object), inventory.Unschedulable(in.Object)
		}
		if m := in.Machine; m != nil {
			n.facts.Machine, n.facts.UpdatingInPlace = lifecycle.MachineLive, m.UpdatingInPlace
			if m.Deleting() {
				n.facts.Machine = lifecycle.MachineWaiting
			}
			if s.enforced && !in.Ready() && wasUnderMaintenance(m) {
				n.facts.Foreign = lifecycle.ForeignEnded
			}
		}
		nodes[in.Name] = n
	}
	for _, in := range inv.Nodes {
		add(in)
	}
	for name := range drains {
		if nodes[name] == nil {
			add(&inventory.Node{Name: name})
		}
	}
	return nodes
}

// health takes a nil node for one that is gone.
func health(n *inventory.Node, s *scope) lifecycle.Health {
	switch {
	case !s.isObserved():
		return lifecycle.Unobserved
	case n.Ready():
		return lifecycle.Ready
	case n.Exists():
		return lifecycle.NotReady
	default:
		return lifecycle.Gone
	}
}

// wasUnderMaintenance reads the only trace of another tool's maintenance, which has no NodeDrain: the shield
// and the condition on the Machine.
func wasUnderMaintenance(m *inventory.Machine) bool {
	c := meta.FindStatusCondition(m.Status.Conditions, v1alpha1.CAPIUnderMaintenanceCondition)
	return annotations.HasSkipRemediation(m) && c != nil && c.Status == metav1.ConditionTrue && v1alpha1.NodePhase(c.Reason) != v1alpha1.NodeReturning
}

func hasOurShield(m *clusterv1.Machine) bool {
	return m.Annotations[clusterv1.MachineSkipRemediationAnnotation] == v1alpha1.OwnerValue
}

// advance brings the node's state up to date with its facts.
func (n *node) advance(c *clock) {
	n.life = lifecycle.Advance(n.facts, c.now)
	c.wakeAt(n.life.ReturnBy)
}

func (nodes nodeSet) advance(c *clock) {
	for _, n := range nodes {
		n.advance(c)
	}
}

// of returns a Machine's node, or nil.
func (nodes nodeSet) of(m *inventory.Machine) *node {
	if m.Node == nil {
		return nil
	}
	return nodes[m.Node.Name]
}

// previous returns the spec of the node's NodeDrain, which must not be changed.
func (n *node) previous() *v1alpha1.NodeDrainSpec {
	if n.facts.Drain == nil {
		return &noSpec
	}
	return &n.facts.Drain.Spec
}

// granted returns what the node had been granted before this pass. Its marks stand in for a NodeDrain that was deleted
// by hand while drydock was down.
func (n *node) granted() v1alpha1.Action {
	if n.facts.Drain == nil && n.facts.Marks.Action != "" {
		return n.facts.Marks.Action
	}
	return n.previous().Action
}

var noSpec = v1alpha1.NodeDrainSpec{Action: v1alpha1.ActionWait}

func (n *node) paused() bool { return n.Machine != nil && annotations.HasPaused(n.Machine) }

func (n *node) leaving() bool { return n.facts.Machine >= lifecycle.MachineLeaving }

func (nodes nodeSet) drainSpecs(cluster string) map[string]v1alpha1.NodeDrainSpec {
	specs := map[string]v1alpha1.NodeDrainSpec{}
	for name, n := range nodes {
		if n.life.Step != lifecycle.InService {
			specs[name] = v1alpha1.NodeDrainSpec{
				ClusterName: cluster, NodeName: name, Requests: n.facts.Requests, Action: n.life.Action, ReturningSince: n.life.ReturningSince,
			}
		}
	}
	return specs
}

func (nodes nodeSet) anyActionChanges() bool {
	for _, n := range nodes {
		if n.life.Action != n.previous().Action {
			return true
		}
	}
	return false
}
