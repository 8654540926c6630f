package site

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/capi-drydock/drydock/test/lab/site/boot"
	"github.com/capi-drydock/drydock/test/lab/tools"
)

const (
	// Registry begins the names of the images that kubeadm asks for. Nothing serves it.
	Registry = "lab.test"
	// EtcdTag is the tag of the one etcd.
	EtcdTag = "lab"
	// EtcdImage has the program etcd.
	EtcdImage = Registry + "/etcd:" + EtcdTag
	// PrometheusImage has the program prometheus, after AddPrometheus.
	PrometheusImage = Registry + "/prometheus:lab"
	// appImage is what containerd makes of the name "app".
	appImage = "docker.io/library/app:latest"
)

const (
	binDir = "usr/local/bin"
	libDir = "usr/lib"
	// The kit's folders: every machine's files, and the archives of the images that every machine has.
	systemDir   = "system"
	archivesDir = systemDir + boot.ImageDir
)

var controlPlanePrograms = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}

// debianPackages are the container runtime, a shell, and nft with the libraries that a host may lack.
var debianPackages = []string{
	"containerd", "runc", "libseccomp2", "containernetworking-plugins", "busybox-static", "mount",
	"nftables", "libnftables1", "libnftnl11", "libmnl0", "libxtables12", "libjansson4", "libgmp10", "libedit2", "libbsd0", "libmd0",
}

func nodeDir(version string) string { return filepath.Join("nodes", version) }

// imageDir has no colon, so that it can be in a PATH.
func imageDir(name string) string { return filepath.Join("images", strings.ReplaceAll(name, ":", "_")) }

func kubernetesImage(program, version string) string {
	return Registry + "/" + program + ":" + version
}

// AddMachines adds all that machines of those versions of Kubernetes need.
func (k *Kit) AddMachines(ctx context.Context, versions ...string) error {
	debian, debianErr := tools.Debian(ctx, debianPackages...)
	etcd, etcdErr := tools.Path(ctx, "etcd")
	err := errors.Join(debianErr, etcdErr, tools.Compile(ctx, k.Scratch, "./test/lab/cmd/boot", "./test/lab/cmd/app"))
	if err != nil {
		return err
	}
	in := func(dir string, names ...string) []string {
		paths := make([]string, len(names))
		for i, name := range names {
			paths[i] = filepath.Join(dir, name)
		}
		return paths
	}
	libraries, err := filepath.Glob(debian + "/usr/lib/*-linux-gnu")
	add := func(root string, programs ...string) {
		err = errors.Join(err, k.addPrograms(ctx, root, strings.Join(libraries, ":"), programs...))
	}
	add(systemDir, in(debian+"/usr/bin", "containerd", "containerd-shim-runc-v2", "ctr", "runc", "mount", "umount", "busybox")...)
	add(systemDir, in(debian+"/usr/lib/cni", "ptp", "host-local", "loopback")...)
	add(systemDir, k.Scratch+"/boot")
	add(imageDir(boot.PauseImage), debian+"/usr/bin/busybox")
	add(imageDir(appImage), k.Scratch+"/app")
	add(imageDir(EtcdImage), etcd)
	for _, version := range versions {
		node, nodeErr := tools.Conda(ctx, "kubernetes-node="+strings.TrimPrefix(version, "v"))
		server, serverErr := tools.Conda(ctx, "kubernetes-server="+strings.TrimPrefix(version, "v"))
		if nodeErr != nil || serverErr != nil {
			return errors.Join(nodeErr, serverErr)
		}
		add(nodeDir(version), in(node, "kubelet", "kubeadm")...)
		add(imageDir(kubernetesImage("kube-proxy", version)), node+"/kube-proxy", debian+"/usr/sbin/nft")
		for _, program := range controlPlanePrograms {
			add(imageDir(kubernetesImage(program, version)), filepath.Join(server, program))
		}
	}
	return err
}

// AddPrometheus adds conda-forge's Prometheus. Debian's is built without the discovery of pods.
func (k *Kit) AddPrometheus(ctx context.Context) error {
	bin, err := tools.Conda(ctx, "prometheus=2.34.0")
	if err != nil {
		return err
	}
	return k.addPrograms(ctx, imageDir(PrometheusImage), "", bin+"/prometheus")
}

// AddImage gives every machine the image in an archive.
func (k *Kit) AddImage(archive string) error {
	return k.Add(filepath.Join(archivesDir, filepath.Base(archive)), archive)
}

// KubeProxy returns the path of kube-proxy, and the environment in which it runs in the site itself.
func (s *Site) KubeProxy(version string) (path string, env []string) {
	root := filepath.Join(s.Kit, imageDir(kubernetesImage("kube-proxy", version)))
	return filepath.Join(root, binDir, "kube-proxy"), []string{"PATH=" + filepath.Join(root, binDir), "LD_LIBRARY_PATH=" + filepath.Join(root, libDir)}
}
