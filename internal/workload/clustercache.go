package workload

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/util/secret"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
)

// refusalLifetime outlasts several of the cluster cache's attempts to connect, which are 30 seconds apart.
// Each renews the refusal, so only that of a cluster which is gone runs out.
const refusalLifetime = 5 * time.Minute

// SetupClusterCache is clustercache.SetupWithManager for kubeconfig Secrets that are not trusted. Cluster
// API's cache alone would read the files that they name, and only logs why it does not connect.
func SetupClusterCache(ctx context.Context, mgr ctrl.Manager, options clustercache.Options, controllerOptions controller.Options) (ClusterCache, error) {
	secrets := safeSecrets{Reader: options.SecretClient, refusals: cache.NewExpiring()}
	options.SecretClient = secrets
	clusters, err := clustercache.SetupWithManager(ctx, mgr, options, controllerOptions)
	if err != nil {
		return ClusterCache{}, err
	}
	return ClusterCache{ClusterCache: clusters, secrets: secrets}, nil
}

// safeSecrets reads kubeconfig Secrets through safeKubeconfig, and remembers those that it refused.
type safeSecrets struct {
	client.Reader
	// refusals has an error for each Secret's key.
	refusals *cache.Expiring
}

func (s safeSecrets) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	read, ok := object.(*corev1.Secret)
	if !ok {
		return fmt.Errorf("a %T holds no kubeconfig", object)
	}
	if err := s.Reader.Get(ctx, key, read, options...); err != nil {
		s.refusals.Delete(key)
		return err
	}
	kubeconfig, err := safeKubeconfig(read)
	read.Data = map[string][]byte{secret.KubeconfigDataName: kubeconfig}
	if err != nil {
		s.refusals.Set(key, err, refusalLifetime)
		return err
	}
	s.refusals.Delete(key)
	return nil
}

// ClusterCache is Cluster API's cluster cache, which here reads only the kubeconfigs that are safe.
type ClusterCache struct {
	clustercache.ClusterCache
	secrets safeSecrets
}

// GetRESTConfig returns a *KubeconfigError if that is why the cluster is not connected.
func (c ClusterCache) GetRESTConfig(ctx context.Context, cluster client.ObjectKey) (*rest.Config, error) {
	config, err := c.ClusterCache.GetRESTConfig(ctx, cluster)
	if err != nil {
		if refusal, ok := c.secrets.refusals.Get(client.ObjectKey{Namespace: cluster.Namespace, Name: secret.Name(cluster.Name, secret.Kubeconfig)}); ok {
			return nil, refusal.(error)
		}
	}
	return config, err
}
