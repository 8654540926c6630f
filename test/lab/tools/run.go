package tools

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// runSlow runs a command that may take minutes. Its output is shown only if it fails.
func runSlow(ctx context.Context, what, dir string, env []string, name string, args ...string) error {
	defer report(what)()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", what, err, out)
	}
	return nil
}

func goOutput(ctx context.Context, dir string, args ...string) (string, error) {
	defer report("Downloading Go modules")()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// report says what is going on, from when it has taken a few seconds until done is called.
func report(what string) (done func()) {
	start, stop := time.Now(), make(chan struct{})
	go func() {
		for pause := 3 * time.Second; ; pause = 15 * time.Second {
			select {
			case <-stop:
				return
			case <-time.After(pause):
				say("%s (%s)", what, time.Since(start).Round(time.Second))
			}
		}
	}()
	return func() { close(stop) }
}

func say(format string, args ...any) {
	_, _ = fmt.Fprintf(os.Stderr, format+"\n", args...)
}
