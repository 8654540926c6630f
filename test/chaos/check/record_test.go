package check

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

func TestTheRecorderDoesNotSitOutRetryAfter(t *testing.T) {
	var requests atomic.Int32
	starting := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer starting.Close()

	g := NewWithT(t)
	client, err := impatientClient(&rest.Config{Host: starting.URL})
	g.Expect(err).NotTo(HaveOccurred())
	_, err = client.Resource(corev1.SchemeGroupVersion.WithResource("nodes")).List(t.Context(), metav1.ListOptions{})
	g.Expect(err).To(Satisfy(apierrors.IsServiceUnavailable))
	g.Expect(requests.Load()).To(BeEquivalentTo(1))
}
