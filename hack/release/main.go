// Command release packs a release from programs that have been compiled already: the manifests, the chart,
// the image, the plugin's archives and their checksums. The same input gives the same bytes.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

type release struct {
	version, image, url string
	// root is the checkout, and binaries has a folder <os>_<arch> for each platform.
	root, binaries, out string
	kustomize           string
}

var semver = regexp.MustCompile(`^v(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(-[0-9A-Za-z.-]+)?$`)

func main() {
	log.SetFlags(0)
	var r release
	flag.StringVar(&r.version, "version", "", "the release, such as v1.2.3")
	flag.StringVar(&r.image, "image", defaultImage, "the image's repository")
	flag.StringVar(&r.url, "url", homepage+"/releases/download", "where releases are published, each in a folder named for its version")
	flag.StringVar(&r.root, "root", "../..", "the checkout")
	flag.StringVar(&r.binaries, "binaries", "", "the folder with <os>_<arch>/<program>")
	flag.StringVar(&r.out, "out", "", "the folder to fill")
	flag.StringVar(&r.kustomize, "kustomize", "kustomize", "the kustomize program")
	flag.Parse()
	if err := r.pack(); err != nil {
		log.Fatal(err)
	}
}

func (r *release) pack() error {
	if !semver.MatchString(r.version) {
		return fmt.Errorf("version %q is not of the form v1.2.3 or v1.2.3-rc.1", r.version)
	}
	if r.binaries == "" || r.out == "" {
		return errors.New("-binaries and -out are required")
	}
	if err := os.MkdirAll(r.out, 0o750); err != nil {
		return err
	}
	for _, step := range []func() error{r.writeManifests, r.writeChart, r.writeImage, r.writePlugins, r.writeChecksums} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (r *release) write(name string, data []byte) error {
	return os.WriteFile(filepath.Join(r.out, name), data, 0o644) // A release is public.
}

func (r *release) writeChecksums() error {
	const name = "checksums.txt"
	files, err := readTree(r.out, "")
	if err != nil {
		return err
	}
	var sums strings.Builder
	for _, f := range files {
		if f.name != name {
			fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(f.data), f.name)
		}
	}
	return r.write(name, []byte(sums.String()))
}
