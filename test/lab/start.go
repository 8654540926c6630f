package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/capi-drydock/drydock/test/lab/internal/process"
	"github.com/capi-drydock/drydock/test/lab/kubelet"
)

const loopback = "127.0.0.1"

// Start starts a lab, after getting the programs that are missing. It keeps its files in dir, which
// must be empty or new; with "" it uses a temporary folder, which Close removes unless Keep was called.
func Start(ctx context.Context, dir string) (_ *Lab, err error) {
	h, err := newHost(ctx, dir, loopback, append([]string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "etcd", "kwok"}, capiPrograms...))
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, h.stop())
		}
	}()

	servers, serversCtx := errgroup.WithContext(ctx)
	servers.Go(func() error { return h.startAPIServer(serversCtx, "management", ManagementAPIServer) })
	servers.Go(func() error { return h.startAPIServer(serversCtx, "workload", WorkloadAPIServer) })
	if err := servers.Wait(); err != nil {
		return nil, err
	}
	l, err := connect(ctx, h.dir, h.ca)
	if err != nil {
		return nil, err
	}
	l.host = h
	if err := errors.Join(h.startWorkloadControllers(ctx, l), h.startManagementControllers(ctx, l), h.allRunning(), h.serveControl()); err != nil {
		return nil, err
	}
	data, err := json.Marshal(state{CA: h.ca})
	if err != nil {
		return nil, err
	}
	return l, os.WriteFile(l.StateFile(), data, 0o600)
}

func (h *host) startAPIServer(ctx context.Context, name string, component Component) error {
	var etcdPort, peerPort, port int
	if err := process.FreePorts(&etcdPort, &peerPort, &port); err != nil {
		return err
	}
	etcd, server := "http://"+process.Address(etcdPort), "https://"+process.Address(port)
	if err := h.run(ctx, Component(name+"-etcd"), "etcd", etcd+"/readyz",
		"--data-dir="+filepath.Join(h.dir, name+"-etcd"),
		"--listen-client-urls="+etcd,
		"--advertise-client-urls="+etcd,
		"--listen-peer-urls=http://"+process.Address(peerPort),
		"--unsafe-no-fsync",
		"--quota-backend-bytes=8000000000",
		"--log-level=error",
	); err != nil {
		return err
	}
	kubeconfig, err := h.ca.Kubeconfig(server, "", "admin", "system:masters")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(h.dir, name+".kubeconfig"), kubeconfig, 0o600); err != nil {
		return err
	}
	certs := func(file string) string { return filepath.Join(h.certDir(), file) }
	return h.run(ctx, component, "kube-apiserver", server+"/readyz",
		"--etcd-servers="+etcd,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		fmt.Sprint("--secure-port=", port),
		"--tls-cert-file="+certs("tls.crt"),
		"--tls-private-key-file="+certs("tls.key"),
		"--client-ca-file="+certs("ca.crt"),
		"--service-account-issuer="+server,
		"--service-account-key-file="+certs("tls.key"),
		"--service-account-signing-key-file="+certs("tls.key"),
		"--service-cluster-ip-range=10.96.0.0/16",
		"--authorization-mode=RBAC",
		"--disable-admission-plugins=ServiceAccount",
		"--allow-privileged",
		"--enable-priority-and-fairness=false",
		"--max-requests-inflight=4000",
		"--max-mutating-requests-inflight=4000",
	)
}

func kubeFlags(api API, more ...string) []string {
	return append(more, "--kubeconfig="+api.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=2000", "--kube-api-burst=4000")
}

func (h *host) startWorkloadControllers(ctx context.Context, l *Lab) error {
	stages := filepath.Join(h.dir, "kwok.yaml")
	if err := os.WriteFile(stages, kubelet.Stages, 0o600); err != nil {
		return err
	}
	return errors.Join(
		h.run(ctx, "workload-controller-manager", "kube-controller-manager", "", kubeFlags(l.Workload,
			"--controllers=deployment,replicaset,statefulset,daemonset,job,disruption,endpointslice,garbagecollector,namespace,"+
				"nodelifecycle,taint-eviction-controller,podgc,persistentvolume-binder,pvc-protection,pv-protection",
			// A node fails when a test says so, not because the machine is busy.
			"--node-monitor-grace-period=24h",
			"--concurrent-deployment-syncs=20",
			"--concurrent-replicaset-syncs=20",
		)...),
		h.run(ctx, "scheduler", "kube-scheduler", "", kubeFlags(l.Workload)...),
		h.run(ctx, "kwok", "kwok", "",
			"--kubeconfig="+l.Workload.Kubeconfig, "--config="+stages, "--manage-nodes-with-label-selector="+kubelet.RunningLabel+"=true"),
	)
}

func (h *host) startManagementControllers(ctx context.Context, l *Lab) error {
	if err := errors.Join(l.applyOwnAPIs(ctx), h.startClusterAPI(ctx, l)); err != nil {
		return err
	}
	// The garbage collector starts after the CRDs, or it would take half a minute to find them.
	return h.run(ctx, "management-controller-manager", "kube-controller-manager", "", kubeFlags(l.Management, "--controllers=garbagecollector,namespace")...)
}

func (h *host) startClusterAPI(ctx context.Context, l *Lab) error {
	controllers := []struct {
		component Component
		flags     []string
		webhook   int
		health    int
	}{
		{component: CAPI, flags: []string{"--feature-gates=ClusterTopology=true,RuntimeSDK=true"}},
		{component: KubeadmControlPlane, flags: []string{"--feature-gates=ClusterTopology=true"}},
		{component: KubeadmBootstrap},
	}
	for i := range controllers {
		c := &controllers[i]
		if err := process.FreePorts(&c.webhook, &c.health); err != nil {
			return err
		}
		if err := l.installController(ctx, string(c.component), fmt.Sprint(h.address, ":", c.webhook)); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, c := range controllers {
		group.Go(func() error {
			return h.run(ctx, c.component, string(c.component), "http://"+process.Address(c.health)+"/readyz", append(c.flags,
				"--kubeconfig="+l.Management.Kubeconfig,
				fmt.Sprint("--webhook-port=", c.webhook),
				"--webhook-cert-dir="+h.certDir(),
				"--health-addr="+process.Address(c.health),
				"--diagnostics-address=0",
				"--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields",
				"--kube-api-qps=1000",
				"--kube-api-burst=2000",
			)...)
		})
	}
	return group.Wait()
}
