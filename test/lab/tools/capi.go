package tools

import (
	"context"
	"os"
	"path/filepath"
)

const (
	capiModule = "sigs.k8s.io/cluster-api"
	capiCore   = capiModule + "/core"
)

// CAPIConfig returns the folder with the CRDs and webhooks of one of Cluster API's controllers:
// "capi", "kubeadm-control-plane" or "kubeadm-bootstrap".
func CAPIConfig(ctx context.Context, name string) (string, error) {
	if bundle != "" {
		return filepath.Join(bundle, name+ConfigSuffix), nil
	}
	module, pkg, err := capiPackage(ctx, catalog[name].pkg)
	if err != nil {
		return "", err
	}
	dir, err := goOutput(ctx, module, "list", "-find", "-f", "{{.Dir}}", pkg)
	return filepath.Join(dir, "config"), err
}

// capiPackage returns the module in which to build a program of Cluster API, and its package there.
// That is the checkout, unless DRYDOCK_CAPI_VERSION asks for another release.
func capiPackage(ctx context.Context, pkg string) (module, resolved string, err error) {
	version := os.Getenv("DRYDOCK_CAPI_VERSION")
	if version == "" {
		module, err = Root()
		return module, pkg, err
	}
	module, err = cached(ctx, "cluster-api-module-"+version, func(dir string) error {
		if _, err := goOutput(ctx, dir, "mod", "init", "capi"); err != nil {
			return err
		}
		if _, err := goOutput(ctx, dir, "get", capiModule+"@"+version); err != nil {
			return err
		}
		args := []string{"get"}
		for _, t := range catalog {
			if !t.capi {
				continue
			}
			p, err := relocate(ctx, dir, t.pkg)
			if err != nil {
				return err
			}
			args = append(args, p+"@"+version)
		}
		return runSlow(ctx, "Fetching Cluster API "+version, dir, nil, "go", args...)
	})
	if err != nil {
		return "", "", err
	}
	resolved, err = relocate(ctx, module, pkg)
	return module, resolved, err
}

// relocate allows for the releases before 1.14, whose core controller is the root of the module.
func relocate(ctx context.Context, module, pkg string) (string, error) {
	if pkg != capiCore {
		return pkg, nil
	}
	source, err := goOutput(ctx, module, "list", "-m", "-f", "{{.Dir}}", capiModule)
	if err != nil || exists(filepath.Join(source, "core", "main.go")) {
		return pkg, err
	}
	return capiModule, nil
}
