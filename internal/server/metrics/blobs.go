package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/reprise/reprise/internal/store/output"
)

// WatchBlobs adds the metrics of the node's output and kept files.
func (m *Metrics) WatchBlobs(health func() output.Health) {
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		var s samples
		h := health()
		s.gauge("blobs_single", "Outputs and kept files on this node for which the last repair found no second node.")(float64(h.Single))
		s.counter("blobs_damaged_total", "Outputs and kept files on this node that were found damaged.")(float64(h.Damaged))
		for _, sample := range s {
			out <- sample
		}
	}))
}
