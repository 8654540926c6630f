package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/plugin/hint"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
)

// requestTimeout bounds each request unless --request-timeout does, so that a dead connection is noticed.
const requestTimeout = 30 * time.Second

// session is what the commands share: the common flags, the output and the connection.
type session struct {
	config        *genericclioptions.ConfigFlags
	globalFlags   *pflag.FlagSet
	cluster       string
	allNamespaces bool
	format        view.Format
	waitTimeout   time.Duration

	out, errOut *view.Terminal

	// running is whether the command line has been accepted.
	running bool

	// The rest is set by connect.
	client    client.Client
	namespace string
	commands  hint.Commands
}

func newSession(streams genericiooptions.IOStreams) *session {
	config := genericclioptions.NewConfigFlags(true)
	// --cluster names a Cluster here, not an entry of the kubeconfig, and nothing is cached on disk.
	config.ClusterName, config.CacheDir = nil, nil
	return &session{config: config, out: view.NewTerminal(streams.Out), errOut: view.NewTerminal(streams.ErrOut)}
}

// run makes a cobra RunE of a function that needs the management cluster.
func (s *session) run(f func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s.running = true
		if err := s.connect(); err != nil {
			return err
		}
		return f(cmd.Context(), args)
	}
}

func (s *session) connect() error {
	config, err := s.config.ToRESTConfig()
	if err != nil {
		return err
	}
	config.UserAgent = "kubectl-drydock/" + kube.VersionString()
	config.WarningHandlerWithContext = s
	config.QPS, config.Burst = 100, 200
	if config.Timeout == 0 {
		config.Timeout = requestTimeout
	}
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, coordinationv1.AddToScheme, clusterv1.AddToScheme, runtimev1.AddToScheme, v1alpha1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return err
	}
	if s.client, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	if s.namespace, _, err = s.config.ToRawKubeConfigLoader().Namespace(); err != nil {
		return err
	}
	s.commands = hint.Commands{Namespace: s.namespace}
	for _, name := range []string{"kubeconfig", "context", "server"} {
		if flag := s.globalFlags.Lookup(name); flag.Changed {
			s.commands.Connection = append(s.commands.Connection, "--"+name, flag.Value.String())
		}
	}
	if s.allNamespaces {
		s.namespace = ""
	}
	return nil
}

// HandleWarningHeaderWithContext shows the API server's warnings.
func (s *session) HandleWarningHeaderWithContext(_ context.Context, _ int, _, message string) {
	s.warnf("%s", message)
}

func (s *session) warnf(format string, args ...any) {
	s.errOut.Linef(view.Warning, "warning: "+format, args...)
}

type loader func(ctx context.Context, c client.Reader, namespace string) (*snapshot.Snapshot, error)

// clusters returns the clusters of the namespace, or the one that --cluster names.
func (s *session) clusters(ctx context.Context, load loader) ([]snapshot.Cluster, error) {
	all, err := load(ctx, s.client, s.namespace)
	if err != nil {
		return nil, err
	}
	return s.narrow(all)
}

func (s *session) narrow(all *snapshot.Snapshot) ([]snapshot.Cluster, error) {
	if s.cluster == "" {
		return all.All(), nil
	}
	target, err := snapshot.Find(all.All(), s.cluster, snapshot.KindCluster)
	return []snapshot.Cluster{target.Cluster}, s.located(err)
}

// find returns the one thing that an argument names.
func (s *session) find(ctx context.Context, load loader, arg string, kinds ...snapshot.Kind) (snapshot.Target, error) {
	all, err := load(ctx, s.client, s.namespace)
	if err != nil {
		return snapshot.Target{}, err
	}
	clusters, err := s.narrow(all)
	if err != nil {
		return snapshot.Target{}, err
	}
	target, err := snapshot.Find(clusters, arg, kinds...)
	if errors.Is(err, snapshot.ErrNotFound) && slices.Contains(kinds, snapshot.KindMaintenance) {
		// A mistyped clusterName is just what someone would ask about.
		if orphan, err := snapshot.Find(all.Absent(), arg, snapshot.KindMaintenance); err == nil {
			return orphan, nil
		}
	}
	return target, s.located(err)
}

// located adds to "not found" where it was looked for.
func (s *session) located(err error) error {
	if errors.Is(err, snapshot.ErrNotFound) && s.namespace != "" {
		return fmt.Errorf("%w in namespace %s", err, s.namespace)
	}
	return err
}
