package uninstall

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/kube"
)

// workloadTimeout bounds each request to a workload cluster.
const workloadTimeout = 30 * time.Second

// connect returns a client for a workload cluster, or nil if it has no API server yet, or none any more.
func connect(ctx context.Context, management client.Client, cluster *clusterv1.Cluster) (client.Client, error) {
	secret := &corev1.Secret{}
	err := management.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Name + "-kubeconfig"}, secret)
	if apierrors.IsNotFound(err) && (!cluster.DeletionTimestamp.IsZero() || !ptr.Deref(cluster.Status.Initialization.ControlPlaneInitialized, false)) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	config, err := restConfig(secret.Data["value"])
	if err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", secret.Name, err)
	}
	config.UserAgent, config.Timeout, config.QPS, config.Burst = "kubectl-drydock/"+kube.VersionString(), workloadTimeout, 50, 100
	return client.New(config, client.Options{Scheme: management.Scheme()})
}

// restConfig reads a kubeconfig that a tenant may have written, on an administrator's machine. It must
// stand alone: one that names a program or a file would run it, or send it to a server of its choice.
func restConfig(kubeconfig []byte) (*rest.Config, error) {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil, err
	}
	local := false
	for _, user := range config.AuthInfos {
		local = local || user.Exec != nil || user.AuthProvider != nil || user.TokenFile != "" || user.ClientCertificate != "" || user.ClientKey != ""
	}
	for _, cluster := range config.Clusters {
		local = local || cluster.CertificateAuthority != ""
	}
	if local {
		return nil, errors.New("its kubeconfig refers to a program or a file on this machine, which is not safe to follow")
	}
	return clientcmd.NewNonInteractiveClientConfig(*config, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
}
