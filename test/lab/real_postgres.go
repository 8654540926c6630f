package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/capi-drydock/drydock/test/lab/site"
	"github.com/capi-drydock/drydock/test/lab/tools"
)

// PackPostgres is the extra of RunInSite that NewPostgresCluster needs.
func PackPostgres(ctx context.Context, kit *site.Kit) error {
	coreDNS, err := tools.Path(ctx, "coredns")
	if err != nil {
		return err
	}
	return errors.Join(kit.Add(filepath.Join(bundleDir, "coredns"), coreDNS), kit.AddPostgres(ctx))
}

// NewPostgresCluster is NewCluster in the real lab, with cluster DNS and the CloudNativePG operator.
func (s *Scenario) NewPostgresCluster(ctx context.Context, spec ClusterSpec) (*Cluster, error) {
	r := s.Lab.real
	if r == nil {
		return nil, errors.New("only the real lab can run PostgreSQL")
	}
	manifest, err := os.ReadFile(filepath.Join(r.site.Kit, site.CloudNativePGManifest))
	if err != nil {
		return nil, fmt.Errorf("the site was started without PackPostgres: %w", err)
	}
	r.workerImages = []string{site.CloudNativePGImage, site.PostgresImage}
	c, err := s.NewCluster(ctx, spec)
	if err != nil {
		return nil, err
	}
	if err := r.startDNS(ctx, c.API); err != nil {
		return nil, err
	}
	if _, err := c.Apply(ctx, strings.ReplaceAll(string(manifest), "imagePullPolicy: Always", "imagePullPolicy: Never"), "--server-side"); err != nil {
		return nil, err
	}
	for _, args := range [][]string{
		// The operator writes a Secret that it has mounted. The kubelet would take a minute to notice, unless the pod changes.
		{"wait", "--for=create", "secret/cnpg-webhook-cert", "--timeout=3m"},
		{"annotate", "pods", "--all", "certificate=written"},
		{"rollout", "status", "deployment/cnpg-controller-manager", "--timeout=3m"},
	} {
		if _, err := c.Kubectl(ctx, append(args, "--namespace=cnpg-system")...); err != nil {
			return nil, err
		}
	}
	return c, nil
}

const corefile = `. {
	bind %s
	errors
	kubernetes cluster.local {
		kubeconfig %s
	}
}
`

// startDNS runs CoreDNS at the site's address, which every kubelet gives to its pods.
func (h *hardware) startDNS(ctx context.Context, api API) (err error) {
	if h.dns.Path, err = tools.Path(ctx, "coredns"); err != nil {
		return err
	}
	config := filepath.Join(h.dir, "Corefile")
	if err := os.WriteFile(config, fmt.Appendf(nil, corefile, site.Address, api.Kubeconfig), 0o600); err != nil {
		return err
	}
	h.dns.Args, h.dns.LogFile = []string{"-conf=" + config}, filepath.Join(h.dir, "logs", "coredns.log")
	return h.dns.Start()
}
