package lab

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/kubeconfig"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/test/lab/provider"
	"github.com/capi-drydock/drydock/test/lab/site"
)

// createRealCluster is CreateCluster in the real lab. It returns once the first API server answers.
func (s *Scenario) createRealCluster(ctx context.Context, spec ClusterSpec) (*Cluster, error) {
	r := s.Lab.real
	if r.cluster != nil {
		return nil, errors.New("a real lab takes one cluster")
	}
	spec.Name, spec.Version = cmp.Or(spec.Name, "prod"), cmp.Or(spec.Version, RealVersion)
	spec.KubeadmReplicas, spec.Groups = max(1, spec.KubeadmReplicas), slices.Clone(spec.Groups)
	for i := range spec.Groups {
		if spec.Groups[i].Kind != MachineDeployment {
			return nil, errors.New("the real lab has no MachinePools")
		}
		spec.Groups[i].Kubeadm = true
	}
	c := &Cluster{Scenario: s, Name: spec.Name, Namespace: s.Namespace + "-" + spec.Name, spec: spec, site: &provider.Site{Hardware: r.hardware}}
	c.lifetime, c.cancel = context.WithCancel(context.Background())
	r.cluster = c
	s.provider.Serve(c.Name, c.site)

	_, objects := c.objects(clusterv1.APIEndpoint{Host: site.Address.String(), Port: int32(r.balancer.Port())})
	for _, o := range objects {
		makeReal(o)
	}
	if err := c.createObjects(ctx, objects); err != nil {
		return nil, err
	}
	if err := r.until(ctx, "the kubeconfig of "+c.Name, c.connect); err != nil {
		return nil, err
	}
	if err := r.adaptKubeProxy(ctx, c.API); err != nil {
		return nil, err
	}
	if err := errors.Join(r.startKubeProxy(c.API), create(ctx, c.Client, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Namespace}})); err != nil {
		return nil, err
	}
	return c, r.until(ctx, "the account that pods run as", func(ctx context.Context) error {
		return c.Client.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: "default"}, &corev1.ServiceAccount{})
	})
}

// makeReal edits one of a cluster's objects for a kubeadm that really runs, with stacked etcd.
func makeReal(o client.Object) {
	// The checks want systemd, cgroups and a registry.
	join := bootstrapv1.JoinConfiguration{SkipPhases: []string{"preflight"}}
	controlPlane := bootstrapv1.KubeadmConfigSpec{
		InitConfiguration: bootstrapv1.InitConfiguration{SkipPhases: []string{"preflight", "addon/coredns"}},
		JoinConfiguration: join,
		ClusterConfiguration: bootstrapv1.ClusterConfiguration{
			ImageRepository: site.Registry,
			Etcd:            bootstrapv1.Etcd{Local: bootstrapv1.LocalEtcd{ImageTag: site.EtcdTag}},
		},
	}
	switch o := o.(type) {
	case *clusterv1.Cluster:
		o.Spec.ClusterNetwork.Services.CIDRBlocks = []string{workloadServices.String()}
	case *controlplanev1.KubeadmControlPlaneTemplate:
		o.Spec.Template.Spec.KubeadmConfigSpec = controlPlane
	case *controlplanev1.KubeadmControlPlane:
		o.Spec.KubeadmConfigSpec = controlPlane
	case *bootstrapv1.KubeadmConfigTemplate:
		o.Spec.Template.Spec.JoinConfiguration = join
	}
}

// connect takes the administrator's kubeconfig from Cluster API.
func (c *Cluster) connect(ctx context.Context) error {
	data, err := kubeconfig.FromSecret(ctx, c.Scenario.Client, c.Key())
	if err != nil {
		return err
	}
	c.API, err = writeAPI(data, c.Namespace, filepath.Join(c.Scenario.Dir, c.Name+".kubeconfig"))
	return err
}

// writeAPI stores a kubeconfig at path, with namespace as kubectl's default.
func writeAPI(kubeconfig []byte, namespace, path string) (API, error) {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return API{}, err
	}
	config.Contexts[config.CurrentContext].Namespace = namespace
	if err := clientcmd.WriteToFile(*config, path); err != nil {
		return API{}, err
	}
	return loadAPI(path)
}

// kubeProxyFlags keep kube-proxy from the settings that a user namespace may not change.
var kubeProxyFlags = []string{
	"--proxy-mode=nftables", "--oom-score-adj=0",
	"--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0",
}

// adaptKubeProxy waits for kubeadm to create kube-proxy, which it does last, and takes its privileges away.
func (h *hardware) adaptKubeProxy(ctx context.Context, api API) error {
	return h.until(ctx, "kubeadm to finish", func(ctx context.Context) error {
		set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kube-proxy"}}
		return Update(ctx, api.Client, set, func(set *appsv1.DaemonSet) {
			container := &set.Spec.Template.Spec.Containers[0]
			container.Command = append([]string{"kube-proxy", "--kubeconfig=/var/lib/kube-proxy/kubeconfig.conf", "--hostname-override=$(NODE_NAME)"}, kubeProxyFlags...)
			container.SecurityContext = &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN"}}}
		})
	})
}

// startKubeProxy gives the site the view of a client in the cluster, on a node that no rollout replaces.
func (h *hardware) startKubeProxy(api API) error {
	h.kubeProxy.Path, h.kubeProxy.Env = h.site.KubeProxy(RealVersion)
	h.kubeProxy.Args = append([]string{"--kubeconfig=" + api.Kubeconfig, "--hostname-override=site", "--bind-address=" + site.Address.String()}, kubeProxyFlags...)
	h.kubeProxy.LogFile = filepath.Join(h.dir, "logs", "kube-proxy.log")
	return errors.Join(site.RouteToProxy(workloadServices), h.kubeProxy.Start())
}

// Volume returns a new folder that all nodes of the real lab share, and that outlives them. Any user may write it.
func (c *Cluster) Volume(name string) (corev1.Volume, error) {
	dir := c.Namespace + "-" + name
	volume := corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: filepath.Join(site.VolumesPath, dir)}}}
	path := filepath.Join(c.Scenario.Lab.real.site.Volumes(), dir)
	return volume, errors.Join(os.Mkdir(path, 0o755), os.Chmod(path, 0o777))
}

// reportReal is the rest of Report in the real lab.
func (s *Scenario) reportReal(ctx context.Context, section func(title, text string)) {
	show := func(api API, args ...string) {
		out, err := api.Kubectl(ctx, append(args, "--request-timeout=5s")...)
		if err != nil {
			out = err.Error()
		}
		section("kubectl "+args[0]+" with "+api.Kubeconfig, out)
	}
	if err := s.Lab.real.failures(); err != nil {
		section("machines that failed", err.Error())
	}
	if c := s.Lab.real.cluster; c != nil && c.Client != nil {
		show(c.API, "get", "nodes,pods", "--all-namespaces", "--output=wide")
	}
	show(s.API, "get", "pods", "--namespace="+DrydockNamespace, "--output=wide")
	show(s.API, "logs", "--namespace="+DrydockNamespace, "--selector=app.kubernetes.io/name=drydock", "--prefix", "--tail=40")
}
