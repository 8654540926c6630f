package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/plugin/hint"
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
	selector      labels.Selector
	format        view.Format
	layout        view.Layout
	waitTimeout   time.Duration

	in          io.Reader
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
	return &session{config: config, in: streams.In, out: view.NewTerminal(streams.Out), errOut: view.NewTerminal(streams.ErrOut)}
}

// run makes a cobra RunE of a function that needs the management cluster.
func (s *session) run(f func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s.running = true
		s.out.Layout = s.layout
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
	if err := s.checkServer(config.Host); err != nil {
		return err
	}
	config.UserAgent = "kubectl-drydock/" + kube.VersionString()
	config.WarningHandlerWithContext = s
	config.QPS, config.Burst = 100, 200
	if config.Timeout == 0 {
		config.Timeout = requestTimeout
	}
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, coordinationv1.AddToScheme, eventsv1.AddToScheme, authenticationv1.AddToScheme,
		clusterv1.AddToScheme, runtimev1.AddToScheme, v1alpha1.AddToScheme)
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

// checkServer refuses the address that client-go falls back on when the kubeconfig is empty, or its context
// leads to no cluster. Whatever listens there was not chosen by the user.
func (s *session) checkServer(host string) error {
	const fallback = "http://localhost:8080"
	if host != fallback || s.globalFlags.Changed("server") || os.Getenv("KUBERNETES_MASTER") != "" {
		return nil
	}
	raw, err := s.config.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return err
	}
	name := cmp.Or(*s.config.Context, raw.CurrentContext)
	switch current := raw.Contexts[name]; {
	case current == nil:
		return errors.New("there is no kubeconfig with a current context; point KUBECONFIG, --kubeconfig or --context at the management cluster")
	case raw.Clusters[current.Cluster] == nil || raw.Clusters[current.Cluster].Server == "":
		return fmt.Errorf("context %q of the kubeconfig names the cluster %q, for which it has no server", name, current.Cluster)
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
