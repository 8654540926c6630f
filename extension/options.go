package extension

import (
	"github.com/spf13/pflag"
	"sigs.k8s.io/cluster-api/util/flags"

	"github.com/capi-drydock/drydock/internal/controller/node"
	"github.com/capi-drydock/drydock/internal/notify"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

// Options are the extension's settings. They are set through flags, which AddFlags defines.
type Options struct {
	shard   policy.Shard
	manager flags.ManagerOptions

	webhookPort         int
	webhookCertDir      string
	webhookClientCAName string
	healthAddr          string
	profilerAddr        string

	leaderElect          bool
	leaderElectNamespace string

	apiQPS, workloadQPS     float32
	apiBurst, workloadBurst int

	node          node.Options
	callbackHosts notify.Hosts
}

// AddFlags defines the flags, and gives the options their defaults.
func (o *Options) AddFlags(fs *pflag.FlagSet) {
	fs.StringVar(&o.shard.Namespace, "namespace", "", "The only namespace whose clusters are looked after. All by default.")
	fs.StringVar(&o.shard.WatchFilter, "watch-filter", "", "Look after only the Clusters whose label cluster.x-k8s.io/watch-filter has this value.")
	fs.StringVar(&o.shard.FleetNamespace, "fleet-namespace", "", "The namespace whose MaintenancePolicies may select Clusters in other namespaces. None by default.")

	fs.IntVar(&o.webhookPort, "webhook-port", 9443, "The port on which Cluster API's hooks are answered.")
	fs.StringVar(&o.webhookCertDir, "webhook-cert-dir", "/tmp/k8s-webhook-server/serving-certs/", "The folder with tls.crt and tls.key. They are reloaded when they change.")
	fs.StringVar(&o.webhookClientCAName, "webhook-client-ca-name", "", "A file in --webhook-cert-dir. If set, callers need a client certificate that one of its CAs has signed.")
	fs.StringVar(&o.healthAddr, "health-addr", ":9440", "The address of /healthz and /readyz.")
	fs.StringVar(&o.profilerAddr, "profiler-address", "", "The address of an unauthenticated pprof server, such as localhost:6060. None by default.")
	flags.AddManagerOptions(fs, &o.manager)

	fs.BoolVar(&o.leaderElect, "leader-elect", false, "Elect one replica to act. All answer hooks. Without it, run one process only.")
	fs.StringVar(&o.leaderElectNamespace, "leader-elect-namespace", "", "The namespace of the leader's Lease. By default $POD_NAMESPACE, then --namespace, then default.")

	fs.Float32Var(&o.apiQPS, "kube-api-qps", 100, "Requests per second to the management cluster, for each kind.")
	fs.IntVar(&o.apiBurst, "kube-api-burst", 200, "The burst above --kube-api-qps.")
	fs.Float32Var(&o.workloadQPS, "clustercache-client-qps", 200, "Requests per second to each workload cluster.")
	fs.IntVar(&o.workloadBurst, "clustercache-client-burst", 400, "The burst above --clustercache-client-qps.")
	o.node.AddFlags(fs)

	fs.Var(&o.callbackHosts, "callback-allowed-hosts", "The hosts that callbacks may go to, separated by commas: names, *.wildcards, addresses and CIDR ranges. None by default.")
}
