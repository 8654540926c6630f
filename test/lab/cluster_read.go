package lab

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/external"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// inGroups selects the objects of those groups, or with none of all.
func inGroups(base labels.Set, groups []string) (client.ListOption, error) {
	selector := base.AsSelector()
	if len(groups) > 0 {
		in, err := labels.NewRequirement(GroupLabel, selection.In, groups)
		if err != nil {
			return nil, err
		}
		selector = selector.Add(*in)
	}
	return client.MatchingLabelsSelector{Selector: selector}, nil
}

func (c *Cluster) listOwned(ctx context.Context, list client.ObjectList, groups ...string) error {
	selector, err := inGroups(labels.Set{clusterv1.ClusterNameLabel: c.Name}, groups)
	if err != nil {
		return err
	}
	return c.Scenario.Client.List(ctx, list, client.InNamespace(c.Scenario.Namespace), selector)
}

// Machines returns the Machines of those groups, or of all, sorted by name.
func (c *Cluster) Machines(ctx context.Context, groups ...string) ([]clusterv1.Machine, error) {
	list := &clusterv1.MachineList{}
	err := c.listOwned(ctx, list, groups...)
	return list.Items, err
}

// Nodes returns the Nodes of those groups, or of all, sorted by name.
func (c *Cluster) Nodes(ctx context.Context, groups ...string) ([]corev1.Node, error) {
	selector, err := inGroups(labels.Set{}, groups)
	if err != nil {
		return nil, err
	}
	list := &corev1.NodeList{}
	err = c.Client.List(ctx, list, selector)
	return list.Items, err
}

// NodeNames returns the names of Nodes.
func (c *Cluster) NodeNames(ctx context.Context, groups ...string) ([]string, error) {
	nodes, err := c.Nodes(ctx, groups...)
	names := make([]string, len(nodes))
	for i := range nodes {
		names[i] = nodes[i].Name
	}
	return names, err
}

// Node reads one Node.
func (c *Cluster) Node(ctx context.Context, name string) (*corev1.Node, error) {
	node := &corev1.Node{}
	return node, c.Client.Get(ctx, client.ObjectKey{Name: name}, node)
}

// MachineOf reads the Machine of a node.
func (c *Cluster) MachineOf(ctx context.Context, node string) (*clusterv1.Machine, error) {
	machines, err := c.Machines(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(machines, func(m clusterv1.Machine) bool { return m.Status.NodeRef.Name == node })
	if i < 0 {
		return nil, fmt.Errorf("node %s has no Machine", node)
	}
	return &machines[i], nil
}

// PodsOn returns all pods of a node.
func (c *Cluster) PodsOn(ctx context.Context, node string) ([]corev1.Pod, error) {
	list := &corev1.PodList{}
	err := c.Client.List(ctx, list, client.MatchingFields{"spec.nodeName": node})
	return list.Items, err
}

// MachineDeployment reads a group's MachineDeployment.
func (c *Cluster) MachineDeployment(ctx context.Context, group string) (*clusterv1.MachineDeployment, error) {
	list := &clusterv1.MachineDeploymentList{}
	if err := c.listOwned(ctx, list, group); err != nil {
		return nil, err
	}
	return only(list.Items, "MachineDeployments", group)
}

// MachinePool reads a group's MachinePool.
func (c *Cluster) MachinePool(ctx context.Context, group string) (*clusterv1.MachinePool, error) {
	list := &clusterv1.MachinePoolList{}
	if err := c.listOwned(ctx, list, group); err != nil {
		return nil, err
	}
	return only(list.Items, "MachinePools", group)
}

func only[T any](items []T, kinds, group string) (*T, error) {
	if len(items) != 1 {
		return nil, fmt.Errorf("group %s has %d %s", group, len(items), kinds)
	}
	return &items[0], nil
}

// ControlPlane reads the control plane, of whichever kind.
func (c *Cluster) ControlPlane(ctx context.Context) (*unstructured.Unstructured, error) {
	cluster, err := c.Get(ctx)
	if err != nil {
		return nil, err
	}
	return external.GetObjectFromContractVersionedRef(ctx, c.Scenario.Client, cluster.Spec.ControlPlaneRef, cluster.Namespace)
}
