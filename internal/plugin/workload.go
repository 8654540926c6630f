package plugin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/workload"
)

func newWorkload(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "workload CLUSTER -- KUBECTL-ARGUMENTS...",
		Short: "Run kubectl in a workload cluster",
		Long: `Run kubectl in a workload cluster, with the kubeconfig of its Secret CLUSTER-kubeconfig. why suggests such commands.
Flags before -- are for the management cluster, and those after it for the workload cluster.

If you may not read that Secret, give the part after -- to kubectl with your own kubeconfig for the workload cluster.`,
		Example: `  kubectl drydock workload prod -n fleet -- get poddisruptionbudgets -n shop`,
		Args: func(cmd *cobra.Command, args []string) error {
			dash := cmd.ArgsLenAtDash()
			return refuseIf(dash < 0 || dash == len(args) || dash > 1 || (dash == 1) == (s.cluster != ""), "name one cluster, and give kubectl's arguments after --")
		},
		ValidArgsFunction: s.completeNames(snapshot.KindCluster),
	}
	cmd.RunE = s.run(func(ctx context.Context, args []string) error {
		cluster := s.cluster
		if cluster == "" {
			cluster, args = args[0], args[1:]
		}
		return s.kubectlIn(ctx, cluster, args, genericiooptions.IOStreams{In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), ErrOut: cmd.ErrOrStderr()})
	})
	return cmd
}

func (s *session) kubectlIn(ctx context.Context, name string, args []string, streams genericiooptions.IOStreams) (err error) {
	target, err := s.find(ctx, snapshot.Load, name, snapshot.KindCluster)
	if err != nil {
		return err
	}
	// A tenant may have written the Secret, so it passes the same checks as in the manager.
	clients, err := workload.NewClients(ctx, s.client, client.ObjectKeyFromObject(target.Cluster), workload.ClientOptions{})
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w; give the part after -- to kubectl with your own kubeconfig for cluster %s", err, target.Cluster.Name)
	} else if err != nil {
		return fmt.Errorf("reading the kubeconfig of cluster %s: %w", target.Cluster.Name, err)
	}
	dir, err := os.MkdirTemp("", "kubectl-drydock-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "kubeconfig")
	if err := writeKubeconfig(clients.Config, target.Cluster.Name, path); err != nil {
		return err
	}

	kubectl := exec.CommandContext(ctx, "kubectl", args...)
	// A flag would keep kubectl from finding its other plugins.
	kubectl.Env = append(os.Environ(), clientcmd.RecommendedConfigPathEnvVar+"="+path)
	kubectl.Stdin, kubectl.Stdout, kubectl.Stderr = streams.In, streams.Out, streams.ErrOut
	if err := kubectl.Run(); err != nil {
		return fmt.Errorf("kubectl in cluster %s: %w", target.Cluster.Name, err)
	}
	return nil
}

// writeKubeconfig writes a config that names no file and no program.
func writeKubeconfig(config *rest.Config, name, path string) error {
	cluster := &clientcmdapi.Cluster{
		Server: config.Host, TLSServerName: config.ServerName, CertificateAuthorityData: config.CAData, InsecureSkipTLSVerify: config.Insecure,
	}
	if config.Proxy != nil {
		// That of a kubeconfig is the same for every request.
		proxy, err := config.Proxy(&http.Request{})
		if err != nil {
			return err
		}
		cluster.ProxyURL = proxy.String()
	}
	as := config.Impersonate
	return clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: cluster},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {
			ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken, Username: config.Username, Password: config.Password,
			Impersonate: as.UserName, ImpersonateUID: as.UID, ImpersonateGroups: as.Groups, ImpersonateUserExtra: as.Extra,
		}},
	}, path)
}
