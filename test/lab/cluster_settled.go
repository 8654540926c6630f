package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/conditions"

	"github.com/capi-drydock/drydock/test/lab/provider"
)

// WaitSettled waits until the cluster is Settled.
func (c *Cluster) WaitSettled(ctx context.Context) error {
	return Until(ctx, "cluster "+c.Name+" to settle", c.Settled)
}

// Settled returns nil if every group has the machines, the version and the image that were last asked
// for, and all nodes are Ready. Otherwise it says what is missing.
func (c *Cluster) Settled(ctx context.Context) error {
	return c.SettledWithout(ctx)
}

// SettledWithout is Settled as if those nodes and their Machines were gone.
func (c *Cluster) SettledWithout(ctx context.Context, ignored ...string) error {
	cluster, err := c.Get(ctx)
	if err != nil {
		return err
	}
	topology := cluster.Spec.Topology
	if reconciled := conditions.Get(cluster, clusterv1.ClusterTopologyReconciledCondition); topology.IsDefined() &&
		(reconciled == nil || reconciled.ObservedGeneration != cluster.Generation || !conditions.IsTrue(cluster, reconciled.Type)) {
		return fmt.Errorf("the topology is not reconciled: %v", reconciled)
	}
	machines, err := c.Machines(ctx)
	if err != nil {
		return err
	}
	machines = slices.DeleteFunc(machines, func(m clusterv1.Machine) bool { return slices.Contains(ignored, m.Status.NodeRef.Name) })
	for _, m := range machines {
		if m.DeletionTimestamp != nil || !conditions.IsTrue(&m, clusterv1.MachineReadyCondition) || conditions.IsFalse(&m, clusterv1.MachineUpToDateCondition) {
			return fmt.Errorf("the Machine %s is %s, and not both ready and up to date", m.Name, m.Status.Phase)
		}
	}
	wanted, err := c.wantedGroups(ctx)
	if err != nil {
		return err
	}
	nodes, err := c.Nodes(ctx)
	if err != nil {
		return err
	}
	nodes = slices.DeleteFunc(nodes, func(n corev1.Node) bool { return slices.Contains(ignored, n.Name) })
	for name, want := range wanted {
		if topology.IsDefined() {
			want.version = topology.Version
		}
		if err := want.check(name, nodes, machines); err != nil {
			return err
		}
	}
	return nil
}

// wantedGroup is what a group's own object asks for.
type wantedGroup struct {
	replicas       int
	version, image string
	hasMachines    bool
}

func (c *Cluster) wantedGroups(ctx context.Context) (map[string]wantedGroup, error) {
	controlPlane, err := c.ControlPlane(ctx)
	if err != nil {
		return nil, err
	}
	version, _, _ := unstructured.NestedString(controlPlane.Object, "spec", "version")
	replicas, _, _ := unstructured.NestedInt64(controlPlane.Object, "spec", "replicas")
	if running, _, _ := unstructured.NestedString(controlPlane.Object, "status", "version"); running != version {
		return nil, errors.New("the control plane is not at " + version)
	}
	wanted := map[string]wantedGroup{ControlPlane: {replicas: int(replicas), version: version, image: c.image(ControlPlane), hasMachines: true}}

	deployments, pools := &clusterv1.MachineDeploymentList{}, &clusterv1.MachinePoolList{}
	if err := errors.Join(c.listOwned(ctx, deployments), c.listOwned(ctx, pools)); err != nil {
		return nil, err
	}
	for _, d := range deployments.Items {
		name, want := d.Labels[GroupLabel], ptr.Deref(d.Spec.Replicas, 0)
		if d.Status.ObservedGeneration != d.Generation || ptr.Deref(d.Status.UpToDateReplicas, 0) != want || ptr.Deref(d.Status.AvailableReplicas, 0) != want {
			return nil, fmt.Errorf("the MachineDeployment %s is %s", d.Name, d.Status.Phase)
		}
		wanted[name] = wantedGroup{replicas: int(want), version: d.Spec.Template.Spec.Version, image: c.image(name), hasMachines: true}
	}
	for _, p := range pools.Items {
		g, err := c.group(p.Labels[GroupLabel])
		if err != nil {
			return nil, err
		}
		want := int(ptr.Deref(p.Spec.Replicas, 0))
		if len(p.Status.NodeRefs) != want {
			return nil, fmt.Errorf("the MachinePool %s knows %d of %d nodes", p.Name, len(p.Status.NodeRefs), want)
		}
		wanted[g.Name] = wantedGroup{replicas: want, version: p.Spec.Template.Spec.Version, image: c.image(g.Name), hasMachines: g.Kind == PoolWithMachines}
	}
	return wanted, nil
}

func (w wantedGroup) check(name string, nodes []corev1.Node, machines []clusterv1.Machine) error {
	have := 0
	for _, node := range nodes {
		if node.Labels[GroupLabel] != name {
			continue
		}
		have++
		switch {
		case node.Status.NodeInfo.KubeletVersion != w.version:
			return fmt.Errorf("node %s is not at %s", node.Name, w.version)
		case w.image != "" && node.Labels[provider.ImageLabel] != w.image:
			return fmt.Errorf("node %s is from an old template", node.Name)
		case !util.IsNodeReady(&node) || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady }):
			return fmt.Errorf("node %s is not ready", node.Name)
		case w.hasMachines && !slices.ContainsFunc(machines, func(m clusterv1.Machine) bool { return m.Status.NodeRef.Name == node.Name }):
			return fmt.Errorf("node %s has no Machine", node.Name)
		}
	}
	if have != w.replicas {
		return fmt.Errorf("group %s has %d of %d nodes", name, have, w.replicas)
	}
	return nil
}
