package topology

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	// patchFile is named as kubeadm asks: target, suffix, patch type. The suffix has it applied last.
	patchFile = "kubeletconfigurationzz-drydock+merge.yaml"
	// patchDirectory is for templates that name none. The usual /etc/kubernetes/patches could hold
	// patches that nothing applies today.
	patchDirectory = "/etc/kubernetes/drydock-patches"
	// rivalSetting is the kubelet's other way to configure a graceful shutdown. With both it does not start.
	rivalSetting = "shutdownGracePeriodByPodPriority"

	// imageInhibitDelay is how long logind lets the kubelet delay a shutdown on an image with unattended-upgrades.
	// The kubelet asks for more in 99-kubelet.conf, but the package's file sorts after that and wins. The kubelet
	// then gives up, and shuts nothing down gracefully.
	imageInhibitDelay = 30 * time.Second
	// logindFile sorts after both.
	logindFile = "/etc/systemd/logind.conf.d/zz-drydock.conf"
)

// kubeadmTemplate is a template with a kubeadm configuration, of any API version.
type kubeadmTemplate struct {
	*unstructured.Unstructured
	// spec is where that configuration is.
	spec []string
	// commands are its sections for the kubeadm commands that the template's machines run.
	commands []string
}

func asKubeadmTemplate(obj runtime.Object) (kubeadmTemplate, bool) {
	u, ok := obj.(*unstructured.Unstructured)
	if !ok {
		return kubeadmTemplate{}, false
	}
	switch u.GroupVersionKind().GroupKind().String() {
	case "KubeadmControlPlaneTemplate.controlplane.cluster.x-k8s.io":
		return kubeadmTemplate{u, []string{"spec", "template", "spec", "kubeadmConfigSpec"}, []string{"initConfiguration", "joinConfiguration"}}, true
	case "KubeadmConfigTemplate.bootstrap.cluster.x-k8s.io":
		return kubeadmTemplate{u, []string{"spec", "template", "spec"}, []string{"joinConfiguration"}}, true
	}
	return kubeadmTemplate{}, false
}

// addGracefulShutdown puts a patch of the kubelet's configuration into the directory that each command takes
// its patches from, and has logind allow the period.
func (t kubeadmTemplate) addGracefulShutdown(g *gracefulShutdown) error {
	files, _, err := unstructured.NestedSlice(t.Object, t.field("files")...)
	if err != nil {
		return t.errorf("%w", err)
	}
	for _, file := range files {
		if name := stringAt(file, "path"); strings.HasPrefix(path.Base(name), "kubeletconfiguration") && strings.Contains(stringAt(file, "content"), rivalSetting) {
			return t.errorf("file %s sets %s, and the kubelet does not start with gracefulShutdown as well; remove one of them", name, rivalSetting)
		}
	}
	for _, command := range t.commands {
		directory := t.directory(command)
		if directory == "" {
			directory = patchDirectory
			if err := unstructured.SetNestedField(t.Object, directory, t.field(command, "patches", "directory")...); err != nil {
				return t.errorf("%w", err)
			}
		}
		files = withFile(files, path.Join(directory, patchFile), g.kubeletPatch())
	}
	// The kubelet has logind read its files again, so no command is needed.
	if period, _ := g.Period.Value(); period > imageInhibitDelay {
		files = withFile(files, logindFile, fmt.Sprintf("[Login]\nInhibitDelayMaxSec=%.0f\n", math.Ceil(period.Seconds())))
	}
	return unstructured.SetNestedSlice(t.Object, files, t.field("files")...)
}

func withFile(files []any, name, content string) []any {
	return append(slices.DeleteFunc(files, func(file any) bool { return stringAt(file, "path") == name }),
		map[string]any{"path": name, "owner": "root:root", "permissions": "0644", "content": content})
}

// checkKubeletPatch finds a patch of ours that a later patch of the ClusterClass has cut off from kubeadm.
func (t kubeadmTemplate) checkKubeletPatch() error {
	files, _, err := unstructured.NestedSlice(t.Object, t.field("files")...)
	if err != nil {
		return t.errorf("%w", err)
	}
	var ours []string
	for _, file := range files {
		if directory, name := path.Split(stringAt(file, "path")); name == patchFile {
			ours = append(ours, path.Clean(directory))
		}
	}
	for _, command := range t.commands {
		directory := path.Clean(t.directory(command))
		if len(ours) > 0 && !slices.Contains(ours, directory) || len(ours) == 0 && directory == patchDirectory {
			return t.errorf("a later patch has replaced files or %s.patches.directory, so gracefulShutdown does not reach the kubelet; list drydock's patch after it in the ClusterClass", command)
		}
	}
	return nil
}

func (t kubeadmTemplate) directory(command string) string {
	return stringAt(t.Object, t.field(command, "patches", "directory")...)
}

func (t kubeadmTemplate) field(names ...string) []string {
	return slices.Concat(t.spec, names)
}

func (t kubeadmTemplate) errorf(format string, args ...any) error {
	return fmt.Errorf("%s %s: %w", t.GetKind(), t.GetName(), fmt.Errorf(format, args...))
}

// stringAt returns a field of an unstructured object, or "" if there is no such string.
func stringAt(object any, field ...string) string {
	fields, _ := object.(map[string]any)
	s, _, _ := unstructured.NestedString(fields, field...)
	return s
}
