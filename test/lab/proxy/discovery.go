package proxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	"k8s.io/utils/ptr"
)

// Discovery keeps one spec's maintenance CRDs and broken aggregated APIs from the other clusters on the
// same API server, by leaving their groups out of the aggregated Discovery document.
type Discovery struct {
	shown atomic.Pointer[[]string]
}

// Show leaves in the groups with those endings. Call it before the first client connects: the document's
// ETag stays the same.
func (d *Discovery) Show(suffixes ...string) {
	d.shown.Store(&suffixes)
}

// Wrap suits rest.Config.Wrap.
func (d *Discovery) Wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		if req.URL.Path != "/apis" {
			return next.RoundTrip(req)
		}
		req = req.Clone(req.Context())
		req.Header.Del("Accept-Encoding")
		resp, err := next.RoundTrip(req)
		if err != nil || resp.StatusCode != http.StatusOK || !strings.Contains(resp.Header.Get("Content-Type"), "as=APIGroupDiscoveryList") {
			return resp, err
		}
		body, err := io.ReadAll(resp.Body)
		var document apidiscoveryv2.APIGroupDiscoveryList
		if err := errors.Join(err, resp.Body.Close(), json.Unmarshal(body, &document)); err != nil {
			return nil, err
		}
		document.Items = slices.DeleteFunc(document.Items, d.hides)
		if body, err = json.Marshal(document); err != nil {
			return nil, err
		}
		resp.Header.Del("Content-Length")
		resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		return resp, nil
	})
}

func (d *Discovery) hides(group apidiscoveryv2.APIGroupDiscovery) bool {
	shown := slices.ContainsFunc(ptr.Deref(d.shown.Load(), nil), func(suffix string) bool { return strings.HasSuffix(group.Name, suffix) })
	return !shown && group.Name != "drydock.dev" && slices.ContainsFunc(group.Versions, func(v apidiscoveryv2.APIVersionDiscovery) bool {
		return v.Freshness == apidiscoveryv2.DiscoveryFreshnessStale || slices.ContainsFunc(v.Resources, func(r apidiscoveryv2.APIResourceDiscovery) bool {
			return r.ResponseKind != nil && r.ResponseKind.Kind == "NodeMaintenance"
		})
	})
}
