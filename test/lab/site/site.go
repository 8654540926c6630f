// Package site runs real kubelets without a container engine. A site is a user, network, mount and
// PID namespace around the test itself. It has no route out and no rights on the host, and all in it
// ends with its first process. Each machine in it is another set of namespaces.
package site

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/capi-drydock/drydock/test/lab/internal/userns"
)

// dirVariable holds the site's folder, and tells the program that it is inside.
const dirVariable = "DRYDOCK_SITE"

// Address is the site's own, at which machines reach the test's servers.
var Address = netip.MustParseAddr("10.99.0.1")

// Site is the inside of a site.
type Site struct {
	// Dir is on the host's disk, for logs. It stays if the program fails.
	Dir string
	// Kit holds the files that were brought in. It is in memory, like the machines' disks.
	Kit string

	machines atomic.Int32
	mu       sync.Mutex // For the archives of images.
}

// Run starts this program again inside a new site, with the files that pack adds. There it calls main
// and returns its result; outside it waits, and returns that exit code.
func Run(pack func(context.Context, *Kit) error, main func(*Site) int) int {
	dir := os.Getenv(dirVariable)
	if dir == "" {
		return exitCode(launch(pack))
	}
	s, err := setUp(dir)
	if err != nil {
		return exitCode(fmt.Errorf("setting up the site: %w", err))
	}
	return main(s)
}

func exitCode(err error) int {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func launch(pack func(context.Context, *Kit) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := supported(ctx); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("/tmp", "drydock-real-") // TMPDIR may be closed to the site.
	if err != nil {
		return err
	}
	kit := &Kit{Scratch: filepath.Join(dir, "scratch"), files: map[string]string{}}
	program := filepath.Join(kit.Scratch, "site")
	if err := errors.Join(copySelf(program), pack(ctx, kit), handOver(dir, kit.Scratch, program)); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	if err := run(ctx, dir, program, kit); err != nil {
		return fmt.Errorf("the real lab: %w; its logs are in %s", err, dir)
	}
	return os.RemoveAll(dir)
}

// copySelf puts this program where the site's root may run it.
func copySelf(path string) error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	return errors.Join(create(path, func(w io.Writer) error {
		_, err := io.Copy(w, self)
		return err
	}), self.Close())
}

func run(ctx context.Context, dir, program string, kit *Kit) error {
	// go test names a file for its cache, in a folder that is closed to the site.
	args := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(arg string) bool { return strings.HasPrefix(arg, "-test.testlogfile=") })
	cmd := command(ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", os.Stdout, os.Stderr
	cmd.Env = []string{dirVariable + "=" + dir, "PATH=/usr/bin:/bin"}
	// The pipe brings the kit in. It then stays open, and its end tells the site that this process is gone.
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := errors.Join(kit.write(pipe), os.RemoveAll(kit.Scratch)); err != nil {
		return errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return cmd.Wait()
}

func setUp(dir string) (*Site, error) {
	if err := userns.Check(); err != nil {
		return nil, err
	}
	syscall.Umask(0o022)
	s := &Site{Dir: dir, Kit: filepath.Join(dir, "memory")}
	if err := furnish(s.Kit, s.hostsFile()); err != nil {
		return nil, err
	}
	if err := unpack(os.Stdin, s.Kit); err != nil {
		return nil, err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // However it ends, the process outside is gone.
		os.Exit(1)
	}()
	return s, errors.Join(os.Setenv("HOME", s.Kit), os.Setenv("TMPDIR", s.Kit), os.Mkdir(s.Volumes(), 0o755))
}

// Volumes is the folder that every machine has at VolumesPath.
func (s *Site) Volumes() string {
	return filepath.Join(s.Kit, "volumes")
}

// VolumesPath is a folder that all machines share, and that outlives them.
const VolumesPath = "/mnt/volumes"

func (s *Site) hostsFile() string {
	return filepath.Join(s.Kit, "hosts")
}

const localhost = "127.0.0.1 localhost\n"

// Resolve makes name the one host name that the site's programs know. They use no DNS.
func (s *Site) Resolve(name, address string) error {
	return os.WriteFile(s.hostsFile(), []byte(localhost+address+" "+name+"\n"), 0o644)
}
