package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/test/lab/site"
	"github.com/capi-drydock/drydock/test/lab/tools"
	"github.com/capi-drydock/drydock/test/release"
)

const (
	// DrydockNamespace is where the real lab installs drydock.
	DrydockNamespace = "drydock-system"

	drydockHost = "drydock." + DrydockNamespace + ".svc"
	chartFile   = "drydock-chart.tgz"
	pluginFile  = "kubectl-drydock"
)

// packRelease adds the image and the chart of the release in DRYDOCK_DIST, or else of one that it packs.
func packRelease(ctx context.Context, kit *site.Kit) error {
	dist := os.Getenv("DRYDOCK_DIST")
	if dist == "" {
		dist = filepath.Join(kit.Scratch, "dist")
		if err := tools.Compile(ctx, kit.Scratch, "./cmd/drydock"); err != nil {
			return err
		}
		if err := release.PackProgram(ctx, "v0.1.0-lab", dist, filepath.Join(kit.Scratch, "drydock")); err != nil {
			return err
		}
	}
	images, _ := filepath.Glob(filepath.Join(dist, "drydock_*_image.oci.tar"))
	charts, _ := filepath.Glob(filepath.Join(dist, "drydock-*.tgz"))
	if len(images) != 1 || len(charts) != 1 {
		return fmt.Errorf("%s has %d images and %d charts; make release writes one of each", dist, len(images), len(charts))
	}
	return errors.Join(kit.AddImage(images[0]), kit.Add(chartFile, charts[0]))
}

// PackPlugin is the extra of RunInSite that Plugin needs.
func PackPlugin(ctx context.Context, kit *site.Kit) error {
	if err := tools.Compile(ctx, kit.Scratch, "./cmd/"+pluginFile); err != nil {
		return err
	}
	return kit.Add(pluginFile, filepath.Join(kit.Scratch, pluginFile))
}

// Plugin runs kubectl drydock in the real lab, as the management cluster's administrator.
func (d *Drydock) Plugin(ctx context.Context, args ...string) (string, error) {
	s := d.scenario
	cmd := exec.CommandContext(ctx, filepath.Join(s.Lab.real.site.Kit, pluginFile), append(args, "--kubeconfig="+s.Kubeconfig, "--namespace="+s.Namespace)...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", cmd, err, out)
	}
	return string(out), err
}

// installDrydock is StartDrydock in the real lab. It follows the manual for Helm without cert-manager.
func (s *Scenario) installDrydock(ctx context.Context, options DrydockOptions) (*Drydock, error) {
	if options.Replicas != 0 || options.Env != nil || options.Unregistered {
		return nil, errors.New("the real lab runs drydock as its chart has it, and takes only Flags")
	}
	serving, err := s.Lab.ca.IssueServer(drydockHost)
	flags, flagsErr := json.Marshal(append([]string{}, options.Flags...))
	if err := errors.Join(err, flagsErr); err != nil {
		return nil, err
	}
	if err := create(ctx, s.Client, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: DrydockNamespace}}, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: DrydockNamespace, Name: "drydock-serving-cert"},
		Data:       map[string][]byte{"tls.crt": serving.Cert, "tls.key": serving.Key, "ca.crt": s.Lab.ca.Cert},
	}); err != nil {
		return nil, err
	}
	theSite := s.Lab.real.site
	if _, err := release.Run(ctx, "helm", "install", "drydock", filepath.Join(theSite.Kit, chartFile), "--namespace="+DrydockNamespace, "--kubeconfig="+s.Kubeconfig,
		"--set=certManager.enabled=false", "--set-json=extraArgs="+string(flags)); err != nil {
		return nil, err
	}
	service := &corev1.Service{}
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: DrydockNamespace, Name: "drydock"}, service); err != nil {
		return nil, err
	}
	if err := theSite.Resolve(drydockHost, service.Spec.ClusterIP); err != nil {
		return nil, err
	}
	for _, args := range [][]string{
		{"rollout", "status", "deployment/drydock", "--namespace=" + DrydockNamespace, "--timeout=3m"},
		{"wait", "--for=condition=Discovered", "extensionconfig/drydock", "--timeout=3m"},
	} {
		if _, err := s.Kubectl(ctx, args...); err != nil {
			return nil, err
		}
	}
	s.Drydock = &Drydock{scenario: s, Name: "drydock", ServiceURL: "https://" + drydockHost}
	return s.Drydock, nil
}

// Pods returns drydock's pods in the real lab.
func (d *Drydock) Pods(ctx context.Context) ([]corev1.Pod, error) {
	list := &corev1.PodList{}
	err := d.scenario.Client.List(ctx, list, client.InNamespace(DrydockNamespace), client.MatchingLabels{"app.kubernetes.io/name": "drydock"})
	return list.Items, err
}

// KillLeader kills the process of drydock's leader in the real lab, and returns when there is another. The kubelet
// starts the container again.
func (d *Drydock) KillLeader(ctx context.Context) error {
	holder := func(ctx context.Context) (string, error) {
		lease := &coordinationv1.Lease{}
		err := d.scenario.Client.Get(ctx, client.ObjectKey{Namespace: DrydockNamespace, Name: "drydock"}, lease)
		return ptr.Deref(lease.Spec.HolderIdentity, ""), err
	}
	leader, err := holder(ctx)
	if err == nil {
		// It is the pod's name and a suffix.
		err = killInPod(leader[:max(0, strings.LastIndex(leader, "-"))])
	}
	if err != nil {
		return err
	}
	return Until(ctx, "a new leader", func(ctx context.Context) error {
		next, err := holder(ctx)
		if err == nil && next == leader {
			return errors.New("the Lease still names " + leader)
		}
		return err
	})
}

func killInPod(pod string) error {
	// These are the site's alone, which has a PID namespace.
	processes, err := procfs.AllProcs()
	for _, p := range processes {
		// Any other may have ended meanwhile.
		if name, _ := p.Comm(); name != "drydock" {
			continue
		}
		if environment, _ := p.Environ(); slices.Contains(environment, "HOSTNAME="+pod) {
			return syscall.Kill(p.PID, syscall.SIGKILL)
		}
	}
	return errors.Join(err, fmt.Errorf("no drydock runs in pod %q", pod))
}

// PeakMemory returns, for each of drydock's pods in the real lab, the most bytes that it has had resident.
func (*Drydock) PeakMemory() ([]uint64, error) {
	processes, err := procfs.AllProcs()
	var peaks []uint64
	for _, p := range processes {
		// Any other may have ended meanwhile.
		if status, err := p.NewStatus(); err == nil && status.Name == "drydock" {
			peaks = append(peaks, status.VmHWM)
		}
	}
	return peaks, err
}
