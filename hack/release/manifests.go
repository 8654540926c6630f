package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	homepage     = "https://github.com/capi-drydock/drydock"
	defaultImage = "ghcr.io/capi-drydock/drydock"
)

var (
	imageInSource = regexp.MustCompile(regexp.QuoteMeta(defaultImage) + `:\S+`)
	chartVersions = regexp.MustCompile(`(?m)^version: .*\nappVersion: .*$`)
)

func (r *release) writeManifests() error {
	for name, dir := range map[string]string{"runtime-extension-components.yaml": "clusterctl", "install.yaml": "default"} {
		build := exec.Command(r.kustomize, "build", filepath.Join(r.root, "config", dir))
		build.Stderr = os.Stderr
		data, err := build.Output()
		if err != nil {
			return fmt.Errorf("kustomize build config/%s: %w", dir, err)
		}
		if err := r.write(name, imageInSource.ReplaceAllLiteral(data, []byte(r.image+":"+r.version))); err != nil {
			return err
		}
	}
	for _, source := range []string{"clusterctl/metadata.yaml", "extension/extension-config.yaml", "monitoring/alerts.yaml", "monitoring/dashboard.json"} {
		data, err := os.ReadFile(filepath.Join(r.root, "config", source))
		if err != nil {
			return err
		}
		version := semver.FindStringSubmatch(r.version)
		if series := fmt.Sprintf("major: %s\n  minor: %s\n", version[1], version[2]); filepath.Base(source) == "metadata.yaml" && !bytes.Contains(data, []byte(series)) {
			return fmt.Errorf("config/%s lists no release series for %s, so clusterctl would refuse it", source, r.version)
		}
		if err := r.write(filepath.Base(source), data); err != nil {
			return err
		}
	}
	return nil
}

func (r *release) writeChart() error {
	files, err := readTree(filepath.Join(r.root, "config", "chart"), "drydock")
	if err != nil {
		return err
	}
	version := strings.TrimPrefix(r.version, "v")
	for i := range files {
		switch f := &files[i]; f.name {
		case "drydock/Chart.yaml":
			f.data = chartVersions.ReplaceAllLiteral(f.data, []byte("version: "+version+"\nappVersion: "+r.version))
		case "drydock/values.yaml":
			f.data = bytes.ReplaceAll(f.data, []byte(defaultImage), []byte(r.image))
		}
	}
	data, err := compressedArchive(files...)
	if err != nil {
		return err
	}
	return r.write("drydock-"+version+".tgz", data)
}
