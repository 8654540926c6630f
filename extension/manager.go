package extension

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimecatalog "sigs.k8s.io/cluster-api/api/runtime/catalog"
	runtimehooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/cluster-api/exp/runtime/server"
	"sigs.k8s.io/cluster-api/util/flags"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube/leader"
)

// The diagnostics server checks who calls it.
// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

func newManager(config *rest.Config, election *leader.Election, o *Options) (ctrl.Manager, *server.Server, error) {
	scheme, catalog := runtime.NewScheme(), runtimecatalog.New()
	tlsOptions, metrics, err := flags.GetManagerOptions(o.manager)
	if err := errors.Join(err, clientgoscheme.AddToScheme(scheme), clusterv1.AddToScheme(scheme), runtimev1.AddToScheme(scheme),
		v1alpha1.AddToScheme(scheme), runtimehooksv1.AddToCatalog(catalog)); err != nil {
		return nil, nil, err
	}
	hooks, err := server.New(server.Options{
		Catalog: catalog, Port: o.webhookPort, CertDir: o.webhookCertDir, ClientCAName: o.webhookClientCAName, TLSOpts: tlsOptions,
	})
	if err != nil {
		return nil, nil, err
	}
	// Only the reconcilers' client is fenced. The election itself and the diagnostics server write on any replica.
	fenced := rest.CopyConfig(config)
	fenced.Wrap(election.Fence)
	fencedHTTP, err := rest.HTTPClientFor(fenced)
	if err != nil {
		return nil, nil, err
	}

	options := ctrl.Options{
		Scheme:                 scheme,
		MapperProvider:         newMapper,
		Cache:                  cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Client:                 client.Options{HTTPClient: fencedHTTP, Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}},
		WebhookServer:          hooks,
		Metrics:                *metrics,
		HealthProbeBindAddress: o.healthAddr,
		PprofBindAddress:       o.profilerAddr,

		LeaderElection:                      o.leaderElect,
		LeaderElectionID:                    leader.LeaseName(o.shard.Namespace, o.shard.WatchFilter),
		LeaderElectionResourceLockInterface: election.Lock(),
		LeaderElectionReleaseOnCancel:       true,
		LeaseDuration:                       new(leader.LeaseDuration),
		RenewDeadline:                       new(leader.RenewDeadline),
	}
	if o.shard.Namespace != "" {
		options.Cache.DefaultNamespaces = map[string]cache.Config{o.shard.Namespace: {}}
		if fleet := o.shard.FleetNamespace; fleet != "" {
			options.Cache.ByObject = map[client.Object]cache.ByObject{
				&v1alpha1.MaintenancePolicy{}: {Namespaces: map[string]cache.Config{o.shard.Namespace: {}, fleet: {}}},
			}
		}
	}
	mgr, err := ctrl.NewManager(config, options)
	if err != nil {
		return nil, nil, fmt.Errorf("setting up the manager: %w", err)
	}
	// Readiness waits for neither the cache nor the lease: Cluster API cannot start until Discovery is answered.
	err = errors.Join(mgr.AddReadyzCheck("hooks", mgr.GetWebhookServer().StartedChecker()), mgr.AddHealthzCheck("ping", healthz.Ping))
	return mgr, hooks, err
}

func newElection(config *rest.Config, o *Options) (*leader.Election, error) {
	if !o.leaderElect {
		return leader.Sole(), nil
	}
	return leader.New(config, leaseKey(o))
}

func leaseKey(o *Options) types.NamespacedName {
	namespace := cmp.Or(o.leaderElectNamespace, os.Getenv("POD_NAMESPACE"), o.shard.Namespace, metav1.NamespaceDefault)
	return types.NamespacedName{Namespace: namespace, Name: leader.LeaseName(o.shard.Namespace, o.shard.WatchFilter)}
}
