package cluster

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
)

func isDrainOf(cluster *clusterv1.Cluster, d *v1alpha1.NodeDrain) bool {
	return d.Spec.ClusterName == cluster.Name && d.Name == v1alpha1.NodeDrainName(cluster.Name, d.Spec.NodeName)
}

func createDrain(ctx context.Context, c client.Client, cluster *clusterv1.Cluster, spec v1alpha1.NodeDrainSpec) (*v1alpha1.NodeDrain, error) {
	d := &v1alpha1.NodeDrain{ObjectMeta: ownedBy(cluster, v1alpha1.NodeDrainName(cluster.Name, spec.NodeName)), Spec: *spec.DeepCopy()}
	return d, c.Create(ctx, d)
}

func patchDrain(ctx context.Context, c client.Client, current *v1alpha1.NodeDrain, spec v1alpha1.NodeDrainSpec) (*v1alpha1.NodeDrain, error) {
	replace, err := kube.ReplacePatch(current.UID, "spec", spec)
	if err != nil {
		return nil, err
	}
	d := &v1alpha1.NodeDrain{ObjectMeta: metav1.ObjectMeta{Namespace: current.Namespace, Name: current.Name}}
	return d, c.Patch(ctx, d, replace)
}

func deleteDrain(ctx context.Context, c client.Client, d *v1alpha1.NodeDrain) error {
	// A conflict means that another object has the name, so ours is gone.
	if err := c.Delete(ctx, d.DeepCopy(), client.Preconditions{UID: &d.UID}); !apierrors.IsConflict(err) {
		return client.IgnoreNotFound(err)
	}
	return nil
}

// ownedBy returns the metadata of an object that goes, and moves, with its Cluster.
func ownedBy(cluster *clusterv1.Cluster, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: cluster.Namespace, Name: name,
		Labels: map[string]string{clusterv1.ClusterNameLabel: cluster.Name},
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind, Name: cluster.Name, UID: cluster.UID,
		}},
	}
}
