package workload

import (
	"bytes"
	"context"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
)

const (
	// renewalLag is how long a Secret may take to follow credentials that have just been revoked.
	renewalLag = 500 * time.Millisecond
	// rereadInterval keeps a cluster that refuses every request from causing a read of its Secret for each.
	rereadInterval = 2 * time.Second
	// rereadTimeout bounds both reads, for which all refused requests wait.
	rereadTimeout = 5 * time.Second
)

// renewingTransport sends a request again with the Secret's new credentials when the old ones are refused. The
// tokens of EKS and GKE expire all the time, and neither a watch nor a drain should notice.
type renewingTransport struct {
	reread func(context.Context) (*rest.Config, error)
	fence  transport.WrapperFunc
	clock  clock.Clock

	current atomic.Pointer[credentials]
	// servedAt is when the server last did what it was asked, or nil.
	servedAt atomic.Pointer[time.Time]

	// renewing admits one renewal at a time, and guards failedAt.
	renewing sync.Mutex
	failedAt time.Time
}

// credentials are one kubeconfig, and the transport that uses it.
type credentials struct {
	config *rest.Config
	http.RoundTripper
}

// use sends all further requests with a config's credentials.
func (t *renewingTransport) use(config *rest.Config) error {
	fenced := rest.CopyConfig(config)
	fenced.Wrap(t.fence)
	next, err := rest.TransportFor(fenced)
	if err == nil {
		t.current.Store(&credentials{config: config, RoundTripper: next})
	}
	return err
}

func (t *renewingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	used := t.current.Load()
	resp, err := used.RoundTrip(req)
	if err == nil && resp.StatusCode < http.StatusBadRequest {
		t.servedAt.Store(new(t.clock.Now()))
	}
	if err != nil || resp.StatusCode != http.StatusUnauthorized || req.Body != nil && req.GetBody == nil || !t.renew(req.Context(), used) {
		return resp, err
	}
	// The API server has done nothing with a request that it did not authenticate, so it is safe to repeat.
	_ = resp.Body.Close()
	again := req.Clone(req.Context())
	if req.Body != nil {
		if again.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	return t.current.Load().RoundTrip(again)
}

// renew reports whether there are newer credentials than those that were refused.
func (t *renewingTransport) renew(ctx context.Context, refused *credentials) bool {
	t.renewing.Lock()
	defer t.renewing.Unlock()
	if t.current.Load() != refused {
		return true
	}
	if t.clock.Since(t.failedAt) < rereadInterval {
		return false
	}
	// Other requests wait for the result, so it must not depend on whether this one is cancelled.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rereadTimeout)
	defer cancel()
	for _, delay := range []time.Duration{0, renewalLag} {
		t.clock.Sleep(delay)
		// Credentials for another server are never sent to this one. The next probe ends this connection.
		config, err := t.reread(ctx)
		if err == nil && sameServer(config, refused.config) && !sameUser(config, refused.config) && t.use(config) == nil {
			klog.FromContext(ctx).V(2).Info("Took new credentials from the kubeconfig Secret")
			return true
		}
	}
	t.failedAt = t.clock.Now()
	return false
}

func sameServer(a, b *rest.Config) bool {
	return a.Host == b.Host && a.ServerName == b.ServerName && a.Insecure == b.Insecure && a.CAFile == b.CAFile && bytes.Equal(a.CAData, b.CAData)
}

func sameUser(a, b *rest.Config) bool {
	return a.BearerToken == b.BearerToken && a.Username == b.Username && a.Password == b.Password &&
		bytes.Equal(a.CertData, b.CertData) && reflect.DeepEqual(a.Impersonate, b.Impersonate)
}
