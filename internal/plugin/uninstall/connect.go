package uninstall

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/workload"
)

// workloadTimeout bounds each request to a workload cluster.
const workloadTimeout = 30 * time.Second

// connect returns a client for a workload cluster, or nil if it has no API server yet, or none any more.
func connect(ctx context.Context, management client.Client, cluster *clusterv1.Cluster) (client.Client, error) {
	clients, err := workload.NewClients(ctx, management, client.ObjectKeyFromObject(cluster),
		workload.ClientOptions{UserAgent: "kubectl-drydock/" + kube.VersionString(), Timeout: workloadTimeout, QPS: 50, Burst: 100})
	if apierrors.IsNotFound(err) && (!cluster.DeletionTimestamp.IsZero() || !ptr.Deref(cluster.Status.Initialization.ControlPlaneInitialized, false)) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return client.New(clients.Config, client.Options{HTTPClient: clients.HTTP, Scheme: management.Scheme()})
}
