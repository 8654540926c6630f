package workload

import (
	"context"
	"fmt"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pod identifies the pod that drydock runs in. It is zero outside a cluster.
type Pod struct {
	Namespace, Name string
	UID             types.UID
}

// OwnPod returns the pod that the Deployment names in the environment.
func OwnPod() Pod {
	return Pod{Namespace: os.Getenv("POD_NAMESPACE"), Name: os.Getenv("POD_NAME"), UID: types.UID(os.Getenv("POD_UID"))}
}

// runsIn reports whether the pod is one of a cluster's, which then manages itself.
func (p Pod) runsIn(ctx context.Context, cluster kubernetes.Interface) (bool, error) {
	if p.Namespace == "" || p.Name == "" || p.UID == "" {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	pod, err := cluster.CoreV1().Pods(p.Namespace).Get(ctx, p.Name, metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("looking for drydock's own pod: %w", err)
	}
	return err == nil && pod.UID == p.UID, nil
}

// fromInside returns a kubeconfig's credentials with the address at which a pod reaches its own cluster, as Cluster
// API's controllers use it. That does not depend on the load balancer, whose nodes drydock may be draining.
func fromInside(config, management *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Host, config.ServerName, config.Proxy = management.Host, management.ServerName, management.Proxy
	config.CAFile, config.CAData, config.Insecure = management.CAFile, management.CAData, management.Insecure
	return config
}
