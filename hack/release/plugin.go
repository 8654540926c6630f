package main

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const krewHeader = `apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: drydock
spec:
  version: %s
  homepage: %s
  shortDescription: Take Cluster API nodes out of service safely
  description: |
    Plans, starts and follows node maintenance in the clusters of a Cluster API
    management cluster that runs drydock, and explains whatever waits.
  platforms:
`

const krewPlatform = `  - selector:
      matchLabels: {os: %s, arch: %s}
    uri: %s
    sha256: "%x"
    bin: %s
`

// writePlugins writes the kubectl plugin's archives, and the krew manifest that points at them.
func (r *release) writePlugins() error {
	manifest := fmt.Appendf(nil, krewHeader, r.version, homepage)
	for _, platform := range []string{"darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64", "windows_amd64"} {
		system, arch, _ := strings.Cut(platform, "_")
		program := "kubectl-drydock"
		if system == "windows" {
			program += ".exe"
		}
		files, err := r.withLicense(platform, program)
		if err != nil {
			return err
		}
		data, err := compressedArchive(files...)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("kubectl-drydock_%s_%s.tar.gz", r.version, platform)
		if err := r.write(name, data); err != nil {
			return err
		}
		manifest = fmt.Appendf(manifest, krewPlatform, system, arch, r.url+"/"+r.version+"/"+name, sha256.Sum256(data), program)
	}
	return r.write("krew.yaml", manifest)
}
