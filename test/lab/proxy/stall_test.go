package proxy_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/capi-drydock/drydock/test/lab/proxy"
)

func TestStalledWatchStaysOpenAndLosesNothing(t *testing.T) {
	g := NewWithT(t)
	happened := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		w.(http.Flusher).Flush()
		select {
		case <-happened:
			_, _ = io.WriteString(w, `{"type": "ADDED", "object": {"apiVersion": "v1", "kind": "Pod"}}`)
		case <-req.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	p, err := proxy.New(&rest.Config{Host: server.URL})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(p.Close)
	events := func(userAgent string) <-chan watch.Event {
		w, err := connect(t, p, userAgent).CoreV1().Pods(corev1.NamespaceAll).Watch(t.Context(), metav1.ListOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		return w.ResultChan()
	}
	stalled, other := events("drydock"), events("other")

	resume := p.StallWatches(proxy.Match{UserAgent: "drydock"})
	close(happened)
	g.Eventually(other, "30s").Should(Receive(HaveField("Type", watch.Added)))
	g.Consistently(stalled).ShouldNot(Receive())
	resume()
	g.Eventually(stalled, "30s").Should(Receive(HaveField("Type", watch.Added)))
}
