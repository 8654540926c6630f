// Package snapshot reads what the management cluster knows about a namespace's clusters, once, so that
// the plugin's answers can be pure functions of it. It also finds objects by the names that people type.
package snapshot

import (
	"cmp"
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// Snapshot is the objects of one namespace, or of all. Each list is in the API server's order: by
// namespace and name.
type Snapshot struct {
	// At is when they were read.
	At time.Time

	Clusters     []clusterv1.Cluster
	Policies     []v1alpha1.MaintenancePolicy
	Summaries    []v1alpha1.ClusterMaintenance
	Maintenances []v1alpha1.NodeMaintenance
	Drains       []v1alpha1.NodeDrain
	// Leaders is empty if the user may not read drydock's Leases.
	Leaders Leaders

	// Machines and Pools are read only by LoadMachines.
	Machines []clusterv1.Machine
	Pools    []clusterv1.MachinePool
	// Deployments and Sets are read only by LoadGroups.
	Deployments []clusterv1.MachineDeployment
	Sets        []clusterv1.MachineSet
}

// Load reads the Clusters and drydock's own objects of a namespace, or of all if it is empty.
func Load(ctx context.Context, c client.Reader, namespace string) (*Snapshot, error) {
	var (
		clusters     clusterv1.ClusterList
		policies     v1alpha1.MaintenancePolicyList
		summaries    v1alpha1.ClusterMaintenanceList
		maintenances v1alpha1.NodeMaintenanceList
		drains       v1alpha1.NodeDrainList
	)
	if err := listAll(ctx, c, namespace, &clusters, &policies, &summaries, &maintenances, &drains); err != nil {
		return nil, err
	}
	return &Snapshot{
		At:           time.Now(),
		Clusters:     clusters.Items,
		Policies:     append(policies.Items, readFleetPolicies(ctx, c, namespace, summaries.Items)...),
		Summaries:    summaries.Items,
		Maintenances: maintenances.Items,
		Drains:       drains.Items,
		Leaders:      readLeaders(ctx, c),
	}, nil
}

// LoadMachines is Load with the Machines and MachinePools, which can be many.
func LoadMachines(ctx context.Context, c client.Reader, namespace string) (*Snapshot, error) {
	s, err := Load(ctx, c, namespace)
	if err != nil {
		return nil, err
	}
	var (
		machines clusterv1.MachineList
		pools    clusterv1.MachinePoolList
	)
	if err := listAll(ctx, c, namespace, &machines, &pools); err != nil {
		return nil, err
	}
	s.Machines, s.Pools = machines.Items, pools.Items
	return s, nil
}

// LoadGroups is LoadMachines with the MachineDeployments and MachineSets.
func LoadGroups(ctx context.Context, c client.Reader, namespace string) (*Snapshot, error) {
	s, err := LoadMachines(ctx, c, namespace)
	if err != nil {
		return nil, err
	}
	var (
		deployments clusterv1.MachineDeploymentList
		machineSets clusterv1.MachineSetList
	)
	if err := listAll(ctx, c, namespace, &deployments, &machineSets); err != nil {
		return nil, err
	}
	s.Deployments, s.Sets = deployments.Items, machineSets.Items
	return s, nil
}

func listAll(ctx context.Context, c client.Reader, namespace string, lists ...client.ObjectList) error {
	errs := make([]error, len(lists))
	var group sync.WaitGroup
	for i, list := range lists {
		group.Go(func() { errs[i] = c.List(ctx, list, client.InNamespace(namespace)) })
	}
	group.Wait()
	// The lists mostly fail for one cause, and the message should not depend on which failed first.
	return cmp.Or(errs...)
}

// Cluster is one cluster's share of a Snapshot.
type Cluster struct {
	*clusterv1.Cluster
	At time.Time
	// Summary is nil unless drydock manages the cluster.
	Summary *v1alpha1.ClusterMaintenance
	// Silent, if set, says that the drydock which wrote Summary has stopped and none has taken over.
	Silent string
	// Policies are those that may select it: its namespace's own, and the fleet-wide ones that Summary names.
	Policies []v1alpha1.MaintenancePolicy
	// Hidden are the fleet-wide policies that Summary names and that could not be read.
	Hidden []string
	// GoesFirst is whether a policy that could be read has other clusters wait for this one.
	GoesFirst    bool
	Maintenances []v1alpha1.NodeMaintenance
	Drains       []v1alpha1.NodeDrain
	Machines     []clusterv1.Machine
	Pools        []clusterv1.MachinePool
	Deployments  []clusterv1.MachineDeployment
	Sets         []clusterv1.MachineSet
}

// All returns every cluster.
func (s *Snapshot) All() []Cluster {
	clusters := make([]Cluster, len(s.Clusters))
	byKey := make(map[client.ObjectKey]*Cluster, len(clusters))
	for i := range s.Clusters {
		clusters[i] = Cluster{Cluster: &s.Clusters[i], At: s.At}
		byKey[client.ObjectKeyFromObject(&s.Clusters[i])] = &clusters[i]
	}
	of := func(namespace, name string) *Cluster {
		// What belongs to no Cluster is dropped.
		return cmp.Or(byKey[client.ObjectKey{Namespace: namespace, Name: name}], &Cluster{})
	}
	for i, summary := range s.Summaries {
		c := of(summary.Namespace, summary.Name)
		c.Summary, c.Silent = &s.Summaries[i], s.Leaders.silence(summary.Status.ObservedBy)
	}
	for _, m := range s.Maintenances {
		c := of(m.Namespace, m.Spec.ClusterName)
		c.Maintenances = append(c.Maintenances, m)
	}
	for _, d := range s.Drains {
		c := of(d.Namespace, d.Spec.ClusterName)
		c.Drains = append(c.Drains, d)
	}
	for _, m := range s.Machines {
		c := of(m.Namespace, m.Spec.ClusterName)
		c.Machines = append(c.Machines, m)
	}
	for _, p := range s.Pools {
		c := of(p.Namespace, p.Spec.ClusterName)
		c.Pools = append(c.Pools, p)
	}
	for _, d := range s.Deployments {
		c := of(d.Namespace, d.Spec.ClusterName)
		c.Deployments = append(c.Deployments, d)
	}
	for _, set := range s.Sets {
		c := of(set.Namespace, set.Spec.ClusterName)
		c.Sets = append(c.Sets, set)
	}
	s.sharePolicies(clusters)
	return clusters
}

// Absent returns a stand-in for each Cluster that a NodeMaintenance names and that does not exist.
func (s *Snapshot) Absent() []Cluster {
	var absent []Cluster
	for _, m := range s.Maintenances {
		if find(s.Clusters, func(c *clusterv1.Cluster) bool { return c.Namespace == m.Namespace && c.Name == m.Spec.ClusterName }) == nil {
			standIn := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Spec.ClusterName}}
			absent = append(absent, Cluster{Cluster: standIn, At: s.At, Maintenances: []v1alpha1.NodeMaintenance{m}})
		}
	}
	return absent
}

// Report returns the status of the cluster's ClusterMaintenance, or the zero value.
func (c Cluster) Report() v1alpha1.ClusterMaintenanceStatus {
	if c.Summary == nil {
		return v1alpha1.ClusterMaintenanceStatus{}
	}
	return c.Summary.Status
}

// Condition returns a condition of the cluster's ClusterMaintenance, or the zero value.
func (c Cluster) Condition(conditionType string) metav1.Condition {
	if c.Summary == nil {
		return metav1.Condition{}
	}
	return Condition(c.Summary, conditionType)
}

// Drain returns a node's NodeDrain, or nil.
func (c Cluster) Drain(node string) *v1alpha1.NodeDrain {
	return find(c.Drains, func(d *v1alpha1.NodeDrain) bool { return d.Spec.NodeName == node })
}

// Maintenance returns one of the cluster's NodeMaintenances, or nil.
func (c Cluster) Maintenance(name string) *v1alpha1.NodeMaintenance {
	return find(c.Maintenances, func(m *v1alpha1.NodeMaintenance) bool { return m.Name == name })
}

// Machine returns one of the cluster's Machines, or nil.
func (c Cluster) Machine(name string) *clusterv1.Machine {
	return find(c.Machines, func(m *clusterv1.Machine) bool { return m.Name == name })
}

// MachineOf returns a node's Machine, or nil.
func (c Cluster) MachineOf(node string) *clusterv1.Machine {
	return find(c.Machines, func(m *clusterv1.Machine) bool { return m.Status.NodeRef.Name == node })
}

// Nodes returns the names of the nodes that the management cluster knows of. The cluster may have more.
func (c Cluster) Nodes() []string {
	nodes := sets.New[string]()
	for i := range c.Machines {
		nodes.Insert(c.Machines[i].Status.NodeRef.Name)
	}
	for i := range c.Pools {
		for _, ref := range c.Pools[i].Status.NodeRefs {
			nodes.Insert(ref.Name)
		}
	}
	for i := range c.Drains {
		nodes.Insert(c.Drains[i].Spec.NodeName)
	}
	return sets.List(nodes.Delete(""))
}

// Conditioned is an object with conditions.
type Conditioned interface {
	GetGeneration() int64
	GetConditions() []metav1.Condition
}

// Condition returns an object's condition if it describes the present spec, and otherwise the zero value.
func Condition(o Conditioned, conditionType string) metav1.Condition {
	if c := meta.FindStatusCondition(o.GetConditions(), conditionType); c != nil && c.ObservedGeneration >= o.GetGeneration() {
		return *c
	}
	return metav1.Condition{}
}

func find[T any](items []T, matches func(*T) bool) *T {
	for i := range items {
		if matches(&items[i]) {
			return &items[i]
		}
	}
	return nil
}
