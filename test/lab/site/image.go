package site

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing/fstest"

	"github.com/capi-drydock/drydock/test/lab/site/boot"
)

// entrypoints are for the images whose pods name no command.
var entrypoints = map[string][]string{
	boot.PauseImage: {"busybox", "sleep", "2147483647"},
	appImage:        {"app"},
}

// archive returns the path of an image of the kit in the format of docker save, which it writes once.
func (s *Site) archive(image string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	root := filepath.Join(s.Kit, imageDir(image))
	path := root + ".tar"
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	var layer bytes.Buffer
	files := tar.NewWriter(&layer)
	entrypoint, entrypointErr := json.Marshal(entrypoints[image])
	if err := errors.Join(entrypointErr, files.AddFS(os.DirFS(root)), files.Close()); err != nil {
		return "", fmt.Errorf("the image %s: %w", image, err)
	}
	return path, create(path, func(w io.Writer) error {
		archive := tar.NewWriter(w)
		return errors.Join(archive.AddFS(fstest.MapFS{
			"layer.tar":     {Data: layer.Bytes()},
			"manifest.json": {Data: fmt.Appendf(nil, `[{"RepoTags": [%q], "Config": "config.json", "Layers": ["layer.tar"]}]`, image)},
			"config.json": {Data: fmt.Appendf(nil, `{"os": "linux", "architecture": %q, "config": {"Env": ["PATH=/%s"], "Entrypoint": %s},
				"rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`, runtime.GOARCH, binDir, entrypoint, sha256.Sum256(layer.Bytes()))},
		}), archive.Close())
	})
}
