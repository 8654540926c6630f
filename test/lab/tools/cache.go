package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// cached returns the cache's folder for key, and has it filled first unless that once succeeded.
func cached(ctx context.Context, key string, fill func(dir string) error) (string, error) {
	dir, unlock, err := lock(ctx, key)
	if err != nil {
		return "", err
	}
	defer unlock()
	complete := filepath.Join(dir, ".complete")
	if exists(complete) {
		return dir, nil
	}
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o750)); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", err
	}
	return dir, os.WriteFile(complete, nil, 0o600)
}

// lock reserves the cache's folder for key. The kernel lets go of it if the process dies.
func lock(ctx context.Context, key string) (dir string, unlock func(), err error) {
	cache := os.Getenv("DRYDOCK_CACHE")
	if cache == "" {
		if cache, err = os.UserCacheDir(); err != nil {
			return "", nil, fmt.Errorf("%w; set DRYDOCK_CACHE to a folder for the tools", err)
		}
		cache = filepath.Join(cache, "drydock")
	}
	if dir, err = filepath.Abs(filepath.Join(cache, key)); err != nil {
		return "", nil, err
	}
	if err := os.MkdirAll(cache, 0o750); err != nil {
		return "", nil, err
	}
	file, err := os.OpenFile(dir+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return "", nil, err
	}
	unlock = func() { _ = file.Close() }
	defer report("Waiting for another process to finish " + key)()
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return dir, unlock, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) || ctx.Err() != nil {
			unlock()
			return "", nil, fmt.Errorf("locking %s: %w", dir, errors.Join(ctx.Err(), err))
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
