package site

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// APIServerPort is where a machine of a control plane serves.
const APIServerPort = 6443

// Balancer passes each connection to the next API server that is ready. It does not end TLS.
type Balancer struct {
	listener net.Listener
	lifetime context.Context
	cancel   context.CancelFunc

	mu    sync.Mutex
	ready []*Machine
	turn  int
}

// NewBalancer listens on the site's Address.
func NewBalancer() (*Balancer, error) {
	listener, err := net.Listen("tcp", netip.AddrPortFrom(Address, 0).String())
	if err != nil {
		return nil, err
	}
	b := &Balancer{listener: listener}
	b.lifetime, b.cancel = context.WithCancel(context.Background())
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go b.forward(conn)
		}
	}()
	return b, nil
}

// Port is the one that the balancer listens on.
func (b *Balancer) Port() int {
	return b.listener.Addr().(*net.TCPAddr).Port
}

// Add has a machine take connections whenever its API server is ready.
func (b *Balancer) Add(m *Machine) {
	// As in any balancer's health check, the answer is no secret and the certificate is not looked at.
	client := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	go func() {
		for b.lifetime.Err() == nil {
			ready := isReady(m, client)
			b.mu.Lock()
			if b.ready = slices.DeleteFunc(b.ready, func(other *Machine) bool { return other == m }); ready {
				b.ready = append(b.ready, m)
			}
			b.mu.Unlock()
			time.Sleep(time.Second)
		}
	}()
}

func (m *Machine) apiServer() string {
	return netip.AddrPortFrom(m.Address(), APIServerPort).String()
}

func isReady(m *Machine, client *http.Client) bool {
	req, err := http.NewRequestWithContext(m.powered(), http.MethodGet, "https://"+m.apiServer()+"/readyz", http.NoBody)
	if err != nil {
		return false
	}
	resp, err := client.Do(req)
	if err != nil {
		return false
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return resp.Body.Close() == nil && err == nil && resp.StatusCode == http.StatusOK
}

func (b *Balancer) candidates() []*Machine {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.turn++
	first := b.turn % max(1, len(b.ready))
	return slices.Concat(b.ready[first:], b.ready[:first])
}

// forward ignores errors: each is the end of the connection, which the client sees.
func (b *Balancer) forward(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	for _, m := range b.candidates() {
		if backend, err := (&net.Dialer{}).DialContext(m.powered(), "tcp", m.apiServer()); err == nil {
			splice(m.powered(), conn, backend)
			return
		}
	}
}

// splice also ends when the backend loses its power, which sends no packet.
func splice(power context.Context, conn, backend net.Conn) {
	defer context.AfterFunc(power, func() { _ = backend.Close() })()
	go func() {
		_, _ = io.Copy(backend, conn)
		_ = backend.Close()
	}()
	_, _ = io.Copy(conn, backend)
}

// Close stops the balancer.
func (b *Balancer) Close() error {
	b.cancel()
	return b.listener.Close()
}
