package tools

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Conda returns the folder with the programs of a conda-forge package, given as name=version.
func Conda(ctx context.Context, pkg string) (string, error) {
	dir, err := fromConda(ctx, "", pkg)
	if err != nil {
		return "", fmt.Errorf("getting %s: %w", pkg, err)
	}
	return dir, nil
}

// Debian returns a folder into which packages of the host's distribution are unpacked. It installs
// nothing on the host, and needs no root.
func Debian(ctx context.Context, packages ...string) (string, error) {
	sum := sha256.Sum256([]byte(strings.Join(packages, " ")))
	dir, err := cached(ctx, fmt.Sprintf("debian-%x", sum[:6]), func(dir string) error {
		if _, err := exec.LookPath("apt-get"); err != nil {
			return fmt.Errorf("the packages %s come from Debian: %w", strings.Join(packages, ", "), err)
		}
		downloads := filepath.Join(dir, "downloads")
		for _, folder := range []string{"downloads/partial", "root/usr/bin", "root/usr/sbin", "root/usr/lib"} {
			if err := os.MkdirAll(filepath.Join(dir, folder), 0o750); err != nil {
				return err
			}
		}
		for _, command := range [][]string{{"update"}, append([]string{"download"}, packages...)} {
			args := append([]string{"-qq", "-o", "Dir::State::Lists=" + downloads, "-o", "Dir::Cache=" + downloads}, command...)
			if err := runSlow(ctx, "Downloading Debian's packages", dir, nil, "apt-get", args...); err != nil {
				return err
			}
		}
		debs, err := filepath.Glob(filepath.Join(dir, "*.deb"))
		for _, deb := range debs {
			// Some packages have /bin and /lib, and others have them below /usr.
			unpack := `dpkg-deb --fsys-tarfile "$0" | tar -x -C root --no-same-permissions --no-same-owner --transform='s,^\./\(s\?bin\|lib\)/,./usr/\1/,S'`
			err = errors.Join(err, runSlow(ctx, "Unpacking "+filepath.Base(deb), dir, nil, "sh", "-c", unpack, deb), os.Remove(deb))
		}
		return errors.Join(err, os.RemoveAll(downloads))
	})
	return filepath.Join(dir, "root"), err
}

// CloudNativePGManifest returns the path of the manifest that the operator's release has.
func CloudNativePGManifest(ctx context.Context) (string, error) {
	out, err := goOutput(ctx, os.TempDir(), "mod", "download", "-json", cloudNativePGModule+"@v"+CloudNativePGVersion)
	if err != nil {
		return "", err
	}
	var module struct{ Dir string }
	err = json.Unmarshal([]byte(out), &module)
	return filepath.Join(module.Dir, "releases", "cnpg-"+CloudNativePGVersion+".yaml"), err
}
