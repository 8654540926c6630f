// Package release packs a release for tests, with placeholders for the programs, which take minutes to
// cross-compile. Its tests cover all of a release that needs no API server; test/e2e installs it.
package release

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/capi-drydock/drydock/test/lab/tools"
)

// Image is the repository that a test's release names.
const Image = "registry.example/platform/drydock"

// Platforms are those of the plugin, as <os>_<arch>.
var Platforms = []string{"darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64", "windows_amd64"}

// Placeholder returns what stands in for a program.
func Placeholder(platform, program string) string {
	return program + " for " + platform
}

// Pack writes a release into the folder out.
func Pack(ctx context.Context, version, out string) error {
	return PackProgram(ctx, version, out, "")
}

// PackProgram is Pack with a real drydock, if one is named, in the image for this machine's platform.
func PackProgram(ctx context.Context, version, out, drydock string) (err error) {
	root, err := tools.Root()
	if err != nil {
		return err
	}
	kustomize, err := tools.Path(ctx, "kustomize")
	if err != nil {
		return err
	}
	binaries, err := os.MkdirTemp("", "drydock-binaries-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(binaries)) }()
	for _, platform := range Platforms {
		dir := filepath.Join(binaries, platform)
		for _, program := range []string{"drydock", "kubectl-drydock", "kubectl-drydock.exe"} {
			if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, program), []byte(Placeholder(platform, program)), 0o600)); err != nil {
				return err
			}
		}
	}
	if drydock != "" {
		path := filepath.Join(binaries, runtime.GOOS+"_"+runtime.GOARCH, "drydock")
		if err := errors.Join(os.Remove(path), os.Symlink(drydock, path)); err != nil {
			return err
		}
	}
	_, err = Output(exec.CommandContext(ctx, "go", "run", "-C", filepath.Join(root, "hack", "release"), ".",
		"-version", version, "-image", Image, "-binaries", binaries, "-out", out, "-kustomize", kustomize))
	return err
}

// Run runs one of the lab's tools, and returns its standard output.
func Run(ctx context.Context, tool string, args ...string) (string, error) {
	path, err := tools.Path(ctx, tool)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = append(os.Environ(), "CLUSTERCTL_DISABLE_VERSIONCHECK=true") // It would ask GitHub.
	return Output(cmd)
}

// Output returns a command's standard output. An error includes all that the command wrote.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return string(out), err
}
