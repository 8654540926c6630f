package sources

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/capi-drydock/drydock/internal/workload"
)

// apiServer gives the answers that a real one gives only for moments, such as just after its start. It has
// one medik8s request, for node a.
type apiServer struct {
	omitted         atomic.Bool
	discoveryStatus atomic.Int32
	listStatus      atomic.Int32
	documents       atomic.Int32
	cutWatch        chan struct{}
}

func (s *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, status := "", s.listStatus.Load()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.URL.Path == "/api" || r.URL.Path == "/apis":
		etag, items := fmt.Sprintf(`"%t"`, s.omitted.Load()), ""
		if status = s.discoveryStatus.Load(); status == 0 && r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		if r.URL.Path == "/apis" && !s.omitted.Load() {
			items = `{"metadata": {"name": "nodemaintenance.medik8s.io"}, "versions": [{"version": "v1beta1",
				"resources": [{"resource": "nodemaintenances", "responseKind": {"kind": "NodeMaintenance"}}]}]}`
		}
		s.documents.Add(1)
		w.Header().Set("Content-Type", discovery.AcceptV2)
		w.Header().Set("ETag", etag)
		body = `{"items": [` + items + `]}`
	case r.URL.Query().Has("watch") && status == 0:
		w.(http.Flusher).Flush()
		select {
		case <-s.cutWatch:
		case <-r.Context().Done():
		}
	default:
		body = `{"kind": "NodeMaintenanceList", "apiVersion": "nodemaintenance.medik8s.io/v1beta1", "metadata": {"resourceVersion": "1"},
			"items": [{"metadata": {"name": "m"}, "spec": {"nodeName": "a"}}]}`
	}
	if status != 0 {
		http.Error(w, "refused", int(status))
		return
	}
	_, _ = io.WriteString(w, body)
}

func observe(t *testing.T) (*apiServer, *observer) {
	s := &apiServer{cutWatch: make(chan struct{})}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return s, newObserver(&rest.Config{Host: server.URL, QPS: -1}, server.Client(), func() {})
}

func (o *observer) snapshot() (Snapshot, error) {
	views, err := o.views()
	return snapshot(views, threeNodes), err
}

func TestUnchangedDiscoveryIsNotDownloadedAgain(t *testing.T) {
	g := NewWithT(t)
	server, o := observe(t)
	g.Expect(o.finder.find(t.Context())).To(HaveLen(1))
	g.Expect(server.documents.Swap(0)).To(BeEquivalentTo(1))
	g.Expect(o.finder.find(t.Context())).To(HaveLen(1))
	g.Expect(server.documents.Load()).To(BeZero())

	server.omitted.Store(true)
	g.Expect(o.finder.find(t.Context())).To(BeEmpty())
}

func TestAServerWithoutAggregatedDiscovery(t *testing.T) {
	documents := map[string]string{
		"/api":  `{"versions": []}`,
		"/apis": `{"groups": [{"name": "other.example", "versions": [{"groupVersion": "other.example/v1", "version": "v1"}]}]}`,

		"/apis/other.example/v1": `{"groupVersion": "other.example/v1", "resources": [{"name": "nodemaintenances", "kind": "NodeMaintenance"}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", discovery.AcceptV1)
		_, _ = io.WriteString(w, documents[r.URL.Path])
	}))
	defer server.Close()
	f := finder{config: &rest.Config{Host: server.URL, QPS: -1}, http: server.Client()}
	NewWithT(t).Expect(f.find(t.Context())).To(ConsistOf(HaveField("Group", "other.example")))
}

func TestNoSnapshotWithoutDiscovery(t *testing.T) {
	g := NewWithT(t)
	server, o := observe(t)
	g.Expect(o.views()).Error().To(MatchError(workload.ErrConnecting))

	server.discoveryStatus.Store(http.StatusInternalServerError)
	go o.run(t.Context())
	g.Eventually(func() error { _, err := o.views(); return err }, time.Minute).Should(And(
		MatchError(workload.ErrUnreachable), MatchError(ContainSubstring("Discovery fails: the API server answers 500"))))

	server.discoveryStatus.Store(0)
	g.Eventually(o.snapshot, time.Minute).Should(HaveField("Requests", HaveLen(1)))
}

func TestAnAPIIsDroppedOnlyWhenItIsReallyGone(t *testing.T) {
	g := NewWithT(t)
	server, o := observe(t)
	go o.run(t.Context())
	g.Eventually(o.snapshot, time.Minute).Should(And(HaveField("Requests", HaveLen(1)), HaveField("Problems", BeEmpty())))

	server.omitted.Store(true)
	server.listStatus.Store(http.StatusServiceUnavailable)
	server.documents.Store(0)
	server.cutWatch <- struct{}{}
	g.Eventually(server.documents.Load, time.Minute).ShouldNot(BeZero())
	g.Consistently(o.snapshot, time.Second).Should(And(
		HaveField("Requests", HaveLen(1)),
		HaveField("Problems", ConsistOf(HaveField("Message", ContainSubstring("503 Service Unavailable"))))))

	server.listStatus.Store(0)
	g.Eventually(o.snapshot, time.Minute).Should(And(HaveField("Requests", HaveLen(1)), HaveField("Problems", BeEmpty())))

	server.listStatus.Store(http.StatusNotFound)
	server.cutWatch <- struct{}{}
	g.Eventually(o.snapshot, time.Minute).Should(BeZero())
}
