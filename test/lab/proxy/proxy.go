// Package proxy stands between a client and one of the lab's API servers. It shows each workload
// cluster only its own objects, records every request, and makes requests fail on demand.
package proxy

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/capi-drydock/drydock/test/lab/internal/pki"
	"github.com/capi-drydock/drydock/test/lab/internal/process"
)

// Proxy serves TLS on loopback. It accepts the clients of its own certificate authority, and
// forwards their requests with the credentials that it was given.
type Proxy struct {
	// CA signs the proxy's certificate and its clients'.
	CA pki.Pair
	// Port stays the same across Close and Open.
	Port int

	serving   tls.Certificate
	target    *url.URL
	transport http.RoundTripper

	mu       sync.Mutex
	server   *http.Server
	stopped  chan struct{}
	user     int
	revoked  map[string]bool
	faults   []*activeFault
	stalls   []*stall
	watches  map[*Request]context.CancelFunc
	requests []*Request
}

// New starts a proxy for the API server that upstream leads to.
func New(upstream *rest.Config) (*Proxy, error) {
	p := &Proxy{revoked: map[string]bool{}, watches: map[*Request]context.CancelFunc{}}
	var err error
	if p.target, err = url.Parse(upstream.Host); err != nil {
		return nil, err
	}
	if p.transport, err = rest.TransportFor(upstream); err != nil {
		return nil, err
	}
	if p.CA, err = pki.NewCA(); err != nil {
		return nil, err
	}
	serving, err := p.CA.Issue("proxy")
	if err != nil {
		return nil, err
	}
	if p.serving, err = serving.TLS(); err != nil {
		return nil, err
	}
	if err := process.FreePorts(&p.Port); err != nil {
		return nil, err
	}
	return p, p.Open()
}

// Open accepts connections again after Close.
func (p *Proxy) Open() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.server != nil {
		return nil
	}
	listener, err := net.Listen("tcp", process.Address(p.Port))
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           http.HandlerFunc(p.serve),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          quiet,
		TLSConfig: &tls.Config{
			MinVersion:   tls.VersionTLS12,
			Certificates: []tls.Certificate{p.serving},
			ClientAuth:   tls.RequireAndVerifyClientCert,
			ClientCAs:    p.CA.Pool(),
		},
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		_ = server.ServeTLS(listener, "", "") // It returns when it is closed.
	}()
	p.server, p.stopped = server, stopped
	return nil
}

// Broken connections are the proxy's daily business.
var quiet = log.New(io.Discard, "", 0)

// Close breaks every connection and refuses new ones, like an API server that is down.
func (p *Proxy) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.server != nil {
		_ = p.server.Close()
		<-p.stopped
		p.server = nil
	}
}

// Kubeconfig returns credentials for the proxy, with namespace as the default one.
func (p *Proxy) Kubeconfig(namespace string) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.CA.Kubeconfig("https://"+process.Address(p.Port), namespace, strconv.Itoa(p.user))
}

// Revoke makes the proxy answer 401 to every kubeconfig that it has given out so far.
func (p *Proxy) Revoke() {
	p.mu.Lock()
	p.revoked[strconv.Itoa(p.user)] = true
	p.user++
	p.mu.Unlock()
	p.CutWatches(Match{})
}

// Requests returns the matching requests since the start or the last Reset, oldest first.
func (p *Proxy) Requests(m Match) []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	var found []Request
	for _, r := range p.requests {
		if m.matches(*r) {
			found = append(found, *r)
		}
	}
	return found
}

// Reset forgets the requests so far.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = nil
}

func (p *Proxy) serve(w http.ResponseWriter, req *http.Request) {
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	r := describe(req)
	entry := new(r)

	p.mu.Lock()
	p.requests = append(p.requests, entry)
	if r.Verb == "watch" {
		p.watches[entry] = cancel
	}
	revoked := p.revoked[req.TLS.PeerCertificates[0].Subject.CommonName]
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.watches, entry)
	}()
	answered := func(status int, injected bool) {
		p.mu.Lock()
		defer p.mu.Unlock()
		entry.Status, entry.Injected, entry.AnsweredAt = status, injected, time.Now()
	}

	if revoked {
		answered(http.StatusUnauthorized, true)
		writeStatus(w, r, http.StatusUnauthorized)
		return
	}
	for _, fault := range p.faultsFor(r) {
		if status := fault.strike(ctx, r); status != 0 {
			answered(status, true)
			writeStatus(w, r, status)
			return
		}
	}
	forward := httputil.ReverseProxy{
		Rewrite:   func(out *httputil.ProxyRequest) { out.SetURL(p.target) },
		Transport: p.transport,
		ErrorLog:  quiet,
		ModifyResponse: func(resp *http.Response) error {
			answered(resp.StatusCode, false)
			if r.Verb == "watch" {
				resp.Body = stallingBody{ReadCloser: resp.Body, wait: func() { p.awaitResume(ctx, r) }}
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	}
	forward.ServeHTTP(w, req.WithContext(ctx))
}
