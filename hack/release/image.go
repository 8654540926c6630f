package main

import (
	"bytes"
	"encoding/pem"
	"errors"
	"io"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// writeImage writes the image for both architectures as one OCI archive.
func (r *release) writeImage() (err error) {
	var index v1.ImageIndex = empty.Index
	for _, arch := range []string{"amd64", "arm64"} {
		image, err := r.imageFor(arch)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add:        image,
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}

	dir, err := os.MkdirTemp("", "drydock-image-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	oci, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	if err := oci.AppendIndex(index, layout.WithAnnotations(map[string]string{
		"org.opencontainers.image.ref.name": r.version,
		"io.containerd.image.name":          r.image + ":" + r.version,
	})); err != nil {
		return err
	}
	files, err := readTree(dir, "")
	if err != nil {
		return err
	}
	data, err := archive(files...)
	if err != nil {
		return err
	}
	return r.write("drydock_"+r.version+"_image.oci.tar", data)
}

func (r *release) imageFor(arch string) (v1.Image, error) {
	program, err := r.withLicense("linux_"+arch, "drydock")
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(
		mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON),
		&v1.ConfigFile{OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{
			Entrypoint: []string{"/drydock"},
			User:       "65532:65532",
			Labels: map[string]string{
				"org.opencontainers.image.source":   homepage,
				"org.opencontainers.image.version":  r.version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		}})
	if err != nil {
		return nil, err
	}
	for _, files := range [][]file{roots(), program} {
		data, err := compressedArchive(files...)
		if err != nil {
			return nil, err
		}
		open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
		layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
		if err != nil {
			return nil, err
		}
		if image, err = mutate.AppendLayers(image, layer); err != nil {
			return nil, err
		}
	}
	return image, nil
}

// roots returns the certificate authorities that callbacks trust: Mozilla's, less those with conditions
// that a file cannot state.
func roots() []file {
	var data []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			data = append(data, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return []file{{name: "etc/"}, {name: "etc/ssl/"}, {name: "etc/ssl/certs/"}, {name: "etc/ssl/certs/ca-certificates.crt", data: data}}
}
