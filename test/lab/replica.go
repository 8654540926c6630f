package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"

	runtimehooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"

	"github.com/capi-drydock/drydock/test/lab/internal/process"
)

// Replica is one process of drydock.
type Replica struct {
	// URL serves the hooks, HealthURL /readyz and /healthz, and DiagnosticsURL /metrics.
	URL, HealthURL, DiagnosticsURL string
	// CertDir holds tls.crt, tls.key and ca.crt.
	CertDir string
	// HTTP trusts the replica's certificate.
	HTTP *http.Client

	process *process.Process
	port    int
	frozen  atomic.Bool
}

func (s *Scenario) newReplica(name, binary string, flags, env []string) (*Replica, error) {
	r := &Replica{CertDir: filepath.Join(s.Dir, name+"-certs"), HTTP: httpClient(s.Lab.ca)}
	var health, diagnostics int
	if err := process.FreePorts(&r.port, &health, &diagnostics); err != nil {
		return nil, err
	}
	r.URL, r.HealthURL, r.DiagnosticsURL = "https://"+process.Address(r.port), "http://"+process.Address(health), "http://"+process.Address(diagnostics)
	r.process = &process.Process{Path: binary, Env: env, LogFile: filepath.Join(s.Dir, name+".log"), Args: append([]string{
		fmt.Sprint("--webhook-port=", r.port),
		"--webhook-cert-dir=" + r.CertDir,
		"--health-addr=" + process.Address(health),
		"--diagnostics-address=" + process.Address(diagnostics),
		"--insecure-diagnostics",
	}, flags...)}
	return r, s.Lab.ca.WriteServingDir(r.CertDir)
}

// Start starts the process, on the same ports as before, and waits until it is ready.
func (r *Replica) Start(ctx context.Context) error {
	if err := r.process.Start(); err != nil {
		return err
	}
	return r.process.WaitReady(ctx, r.HTTP, r.HealthURL+"/readyz")
}

// Replace kills the process and starts another program in its place, as an upgrade of drydock does.
func (r *Replica) Replace(ctx context.Context, binary string) error {
	r.Kill()
	r.process.Path = binary
	return r.Start(ctx)
}

// Binary is the program that Start runs.
func (r *Replica) Binary() string {
	return r.process.Path
}

// Kill ends the process without warning.
func (r *Replica) Kill() {
	r.process.End(syscall.SIGKILL)
	r.frozen.Store(false)
}

// Stop ends the process with SIGTERM, and waits for it.
func (r *Replica) Stop() {
	r.process.End(syscall.SIGTERM)
}

// Freeze suspends the process.
func (r *Replica) Freeze() error {
	r.frozen.Store(true)
	return r.process.Signal(syscall.SIGSTOP)
}

// Thaw lets a frozen process go on.
func (r *Replica) Thaw() error {
	r.frozen.Store(false)
	return r.process.Signal(syscall.SIGCONT)
}

// PID is 0 while the process is not running.
func (r *Replica) PID() int {
	return r.process.PID()
}

// Log returns all that the replica has written, in all its runs.
func (r *Replica) Log() string {
	return r.process.Log()
}

var crash = regexp.MustCompile(`(?m)(^panic: |^fatal error: |WARNING: DATA RACE|Observed a panic|http2?: panic serving).*(\n.*){0,40}`)

// Crash returns the first panic or data race in the log, or nothing.
func (r *Replica) Crash() string {
	return crash.FindString(r.Log())
}

// HookURL asks Discovery for the address of the handler of a hook, such as "BeforeClusterUpgrade".
func (r *Replica) HookURL(ctx context.Context, hook string) (string, error) {
	url := r.URL + "/" + runtimehooksv1.GroupVersion.String() + "/" + strings.ToLower(hook)
	if hook == "Discovery" {
		return url, nil
	}
	var discovered runtimehooksv1.DiscoveryResponse
	if err := r.CallHook(ctx, "Discovery", &runtimehooksv1.DiscoveryRequest{}, &discovered); err != nil {
		return "", err
	}
	for _, handler := range discovered.Handlers {
		if handler.RequestHook.Hook == hook {
			return url + "/" + handler.Name, nil
		}
	}
	return "", fmt.Errorf("drydock has no handler for %s", hook)
}

// CallHook calls a hook as Cluster API would.
func (r *Replica) CallHook(ctx context.Context, hook string, request any, response runtimehooksv1.ResponseObject) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	status, answer, err := r.PostHook(ctx, hook, body)
	if err != nil {
		return err
	}
	if status != http.StatusOK {
		return fmt.Errorf("%s answers %d: %s", hook, status, answer)
	}
	return json.Unmarshal(answer, response)
}

// PostHook sends any bytes to a hook.
func (r *Replica) PostHook(ctx context.Context, hook string, body []byte) (status int, answer []byte, err error) {
	url, err := r.HookURL(ctx, hook)
	if err != nil {
		return 0, nil, err
	}
	return post(ctx, r.HTTP, url, bytes.NewReader(body))
}
