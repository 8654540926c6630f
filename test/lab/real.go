package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/test/lab/internal/pki"
	"github.com/capi-drydock/drydock/test/lab/site"
	"github.com/capi-drydock/drydock/test/lab/site/boot"
	"github.com/capi-drydock/drydock/test/lab/tools"
)

// The version that a real cluster starts with, and the one to upgrade to.
const (
	RealVersion     = "v1.33.4"
	RealNextVersion = "v1.34.3"
)

// The addresses of the two clusters' Services.
var (
	managementServices = netip.MustParsePrefix("10.96.0.0/24")
	workloadServices   = netip.MustParsePrefix("10.97.0.0/24")
)

const (
	bundleDir      = "tools"
	managementNode = "management"
)

// realLab is what a Lab has besides, if its kubelets are real.
type realLab struct {
	*hardware
	// cluster is the one workload cluster, once it has been created.
	cluster *Cluster
}

// RunInSite is the main function of a program that uses StartReal. It gets what the real lab needs,
// starts the program again inside a site, and there calls main. It returns the exit code.
// Each extra, such as PackPostgres, adds what only some specs need.
func RunInSite(main func(*site.Site) int, extras ...func(context.Context, *site.Kit) error) int {
	packAll := func(ctx context.Context, kit *site.Kit) error {
		err := pack(ctx, kit)
		for i := 0; err == nil && i < len(extras); i++ {
			err = extras[i](ctx, kit)
		}
		return err
	}
	return site.Run(packAll, func(s *site.Site) int {
		tools.UseBundle(filepath.Join(s.Kit, bundleDir))
		return main(s)
	})
}

func pack(ctx context.Context, kit *site.Kit) error {
	if err := kit.AddMachines(ctx, RealVersion, RealNextVersion); err != nil {
		return err
	}
	for _, name := range slices.Concat(capiPrograms, []string{"kubectl", "helm", "clusterctl"}) {
		path, err := tools.Path(ctx, name)
		if err != nil {
			return err
		}
		if err := kit.Add(filepath.Join(bundleDir, name), path); err != nil {
			return err
		}
	}
	for _, name := range capiPrograms {
		config, err := tools.CAPIConfig(ctx, name)
		if err != nil {
			return err
		}
		if err := kit.Add(filepath.Join(bundleDir, name+tools.ConfigSuffix), config); err != nil {
			return err
		}
	}
	return packRelease(ctx, kit)
}

// StartReal starts a lab whose management cluster is one real machine, made by kubeadm. It takes one
// Scenario with one Cluster, whose machines are real too. A site has one such lab at a time.
// Nothing there has a Proxy or a Replica, and a real kubelet knows no Behavior.
func StartReal(ctx context.Context, s *site.Site) (_ *Lab, err error) {
	ctrllog.SetLogger(logr.Discard())
	dir, err := os.MkdirTemp(s.Dir, "lab-")
	if err != nil {
		return nil, err
	}
	h, err := newHost(ctx, dir, site.Address.String(), capiPrograms)
	if err != nil {
		return nil, err
	}
	l := &Lab{Dir: dir, ca: h.ca, host: h}
	if l.real, err = newRealLab(s, dir); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, l.Close())
		}
	}()
	if l.Management, err = l.bootManagement(ctx); err != nil {
		return nil, err
	}
	return l, l.installClusterAPI(ctx)
}

func newRealLab(s *site.Site, dir string) (*realLab, error) {
	balancer, err := site.NewBalancer()
	return &realLab{hardware: &hardware{site: s, dir: dir, balancer: balancer, machines: map[string]*site.Machine{}}}, err
}

func (r *realLab) close() error {
	if r.cluster != nil {
		r.cluster.cancel()
	}
	return r.hardware.close()
}

// installClusterAPI makes l.Management a management cluster.
func (l *Lab) installClusterAPI(ctx context.Context) error {
	if err := l.Management.ApplyCRDs(ctx, providerCRDs()...); err != nil {
		return err
	}
	return l.host.startClusterAPI(ctx, l)
}

// With one member there is nobody to take over, and a lost lease would only cost a restart.
const managementConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
nodeRegistration: {taints: []}
skipPhases: [preflight, addon/coredns]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: %s
imageRepository: %s
etcd: {local: {imageTag: %s}}
networking: {serviceSubnet: %s}
controllerManager: {extraArgs: [{name: leader-elect, value: "false"}]}
scheduler: {extraArgs: [{name: leader-elect, value: "false"}]}
`

// managementUserData gives the cluster the lab's CA, so that the lab can issue its credentials.
func managementUserData(ca pki.Pair) ([]byte, error) {
	return yaml.Marshal(boot.CloudConfig{
		Files: []boot.File{
			{Path: "/etc/kubernetes/pki/ca.crt", Content: string(ca.Cert)},
			{Path: "/etc/kubernetes/pki/ca.key", Content: string(ca.Key), Permissions: "0600"},
			{Path: "/run/kubeadm.yaml", Content: fmt.Sprintf(managementConfig, RealNextVersion, site.Registry, site.EtcdTag, managementServices)},
		},
		Commands: []string{"kubeadm init --config /run/kubeadm.yaml"},
	})
}

func (l *Lab) bootManagement(ctx context.Context) (API, error) {
	userData, err := managementUserData(l.ca)
	if err != nil {
		return API{}, err
	}
	machine, err := l.real.boot(site.MachineSpec{Name: managementNode, Version: RealNextVersion, ControlPlane: true, UserData: userData})
	if err != nil {
		return API{}, err
	}
	kubeconfig, err := l.ca.Kubeconfig("https://"+netip.AddrPortFrom(machine.Address(), site.APIServerPort).String(), "", "admin", "system:masters")
	if err != nil {
		return API{}, err
	}
	path := filepath.Join(l.Dir, "management.kubeconfig")
	// The machine's kube-proxy takes Cluster API's calls to drydock's Service.
	if err := errors.Join(os.WriteFile(path, kubeconfig, 0o600), site.Route(managementServices, machine.Address())); err != nil {
		return API{}, err
	}
	api, err := loadAPI(path)
	if err != nil {
		return API{}, err
	}
	if err := l.real.adaptKubeProxy(ctx, api); err != nil {
		return API{}, err
	}
	// A pod that starts before this cannot reach the API server.
	return api, l.real.until(ctx, "the Service kubernetes", func(ctx context.Context) error {
		conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", netip.AddrPortFrom(managementServices.Addr().Next(), 443).String())
		if err != nil {
			return err
		}
		return conn.Close()
	})
}
