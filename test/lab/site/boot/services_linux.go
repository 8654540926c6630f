package boot

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/capi-drydock/drydock/test/lab/internal/userns"
)

// A machine has no cgroups of its own, and may not lower an OOM score.
const containerdConfig = `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "` + PauseImage + `"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni.bin_dir = "/usr/local/bin"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
# All machines are one user, whom the kernel allows 200 keys.
options.NoNewKeyring = true
`

const cniConfig = `{"cniVersion": "1.0.0", "name": "lab", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "subnet": %q, "routes": [{"dst": "0.0.0.0/0"}]}}
]}`

// kubeletFlags come on top of the configuration that kubeadm writes, which so stays Cluster API's.
var kubeletFlags = []string{
	"--config=" + kubeletConfig,
	"--kubeconfig=/etc/kubernetes/kubelet.conf",
	"--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf",
	"--feature-gates=KubeletInUserNamespace=true",
	"--cgroup-driver=cgroupfs",
	"--cgroups-per-qos=false",
	"--enforce-node-allocatable=",
	"--oom-score-adj=0",
	"--make-iptables-util-chains=false",
	// The host's swap, disk and memory say nothing about one machine.
	"--fail-swap-on=false",
	"--local-storage-capacity-isolation=false",
	"--image-gc-high-threshold=100",
	"--eviction-hard=memory.available<1Mi",
}

const (
	kubeletConfig = "/var/lib/kubelet/config.yaml"
	kubeadmFlags  = "/var/lib/kubelet/kubeadm-flags.env"
	bootstrapped  = "/var/lib/cloud/done"
)

// Services runs a machine's programs, inside it. It returns only if the first boot fails.
func Services() error {
	if err := userns.Check(); err != nil {
		return err
	}
	config, err := readConfig("/")
	if err != nil {
		return err
	}
	for _, f := range []File{
		{Path: "/etc/containerd/config.toml", Content: containerdConfig},
		{Path: "/etc/cni/net.d/lab.conflist", Content: fmt.Sprintf(cniConfig, config.Pods)},
	} {
		if err := f.Write("/"); err != nil {
			return err
		}
	}
	go keepRunning("containerd")
	waitFor("/run/containerd/containerd.sock")
	go func() {
		waitFor(kubeletConfig, kubeadmFlags)
		// kubeadm finds no init system to start the kubelet with. It leaves these flags for systemd.
		env, _ := os.ReadFile(kubeadmFlags)
		_, flags, _ := strings.Cut(string(env), "=")
		keepRunning("kubelet", slices.Concat(strings.Fields(strings.Trim(flags, "\"\n")), kubeletFlags, config.KubeletFlags)...)
	}()
	if !written(bootstrapped) {
		if err := errors.Join(importImages(), runUserData()); err != nil {
			return err
		}
	}
	log.Print("The machine is up")
	select {}
}

func written(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (info.Size() > 0 || !info.Mode().IsRegular())
}

func waitFor(paths ...string) {
	for _, path := range paths {
		for !written(path) {
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func keepRunning(name string, args ...string) {
	output, err := os.OpenFile("/var/log/"+name+".log", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		log.Fatal(err)
	}
	for {
		log.Printf("Starting %s", name)
		cmd := exec.Command(name, args...)
		cmd.Stdout, cmd.Stderr = output, output
		log.Printf("%s ended: %v", name, cmd.Run())
		time.Sleep(time.Second)
	}
}

func run(name string, args ...string) error {
	cmd := exec.Command(name, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	log.Print(cmd)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	return nil
}

func importImages() error {
	archives, err := filepath.Glob(ImageDir + "/*")
	for _, archive := range archives {
		err = errors.Join(err, run("ctr", "--namespace=k8s.io", "images", "import", archive))
	}
	return err
}

func runUserData() error {
	data, err := os.ReadFile(UserDataFile)
	if err != nil {
		return err
	}
	config, err := ParseCloudConfig(data)
	if err != nil {
		return err
	}
	for _, f := range config.Files {
		if err := f.Write("/"); err != nil {
			return err
		}
	}
	// Like cloud-init, one script that goes on after a command has failed.
	if err := run("sh", "-c", strings.Join(config.Commands, "\n")); err != nil {
		return err
	}
	return File{Path: bootstrapped, Content: "done\n"}.Write("/")
}
