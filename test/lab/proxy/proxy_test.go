package proxy_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// seen is what reached the server behind the proxy.
type seen struct {
	selector string
	body     []byte
}

// start returns a proxy with a view, before a server that answers {} and keeps watches open.
func start(t *testing.T) (*proxy.Proxy, *atomic.Pointer[seen]) {
	t.Helper()
	last := &atomic.Pointer[seen]{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		last.Store(&seen{selector: req.URL.Query().Get("labelSelector"), body: body})
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		if req.URL.Query().Has("watch") {
			w.(http.Flusher).Flush()
			<-req.Context().Done()
			return
		}
		_, _ = io.WriteString(w, "{}")
	}))
	t.Cleanup(server.Close)
	p, err := proxy.New(&rest.Config{Host: server.URL, WrapTransport: proxy.View{"cluster": "one"}.Wrap})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(p.Close)
	return p, last
}

func connect(t *testing.T, p *proxy.Proxy, userAgent string) *kubernetes.Clientset {
	t.Helper()
	g := NewWithT(t)
	kubeconfig, err := p.Kubeconfig("")
	g.Expect(err).NotTo(HaveOccurred())
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	g.Expect(err).NotTo(HaveOccurred())
	config.UserAgent, config.QPS = userAgent, -1
	return kubernetes.NewForConfigOrDie(config)
}

func get(ctx context.Context, c *kubernetes.Clientset, uri string) error {
	return c.CoreV1().RESTClient().Get().RequestURI(uri).MaxRetries(0).Do(ctx).Error()
}

func TestViewNarrowsListsOfPrivateResources(t *testing.T) {
	p, last := start(t)
	c := connect(t, p, "test")
	for uri, want := range map[string]string{
		"/api/v1/nodes": "cluster=one",
		"/api/v1/namespaces/shop/pods?labelSelector=app": "app,cluster=one",
		"/apis/policy/v1/poddisruptionbudgets":           "cluster=one",
		"/apis/example.com/v1beta1/nodemaintenances":     "cluster=one",
		"/api/v1/nodes/a": "",
		"/api/v1/namespaces/kube-system/configmaps":        "",
		"/api/v1/namespaces/pods/services?labelSelector=a": "a",
	} {
		g := NewWithT(t)
		g.Expect(get(t.Context(), c, uri)).To(Succeed())
		g.Expect(last.Load().selector).To(Equal(want), uri)
	}
}

func TestViewLabelsAndPinsWhatIsCreated(t *testing.T) {
	g := NewWithT(t)
	p, last := start(t)
	apps := connect(t, p, "test").AppsV1()
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}}
	deployment.Spec.Template.Labels = map[string]string{"app": "web"}
	expectClaimed := func() {
		var got appsv1.Deployment
		g.Expect(json.Unmarshal(last.Load().body, &got)).To(Succeed())
		g.Expect(got.Kind).To(Equal("Deployment"))
		g.Expect(got.Labels).To(Equal(map[string]string{"cluster": "one"}))
		g.Expect(got.Spec.Template.Labels).To(Equal(map[string]string{"app": "web", "cluster": "one"}))
		g.Expect(got.Spec.Template.Spec.NodeSelector).To(Equal(map[string]string{"cluster": "one"}))
	}

	// A typed client sends protobuf.
	g.Expect(apps.Deployments("shop").Create(t.Context(), deployment, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	expectClaimed()

	g.Expect(apps.RESTClient().Patch("application/apply-patch+yaml").Namespace("shop").Resource("deployments").Name("web").
		Body(strings.NewReader("kind: Deployment\nspec: {template: {metadata: {labels: {app: web}}}}")).Do(t.Context()).Error()).To(Succeed())
	expectClaimed()
}

func TestFaultsHitOnlyWhatTheyMatch(t *testing.T) {
	g := NewWithT(t)
	p, _ := start(t)
	drydock, other := connect(t, p, "drydock/v1"), connect(t, p, "other")
	nodes := proxy.Match{UserAgent: "drydock", Resource: "nodes"}

	lift := p.Inject(proxy.Fault{Match: nodes, Status: http.StatusForbidden})
	g.Expect(get(t.Context(), drydock, "/api/v1/nodes")).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
	g.Expect(get(t.Context(), drydock, "/api/v1/pods")).To(Succeed())
	g.Expect(get(t.Context(), other, "/api/v1/nodes")).To(Succeed())
	lift()

	var before atomic.Int32
	p.Inject(proxy.Fault{Match: nodes, Times: 1, Before: func(proxy.Request) { before.Add(1) }, Status: http.StatusTooManyRequests})
	g.Expect(get(t.Context(), drydock, "/api/v1/nodes")).To(MatchError(apierrors.IsTooManyRequests, "IsTooManyRequests"))
	g.Expect(get(t.Context(), drydock, "/api/v1/nodes")).To(Succeed())
	g.Expect(before.Load()).To(BeEquivalentTo(1))
	g.Expect(p.Requests(nodes)).To(HaveExactElements(HaveField("Status", 403), HaveField("Status", 429), HaveField("Status", 200)))

	p.Inject(proxy.Fault{Share: 0.5, Seed: 1, Status: http.StatusInternalServerError})
	failed := 0
	for range 100 {
		if get(t.Context(), other, "/api/v1/pods") != nil {
			failed++
		}
	}
	g.Expect(failed).To(BeNumerically("~", 50, 15))
}

func TestOutages(t *testing.T) {
	g := NewWithT(t)
	p, last := start(t)
	c := connect(t, p, "test")
	list := func() error { return get(t.Context(), c, "/api/v1/nodes") }

	watch, err := c.CoreV1().Pods(corev1.NamespaceAll).Watch(t.Context(), metav1.ListOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(last.Load().selector).To(Equal("cluster=one"))
	lift := p.Inject(proxy.Fault{Hang: true})
	g.Eventually(watch.ResultChan(), "30s").Should(BeClosed())
	answer := make(chan error, 1)
	go func() { answer <- list() }()
	g.Consistently(answer).ShouldNot(Receive())
	lift()
	g.Expect(<-answer).To(Succeed())

	lift = p.Inject(proxy.Fault{Drop: true})
	g.Expect(list()).NotTo(Succeed())
	lift()

	p.Close()
	g.Eventually(list, "30s").Should(MatchError(syscall.ECONNREFUSED))
	g.Expect(p.Open()).To(Succeed())
	g.Expect(list()).To(Succeed())

	p.Revoke()
	g.Expect(list()).To(MatchError(apierrors.IsUnauthorized, "IsUnauthorized"))
	g.Expect(get(t.Context(), connect(t, p, "test"), "/api/v1/nodes")).To(Succeed())
}
