package evict

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/capi-drydock/drydock/internal/drain"
)

var evictions = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "drydock_evictions_total",
	Help: "Requests to remove a pod, by result: evicted, forced, gone, refused (by a budget), denied (by admission) or error.",
}, []string{"result"})

func countRemoval(op drain.Op, result drain.Result) {
	label := "error"
	switch {
	case result == drain.Done && op == drain.OpForce:
		label = "forced"
	case result == drain.Done:
		label = "evicted"
	case result == drain.Outdated:
		label = "gone"
	case result == drain.NoRoom:
		label = "refused"
	case result == drain.Denied || result == drain.NamespaceTerminating:
		label = "denied"
	}
	evictions.WithLabelValues(label).Inc()
}
