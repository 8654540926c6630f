package site

import (
	"archive/tar"
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// Kit is the files that a site is given. It can read none of the user's, and fetch nothing.
type Kit struct {
	// Scratch is a folder for files that are made only to be added.
	Scratch string

	files map[string]string // The source of each path.
}

// Add puts a file, or a folder with all in it, at path.
func (k *Kit) Add(path, source string) error {
	return filepath.WalkDir(source, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			k.files[path+file[len(source):]] = file
		}
		return err
	})
}

// neededLibrary matches a line of ldd.
var neededLibrary = regexp.MustCompile(`(\S+) => (not found|/\S+)`)

// addPrograms puts programs into /usr/local/bin of the file system at root, with all that they load.
// That is looked for in libraryPath, and then on the host.
func (k *Kit) addPrograms(ctx context.Context, root, libraryPath string, programs ...string) error {
	for _, program := range programs {
		k.files[filepath.Join(root, binDir, filepath.Base(program))] = program
		loader, err := loaderOf(program)
		if err != nil {
			return err
		}
		if loader == "" {
			continue
		}
		k.files[filepath.Join(root, loader)] = loader
		cmd := exec.CommandContext(ctx, "ldd", program)
		cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+libraryPath)
		out, err := cmd.Output()
		if err != nil {
			return fmt.Errorf("%s: %w", cmd, err)
		}
		for _, match := range neededLibrary.FindAllStringSubmatch(string(out), -1) {
			if !filepath.IsAbs(match[2]) {
				return fmt.Errorf("%s needs the library %s, which is not installed", program, match[1])
			}
			k.files[filepath.Join(root, libDir, filepath.Base(match[1]))] = match[2]
		}
	}
	return nil
}

// loaderOf returns the ELF interpreter, which even conda-forge's static programs name.
func loaderOf(program string) (string, error) {
	file, err := elf.Open(program)
	if err != nil {
		return "", fmt.Errorf("%s: %w", program, err)
	}
	defer func() { _ = file.Close() }()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			return string(bytes.TrimRight(name, "\x00")), err
		}
	}
	return "", nil
}

func (k *Kit) write(w io.Writer) error {
	archive := tar.NewWriter(w)
	for path, source := range k.files {
		if err := addFile(archive, path, source); err != nil {
			return err
		}
	}
	return archive.Close()
}

func addFile(archive *tar.Writer, path, source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: path, Size: info.Size(), Mode: 0o755}); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}

func unpack(r io.Reader, dir string) error {
	archive := tar.NewReader(r)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := create(filepath.Join(dir, header.Name), func(w io.Writer) error {
			_, err := io.Copy(w, archive)
			return err
		}); err != nil {
			return err
		}
	}
}

func create(path string, fill func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}
