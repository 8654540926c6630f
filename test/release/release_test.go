package release_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/test/release"
)

const (
	root    = "../.."
	version = "v0.1.7-rc.1"
)

func read(g Gomega, name ...string) []byte {
	data, err := os.ReadFile(filepath.Join(name...))
	g.Expect(err).NotTo(HaveOccurred())
	return data
}

func gunzip(g Gomega, data []byte) []byte {
	r, err := gzip.NewReader(bytes.NewReader(data))
	g.Expect(err).NotTo(HaveOccurred())
	data, err = io.ReadAll(r)
	g.Expect(err).NotTo(HaveOccurred())
	return data
}

type entry struct {
	Mode int64
	Data string
}

func untar(g Gomega, data []byte) map[string]entry {
	entries := map[string]entry{}
	for r := tar.NewReader(bytes.NewReader(data)); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		g.Expect(err).NotTo(HaveOccurred())
		content, err := io.ReadAll(r)
		g.Expect(err).NotTo(HaveOccurred())
		entries[header.Name] = entry{header.Mode, string(content)}
	}
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func TestRelease(t *testing.T) {
	dist := t.TempDir()
	NewWithT(t).Expect(release.Pack(t.Context(), version, dist)).To(Succeed())
	for name, check := range map[string]func(*testing.T, Gomega, string){
		"image": checkImage, "plugin": checkPlugin, "chart": checkChart, "checksums": checkChecksums,
	} {
		t.Run(name, func(t *testing.T) { check(t, NewWithT(t), dist) })
	}
}

func TestWrongVersions(t *testing.T) {
	g := NewWithT(t)
	g.Expect(release.Pack(t.Context(), "1.0", t.TempDir())).To(MatchError(ContainSubstring("is not of the form v1.2.3")))
	g.Expect(release.Pack(t.Context(), "v99.0.0", t.TempDir())).To(MatchError(ContainSubstring("lists no release series for v99.0.0")))
}

// checkImage reads the archive as the OCI specification has it, without the library that wrote it.
func checkImage(_ *testing.T, g Gomega, dist string) {
	type descriptor struct {
		Digest      string
		Platform    struct{ OS, Architecture string }
		Annotations map[string]string
	}
	var top, index struct{ Manifests []descriptor }
	files := untar(g, read(g, dist, "drydock_"+version+"_image.oci.tar"))
	blob := func(d descriptor) []byte {
		sum := strings.TrimPrefix(d.Digest, "sha256:")
		data := []byte(files["blobs/sha256/"+sum].Data)
		g.Expect(digest(data)).To(Equal(sum))
		return data
	}
	g.Expect(files).To(HaveKey("oci-layout"))
	g.Expect(json.Unmarshal([]byte(files["index.json"].Data), &top)).To(Succeed())
	g.Expect(top.Manifests).To(ConsistOf(HaveField("Annotations", ContainElement(release.Image+":"+version))))
	g.Expect(json.Unmarshal(blob(top.Manifests[0]), &index)).To(Succeed())
	g.Expect(index.Manifests).To(ConsistOf(HaveField("Platform.Architecture", "amd64"), HaveField("Platform.Architecture", "arm64")))

	for _, image := range index.Manifests {
		var manifest struct {
			Config descriptor
			Layers []descriptor
		}
		var config struct {
			OS, Architecture string
			Config           struct {
				User       string
				Entrypoint []string
			}
			RootFS struct {
				DiffIDs []string `json:"diff_ids"`
			}
		}
		g.Expect(json.Unmarshal(blob(image), &manifest)).To(Succeed())
		g.Expect(json.Unmarshal(blob(manifest.Config), &config)).To(Succeed())
		g.Expect(config.OS + "/" + config.Architecture).To(Equal("linux/" + image.Platform.Architecture))
		g.Expect(config.Config.User).To(Equal("65532:65532"))
		g.Expect(config.Config.Entrypoint).To(Equal([]string{"/drydock"}))

		system := map[string]entry{}
		for i, layer := range manifest.Layers {
			data := gunzip(g, blob(layer))
			g.Expect(config.RootFS.DiffIDs[i]).To(Equal("sha256:" + digest(data)))
			for name, e := range untar(g, data) {
				g.Expect(e.Mode&0o006).To(BeEquivalentTo(0o004), "the user may read, and not write, %s", name)
				system[name] = e
			}
		}
		g.Expect(system).To(HaveKeyWithValue("drydock", entry{0o755, release.Placeholder("linux_"+config.Architecture, "drydock")}))
		g.Expect(x509.NewCertPool().AppendCertsFromPEM([]byte(system["etc/ssl/certs/ca-certificates.crt"].Data))).To(BeTrue())
	}
}

func checkPlugin(_ *testing.T, g Gomega, dist string) {
	var krew struct {
		Spec struct {
			Version   string
			Platforms []struct {
				Selector         struct{ MatchLabels struct{ OS, Arch string } }
				URI, SHA256, Bin string
			}
		}
	}
	g.Expect(yaml.Unmarshal(read(g, dist, "krew.yaml"), &krew)).To(Succeed())
	g.Expect(krew.Spec.Version).To(Equal(version))
	var platforms []string
	for _, p := range krew.Spec.Platforms {
		platform := p.Selector.MatchLabels.OS + "_" + p.Selector.MatchLabels.Arch
		platforms = append(platforms, platform)
		archive := read(g, dist, path.Base(p.URI))
		g.Expect(p.SHA256).To(Equal(digest(archive)))
		g.Expect(untar(g, gunzip(g, archive))).To(And(HaveKey("LICENSE"), HaveKeyWithValue(p.Bin, entry{0o755, release.Placeholder(platform, p.Bin)})))
		g.Expect(strings.HasSuffix(p.Bin, ".exe")).To(Equal(p.Selector.MatchLabels.OS == "windows"))
	}
	g.Expect(platforms).To(ConsistOf(release.Platforms))
}

func checkChart(t *testing.T, g Gomega, dist string) {
	chart := filepath.Join(dist, "drydock-"+version[1:]+".tgz")
	g.Expect(release.Run(t.Context(), "helm", "lint", "--strict", chart)).Error().NotTo(HaveOccurred())
	g.Expect(release.Run(t.Context(), "helm", "show", "chart", chart)).To(ContainSubstring("\nversion: " + version[1:] + "\n"))
	expectSameObjects(g, template(t, chart), objects(g, string(read(g, dist, "install.yaml"))))
	g.Expect(string(read(g, dist, "install.yaml"))).To(ContainSubstring("image: " + release.Image + ":" + version + "\n"))
}

// checkChecksums also shows that a release is reproducible.
func checkChecksums(t *testing.T, g Gomega, dist string) {
	files, err := os.ReadDir(dist)
	g.Expect(err).NotTo(HaveOccurred())
	var sums strings.Builder
	for _, f := range files {
		if f.Name() != "checksums.txt" {
			fmt.Fprintf(&sums, "%s  %s\n", digest(read(g, dist, f.Name())), f.Name())
		}
	}
	again := t.TempDir()
	g.Expect(release.Pack(t.Context(), version, again)).To(Succeed())
	g.Expect(string(read(g, again, "checksums.txt"))).To(Equal(sums.String()))
}
