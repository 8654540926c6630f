// Package inventory joins a cluster's Cluster API objects and Nodes into one picture: which node belongs
// to which Machine and group, and which of them a rollout will replace.
package inventory

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/collections"

	"github.com/capi-drydock/drydock/internal/state"
)

// The kinds of worker groups.
const (
	KindDeployment = "MachineDeployment"
	KindSet        = "MachineSet"
	KindPool       = "MachinePool"
)

const controlPlaneRoleLabel = "node-role.kubernetes.io/control-plane"

// Objects is all that is read of one cluster. None of it is changed.
type Objects struct {
	Cluster      *clusterv1.Cluster
	ControlPlane ControlPlane
	Deployments  []clusterv1.MachineDeployment
	Sets         []clusterv1.MachineSet
	Pools        []clusterv1.MachinePool
	Machines     []clusterv1.Machine
	Nodes        []*corev1.Node
	// ReadAt is when they were read.
	ReadAt time.Time
}

// ControlPlane is the fields that Cluster API's contract gives every control plane object. They are
// empty where the object cannot be read.
type ControlPlane struct {
	// Version is the wanted version, and RunningVersion the lowest one that runs.
	Version, RunningVersion string
	// RenewCertificatesBefore is how long before its certificates expire a member is rolled, if that is set.
	RenewCertificatesBefore time.Duration
	// Progress is what its conditions say of a rollout.
	Progress Progress
	// Unreadable, if set, says why the object cannot be read, and what would fix that.
	Unreadable string
}

// Inventory is one cluster's nodes, Machines and groups. Its lists are sorted by name.
type Inventory struct {
	Objects Objects
	// Nodes has an entry for each Node, and for each that a Machine refers to and that is gone.
	Nodes    map[string]*Node
	Machines []*Machine
	// Groups are the control plane, if there is one, then MachineDeployments, MachineSets and MachinePools.
	Groups       []*Group
	ControlPlane *Group
	// ValidUntil is when time alone changes the picture, or zero.
	ValidUntil time.Time
}

// Node is one node.
type Node struct {
	Name string
	// Object is nil if the Node does not exist.
	Object *corev1.Node
	// Machine is nil for a node of a MachinePool without Machines, or one that Cluster API did not make.
	Machine      *Machine
	ControlPlane bool
	// Outdated is whether a rollout will replace it.
	Outdated bool
}

// Ready reports whether the node exists and is Ready.
func (n *Node) Ready() bool { return n != nil && NodeReady(n.Object) }

// Exists reports whether there is a Node object.
func (n *Node) Exists() bool { return n != nil && n.Object != nil }

// Machine is one Machine.
type Machine struct {
	*clusterv1.Machine
	// Node is nil until the Machine has one, and if another Machine's node has taken its name.
	Node *Node
	// Owner is its MachineSet, MachinePool or control plane, or nil.
	Owner *Group
	// Detached is whether drydock has taken it out of its MachineSet. It still counts in its MachineDeployment,
	// which is then its Owner.
	Detached     bool
	ControlPlane bool
	// Outdated is whether a rollout will replace it.
	Outdated bool
	// UpdatingInPlace is whether it is being updated without being replaced. No Machine hook sees that.
	UpdatingInPlace bool
}

// Deleting reports whether the Machine's deletion has begun.
func (m *Machine) Deleting() bool { return !m.DeletionTimestamp.IsZero() }

// NodeObject returns the Machine's Node, or nil.
func (m *Machine) NodeObject() *corev1.Node {
	if m.Node == nil {
		return nil
	}
	return m.Node.Object
}

// Failed reports whether a MachineHealthCheck finds the Machine unhealthy. That promises no repair.
func (m *Machine) Failed() bool {
	return meta.IsStatusConditionFalse(m.Status.Conditions, clusterv1.MachineHealthCheckSucceededCondition) ||
		meta.IsStatusConditionFalse(m.Status.Conditions, clusterv1.MachineOwnerRemediatedCondition)
}

// AwaitsRemediation reports whether the Machine's owner has been asked to replace it, and since when. A
// MachineHealthCheck does not ask while too many Machines are unhealthy, or where it remediates by other means.
func (m *Machine) AwaitsRemediation() (time.Time, bool) {
	if m.Deleting() || !collections.IsUnhealthyAndOwnerRemediated(m.Machine) {
		return time.Time{}, false
	}
	return meta.FindStatusCondition(m.Status.Conditions, clusterv1.MachineOwnerRemediatedCondition).LastTransitionTime.Time, true
}

// DeletionStep returns the step at which Cluster API is in deleting the Machine, or "".
func (m *Machine) DeletionStep() string {
	if c := meta.FindStatusCondition(m.Status.Conditions, clusterv1.MachineDeletingCondition); c != nil && c.Status == metav1.ConditionTrue {
		return c.Reason
	}
	return ""
}

// Group is a control plane, MachineDeployment, MachineSet or MachinePool.
type Group struct {
	Kind, Name string
	Replicas   int32
	// Version is that of its template.
	Version string
	// Parent is a MachineSet's MachineDeployment, or nil.
	Parent   *Group
	Machines []*Machine
	Nodes    []*Node
	// Deleting is whether it or its parent is being deleted.
	Deleting bool
	// Deferred is whether an annotation in the Cluster's topology keeps it from taking the Cluster's version.
	Deferred bool
	// Nodeless is whether it is a control plane that runs no kubelet: a managed one, or k0s controllers.
	Nodeless bool
	// Surplus is whether it is a MachinePool that has got a new node, and has more than it should have. Its
	// provider is about to remove one. That is the only sign of a rollout that keeps the version.
	Surplus bool

	// replacing is whether it is a MachinePool whose provider is bringing its nodes to its version.
	replacing bool
	// fromTopology is whether it follows the Cluster's version.
	fromTopology bool
	// superseded is whether it is a MachineSet that its MachineDeployment has moved on from.
	superseded bool
}

// String names the group in a message.
func (g *Group) String() string { return g.Kind + " " + g.Name }

// Root returns a MachineSet's MachineDeployment, and any other group itself.
func (g *Group) Root() *Group { return cmp.Or(g.Parent, g) }

// Missing returns how many nodes the group lacks.
func (g *Group) Missing() int {
	if g.Nodeless {
		return 0
	}
	missing := int(g.Replicas)
	for _, n := range g.Nodes {
		if n.Exists() {
			missing--
		}
	}
	return max(missing, 0)
}

// New joins a cluster's objects.
func New(o Objects) *Inventory {
	inv := &Inventory{Objects: o, Nodes: make(map[string]*Node, len(o.Nodes))}
	for _, node := range o.Nodes {
		_, controlPlane := node.Labels[controlPlaneRoleLabel]
		inv.Nodes[node.Name] = &Node{Name: node.Name, Object: node, ControlPlane: controlPlane}
	}
	groups := inv.addGroups()
	for _, machine := range byName(o.Machines) {
		inv.addMachine(machine, groups)
	}
	for i := range o.Pools {
		inv.addPoolNodes(&o.Pools[i], groups[groupKey{KindPool, o.Pools[i].Name}])
	}
	if cp := inv.ControlPlane; cp != nil {
		cp.Nodeless = !slices.ContainsFunc(cp.Machines, func(m *Machine) bool { return m.Status.NodeRef.IsDefined() })
	}
	inv.markOutdated()
	return inv
}

// AnySetSelects reports whether a MachineSet would adopt a Machine with these labels. One whose selector
// cannot be read might.
func (inv *Inventory) AnySetSelects(machine labels.Set) bool {
	for i := range inv.Objects.Sets {
		if selector, err := metav1.LabelSelectorAsSelector(&inv.Objects.Sets[i].Spec.Selector); err != nil || !selector.Empty() && selector.Matches(machine) {
			return true
		}
	}
	return false
}

type groupKey struct{ kind, name string }

func (inv *Inventory) addGroups() map[groupKey]*Group {
	groups := map[groupKey]*Group{}
	add := func(kind string, object *metav1.ObjectMeta, replicas *int32, template *clusterv1.MachineTemplateSpec) *Group {
		_, fromTopology := object.Labels[clusterv1.ClusterTopologyOwnedLabel]
		g := &Group{
			Kind: kind, Name: object.Name, Replicas: ptr.Deref(replicas, 0), Version: template.Spec.Version,
			Deleting: !object.DeletionTimestamp.IsZero(), fromTopology: fromTopology,
		}
		groups[groupKey{kind, g.Name}] = g
		inv.Groups = append(inv.Groups, g)
		return g
	}

	o := inv.Objects
	if ref := o.Cluster.Spec.ControlPlaneRef; ref.IsDefined() {
		inv.ControlPlane = &Group{Kind: ref.Kind, Name: ref.Name, Version: controlPlaneVersion(o)}
		if status := o.Cluster.Status.ControlPlane; status != nil {
			inv.ControlPlane.Replicas = ptr.Deref(status.DesiredReplicas, 0)
		}
		inv.Groups = append(inv.Groups, inv.ControlPlane)
	}
	topology := &o.Cluster.Spec.Topology
	deferred := deferredIn(topology.Workers)
	deployments := map[string]*clusterv1.MachineDeployment{}
	for _, d := range byName(o.Deployments) {
		deployments[d.Name] = d
		g := add(KindDeployment, &d.ObjectMeta, d.Spec.Replicas, &d.Spec.Template)
		g.Deferred = g.Version != topology.Version && deferred.deployments.Has(d.Labels[clusterv1.ClusterTopologyMachineDeploymentNameLabel])
	}
	for _, s := range byName(o.Sets) {
		g := add(KindSet, &s.ObjectMeta, s.Spec.Replicas, &s.Spec.Template)
		if g.Parent = owner(s.OwnerReferences, groups); g.Parent != nil && g.Parent.Kind == KindDeployment {
			g.Deleting = g.Deleting || g.Parent.Deleting
			g.fromTopology, g.Deferred = g.Parent.fromTopology, g.Parent.Deferred
			g.superseded = superseded(s, deployments[g.Parent.Name])
		}
	}
	for _, p := range byName(o.Pools) {
		g := add(KindPool, &p.ObjectMeta, p.Spec.Replicas, &p.Spec.Template)
		g.Deferred = g.Version != topology.Version && deferred.pools.Has(p.Labels[clusterv1.ClusterTopologyMachinePoolNameLabel])
	}
	return groups
}

func (inv *Inventory) addMachine(machine *clusterv1.Machine, groups map[groupKey]*Group) {
	m := &Machine{Machine: machine, ControlPlane: util.IsControlPlaneMachine(machine), Owner: owner(machine.OwnerReferences, groups)}
	m.UpdatingInPlace = updatingInPlace(m)
	if m.ControlPlane && m.Owner == nil {
		m.Owner = inv.ControlPlane
	}
	if group, recorded := state.ReadGroup(machine); recorded && m.Owner == nil {
		m.Detached, m.Owner, m.Outdated = true, groups[groupKey{KindDeployment, group.MachineDeployment}], group.Outdated
	}
	if name := machine.Status.NodeRef.Name; name != "" {
		if inv.Nodes[name] == nil {
			inv.Nodes[name] = &Node{Name: name}
		}
		if n := inv.Nodes[name]; n.Machine == nil && !belongsToAnother(n.Object, machine) {
			m.Node, n.Machine = n, m
			n.ControlPlane = n.ControlPlane || m.ControlPlane
		}
	}
	inv.Machines = append(inv.Machines, m)
	for g := m.Owner; g != nil; g = g.Parent {
		g.Machines = append(g.Machines, m)
		if m.Node != nil {
			g.Nodes = append(g.Nodes, m.Node)
		}
	}
}

// belongsToAnother tells a Node from an earlier one of its name, as on reused hardware.
func belongsToAnother(node *corev1.Node, machine *clusterv1.Machine) bool {
	return node != nil && node.Spec.ProviderID != "" && machine.Spec.ProviderID != "" && node.Spec.ProviderID != machine.Spec.ProviderID
}

func (inv *Inventory) addPoolNodes(pool *clusterv1.MachinePool, g *Group) {
	for _, ref := range pool.Status.NodeRefs {
		if n := inv.Nodes[ref.Name]; n != nil && n.Machine == nil {
			g.Nodes = append(g.Nodes, n)
		}
	}
}

func owner(refs []metav1.OwnerReference, groups map[groupKey]*Group) *Group {
	for _, ref := range refs {
		if g := groups[groupKey{ref.Kind, ref.Name}]; g != nil {
			return g
		}
	}
	return nil
}

func byName[T any, P interface {
	*T
	GetName() string
}](items []T) []P {
	sorted := make([]P, len(items))
	for i := range items {
		sorted[i] = &items[i]
	}
	slices.SortFunc(sorted, func(a, b P) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return sorted
}
