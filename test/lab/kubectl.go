package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/capi-drydock/drydock/test/lab/tools"
)

// Kubectl runs kubectl and returns all its output. The error, if any, includes the output too.
func (a API) Kubectl(ctx context.Context, args ...string) (string, error) {
	return a.kubectl(ctx, "", args...)
}

// Apply runs kubectl apply on a manifest.
func (a API) Apply(ctx context.Context, manifest string, args ...string) (string, error) {
	return a.kubectl(ctx, manifest, append([]string{"apply", "--filename", "-"}, args...)...)
}

func (a API) kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	path, err := tools.Path(ctx, "kubectl")
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+a.Kubeconfig, "KUBECACHEDIR="+filepath.Join(filepath.Dir(a.Kubeconfig), "kubectl-cache"))
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, out)
	}
	return string(out), err
}
