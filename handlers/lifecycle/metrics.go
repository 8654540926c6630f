package lifecycle

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	runtimehooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

var hookDuration = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
	Name: "drydock_hook_duration_seconds",
	Help: "How long an upgrade hook took to answer, by its answer: proceed, hold or error.",
}, []string{"hook", "answer"})

func observe(hook v1alpha1.UpgradeHook, resp runtimehooksv1.RetryResponseObject, start time.Time) {
	answer := "proceed"
	switch {
	case resp.GetStatus() != runtimehooksv1.ResponseStatusSuccess:
		answer = "error"
	case resp.GetRetryAfterSeconds() > 0:
		answer = "hold"
	}
	hookDuration.WithLabelValues(string(hook), answer).Observe(time.Since(start).Seconds())
}
