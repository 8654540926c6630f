package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// file is an entry of an archive. The name of a folder ends in a slash.
type file struct {
	name       string
	data       []byte
	executable bool
}

// archive returns a tar archive without times or owners.
func archive(files ...file) ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, f := range files {
		header := &tar.Header{Name: f.name, Size: int64(len(f.data)), Mode: 0o644}
		if f.executable || strings.HasSuffix(f.name, "/") {
			header.Mode = 0o755
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

func compressedArchive(files ...file) ([]byte, error) {
	data, err := archive(files...)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err = w.Write(data)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

// readTree returns the files under a folder, in order and named from prefix. It follows links.
func readTree(dir, prefix string) ([]file, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		data, err := os.ReadFile(dir)
		return []file{{name: prefix, data: data}}, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []file
	for _, entry := range entries {
		more, err := readTree(filepath.Join(dir, entry.Name()), path.Join(prefix, entry.Name()))
		if err != nil {
			return nil, err
		}
		files = append(files, more...)
	}
	return files, nil
}

// withLicense returns a compiled program and the licence that goes with it.
func (r *release) withLicense(platform, program string) ([]file, error) {
	binary, err := os.ReadFile(filepath.Join(r.binaries, platform, program))
	if err != nil {
		return nil, err
	}
	license, err := os.ReadFile(filepath.Join(r.root, "LICENSE"))
	return []file{{name: program, data: binary, executable: true}, {name: "LICENSE", data: license}}, err
}
