package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"syscall"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

const (
	requestTimeout = 10 * time.Second
	dialTimeout    = 4 * time.Second
	maxHeaderBytes = 16 << 10
)

// Failure is why a callback cannot be delivered, in words that may be shown to whoever can read the
// object that has the callback. It holds nothing that the receiver or a name server said, but for the status code.
type Failure struct {
	Reason, Message string
}

func (f *Failure) Error() string { return f.Message }

func failed(reason, format string, args ...any) *Failure {
	return &Failure{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// sender posts to allowed hosts. It looks a name up once and dials the very address that it has checked.
type sender struct {
	hosts  *Hosts
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
	client *http.Client
}

func newSender(hosts *Hosts) *sender {
	s := &sender{hosts: hosts, lookup: net.DefaultResolver.LookupNetIP, dial: (&net.Dialer{Timeout: dialTimeout}).DialContext}
	s.client = &http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		// No Proxy: the address that is checked would be the proxy's.
		Transport: &http.Transport{
			DialContext: s.dialAllowed, DisableKeepAlives: true, DisableCompression: true,
			TLSHandshakeTimeout: requestTimeout, MaxResponseHeaderBytes: maxHeaderBytes,
		},
	}
	return s
}

// resolve returns the addresses of host that may be dialled.
func (s *sender) resolve(ctx context.Context, host string) ([]netip.Addr, *Failure) {
	name := canonical(host)
	listed := s.hosts.lists(name)
	var addrs []netip.Addr
	if addr, err := netip.ParseAddr(host); err == nil {
		// The zone of an address is free text, and must not pass for the end of a name.
		addrs, name, listed = []netip.Addr{addr}, "", false
	} else if listed || len(s.hosts.networks) > 0 {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		// For a name that is not listed, the answer must not tell whether it exists.
		if addrs, err = s.lookup(ctx, "ip", host); err != nil && listed {
			return nil, failed(v1alpha1.DeliveryFailedReason, "host %s cannot be resolved", host)
		}
	}
	addrs = slices.DeleteFunc(addrs, func(addr netip.Addr) bool { return !s.hosts.allows(name, addr) })
	switch {
	case len(addrs) > 0:
		return addrs, nil
	case listed:
		return nil, failed(v1alpha1.HostNotAllowedReason,
			"host %s is not allowed: it resolves to an internal address, which must itself be in drydock's --%s", host, HostsFlag)
	default:
		return nil, failed(v1alpha1.HostNotAllowedReason, "host %s is not allowed: add it to drydock's --%s", host, HostsFlag)
	}
}

func (s *sender) dialAllowed(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, failure := s.resolve(ctx, host)
	if failure != nil {
		return nil, failure
	}
	var conn net.Conn
	for _, addr := range addrs[:min(len(addrs), 4)] {
		if conn, err = s.dial(ctx, network, net.JoinHostPort(addr.Unmap().String(), port)); err == nil {
			break
		}
	}
	return conn, err
}

// check returns why nothing could be sent to a URL, as far as that is known without sending.
func (s *sender) check(ctx context.Context, rawURL string) *Failure {
	u, err := url.Parse(rawURL)
	if err != nil || u.Hostname() == "" {
		return failed(v1alpha1.HostNotAllowedReason, "callback.url names no host")
	}
	_, failure := s.resolve(ctx, u.Hostname())
	return failure
}

// send makes one attempt at delivering an event.
func (s *sender) send(ctx context.Context, t Target, key *webhooks.Webhook, e state.CallbackEvent) *Failure {
	code, err := s.post(ctx, t, key, e)
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	switch {
	case err != nil:
		return failed(v1alpha1.DeliveryFailedReason, "%s", describe(err))
	case code >= http.StatusMultipleChoices && code < http.StatusBadRequest:
		return failed(v1alpha1.DeliveryFailedReason, "the receiver answered %d, and redirects are not followed", code)
	case code < http.StatusOK || code >= http.StatusMultipleChoices:
		return failed(v1alpha1.DeliveryFailedReason, "the receiver answered %d", code)
	}
	return nil
}

func (s *sender) post(ctx context.Context, t Target, key *webhooks.Webhook, e state.CallbackEvent) (int, error) {
	body, err := encode(t, e)
	if err != nil {
		return 0, err
	}
	now := time.Now()
	signature, err := key.Sign(e.ID, now, body)
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.URL, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "drydock")
	request.Header.Set(webhooks.HeaderWebhookID, e.ID)
	request.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(webhooks.HeaderWebhookSignature, signature)
	response, err := s.client.Do(request)
	if err != nil {
		return 0, err
	}
	_ = response.Body.Close() // The body is never read: the status is the whole answer.
	return response.StatusCode, nil
}

// describe words an error anew, because net/http quotes addresses and whatever the other side sent.
func describe(err error) string {
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return "the receiver did not answer in time"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "the receiver's TLS certificate is not trusted, or not valid for its name"
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return "the receiver refused the connection"
	}
	return "the connection to the receiver failed, or its answer was not HTTP"
}
