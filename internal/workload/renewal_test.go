package workload

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
)

func TestExpiredCredentialsAreRenewed(t *testing.T) {
	type secret struct{ host, token string }
	const unreadable = "unreadable"
	for name, tc := range map[string]struct {
		// reads are what the Secret holds each time. The last one stays.
		reads []secret
		want  int
	}{
		"the Secret has a new token":        {[]secret{{token: "new"}}, http.StatusOK},
		"it gets one a moment later":        {[]secret{{token: "old"}, {token: "new"}}, http.StatusOK},
		"it cannot be read at first":        {[]secret{{token: unreadable}, {token: "new"}}, http.StatusOK},
		"it has not been renewed":           {[]secret{{token: "old"}, {token: "old"}}, http.StatusUnauthorized},
		"its new token is another server's": {[]secret{{"https://other.invalid", "new"}, {"https://other.invalid", "new"}}, http.StatusUnauthorized},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "Bearer new" {
					w.WriteHeader(http.StatusUnauthorized)
				}
				_, _ = io.Copy(w, r.Body)
			}))
			defer server.Close()
			reads, clock := 0, clocktesting.NewFakeClock(time.Now())
			transport := &renewingTransport{clock: clock, reread: func(context.Context) (*rest.Config, error) {
				s := tc.reads[min(reads, len(tc.reads)-1)]
				if reads++; s.token == unreadable {
					return nil, errors.New(unreadable)
				}
				return &rest.Config{Host: cmp.Or(s.host, server.URL), BearerToken: s.token}, nil
			}}
			g.Expect(transport.use(&rest.Config{Host: server.URL, BearerToken: "old"})).To(Succeed())
			post := func() (status int, body string) {
				req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, strings.NewReader("eviction"))
				g.Expect(err).NotTo(HaveOccurred())
				resp, err := transport.RoundTrip(req)
				g.Expect(err).NotTo(HaveOccurred())
				read, err := io.ReadAll(resp.Body)
				g.Expect(errors.Join(err, resp.Body.Close())).To(Succeed())
				return resp.StatusCode, string(read)
			}
			for range 3 {
				status, body := post()
				g.Expect(status).To(Equal(tc.want))
				g.Expect(body).To(Equal("eviction"))
			}
			g.Expect(reads).To(Equal(len(tc.reads)), "later requests do not read the Secret again")

			tc.reads = []secret{{token: "new"}}
			clock.Step(rereadInterval)
			status, _ := post()
			g.Expect(status).To(Equal(http.StatusOK))
		})
	}
}
