package lab

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"github.com/capi-drydock/drydock/test/lab/site"
	"github.com/capi-drydock/drydock/test/release"
)

// SelfHost makes a cluster of the real lab its own management cluster. It installs Cluster API and
// drydock there, moves the scenario's objects with clusterctl, and destroys the first management
// cluster. The Scenario's API is then this cluster's. Cluster API's controllers stay processes of the site.
func (c *Cluster) SelfHost(ctx context.Context) error {
	s, l := c.Scenario, c.Scenario.Lab
	source, sourceHost, sourceProvider := s.API, l.host, s.provider

	kubeconfig, err := os.ReadFile(c.Kubeconfig)
	if err != nil {
		return err
	}
	if s.API, err = writeAPI(kubeconfig, s.Namespace, filepath.Join(s.Dir, "self-hosted.kubeconfig")); err != nil {
		return err
	}
	h, err := newHost(ctx, filepath.Join(l.Dir, "self-hosted"), site.Address.String(), capiPrograms)
	if err != nil {
		return err
	}
	l.Management, l.host, l.ca = s.API, h, h.ca
	err = c.moveFrom(ctx, source)
	sourceProvider.Stop()
	if err := errors.Join(err, sourceHost.stop(), l.real.Destroy(managementNode)); err != nil {
		return err
	}
	if err := s.startProvider(); err != nil {
		return err
	}
	s.provider.Serve(c.Name, c.site)
	return c.WaitSettled(ctx)
}

func (c *Cluster) moveFrom(ctx context.Context, source API) error {
	s := c.Scenario
	if err := errors.Join(s.Lab.installClusterAPI(ctx), create(ctx, s.Client, &corev1.Namespace{ObjectMeta: s.sharedMeta(s.Namespace)})); err != nil {
		return err
	}
	if _, err := s.installDrydock(ctx, DrydockOptions{}); err != nil {
		return err
	}
	_, err := release.Run(ctx, "clusterctl", "move", "--namespace="+s.Namespace, "--kubeconfig="+source.Kubeconfig, "--to-kubeconfig="+s.Kubeconfig)
	return err
}
