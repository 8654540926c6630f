package node

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var drainDuration = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
	Name:    "drydock_drain_duration_seconds",
	Help:    "Time from a node's turn until it was empty, by the kind of object that asked: NodeMaintenance or Machine.",
	Buckets: []float64{2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600, 24 * 3600},
}, []string{"requester"})
