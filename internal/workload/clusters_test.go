package workload

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// server is how an API server answers. Its watches stay open whatever happens to it.
type server struct {
	hangs bool
	// status, if set, answers every request.
	status int
	// token is the one that it accepts.
	token string
	// pod is the UID of its one pod, if it has one.
	pod types.UID
}

// fleet is Clusters with a Secret and API servers in memory. Nothing is dialled.
type fleet struct {
	*WithT
	*Clusters
	told atomic.Int32

	mu         sync.Mutex
	kubeconfig string
	servers    map[string]server
	requests   []string
}

func newFleet(t *testing.T, pod Pod) *fleet {
	f := &fleet{WithT: NewWithT(t), servers: map[string]server{"workload.example": {token: "valid"}}, kubeconfig: withFields("", "token: valid")}
	f.Clusters = NewClusters(t.Context(), Options{
		Secrets: secretOf{fleet: f}, Fence: func(http.RoundTripper) http.RoundTripper { return f }, UserAgent: "test", QPS: 1, Burst: 10,
		Pod: pod, Management: &rest.Config{Host: "https://inside.example"},
	})
	f.OnChange(func(types.NamespacedName, string) { f.told.Add(1) })
	return f
}

type secretOf struct {
	client.Reader
	fleet *fleet
}

func (s secretOf) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	s.fleet.mu.Lock()
	defer s.fleet.mu.Unlock()
	*object.(*corev1.Secret) = corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: key.Name}, Data: map[string][]byte{"value": []byte(s.fleet.kubeconfig)}}
	return nil
}

func provisioned() *clusterv1.Cluster {
	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: prod.Namespace, Name: prod.Name}}
	cluster.Status.Initialization.InfrastructureProvisioned = new(true)
	return cluster
}

func (f *fleet) store(kubeconfig string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.kubeconfig = kubeconfig
}

func (f *fleet) serve(host string, s server) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.servers[host] = s
}

// sent returns the host and path of each request since the last call.
func (f *fleet) sent() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer func() { f.requests = nil }()
	return f.requests
}

// errorAfter returns the error of Get after some time.
func (f *fleet) errorAfter(d time.Duration) error {
	time.Sleep(d)
	synctest.Wait()
	_, err := f.Get(context.Background(), prod)
	return err
}

func (f *fleet) connected() *Connection {
	f.Connect(provisioned())
	f.Expect(f.errorAfter(time.Second)).To(Succeed())
	conn, _ := f.Get(context.Background(), prod)
	return conn
}

func (f *fleet) RoundTrip(req *http.Request) (*http.Response, error) {
	f.mu.Lock()
	s := f.servers[req.URL.Host]
	f.requests = append(f.requests, req.URL.Host+req.URL.Path)
	f.mu.Unlock()
	answer := func(status int, body io.Reader) (*http.Response, error) {
		return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(body)}, nil
	}
	switch query := req.URL.Query(); {
	case s.hangs:
		<-req.Context().Done()
		return nil, req.Context().Err()
	case s.status != 0:
		return answer(s.status, http.NoBody)
	case req.Header.Get("Authorization") != "Bearer "+s.token || req.UserAgent() != "test":
		return answer(http.StatusUnauthorized, http.NoBody)
	case query.Has("sendInitialEvents"):
		return answer(http.StatusBadRequest, http.NoBody)
	case query.Has("watch"):
		events, open := io.Pipe()
		context.AfterFunc(req.Context(), func() { _ = open.Close() })
		return answer(http.StatusOK, events)
	case strings.Contains(req.URL.Path, "/pods/") && s.pod == "":
		return answer(http.StatusNotFound, http.NoBody)
	case strings.Contains(req.URL.Path, "/pods/"):
		return answer(http.StatusOK, strings.NewReader(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"uid": %q}}`, s.pod)))
	}
	return answer(http.StatusOK, strings.NewReader(`{"apiVersion": "v1", "kind": "NodeList", "metadata": {"resourceVersion": "1"}}`))
}

func TestOnlyAManagedClusterWithInfrastructureIsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t, Pod{})
		f.Expect(f.errorAfter(0)).To(MatchError(ErrConnecting))
		f.Connect(&clusterv1.Cluster{ObjectMeta: provisioned().ObjectMeta})
		f.Expect(f.errorAfter(time.Minute)).To(MatchError(ErrConnecting))
		f.Expect(f.sent()).To(BeEmpty())

		conn := f.connected()
		f.Expect(f.connected()).To(BeIdenticalTo(conn))
		f.sent()
		f.told.Store(0)
		f.Expect(f.errorAfter(time.Minute)).To(Succeed())
		f.Expect(f.sent()).To(Equal(slices.Repeat([]string{"workload.example/version"}, 6)))

		f.Disconnect(prod)
		f.Expect(conn.Context().Err()).To(HaveOccurred())
		f.Expect(f.errorAfter(time.Minute)).To(MatchError(ErrConnecting))
		f.Expect(f.sent()).To(BeEmpty())
		f.Expect(f.told.Load()).To(BeZero())
	})
}

func TestAServerThatFailsWithItsWatchOpen(t *testing.T) {
	for name, broken := range map[string]server{"hangs": {hangs: true}, "answers 503": {status: http.StatusServiceUnavailable}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFleet(t, Pod{})
				conn := f.connected()
				f.told.Store(0)
				f.serve("workload.example", broken)
				f.Expect(f.errorAfter(15 * time.Second)).To(MatchError(ErrUnreachable))
				f.Expect(f.told.Swap(0)).To(BeEquivalentTo(1))

				f.serve("workload.example", server{token: "valid"})
				f.Expect(f.errorAfter(15 * time.Second)).To(Succeed())
				f.Expect(f.told.Swap(0)).To(BeEquivalentTo(1))
				f.Expect(f.connected()).To(BeIdenticalTo(conn), "a short outage ends no connection")

				f.serve("workload.example", broken)
				f.Expect(f.errorAfter(time.Hour)).To(MatchError(ErrUnreachable))
				f.Expect(f.told.Load()).To(BeEquivalentTo(1))
				f.Expect(conn.Context().Err()).To(HaveOccurred())
				f.Expect(len(f.sent())).To(BeNumerically("<", 180), "attempts in an hour")

				f.serve("workload.example", server{token: "valid"})
				f.Expect(f.errorAfter(36 * time.Second)).To(Succeed())
			})
		})
	}
}

func TestAServedRequestSparesAProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t, Pod{})
		conn := f.connected()
		f.sent()
		for range 5 {
			f.Expect(f.errorAfter(probeInterval - 2*time.Second)).To(Succeed())
			f.Expect(conn.Client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})).Error().To(Succeed())
		}
		f.Expect(f.sent()).To(HaveEach("workload.example/api/v1/nodes"))

		f.serve("workload.example", server{status: http.StatusInternalServerError})
		f.Expect(f.errorAfter(probeInterval - time.Second)).To(Succeed())
		_, err := conn.Client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
		f.Expect(err).To(HaveOccurred())
		f.Expect(f.errorAfter(time.Second)).To(MatchError(ErrUnreachable))
	})
}

func TestAProbeDoesNotQueueBehindOtherRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t, Pod{})
		conn := f.connected()
		for range 100 {
			go func() { _, _ = conn.Client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{}) }()
		}
		f.Expect(f.errorAfter(30 * time.Second)).To(Succeed())
	})
}

func TestAChangedKubeconfigIsPickedUp(t *testing.T) {
	moved := strings.Replace(withFields("", "token: new"), "workload.example", "moved.example", 1)
	for name, tc := range map[string]struct {
		kubeconfig string
		old        server
		within     time.Duration
		host       string
	}{
		"new credentials":                  {withFields("", "token: new"), server{token: "new"}, 11 * time.Second, "workload.example"},
		"the old server refuses":           {moved, server{token: "other"}, 12 * time.Second, "moved.example"},
		"the old server no longer answers": {moved, server{hangs: true}, 76 * time.Second, "moved.example"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFleet(t, Pod{})
				before := f.connected()
				f.store(tc.kubeconfig)
				f.serve("workload.example", tc.old)
				f.serve("moved.example", server{token: "new"})
				f.Expect(f.errorAfter(tc.within)).To(Succeed())
				after := f.connected()
				f.Expect(after.Config.Host).To(Equal("https://" + tc.host))
				f.Expect(after == before).To(Equal(tc.host == "workload.example"), "a connection outlasts new credentials, and no more")
			})
		})
	}
}

func TestASelfHostedClusterIsReachedFromInside(t *testing.T) {
	for pod, host := range map[types.UID]string{"own": "inside.example", "a namesake": "workload.example", "": "workload.example"} {
		t.Run(string(pod), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFleet(t, Pod{Namespace: "drydock-system", Name: "drydock-0", UID: "own"})
				f.serve("workload.example", server{token: "valid", pod: pod})
				f.serve("inside.example", server{token: "valid"})
				conn := f.connected()
				f.Expect(conn.Config.Host).To(Equal("https://" + host))

				f.store(withFields("", "token: new"))
				f.serve(host, server{token: "new"})
				f.Expect(f.errorAfter(time.Minute)).To(Succeed())
				f.Expect(f.connected()).To(BeIdenticalTo(conn))
			})
		})
	}
}
