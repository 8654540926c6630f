package lab

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/test/lab/kubelet"
	"github.com/capi-drydock/drydock/test/lab/provider"
)

// HasChangedImage reports whether a node has an image from ChangeTemplate.
func HasChangedImage(node *corev1.Node) bool {
	return strings.HasPrefix(node.Labels[provider.ImageLabel], "image-")
}

// DeployFragile is Deploy for an app whose pods crash on every node that HasChangedImage. They
// begin by crashing everywhere, so that none is ever Ready on such a node.
func (c *Cluster) DeployFragile(ctx context.Context, app App) error {
	app.Behavior = kubelet.CrashLoop
	go wait.UntilWithContext(c.lifetime, func(ctx context.Context) {
		pods, _ := c.Pods(ctx, app.Name) // What fails is tried again.
		for _, pod := range pods {
			if pod.Spec.NodeName == "" || pod.Annotations[kubelet.BehaviorAnnotation] != string(kubelet.CrashLoop) {
				continue
			}
			if node, err := c.Node(ctx, pod.Spec.NodeName); err == nil && !HasChangedImage(node) {
				_ = c.SetPod(ctx, pod.Name, kubelet.Normal)
			}
		}
	}, 200*time.Millisecond)
	return c.Deploy(ctx, app)
}

// RevertTemplate gives a MachineDeployment the image that it began with, and does not wait.
func (c *Cluster) RevertTemplate(ctx context.Context, group string) error {
	c.images.Delete(group)
	if !c.spec.NoClusterClass {
		return c.Update(ctx, func(cluster *clusterv1.Cluster) {
			eachInTopology(cluster, []string{group}, func(_ **int32, overrides *[]clusterv1.ClusterVariable) {
				// Cluster API refuses an empty list.
				if *overrides = slices.DeleteFunc(*overrides, func(v clusterv1.ClusterVariable) bool { return v.Name == imageVariable }); len(*overrides) == 0 {
					*overrides = nil
				}
			})
		})
	}
	d, err := c.MachineDeployment(ctx, group)
	if err != nil {
		return err
	}
	return c.patch(ctx, d, `{"spec": {"template": {"spec": {"infrastructureRef": {"name": %q}}}}}`, c.Name+"-"+group)
}
