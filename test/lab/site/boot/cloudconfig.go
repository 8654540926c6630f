package boot

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"sigs.k8s.io/yaml"
)

// CloudConfig is the part of cloud-init's format that Cluster API's kubeadm provider always writes.
type CloudConfig struct {
	Files    []File   `json:"write_files"`
	Commands []string `json:"runcmd"`
}

// File is an entry of write_files.
type File struct {
	Path        string `json:"path"`
	Content     string `json:"content"`
	Owner       string `json:"owner,omitempty"`
	Permissions string `json:"permissions,omitempty"`
}

// ParseCloudConfig refuses what the machine would not carry out, so that no spec passes without it.
func ParseCloudConfig(data []byte) (CloudConfig, error) {
	var config CloudConfig
	if bytes.Contains(data, []byte("{{")) {
		return config, errors.New("the bootstrap data has a Jinja expression, which the lab does not expand")
	}
	if err := yaml.UnmarshalStrict(data, &config); err != nil {
		return config, fmt.Errorf("the lab knows only write_files and runcmd: %w", err)
	}
	for _, f := range config.Files {
		if f.Owner != "" && f.Owner != "root:root" {
			return config, fmt.Errorf("%s is to belong to %s, and the lab's machines have only root", f.Path, f.Owner)
		}
	}
	return config, nil
}

// Write creates the file below root.
func (f File) Write(root string) error {
	mode, err := strconv.ParseUint(cmp.Or(f.Permissions, "0644"), 8, 32)
	if err != nil {
		return fmt.Errorf("the permissions of %s: %w", f.Path, err)
	}
	path := filepath.Join(root, f.Path)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(f.Content), os.FileMode(mode)))
}
