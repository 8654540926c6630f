// Package tools finds, installs or builds the programs that the lab and the Makefile run.
// They are kept outside the checkout, keyed by version, so that a fresh clone does not build them again.
// It imports only the standard library, so that asking for a path compiles next to nothing.
package tools

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// bundle is set by UseBundle.
var bundle string

// UseBundle is for a process that can neither fetch nor build. It then finds each program in dir by
// its name, and its CAPIConfig beside it, with ConfigSuffix. Call it before anything else.
func UseBundle(dir string) {
	bundle = dir
}

// ConfigSuffix ends the name of a CAPIConfig in a bundle.
const ConfigSuffix = "-config"

// Path returns the named program's path, after installing or building it if need be.
// Progress goes to standard error. Any number of processes may call it at once.
func Path(ctx context.Context, name string) (string, error) {
	t, ok := catalog[name]
	if !ok {
		return "", fmt.Errorf("unknown tool %q; known are %s", name, strings.Join(slices.Sorted(maps.Keys(catalog)), ", "))
	}
	if bundle != "" {
		return filepath.Join(bundle, name), nil
	}
	if t.kubernetes {
		if bin, ok := installedKubernetes(name); ok {
			return bin, nil
		}
	}
	if t.conda != "" {
		bin, err := fromConda(ctx, name, t.conda)
		if err == nil || t.pkg == "" || ctx.Err() != nil {
			return bin, err
		}
		if !errors.Is(err, errNoConda) {
			say("%v\nBuilding %s from source instead.", err, name)
		}
	}
	if t.module == "" {
		return fromGoInstall(ctx, name, t.pkg)
	}
	return fromModule(ctx, name, t)
}

// Root returns the checkout that holds the working directory.
func Root() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "hack", "tools", "kwok", "go.mod")) {
			return dir, nil
		}
	}
	return "", fmt.Errorf("%s is not inside a checkout of drydock", start)
}

// installedKubernetes takes all programs from one source or none, so that their versions agree.
func installedKubernetes(name string) (string, bool) {
	dirs := []string{""} // A bare name is looked up in the PATH.
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		dirs = []string{assets, ""}
	}
	for _, dir := range dirs {
		found, complete := "", true
		for other, t := range catalog {
			if !t.kubernetes {
				continue
			}
			bin, err := exec.LookPath(filepath.Join(dir, other))
			complete = complete && err == nil
			if other == name {
				found = bin
			}
		}
		if complete {
			return found, true
		}
	}
	return "", false
}

var errNoConda = errors.New("none of micromamba, mamba and conda is installed")

func fromConda(ctx context.Context, name, pkg string) (string, error) {
	dir, err := cached(ctx, "conda-"+strings.ReplaceAll(pkg, "=", "-"), func(dir string) error {
		for _, installer := range []string{"micromamba", "mamba", "conda"} {
			if _, err := exec.LookPath(installer); err != nil {
				continue
			}
			return runSlow(ctx, "Installing "+pkg+" from conda-forge", dir, nil, installer,
				"create", "--yes", "--quiet", "--prefix", filepath.Join(dir, "env"), "--override-channels", "--channel", "conda-forge", pkg)
		}
		return errNoConda
	})
	return filepath.Join(dir, "env", "bin", name), err
}

func fromGoInstall(ctx context.Context, name, pkg string) (string, error) {
	importPath, version, _ := strings.Cut(pkg, "@")
	dir, err := cached(ctx, name+"-"+version, func(dir string) error {
		if err := runSlow(ctx, "Building "+name+" "+version, dir, []string{"CGO_ENABLED=0", "GOBIN=" + dir}, "go", "install", "-ldflags=-s -w", pkg); err != nil {
			return err
		}
		// Go names a binary after its package, or after the element before a major version.
		if !exists(filepath.Join(dir, path.Base(importPath))) {
			importPath = path.Dir(importPath)
		}
		return os.Rename(filepath.Join(dir, path.Base(importPath)), filepath.Join(dir, name))
	})
	return filepath.Join(dir, name), err
}

func fromModule(ctx context.Context, name string, t tool) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	module, pkg := filepath.Join(root, t.module), t.pkg
	if t.capi {
		if module, pkg, err = capiPackage(ctx, pkg); err != nil {
			return "", err
		}
	}
	version, err := goOutput(ctx, module, "list", "-find", "-f", "{{.Module.Version}}", pkg)
	if err != nil {
		return "", err
	}
	ldflags := "-s -w"
	if t.kubernetes {
		// Unstamped, the programs call themselves v0.0.0, which they cannot parse.
		parts := strings.Split(strings.TrimPrefix(version, "v"), ".")
		const stamp = " -X k8s.io/component-base/version."
		ldflags += stamp + "gitVersion=" + version + stamp + "gitMajor=" + parts[0] + stamp + "gitMinor=" + parts[1]
	}
	dir, err := cached(ctx, name+"-"+version, func(dir string) error {
		return runSlow(ctx, "Building "+name+" "+version, module, []string{"CGO_ENABLED=0"},
			"go", "build", "-ldflags", ldflags, "-o", filepath.Join(dir, name), pkg)
	})
	return filepath.Join(dir, name), err
}
