package uninstall

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// probeTimeout is how long a drydock that is running has to give itself away.
const probeTimeout = 5 * time.Second

// findUnelected returns the namespace of one of the clusters that a drydock without --leader-elect looks after, or "".
// Such a process holds no Lease and writes nothing while it is idle, so it has to be asked: for a dry run of
// a node that does not exist. The cluster is a real one, because every shard answers for one that is not.
func findUnelected(ctx context.Context, c client.Client, clusters []client.ObjectKey) (found string, err error) {
	var probes []*v1alpha1.NodeMaintenance
	defer func() {
		for _, probe := range probes {
			err = errors.Join(err, client.IgnoreNotFound(c.Delete(context.WithoutCancel(ctx), probe)))
		}
	}()
	for _, cluster := range clusters {
		name := "uninstall-probe-" + rand.String(5)
		probe := &v1alpha1.NodeMaintenance{
			ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: name},
			Spec:       v1alpha1.NodeMaintenanceSpec{ClusterName: cluster.Name, NodeNames: []string{name}, Stage: v1alpha1.StageIdle},
		}
		switch err := c.Create(context.WithoutCancel(ctx), probe); {
		case err == nil:
			probes = append(probes, probe)
		case meta.IsNoMatchError(err), apierrors.IsMethodNotSupported(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
			// The kind or the namespace is gone or going, and nothing of drydock's can be created there.
		default:
			return "", err
		}
	}
	for deadline := time.Now().Add(probeTimeout); len(probes) > 0 && time.Now().Before(deadline) && pause(ctx, probeTimeout/20); {
		for _, probe := range probes {
			if err := c.Get(ctx, client.ObjectKeyFromObject(probe), probe); err != nil {
				return "", err
			}
			if len(probe.Status.Conditions) > 0 {
				return probe.Namespace, nil
			}
		}
	}
	return "", ctx.Err()
}
