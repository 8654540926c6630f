package workload

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Clients reach one workload cluster.
type Clients struct {
	// Config and HTTP are for building further clients.
	Config *rest.Config
	HTTP   *http.Client
	Client kubernetes.Interface
}

// ClientOptions are the fields of a rest.Config that a kubeconfig does not decide.
type ClientOptions struct {
	UserAgent string
	Timeout   time.Duration
	QPS       float32
	Burst     int
}

// NewClients returns Clients for a caller that has no Connection: the cluster is not managed, or the
// manager is not running. It sends the cluster nothing. A Secret that must not be used gives a *KubeconfigError.
func NewClients(ctx context.Context, secrets client.Reader, cluster types.NamespacedName, o ClientOptions) (Clients, error) {
	config, err := readConfig(ctx, secrets, cluster)
	if err != nil {
		return Clients{}, err
	}
	config.UserAgent, config.Timeout, config.QPS, config.Burst = o.UserAgent, o.Timeout, o.QPS, o.Burst
	return clientsFor(config)
}

func readConfig(ctx context.Context, secrets client.Reader, cluster types.NamespacedName) (*rest.Config, error) {
	s, err := secret.Get(ctx, secrets, cluster, secret.Kubeconfig)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := safeKubeconfig(s)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", s.Name, err)
	}
	return config, nil
}

// clientsFor takes a config that was made from the result of safeKubeconfig.
func clientsFor(config *rest.Config) (Clients, error) {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return Clients{}, fmt.Errorf("building a client: %w", err)
	}
	typed, err := TypedClient(config, httpClient)
	if err != nil {
		return Clients{}, fmt.Errorf("building a client: %w", err)
	}
	return Clients{Config: config, HTTP: httpClient, Client: typed}, nil
}

// TypedClient returns a client for Kubernetes' own kinds that speaks protobuf.
func TypedClient(config *rest.Config, httpClient *http.Client) (kubernetes.Interface, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	return kubernetes.NewForConfigAndClient(config, httpClient)
}
