package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/test/lab/kubelet"
	"github.com/capi-drydock/drydock/test/lab/provider"
)

// Update reads an object, has edit change it, and writes it, again if another writer came between.
func Update[T client.Object](ctx context.Context, c client.Client, object T, edit func(T)) error {
	return retry.RetryOnConflict(wait.Backoff{Steps: 50, Duration: retry.DefaultRetry.Duration, Jitter: 5}, func() error {
		if err := c.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		edit(object)
		return c.Update(ctx, object)
	})
}

// Update edits the Cluster.
func (c *Cluster) Update(ctx context.Context, edit func(*clusterv1.Cluster)) error {
	return Update(ctx, c.Scenario.Client, &clusterv1.Cluster{ObjectMeta: c.Scenario.Meta(c.Name)}, edit)
}

// UpdateNode edits a Node's metadata or spec.
func (c *Cluster) UpdateNode(ctx context.Context, name string, edit func(*corev1.Node)) error {
	node := &corev1.Node{}
	node.Name = name
	return Update(ctx, c.Client, node, edit)
}

// SetNode changes what a node's kubelet reports.
func (c *Cluster) SetNode(ctx context.Context, name string, state kubelet.State) error {
	return kubelet.Set(ctx, c.Client, name, state)
}

// OnNewNode has f edit each new Node before it is created. If f returns false, that machine is
// provisioned and never gets a Node. nil ends this.
func (c *Cluster) OnNewNode(f func(*corev1.Node) bool) {
	c.site.OnNewNode(f)
}

// PauseProvider with true keeps the steps that drydock cannot hold from finishing: the upgrade
// of a control plane without Machines, and the removal of a pool's machines.
func (c *Cluster) PauseProvider(paused bool) {
	c.site.PauseProvider(paused)
}

func (c *Cluster) patch(ctx context.Context, o client.Object, format string, args ...any) error {
	return c.Scenario.Client.Patch(ctx, o, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
}

func (c *Cluster) groupObject(ctx context.Context, name string) (client.Object, error) {
	if name == ControlPlane {
		return c.ControlPlane(ctx)
	}
	g, err := c.group(name)
	if err != nil {
		return nil, err
	}
	if g.Kind == MachineDeployment {
		return c.MachineDeployment(ctx, name)
	}
	return c.MachinePool(ctx, name)
}

func (c *Cluster) workerGroups() []string {
	names := make([]string, len(c.spec.Groups))
	for i, g := range c.spec.Groups {
		names[i] = g.Name
	}
	return names
}

// Upgrade asks for a version, and does not wait. Without ClusterClass it asks every group at once.
func (c *Cluster) Upgrade(ctx context.Context, version string) error {
	if !c.spec.NoClusterClass {
		return c.Update(ctx, func(cluster *clusterv1.Cluster) { cluster.Spec.Topology.Version = version })
	}
	for _, name := range append([]string{ControlPlane}, c.workerGroups()...) {
		o, err := c.groupObject(ctx, name)
		if err != nil {
			return err
		}
		format := `{"spec": {"template": {"spec": {"version": %q}}}}`
		if name == ControlPlane {
			format = `{"spec": {"version": %q}}`
		}
		if err := c.patch(ctx, o, format, version); err != nil {
			return err
		}
	}
	return nil
}

// Scale asks for a number of machines in a group, and does not wait.
func (c *Cluster) Scale(ctx context.Context, group string, replicas int32) error {
	o, err := c.groupObject(ctx, group)
	if err != nil {
		return err
	}
	if g, _ := c.group(group); c.spec.NoClusterClass || g.Autoscaled {
		return c.patch(ctx, o, `{"spec": {"replicas": %d}}`, replicas)
	}
	return c.Update(ctx, func(cluster *clusterv1.Cluster) {
		eachInTopology(cluster, []string{group}, func(count **int32, _ *[]clusterv1.ClusterVariable) { *count = &replicas })
	})
}

// ChangeTemplate gives those groups, or all workers, a new machine image, and does not wait.
// That rolls their machines without any lifecycle hook.
func (c *Cluster) ChangeTemplate(ctx context.Context, groups ...string) error {
	if len(groups) == 0 {
		groups = c.workerGroups()
	}
	image := "image-" + rand.String(5)
	var errs []error
	for _, group := range groups {
		c.images.Store(group, image)
		if c.spec.NoClusterClass {
			errs = append(errs, c.replaceTemplate(ctx, group, image))
		}
	}
	if c.spec.NoClusterClass {
		return errors.Join(errs...)
	}
	return c.Update(ctx, func(cluster *clusterv1.Cluster) {
		eachInTopology(cluster, groups, func(_ **int32, overrides *[]clusterv1.ClusterVariable) {
			*overrides = slices.DeleteFunc(*overrides, func(v clusterv1.ClusterVariable) bool { return v.Name == imageVariable })
			*overrides = append(*overrides, clusterv1.ClusterVariable{Name: imageVariable, Value: *jsonString(image)})
		})
	})
}

// image is the one that ChangeTemplate last gave the group, if any.
func (c *Cluster) image(group string) string {
	image, _ := c.images.Load(group)
	name, _ := image.(string)
	return name
}

func (c *Cluster) replaceTemplate(ctx context.Context, group, image string) error {
	o, err := c.groupObject(ctx, group)
	if err != nil {
		return err
	}
	if pool, ok := o.(*clusterv1.MachinePool); ok {
		infra := provider.MachinePool.New(pool.Namespace, pool.Spec.Template.Spec.InfrastructureRef.Name, provider.Spec{})
		return provider.SetSpec(ctx, c.Scenario.Client, infra, provider.Spec{Image: image})
	}
	template := provider.Machine.Template().New(o.GetNamespace(), o.GetName()+"-"+image, provider.Spec{Template: &provider.Template{Spec: provider.Spec{Image: image}}})
	if err := create(ctx, c.Scenario.Client, template); err != nil {
		return err
	}
	field := "template"
	if group == ControlPlane {
		field = "machineTemplate"
	}
	return c.patch(ctx, o, `{"spec": {%q: {"spec": {"infrastructureRef": {"name": %q}}}}}`, field, template.GetName())
}

func eachInTopology(cluster *clusterv1.Cluster, groups []string, edit func(replicas **int32, overrides *[]clusterv1.ClusterVariable)) {
	topology := &cluster.Spec.Topology
	if slices.Contains(groups, ControlPlane) {
		edit(&topology.ControlPlane.Replicas, &topology.ControlPlane.Variables.Overrides)
	}
	for i := range topology.Workers.MachineDeployments {
		if d := &topology.Workers.MachineDeployments[i]; slices.Contains(groups, d.Name) {
			edit(&d.Replicas, &d.Variables.Overrides)
		}
	}
	for i := range topology.Workers.MachinePools {
		if p := &topology.Workers.MachinePools[i]; slices.Contains(groups, p.Name) {
			edit(&p.Replicas, &p.Variables.Overrides)
		}
	}
}

func jsonString(s string) *apiextensionsv1.JSON {
	return &apiextensionsv1.JSON{Raw: []byte(strconv.Quote(s))}
}
