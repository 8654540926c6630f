package lab

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/capi-drydock/drydock/test/lab/internal/pki"
	"github.com/capi-drydock/drydock/test/lab/internal/process"
	"github.com/capi-drydock/drydock/test/lab/tools"
)

// Component is one of the lab's shared programs, by the name of its log.
type Component string

// The components that tests stop and start.
const (
	ManagementAPIServer Component = "management-apiserver"
	WorkloadAPIServer   Component = "workload-apiserver"
	CAPI                Component = "capi"
	KubeadmControlPlane Component = "kubeadm-control-plane"
	KubeadmBootstrap    Component = "kubeadm-bootstrap"
)

// host owns the shared programs, in the process that started the lab.
type host struct {
	dir       string
	address   string
	temporary bool
	ca        pki.Pair
	probe     *http.Client
	paths     map[string]string
	control   *http.Server

	mu         sync.Mutex
	components map[Component]*component
}

type component struct {
	*process.Process
	readyURL string
}

// capiPrograms are Cluster API's controllers.
var capiPrograms = []string{string(CAPI), string(KubeadmControlPlane), string(KubeadmBootstrap)}

// newHost gets the programs. API servers reach those that serve a webhook at address.
func newHost(ctx context.Context, dir, address string, programs []string) (*host, error) {
	h := &host{dir: dir, address: address, temporary: dir == "", paths: map[string]string{}, components: map[Component]*component{}}
	var err error
	for _, name := range programs {
		if h.paths[name], err = tools.Path(ctx, name); err != nil {
			return nil, err
		}
	}
	if h.temporary {
		if h.dir, err = os.MkdirTemp("", "drydock-lab-"); err != nil {
			return nil, err
		}
	} else if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil, fmt.Errorf("the lab's folder %s is not empty", dir)
	}
	if h.ca, err = pki.NewCA(); err != nil {
		return nil, err
	}
	h.probe = httpClient(h.ca)
	return h, errors.Join(h.ca.WriteServingDir(h.certDir(), address), os.Mkdir(filepath.Join(h.dir, "logs"), 0o700))
}

func httpClient(ca pki.Pair) *http.Client {
	return &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{
		TLSClientConfig:     &tls.Config{RootCAs: ca.Pool(), MinVersion: tls.VersionTLS12},
		MaxIdleConnsPerHost: 100,
	}}
}

func (h *host) certDir() string {
	return filepath.Join(h.dir, "certs")
}

func (h *host) run(ctx context.Context, name Component, tool, readyURL string, args ...string) error {
	c := &component{readyURL: readyURL, Process: &process.Process{
		Path: h.paths[tool],
		Args: args,
		// The lab is short of CPU, not of memory. kwok would also read the user's own configuration.
		Env:     []string{"GOGC=300", "KWOK_WORKDIR=" + h.dir},
		LogFile: filepath.Join(h.dir, "logs", string(name)+".log"),
	}}
	h.mu.Lock()
	h.components[name] = c
	h.mu.Unlock()
	return h.start(ctx, c)
}

func (h *host) start(ctx context.Context, c *component) error {
	if err := c.Start(); err != nil || c.readyURL == "" {
		return err
	}
	return c.WaitReady(ctx, h.probe, c.readyURL)
}

// allRunning catches the components that have no readiness check and ended at once.
func (h *host) allRunning() error {
	for name, c := range h.components {
		if c.PID() == 0 {
			return fmt.Errorf("%s ended; the end of its log:\n%s", name, c.Tail(20))
		}
	}
	return nil
}

func (h *host) stop() error {
	var err error
	if h.control != nil {
		err = h.control.Close()
	}
	for _, c := range h.components {
		c.End(syscall.SIGKILL)
	}
	if _, unmarked := os.Stat(filepath.Join(h.dir, keepFile)); h.temporary && unmarked != nil {
		return errors.Join(err, os.RemoveAll(h.dir))
	}
	return errors.Join(err, os.RemoveAll(filepath.Join(h.dir, "state.json")))
}

const controlSocket = "control.sock"

// serveControl lets attached processes stop and start components.
func (h *host) serveControl() error {
	listener, err := net.Listen("unix", filepath.Join(h.dir, controlSocket))
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{action}/{component}", func(w http.ResponseWriter, req *http.Request) {
		c, action := h.components[Component(req.PathValue("component"))], req.PathValue("action")
		switch {
		case c != nil && action == "stop":
			c.End(syscall.SIGKILL)
		case c != nil && action == "start":
			if err := h.start(req.Context(), c); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		default:
			http.NotFound(w, req)
		}
	})
	h.control = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = h.control.Serve(listener) }() // It returns when it is closed.
	return nil
}

// StopComponent kills a component. That hits every scenario, so a spec that does it must be Serial.
func (l *Lab) StopComponent(ctx context.Context, c Component) error {
	return l.command(ctx, "stop", c)
}

// StartComponent starts a component again, with its port and data, and waits until it is ready.
func (l *Lab) StartComponent(ctx context.Context, c Component) error {
	return l.command(ctx, "start", c)
}

// StopControllers kills all but the API servers and their etcd, in a lab that this process started.
func (l *Lab) StopControllers() {
	for name, c := range l.host.components {
		if name != ManagementAPIServer && name != WorkloadAPIServer && !strings.HasSuffix(string(name), "-etcd") {
			c.End(syscall.SIGKILL)
		}
	}
}

// RestartComponent is StopComponent and then StartComponent.
func (l *Lab) RestartComponent(ctx context.Context, c Component) error {
	if err := l.StopComponent(ctx, c); err != nil {
		return err
	}
	return l.StartComponent(ctx, c)
}

func (l *Lab) command(ctx context.Context, action string, c Component) error {
	control := &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, "unix", filepath.Join(l.Dir, controlSocket))
		},
	}}
	status, body, err := post(ctx, control, "http://lab/"+action+"/"+string(c), http.NoBody)
	if err == nil && status != http.StatusOK {
		return fmt.Errorf("%s %s: %s", action, c, body)
	}
	return err
}

func post(ctx context.Context, c *http.Client, url string, body io.Reader) (status int, answer []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, body)
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.Do(req)
	if err != nil {
		return 0, nil, err
	}
	answer, err = io.ReadAll(resp.Body)
	return resp.StatusCode, answer, errors.Join(err, resp.Body.Close())
}
