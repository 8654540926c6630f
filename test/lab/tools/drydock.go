package tools

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Build brings one of the checkout's own programs, such as "drydock", up to date and returns its path.
// With DRYDOCK_RACE set it has the race detector.
func Build(ctx context.Context, name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(root))
	key := fmt.Sprintf("checkout-%x", sum[:6])
	args, env := []string{"build", "-ldflags=-w"}, []string(nil)
	if os.Getenv("DRYDOCK_RACE") != "" {
		key, args, env = key+"-race", append(args, "-race"), []string{"CGO_ENABLED=1"}
	}
	dir, unlock, err := lock(ctx, key)
	if err != nil {
		return "", err
	}
	defer unlock()
	bin := filepath.Join(dir, name)
	return bin, runSlow(ctx, "Building "+name, root, env, "go", append(args, "-o", bin, "./cmd/"+name)...)
}

// Compile builds main packages of the checkout into dir, as static programs.
func Compile(ctx context.Context, dir string, packages ...string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	return runSlow(ctx, "Building "+strings.Join(packages, " and "), root, []string{"CGO_ENABLED=0"},
		"go", append([]string{"build", "-ldflags=-s -w", "-o", dir + "/"}, packages...)...)
}
