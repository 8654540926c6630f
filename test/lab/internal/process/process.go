// Package process runs the lab's programs: each logs to a file, can be started again with the same
// arguments, and dies with the process that started it.
package process

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Process is one program, running or not.
type Process struct {
	Path string
	Args []string
	// Env is added to the environment.
	Env []string
	// LogFile receives the output of every run.
	LogFile string
	// Namespaces has the clone flags of those that the program gets for itself, on Linux.
	Namespaces uintptr

	mu      sync.Mutex
	current *run
}

type run struct {
	process *os.Process
	exited  chan struct{}
}

// Start runs the program, unless it is running.
func (p *Process) Start() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current.alive() {
		return nil
	}
	log, err := os.OpenFile(p.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	cmd := exec.Command(p.Path, p.Args...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = append(os.Environ(), p.Env...)
	cmd.SysProcAttr = dieWithParent(p.Namespaces)

	started, exited := make(chan error), make(chan struct{})
	go func() {
		// The parent-death signal is sent when the starting thread ends, so this one is kept.
		runtime.LockOSThread()
		defer close(exited)
		defer func() { _ = log.Close() }()
		err := cmd.Start()
		started <- err
		if err == nil {
			_, _ = fmt.Fprintf(log, "lab: process %d ended: %v\n", cmd.Process.Pid, cmd.Wait())
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	p.current = &run{process: cmd.Process, exited: exited}
	return nil
}

func (r *run) alive() bool {
	if r == nil {
		return false
	}
	select {
	case <-r.exited:
		return false
	default:
		return true
	}
}

func (p *Process) running() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.current.alive() {
		return nil
	}
	return p.current
}

// PID is 0 while the program is not running.
func (p *Process) PID() int {
	if r := p.running(); r != nil {
		return r.process.Pid
	}
	return 0
}

// Signal sends a signal to the running program.
func (p *Process) Signal(signal syscall.Signal) error {
	r := p.running()
	if r == nil {
		return fmt.Errorf("%s is not running", p.Path)
	}
	return r.process.Signal(signal)
}

// End sends a signal and waits until the program has gone. After half a minute it is killed.
func (p *Process) End(signal syscall.Signal) {
	r := p.running()
	if r == nil {
		return
	}
	// Signalling fails only when the process has already gone.
	_ = r.process.Signal(signal)
	defer time.AfterFunc(30*time.Second, func() { _ = r.process.Kill() }).Stop()
	<-r.exited
}

// WaitReady waits until url answers 200, and fails at once if the program ends.
func (p *Process) WaitReady(ctx context.Context, client *http.Client, url string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		err := get(ctx, client, url)
		switch {
		case err == nil:
			return nil
		case p.running() == nil:
			return fmt.Errorf("%s ended; the end of %s:\n%s", p.Path, p.LogFile, p.Tail(20))
		case ctx.Err() != nil:
			return fmt.Errorf("%s is not ready: %w; the end of %s:\n%s", p.Path, err, p.LogFile, p.Tail(20))
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func get(ctx context.Context, client *http.Client, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return err
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s", url, resp.Status)
	}
	return errors.Join(err, resp.Body.Close())
}

// Log returns all that the program has written, in all its runs.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.LogFile)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// Tail returns the last lines of the log.
func (p *Process) Tail(lines int) string {
	all := strings.Split(strings.TrimSpace(p.Log()), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}
